from itertools import combinations

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

from benchmark_binarsity import (
    Binarizer,
    BinarsityClassifierCV,
    BinarsityRegressor,
    BinarsityRegressorCV,
    load_model,
)
from benchmark_binarsity.models.fitting import folds
from benchmark_binarsity.optim import all_cuts


def in_sample(n_rows):
    """With the same rows on both sides, validation keeps every jump that it may."""
    return [(np.arange(n_rows),) * 2]


def best_by_brute_force(X, y, n_jumps, ridge):
    columns = [X[:, j] > cut for j in range(X.shape[1]) for cut in np.unique(X[:, j])[:-1]]
    columns, y = np.column_stack(columns) - np.mean(columns, axis=1), y - y.mean()
    gram, pulls = columns.T @ columns / len(y), columns.T @ y / len(y)
    gains = [
        pulls[k] @ np.linalg.solve(gram[np.ix_(k, k)] + ridge * np.eye(n_jumps), pulls[k])
        for k in map(list, combinations(range(len(pulls)), n_jumps))
    ]
    return (y.var() - max(gains)) / 2


def steps_of(model):
    table = model.effects()
    return table.groupby("term")["effect"].diff().dropna().to_numpy()


@pytest.mark.parametrize("n_jumps", [1, 2, 3, 4])
def test_the_local_search_nearly_always_equals_brute_force(n_jumps, monkeypatch):
    monkeypatch.setattr(all_cuts, "MAX_SETS", 0)  # or it would end by trying every set of cuts
    ratios = np.array([over_brute_force(seed, n_jumps) for seed in range(60)])
    assert np.mean(ratios < 1.0002) >= 0.9
    assert 0.9998 < ratios.min() <= ratios.max() < 1.1


def test_where_the_local_search_misses_trying_every_set_of_cuts_mends_it(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(all_cuts, "MAX_SETS", 0)
        missed = [seed for seed in range(100) if over_brute_force(seed, 4) > 1.0002]
    assert missed
    assert_allclose([over_brute_force(seed, 4) for seed in missed], 1, rtol=2e-4)


def over_brute_force(seed, n_jumps):
    """The objective that the search reaches on a tiny random problem, over the best one."""
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.permutation(60) % 6 for _ in range(3)])
    y = sum(rng.standard_normal(6)[column] for column in X.T) + rng.standard_normal(60)
    model = BinarsityRegressorCV([0.01], max_jumps=n_jumps, cv=in_sample(60), tol=1e-10).fit(X, y)
    found = np.mean((y - model.predict(X)) ** 2) / 2 + 0.01 * np.sum(steps_of(model) ** 2) / 2
    return found / best_by_brute_force(X, y, n_jumps, 0.01)


@pytest.mark.parametrize("loss", ["logistic", "squared_error", "poisson"])
def test_the_steps_on_the_chosen_cuts_are_cvxpys_within_the_gap(loss, rng):
    X, weights, exposure = rng.random((400, 3)), *rng.uniform(0.5, 2, (2, 400))
    score = np.sin(7 * X[:, 0]) + (X[:, 1] > 0.3) - (X[:, 2] > 0.8)
    options = {"max_jumps": 7, "cv": in_sample(400), "monotonic_cst": [1, 0, -1], "tol": 1e-6}
    if loss == "logistic":
        y = 1.0 * (rng.logistic(size=400) < score)
        model = BinarsityClassifierCV([0.003], **options).fit(X, y, weights)
        scores = model.decision_function(X)
    elif loss == "poisson":
        y = rng.poisson(exposure * np.exp(score))
        model = BinarsityRegressorCV([0.003], loss=loss, **options).fit(X, y, weights, exposure)
        scores = np.log(model.predict(X))
    else:
        y = score + rng.standard_normal(400)
        model = BinarsityRegressorCV([0.003], **options).fit(X, y, weights)
        scores = model.predict(X)

    def objective(z, steps):
        if loss == "poisson":
            rows = cp.multiply(exposure, cp.exp(z)) - cp.multiply(y, z)
        else:
            rows = cp.logistic(z) - cp.multiply(y, z) if loss == "logistic" else (z - y) ** 2 / 2
        return weights @ rows / weights.sum() + 0.003 * cp.sum_squares(steps) / 2

    cuts = model.effects().query("lower > -inf")
    features = cuts["feature"].str[1:].astype(int).to_numpy()
    steps = cp.Variable(len(cuts))
    z = cp.Variable() + (X[:, features] > cuts["lower"].to_numpy()) @ steps
    signs = np.array([1, 0, -1])[features]
    best = cp.Problem(cp.Minimize(objective(z, steps)), [cp.multiply(signs, steps) >= 0]).solve()
    ours = objective(cp.Constant(scores), cp.Constant(steps_of(model))).value
    assert model.binarsity_ == len(cuts) > 3
    assert (signs * steps_of(model) >= 0).all()
    assert -1e-7 <= ours - best <= model.dual_gap_ + 1e-7
    assert model.dual_gap_ < 1e-6


def planted(seed, effect):
    rng = np.random.default_rng(seed)
    X = (rng.standard_normal((3000, 12)) + rng.standard_normal((3000, 1))) / 2**0.5
    score = effect * (1.0 * (X[:, 0] > 0.5) - (X[:, 1] > -0.3) + (X[:, 2] > 0))
    return X, rng.logistic(size=3000) < score


def test_auto_keeps_planted_cuts_at_full_size_and_none_on_noise():
    places, steps, n_on_noise = [], [], []
    for seed in range(20):
        model = BinarsityClassifierCV(max_jumps="auto", cv=2).fit(*planted(seed, np.log(3)))
        cuts = model.effects().query("lower > -inf")
        if cuts["term"].tolist() == ["x0", "x1", "x2"]:
            places.append(cuts["lower"] - [0.5, -0.3, 0])
            steps.append(steps_of(model) / np.log(3) * [1, -1, 1])
        n_on_noise.append(model.fit(*planted(seed, 0)).binarsity_)
    assert len(places) >= 18
    assert np.mean(np.abs(places) < 0.15) >= 0.9
    assert np.mean(steps) == pytest.approx(1, abs=0.05)
    assert np.count_nonzero(n_on_noise) <= 1


def test_levels_are_grouped_whatever_their_names_and_rare_ones_take_no_jump(rng):
    region, serial = rng.integers(0, 22, 4000), rng.integers(0, 1500, 4000)
    y = np.array([0.0, 1, 2, 4])[region % 4] + rng.standard_normal(4000)
    X = pd.DataFrame({"region": region, "serial": serial}).astype(str)
    model = BinarsityRegressorCV(max_jumps="auto").fit(X, y)
    groups = model.effects().query("term == 'region'")["levels"]
    assert [{int(level) % 4 for level in group} for group in groups] == [{0}, {1}, {2}, {3}]
    assert model.binarsity_ == 3
    renamed = X.map(lambda level: level[::-1] + "z" * (int(level) % 3))
    for limit in ("auto", 9):
        fits = (
            BinarsityRegressorCV(max_jumps=limit).fit(each, y).predict(each)
            for each in (X, renamed)
        )
        assert_allclose(*fits, atol=1e-9)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_scorecards_limits_all_hold(customers, n_classes):
    X, y = customers
    y = np.where((X["age"] % 9 == 0) & (n_classes > 2), "moved", y)
    limits = {"max_features": 3, "max_regions": 3, "min_region_share": 0.12}
    model = BinarsityClassifierCV(cv=in_sample(len(y)), **limits).fit(X, y)
    table = model.effects().assign(of=lambda rows: rows.get("class", 0))
    regions = table.groupby(["of", "term", "effect"])["count"].sum()
    n_regions = regions.groupby(["of", "term"]).size()
    assert n_regions.max() == 3
    assert n_regions[n_regions > 1].index.unique("term").size == 3
    assert regions.min() >= 0.12 * len(y)
    assert (n_regions - 1).sum() == model.binarsity_


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"max_jumps": 5, "max_regions": 1}, "max_regions=1, though max_jumps=5"),
        ({"max_features": 0, "min_region_share": 0.6}, "max_features=0 and min_region_share=0.6"),
        ({"min_region_share": 0.3}, "No feature can be cut .* min_region_share=0.3"),
        ({"max_jumps": "few"}, "max_jumps, unless it is 'auto', must be a whole number"),
        ({"min_region_share": 5}, "min_region_share must be a number from 0 to 1"),
    ],
)
def test_limits_that_cannot_hold_are_named(options, cause):
    X = (np.arange(100) < 10)[:, None]
    with pytest.raises(ValueError, match=cause):
        BinarsityRegressorCV(**options).fit(X, np.arange(100))


def test_limits_hold_where_every_set_of_cuts_is_tried(rng):
    X = rng.integers(0, 6, (300, 3))
    y = 5.0 * (X == 0).sum(axis=1) + (X**2).sum(axis=1) / 5
    limits = {"max_features": 2, "max_regions": 2, "min_region_share": 0.25}
    table = BinarsityRegressorCV(cv=in_sample(300), **limits).fit(X, y).effects()
    assert sorted(table.groupby("term").size()) == [1, 2, 2]
    assert table["count"].min() >= 75


def test_missing_values_get_a_jump_only_if_they_differ(rng):
    X = np.where(rng.random((2000, 2)) < 0.2, np.nan, rng.random((2000, 2)))
    y = 3 * np.isnan(X[:, 0]) + (X[:, 1] > 0.8) + 0.1 * rng.standard_normal(2000)
    model = BinarsityRegressorCV(max_jumps=2).fit(X, y)
    rows = [[np.nan, 0.1], [0.5, 0.9], [0.5, np.nan]]
    assert_allclose(model.predict(rows), [3, 1, 0], atol=0.06)


@pytest.mark.parametrize("limit", [5, "auto"])
@pytest.mark.parametrize("value", [0.0, 3.3])
def test_a_constant_target_gets_no_jump(value, limit, rng):
    assert (
        BinarsityRegressorCV(max_jumps=limit).fit(rng.random((60, 2)), [value] * 60).binarsity_ == 0
    )


def test_a_weight_of_three_is_three_rows(rng):
    X, weights = rng.integers(0, 30, (300, 3)), rng.integers(0, 4, 300)
    y = np.sin(X[:, 0] / 5) + (X[:, 1] > 9) + rng.standard_normal(300)
    repeated = np.repeat(X, weights, 0), np.repeat(y, weights)
    first = BinarsityRegressorCV(max_jumps=5, cv=in_sample(300)).fit(X, y, weights)
    second = BinarsityRegressorCV(max_jumps=5, cv=in_sample(weights.sum())).fit(*repeated)
    assert_allclose(first.predict(X), second.predict(X), atol=1e-8)


def test_classes_left_without_a_jump_are_named(rng):
    X = rng.random((700, 1))
    y = np.array(list("abcdefg"))[(7 * X[:, 0]).astype(int)]
    assert BinarsityClassifierCV(max_jumps=30).fit(X, y).score(X, y) > 0.95
    with pytest.warns(
        UserWarning, match=r"max_jumps=2 .* left none for \['b', 'c', 'd', 'e', 'f'\]"
    ):
        BinarsityClassifierCV(max_jumps=2).fit(X, y)


def test_all_the_rows_may_support_more_jumps_than_the_folds_sample(monkeypatch, rng):
    monkeypatch.setattr(folds, "SAMPLE_ROWS", 300)
    X = rng.integers(0, 10, (30_000, 12))
    y = 2.0 * (X[:, 0] > 4) + 0.1 * (X[:, 1] > 4) + rng.standard_normal(30_000)
    model = BinarsityRegressorCV(max_jumps=2).fit(X, y)
    results, table = model.cv_results_, model.effects().query("lower > -inf")
    assert results["sizes"][results["scores"].mean(axis=0).argmax()] == 1
    assert table[["term", "lower"]].values.tolist() == [["x0", 4.5], ["x1", 4.5]]


def test_a_small_model_is_saved_whole_and_does_not_depend_on_threads(customers, tmp_path):
    X, y = customers
    model = BinarsityClassifierCV(max_jumps="auto", max_regions=4).fit(X, y)
    model.save(tmp_path / "model.json")
    loaded = load_model(tmp_path / "model.json")
    assert loaded.get_params() == model.get_params()
    assert_array_equal(loaded.cv_results_["sizes"], model.cv_results_["sizes"])
    assert_array_equal(
        loaded.set_params(n_jobs=2).fit(X, y).predict_proba(X), model.predict_proba(X)
    )
    assert_allclose(special.expit(model.contributions(X).sum(axis=1)), model.predict_proba(X)[:, 1])


@pytest.mark.parametrize("code", [-99999, 99999])
def test_a_far_code_that_repeats_gets_a_bin_of_its_own(code, rng):
    X = rng.random((20_000, 1))
    X[:60] = code
    y = 10.0 * (X[:, 0] == code)
    rows = [[code], [X[60:].min()], [X[60:].max()]]
    for model in (BinarsityRegressor(), BinarsityRegressorCV(max_jumps=1)):
        assert_allclose(model.fit(X, y).predict(rows), [10, 0, 0], atol=0.4)
    X[1:60] = 0.5  # a lone outlier is no code
    assert Binarizer().fit_transform(X).sum(axis=0).min() > 100
