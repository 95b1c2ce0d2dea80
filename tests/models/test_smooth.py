import json
import sqlite3

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss
from sklearn.model_selection import PredefinedSplit

from benchmark_binarsity import (
    BinarsityClassifierCV,
    BinarsityRegressorCV,
    BinarsitySurvivalCV,
    cut_stability,
    load_model,
)
from benchmark_binarsity.core import threads
from benchmark_binarsity.models.columns.table import spread_sample
from benchmark_binarsity.models.fitting.smooth import family as smooth_family
from benchmark_binarsity.models.fitting.smooth import fit as smooth_fit
from benchmark_binarsity.models.fitting.smooth.pair_evidence import _add_products
from benchmark_binarsity.models.training import fit_estimator
from benchmark_binarsity.multilabel import TopKClassifier


def error(model, X, truth):
    return np.sqrt(np.mean((model.predict(X) - truth) ** 2))


def test_gentle_slopes_are_fitted_better_than_by_steps_alone(rng):
    X = rng.random((3000, 8))
    truth = np.sin(2 * X).sum(axis=1)
    train = X[:500], truth[:500] + rng.standard_normal(500)
    smooth, steps = (BinarsityRegressorCV(smooth=each).fit(*train) for each in (True, False))
    assert error(smooth, X, truth) < 0.9 * error(steps, X, truth)


def test_a_true_step_stays_sharp_beside_a_slope(rng):
    x = rng.integers(0, 100, (4000, 1))
    y = 2.0 * (x[:, 0] > 40) + x[:, 0] / 100 + 0.5 * rng.standard_normal(4000)
    model = BinarsityRegressorCV(smooth=True).fit(x, y)
    jumps = np.diff(model.predict(np.arange(100)[:, None]))
    assert jumps[40] == pytest.approx(2, abs=0.15)
    assert np.delete(jumps, 40).sum() == pytest.approx(1, abs=0.2)
    assert 1 <= model.binarsity_ < np.count_nonzero(jumps) / 3


def test_resamples_are_fitted_with_their_smooth_part_too(rng):
    x = rng.integers(0, 6, (1000, 1))
    y = 2.0 * (x[:, 0] > 2) + 0.5 * rng.standard_normal(1000)
    table = cut_stability(BinarsityRegressorCV(smooth=True).fit(x, y), x, y, n_resamples=10)
    step = table.set_index("cut").loc[2.5]
    assert step["frequency"] == 1
    assert 1.7 < step["step_low"] < step["step_high"] < 2.3


def test_each_feature_gets_its_own_strength(rng):
    X = rng.random((2000, 10))
    model = BinarsityRegressorCV(smooth=True).fit(X, np.sin(15 * X[:, 0]) + rng.normal(size=2000))
    spreads = model.contributions(X).std().to_numpy()[1:]
    assert spreads[0] == pytest.approx(0.7, abs=0.07)
    assert spreads[1:].max() < 0.06


@pytest.mark.parametrize("n_features", [6, 45])
def test_a_pair_with_no_main_effect_is_found(rng, n_features):
    X = pd.DataFrame(rng.uniform(-1, 1, (2000, n_features))).add_prefix("x")
    truth = 3 * X["x1"] * X["x4"] + X["x0"]
    model = BinarsityRegressorCV(smooth=True, interactions=8, cv=2)
    model.fit(X, truth + rng.standard_normal(2000))
    assert model.contributions(X).std().idxmax() == "x1 × x4"
    assert error(model, X, truth) < 0.25


def test_pairs_that_are_noise_are_dropped_or_shrunk(rng):
    X = rng.random((400, 15))
    model = BinarsityRegressorCV(smooth=True, interactions=20)
    assert model.fit(X, X[:, 0] + rng.standard_normal(400)).interaction_alpha_ > 1
    assert model.cv_results_["interaction_alphas"][0] == np.inf


def test_named_pairs_are_the_ones_fitted(customers):
    model = BinarsityClassifierCV(smooth=True, interactions=[("o'clock", "age")]).fit(*customers)
    assert [name for name in model.contributions(customers[0]) if "×" in name] == ["o'clock × age"]


@pytest.mark.parametrize("direction", [1, -1])
def test_monotone_constraints_hold_exactly_even_against_the_data(rng, direction):
    X = rng.random((1500, 3))
    y = np.sin(9 * X[:, 0]) + X[:, 1] * X[:, 2] + 0.3 * rng.standard_normal(1500)
    X[:100, 0] = np.nan
    model = BinarsityRegressorCV(smooth=True, interactions=3, monotonic_cst={0: direction}, cv=2)
    line = np.column_stack([np.linspace(0, 1, 300), np.full((300, 2), 0.5)])
    jumps = direction * np.diff(model.fit(X, y).predict(line))
    assert jumps.min() == 0 < jumps.max()


@pytest.fixture
def three_classes(customers):
    X, y = customers
    return X, np.where(X["age"] + np.arange(len(y)) % 30 > 80, "retired", y)


def test_classes_are_fitted_jointly(three_classes):
    X, y = three_classes
    model = BinarsityClassifierCV(smooth=True, interactions=2, cv=3).fit(X, y)
    scores = model.decision_function(X)
    assert_allclose(model.predict_proba(X), special.softmax(scores, axis=1))
    assert_allclose(scores.sum(axis=1), 0, atol=1e-6)
    # With a free intercept, the probabilities match the classes' shares.
    assert_allclose(model.predict_proba(X).mean(0), (y[:, None] == model.classes_).mean(0))


def test_the_default_score_is_the_log_loss_of_the_probabilities(three_classes):
    paths = [
        BinarsityClassifierCV(smooth=True, cv=2, scoring=scoring).fit(*three_classes).cv_results_
        for scoring in (None, "neg_log_loss")
    ]
    assert_allclose(paths[0]["scores"], 2 * paths[1]["scores"])


def test_a_class_too_rare_for_the_folds(three_classes):
    X, y = three_classes[0], three_classes[1].astype(object)
    y[7] = "emigrated"
    with pytest.warns(UserWarning, match="least populated"):
        model = BinarsityClassifierCV(smooth=True, interactions=1, cv=2).fit(X, y)
    assert log_loss(y, model.predict_proba(X)) < 0.75


@pytest.mark.parametrize("n_classes", [2, 3])
def test_tables_files_and_sql_give_the_models_scores(n_classes, customers, three_classes, tmp_path):
    X, y = customers if n_classes == 2 else three_classes
    model = BinarsityClassifierCV(smooth=True, interactions=3).fit(X, y)
    assert model.effects()["term"].str.contains("×").any()
    X = X.astype({"age": float})
    X.loc[:9, "o'clock"], X.loc[5:19, "age"] = "unseen", None
    scores, parts, sql = model.decision_function(X), model.contributions(X), model.to_sql()
    if n_classes == 3:
        scores, parts, sql = scores[:, 0], parts["left"], sql["left"]
    assert_allclose(parts.sum(axis=1), scores)
    with sqlite3.connect(":memory:") as database:
        X.to_sql("t", database)
        assert_allclose(np.ravel(database.execute(f"SELECT {sql} FROM t").fetchall()), scores)
    model.save(tmp_path / "model.json")
    assert_array_equal(load_model(tmp_path / "model.json").predict_proba(X), model.predict_proba(X))
    # An earlier release would misread a joint model, and must refuse it.
    assert json.loads((tmp_path / "model.json").read_text())["version"] == n_classes - 1


def test_counts_with_exposure(rng):
    x, exposure = rng.random((4000, 1)), rng.uniform(0.1, 5, 4000)
    rates = np.exp(2 * x[:, 0] - 1)
    model = BinarsityRegressorCV(smooth=True, loss="poisson")
    model.fit(x, rng.poisson(rates * exposure), exposure=exposure)
    assert np.abs(model.predict(x) / rates - 1).mean() < 0.06


def test_the_units_of_the_target_and_of_the_weights_change_nothing(rng):
    X, weights = rng.random((600, 3)), rng.uniform(0.5, 2, 600)
    y = np.sin(6 * X[:, 0]) * X[:, 1] + 0.3 * rng.standard_normal(600)
    plain, scaled = (
        BinarsityRegressorCV(smooth=True, interactions=1).fit(X, unit * y, size * weights)
        for unit, size in ((1, 1), (2.0**30, 2.0**-20))
    )
    assert_allclose(scaled.predict(X) / 2.0**30, plain.predict(X), atol=2e-3)


@pytest.mark.parametrize("kind", ["binary", "classes", "counts", "survival"])
def test_the_way_of_a_large_table_gives_the_same_model_on_any_threads(kind, rng, monkeypatch):
    X = rng.random((4000, 4))
    score = 2 * (X[:, 0] > 0.5) + 12 * (X[:, 1] - 0.5) * (X[:, 2] - 0.5) - 1
    noisy, model, extra = score + rng.logistic(size=4000), BinarsityClassifierCV(), {}
    y = np.digitize(noisy, [0] if kind == "binary" else [-1, 1])
    if kind == "counts":
        extra = {"exposure": rng.random(4000) + 0.5}
        model, y = (
            BinarsityRegressorCV(loss="poisson"),
            rng.poisson(np.exp(score) * extra["exposure"]),
        )
    elif kind == "survival":
        model = BinarsitySurvivalCV()
        y = pd.DataFrame({"event": rng.random(4000) < 0.8, "time": rng.exponential(np.exp(-score))})
    model.set_params(smooth=True, interactions=1, cv=2, alphas=[1.0])
    model.set_params(monotonic_cst=[1, 0, 0, 0] if kind == "counts" else None)

    def scores(n_jobs):
        return model.set_params(n_jobs=n_jobs).fit(X, y, **extra)._model.scores(X)

    usual = scores(1)
    monkeypatch.setattr(threads, "MIN_RANGE_ROWS", 900)
    assert_allclose(scores(2), usual, atol=0.03)  # the same iterations, run from Python
    for name, value in {"SEARCH_ROWS": 2500, "MANY_ROWS": 2500, "LEAST_EVENTS": 100}.items():
        monkeypatch.setattr(smooth_fit, name, value)
    sampled = scores(1)
    assert_array_equal(scores(2), sampled)
    assert 0 < np.std(sampled - usual) < 0.1 * np.std(usual)


@pytest.mark.parametrize("rare", ["flag", "level", "missing"])
def test_a_rare_value_outside_the_sample_of_a_large_table_keeps_its_effect(rare, rng, monkeypatch):
    monkeypatch.setattr(smooth_fit, "SEARCH_ROWS", 4000)
    is_rare = np.zeros(20_000, bool)
    is_rare[np.setdiff1d(np.arange(20_000), spread_sample(20_000, 4000))[::1600]] = True
    column = {
        "flag": is_rare,
        "level": np.where(is_rare, "z", rng.choice(list("abcd"), 20_000)),
        "missing": np.where(is_rare, np.nan, rng.random(20_000)),
    }[rare]
    X = pd.DataFrame({"a": rng.standard_normal(20_000), "b": column})
    y = X["a"] + 10 * is_rare + rng.standard_normal(20_000)
    model = BinarsityRegressorCV(smooth=True, interactions=1, alphas=[1.0], cv=2).fit(X, y)
    assert (model.predict(X) - X["a"])[is_rare].mean() == pytest.approx(10, abs=1.5)


def test_the_products_of_curves_are_those_of_a_dense_matrix(rng):
    cells, values = rng.integers(0, 6, (3, 200), np.uint8), rng.standard_normal((3, 2, 6))
    weights, sums = rng.standard_normal(200) + 1j * rng.random(200), np.zeros((2, 6, 6))
    _add_products(np.arange(3), cells, values, np.full(3, 6), weights, 2 * np.arange(4), 0, 1, sums)
    dense = np.vstack([own[:, codes] for own, codes in zip(values, cells, strict=True)])
    below = np.kron(np.tri(3, k=-1), np.ones((2, 2)))
    assert_allclose(sums[0], below * (dense * weights.real @ dense.T), atol=1e-12)
    assert_allclose(sums[1], below * (dense**2 * weights.imag @ dense.T**2), atol=1e-12)


def test_threads_change_nothing(customers):
    one, two = (
        BinarsityClassifierCV(smooth=True, interactions=2, n_jobs=n).fit(*customers) for n in (1, 2)
    )
    assert_array_equal(one.decision_function(customers[0]), two.decision_function(customers[0]))


@pytest.mark.parametrize("case", ["constant target", "constant columns", "no noise", "separable"])
def test_degenerate_data_is_fitted_without_a_warning(rng, case, recwarn):
    X = np.ones((200, 3)) if case == "constant columns" else rng.integers(0, 20, (200, 3))
    y = np.full(200, 0.1) if case == "constant target" else X[:, 0] * (X[:, 1] > 9) + 1.0
    make = BinarsityClassifierCV if case == "separable" else BinarsityRegressorCV
    y = X[:, 0] > 9 if case == "separable" else y
    model = make(smooth=True, interactions=2).fit(X, y)
    assert_allclose(model.predict(X), y, atol=0.2)
    assert not recwarn.list


def test_stopping_short_warns(customers):
    with pytest.warns(ConvergenceWarning, match="smooth fit did not converge"):
        BinarsityClassifierCV(smooth=True, cv=2, max_iter=1, tol=1e-9).fit(*customers)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"smooth": "yes"}, "smooth must be"),
        ({"smooth": True, "max_jumps": 3}, "set smooth=False"),
        ({"smooth": True, "alphas": [1, 0]}, "must be above 0"),
    ],
)
def test_bad_settings_are_named(customers, options, message):
    with pytest.raises(ValueError, match=message):
        BinarsityClassifierCV(**options).fit(*customers)


def test_labels_are_fitted_apart_and_not_as_classes(rng):
    X = rng.random((300, 2))
    Y = np.column_stack([X[:, 0] > 0.3, X[:, 1] > 0.3, X.sum(axis=1) > 0.7]).astype(int)
    model = TopKClassifier(BinarsityClassifierCV(smooth=True, cv=2), k=1).fit(X, Y)
    assert np.mean((model.predict_proba(X) > 0.5) == Y) > 0.97


def test_a_step_that_the_classes_share_counts_once(rng):
    x = rng.integers(0, 8, (6000, 1))
    y = np.where(rng.random(6000) < 0.7, 9 * (x[:, 0] > 3), rng.integers(0, 10, 6000))
    model = BinarsityClassifierCV(smooth=True, cv=2).fit(x, y)
    assert 1 <= model.binarsity_ <= 7  # eight values have seven places for a step


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_no_order_of_rows_or_columns_and_no_name_of_a_level_changes_the_model(n_classes, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.random((150, 3)).round(2), columns=["a", "b", "c"])
    X["town"], X["flag"] = rng.choice(list("pqrstu"), 150), rng.choice(["no", "yes"], 150)
    y = 3 * X["a"] * (X["town"] < "s") + X["b"] + 0.5 * rng.standard_normal(150)
    y = (y.rank(pct=True) * n_classes * 0.999).astype(int) if n_classes else y
    X.loc[::11, "b"], fold = np.nan, rng.integers(3, size=150)
    other = X.replace({"p": "z", "r": "A", "no": "zero"}).iloc[:, ::-1]

    def scores(table, order):
        make = BinarsityClassifierCV if n_classes else BinarsityRegressorCV
        model = make(smooth=True, interactions=3, cv=PredefinedSplit(fold[order]), tol=1e-9)
        model.fit(table.iloc[order], y.iloc[order])
        return model.predict_proba(table) if n_classes else model.predict(table)

    assert_allclose(scores(other, rng.permutation(150)), scores(X, np.arange(150)), atol=1e-3)


@pytest.mark.parametrize(("share", "fold_rows"), [(0.5, 500), (0.05, 1600)])
def test_folds_are_sampled_unless_events_are_rare(share, fold_rows, rng, monkeypatch):
    monkeypatch.setattr(smooth_family, "TUNING_ROWS", 500)
    monkeypatch.setattr(smooth_fit, "LEAST_EVENTS", 100)
    X, y = rng.random((2000, 2)), rng.random(2000) < share
    held_out = fit_estimator(BinarsityClassifierCV(smooth=True), X, y, out_of_fold=True).out_of_fold
    assert (held_out.sample_size or 1600) == fold_rows
