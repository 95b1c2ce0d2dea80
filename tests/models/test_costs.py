import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from glum import GeneralizedLinearRegressor
from numpy.testing import assert_allclose, assert_array_equal
from oracle import minimise
from sklearn import config_context
from sklearn.metrics import mean_tweedie_deviance
from sklearn.model_selection import GridSearchCV, KFold

from benchmark_binarsity import BinarsityRegressor, BinarsityRegressorCV, load_model

LOSSES = [
    ({"loss": "gamma"}, 2),
    ({"loss": "tweedie"}, 1.5),
    ({"loss": "tweedie", "power": 1.2}, 1.2),
]
KINDS = [
    {},
    {"interactions": 1},
    {"max_jumps": 4},
    {"max_jumps": "auto"},
    {"smooth": True, "interactions": 1},
]


def policies(loss, n_rows=3000):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.integers(0, 8, n_rows), "area": rng.choice(list("abc"), n_rows)})
    rate = 300 * np.exp(0.7 * (X["age"] > 3) - 0.5 * (X["area"] == "b")).to_numpy()
    if loss == "gamma":
        exposure = rng.integers(1, 4, n_rows).astype(float)
        return X, rng.gamma(exposure, rate), exposure, rate
    exposure = rng.uniform(0.2, 2, n_rows)
    return X, rng.gamma(2 * rng.poisson(exposure * rate / 400), 200), exposure, rate


@pytest.mark.parametrize(("options", "power"), LOSSES)
def test_with_no_penalty_it_is_glums_fit_of_rates(options, power, rng):
    X, y, exposure, _ = policies(options["loss"])
    weights, offset = rng.uniform(0.5, 2, len(y)), 0.3 * rng.standard_normal(len(y))
    ours = BinarsityRegressor(0, tol=1e-9, **options).fit(X, y, weights, exposure, offset=offset)
    glum = GeneralizedLinearRegressor(
        family=f"tweedie({power})", link="log", drop_first=True, gradient_tol=1e-10
    ).fit(levels := X.astype("category"), y / exposure, weights * exposure, offset=offset)
    assert_allclose(ours.predict(X, offset=offset), glum.predict(levels, offset=offset), rtol=1e-6)


@pytest.mark.parametrize("solver", ["newton", "prox-gd", "fista", "svrg", "saga"])
def test_a_penalised_tweedie_fit_is_cvxpys(solver):
    X, y, _, _ = policies("tweedie", 300)
    X, y, alpha = X[["age"]], y / 300, 0.02
    effects = cp.Variable(8)
    scores = effects[X["age"].to_numpy()]
    losses = cp.exp(0.7 * scores) / 0.7 + cp.multiply(y / 0.3, cp.exp(-0.3 * scores))
    minimise(cp.sum(losses) / len(y) + alpha * cp.norm1(cp.diff(effects)))
    model = BinarsityRegressor(alpha, loss="tweedie", power=1.3, solver=solver, tol=1e-10)
    assert_allclose(np.log(model.fit(X, y).predict(X)), scores.value, atol=1e-4)


@pytest.mark.parametrize("loss", ["gamma", "tweedie"])
@pytest.mark.parametrize("options", KINDS, ids=str)
def test_every_kind_of_model_finds_the_rates_in_any_unit(loss, options):
    X, y, exposure, rate = policies(loss)
    model = BinarsityRegressorCV(loss=loss, cv=3, **options)
    rates = model.fit(X, y, exposure=exposure).predict(X)
    assert np.abs(np.log(rates / rate)).mean() < 0.08
    assert model.dual_gap_ <= 1e-4 * mean_tweedie_deviance(
        y, y * 0 + y.mean(), power=model._model.loss.parameter
    )
    in_cents_a_day = model.fit(X, 100 * y, exposure=365 * exposure).predict(X)
    assert_allclose(in_cents_a_day * 365 / 100, rates, rtol=2e-3)


def test_auto_keeps_the_true_jumps_of_skewed_costs_and_none_of_noise(rng):
    X, y, exposure, _ = policies("gamma")
    model = BinarsityRegressorCV(loss="gamma", max_jumps="auto", cv=2)
    assert model.fit(X, y * rng.gamma(2, 0.5, len(y)), exposure=exposure).binarsity_ == 2
    assert model.fit(X, rng.gamma(0.5, 1000, len(y))).binarsity_ == 0


def test_a_saved_model_keeps_the_power_that_it_was_fitted_with(tmp_path):
    X, y, exposure, _ = policies("tweedie", 300)
    model = BinarsityRegressor(loss="tweedie", power=1.7).fit(X, y, exposure=exposure)
    model.set_params(power=1.1, loss="gamma").save(tmp_path / "m.json")
    loaded = load_model(tmp_path / "m.json")
    assert (loaded.loss, loaded.power) == ("tweedie", 1.7)
    assert_array_equal(loaded.predict(X, exposure), model.predict(X, exposure))
    assert '"version": 2' in (tmp_path / "m.json").read_text()


@pytest.mark.parametrize(
    ("options", "y", "cause"),
    [
        ({"loss": "gamma"}, [1, 0, 2], "Gamma loss needs costs above zero, but 1 are"),
        ({"loss": "gamma"}, [1, -3, 2], "zero or negative, such as -3"),
        ({"loss": "tweedie"}, [1, -3, 2], "no negative cost"),
        ({"loss": "tweedie"}, [0, 0, 0], "All costs are zero"),
        ({"loss": "tweedie", "power": 2}, [1, 0, 2], "at 2 'gamma'"),
        ({}, [1, 1e200, 2], "target contains a value of size 1e\\+200"),
    ],
)
def test_bad_costs_are_refused_by_name(options, y, cause):
    with pytest.raises(ValueError, match=cause):
        BinarsityRegressor(**options).fit([[0], [1], [2]], y)


def test_a_search_outside_can_route_the_exposure_and_so_gets_the_same_fit():
    X, y, exposure, _ = policies("tweedie", 600)
    with config_context(enable_metadata_routing=True):
        model = BinarsityRegressor(loss="tweedie").set_fit_request(exposure=True)
        search = GridSearchCV(
            model.set_score_request(exposure=True), {"n_bins": [4, 8]}, cv=KFold(2)
        )
        search.fit(X, y, exposure=365 * exposure)
    alone = BinarsityRegressor(loss="tweedie", **search.best_params_)
    assert_array_equal(search.predict(X), alone.fit(X, y, exposure=365 * exposure).predict(X))
    assert search.best_score_ > 0.1
