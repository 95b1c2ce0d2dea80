"""Binarsity, group TV and group lasso under the shared protocol."""

from dataclasses import replace
from functools import cache, partial
from typing import Any, Self

import numpy as np

from ..data.dataset import Data
from ..data.simulate import simulate_additive
from ..models import estimators
from ..models.base import DEFAULT_BINS
from .protocol import Method, PredictionProblem, tuning_score

_MULTIPLES = (0.25, 0.6, 0.1, 1.5, 0.4, 0.04, 0.16, 1.0)  # of the noise level


class _ChoosesOnly:
    """Cross-validation without the refit, which the protocol times apart."""

    def _finish(self, binned: Any, alpha: float, pair_alpha: float) -> Self:
        self.chosen_ = {"alpha": alpha, "interaction_alpha": pair_alpha}
        return self


class _GroupPenalty:
    _penalty = "group-lasso"


class GroupLassoClassifier(_GroupPenalty, estimators.BinarsityClassifier):  # type: ignore[misc]
    pass


class GroupLassoRegressor(_GroupPenalty, estimators.BinarsityRegressor):  # type: ignore[misc]
    pass


class Binarsity(Method):
    encoding = "raw"
    _classes: tuple[Any, Any] = estimators.BinarsityClassifier, estimators.BinarsityRegressor
    _mixins: tuple[type, ...] = ()

    def _options(self, data: Data) -> dict[str, Any]:
        given = getattr(self, "_parameters", {})  # those of the plugin, if this is one
        options = {
            "solver": given.get("core", "newton"),
            "interactions": given.get("interactions", 0),
        }
        return options | ({"loss": "poisson"} if data.kind == "count" else {})

    def _bin_counts(self) -> list[int]:
        return [getattr(self, "n_bins", DEFAULT_BINS)]

    def get_estimator(self, data: Data) -> Any:
        cls = self._classes[not data.has_classes]
        return cls(n_bins=self._bin_counts()[0], **self._options(data))

    def warm_up(self) -> None:
        compile_kernels(self._options(self.problem.train)["solver"])  # type: ignore[attr-defined]
        problem = self.problem  # type: ignore[attr-defined]
        small = replace(problem, train=problem.train.subsample(300, 0), candidates=1)
        self._fit_final(small, {}).predict(small.train.X)

    def _tune(self, problem: PredictionProblem, notes: list[str]) -> dict[str, Any]:
        """The candidates are the values of α on one warm-started path; one means `alpha="auto"`."""
        if problem.candidates == 1:
            return {}
        data = problem.train
        base = (
            estimators.BinarsityClassifierCV
            if data.has_classes
            else estimators.BinarsityRegressorCV
        )
        search = type("Search", (_ChoosesOnly, *self._mixins, base), {})(
            _alphas(data, problem.candidates),
            cv=problem.folds(),
            scoring=partial(tuning_score, data.kind),
            n_jobs=problem.threads,
            random_state=problem.seed,
            **self._options(data),
        )
        tried = []
        for n_bins in self._bin_counts():
            self._fit_estimator(search.set_params(n_bins=n_bins), data)
            best = np.nanmean(search.cv_results_["scores"], axis=0).max()
            tried.append((best, search.chosen_ | {"n_bins": n_bins}))
        return max(tried, key=lambda trial: trial[0])[1]

    def _fit_estimator(self, estimator: Any, data: Data) -> Any:
        options = {} if data.exposure is None else {"exposure": data.exposure}
        return estimator.fit(data.X, data.y, **options)


class GroupLasso(Binarsity):
    """It does not smooth across bins, so their number is tuned too."""

    _classes = GroupLassoClassifier, GroupLassoRegressor
    _mixins = (_GroupPenalty,)

    def _bin_counts(self) -> list[int]:
        return [16, 8, 50]


def _alphas(data: Data, candidates: int | None) -> Any:
    """The whole path, or for a short search the most promising values: those around "auto"."""
    if candidates is None or candidates > len(_MULTIPLES):
        return candidates or 20
    return np.multiply(_MULTIPLES[:candidates], np.std(data.y) / np.sqrt(len(data)))


@cache
def compile_kernels(core: str) -> None:
    """Reach, off the clock, the kernels that only some fits need."""
    wide = simulate_additive(60, 300, "binary")
    estimators.BinarsityClassifier(1e-2, tol=0.1).fit(wide.X, wide.y)
    data = simulate_additive(300, 4, "binary")
    model = estimators.BinarsityClassifier(
        solver=core, interactions=1, interaction_alpha=1e-3, tol=0.1
    )
    model.fit(data.X, data.y).predict(data.X)
