import shlex

import numpy as np
import openpyxl
import pandas as pd
import pytest
from click.testing import CliRunner
from commands import binarsity
from numpy.testing import assert_allclose

from benchmark_binarsity import (
    BinarsityClassifierCV,
    BinarsityRegressor,
    effect_intervals,
    load_model,
)
from benchmark_binarsity.cli import main
from benchmark_binarsity.data import read_table
from benchmark_binarsity.models.fitting import folds


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(command, status=0):
    result = CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


@pytest.fixture
def loans(rng):
    n = 600
    table = pd.DataFrame({"id": [f"{k:05}" for k in range(n)], "age": rng.integers(18, 80, n)})
    table["code"] = rng.choice(["01", "1", "x"], n)
    table["town"] = rng.choice(["Ash", "<b>Elm</b>"], n)
    table["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(300, size=n), "D")
    score = (table["age"] > 50) + 2.0 * (table["code"] == "01") + (table["town"] == "Ash")
    score += 2 * (table["day"] > "2024-06-01") - 3
    table["outcome"] = np.where(rng.logistic(size=n) < score, "=late", "paid")
    table.to_csv("loans.csv", index=False, date_format="%d/%m/%Y")
    run("fit loans.csv -t Outcome --drop id --categorical code --folds 2 --effects effects.csv")
    return table


def features(table):
    return table[["age", "code", "town", "day"]]


def test_the_command_fits_the_estimators_model_and_its_page(loans, tmp_path):
    expected = BinarsityClassifierCV(cv=2).fit(features(loans), loans["outcome"])
    assert load_model("model.json").effects().equals(expected.effects())
    intervals = effect_intervals(expected, features(loans), loans["outcome"])
    columns = ["odds_ratio", "odds_ratio_low", "odds_ratio_high", "effect_low", "effect_high"]
    assert_allclose(pd.read_csv("effects.csv")[columns], intervals[columns])
    page = (tmp_path / "model.html").read_text(encoding="utf-8")
    assert "Predicting whether outcome is “paid”" in page
    assert r"\u003cb\u003eElm" in page
    assert "<b>Elm" not in page
    assert "had a sample of" not in page


def test_the_page_says_when_its_scores_are_those_of_a_sample(loans, tmp_path, monkeypatch):
    monkeypatch.setattr(folds, "SAMPLE_ROWS", 90)
    run("fit loans.csv -t outcome --drop id --categorical code --max-jumps 2 --no-intervals")
    assert "had a sample of 90 rows each" in (tmp_path / "model.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("source", ["csv", "xlsx", "parquet"])
@pytest.mark.parametrize("output", ["csv", "tsv", "xlsx", "parquet"])
def test_rows_keep_their_order_and_columns_in_any_format(loans, source, output):
    new = loans.iloc[:40, ::-1].drop(columns="outcome").rename(columns={"age": "AGE"})
    getattr(new, "to_" + source.replace("xlsx", "excel"))(f"new.{source}", index=False)
    run(f"predict model.json new.{source} --output scored.{output} --contributions")
    scored, model = read_table(f"scored.{output}", categorical=["code"]), load_model("model.json")
    pd.testing.assert_frame_equal(scored.iloc[:, :5], new, check_dtype=False)
    assert_allclose(scored["probability_paid"], model.predict_proba(features(loans))[:40, 1])
    assert_allclose(
        scored.filter(like="effect_").sum(axis=1), model.decision_function(features(loans))[:40]
    )


def test_one_row_is_read_as_the_training_file_was(loans, tmp_path):
    (tmp_path / "new.csv").write_text("age,code,town,day,size\n0055,01,ASH ,02/10/2024,3+\n")
    run("predict model.json new.csv --strict")
    row = pd.DataFrame(
        [[55, "01", "Ash", pd.Timestamp("2024-10-02")]], columns=list(features(loans))
    )
    assert pd.read_csv("scored.csv")["probability_paid"][0] == pytest.approx(
        load_model("model.json").predict_proba(row)[0, 1]
    )
    assert (
        (tmp_path / "scored.csv")
        .read_text()
        .splitlines()[1]
        .startswith("0055,01,ASH,02/10/2024,3+,")
    )


def test_unseen_values_are_counted_or_refused(loans, tmp_path):
    new = (
        features(loans)
        .head(5)
        .assign(town=["Ash", "Oak", "Yew", "Ash", "Ash"], age=[1, 2, 3, None, 4])
    )
    new.to_csv("new.csv", index=False)
    output = run("predict model.json new.csv --strict", 1)
    assert "'town': an unseen level in 2 rows, first on line 3" in output
    assert "'age': a missing value in 1 row, first on line 5" in output
    assert not (tmp_path / "scored.csv").exists()
    assert "an unseen level in 2 rows" in run("predict model.json new.csv")


def test_a_sheet_loses_no_digit_unit_or_instant(loans):
    new = features(loans).head(2).assign(key=[2**60, 2**60 + 1], wait=pd.to_timedelta([30, 1], "h"))
    new.assign(day=new["day"].dt.tz_localize("Asia/Tokyo")).to_parquet("new.parquet")
    run("predict model.json new.parquet --output scored.xlsx")
    scored = read_table("scored.xlsx", categorical=["code"])
    assert scored["key"].tolist() == new["key"].tolist()
    assert pd.to_timedelta(scored["wait"]).tolist() == new["wait"].tolist()
    assert scored["day"].tolist() == (new["day"] - pd.Timedelta(hours=9)).tolist()


def test_text_never_becomes_a_formula(loans):
    notes = ["=1+1", "@SUM(A1)", "-2+3", "{=1}", "-1.5", "http://example.org"]
    features(loans).head(6).assign(**{"=note": notes}).to_csv("new.csv", index=False)
    run("predict model.json new.csv")
    scored = pd.read_csv("scored.csv")
    assert scored["'=note"].tolist() == ["'=1+1", "'@SUM(A1)", "'-2+3", *notes[3:]]
    assert set(scored["prediction"]) == {"'=late", "paid"}
    run("predict model.json new.csv --output scored.xlsx")
    sheet = openpyxl.load_workbook("scored.xlsx").active
    assert [cell.value for cell in sheet["E"]] == ["=note", *notes]
    assert not [cell for row in sheet for cell in row if cell.data_type == "f" or cell.hyperlink]


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (lambda new: new.drop(columns="town"), "", "no column 'town'"),
        (lambda new: new.assign(age="old"), "", "line 2, column 'age': 'old' is not a number"),
        (lambda new: new.assign(prediction=1), "", "--prefix"),
        (lambda new: new, "--output new.csv", "also an input"),
        (lambda new: new, "--output scored.pdf", "must end in"),
        (lambda new: new, "--exposure age", "counts or costs"),
    ],
)
def test_bad_new_rows_name_their_cause(loans, change, options, cause):
    change(loans.head(3)).to_csv("new.csv", index=False)
    assert cause in run(f"predict model.json new.csv {options}", 1)


def test_a_tariff_keeps_its_exposure_and_its_offset(rng):
    table = pd.DataFrame({"age": rng.integers(18, 80, 500), "years": rng.uniform(0.2, 1, 500)})
    table["known"], table["w"] = rng.normal(0, 0.3, 500), rng.integers(1, 3, 500)
    table["cost"] = rng.gamma(rng.poisson(table["years"]), 100)
    table.to_csv("t.csv", index=False, sep=";", decimal=",")
    fit = "fit t.csv -t cost --exposure years --offset known --weight w --folds 2"
    assert "has zeros" in run(f"{fit} --kind gamma", 1)
    run(f"{fit} --loss tweedie --power 1.6 --cuts AGE=25,40")
    model = load_model("model.json")
    assert (model.power, model.cuts) == (1.6, {"age": [25, 40]})
    assert model.effects()["count"].sum() == table["w"].sum()
    rates = model.predict(table[["age"]], offset=table["known"])
    run("predict model.json t.csv")
    assert_allclose(read_table("scored.csv")["prediction"], rates * table["years"])
    table[["age", "known"]].to_csv("new.csv", index=False)
    assert "no column 'years'" in run("predict model.json new.csv", 1)
    run("predict model.json new.csv --per-unit")
    assert_allclose(read_table("scored.csv")["prediction"], rates)


def test_a_model_from_python_with_levels_that_are_numbers(tmp_path):
    X = pd.DataFrame({"zone": [1, 2, 3] * 20, "member": [True, False] * 30})
    model = BinarsityRegressor(categorical_features=["zone"]).fit(X, X["zone"] ** 2 + X["member"])
    model.save("model.json")
    (tmp_path / "new.csv").write_text("member,zone\nTRUE,2.0\nfalse,9\n")
    assert "'zone': an unseen level in 1 row" in run("predict model.json new.csv")
    expected = model.predict(pd.DataFrame({"zone": [2, 9], "member": [True, False]}))
    assert_allclose(pd.read_csv("scored.csv")["prediction"], expected)


def test_with_no_header_a_column_cannot_go_missing(rng):
    table = pd.DataFrame(rng.random((60, 3)).round(4))
    table.to_csv("t.csv", index=False, header=False)
    run("fit t.csv -t column_1 --folds 2")
    table.iloc[:, 1:].to_csv("new.csv", index=False, header=False)
    assert "no header and 2 columns" in run("predict model.json new.csv", 1)


def test_compare_ends_with_a_command_that_works(rng, tmp_path):
    table = pd.DataFrame({"x": rng.random(200), "the id": range(200)})
    table.assign(y=10 * table["x"] + rng.normal(0, 0.1, 200)).to_csv("my data.csv", index=False)
    methods = "-m", "lasso", "-m", "binarsity[max_jumps=2]", "--splits", 2
    output = binarsity(
        "compare", "my data.csv", "-t", "y", "--drop", "the id", *methods, cwd=tmp_path
    )
    assert "lasso scored best. This was its final fit on the first split:\n  Lasso(alpha=" in output
    command = next(line for line in output.splitlines() if "binarsity fit" in line)
    run(command.strip().removeprefix("binarsity "))
    model = load_model("model.json")
    assert (model.binarsity_, model.feature_names_in_.tolist()) == (2, ["x"])
    assert "binarsity fit" in (tmp_path / "binarsity-compare/report.html").read_text(
        encoding="utf-8"
    )


def test_the_fit_tunes_by_a_named_scorer(loans):
    fit = "fit loans.csv -t outcome --drop id --categorical code --folds 2 --scoring"
    run(f"{fit} roc_auc")
    expected = BinarsityClassifierCV(cv=2, scoring="roc_auc").fit(features(loans), loans["outcome"])
    model = load_model("model.json")
    assert (model.scoring, model.alpha_) == ("roc_auc", expected.alpha_)
    assert "'auc'" in run(f"{fit} auc", 1)


def test_a_sheet_keeps_early_dates_and_long_categories(loans):
    born = pd.to_datetime(["1900-01-01 06:30", "1899-12-31 12:00"])
    new = features(loans).head(2).assign(born=born, key=pd.Categorical([10**16 + 1, 10**16 + 3]))
    new.to_parquet("new.parquet")
    run("predict model.json new.parquet --output scored.xlsx")
    scored = read_table("scored.xlsx", categorical=["code"])
    assert scored[["born", "key"]].values.tolist() == new[["born", "key"]].values.tolist()


@pytest.mark.parametrize("loss", ["gamma", "tweedie", "poisson", "squared_error"])
def test_the_fit_says_when_its_total_is_not_the_observed_one(loss, rng):
    X = pd.DataFrame({"age": rng.integers(18, 80, 400)})
    costs = (np.where(X["age"] > 60, 2000, 100) * rng.lognormal(size=400)).round() + 1
    X.assign(cost=costs).to_csv("claims.csv", index=False)
    output = run(f"fit claims.csv -t cost --loss {loss} --folds 2")
    share = f"{load_model('model.json').predict(X).sum() / costs.sum():.1%}"
    is_unbalanced = loss in ("gamma", "tweedie")
    assert (share != "100.0%") == is_unbalanced == ("observed total" in output)
    assert (f"sum to {share} of the observed total" in output) == is_unbalanced
