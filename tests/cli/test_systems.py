"""Clusters, locales and shells other than this machine's."""

import contextlib
import os
import shlex
import sys
import time
from types import SimpleNamespace

import psutil
import pytest
import submitit
from commands import QUICK, binarsity

from benchmark_binarsity.cli import runner, slurm, worker, workspace
from benchmark_binarsity.core import shell
from benchmark_binarsity.plugins import benchopt_internals as internals


class Cluster:
    """Refuses what SLURM does at its default limits. Jobs end in the order of their submission."""

    def __init__(self):
        self.queue, self.cancelled = {}, 0

    @contextlib.contextmanager
    def batch(self):
        before = len(self.queue)
        yield
        assert len(self.queue) - before <= 1001, "MaxArraySize"
        assert len(self.queue) <= 10_000, "MaxJobCount"

    def submit(self, function, **run):
        job = Job(self, run["meta"]["idx_rep"])
        self.queue[job] = None
        return job


class Job:
    def __init__(self, cluster, number):
        self.cluster, self.number = cluster, number

    def done(self):
        return True

    def exception(self):
        del self.cluster.queue[self]
        return RuntimeError("killed") if self.number == 3 else None

    def results(self):
        return [(runner.Finished(("d", "o", "s"), "done", split=self.number + 1),)]

    def cancel(self, check):
        self.cluster.cancelled += 1


def made_up_runs(n_runs, **shared):
    names = {"dataset_name": "d", "objective_name": "o", "solver_name": "s"}
    solver = SimpleNamespace(_parameters={})
    return [{"meta": names | {"idx_rep": k}, "solver": solver} | shared for k in range(n_runs)]


def test_many_runs_keep_to_slurms_limits_and_a_killed_job_costs_only_its_run(monkeypatch):
    cluster = Cluster()
    monkeypatch.setattr(internals, "slurm_executor", lambda *arguments: cluster)
    ended = list(runner._on_slurm(made_up_runs(12_000), {"backend": "submitit"}))
    assert sorted(each.split for each in ended) == list(range(1, 12_001))
    assert [(each.split, each.status) for each in ended if each.status != "done"] == [
        (4, "crashed")
    ]
    assert not cluster.cancelled
    with contextlib.closing(runner._on_slurm(made_up_runs(10), {})) as interrupted:
        next(interrupted)
    assert cluster.cancelled == 9


def test_submitit_reports_a_job_that_died_and_finishes_the_other(tmp_path, monkeypatch):
    def job(meta, **run):
        return os._exit(9) if meta["idx_rep"] == 0 else "result"

    monkeypatch.setattr(submitit.Job, "_results_timeout_s", 0.1)
    monkeypatch.setattr(slurm, "POLL_SECONDS", 0.1)
    executor = submitit.AutoExecutor(tmp_path, cluster="local")
    monkeypatch.setattr(internals, "slurm_executor", lambda *arguments: executor)
    ended = {r["meta"]["idx_rep"]: out for r, out in slurm.run_as_jobs(job, made_up_runs(2), {})}
    assert isinstance(ended[0], Exception)
    assert ended[1] == "result"


@pytest.mark.slow
def test_a_run_and_its_pages_under_a_locale_that_is_not_utf_8(tmp_path):
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    assert "Dashboard:" in binarsity(*QUICK, "-s", "lasso", cwd=tmp_path, env=ascii_only)
    page = (tmp_path / "work" / "report.html").read_text("utf-8")
    assert "LogisticRegression(" in page, "its table of final fits"


def test_a_folder_whose_name_is_not_utf_8_is_refused_before_any_work(tmp_path):
    folder = tmp_path / os.fsdecode("测试".encode("gbk"))
    with pytest.raises(ValueError, match="whole path is ASCII"):
        workspace.lay_plugins(folder)
    assert not folder.exists()


def test_the_worker_is_in_utf_8_mode_and_is_stopped_asleep_on_any_system(monkeypatch):
    def sleep():
        from benchmark_binarsity.plugins.budget import clock

        clock.watchers[0]("fitting", 0.5)
        time.sleep(20)

    # This is what psutil says of a sleeping process on Windows and macOS.
    elsewhere = SimpleNamespace(**vars(psutil) | {"LINUX": False})
    monkeypatch.setattr(worker, "psutil", elsewhere)
    monkeypatch.setattr(psutil.Process, "status", lambda process: psutil.STATUS_RUNNING)
    child = worker.Worker()
    assert child.call(lambda: sys.flags.utf8_mode) == 1
    with pytest.raises(worker.Hung):
        child.call(sleep)


def test_commands_are_quoted_for_the_systems_shell(monkeypatch):
    words = ["fit", "C:\\my data\\", "R&D's.csv", 'a"b', "", "out\\m.json"]
    assert shlex.split(shell.command_line(words)) == words
    monkeypatch.setattr(shell, "sys", SimpleNamespace(platform="win32"))
    expected = 'fit "C:\\my data\\\\" "R&D\'s.csv" "a""b" "" out\\m.json'
    assert shell.command_line(words) == expected
