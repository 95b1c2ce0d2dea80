import contextlib
import ctypes
import errno
import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import numba
import numpy as np
import pandas as pd
import psutil
import pytest
from click.testing import CliRunner
from commands import BINARSITY, QUICK, binarsity, faulty, latest_results

from benchmark_binarsity.cli import fitting, main


@pytest.mark.parametrize(
    ("number", "jobs"), [(signal.SIGINT, []), (signal.SIGTERM, ["-j", "1"]), (signal.SIGKILL, [])]
)
@pytest.mark.slow
def test_a_signal_keeps_finished_runs_and_ends_the_worker(number, jobs, tmp_path):
    quick = faulty(tmp_path, "quick", "pass")
    slow = faulty(tmp_path, "slow", "pathlib.Path('started').touch(); time.sleep(300)")
    command = [*BINARSITY, *QUICK, *quick, *slow, *jobs]

    def hear_ctrl_c():  # a test run in the background inherits a signal that is ignored
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(command, cwd=tmp_path, preexec_fn=hear_ctrl_c) as process:
        while not (tmp_path / "started").exists() and process.poll() is None:
            time.sleep(0.1)
        second = CliRunner().invoke(main, ["run", "--output", str(tmp_path / "work")])
        workers = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(number)
        status = process.wait(120)
    assert "Another run is using" in second.output
    alive = psutil.wait_procs(workers, 10)[1]
    assert workers
    assert all(each.status() == psutil.STATUS_ZOMBIE for each in alive)
    if number == signal.SIGKILL:
        (tmp_path / "mended").touch()
        assert "1 of 2 runs were already" in binarsity(*QUICK, *quick, *slow, cwd=tmp_path)
        return
    assert status == 128 + number
    assert list(latest_results(tmp_path / "work")["solver_name"]) == ["quick"]
    cause = "Ctrl-C" if number == signal.SIGINT else "SIGTERM"
    assert cause in (tmp_path / "work" / "report.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_earlier_reports_outlive_a_full_disk_and_later_runs(tmp_path, monkeypatch):
    binarsity(*QUICK, "-s", "lasso", cwd=tmp_path)
    work = tmp_path / "work"
    first = (work / "report.html").read_bytes()

    def fill_the_disk(path, content):
        path.open("wb").write(content[:100])
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", fill_the_disk)
        refusal = CliRunner().invoke(main, ["report", str(work)])
    assert f"No space left on device: '{work / 'report.html'}'" in refusal.output
    assert (work / "report.html").read_bytes() == first
    assert not list(work.glob("*.tmp"))

    output = binarsity(*QUICK, *faulty(tmp_path, "bad", "1 / 0"), cwd=tmp_path, status=1)
    (kept,) = work.glob("earlier-reports/*")
    assert kept.read_bytes() == first
    assert str(kept) in output
    assert "gave no results" in CliRunner().invoke(main, ["report", str(work)]).output


def test_printing_never_fails(tmp_path):
    options = "-d", "simulated-multilabel[n_rows=300]", "-s", "fp-control"
    narrow = os.environ | {"PYTHONIOENCODING": "ascii"}
    assert "Report:" in binarsity("run", "--output", "a", *options, cwd=tmp_path, env=narrow)
    reader, writer = os.pipe()
    os.close(reader)
    command = [*BINARSITY, "run", "--output", "b", *options]
    assert subprocess.run(command, cwd=tmp_path, stdout=writer, stderr=writer).returncode == 0
    os.close(writer)
    assert len(latest_results(tmp_path / "a")) == len(latest_results(tmp_path / "b")) == 10


@pytest.fixture
def table(tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame({"x": rng.random(60).round(4)})
    table.assign(y=(3 * table["x"] + rng.normal(0, 0.1, 60)).round(4)).to_csv("t.csv", index=False)
    return tmp_path / "t.csv"


def invoke(command):
    return CliRunner().invoke(main, command.split(), catch_exceptions=False)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@contextlib.contextmanager
def room_for(n_bytes):
    """A write past this size of file fails, as on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (n_bytes, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_full_disk_leaves_the_earlier_model_page_and_scores(table, tmp_path):
    commands = [f"predict model.json t.csv --output s.{end}" for end in ("csv", "xlsx", "parquet")]
    fit = "fit t.csv -t y --folds 2 --effects effects.csv"
    assert all(invoke(command).exit_code == 0 for command in [fit, *commands])
    before = contents(tmp_path)
    with room_for(len(before["model.html"]) // 2):  # The new model fits, and its page does not.
        results = [invoke(f"{fit} --n-bins 4")]
    with room_for(500):
        results += map(invoke, commands)
    for result, name in zip(results, ["model.html", "s.csv", "s.xlsx", "s.parquet"], strict=True):
        assert result.exit_code == 1
        assert "File too large" in result.output
        assert name in result.output
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("name", "options"), [("e.html", "--output e.json"), ("e.csv", "--effects ./e.csv")]
)
def test_no_output_overwrites_the_data(table, tmp_path, name, options):
    data = table.rename(name).read_bytes()
    assert "also an input" in invoke(f"fit {name} -t y {options}").output
    assert contents(tmp_path) == {name: data}


def test_ctrl_c_inside_a_kernel_aborts(table, monkeypatch):
    @numba.njit
    def interrupted(send_signal):
        send_signal(signal.SIGINT.value)
        return np.zeros(1), np.zeros(1)  # Python hears the signal while Numba boxes these.

    send_signal = ctypes.CDLL(None)["raise"]
    send_signal.argtypes = [ctypes.c_int]
    monkeypatch.setattr(fitting, "fit_estimator", lambda *_, **__: interrupted(send_signal))
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        result = invoke("fit t.csv -t y")
    finally:
        signal.signal(signal.SIGINT, handler)
    assert (result.exit_code, result.output.splitlines()[-1]) == (1, "Aborted!")
