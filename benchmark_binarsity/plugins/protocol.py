"""The one protocol by which every method is tuned and fitted. It never holds a test row."""

import time
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn import metrics
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid
from sklearn.pipeline import Pipeline

from ..data.dataset import Data, Split
from .encoding import make_encoder

# The rest of the budget is for the final fit.
TUNING_SHARE = 0.75


@dataclass(frozen=True)
class PredictionProblem:
    train: Data
    n_folds: int = 3
    candidates: int | None = None  # how many settings a method may try; None is all
    budget: float = 10.0  # seconds a method should aim to take
    threads: int = 1
    seed: int = 0

    def folds(self) -> list[Split]:
        return self.train.folds(self.n_folds, self.seed)


def tuning_score(kind: str, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
    """AUC for classes, else minus the deviance. Counts come as rates weighted by exposure."""
    if kind == "regression":
        return -metrics.mean_squared_error(y, estimator.predict(X))
    if kind == "count":
        return -poisson_deviance(y, estimator.predict(X), sample_weight)
    method = "predict_proba" if hasattr(estimator, "predict_proba") else "decision_function"
    return auc(y, getattr(estimator, method)(X), estimator.classes_)


def auc(y: np.ndarray, scores: np.ndarray, classes: np.ndarray) -> float:
    """With more than two classes, the mean AUC of each against the rest."""
    scores = scores.reshape(len(y), -1)
    columns = (
        zip(classes, scores.T, strict=True) if len(classes) > 2 else [(classes[-1], scores[:, -1])]
    )
    aucs = [metrics.roc_auc_score(y == k, s) for k, s in columns if 0 < np.mean(y == k) < 1]
    return float(np.mean(aucs)) if aucs else np.nan


def poisson_deviance(y: np.ndarray, means: np.ndarray, weights: Any = None) -> float:
    return metrics.mean_poisson_deviance(y, np.maximum(means, 1e-10), sample_weight=weights)


def as_rates(data: Data) -> tuple[Any, dict[str, Any]]:
    """The target and fit arguments by which any Poisson estimator takes exposure."""
    if data.exposure is None:
        return data.y, {}
    return data.y / data.exposure, {"sample_weight": data.exposure}


@dataclass(frozen=True)
class Fitted:
    encoder: Any
    estimator: Any
    n_classes: int

    def predict(self, X: Any) -> np.ndarray:
        """Class probabilities, means, or counts for one unit of exposure."""
        X = self.encoder.transform(X)
        if not self.n_classes:
            return self.estimator.predict(X)
        known = self.estimator.predict_proba(X)
        proba = np.zeros((len(known), self.n_classes))
        proba[:, self.estimator.classes_] = known
        return proba


class Method:
    """A way to predict: an estimator, its preprocessing and its search space."""

    encoding = "scaled"

    def get_estimator(self, data: Data) -> Any:
        """An unfitted scikit-learn estimator for `data.kind`, or None if there is none."""
        raise NotImplementedError

    def get_search_space(self, data: Data) -> Any:
        """As scikit-learn's `param_grid`. List the most promising values first."""
        return {}

    def max_rows(self, data: Data, budget: float) -> float:
        """How many rows it can be tuned and fitted on in about `budget` seconds."""
        return np.inf

    def _configured(self, problem: PredictionProblem, settings: dict[str, Any]) -> Any:
        estimator = clone(self.get_estimator(problem.train)).set_params(**settings)
        shared = {"n_jobs": problem.threads, "random_state": problem.seed}
        names = {name: name.rsplit("__")[-1] for name in estimator.get_params()}
        return estimator.set_params(**{k: shared[v] for k, v in names.items() if v in shared})

    def _candidates(self, problem: PredictionProblem) -> list[dict[str, Any]]:
        space = self.get_search_space(problem.train)
        first, *others = ParameterGrid(space)
        if isinstance(space, dict):  # so that a search cut short has still varied every parameter
            others = [others[k] for k in np.random.default_rng(0).permutation(len(others))]
        return [first, *others][: problem.candidates]

    def _tune(self, problem: PredictionProblem, notes: list[str]) -> dict[str, Any]:
        start, candidates = time.perf_counter(), self._candidates(problem)
        if len(candidates) == 1 and not self._learns_in_folds:
            return candidates[0]
        folds = [self._encoded_fold(problem.train, split) for split in problem.folds()]
        tried: list[tuple[float, dict[str, Any]]] = []
        for settings in candidates:
            fits = [self._fit_fold(problem, settings, *fold) for fold in folds]
            scores = [score for score, _ in fits if not np.isnan(score)]
            learned = {key: np.mean([found[key] for _, found in fits]) for key in fits[0][1]}
            tried.append((float(np.mean(scores)) if scores else -np.inf, settings | learned))
            expected = (time.perf_counter() - start) * (1 + 1 / len(tried))
            if expected > TUNING_SHARE * problem.budget and len(tried) < len(candidates):
                notes.append(f"the time budget allowed {len(tried)} of {len(candidates)} settings")
                break
        return max(tried, key=lambda trial: trial[0])[1]

    # Whether `_fit_fold` finds settings of its own, such as a number of trees.
    _learns_in_folds = False

    def _encoded_fold(self, data: Data, split: Split) -> tuple[Data, Data]:
        train, held_out = data.take(split[0]), data.take(split[1])
        encoder = make_encoder(self.encoding, train.X)
        train = replace(train, X=encoder.fit_transform(train.X))
        return train, replace(held_out, X=encoder.transform(held_out.X))

    def _fit_fold(
        self, problem: PredictionProblem, settings: dict[str, Any], train: Data, held_out: Data
    ) -> tuple[float, dict[str, float]]:
        estimator = self._fit_estimator(self._configured(problem, settings), train)
        return self._score(estimator, held_out), {}

    def _score(self, estimator: Any, data: Data) -> float:
        y, options = as_rates(data)
        return tuning_score(data.kind, estimator, data.X, y, **options)

    def _fit_estimator(self, estimator: Any, data: Data) -> Any:
        y, options = as_rates(data)
        prefix = f"{estimator.steps[-1][0]}__" if isinstance(estimator, Pipeline) else ""
        return estimator.fit(data.X, y, **{prefix + key: value for key, value in options.items()})

    def _final_estimator(self, problem: PredictionProblem, settings: dict[str, Any]) -> Any:
        return self._configured(problem, settings)

    def _fit_final(self, problem: PredictionProblem, settings: dict[str, Any]) -> Fitted:
        data = problem.train
        encoder = make_encoder(self.encoding, data.X)
        encoded = replace(data, X=encoder.fit_transform(data.X))
        estimator = self._fit_estimator(self._final_estimator(problem, settings), encoded)
        return Fitted(encoder, estimator, int(data.y.max()) + 1 if data.has_classes else 0)
