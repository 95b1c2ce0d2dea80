"""t-boost at its makers' defaults. If time is short, it gives up rounds before rows."""

import json
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from ...core.checks import check_number
from ...data.dataset import POWERS, Data
from ..budget.clock import SHORTEST_TIMING, Budget, Deadline
from ..budget.limits import Limit, shortfall
from ..budget.search import Settings
from .incremental import Incremental
from .protocol import PredictionProblem, QuickFit

# The library's defaults. Early stopping ends most fits far below this number of rounds.
USUAL_ROUNDS, USUAL_RATE = 4000, 0.05
# With fewer rounds than these, a fit does better with more of them on fewer rows.
QUICK_ROUNDS = 25
# Most bags stop within this many rounds at the usual rate. With fewer, the rate rises to match,
# but not above the largest, beyond which single trees overshoot.
ENOUGH_ROUNDS, LARGEST_RATE = 1000, 0.3
# A fit is repeated only if it can have this many times the rounds, or all of them.
WORTH_REFITTING = 2
OBJECTIVES = {
    "regression": "squared_error",
    "count": "poisson",
    "gamma": "gamma",
    "tweedie": "tweedie",
}


class TableBooster(BaseEstimator):
    """t-boost with scikit-learn's `random_state`, for pandas tables."""

    def __init__(
        self,
        kind: str,
        n_trees: int = USUAL_ROUNDS,
        learning_rate: float = USUAL_RATE,
        n_jobs: int = 1,
        random_state: int = 0,
    ) -> None:
        self.kind = kind
        self.n_trees = n_trees
        self.learning_rate = learning_rate
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: np.ndarray, sample_weight: Any = None) -> Self:
        import t_boost

        options: dict[str, Any] = {"n_jobs": self.n_jobs, "seed": self.random_state}
        if self.kind in OBJECTIVES:
            options |= {"objective": OBJECTIVES[self.kind], "tweedie_rho": POWERS["tweedie"]}
        make = t_boost.TBoostRegressor if self.kind in OBJECTIVES else t_boost.TBoostClassifier
        table = _as_polars(X)
        self.model_ = make(self.n_trees, self.learning_rate, **options)
        self.model_.fit(table, y, sample_weight=sample_weight)
        self.classes_ = getattr(self.model_, "classes_", None)
        self.schema_ = table.schema
        return self

    def predict(self, X: Any) -> np.ndarray:
        return np.asarray(self.model_.predict(_as_polars(X)), float)

    def predict_proba(self, X: Any) -> np.ndarray:
        proba = np.asarray(self.model_.predict_proba(_as_polars(X)), float)
        return proba / proba.sum(axis=1, keepdims=True)  # it works in single precision

    def term_tables(self) -> list[np.ndarray] | None:
        """Each term's effects, without missing values' cells. None if some term has no table."""
        export = json.loads(self.model_.tables(self.schema_.to_frame().clear(1)))
        outputs = [export] if "tables" in export else export.values()
        if any(output["factored"] for output in outputs):
            return None
        return [
            np.reshape(term["values"], term["shape"])[(slice(1, None),) * len(term["shape"])]
            for output in outputs
            for term in output["tables"]
        ]


def _as_polars(X: Any) -> Any:
    """The library finds categories by itself only in a polars table."""
    import polars

    def converted(name: Any, column: pd.Series) -> Any:
        if column.dtype != "category":
            return polars.Series(str(name), column.to_numpy(np.float32))
        levels = polars.Series(str(name), [*map(str, column.cat.categories), None], polars.String)
        return levels.gather(column.cat.codes.to_numpy(np.int64))  # a missing level's code is -1

    return polars.DataFrame([converted(*each) for each in pd.DataFrame(X).items()])


def _with_rounds(n_rounds: float) -> Settings:
    n_trees = int(np.clip(n_rounds, QUICK_ROUNDS, USUAL_ROUNDS))
    rate = np.clip(USUAL_RATE * ENOUGH_ROUNDS / n_trees, USUAL_RATE, LARGEST_RATE)
    return {"n_trees": n_trees, "learning_rate": round(float(rate), 3)}


class TableBoosting(Incremental):
    """The library's defaults, with as many of its 4,000 rounds as the budget allows.

    With a number of `rounds`, no budget binds it. Otherwise, rounds are capped ahead of a fit:
    its callback does not work with several classes, and most of its time can go on pruning and
    merging the tables afterwards.
    """

    min_rows = 1500  # a smaller sample takes almost as long
    rounds: Any = "budget"

    def set_objective(self, task: str, problem: PredictionProblem) -> None:
        if self.rounds != "budget":
            check_number(self.rounds, "rounds, unless it is 'budget',", Integral, 1)
            problem = replace(problem, budget=np.inf)
        super().set_objective(task, problem)  # type: ignore[misc]

    def get_estimator(self, data: Data) -> Any:
        return TableBooster(data.kind, USUAL_ROUNDS if self.rounds == "budget" else self.rounds)

    def warm_up(self) -> None:
        import polars  # noqa: F401 (the imports are slow, and belong off the clock)
        import t_boost  # noqa: F401

    def get_quick_settings(self, problem: PredictionProblem) -> Settings:
        return _with_rounds(QUICK_ROUNDS)

    def fit_incrementally(
        self, estimator: Any, data: Data, budget: Budget, quick: QuickFit
    ) -> tuple[Any, Settings]:
        """Time grows at most as the rounds do, so each fit shows how long a fit is safe next."""
        if not quick.seconds:
            return self.fit_rows(estimator, data), {}
        settings = _with_rounds(QUICK_ROUNDS * budget.left / quick.seconds)
        while True:
            clock = Deadline(np.inf)
            self.fit_rows(estimator.set_params(**settings), data)
            n_fits = budget.left / max(clock.spent, SHORTEST_TIMING)  # like this one, in the rest
            has_converged = "max_trees" not in estimator.model_.stopping_reason_per_bag_
            n_trees, rate = settings["n_trees"], settings["learning_rate"]
            if n_trees == USUAL_ROUNDS or (has_converged and rate == USUAL_RATE):
                return estimator, settings  # a cap that no bag reached cost it nothing
            if has_converged and rate / USUAL_RATE <= n_fits:
                settings = _with_rounds(USUAL_ROUNDS)  # the rounds needed grow as the rate falls
            elif n_fits >= min(WORTH_REFITTING, USUAL_ROUNDS / n_trees):
                settings = _with_rounds(np.ceil(n_fits * n_trees))
            else:
                budget.limits += shortfall("rounds", n_trees, USUAL_ROUNDS)
                return estimator, settings

    def describe_limits(self, settings: Settings) -> list[Limit]:
        if self.rounds != "budget":
            return [Limit("note", by_budget=False, text="no limit on time")]
        rate = settings.get("learning_rate", USUAL_RATE)
        return [Limit("learning rate", rate)] if rate > USUAL_RATE else []
