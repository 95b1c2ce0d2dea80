import pandas as pd
import pytest
from click.testing import CliRunner
from commands import binarsity, latest_results

from benchmark_binarsity.cli import main


def test_an_awkward_path_and_an_edited_file(customers, tmp_path):
    (folder := tmp_path / "year=2024, Noël's [all]").mkdir()
    X, y = customers

    def auc(outcome):
        X.assign(outcome=outcome).to_csv(folder / "my data.csv", sep=";", decimal=",", index=False)
        options = "-t", "Outcome", "--drop", "grade", "-m", "binarsity", "--splits", 2
        output = binarsity("compare", folder / "my data.csv", *options, cwd=tmp_path)
        assert output.index("separated by semicolons") < output.index("classification of 'outcome'")
        return latest_results(tmp_path / "binarsity-compare")["objective_auc"].mean()

    assert auc(y) > 0.7
    assert auc(y[::-1]) < 0.6


def test_several_labels(customers, tmp_path):
    X, y = customers
    X.assign(left=y == "left").to_parquet(tmp_path / "t.parquet")
    binarsity(
        "compare",
        "t.parquet",
        "-t",
        "left",
        "-t",
        "member",
        "--time",
        "joined",
        "--splits",
        1,
        cwd=tmp_path,
    )
    rows = latest_results(tmp_path / "binarsity-compare")
    assert rows["solver_name"].nunique() == 12
    assert rows["objective_false_negative_risk"].between(0, 0.5).all()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "t.csv: the file is empty"),
        ("a,b\n1,2\n", "The columns are: a, b"),
        (pd.DataFrame({"x": range(50), "y": 1}).to_csv(index=False), "'y' is constant"),
        ("t,y\n" + "".join(f"{k},{k < 20}\n" for k in range(50)), "split 1 hold only one class"),
    ],
    ids=["empty", "unknown", "constant", "early"],
)
def test_refusals_come_before_any_work(content, cause, tmp_path):
    (tmp_path / "t.csv").write_text(content)
    arguments = ["compare", str(tmp_path / "t.csv"), "-t", "y", "--output", str(tmp_path / "out")]
    result = CliRunner().invoke(main, arguments + ["--time", "t"] * content.startswith("t,"))
    assert result.exit_code == 1
    assert cause in result.output
    assert not (tmp_path / "out").exists()
