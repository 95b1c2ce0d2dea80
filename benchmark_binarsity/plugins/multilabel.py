"""The multi-label task's problem, and the base class of its solvers."""

import time
import warnings
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.pipeline import make_pipeline

from ..data.dataset import Data
from ..multilabel import FPControlClassifier, TopKClassifier
from . import baselines, binned_methods
from .base import FittingSolver
from .encoding import make_encoder
from .prediction import why_too_large, within_budget
from .protocol import Method, PredictionProblem

ESTIMATORS: dict[str, type[Method]] = {
    "logistic": baselines.Logistic,
    "binarsity": binned_methods.Binarsity,
    "lasso": baselines.Lasso,
    "group-lasso": binned_methods.GroupLasso,
    "svm": baselines.Svm,
    "gam": baselines.SplineGam,
    "random-forest": baselines.RandomForest,
    "gradient-boosting": baselines.GradientBoosting,
}
# The row limits allow for a search. One fit for each label, untuned, is this much cheaper.
UNTUNED = 5


@dataclass(frozen=True)
class MultilabelProblem:
    train: Data
    ks: list[int]
    betas: list[float]
    budget: float = 10.0
    threads: int = 1
    seed: int = 0


class MultilabelSolver(Method, FittingSolver):
    """Implement `get_estimator` and set `rule`, or else `get_classifier` and `get_settings`."""

    task = "multilabel"
    rule = "top-k"  # or "fp-control" or "combined"
    test_config = {"objective": {"task": "multilabel"}, "dataset": {"name": "simulated-multilabel"}}

    def get_classifier(self, problem: MultilabelProblem) -> Any:
        """An unfitted estimator of label sets, with `fit(X, Y)`, `predict` and `set_params`."""
        method, label = self._method(), _one_label(problem.train)
        single = PredictionProblem(label, candidates=1, seed=problem.seed)
        estimator = method._final_estimator(single, method._candidates(single)[0])
        if method.encoding != "raw" and not sparse.issparse(label.X):
            estimator = make_pipeline(make_encoder(method.encoding, label.X), estimator)
        if self.rule == "top-k":
            return TopKClassifier(estimator, k=1, n_jobs=problem.threads)
        calibrate = getattr(self, "calibrate", False)
        options: dict[str, Any] = {
            "calibrate": calibrate,
            "random_state": problem.seed,
            "n_jobs": problem.threads,
        }
        return FPControlClassifier(estimator, beta=np.inf, **options)

    def get_settings(self, problem: MultilabelProblem) -> list[dict[str, Any]]:
        """The parameters, `k` or `beta` or both, of each prediction made from the one fit."""
        if self.rule == "top-k":
            return [{"k": k} for k in problem.ks]
        if self.rule == "fp-control":
            return [{"beta": beta} for beta in problem.betas]
        return [{"k": k, "beta": getattr(self, "rho", 0.5) * k} for k in problem.ks]

    def _method(self) -> Method:
        return self

    def _budget_a_label(self, problem: MultilabelProblem) -> float:
        return UNTUNED * problem.budget / problem.train.y.shape[1]

    def why_skip(self, problem: MultilabelProblem) -> str | None:
        method, label = self._method(), _one_label(problem.train)
        is_own = type(self).get_classifier is not MultilabelSolver.get_classifier
        if not (is_own and method is self) and method.get_estimator(label) is None:
            return "its estimator has no model for these features"
        return why_too_large(method, label, self._budget_a_label(problem))

    def _fit(self, problem: MultilabelProblem, notes: list[str]) -> dict[str, Any]:
        start, budget = time.perf_counter(), self._budget_a_label(problem)
        train = within_budget(self._method(), problem.train, budget, problem.seed, notes)
        classifier = self.get_classifier(replace(problem, train=train)).fit(train.X, train.y)

        def predict(settings: dict[str, Any], X: Any) -> Any:
            return classifier.set_params(**settings).predict(X)

        return {
            "rules": [(each, partial(predict, each)) for each in self.get_settings(problem)],
            "predict_proba": getattr(classifier, "predict_proba", None),
            "fit_time": time.perf_counter() - start,
        }


class RuleSolver(MultilabelSolver):
    """A rule over one of the prediction task's methods, at its first setting."""

    def _method(self) -> Method:
        if self.estimator not in ESTIMATORS:
            raise ValueError(
                f"estimator must be one of {list(ESTIMATORS)}, not {self.estimator!r}."
            )
        return ESTIMATORS[self.estimator]()

    def warm_up(self) -> None:
        if isinstance(self._method(), binned_methods.Binarsity):
            binned_methods.compile_kernels("newton")
        few = self.problem.train.subsample(200, 0)
        with warnings.catch_warnings(action="ignore"):
            self.get_classifier(self.problem).fit(few.X, few.y[:, [few.y.sum(axis=0).argmax()]])


def _one_label(data: Data) -> Data:
    """The features as one label's estimator meets them."""
    return replace(data, y=np.arange(len(data)) % 2, kind="binary", truth=None)
