import json

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import minimise
from scipy import special
from sklearn.metrics import roc_auc_score

from benchmark_binarsity import (
    BinarsityClassifier,
    BinarsityClassifierCV,
    BinarsityRegressor,
    BinarsityRegressorCV,
    cut_stability,
    load_model,
)

KINDS = [{}, {"interactions": 1}, {"max_jumps": 5}, {"max_jumps": "auto"}, {"smooth": True}]


@pytest.fixture
def people(rng):
    X = pd.DataFrame({"age": rng.integers(18, 80, 1500), "score": rng.integers(0, 6, 1500)})
    return X, 0.02 * X["age"].to_numpy() + (X["score"].to_numpy() > 2) - 1.5


@pytest.mark.parametrize("options", KINDS, ids=str)
def test_an_offset_in_least_squares_is_a_shift_of_the_target(options, people, rng):
    X, truth = people
    y, offset = truth + rng.standard_normal(len(X)), 3 * rng.standard_normal(len(X))
    model = BinarsityRegressorCV(cv=2, **options)
    expected = model.fit(X, y).predict(X) + offset
    model.fit(X, y + offset, offset=offset)
    assert_allclose(model.predict(X, offset=offset), expected, atol=1e-6)
    assert_allclose(model.contributions(X, offset=offset).sum(axis=1), expected, atol=1e-6)


def test_a_classifier_with_an_offset_needs_it_wherever_it_goes(people, rng, tmp_path):
    X, truth = people
    offset = 2 * rng.standard_normal(len(X))
    y = rng.logistic(size=len(X)) < truth + offset
    model = BinarsityClassifierCV(cv=2, max_jumps=2).fit(X, y, offset=offset)
    assert np.abs(model.decision_function(X, offset=0) - truth).mean() < 0.3
    assert_allclose(
        model.predict_proba(X, offset=offset)[:, 1],
        special.expit(model.decision_function(X, offset=0) + offset),
    )
    assert model.score(X, y, offset=offset) > model.score(X, y, offset=0) + 0.1
    assert len(cut_stability(model, X, y, offset=offset, n_resamples=2)) == 2
    model.save(path := tmp_path / "m.json")
    assert [json.loads(path.read_text())[key] for key in ("version", "needs")] == [2, ["offset"]]
    loaded = load_model(path)
    assert "add the offset" in loaded.to_sql()
    for method in (loaded.predict, loaded.predict_proba, loaded.contributions):
        with pytest.raises(ValueError, match="fitted with an offset"):
            method(X)


def test_a_scorer_sees_the_offset(people, rng):
    X, truth = people
    offset, (train, test) = rng.standard_normal(len(X)), np.split(np.arange(len(X)), [1000])
    y, options = rng.logistic(size=len(X)) < truth + offset, {"tol": 1e-10}
    model = BinarsityClassifierCV([0.01], cv=[(train, test)], scoring="roc_auc", **options)
    alone = BinarsityClassifier(0.01, **options).fit(X.iloc[train], y[train], offset=offset[train])
    expected = roc_auc_score(y[test], alone.decision_function(X.iloc[test], offset=offset[test]))
    assert model.fit(X, y, offset=offset).cv_results_["scores"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("n_classes", "offset", "cause"),
    [(3, [0] * 6, "two classes"), (2, [0] * 5, "each of the 6 rows"), (2, np.nan, "NaN")],
)
def test_bad_offsets(n_classes, offset, cause):
    with pytest.raises(ValueError, match=cause):
        BinarsityClassifier().fit(np.eye(6), np.arange(6) % n_classes, offset=offset)


@pytest.mark.parametrize("solver", ["newton", "prox-gd", "fista", "svrg", "saga"])
@pytest.mark.parametrize("direction", [0, 1])
def test_given_cuts_beside_a_penalty_are_cvxpys_fit(solver, direction, people, rng):
    X, truth = people
    y = rng.logistic(size=len(X)) < truth - 2 * (X["age"] > 70)
    by_age, by_score = cp.Variable(4), cp.Variable(6)
    scores = by_age[np.searchsorted([25, 40, 70], X["age"])] + by_score[X["score"].to_numpy()]
    loss = cp.sum(cp.logistic(scores) - cp.multiply(y.to_numpy(float), scores)) / len(y)
    minimise(loss + 0.01 * cp.norm1(cp.diff(by_score)), [cp.diff(by_age) >= 0] * direction)
    options = {"cuts": {"age": [40, 25, 70]}, "monotonic_cst": {"age": direction}, "tol": 1e-7}
    model = BinarsityClassifier(0.01, solver=solver, **options).fit(X, y)
    assert_allclose(model.decision_function(X), scores.value, atol=1e-3)


@pytest.mark.parametrize("options", KINDS, ids=str)
def test_given_cuts_are_kept_and_not_shrunk(options, people, rng):
    X = people[0]
    y = (X["score"] > 2) + rng.standard_normal(len(X))  # age does not matter
    model = BinarsityRegressorCV(cuts={"age": [25, 40]}, cv=2, tol=1e-6, **options).fit(X, y)
    age = model.effects().query("term == 'age'")
    assert age["region"].tolist() == ["≤ 25", "(25, 40]", "> 40"]
    assert_allclose(age["fitted"], age["observed"], atol=2e-3)
    assert model.contributions(X)["score"].std() > 0.4


def test_cuts_of_dates_and_a_region_that_a_fold_lacks(rng, tmp_path):
    X = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=100)})
    y = rng.standard_normal(100)
    for options in KINDS:
        model = BinarsityRegressorCV(cuts={"day": ["2024-01-01", "2024-02-15"]}, cv=2, **options)
        assert model.fit(X, y).effects()["count"].tolist() == [1, 45, 54]
    model.save(tmp_path / "m.json")
    assert load_model(tmp_path / "m.json").cuts == model.cuts


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"cuts": [25]}, "must map columns"),
        ({"cuts": {"height": [1]}}, "height"),
        ({"cuts": {"age": ["old"]}}, "must be numbers"),
        ({"cuts": {"age": [30, 30]}}, "distinct"),
        ({"cuts": {"age": [30, 200]}}, "> 200 has no training row"),
        ({"cuts": {"age": [78]}}, "> 78 has only one class"),
        ({"cuts": {"score": [2]}, "categorical_features": ["score"]}, "categories"),
        ({"cuts": {"age": [30, 40]}, "max_jumps": 1}, "need max_jumps=2"),
        ({"cuts": {"age": [30, 40]}, "max_regions": 2}, "need max_regions=3"),
        ({"cuts": {"age": [30], "score": [1]}, "max_features": 1}, "need max_features=2"),
        ({"cuts": {"age": [20]}, "min_region_share": 0.1}, "below min_region_share"),
    ],
)
def test_bad_cuts_name_their_cause(options, cause, people, rng):
    X = people[0]
    with pytest.raises(ValueError, match=cause):
        BinarsityClassifierCV(**options).fit(X, (rng.random(len(X)) < 0.5) | (X["age"] > 78))


def test_columns_with_numbers_for_labels_cannot_be_swapped(rng):
    X = pd.DataFrame(rng.random((50, 2)), columns=[2020, 2021])
    model = BinarsityRegressor().fit(X, X[2020])
    for other in (X[[2021, 2020]], X.set_axis([2021, 2022], axis=1)):
        with pytest.raises(ValueError, match="'2021' where the fit had '2020'"):
            model.predict(other)


def test_a_row_of_a_mixed_column_scores_alone_as_among_the_others():
    X = pd.DataFrame({"code": [1, 2, "x"] * 20})
    model = BinarsityRegressor(categorical_features=["code"]).fit(X, [0, 5, 9] * 20)
    assert_array_equal(model.predict(X.head(1)), model.predict(X)[:1])


@pytest.mark.parametrize("seed", range(5))
def test_the_order_of_the_columns_changes_no_pair(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.random((40, 4))).add_prefix("x")
    y, backwards = 4 * X["x0"] * X["x1"] + rng.standard_normal(40), X[X.columns[::-1]]
    model = BinarsityRegressor(interactions=1, interaction_alpha=0.01, tol=1e-10)
    assert_allclose(
        model.fit(X, y).predict(X), model.fit(backwards, y).predict(backwards), atol=1e-4
    )
