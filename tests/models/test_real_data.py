import pytest
from sklearn.metrics import mean_poisson_deviance, roc_auc_score

from benchmark_binarsity import (
    BinarsityClassifier,
    BinarsityClassifierCV,
    BinarsityRegressor,
    BinarsityRegressorCV,
)
from benchmark_binarsity.data.catalogue import load_tabular

pytestmark = pytest.mark.usefixtures("real_data")


@pytest.mark.parametrize(
    ("name", "columns", "floor"),
    [("adult", "continuous", 0.835), ("adult", "all", 0.92), ("bank", "all", 0.91)],
)
def test_auc(name, columns, floor):
    train, test = load_tabular(name, columns).split(0)
    model = BinarsityClassifierCV().fit(train.X, train.y)
    assert roc_auc_score(test.y, model.decision_function(test.X)) > floor


def test_claim_counts_with_exposure():
    train, test = load_tabular("fremtpl2").split(0)
    model = BinarsityRegressorCV(loss="poisson").fit(train.X, train.y, exposure=train.exposure)
    assert mean_poisson_deviance(test.y, model.predict(test.X, test.exposure)) < 0.312 * 1.005


@pytest.mark.parametrize("split", range(3))
def test_newton_does_not_swing_between_nested_features(split):
    """Area is a coarsening of Density, which an approximate Hessian can count twice."""
    train, _ = load_tabular("fremtpl2").split(split)
    model = BinarsityRegressor(4e-6, loss="poisson").fit(train.X, train.y, exposure=train.exposure)
    assert model.n_iter_ < 25


def test_duplicate_columns_of_separable_rows_reach_a_tight_gap(real_data):
    data = load_tabular("churn", "continuous")
    model = BinarsityClassifier(3e-5, tol=1e-8, max_iter=60).fit(data.X, data.y)
    assert model.binarsity_ > 1000
    assert model.dual_gap_ < 1e-8
