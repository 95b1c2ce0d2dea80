import os
import shutil
import sys
from importlib.util import find_spec

import pytest
import yaml
from benchopt.benchmark import Benchmark
from commands import PREDICTION, ROOT, SMALL, binarsity, latest_results, run

from benchmark_binarsity.cli.workspace import lay_plugins
from benchmark_binarsity.core.jit import PACKAGE
from benchmark_binarsity.plugins import benchopt_internals as internals
from benchmark_binarsity.plugins.cache.fingerprint import SHAPES
from benchmark_binarsity.plugins.cache.imports import imported_files

BENCHOPT = [sys.executable, "-m", "benchopt"]


@pytest.mark.slow
def test_benchopts_own_tests(tmp_path):
    lay_plugins(tmp_path)
    output = run(*BENCHOPT, "test", ".", "--skip-install", cwd=tmp_path)
    assert " passed" in output


def test_every_config_names_what_exists():
    benchmark, paths = Benchmark(ROOT), list(ROOT.glob("configs/*.yml"))
    assert len(paths) > 5
    for path in paths:
        config = yaml.safe_load(path.read_text())
        assert benchmark.check_solver_patterns(config["solver"])
        assert benchmark.check_dataset_patterns(config["dataset"])
        assert benchmark.check_objective_filters(config["objective"])


def test_edits_never_return_a_stale_result(tmp_path):
    lay_plugins(tmp_path)
    library = shutil.copytree(PACKAGE, tmp_path / PACKAGE.name)  # found first, from this folder
    table = tmp_path / "table.csv"
    table.write_text("x,y\n" + "".join(f"{k},{k * 1.5}\n" for k in range(60)))
    config = {"dataset": [{"file": {"path": str(table), "target": "y"}}], "objective": [PREDICTION]}
    (tmp_path / "run.yml").write_text(yaml.safe_dump(config | {"solver": ["lasso"]}))

    def is_cached():
        return "(cached)" in run(
            *BENCHOPT, "run", ".", "--config", "run.yml", "--no-plot", cwd=tmp_path
        )

    assert (is_cached(), is_cached()) == (False, True)
    for path in (
        library / "plugins" / "methods" / "protocol.py",
        tmp_path / "objectives" / "prediction.py",
        table,
    ):
        path.write_text(path.read_text() + "\n")
        assert not is_cached(), path


@pytest.mark.slow
def test_an_edit_to_our_estimators_reruns_only_what_uses_them(tmp_path):
    lay_plugins(tmp_path)
    library = shutil.copytree(PACKAGE, tmp_path / PACKAGE.name)  # found first, from this folder
    (tmp_path / "helper.py").write_text("from benchmark_binarsity import BinarsityClassifier")
    (tmp_path / "mine.py").write_text(
        "from benchmark_binarsity.plugins import PredictionSolver\n"
        "class Solver(PredictionSolver):\n"
        "    name = 'mine'\n"
        "    def get_estimator(self, data):\n"
        "        from helper import BinarsityClassifier\n"
        "        return BinarsityClassifier()\n"
    )
    config = {"dataset": [SMALL], "objective": [PREDICTION], "solver": ["lasso", "binarsity"]}
    (tmp_path / "run.yml").write_text(yaml.safe_dump(config))
    assert "already finished" not in binarsity("run", "run.yml", cwd=tmp_path)
    command = "run", "run.yml", "--add", "mine.py"
    assert "2 of 3 runs were already finished" in binarsity(*command, cwd=tmp_path)
    edited = library / "models" / "fitting" / "folds.py"
    edited.write_text(edited.read_text() + "\n")
    assert "1 of 3 runs were already finished" in binarsity(*command, cwd=tmp_path)


@pytest.mark.parametrize("name", ["lasso", "random_forest", "bagged_lightgbm", "catboost", "ebm"])
def test_no_rival_depends_on_our_estimators(name):
    plugins = [ROOT / "solvers" / f"prediction_{name}.py", ROOT / "objectives" / "prediction.py"]
    sources = imported_files([*plugins, ROOT / "datasets" / "suite.py"], stop_at=SHAPES)
    folders = {path.parent.name for path in sources}
    assert "methods" in folders
    assert not folders & {"optim", "losses", "fitting", "fitted", "bins", "columns"}


def test_an_unavailable_set_is_skipped_while_the_others_finish(tmp_path):
    lay_plugins(tmp_path)
    environment = {name: value for name, value in os.environ.items() if name != "BINARSITY_DATA"}
    options = "-d", "tabular[set=susy]", "-d", SMALL, "-o", PREDICTION, "-s", "lasso", "--no-plot"
    output = run(*BENCHOPT, "run", ".", *options, cwd=tmp_path, env=environment)
    assert "SUSY.csv.gz is not in BINARSITY_DATA" in output
    assert list(latest_results(tmp_path)["solver_name"]) == ["lasso"]


def test_a_run_of_every_solver_prints_few_skips(tmp_path):
    lay_plugins(tmp_path)
    sets = "-d", "simulated-multilabel[n_rows=300]"
    output = run(*BENCHOPT, "run", ".", *sets, "--no-plot", cwd=tmp_path)
    has_peer = find_spec("napkinxc") is not None
    assert output.count("Reason:") == 4 - has_peer, "one for each task, and none for each solver"
    assert latest_results(tmp_path)["solver_name"].nunique() == 7 + has_peer


def test_the_contract_with_benchopts_private_parts(tmp_path):
    lay_plugins(tmp_path)
    benchmark, skips = Benchmark(tmp_path, seed=0), []
    (tmp_path / "broken.py").write_text("import no_such_module\nclass Solver:\n    name = 'b'\n")
    broken = internals.load_class(benchmark, tmp_path / "broken.py", "solver")
    assert "no_such_module" in internals.import_traceback(broken)
    first, second = internals.generate_runs(
        benchmark,
        benchmark.check_dataset_patterns([SMALL]),
        benchmark.check_objective_filters(["binarsity[task=[prediction,multilabel]]"]),
        benchmark.check_solver_patterns(["binarsity[n_bins=5]"]),
        {"n-repetitions": 2},
        lambda *names: skips.append(names),
    )
    assert [reason.startswith("for another task") for *_, reason in skips] == [True]
    assert internals.names(second)[1:] == (PREDICTION, "binarsity[n_bins=5]")
    assert first["solver"].n_bins == 5, "a parameter replaces the base class's default"
    assert internals.file_of(first["solver"]).endswith("prediction_binarsity.py")
    assert internals.load_data(first)["kind"] == "binary"
    (row,), why_skipped = internals.make_run(second)
    assert (row["objective_seed"], why_skipped) == (1, None)
    assert (internals.is_cached(first), internals.is_cached(second)) == (False, True)
    second["solver"].record = {"rows_used": 5}
    assert not internals.is_cached(second), "our state is part of the key"
    assert "leaderboard" in internals.plot_settings(benchmark)["plots"]
