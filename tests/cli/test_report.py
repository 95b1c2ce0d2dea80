"""`binarsity report`, on made-up results whose figures are worked out again by plain loops."""

import shutil
import subprocess
import zipfile
from statistics import geometric_mean, mean, median
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from commands import PREDICTION, ROOT

from benchmark_binarsity.cli import main, reporting, saving
from benchmark_binarsity.plugins.benchopt_internals import write_results
from benchmark_binarsity.plugins.tasks.base import dashboard_safe
from benchmark_binarsity.report import page, standings
from benchmark_binarsity.report.latex import escaped
from benchmark_binarsity.report.page import JOURNAL

# Each set's number of splits. The first two are development sets.
SETS = {"anneal": 4, "credit-g": 3, "churn": 2, "diabetes": 1}
TYPED = r"=a_b&50%#{$x^}~--<\input"
AWKWARD = dashboard_safe(TYPED)
METHODS = ["catboost", "mine", AWKWARD]
FAILED = ("mine", "churn", 1)


@pytest.fixture(autouse=True)
def quickly(monkeypatch, tmp_path):
    """Without the slow parts that tests/report covers."""
    monkeypatch.setattr(standings, "N_RESAMPLES", 2)
    blank = SimpleNamespace(to_json=lambda: '{"layout": {"height": 1}}')
    monkeypatch.setattr(page, "view_figure", lambda view: blank)
    monkeypatch.setattr(reporting, "summary", lambda *arguments: "")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def rows():
    rng = np.random.default_rng(0)
    shared = {"objective_name": PREDICTION, "p_obj_task": "prediction", "kind": "binary"}
    shared |= {"note": "", "shapes": "", "rows": 670, "test_rows": 330, "accuracy": 1}
    shared |= {"p_obj_rows": None, "p_obj_candidates": None, "fit_time": 0, "predict_time": 0}
    frame = pd.DataFrame(
        shared
        | {"dataset_name": f"suite[set={name}]", "p_dataset_set": name, "idx_rep": split}
        | {"data_note": "sample" * (name == "churn"), "solver_name": method, "model_bytes": 2000}
        | {"auc": 0.5 if method == "constant" else rng.uniform(0.7, 0.9)}
        | {"log_loss": rng.uniform(0.2, 0.6), "tuning_time": rng.uniform(1, 9)}
        for name, n_splits in SETS.items()
        for split in range(n_splits)
        for method in [*METHODS, "constant"]
        if (method, name, split) != FAILED
    )
    save(frame)
    return frame.assign(error=1 - frame["auc"])


def save(frame):
    event = {"dataset": "suite[set=anneal]", "objective": PREDICTION, "solver": "broken"}
    event |= {"status": "failed", "reason": "a bug"}
    frame = frame.rename(columns={"log_loss": "objective_log_loss"})  # as Benchopt names it
    write_results(frame, "results.parquet", {JOURNAL: {"events": [event]}})


def report(*options, status=0, results="results.parquet"):
    done = CliRunner().invoke(main, ["report", results, *options], catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done.output


def table(*options):
    report("--output", "table.csv", *options)
    return pd.read_csv("table.csv").set_index("Method")


def ratios(rows, column, method="mine", peer="catboost"):
    """By set, over the splits that both finished."""
    values = rows.set_index(["solver_name", "p_dataset_set", "idx_rep"])[column].to_dict()
    found = {}
    for name, n_splits in SETS.items():
        pairs = [[values.get((each, name, k)) for each in (method, peer)] for k in range(n_splits)]
        if pairs := [pair for pair in pairs if None not in pair]:
            found[name] = mean(a for a, _ in pairs) / mean(b for _, b in pairs)
    return found


def test_the_leaderboard_as_csv(rows):
    found = table()
    assert set(found.index) == {"catboost", "mine", f"'{TYPED}", "broken"}
    assert found.loc["broken", "Limits"] == "no result on any set: failed"
    means = rows.pivot_table("error", "p_dataset_set", "solver_name")[METHODS]
    finished = rows.query("solver_name == 'mine' and p_dataset_set == 'churn'")["error"].item()
    means.loc["churn", "mine"] = (finished + 0.5) / 2  # the failed split takes the constant's error
    for method in METHODS[:2]:
        over_best = [line[method] / line.min() for _, line in means.iterrows()]
        expected = [geometric_mean(over_best), median(over_best), over_best.count(1)]
        assert list(found.loc[method, ["Error", "Median", "Wins"]]) == pytest.approx(expected, 1e-3)
    assert found["Wins"].sum() == len(SETS)


@pytest.mark.parametrize(("options", "column"), [((), "error"), (["--log-loss"], "log_loss")])
def test_ratios_against_a_peer(rows, options, column):
    found = table("--against", "catboost", *options).loc["mine"]
    errors, times = ratios(rows, column), ratios(rows, "tuning_time")
    less_a_set = [geometric_mean(v for k, v in errors.items() if k != name) for name in errors]
    less_a_split = [
        geometric_mean(ratios(rows.drop(index), column).values())
        for index in rows.index[rows["solver_name"] == "mine"]
    ]
    expected = {"Wins": sum(value < 1 for value in errors.values()), "Sets": 4}
    for name, means in {"One set out": less_a_set, "One split out": less_a_split}.items():
        expected |= {f"{name}, low": min(means), f"{name}, high": max(means)}
    for what, by_set, more in [
        ("error", errors, expected),
        ("time", times, {"Largest": max(times.values())}),
    ]:
        values = list(by_set.values())
        more |= {"Mean": geometric_mean(values), "Median": median(values)}
        more |= {"Development": geometric_mean(values[:2]), "Untouched": geometric_mean(values[2:])}
        for name, value in more.items():
            assert found[f"{what} over catboost: {name}"] == pytest.approx(value, 2e-4), name


def test_a_set_is_left_out_and_every_format_says_so(rows, tmp_path):
    options = "--without", "anneal", "--against", "catboost"
    for name in ("table.csv", "table.tex", "figure.svg", "page.html"):
        assert "error over catboost" in report("--output", name, *options)
        text = (tmp_path / name).read_text("utf-8")
        assert "without anneal" in text
        assert ("over catboost" in text) == (name != "figure.svg")
    _, *others = ratios(rows, "error").values()
    found = pd.read_csv("table.csv").set_index("Method").loc["mine", "error over catboost: Mean"]
    assert found == pytest.approx(geometric_mean(others), 2e-4)


@pytest.mark.parametrize("name", ["R&D.csv", "R&D", "data/R&D.csv", "file[path=data/R&D.csv]"])
def test_a_file_is_left_out_by_its_name(rows, name):
    expected = table("--without", "anneal")["Error"]
    is_file = rows["p_dataset_set"] == "anneal"
    rows.loc[is_file, "dataset_name"] = dashboard_safe("file[path=data/R&D.csv]")
    rows.loc[is_file, ["p_dataset_set", "p_dataset_path"]] = None, "data/R&D.csv"
    save(rows)
    assert table("--without", name)["Error"].dropna().equals(expected.dropna())


def test_a_name_that_two_files_share_is_refused(rows):
    for name, folder in {"anneal": "a", "churn": "b"}.items():
        columns = ["dataset_name", "p_dataset_set", "p_dataset_path"]
        values = f"file[path={folder}/x.csv]", None, f"{folder}/x.csv"
        rows.loc[rows["p_dataset_set"] == name, columns] = values
    save(rows)
    assert "several files: a/x.csv, b/x.csv" in report("--without", "x.csv", status=1)
    assert table("--without", "a/x.csv")["Wins"].sum() == 3


def test_a_peer_that_ran_at_several_sizes_is_taken_at_each_methods_own(rows):
    names = dict(zip(METHODS, ["a[max_jumps=5]", "b[max_jumps=5]", "a[max_jumps=50]"], strict=True))
    save(rows.replace({"solver_name": names}))
    found = table("--against", "a")["error over a: Mean"].dropna().to_dict()
    expected = geometric_mean(ratios(rows, "error").values())
    assert found == {"b[max_jumps=5]": pytest.approx(expected, 2e-4)}


def test_baselines_over_published_errors(rows, tmp_path):
    lines = [f"{name};CatBoost;default;0,25" for name in ("anneal", "churn")]
    (tmp_path / "theirs.csv").write_text("\n".join(["set;method;variant;error", *lines]))
    found = table("--published", "theirs.csv").loc["catboost"].filter(like=" sets")
    ours = rows.query("solver_name == 'catboost'").groupby("p_dataset_set")["error"].mean()
    assert list(found) == pytest.approx(list(ours[["anneal", "churn"]] / 0.25))
    options = "--published", "theirs.csv", "--output", "theirs.csv"
    assert "also an input" in report(*options, status=1)


def test_the_extension_chooses_what_is_written(rows, tmp_path, monkeypatch):
    monkeypatch.setattr(saving, "render_report", lambda *arguments: "the page")
    (tmp_path / "v1.2").mkdir()
    for name in ("folder", "v1.2", "v1.3/"):
        report("--output", name)
        assert (tmp_path / name / "report.html").is_file()
    report("--output", "new/figure.PDF")
    assert (tmp_path / "new" / "figure.PDF").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--output", "table.xlsx"], "must end in .html"),
        (["--against", "cat"], "'cat' is not a ranked method"),
        (["--without", "iris"], "no set 'iris'. They have: anneal,"),
        ([f"--without={name}" for name in SETS], "leaves no data set"),
        ([*(f"--without={name}" for name in list(SETS)[1:]), "--output=a.svg"], "two or more"),
        (["--published", "results.parquet"], "no column 'method'"),
    ],
)
def test_a_refusal_writes_nothing(rows, tmp_path, options, message):
    assert message in report(*options, status=1)
    assert [path.name for path in tmp_path.iterdir()] == ["results.parquet"]


def test_the_file_that_was_compared_is_not_overwritten(rows, tmp_path):
    (tmp_path / "data.csv").write_text("mine")
    save(rows.assign(p_dataset_path=str(tmp_path / "data.csv")))
    assert "also an input" in report("--output", "data.csv", status=1)
    assert (tmp_path / "data.csv").read_text() == "mine"


def test_names_stay_text_in_latex(rows, tmp_path):
    report("--output", "table.tex")
    source = (tmp_path / "table.tex").read_text("utf-8")
    name = r"=a\_b\&50\%\#\{\$x\textasciicircum{}\}\textasciitilde{}-{}-\textless{}\textbackslash{}"
    assert f"\n{name}input & " in source
    assert "broken (failed)" in source
    assert escaped("[a]*\n\nb") == "{[}a{]}{*}  b"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_the_latex_compiles(rows, tmp_path):
    report("--output", "table.tex", "--against", TYPED)
    preamble = r"\documentclass{article}\usepackage{booktabs,graphicx}"
    (tmp_path / "paper.tex").write_text(preamble + r"\begin{document}\input{table}\end{document}")
    log = subprocess.check_output(["pdflatex", "-interaction=nonstopmode", "paper.tex"])
    assert b"Overfull" not in log


@pytest.mark.parametrize("release", ["026f5c5", "a32c92e"])
def test_an_earlier_releases_results_are_exported(release, tmp_path):
    with zipfile.ZipFile(ROOT / "tests/release" / f"made_at_{release}" / "work-folder.zip") as file:
        file.extractall("work")
    for name in ("table.csv", "table.tex"):
        report("--output", name, results="work")
    ran = pd.read_parquet("work/outputs/results.parquet")["solver_name"]
    assert set(pd.read_csv("table.csv")["Method"]) | {"constant"} == {*ran, "constant"}
    assert (tmp_path / "table.tex").read_text("utf-8").isascii()
