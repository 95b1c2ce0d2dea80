"""Peers that need a little help to act as scikit-learn estimators."""

import contextlib
import io
import operator
import time
import warnings
from functools import reduce
from typing import Any, Self

import numpy as np
import pygam
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import ConvergenceWarning

MIN_SPLINE_VALUES = 5
RIDGES = (0.01, 1.0, 100.0)


def splines_a_feature(n_features: int) -> int:
    return 20 if n_features <= 15 else 10


class Deadline:
    """A callback that ends EBM's boosting."""

    def __init__(self, seconds: float) -> None:
        self.end = time.time() + seconds

    def has_passed(self) -> bool:
        return time.time() > self.end

    def __call__(self, *progress: Any) -> bool:
        return self.has_passed()


class Gam(BaseEstimator):
    """pyGAM, with a spline for each column of more than a few values, and a slope for the rest."""

    def __init__(self, family: str = "normal", lam: float = 1.0) -> None:
        self.family = family
        self.lam = lam

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: Any = None) -> Self:
        # Its iterations have no line search. A ridge keeps nearly separable classes from
        # diverging, and the slightest one that does is used.
        for ridge in RIDGES:
            self.gam_ = self._unfitted(X, ridge)
            try:
                # It reports non-convergence by printing.
                with contextlib.redirect_stdout(io.StringIO()) as said, np.errstate(all="ignore"):
                    self.gam_.fit(X, y, weights=sample_weight)
                break
            except pygam.utils.OptimizationError:
                if ridge == RIDGES[-1]:
                    raise
        if "did not converge" in said.getvalue():
            warnings.warn("pyGAM did not converge.", ConvergenceWarning, stacklevel=2)
        return self

    def _unfitted(self, X: np.ndarray, ridge: float) -> pygam.GAM:
        n_values = np.array([len(np.unique(column)) for column in X.T])
        most = splines_a_feature(int(np.sum(n_values >= MIN_SPLINE_VALUES)))
        penalties = ["derivative", "l2"]
        terms = [
            pygam.s(k, n_splines=int(min(count, most)), penalties=penalties, lam=[self.lam, ridge])
            if count >= MIN_SPLINE_VALUES
            else pygam.l(k, lam=1.0)
            for k, count in enumerate(n_values)
        ]
        link = {"normal": "identity", "binomial": "logit", "poisson": "log"}[self.family]
        return pygam.GAM(reduce(operator.add, terms), 50, distribution=self.family, link=link)

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.gam_.predict_mu(X)


class GamClassifier(ClassifierMixin, Gam):
    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: Any = None) -> Self:
        self.classes_ = np.unique(y)
        return super().fit(X, y == self.classes_[-1], sample_weight)

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        positive = self.gam_.predict_mu(X)
        return np.column_stack([1 - positive, positive])

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


class Platt(ClassifierMixin, BaseEstimator):
    """Probabilities from out-of-fold scores, or from in-sample ones if a class is too rare."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: Any, y: np.ndarray) -> Self:
        self.classes_, sizes = np.unique(y, return_counts=True)
        is_rare, rows = sizes.min() < 3, np.arange(len(y))
        folds = [(rows, rows)] if is_rare else 3
        self.model_ = CalibratedClassifierCV(self.estimator, cv=folds, ensemble=bool(is_rare))
        self.model_.fit(X, y)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        return self.model_.predict_proba(X)
