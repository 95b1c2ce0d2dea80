"""The four public estimators. docs/estimators.md describes every parameter."""

from os import PathLike
from typing import Any, Self

from . import storage
from .base import DEFAULT_BINS, BinarsityEstimator
from .search import CrossValidated
from .targets import Classifying, Regressing


def _store(estimator: Any, arguments: dict[str, Any]) -> None:
    vars(estimator).update({name: value for name, value in arguments.items() if name != "self"})


class BinarsityClassifier(Classifying):
    """Logistic regression on binned features, with neighbouring bins fused.

    More than two classes are fitted one against the rest. `alpha="auto"` needs no tuning.
    """

    def __init__(
        self,
        alpha: float | str = "auto",
        *,
        n_bins: int = DEFAULT_BINS,
        penalty_weights: str = "uniform",
        solver: str = "newton",
        tol: float = 1e-4,
        max_iter: int | None = None,
        binning: str = "quantile",
        categorical_features: Any = None,
        monotonic_cst: Any = None,
        interactions: Any = 0,
        interaction_alpha: float | str = "auto",
        class_weight: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        random_state: Any = None,
    ) -> None:
        _store(self, locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return self._fit(X, y, sample_weight)


class BinarsityRegressor(Regressing):
    """Least squares or Poisson regression on binned features, with neighbouring bins fused."""

    def __init__(
        self,
        alpha: float | str = "auto",
        *,
        loss: str = "squared_error",
        n_bins: int = DEFAULT_BINS,
        penalty_weights: str = "uniform",
        solver: str = "newton",
        tol: float = 1e-4,
        max_iter: int | None = None,
        binning: str = "quantile",
        categorical_features: Any = None,
        monotonic_cst: Any = None,
        interactions: Any = 0,
        interaction_alpha: float | str = "auto",
        n_jobs: int | None = None,
        verbose: int = 0,
        random_state: Any = None,
    ) -> None:
        _store(self, locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None, exposure: Any = None) -> Self:
        return self._fit(X, y, sample_weight, exposure)


class BinarsityClassifierCV(Classifying, CrossValidated):
    """`BinarsityClassifier` with its penalties chosen by cross-validation along a path."""

    def __init__(
        self,
        alphas: Any = 20,
        *,
        cv: Any = 5,
        scoring: Any = None,
        selection: str = "best",
        max_jumps: int | None = None,
        n_bins: int = DEFAULT_BINS,
        penalty_weights: str = "uniform",
        solver: str = "newton",
        tol: float = 1e-4,
        max_iter: int | None = None,
        binning: str = "quantile",
        categorical_features: Any = None,
        monotonic_cst: Any = None,
        interactions: Any = 0,
        class_weight: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        random_state: Any = None,
    ) -> None:
        _store(self, locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        return self._fit(X, y, sample_weight, groups)


class BinarsityRegressorCV(Regressing, CrossValidated):
    """`BinarsityRegressor` with its penalties chosen by cross-validation along a path."""

    def __init__(
        self,
        alphas: Any = 20,
        *,
        cv: Any = 5,
        scoring: Any = None,
        selection: str = "best",
        max_jumps: int | None = None,
        loss: str = "squared_error",
        n_bins: int = DEFAULT_BINS,
        penalty_weights: str = "uniform",
        solver: str = "newton",
        tol: float = 1e-4,
        max_iter: int | None = None,
        binning: str = "quantile",
        categorical_features: Any = None,
        monotonic_cst: Any = None,
        interactions: Any = 0,
        n_jobs: int | None = None,
        verbose: int = 0,
        random_state: Any = None,
    ) -> None:
        _store(self, locals())

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, exposure: Any = None, groups: Any = None
    ) -> Self:
        return self._fit(X, y, sample_weight, exposure, groups)


def load_model(path: str | PathLike[str]) -> BinarsityEstimator:
    """The estimator that `save` wrote to `path`. Loading runs nothing from the file."""
    classes = BinarsityClassifier, BinarsityRegressor, BinarsityClassifierCV, BinarsityRegressorCV
    return storage.load(path, {cls.__name__: cls for cls in classes})
