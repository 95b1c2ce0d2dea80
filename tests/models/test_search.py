import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import mean_poisson_deviance
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit, cross_val_score

from benchmark_binarsity import (
    BinarsityClassifier,
    BinarsityClassifierCV,
    BinarsityRegressor,
    BinarsityRegressorCV,
)
from benchmark_binarsity.data.simulate import additive_arrays


@pytest.mark.parametrize(
    ("cv", "scoring"),
    [(KFold(3), None), (TimeSeriesSplit(3), "roc_auc"), (GroupKFold(3), "neg_brier_score")],
)
def test_scores_equal_separate_fits_that_never_saw_the_validation_rows(cv, scoring, customers):
    (X, y), alphas = customers, [0.02, 0.004]
    y, groups = y == "left", np.arange(len(y)) // 50 if isinstance(cv, GroupKFold) else None
    model = BinarsityClassifierCV(alphas, cv=cv, scoring=scoring, tol=1e-10).fit(
        X, y, groups=groups
    )
    for alpha, ours in zip(alphas, model.cv_results_["scores"].T, strict=True):
        alone = BinarsityClassifier(alpha, tol=1e-10)
        expected = cross_val_score(
            alone, X, y, cv=cv, groups=groups, scoring=scoring or "neg_log_loss"
        )
        assert_allclose(ours, expected * (1 if scoring else 2), atol=1e-5)
    assert_allclose(model.coef_, BinarsityClassifier(model.alpha_, tol=1e-10).fit(X, y).coef_)


def test_validation_deviance_uses_exposure(rng):
    X, exposure = rng.random((600, 2)), rng.uniform(0.1, 2, 600)
    y, (train, test) = rng.poisson(exposure * (1 + 3 * X[:, 0])), np.split(np.arange(600), [400])
    alone = BinarsityRegressor(0.02, loss="poisson", tol=1e-9).fit(
        X[train], y[train], exposure=exposure[train]
    )
    expected = -mean_poisson_deviance(y[test], alone.predict(X[test], exposure[test]))
    for scoring, unit in [(None, 1), ("neg_mean_poisson_deviance", exposure[test].mean())]:
        model = BinarsityRegressorCV(
            [0.02], loss="poisson", cv=[(train, test)], scoring=scoring, tol=1e-9
        )
        assert model.fit(X, y, exposure=exposure).cv_results_["scores"] * unit == pytest.approx(
            expected
        )


def test_one_standard_error_rule(customers):
    model = BinarsityClassifierCV(selection="1se").fit(*customers)
    scores, alphas = model.cv_results_["scores"], model.cv_results_["alphas"]
    means = scores.mean(axis=0)
    floor = means.max() - scores[:, means.argmax()].std(ddof=1) / np.sqrt(5)
    assert model.alpha_ == alphas[means >= floor].max() > alphas[means.argmax()]


@pytest.mark.parametrize("limit", [0, 1, 5, 12])
def test_max_jumps_is_kept_and_used(limit):
    X, y = additive_arrays(3000, 6, "regression")
    model = BinarsityRegressorCV(max_jumps=limit).fit(X, y)
    assert limit - 2 <= model.binarsity_ <= limit
    assert len(model.effects()) == 6 + model.binarsity_


def test_parallel_folds_and_the_progress_bar(customers, capsys):
    quiet = BinarsityClassifierCV(5).fit(*customers)
    assert not capsys.readouterr().err
    assert_array_equal(
        BinarsityClassifierCV(5, n_jobs=2, verbose=1).fit(*customers).coef_, quiet.coef_
    )
    assert f"α: {len(quiet.cv_results_['alphas'])}it" in capsys.readouterr().err


def test_a_class_that_a_fold_lacks(rng):
    X, y = rng.random((60, 2)), np.repeat([0, 1, 2], [29, 29, 2])
    assert BinarsityClassifierCV(3, cv=KFold(3)).fit(X, y).predict_proba(X).shape == (60, 3)


def test_the_path_goes_on_while_it_is_still_rising(rng):
    X = rng.integers(0, 20, (2000, 2))
    noiseless, noise = (BinarsityRegressorCV(6).fit(X, y) for y in (X[:, 0] % 3, rng.random(2000)))
    assert len(noiseless.cv_results_["alphas"]) == 12
    assert len(noise.cv_results_["alphas"]) < 6
    assert_allclose(noiseless.predict(X), X[:, 0] % 3, atol=0.01)


@pytest.mark.parametrize("kind", ["binary", "regression"])
def test_ending_the_path_early_loses_nothing_against_the_whole_grid(kind):
    X, y = additive_arrays(1500, 8, kind)
    make = BinarsityClassifierCV if kind == "binary" else BinarsityRegressorCV
    early = make().fit(X, y)
    alphas = early.cv_results_["alphas"]
    further = alphas[-1] * (alphas[-1] / alphas[-2]) ** np.arange(1, 8)
    whole = make(np.append(alphas, further)).fit(X, y)
    assert len(alphas) < 20
    assert len(whole.cv_results_["alphas"]) == len(alphas) + 7
    assert early.alpha_ == whole.alpha_


def test_a_path_too_large_to_hold_at_once_chooses_the_same(rng, monkeypatch):
    X = rng.random((900, 3))
    y = np.digitize(X[:, 0] + 0.2 * rng.standard_normal(900), [0.3, 0.7])
    together = BinarsityClassifierCV(tol=1e-8).fit(X, y)
    monkeypatch.setattr("benchmark_binarsity.models.fitting.validation.MAX_OPEN_SCORES", 0)
    apart = BinarsityClassifierCV(tol=1e-8).fit(X, y)
    scores = together.cv_results_["scores"]
    assert_allclose(apart.cv_results_["scores"][:, : scores.shape[1]], scores, atol=1e-3)
    assert apart.alpha_ == together.alpha_


def test_a_table_with_nothing_in_it_gets_a_plain_grid(rng):
    X, y = np.full((40, 1), np.nan), rng.normal(size=40)
    model = BinarsityRegressorCV(4, cv=2).fit(X, y, rng.lognormal(0, 2, 40))
    assert model.cv_results_["alphas"][0] == 1
