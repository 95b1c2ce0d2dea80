import html
import re
import shlex

import pytest
from benchopt.results import read_results, save_results
from click.testing import CliRunner
from commands import binarsity, faulty, latest_results
from pandas.testing import assert_frame_equal

from benchmark_binarsity.cli import main

# Its score depends on its rows and its setting, and it is slow only the first time.
SOLVER = """
import pathlib, time
from sklearn.neighbors import KNeighborsClassifier
from benchmark_binarsity.plugins import PredictionSolver

class Slow(KNeighborsClassifier):
    def fit(self, X, y):
        end = time.process_time() + len(X) / 700 * pathlib.Path("is-slow").exists()
        while time.process_time() < end:
            pass
        return super().fit(X, y)

class Solver(PredictionSolver):
    name = "mine"

    def get_estimator(self, data):
        return Slow()

    def max_rows(self, data, budget):
        return 900

    def get_search_space(self, data):
        return {"n_neighbors": [15, 5], "weights": [lambda distances: 1 / (1 + distances)]}
"""


def opening(report):
    return report.read_text(encoding="utf-8").partition("<main>")[2].partition('id="answers"')[0]


@pytest.mark.slow
def test_the_reports_command_gives_the_same_scores_at_another_speed(customers, tmp_path):
    X, y = customers
    X.assign(y=y).to_csv(tmp_path / "t.csv", index=False)
    (tmp_path / "mine.py").write_text(SOLVER)
    (tmp_path / "is-slow").touch()
    methods = "-m", "mine.py", "-m", "gradient-boosting"
    binarsity("compare", "t.csv", "-t", "y", *methods, "--budget", 1, "--splits", 2, cwd=tmp_path)
    page = (tmp_path / "binarsity-compare" / "report.html").read_text(encoding="utf-8")
    command = html.unescape(re.search(r"<th>Command</th><td[^>]*>(.*?)</td>", page)[1])
    (elsewhere := tmp_path / "elsewhere").mkdir()
    arguments = shlex.split(command)[1:]
    assert "All 6 fits gave their recorded scores" in binarsity(*arguments, cwd=elsewhere)
    before, after = (
        latest_results(folder)
        .set_index(["solver_name", "idx_rep"])
        .sort_index()[["objective_auc", "objective_rows_used", "objective_note"]]
        for folder in (tmp_path / "binarsity-compare", elsewhere / "binarsity-replay")
    )
    assert_frame_equal(before, after, check_exact=True)
    assert (before.loc["mine", "objective_rows_used"] < 900).all()
    report = elsewhere / "binarsity-replay" / "report.html"
    assert "This replay matches the original run" in opening(report)

    doctored = read_results(arguments[1])
    doctored.loc[doctored["solver_name"] == "mine", "objective_auc"] += 0.01
    save_results(doctored, elsewhere / "doctored.parquet")
    output = binarsity("replay", "doctored.parquet", cwd=elsewhere, status=1)
    assert "4 fits gave their recorded scores. These did not:\n  mine on" in output
    assert re.search("does not match the original run.*<li>mine on", opening(report), re.S)

    X.assign(y=y[::-1]).to_csv(tmp_path / "t.csv", index=False)
    assert "has changed since" in binarsity(*arguments, cwd=elsewhere, status=1)


def test_a_finished_folder_takes_another_solver_and_is_replayed_after_a_move(customers, tmp_path):
    X, y = customers
    (project := tmp_path / "project").mkdir()
    X.assign(y=y).head(200).to_csv(project / "t.csv", index=False)
    first, second = (faulty(project, name, "pass")[1] for name in ("first", "second"))
    options = "-t", "y", "--drop", "grade", "-m", first, "--splits", 1, "--output", "work"
    binarsity("compare", "t.csv", *options, cwd=project)
    output = binarsity(
        "run", "--output", "project/work", "--add", f"project/{second}", cwd=tmp_path
    )
    assert "2 of 3 runs were already finished" in output
    assert "Which method for t.csv?" in (project / "work" / "report.html").read_text("utf-8")

    project.rename(tmp_path / "moved")
    assert "All 3 fits gave their recorded scores" in binarsity(
        "replay", "moved/work", cwd=tmp_path
    )

    (tmp_path / "moved" / "work" / ".no-results").touch()
    result = CliRunner().invoke(main, ["run", "--output", f"{tmp_path}/moved/work", "--add", "svm"])
    assert "has no record of its latest run" in result.output
