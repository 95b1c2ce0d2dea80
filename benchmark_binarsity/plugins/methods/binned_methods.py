"""Binarsity, group TV and group lasso: the public estimators, on the shared folds and budget."""

from dataclasses import replace
from functools import cache
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone

from ...core.penalty_rules import GroupNorms
from ...data.dataset import POWERS, Data
from ...data.simulate import simulate_additive
from ...models.estimators import (
    BinarsityClassifier,
    BinarsityClassifierCV,
    BinarsityRegressor,
    BinarsityRegressorCV,
)
from ...models.fitting.deadline import FitDeadline, fitting_under
from ...models.fitting.paths import Choice
from ...models.parameters import DEFAULT_BINS
from ...models.survival import BinarsitySurvival, BinarsitySurvivalCV
from ...models.training import fit_estimator
from ..budget.clock import Budget, check_time
from ..budget.limits import UNTUNED, Limit, shortfall
from ..budget.search import Settings
from .protocol import Fitted, Method, PredictionProblem, QuickFit, encode, fit_final
from .scores import own_loss

# The estimators' `scoring` for each of the benchmark's tuning scores.
SCORERS = {"auc": "roc_auc_ovr", "log_loss": "neg_log_loss", "deviance": None}
# A grid of eight values or fewer would be too coarse, so these multiples of the automatic α are
# tried instead, in this order.
AUTO_ALPHA_MULTIPLES = (1.0, 2.4, 0.4, 6.0, 1.6, 0.16, 0.64, 4.0)
# The search on one fold takes as long as this many fits on all the rows. The first figure is for
# step models, and the second for small and smooth ones.
FITS_PER_STEP_FOLD, FITS_PER_OTHER_FOLD = 2.0, 1.2
# A fit on all the rows costs about as much as this many warm-started fits on one fold.
WARM_FITS_PER_FULL_FIT = 3


class _WithinBudget(FitDeadline):
    """Ends an estimator's search while there is still time for its final fit."""

    def __init__(self, budget: Budget, fit_seconds: float = 0.0, n_folds: int = 1) -> None:
        self._budget, self._fit_seconds, self._n_folds = budget, fit_seconds, n_folds
        self._times: list[float] = []
        self.has_ended_search = False

    def ends_search(self) -> bool:
        self._times.append(self._budget.spent)
        # The shorter of the last two trials, since a path's first one also prepares the folds.
        trial_seconds = np.diff(self._times[-3:]).min() if len(self._times) > 2 else 0.0
        final_fit = max(self._fit_seconds, WARM_FITS_PER_FULL_FIT * trial_seconds / self._n_folds)
        self.has_ended_search = bool(self._budget.left < trial_seconds + final_fit)
        return self.has_ended_search

    def check(self) -> None:
        check_time()

    def on_chosen(self, choice: Choice) -> None:
        self.choice, self.chosen_at = choice, self._budget.spent


class AtSettings(BaseEstimator):
    """A CV estimator's final fit at given settings, with no search. A replay repeats this.

    For a model that is averaged with its folds' models, `n_folds` says how many there were.
    """

    def __init__(
        self,
        estimator: Any,
        alpha: float | None = None,
        interaction_alpha: float | None = None,
        size: int | None = None,
        may_grow: bool = False,
        n_folds: int = 0,
    ) -> None:
        self.estimator = estimator
        self.alpha = alpha
        self.interaction_alpha = interaction_alpha
        self.size = size
        self.may_grow = may_grow
        self.n_folds = n_folds

    def fit(self, X: Any, y: Any, exposure: Any = None) -> Self:
        self.fitted_ = clone(self.estimator)
        choice = Choice(self.alpha, self.interaction_alpha, self.size, self.may_grow)
        with_folds = self.n_folds > 0
        fit_estimator(self.fitted_, X, y, exposure=exposure, choice=choice, with_folds=with_folds)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        return self.fitted_.predict_proba(X)


class Binarsity(Method):
    encoding = "raw"
    scales_linearly = True
    handles_survival = True
    min_rows = 2000  # on fewer, a fit's time is mostly fixed cost, and overstates the rest
    penalty: Any = "uniform"
    # A plugin's `parameters` replace these.
    core = "newton"
    n_bins = DEFAULT_BINS
    interactions: int | str = 0
    max_jumps: int | str | None = None
    smooth = False

    def bin_counts(self) -> list[int]:
        """The numbers of bins to try, the most promising first."""
        return [self.n_bins]

    @property
    def is_steps(self) -> bool:
        return self.max_jumps is None and not self.smooth

    def get_estimator(self, data: Data) -> Any:
        if data.is_survival and self.core != "newton":
            return None
        if self.is_steps:
            return _estimator_classes(data)[0](**self._options(data))
        return AtSettings(self._cv_estimator(data))

    def _cv_estimator(self, data: Data) -> Any:
        make = _estimator_classes(data)[1]
        return make(max_jumps=self.max_jumps, smooth=self.smooth, **self._options(data))

    def _options(self, data: Data) -> dict[str, Any]:
        options: dict[str, Any] = {"solver": self.core, "interactions": self.interactions}
        options |= {"n_bins": self.bin_counts()[0], "penalty_weights": self.penalty}
        if data.is_survival:
            del options["solver"]  # it is always Newton's
        elif not data.has_classes:
            options |= {"loss": data.family or "squared_error", "power": POWERS["tweedie"]}
        return options

    def get_tuning_score(self, problem: PredictionProblem) -> str:
        """Small and smooth models are tuned by their loss, as AUC cannot tell how far to shrink."""
        data = problem.train
        if problem.candidates == 1:
            return "none"
        is_by_auc = self.is_steps and data.has_classes and not data.by_log_loss
        return "auc" if is_by_auc else own_loss(data)

    def warm_up(self) -> None:
        compile_kernels(self.core)
        problem = self.problem  # type: ignore[attr-defined]
        small = replace(problem, train=problem.train.subsample(300, 0))
        fit_final(self, small, {}).predict(small.train.X)

    def fit_rows(self, estimator: Any, data: Data) -> Any:
        options = {} if data.exposure is None else {"exposure": data.exposure}
        if isinstance(estimator, AtSettings) and estimator.n_folds:
            problem = replace(self.problem, train=data)  # type: ignore[attr-defined]
            estimator.estimator.set_params(cv=problem.folds()[: estimator.n_folds])
        estimator.fit(data.X, data.y, **options)
        return estimator.fitted_ if isinstance(estimator, AtSettings) else estimator

    def choose_settings(
        self, problem: PredictionProblem, budget: Budget, quick: QuickFit
    ) -> Settings:
        return {}  # the estimator searches as it fits

    def fit_in_time(
        self, problem: PredictionProblem, settings: Settings, budget: Budget, quick: QuickFit
    ) -> tuple[Fitted, Settings]:
        """Run the CV estimator. If time is short, it gets fewer folds, and then a shorter path."""
        start, folds = budget.spent, self._affordable_folds(problem, budget, quick)
        if not folds:
            with fitting_under(_WithinBudget(budget)):
                return fit_final(self, problem, settings), settings
        encoder, data = encode(self, problem.train)
        fits: list[tuple[Any, _WithinBudget]] = []
        for n_bins in self.bin_counts():
            deadline = _WithinBudget(budget, quick.seconds, len(folds))
            if fits and budget.left < (budget.spent - start) / len(fits):
                budget.limits += shortfall("numbers of bins", len(fits), len(self.bin_counts()))
                break
            with fitting_under(deadline):
                estimator = self.fit_rows(self._search(problem, n_bins).set_params(cv=folds), data)
            # The folds' row numbers would count towards the model's size.
            fits.append((estimator.set_params(cv=len(folds)), deadline))
            final_fit_seconds = budget.spent - deadline.chosen_at
            if deadline.has_ended_search:
                budget.limits.append(Limit("full search"))
        best, deadline = max(fits, key=lambda fit: _best_score(fit[0]))
        search_seconds = budget.spent - start - final_fit_seconds
        model = Fitted(encoder, best, data.n_classes, search_seconds)
        return model, self._settings(best, deadline.choice)

    def _affordable_folds(
        self, problem: PredictionProblem, budget: Budget, quick: QuickFit
    ) -> list[Any]:
        if problem.candidates == 1:
            return []
        folds = problem.folds()
        fits_per_fold = FITS_PER_STEP_FOLD if self.is_steps else FITS_PER_OTHER_FOLD
        affordable = (budget.left / max(quick.seconds, 1e-9) - 1) / fits_per_fold
        if affordable < 1:
            budget.limits.append(UNTUNED)
            return []
        n_folds = int(np.clip(affordable / len(self.bin_counts()), 1, len(folds)))
        budget.limits += shortfall("folds", n_folds, len(folds))
        return folds[:n_folds]

    def _search(self, problem: PredictionProblem, n_bins: int) -> Any:
        data, shared = problem.train, {"n_jobs": problem.threads, "random_state": problem.seed}
        estimator = self._cv_estimator(data).set_params(n_bins=n_bins, **shared)
        if self.is_steps:  # the other families' default score is already their loss
            estimator.set_params(scoring=SCORERS[self.get_tuning_score(problem)])
        if self.is_steps and 0 < (problem.candidates or 0) <= len(AUTO_ALPHA_MULTIPLES):
            # At this tolerance, the fit ends as soon as it has found its α.
            plain = self.get_estimator(data).set_params(n_bins=n_bins, interactions=0, tol=np.inf)
            multiples = np.array(AUTO_ALPHA_MULTIPLES[: problem.candidates])
            return estimator.set_params(alphas=multiples * self.fit_rows(plain, data).alpha_)
        return estimator.set_params(alphas=problem.candidates or estimator.alphas)

    def _settings(self, estimator: Any, choice: Choice) -> Settings:
        """The parameters with which `get_estimator` gives the same model."""
        settings = {"alpha": estimator.alpha_}
        if self.max_jumps is not None:
            return settings | {"size": choice.size, "may_grow": choice.may_grow}
        if self.is_steps:
            settings["n_bins"] = estimator.n_bins
        if self.smooth or self.interactions:
            settings["interaction_alpha"] = estimator.interaction_alpha_
        if self.smooth and self.interactions == "auto":
            # The mean may have dropped every pair, after the folds were fitted with them.
            settings |= {"interaction_alpha": choice.pair_alpha, "n_folds": estimator.cv}
        return settings


def _estimator_classes(data: Data) -> tuple[Any, Any]:
    """The plain estimator of this kind of target, and the one that cross-validates."""
    if data.is_survival:
        return BinarsitySurvival, BinarsitySurvivalCV
    if data.has_classes:
        return BinarsityClassifier, BinarsityClassifierCV
    return BinarsityRegressor, BinarsityRegressorCV


def _best_score(estimator: Any) -> float:
    return np.nan_to_num(estimator.cv_results_["scores"]).mean(axis=0).max()


class SmoothBinarsity(Binarsity):
    smooth = True


class GroupLasso(Binarsity):
    """It does not smooth across bins, so their number is tuned too."""

    penalty = GroupNorms()

    def bin_counts(self) -> list[int]:
        return [16, 8, 50]


@cache
def compile_kernels(core: str) -> None:
    """Compile the kernels that only some fits need, so that no timed fit has to."""
    wide = simulate_additive(60, 300, "binary")
    BinarsityClassifier(1e-2, tol=0.1).fit(wide.X, wide.y)
    data = simulate_additive(300, 4, "binary")
    BinarsityClassifierCV(3, cv=2, tol=0.1).fit(data.X, data.y)
    model = BinarsityClassifier(solver=core, interactions=1, interaction_alpha=1e-3, tol=0.1)
    model.fit(data.X, data.y).predict(data.X)
