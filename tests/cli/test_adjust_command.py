"""`binarsity adjust`, from an edited table of effects to the new model's files."""

import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from click.testing import CliRunner

from benchmark_binarsity import BinarsityClassifier, load_model
from benchmark_binarsity.cli import main
from benchmark_binarsity.cli.table_output import write_table
from benchmark_binarsity.data import read_table

QUICK = "--folds 2 --no-intervals --n-bins 8"
FEATURES = ["age", "zone"]


def run(command, status=0):
    result = CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    rng, n = np.random.default_rng(0), 600
    table = pd.DataFrame(
        {"age": rng.integers(18, 80, n), "zone": rng.choice(["=a", "007", "c"], n)}
    )
    score = 1.0 * (table.age <= 25) + table.zone.map({"=a": 0.8, "007": -0.8, "c": 0})
    years, cost = rng.uniform(0.5, 1, n), rng.gamma(2, np.exp(score))
    folder = tmp_path_factory.mktemp("adjust")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        table.assign(cost=cost * years, years=years).to_csv("costs.csv", index=False)
        table.assign(bad=1 * (rng.logistic(size=n) < score)).to_csv("loans.csv", index=False)
        table.assign(days=1 / cost, died=1 * (years < 0.9)).to_csv("lives.csv", index=False)
        rules = f"{QUICK} --cuts age=25,50 --decreasing age"
        run(f"fit costs.csv -t cost --exposure years --loss gamma {rules} --effects effects.csv")
        run(f"fit loans.csv -t bad {QUICK} --points --output loans.json --effects loans.xlsx")
    return folder


@pytest.fixture(autouse=True)
def in_a_copy(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(folder, tmp_path / "copy"))


def edited(relativity=1.75):
    table = pd.read_csv("effects.csv", dtype={"region": str, "levels": str})
    table.loc[table["region"] == "≤ 25", "relativity"] = relativity
    return table


def changes():
    return [(c.region, round(c.after, 12)) for c in load_model("new.json").adjustments_[-1].changes]


def test_an_edit_gives_a_model_with_its_page_and_table():
    edited().to_csv("edited.csv", index=False)
    before = Path("model.json").read_bytes()
    said = run("adjust model.json costs.csv --effects edited.csv --refit --output new.json")
    rows = pd.read_csv("costs.csv")
    fitted = load_model("new.json").predict(rows[FEATURES], rows["years"])
    assert fitted.sum() == pytest.approx(rows["cost"].sum())
    table = pd.read_csv("new-effects.csv").set_index("region")
    assert table.loc["≤ 25", "relativity"] == pytest.approx(1.75)
    assert "age, ≤ 25: relativity" in said and "to 1.75" in said and "refitted" in said
    page = Path("new.html").read_text(encoding="utf-8")
    assert "1.75" in page and "Measured on held-out rows" not in page
    assert Path("model.json").read_bytes() == before
    # The new table can be edited in its turn, and the first one no longer belongs to the model.
    said = run("adjust new.json costs.csv --effects new-effects.csv --output 3.json")
    assert "0 effects" in said and "The table has no edit" in said
    assert len(load_model("3.json").adjustments_) == 2
    assert "model's own" in run("adjust new.json costs.csv --effects edited.csv --output 4.json", 1)


def as_excel_saves_it(table):
    """With 9 decimals, errors for -inf, a level's zeros lost, and in Windows-1252."""
    table = table.round(9).astype(object).replace({-np.inf: "#NAME?", "007": "7"})
    text = table.to_csv(index=False).replace("≤", "=").replace("True", "WAHR")
    Path("edited.csv").write_bytes(text.encode("cp1252"))


def with_a_title_and_commas(table):
    text = table.iloc[::-1].to_csv(sep=";", decimal=",", index=False, float_format="%.4f")
    Path("edited.csv").write_text(f"Tariff for 2027\n\n{text}\n;;;\n", encoding="utf-8-sig")


def as_percentages(table):
    table = table.assign(relativity=table["relativity"].map("{:.1%}".format), remark="agreed")
    table.rename(columns=str.title).to_csv("edited.csv", index=False)


@pytest.mark.parametrize("save", [as_excel_saves_it, with_a_title_and_commas, as_percentages])
def test_a_table_as_a_spreadsheet_saves_it(save):
    save(edited())
    run("adjust model.json costs.csv --effects edited.csv --output new.json")
    assert changes() == [("≤ 25", 1.75)]


def test_a_formula_that_was_never_computed_is_refused():
    table = edited().query("term == 'age'")[["term", "region", "effect", "relativity"]]
    with xlsxwriter.Workbook("edited.xlsx") as book:
        sheet = book.add_worksheet()
        for k, line in enumerate([table.columns, *table.to_numpy()]):
            sheet.write_row(k, 0, line)
        sheet.write_formula(1, 3, "=1.5*2", None, "")
    said = run("adjust model.json costs.csv --effects edited.xlsx --output new.json", 1)
    assert "is empty, or is a formula with no stored value" in said


def test_a_broken_constraint_is_said_once():
    edited(0.5).to_csv("edited.csv", index=False)
    said = run("adjust model.json costs.csv --effects edited.csv --output new.json")
    assert said.count("monotone constraint") == 1


def test_a_scorecards_columns_follow_the_edit_and_cannot_be_edited():
    table = read_table("loans.xlsx", categorical=["region", "levels"])
    line = table.index[(table["term"] == "zone") & ~table["is_base"]][0]
    table.loc[line, "effect"] = 2 * np.log(2)
    write_table(table, Path("edited.xlsx"), ".xlsx")
    command = "adjust loans.json loans.csv --effects edited.xlsx --output new.json --card card.csv"
    run(command)
    assert -40 in read_table("new-effects.xlsx")["points"].tolist()
    assert -40 in pd.read_csv("card.csv")["points"].tolist()
    for column in ("points", "woe", "iv"):
        write_table(table.assign(**{column: table[column] + 1}), Path("edited.xlsx"), ".xlsx")
        assert f"The column '{column}' has" in run(command, 1)


def test_with_no_table_any_kind_of_model_is_rebalanced():
    run(f"fit lives.csv -t days --event died {QUICK} --output lives.json")
    lives = pd.read_csv("lives.csv").query("age > 30")
    lives.to_csv("older.csv", index=False)
    assert "baseline" in run("adjust lives.json older.csv --output new.json --example-rows 2")
    table = pd.read_csv("new-effects.csv").query("term == 'zone'")
    assert table["count"] @ table["fitted"] == pytest.approx(lives["died"].sum())
    rows = pd.read_csv("loans.csv").assign(bad=lambda rows: rows["bad"] + (rows["age"] > 60))
    rows.to_csv("grades.csv", index=False)
    BinarsityClassifier().fit(rows[FEATURES], rows["bad"]).save("python.json")
    assert "--target" in run("adjust python.json grades.csv --output new.json", 1)
    run("adjust python.json grades.csv --output new.json -t bad")
    totals = load_model("new.json").predict_proba(rows[FEATURES]).sum(axis=0)
    assert totals == pytest.approx(np.bincount(rows["bad"]))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--output model.json", "also an input"),
        ("--output new.json --effects effects.csv --new-effects effects.csv", "also an input"),
        ("--output new.json --effects loans.xlsx", "'odds_ratio'"),
        ("--output new.json --effects costs.csv", "needs the columns"),
        ("--output new.json --card card.csv", "--points"),
        ("--output new.json --exact", "only with --effects"),
        ("--output new.json --refit --weight years", "rows that the model was fitted on"),
    ],
)
def test_a_refusal_writes_nothing(flags, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in run(f"adjust model.json costs.csv {flags}", 1)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
