import json
import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

from benchmark_binarsity import (
    BinarsityClassifier,
    BinarsityClassifierCV,
    BinarsityRegressor,
    BinarsityRegressorCV,
    BinarsitySurvivalCV,
    cut_tests,
    effect_intervals,
    load_model,
    review,
)

CODES = {"months": [-8, -7]}
FAMILIES = {
    "steps": {},
    "smooth": {"smooth": True},
    "small": {"max_jumps": 4},
    "steps with a pair": {"interactions": [("months", "debt")]},
    "smooth with a pair": {"smooth": True, "interactions": [("months", "debt")]},
    "small with a pair": {"max_jumps": 8, "interactions": [("months", "debt")]},
}


@pytest.fixture(scope="module")
def loans():
    """Risk falls with `months`. The code −8 is safer than any amount, and −7 is riskier."""
    rng, n = np.random.default_rng(0), 4000
    months, debt = rng.integers(0, 60, n) * 1.0, rng.random(n)
    score = 1.5 - months / 25 + 2 * ((months > 30) & (debt > 0.5))
    for code, effect in [(-8, -1.5), (-7, 2.0), (np.nan, 0.5)]:
        has_code = rng.random(n) < 0.08
        months[has_code], score[has_code] = code, effect
    X = pd.DataFrame({"months": months, "debt": debt, "noise": rng.random(n)})
    return X, rng.random(n) < special.expit(score), score


@pytest.mark.parametrize("family", FAMILIES)
def test_each_code_is_fitted_at_its_observed_rate_and_survives_saving(family, loans, tmp_path):
    X, y, _ = loans
    rule = None if "pair" in family and "small" not in family else {"months": -1}
    model = BinarsityClassifierCV(special_values=CODES, monotonic_cst=rule, **FAMILIES[family])
    chances = model.fit(X, y).predict_proba(X)[:, 1]
    for code in CODES["months"]:
        has_code = X["months"] == code
        assert chances[has_code].mean() == pytest.approx(y[has_code].mean(), abs=0.01)
    table = model.effects()
    own = table[table["term"] == "months"]
    assert own["region"].tolist()[-3:] == ["(special -8)", "(special -7)", "(missing)"]
    assert own["count"].tolist()[-3:-1] == [(X["months"] == code).sum() for code in (-8, -7)]
    assert own["special"].dropna().tolist() == [-8, -7]
    assert own["upper"].min() > 0  # the codes take no bin
    assert rule is None or (own["effect"][:-3].diff().dropna() < 0).all()
    assert_allclose(table.groupby("term")["count"].sum(), len(X))
    assert table["term"].nunique() == 3 + ("pair" in family)
    model.save(tmp_path / "m.json")
    assert json.loads((tmp_path / "m.json").read_text())["version"] == 4
    for copy in (load_model(tmp_path / "m.json"), pickle.loads(pickle.dumps(model))):
        assert copy.special_values == CODES
        assert_array_equal(copy.predict_proba(X)[:, 1], chances)


def test_with_given_cuts_it_is_the_glm_with_a_column_for_each_code(loans):
    X, y, _ = loans
    X, y = X[["months"]].dropna(), y[X["months"].notna()]
    model = BinarsityClassifier(1e-7, cuts={"months": [20, 40]}, special_values=CODES, tol=1e-9)
    bands = pd.get_dummies(pd.cut(X["months"], [-9, -8, -7, 20, 40, 99]), dtype=float)
    peer = sm.GLM(y, bands.to_numpy(), sm.families.Binomial()).fit()
    assert_allclose(model.fit(X, y).predict_proba(X)[:, 1], peer.predict(), atol=1e-5)


def test_codes_use_up_no_limit_and_idle_ones_bring_no_feature_in(loans):
    X, y, _ = loans
    X = X.assign(twin=np.where(X["months"] == -8, -8, X["noise"]))
    X["flagged"] = np.where(y & (X["noise"] < 0.1), -7, 1)
    limits = {"max_jumps": 1, "max_features": 1, "max_regions": 2}
    model = BinarsityClassifierCV(special_values=[-8, -7], **limits).fit(X, y)
    table = model.effects().query("effect != 0")
    assert model.binarsity_ == 1
    assert table.dropna(subset="upper").groupby("term").size().max() == 2
    assert set(table.dropna(subset="special")["term"]) - {"months", "twin"} == {"flagged"}
    assert len({"months", "twin"} & set(table["term"])) == 1
    assert 3 < table.query("term == 'flagged'")["effect"].max() < 12  # one class, yet finite


@pytest.mark.filterwarnings("ignore:Hazards are far", "ignore:max_jumps=4 counts")
@pytest.mark.parametrize("family", ["steps", "smooth", "small"])
def test_counts_classes_and_times_to_an_event(family, loans, rng):
    X, _, score = loans
    options, has_code = FAMILIES[family] | {"special_values": CODES}, X["months"] == -8
    counts = rng.poisson(np.exp(score / 2))
    model = BinarsityRegressorCV(loss="poisson", **options).fit(X, counts)
    assert model.predict(X)[has_code].mean() == pytest.approx(counts[has_code].mean(), rel=0.02)
    classes = np.digitize(score + rng.logistic(size=len(X)), [0, 1.5])
    chances = BinarsityClassifierCV(**options).fit(X, classes).predict_proba(X[has_code])
    assert_allclose(
        chances.mean(axis=0), np.bincount(classes[has_code]) / has_code.sum(), atol=0.02
    )
    y = pd.DataFrame({"event": True, "time": rng.exponential(np.exp(-score))})
    hazards = BinarsitySurvivalCV(**options).fit(X, y).predict(X)
    assert hazards[X["months"] == -7].mean() - hazards[has_code].mean() == pytest.approx(
        3.5, abs=0.4
    )


@pytest.mark.parametrize("cuts", [None, {"months": [20, 40]}])
def test_intervals_tests_and_reviews_keep_codes_apart(cuts, loans):
    X, y, _ = loans
    model = BinarsityClassifierCV(max_jumps=4, special_values=CODES, cuts=cuts).fit(X, y)
    codes = effect_intervals(model, X, y).dropna(subset="special")
    safe, risky = codes.itertuples()
    assert safe.effect_high < risky.effect_low
    assert safe.effect_high - safe.effect_low < 1
    tests = cut_tests(model, X, y)
    assert len(tests) == model.binarsity_
    assert not tests[["below", "above"]].stack().str.contains("special").any()
    assert (review(model, X, y).drift["unseen"] == 0).all()


def test_a_codes_effect_does_not_pass_for_a_cut_of_its_column(rng):
    x = np.where(rng.random(3000) < 0.3, -1, rng.random(3000))
    y = 5.0 * (x == -1) + rng.standard_normal(3000)
    model = BinarsityRegressorCV(cuts={0: [0.5]}, special_values=[-1], max_jumps=1)
    (p_value,) = cut_tests(model.fit(x[:, None], y), x[:, None], y)["p_value"]
    columns = np.column_stack([np.ones(3000), x == -1, x > 0.5])
    assert p_value == pytest.approx(sm.OLS(y, columns).fit().pvalues[2], abs=0.03)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_code_is_matched_exactly_in_either_precision(dtype):
    x = np.tile([-99.9, -99.8, 1, 2, np.nan], 40)[:, None]
    model = BinarsityRegressor(1e-6, special_values={0: np.float32(-99.9)})
    model.fit(x.astype(dtype), np.tile([9, 1, 1, 1, 4], 40))
    for asked in (np.float32, np.float64):
        assert_allclose(model.predict(x[:5].astype(asked)), [9, 1, 1, 1, 4], atol=1e-2)


def test_a_code_that_float32_cannot_hold_is_refused():
    X = pd.DataFrame({"a": [1, 2, 99_999_999] * 20})
    model = BinarsityRegressor(special_values=[99_999_999]).fit(X, [0, 1, 5] * 20)
    for table in (X.astype(np.float32), X.to_numpy(np.float32)):
        with pytest.raises(ValueError, match="cannot tell the special value 99999999 from 1"):
            model.fit(table, [0, 1, 5] * 20)
    with pytest.raises(ValueError, match="stored as float32"):
        model.predict(X.astype(np.float32))


def test_a_column_of_codes_alone_and_a_code_that_no_row_has(tmp_path):
    X, y = pd.DataFrame({"a": [-1, -2] * 30, "empty": np.nan}), [0.0, 2.0] * 30
    with pytest.warns(UserWarning, match="lists -3, which no training row has"):
        model = BinarsityRegressor(special_values={-1, -2, -3}).fit(X, y)
    model.save(tmp_path / "m.json")
    new = pd.DataFrame({"a": [-1, -2, -3, 7], "empty": -1})
    assert_allclose(load_model(tmp_path / "m.json").predict(new), [0, 2, 1, 1], atol=0.01)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"nobody": [1]}, "names .'nobody'., which X does not have"),
        ({"o'clock": [1]}, "holds categories and not numbers"),
        ({"joined": [1]}, "holds dates and not numbers"),
        ({"age": ["-8"]}, "must be a list of finite numbers"),
        ({"age": [np.nan]}, "Missing values have an effect of their own"),
        ("age", "must be a list of finite numbers"),
        (range(30), "30 codes, and the limit is 20"),
    ],
)
def test_bad_codes_are_refused(given, cause, customers):
    with pytest.raises(ValueError, match=cause):
        BinarsityClassifier(special_values=given).fit(*customers)


@pytest.mark.parametrize("codes", [[-7, -8], [-8], ["x", "y"]])
def test_a_file_whose_codes_were_damaged_is_refused(codes, loans, tmp_path):
    BinarsityClassifier(special_values=CODES).fit(*loans[:2]).save(path := tmp_path / "m.json")
    content = json.loads(path.read_text()) | {"special_values": {"months": codes}}
    path.write_text(json.dumps(content))
    with pytest.raises(ValueError, match="damaged model file"):
        load_model(path)


@pytest.mark.parametrize("family", ["steps", "smooth", "small"])
def test_a_given_cut_that_a_constraint_closes_is_named(family, rng):
    x = rng.random((1000, 1))
    y = np.array([0, 2, 1])[np.digitize(x[:, 0], [0.3, 0.6])] + rng.standard_normal(1000) / 4
    model = BinarsityRegressorCV(cuts={0: [0.3, 0.6]}, monotonic_cst=[1], **FAMILIES[family])
    with pytest.warns(UserWarning, match="does not change at 0.6, .* constraint to rise"):
        model.fit(x, y)
