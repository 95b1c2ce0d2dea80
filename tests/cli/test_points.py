"""Scorecards and special codes, from a file to its scored rows."""

import shlex

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from benchmark_binarsity import BinarsityClassifier, load_model, scorecard
from benchmark_binarsity.cli import main
from benchmark_binarsity.cli.special_option import code_hints
from benchmark_binarsity.data.tables import batches

QUICK = "--folds 2 --no-intervals --n-bins 8"


def run(command, status=0):
    result = CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    rng, n = np.random.default_rng(0), 600
    table = pd.DataFrame({"months": rng.integers(0, 40, n), "job": rng.choice(["=a", "b"], n)})
    table["risk"] = np.where(
        rng.logistic(size=n) < 1.5 * (table.job == "b") - 2 * (table.months > 20), "Bad", "Good"
    )
    folder = tmp_path_factory.mktemp("points")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        table.to_csv("loans.csv", index=False)
        scale = "--against bad --scale-points 500 --scale-odds 10 --pdo 40 --increasing months"
        said = run(f"fit loans.csv -t risk {QUICK} {scale} --effects effects.xlsx --card card.csv")
    return folder, table, said


@pytest.fixture
def loans(fitted, monkeypatch):
    monkeypatch.chdir(fitted[0])
    return fitted[1]


def test_fit_saves_the_scale_and_writes_the_card(loans, fitted):
    assert "500 points mean odds of 10 to 1 against 'Bad', and 40 more double them" in fitted[2]
    assert "--increasing means more of 'Good', and so more points" in fitted[2]
    model = load_model("model.json")
    expected = scorecard(model, points=500, odds=10, pdo=40, against="Bad").table
    numbers = ["points", "woe", "iv"]
    np.testing.assert_allclose(pd.read_csv("card.csv")[numbers], expected[numbers])
    effects = pd.read_excel("effects.xlsx", engine="openpyxl")
    assert list(effects) == [*model.effects(), *numbers]
    np.testing.assert_allclose(effects[numbers], expected[expected["count"] > 0][numbers])


def test_predict_gives_the_saved_cards_points_and_reasons_in_batches(loans, monkeypatch):
    card, X = scorecard(load_model("model.json")), loans[["months", "job"]]
    X = X.loc[card.points(X).sort_values(ascending=False).index].reset_index(drop=True)
    X.to_parquet("new.parquet")  # The first batch has no second reason.
    monkeypatch.setattr(batches, "BATCH_CELLS", 20)
    run("predict model.json new.parquet --reasons 2 --output scored.parquet")
    scored = pd.read_parquet("scored.parquet")
    exact = 500 + 40 * np.log2(scored["probability_Good"] / scored["probability_Bad"] / 10)
    np.testing.assert_allclose(scored["points"], exact, atol=1.5)
    assert scored["points"].equals(card.points(X))
    reasons = card.reasons(X, 2)
    assert scored[list(reasons)].fillna("").values.tolist() == reasons.fillna("").values.tolist()
    run("predict model.json new.parquet --scale-points 600 --output moved.csv")
    assert pd.read_csv("moved.csv")["points"].equals(scored["points"] + 100)


def test_a_model_with_no_saved_card_needs_its_class_named_unless_it_is_a_flag(loans):
    X = loans[["months", "job"]]
    BinarsityClassifier().fit(X, loans.risk).save("words.json")
    BinarsityClassifier().fit(X, loans.risk == "Bad").save("flags.json")
    assert "--against: 'Bad' or 'Good'" in run("predict words.json loans.csv --points", 1)
    run("predict words.json loans.csv --against Bad --output words.csv")
    run("predict flags.json loans.csv --points --output flags.csv")
    assert pd.read_csv("words.csv")["points"].equals(pd.read_csv("flags.csv")["points"])
    assert "--offset" in run("predict flags.json loans.csv --points --offset months", 1)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-t risk --points", "--against: 'Bad' or 'Good'"),
        ("-t risk --against worse", "--against must be 'Bad' or 'Good'"),
        ("-t risk --against Bad --pdo 0", "pdo must be"),
        ("-t risk --against Bad --offset months", "--offset"),
        ("-t months --card c.csv", "two classes"),
        ("-t risk --card loans.csv", "also an input"),
        ("-t risk --card c.csv --effects c.csv", "a file each"),
        ("-t risk --special job=1", "'job' was read as categories"),
        ("-t risk --special months=NA", "takes numbers"),
        ("-t risk --special months=1,000", "part of a number"),
        ("-t risk --special years=-9", "no column 'years'"),
        ("-t risk --top-k 1 --points", "--points does not apply"),
    ],
)
def test_a_mistake_is_refused_before_the_fit(loans, fitted, flags, message):
    assert message in run(f"fit loans.csv {flags} --output refused.json", 1)
    assert not (fitted[0] / "refused.json").exists()


def test_codes_are_hinted_at_declared_and_reported(rng, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    n = 400
    table = pd.DataFrame({"months": rng.integers(0, 40, n), "rate": rng.integers(1, 99, n) / 10})
    table.loc[:59, "months"], table.loc[40:99, "rate"] = -8, -999.9
    table["only codes"] = rng.choice([-8, np.nan], n)
    score = table.months / 20 + 3 * (table.months == -8) + 2 * table["only codes"].notna() - 2
    table["bad"] = 1 * (rng.logistic(size=n) < score)
    table.to_csv("codes.csv", index=False, sep=";", decimal=",")
    declared = "--special=-8 --special MONTHS=-7 --increasing months"
    declared += " --max-jumps 6 --pair months rate"
    said = run(f"fit codes.csv -t bad {QUICK} {declared}")
    assert "the code -8 is in" in said
    assert "-999.9 in rate may be a special code," in said
    assert "add: --special rate=-999.9\n" in said
    assert "lists -7, which no training row has" in said
    model = load_model("model.json")
    assert model.special_values == {"months": [-8, -7], "rate": [-8], "only codes": [-8]}
    table.loc[[70, 80], "months"] = -7
    table.to_csv("new.csv", index=False)
    assert "'months': the code -7 in 2 rows, first on line 72" in run("predict model.json new.csv")
    expected = model.predict_proba(table.drop(columns="bad"))[:, 1]
    np.testing.assert_allclose(pd.read_csv("scored.csv")["probability_1"], expected)
    assert "the code -7" in run("predict model.json new.csv --strict", 1)


def test_one_flag_is_suggested_only_where_it_would_take_no_ordinary_value(rng):
    X = pd.DataFrame(rng.integers(0, 30, (200, 3)), columns=["a", "b c", "d"])
    X.iloc[:10, 0], X.iloc[:10, 1] = -9, 98
    assert code_hints({}, X)[0].endswith("add: --special -9,98")
    X["d"] = np.arange(200)
    assert code_hints({}, X)[0].endswith("add: --special a=-9 --special 'b c=98'")
    assert code_hints({"a": [-9], "b c": [98]}, X) == []
