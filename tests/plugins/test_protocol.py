from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from solving import fit, prepare, replayed, table

from benchmark_binarsity import (
    Binarizer,
    BinarsityClassifierCV,
    BinarsityRegressor,
    BinarsityRegressorCV,
)
from benchmark_binarsity.core.penalty_rules import GroupNorms
from benchmark_binarsity.data.dataset import Data
from benchmark_binarsity.data.multilabel_sets import simulate_labels
from benchmark_binarsity.plugins.methods.protocol import PredictionProblem
from benchmark_binarsity.plugins.tasks import base
from benchmark_binarsity.plugins.tasks.multilabel import ESTIMATORS

METHODS = [
    "binarsity",
    "group_lasso",
    "group_tv",
    "lasso",
    "svm",
    "gam",
    "random_forest",
    "gradient_boosting",
    "bagged_lightgbm",
    "catboost",
    "ebm",
]


@pytest.mark.parametrize("kind", ["binary", "multiclass", "regression", "count"])
@pytest.mark.parametrize("method", METHODS)
def test_every_method_learns_every_kind_or_says_why_not(method, kind):
    data = table(kind)
    if (method, kind) == ("svm", "count"):
        assert prepare("prediction_svm", data)[2] == "svm has no model for count data"
        return
    options = {"bags": 1, "interactions": 0} if method == "ebm" else {}
    (row,) = fit(f"prediction_{method}", data, options, candidates=4, budget=None)[1]
    if data.has_classes:
        assert row["auc"] > 0.85
        assert row["log_loss"] < np.log(data.y.max() + 1)
    else:
        assert row["rmse"] < 0.7 * data.y.std()
    assert min(row["fit_time"], row["predict_time"], row["model_bytes"]) > 0


@pytest.mark.parametrize("method", [name for name in METHODS if name != "ebm"])
def test_no_test_row_reaches_binning_scaling_or_tuning(method):
    data = table("regression")
    is_test = data.X.index.isin(data.split(0)[1].X.index)
    spoiled = data.X.assign(**{"x: [m]": data.X["x: [m]"].mask(is_test, 1e6)})
    spoiled = replace(data, X=spoiled, y=np.where(is_test, -1e6, data.y))
    (clean, clean_rows), (other, other_rows) = (
        fit(f"prediction_{method}", each, candidates=3, budget=None) for each in (data, spoiled)
    )
    assert other_rows[0]["rmse"] > 1e5 > clean_rows[0]["rmse"]
    assert clean["settings"] == other["settings"]
    assert_array_equal(clean["model"].predict(data.X), other["model"].predict(data.X))


@pytest.mark.parametrize("kind", ["binary", "regression"])
@pytest.mark.parametrize("method", ["binarsity", "fastsparse", "stumps"])
def test_small_models_keep_to_their_size_and_are_replayed(method, kind):
    data, options = table(kind), {"max_jumps": 4}
    result, (row,) = fit(f"prediction_{method}", data, options, candidates=2)
    assert 3 <= row["regions"] <= 4 + 3  # a region for each jump and each feature
    assert row["auc"] > 0.85 if data.has_classes else row["rmse"] < 0.7 * data.y.std()
    again = replayed(f"prediction_{method}", data, row, options, candidates=2)["model"]
    assert_array_equal(again.predict(data.X), result["model"].predict(data.X))


@pytest.mark.parametrize("kind", ["multiclass", "count"])
def test_the_mean_of_the_folds_models_is_replayed(kind):
    data, options = table(kind), {"smooth": True, "interactions": "auto"}
    result, (row,) = fit("prediction_binarsity", data, options, budget=None)
    again = replayed("prediction_binarsity", data, row, options, budget=None)["model"]
    assert_array_equal(again.predict(data.X), result["model"].predict(data.X))


@pytest.mark.parametrize("kind", ["binary", "multiclass", "regression", "count"])
@pytest.mark.parametrize(
    "options", [{}, {"interactions": 2}, {"max_jumps": 6}, {"smooth": True, "interactions": 2}]
)
def test_with_no_budget_the_plugins_model_is_the_public_estimators(kind, options):
    data = table(kind, 900)
    result, (row,) = fit("prediction_binarsity", data, options, budget=None)
    train = data.split(0)[0]
    folds = train.folds(3, 0)
    if train.has_classes:
        scoring = {"auc": "roc_auc_ovr", "log_loss": None}[row["tuned_by"]]
        model = BinarsityClassifierCV(cv=folds, scoring=scoring, **options).fit(train.X, train.y)
        expected = model.predict_proba(data.X)
    else:
        loss = "poisson" if kind == "count" else "squared_error"
        model = BinarsityRegressorCV(loss=loss, cv=folds, **options)
        expected = model.fit(train.X, train.y, exposure=train.exposure).predict(data.X)
    assert_array_equal(result["model"].predict(data.X), expected)
    assert row["tuning_time"] > row["fit_time"] > 0


def test_group_lasso_takes_the_number_of_bins_that_validates_best(rng):
    x = rng.permutation(3000)
    y = (-1.0) ** (x * 50 // 3000) + 0.3 * rng.standard_normal(3000)
    data = Data(pd.DataFrame({"x": x}), y, "regression")
    assert fit("prediction_group_lasso", data, budget=None)[0]["settings"]["n_bins"] == 50


def test_the_inner_folds_keep_to_groups_and_to_time():
    data = table("binary", 120)
    groups = np.arange(120) % 12
    for train, held_out in PredictionProblem(replace(data, groups=groups)).folds():
        assert not set(groups[train]) & set(groups[held_out])
    folds = PredictionProblem(replace(data, in_time_order=True)).folds()
    assert all(train.max() < held_out.min() for train, held_out in folds)
    assert folds[0][1].max() == 119, "a search that is cut short keeps the latest period"


def test_a_missing_peer_says_how_to_install_it(monkeypatch):
    monkeypatch.setattr(base, "find_spec", lambda name: None)
    assert "pip install '.[tick]'" in prepare("optimization_tick", table("binary"))[2]


def test_group_lasso_matches_skglm(rng):
    import skglm

    X = rng.random((300, 4))
    y = np.sin(6 * X[:, 0]) + X[:, 1] + 0.3 * rng.standard_normal(300)
    one_hot = Binarizer(6).fit_transform(X).toarray()
    peer = skglm.GroupLasso(6, 0.01, weights=np.full(4, np.sqrt(6)), tol=1e-12).fit(one_hot, y)
    ours = BinarsityRegressor(0.01, penalty_weights=GroupNorms(), n_bins=6, tol=1e-12).fit(X, y)
    assert_allclose(ours.predict(X), peer.predict(one_hot), atol=1e-6)
    assert 0 < np.count_nonzero(ours.coef_) == np.count_nonzero(peer.coef_) < 24


@pytest.mark.parametrize(
    ("core", "kind", "options"),
    [
        ("tick", "binary", {}),
        ("tick", "regression", {"penalty": "group-tv"}),
        ("newton", "count", {"weights": "paper"}),
        ("fista", "binary", {"penalty": "group-lasso"}),
        ("saga", "binary", {"constraint": "ones"}),
    ],
)
def test_optimization_solvers_reach_the_certified_optimum(core, kind, options):
    objective, solver, _ = prepare(f"optimization_{core}", table(kind), n_bins=5, **options)
    solver.run_once(300)
    (row,) = objective.evaluate_result(**solver.get_result())
    assert (
        max(row["suboptimality"], row["optimum_gap"], row["constraint_residual"] * (core != "tick"))
        < 1e-9
    )
    assert row["distance"] < 1e-4
    assert row["jumps"] > 0


@pytest.mark.parametrize("estimator", sorted(ESTIMATORS.keys() - {"constant"}))
def test_every_estimator_under_a_rule(estimator):
    data = simulate_labels(900, 4, 2, 1)
    rows = fit("multilabel_top_k", data, {"estimator": estimator}, ks=[1, 4])[1]
    assert [row["set_size"] for row in rows] == [1, 4]
    assert 0 <= rows[0]["excess_risk"] < 0.2 * rows[0]["oracle_risk"]
    assert rows[1]["false_negative_risk"] == 0
    sparse_data = replace(data, X=sparse.csr_matrix(data.X))
    if estimator == "gam":
        assert "no model" in prepare("multilabel_top_k", sparse_data, {"estimator": estimator})[2]
    else:
        (row,) = fit("multilabel_top_k", sparse_data, {"estimator": estimator}, ks=1)[1]
        assert 0 <= row["excess_risk"] < 0.2 * row["oracle_risk"]


def test_the_true_budget_stays_within_its_bound():
    for row in fit("multilabel_fp_control", simulate_labels(600, 10, 3, 1))[1]:
        assert row["conditional_budget"] <= row["budget_bound"] < row["beta"] + 2


@pytest.mark.parametrize("solver", ["calibrated_threshold", "napkinxc"])
def test_the_calibrated_threshold_spends_its_budget(solver):
    if solver == "napkinxc":
        pytest.importorskip("napkinxc")
    data = simulate_labels(1200, 10, 3, 1)
    short, row = fit(f"multilabel_{solver}", data, betas=[0.001, 1], budget=None)[1]
    assert "No label can be predicted" in short["note"]
    assert row["false_positives"] == pytest.approx(1, abs=0.2)
    assert row["precision_at_1"] == row["ndcg_at_1"] > row["precision_at_5"] > 0.1
    assert 0 < row["macro_recall"] < row["recall"]


def test_too_few_calibration_rows_are_noted():
    data = simulate_labels(300, 10, 3, 1)
    short, enough = fit("multilabel_fp_control", data, {"calibrate": True}, betas=[0.1, 1])[1]
    assert "Too few calibration rows" in short["note"]
    assert not enough["note"]
