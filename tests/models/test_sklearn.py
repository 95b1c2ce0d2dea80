import pickle

import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from benchmark_binarsity import (
    Binarizer,
    BinarsityClassifier,
    BinarsityClassifierCV,
    BinarsityRegressor,
    BinarsityRegressorCV,
)

ESTIMATORS = [
    BinarsityClassifier(),
    BinarsityRegressor(),
    BinarsityRegressor(loss="poisson"),
    BinarsityClassifierCV(4, cv=2),
    BinarsityRegressorCV(4, cv=2),
    BinarsityClassifierCV(cv=2, max_jumps=12),
    BinarsityRegressorCV(cv=2, max_jumps="auto"),
    BinarsityClassifierCV(cv=2, smooth=True, interactions=2),
    BinarsityRegressorCV(cv=2, smooth=True),
]


def expected_failures(estimator):
    reason = "for a smooth part's strengths, a row is one observation, whatever its weight"
    names = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
    return dict.fromkeys(names, reason) if getattr(estimator, "smooth", False) else {}


@parametrize_with_checks([Binarizer(), *ESTIMATORS], expected_failed_checks=expected_failures)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_pipeline_grid_search_and_pickle(estimator, customers):
    X, y = customers
    y = y if is_classifier(estimator) else (y == "left") * 2.0
    grid = {f"{type(estimator).__name__.lower()}__n_bins": [4, 16]}
    search = GridSearchCV(make_pipeline(clone(estimator)), grid, cv=2, error_score="raise").fit(
        X, y
    )
    assert search.best_score_ > (0.6 if is_classifier(estimator) else 0.1)
    assert_array_equal(pickle.loads(pickle.dumps(search)).predict(X), search.predict(X))


def test_binarizer_in_a_pipeline(customers):
    assert make_pipeline(Binarizer(8), LogisticRegression()).fit(*customers).score(*customers) > 0.7
