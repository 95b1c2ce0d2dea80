"""The base class of the prediction task's solvers."""

import time
from dataclasses import replace
from typing import Any

from ..data.dataset import Data
from .base import FittingSolver
from .protocol import Method, PredictionProblem

MIN_ROWS = 200


def why_too_large(method: Method, data: Data, budget: float) -> str | None:
    if method.max_rows(data, budget) < min(MIN_ROWS, len(data)):
        return f"not even {MIN_ROWS} rows of {data.X.shape[1]} columns fit its time budget"
    return None


def within_budget(method: Method, data: Data, budget: float, seed: int, notes: list[str]) -> Data:
    if (limit := method.max_rows(data, budget)) >= len(data):
        return data
    notes.append(f"subsampled to {int(limit):,} of {len(data):,} rows to meet the time budget")
    return data.subsample(int(limit), seed)


class PredictionSolver(Method, FittingSolver):
    """Implement `get_estimator`, and optionally `get_search_space` and `max_rows`."""

    task = "prediction"
    test_config = {"objective": {"task": "prediction"}, "dataset": {"kind": "binary"}}

    def why_skip(self, problem: PredictionProblem) -> str | None:
        if self.get_estimator(problem.train) is None:
            return f"{self.name} has no model for {problem.train.kind} data"
        return why_too_large(self, problem.train, problem.budget)

    def _warm_up(self) -> None:
        self.warm_up()  # for each problem, since each may call for other kernels

    def _fit(self, problem: PredictionProblem, notes: list[str]) -> dict[str, Any]:
        start = time.perf_counter()
        train = within_budget(self, problem.train, problem.budget, problem.seed, notes)
        problem = replace(problem, train=train)
        settings = self._tune(problem, notes)
        tuned = time.perf_counter()
        model = self._fit_final(problem, settings)
        times = {"tuning_time": tuned - start, "fit_time": time.perf_counter() - tuned}
        return {"model": model, "settings": settings, "rows_used": len(train)} | times
