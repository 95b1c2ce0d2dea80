import json
import re
import sys
import sysconfig

import pytest
from click.testing import CliRunner
from commands import QUICK, ROOT, SMALL, binarsity, faulty, latest_results, run
from pandas.testing import assert_frame_equal

from benchmark_binarsity.cli import main, workspace

TIGHT = "binarsity[task=prediction,budget=1]"


def test_failures_are_shown_and_finished_runs_are_kept(tmp_path):
    solvers = [
        *faulty(tmp_path, "raises", "raise ValueError('my bug\\nin two lines')"),
        *faulty(tmp_path, "sleeps", "time.sleep(300)"),
        *faulty(tmp_path, "spins", "while True: pass"),
        *faulty(tmp_path, "dies", "os._exit(3)"),
    ]
    (tmp_path / "broken.py").write_text(
        "import no_such_module\nclass Solver:\n    name = 'broken'\n"
    )
    output = binarsity(
        *QUICK[:-1],
        TIGHT,
        *solvers,
        "-s",
        "lasso",
        "-s",
        "newton",
        "-s",
        "broken.py",
        cwd=tmp_path,
        status=1,
    )
    assert output.count("it solves the optimization task") == 1
    assert list(latest_results(tmp_path / "work")["solver_name"]) == ["lasso"]

    binarsity("report", "work", "--output", "again.html", cwd=tmp_path)
    for name in ("work/report.html", "again.html"):
        page = (tmp_path / name).read_text(encoding="utf-8")
        for text in (
            "my bug\nin two lines",
            "its process died",
            "failed on split 1",
            "no_such_module",
        ):
            assert text in page
        assert page.count("timed out on split 1") == 2

    (tmp_path / "mended").touch()
    assert "1 of 5 runs were already finished" in binarsity(
        *QUICK[:-1], TIGHT, *solvers, "-s", "lasso", cwd=tmp_path
    )
    assert len(latest_results(tmp_path / "work")) == 5


@pytest.mark.slow
def test_dask_and_submitit_score_as_a_serial_run(tmp_path):
    def scores(folder, *backend):
        options = "-d", SMALL, "-o", "binarsity[task=prediction,candidates=3,budget=None]", "-r", 2
        binarsity("run", "--output", folder, *options, *backend, cwd=tmp_path)
        rows = latest_results(tmp_path / folder).set_index(["solver_name", "idx_rep"]).sort_index()
        return rows[["objective_auc", "objective_log_loss"]]

    serial = scores("serial", "-s", "lasso", "-s", "binarsity")
    assert len(serial) == 4
    dask = "--parallel-config", ROOT / "configs" / "parallel" / "dask.yml"
    assert_frame_equal(
        scores("dask", "-s", "lasso", "-s", "binarsity", *dask), serial, check_exact=True
    )
    ebm = "-d", SMALL, "-o", TIGHT, "-s", "ebm"
    binarsity("run", "--output", "ebm", *ebm, *dask, cwd=tmp_path)
    assert latest_results(tmp_path / "ebm")["objective_auc"][0] > 0.6
    # Where there is no SLURM, submitit runs the same jobs as local processes.
    slurm = "--parallel-config", ROOT / "configs" / "parallel" / "slurm.yml"
    assert_frame_equal(
        scores("slurm", "-s", "lasso", *slurm), serial.loc[["lasso"]], check_exact=True
    )


def test_the_guides_solvers_and_the_templates(tmp_path):
    examples = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs" / "plugins.md").read_text("utf-8"), re.S
    )
    for number, code in enumerate(examples):
        (tmp_path / f"example_{number}.py").write_text(code)
    for task in ("prediction", "optimization", "multilabel"):
        arguments = ["new-solver", f"my-{task}", "--task", task, "--output", str(tmp_path)]
        assert CliRunner().invoke(main, arguments).exit_code == 0
        assert "File exists" in CliRunner().invoke(main, arguments).output
    solvers = [part for path in tmp_path.glob("*.py") for part in ("-s", path.name)]
    sets = (
        "-d",
        "simulated[kind=[binary,regression,survival],n_rows=600,n_features=2]",
        "-d",
        "simulated-multilabel",
    )
    objective = "-o", "binarsity[n_bins=4,tol=1e-4,alpha_ratio=0.1]"
    binarsity("run", "--output", "work", *solvers, *sets, *objective, cwd=tmp_path)
    rows = latest_results(tmp_path / "work")
    best = rows.groupby(rows["solver_name"].str.split("[").str[0])
    assert (best["objective_auc"].max()[["extra-trees", "my-prediction"]] > 0.7).all()
    assert best["objective_harrell_c"].max().dropna().to_dict().keys() == {"extra-survival-trees"}
    boosted = json.loads(best["objective_settings"].first()["hist-boosting"])
    assert 10 < boosted["max_iter"] < 100, "as the folds found it"
    assert (best["objective_suboptimality"].min()[["ista", "my-optimization"]] < 1e-3).all()
    assert (best["objective_recall"].max()[["lda", "my-multilabel"]] > 0.8).all()


def test_plugins_are_updated_but_edits_are_kept(tmp_path, monkeypatch):
    workspace.lay_plugins(source := tmp_path / "source")
    monkeypatch.setattr(workspace, "SOURCE", source)
    workspace.lay_plugins(work := tmp_path / "work")
    (work / "config.yml").write_text("mine")
    for name in ("config.yml", "objective.py"):
        (source / name).write_text("newer")
    (source / "plots" / "overview.py").unlink()
    assert workspace.lay_plugins(work) == ["config.yml"]
    assert [(work / name).read_text() for name in ("config.yml", "objective.py")] == [
        "mine",
        "newer",
    ]
    assert not (work / "plots" / "overview.py").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["nope"], "one of the configs: budget"), (["-s", "nope"], "did not match any solver")],
)
def test_unknown_names(arguments, cause, tmp_path):
    result = CliRunner().invoke(main, ["run", "--output", str(tmp_path), *arguments])
    assert result.exit_code != 0
    assert cause in result.output


def test_mistakes_in_solver_files_and_folders_are_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    twin = faulty(tmp_path, "lasso", "pass")
    (tmp_path / "typo.py").write_text("class Solver\n")
    (tmp_path / "datasets").mkdir()
    (tmp_path / "datasets" / "prepare.py").touch()
    assert "Two solvers are named" in binarsity(
        *QUICK, *twin, "-s", "lasso", cwd=tmp_path, status=1
    )
    assert "typo.py, line 1" in binarsity(*QUICK, "-s", "typo.py", cwd=tmp_path, status=1)
    assert "prepare.py would be taken" in CliRunner().invoke(main, ["run", "--output", "."]).output


@pytest.mark.slow
def test_the_wheel_runs_from_another_folder(tmp_path):
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=ROOT)
    run(sys.executable, "-m", "venv", "--without-pip", "clean", cwd=tmp_path)
    pip = sys.executable, "-m", "pip", "--python", "clean"
    run(*pip, "install", "--no-deps", "--no-index", *tmp_path.glob("*.whl"), cwd=tmp_path)
    (installed,) = tmp_path.glob("clean/lib/*/site-packages")
    # Its dependencies are borrowed, so that the test needs no network.
    (installed / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    assert not {"datasets", "solvers"} & {path.name for path in installed.iterdir()}

    def files():
        return {path for path in installed.rglob("*") if "__pycache__" not in path.parts}

    before = files()
    (elsewhere := tmp_path / "elsewhere").mkdir()
    run(tmp_path / "clean/bin/binarsity", *QUICK, "-s", "lasso", cwd=elsewhere)
    assert latest_results(elsewhere / "work")["objective_auc"][0] > 0.6
    assert files() == before
    where = run(
        tmp_path / "clean/bin/python",
        "-c",
        "import benchmark_binarsity as b; print(b)",
        cwd=elsewhere,
    )
    assert str(installed) in where
