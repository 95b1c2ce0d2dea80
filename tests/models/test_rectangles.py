"""Pairs in small models."""

from itertools import product

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal

from benchmark_binarsity import (
    BinarsityClassifierCV,
    BinarsityRegressorCV,
    cut_stability,
    cut_tests,
    effect_intervals,
    load_model,
)
from benchmark_binarsity.models.fitting import folds
from benchmark_binarsity.models.fitting.small.pairs import Pairs
from benchmark_binarsity.models.fitting.small.rectangles import Rectangle

pytestmark = pytest.mark.filterwarnings("ignore:The model has no effect of")


def in_sample(n_rows):
    """With the same rows on both sides, validation keeps every jump that it may."""
    return [(np.arange(n_rows),) * 2]


@pytest.fixture(scope="module")
def drivers():
    rng, n = np.random.default_rng(0), 3000
    X = pd.DataFrame({"age": rng.integers(18, 60, n), "malus": rng.integers(0, 20, n)})
    X = X.assign(zone=rng.choice(list("abcdefgh"), n), noise=rng.random(n))
    corner = (X["age"] <= 25) & (X["malus"] > 12)
    return X, 2.0 * corner + (X["age"] > 40) + rng.standard_normal(n) / 2, corner


@pytest.mark.parametrize("interactions", [[("age", "malus")], 2])
@pytest.mark.parametrize("sample_rows", [60_000, 1500])
def test_a_planted_rectangle_is_found_and_nothing_else(
    interactions, sample_rows, drivers, monkeypatch, tmp_path
):
    monkeypatch.setattr(folds, "SAMPLE_ROWS", sample_rows)
    X, y, corner = drivers
    model = BinarsityRegressorCV(max_jumps="auto", interactions=interactions).fit(X, y)
    assert model.binarsity_ == 3
    assert_allclose(model.contributions(X)["age × malus"], 2.0 * (corner - corner.mean()), atol=0.1)
    assert model.predict(X.assign(age=np.nan)).mean() == pytest.approx(y.mean(), abs=1e-6)
    cells = model.effects().query("term == 'age × malus'")
    assert cells["count"].tolist()[1] == corner.sum()
    assert_allclose(cells["fitted"], cells["observed"], atol=0.05)
    model.save(tmp_path / "m.json")
    assert_array_equal(load_model(tmp_path / "m.json").predict(X), model.predict(X))


def test_levels_are_grouped_by_their_interaction_and_not_their_names(drivers, rng):
    X = drivers[0].assign(zone=drivers[0]["zone"].replace("h", None))
    inside = (X["zone"].isin(["b", "e"]) | X["zone"].isna()) & (X["malus"] > 9)
    y = 1.5 * inside + rng.standard_normal(len(X)) / 2
    model = BinarsityRegressorCV(max_jumps=2, interactions=1).fit(X, y)
    assert_allclose(
        model.contributions(X)["malus × zone"], 1.5 * (inside - inside.mean()), atol=0.1
    )
    assert model.contributions(X.assign(zone="new"))["malus × zone"].eq(0).all()


@pytest.mark.parametrize("seed", range(5))
def test_two_jumps_are_the_best_rectangle_by_brute_force(seed):
    rng, ridge = np.random.default_rng(seed), 0.01
    X = rng.integers(0, 7, (400, 2))
    a, b = rng.integers(1, 5, 2)
    y = 3 * ((X[:, 0] > a) & (X[:, 1] <= b)) + rng.standard_normal(400)
    halves = [
        [test(x, cut) for cut in range(6) for test in (np.greater, np.less_equal)] for x in X.T
    ]
    corners = np.array([down & across for down, across in product(*halves)])
    corners = corners - corners.mean(axis=1, keepdims=True)
    pulls = corners @ y / 400
    steps = pulls / (corners.var(axis=1) + ridge)
    best = np.argmax(pulls * steps)
    options = {"max_jumps": 2, "interactions": [(0, 1)], "cv": in_sample(400), "tol": 1e-10}
    model = BinarsityRegressorCV([ridge], **options).fit(X, y)
    assert_allclose(model.predict(X), y.mean() + steps[best] * corners[best], atol=1e-5)


@pytest.mark.parametrize("directions", [(1, 0), (-1, 0), (0, 1), (1, 1), (1, -1)])
@pytest.mark.parametrize("seed", range(3))
def test_the_whole_effect_is_monotone_and_within_every_limit(directions, seed):
    rng, n = np.random.default_rng(seed), 1200
    X = rng.integers(0, 8, (n, 4)) * 1.0
    table = rng.standard_normal((8, 8)).cumsum(0).cumsum(1) / 4
    rows, columns = X[:, :2].T.astype(int)
    y = table[rows, columns] + X[:, 2] / 4 + X[:, 3] / 4 + rng.standard_normal(n) / 4
    y += np.prod(X[:, :2] / 4, axis=1) * (directions[0] or directions[1])
    X[rng.random(X.shape) < 0.03] = np.nan
    limits = {"max_jumps": 13, "max_features": 3, "max_regions": 4}
    options = {"monotonic_cst": [*directions, 0, 0], "interactions": [(0, 1)], "cv": in_sample(n)}
    model = BinarsityRegressorCV(**options, **limits).fit(X, y)
    values = [*range(8), np.nan]
    scores = model.predict(np.array(list(product(values, values, [0], [0])))).reshape(9, 9)
    assert (directions[0] * np.diff(scores[:8], axis=0) >= -1e-12).all()
    assert (directions[1] * np.diff(scores[:, :8], axis=1) >= -1e-12).all()
    effects = model.effects().dropna(subset="upper")
    sides = [
        effects.groupby("term")[name].nunique() for name in ("upper", "upper_2") if name in effects
    ]
    assert sum((each - 1).clip(0).sum() for each in sides) <= model.binarsity_ <= 13
    assert max(each.max() for each in sides) <= 4
    used = model.effects().query("effect != 0").filter(like="feature").stack().dropna()
    assert used.nunique() <= 3


@pytest.mark.parametrize("step", [1, -1])
def test_a_rectangle_on_offer_takes_only_a_step_of_its_sign(step, rng, monkeypatch):
    X, is_high = rng.integers(0, 2, (500, 2)), np.array([False, True, False])
    offered = [Rectangle((0, 1), (is_high, is_high), direction=1, log_choices=0.0)]
    monkeypatch.setattr(Pairs, "proposed", lambda *_: offered)
    model = BinarsityRegressorCV(max_jumps=4, interactions=[(0, 1)])
    model.fit(X, step * X.prod(axis=1) + rng.standard_normal(500) / 10)
    assert ("x0 × x1" in model.term_importances()) == (step > 0)


def test_with_room_it_reaches_the_best_monotone_grid(rng):
    X = rng.integers(0, 2, (2000, 2))
    y = np.array([[0, 1], [3, 0.2]])[X[:, 0], X[:, 1]] + rng.standard_normal(2000) / 4
    options = {"max_jumps": 6, "interactions": [(0, 1)], "cv": in_sample(2000), "tol": 1e-10}
    model = BinarsityRegressorCV([1e-8], monotonic_cst=[1, 0], **options).fit(X, y)
    grid = cp.Variable((2, 2))
    cp.Problem(
        cp.Minimize(cp.sum_squares(grid[X[:, 0], X[:, 1]] - y)), [grid[1] >= grid[0]]
    ).solve()
    assert_allclose(model.predict(X), grid.value[X[:, 0], X[:, 1]], atol=1e-3)


def test_intervals_and_tests_allow_for_the_rectangle(drivers):
    X, y, corner = drivers
    model = BinarsityRegressorCV(max_jumps=3, interactions=[("age", "malus")]).fit(X, y)
    table = effect_intervals(model, X, y)
    inside = table.query("term == 'age × malus' and effect > 0").iloc[0]
    assert 1.5 < inside["difference_low"] < 2 < inside["difference_high"] < 2.5
    # The rectangle's share of each feature's average is not passed off as doubt about that feature.
    malus = table.query("term == 'malus'").iloc[0]
    assert -0.15 < malus["effect_low"] <= 0 <= malus["effect_high"] < 0.15
    assert cut_stability(model, X, y, n_resamples=3)["frequency"].tolist() == [1]
    y = y - 0.95 * (X["age"] > 40)
    model.set_params(cuts={"age": [25, 40]}, max_jumps=4, cv=in_sample(len(y))).fit(X, y)
    peer = sm.OLS(y, np.column_stack([X["age"] > 25, X["age"] > 40, corner, np.ones(len(y))])).fit()
    assert_allclose(cut_tests(model, X, y)["p_value"], peer.pvalues[:2], atol=0.03)


def test_each_class_may_have_its_rectangle(drivers):
    X, _, corner = drivers
    y = np.where(corner, "young", np.where(X["noise"] > 0.5, "high", "low"))
    model = BinarsityClassifierCV(max_jumps=8, interactions=1).fit(X, y)
    assert model.binarsity_ <= 8
    assert model.score(X, y) > 0.99


def test_a_named_pair_that_cannot_be_had_is_named(drivers):
    X, y, _ = drivers
    with pytest.raises(ValueError, match=r"named pairs .* need max_features=2"):
        BinarsityRegressorCV(max_features=1, interactions=[("age", "zone")]).fit(X, y)
    with pytest.warns(UserWarning, match="no effect of zone × noise"):
        BinarsityRegressorCV(max_jumps=2, interactions=[("zone", "noise")]).fit(X, y)
