"""What users wrote or stored with the release at commit 026f5c5 still works.

Everything in the folder beside this file was made by that release, from made-up data, and is
never edited: `expected.json` is what its `program.py` returned.
"""

import gzip
import json
import pickle
import runpy
import zipfile
from importlib.util import find_spec
from pathlib import Path

import pytest
from benchopt.results import read_results
from commands import binarsity, latest_results
from numpy.testing import assert_allclose

from benchmark_binarsity import load_model

RELEASE = Path(__file__).parent / "made_at_026f5c5"
PROGRAM = runpy.run_path(str(RELEASE / "program.py"))
EXPECTED = json.loads((RELEASE / "expected.json").read_text())
SMALL_RUN = [
    *("-d", "simulated[kind=[binary,regression],n_rows=300,n_features=3]"),
    *("-d", "simulated-multilabel[n_rows=300]"),
    *("-o", "binarsity[n_bins=4,tol=1e-4,alpha_ratio=0.1,candidates=2,budget=2]"),
]


def test_a_program_gives_the_same_numbers():
    found = PROGRAM["main"]()
    for name, expected in EXPECTED.items():
        if isinstance(expected[0], str):
            assert found[name][: len(expected)] == expected, name
        else:
            assert_allclose(found[name], expected, rtol=1e-4, atol=1e-5, err_msg=name)


@pytest.mark.parametrize("name", ["binary", "classes", "poisson", "pairs"])
def test_saved_models_load_whole(name, tmp_path):
    model = load_model(RELEASE / f"{name}.json")
    assert_allclose(PROGRAM["outputs"](name, model), EXPECTED[name], rtol=1e-14)
    model.save(tmp_path / "again.json")
    before, after = (
        json.loads(p.read_text()) for p in (RELEASE / f"{name}.json", tmp_path / "again.json")
    )
    assert before.pop("parameters").items() <= after["parameters"].items()
    assert before.items() <= after.items()


@pytest.mark.filterwarnings("ignore:Trying to unpickle")
def test_pickled_models_predict():
    for name, model in pickle.loads(
        gzip.decompress((RELEASE / "models.pickle.gz").read_bytes())
    ).items():
        assert_allclose(PROGRAM["outputs"](name, model), EXPECTED[name], rtol=1e-14)


@pytest.fixture
def work(tmp_path):
    with zipfile.ZipFile(RELEASE / "work-folder.zip") as archive:
        archive.extractall(tmp_path / "work")
    return tmp_path / "work"


def test_a_work_folder_is_brought_up_to_date_and_plugin_files_run(work):
    old_file = work / "outputs" / "results.parquet"
    content = old_file.read_bytes()
    binarsity("report", "work", cwd=work.parent)
    page = (work / "report.html").read_text(encoding="utf-8")
    for text in ("binarsity run --output work", "What binarsity learned", "newton", "β=0.25"):
        assert text in page
    solvers = [part for path in RELEASE.glob("plugins/*.py") for part in ("-s", path)]
    output = binarsity("run", "--output", ".", *SMALL_RUN, *solvers, "-s", "constant", cwd=work)
    assert "Keeping your edited" not in output
    assert old_file.read_bytes() == content
    rows = latest_results(work)
    best = rows.groupby(rows["solver_name"].str.split("[").str[0])
    assert (best["objective_auc"].max()[["extra-trees", "template-prediction"]] > 0.7).all()
    assert (best["objective_suboptimality"].min()[["ista", "template-optimization"]] < 1e-3).all()
    assert (best["objective_recall"].max()[["lda", "template-multilabel"]] > 0.8).all()
    old_columns = {name for name in read_results(old_file) if not name.startswith("p_solver_")}
    assert old_columns <= set(rows)


@pytest.mark.slow
def test_a_work_folder_in_which_every_file_was_edited_still_runs(work):
    for name in json.loads((work / ".laid.json").read_text()):
        with (work / name).open("a") as file:
            file.write("# mine\n")
    output = binarsity("run", "--output", ".", *SMALL_RUN, cwd=work)
    assert "Keeping your edited objective.py" in output
    released = {path.stem.partition("_")[2].replace("_", "-") for path in work.glob("solvers/*.py")}
    released -= {"prediction", "optimization", "multilabel"}  # the templates
    released -= {"cox", "coxnet", "survival-boosting", "survival-forest"}  # no survival data here
    extras = {
        "fastsparse": "fastsparsegams",
        "ebm": "interpret",
        "tick": "tick",
        "napkinxc": "napkinxc",
        "catboost": "catboost",
    }
    released -= {name for name, module in extras.items() if not find_spec(module)}
    assert set(latest_results(work)["solver_name"].str.split("[").str[0]) == released
