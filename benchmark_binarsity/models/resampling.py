"""The rows that a model was fitted on, and bootstrap resamples of them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_consistent_length, check_random_state

from ..core.design import Design
from . import parameters
from .base import checked_input, fitted_model
from .fitted.model import FittedModel
from .fitting.rows import Rows
from .training import as_fitted


def rows_of_fit(
    estimator: Any, X: Any, y: Any, sample_weight: Any, exposure: Any, offset: Any
) -> tuple[Rows, Design]:
    """A fitted estimator's training rows and their codes. Any other rows are refused."""
    model = fitted_model(estimator)
    if model.adjustments:
        raise ValueError(
            "This model was adjusted, and refits to its rows would not repeat that. Intervals, "
            "tests and the stability of cuts apply to the model as it was fitted: pass that one."
        )
    rows, codes = coded_rows(estimator, X, y, sample_weight, exposure, offset)
    if not are_training_rows(model, rows, codes):
        raise ValueError(
            "X, y, sample_weight, exposure and offset must be those that the model was fitted on."
        )
    return rows, codes


def coded_rows(
    estimator: Any, X: Any, y: Any, sample_weight: Any, exposure: Any, offset: Any
) -> tuple[Rows, Design]:
    """Any rows with a target, checked as a fit checks them, and their codes in the model."""
    model = fitted_model(estimator)
    if exposure is not None and (model.classes is not None or model.baseline is not None):
        raise ValueError("exposure applies only to regressors with a log link.")
    if (offset is None and model.needs_offset) or (exposure is None and model.has_exposure):
        raise ValueError("Pass the exposure or the offset that the model was fitted with.")
    if offset is not None and not model.needs_offset:
        raise ValueError("The model was fitted with no offset, so pass none.")
    codes = model.binning.encode_input(checked_input(estimator, X))
    rows = parameters.training_rows(as_fitted(estimator), X, y, sample_weight, exposure, offset)
    return rows, codes


def are_training_rows(model: FittedModel, rows: Rows, codes: Design) -> bool:
    if not np.array_equal(np.asarray(rows.classes), np.asarray(model.classes)):
        return False
    if not np.allclose(codes.counts(rows.weights), model.counts):
        return False
    if (totals := model.outputs[0].totals) is None:  # the first release saved none
        return True
    sizes = rows.row_weights * (1 if rows.exposure is None else rows.exposure)
    values = [sizes, rows.row_weights * rows.observed(0)]
    if model.baseline is not None:  # only the fitted totals bear the trace of the times
        risks = np.exp(model.outputs[0].scores(codes))
        values.append(rows.row_weights * risks * model.baseline.at(rows.y["time"]))
    if model.needs_offset:  # only the fitted totals bear its trace
        scores = model.outputs[0].scores(codes) + rows.offset
        values.append(rows.row_weights * model.loss.mean(scores))
    return all(
        np.allclose(codes.histogram(new), old, atol=1e-9 * np.abs(old).max())
        for new, old in zip(values, totals, strict=False)
    )


def seeds_from(random_state: Any, n_seeds: int) -> list[int]:
    """One for each resample, so that the results do not depend on the number of threads."""
    rng = check_random_state(0 if random_state is None else random_state)
    return rng.randint(2**31 - 1, size=n_seeds).tolist()


@dataclass(frozen=True)
class Bootstrap:
    """Draws groups if there are any, or else observations, with replacement."""

    rows: Rows
    groups: np.ndarray | None  # each row's, numbered from 0

    @classmethod
    def of(cls, rows: Rows, groups: Any) -> "Bootstrap":
        if groups is None:
            return cls(rows.with_weight(), None)
        check_consistent_length(rows.y, groups)
        numbers, names = pd.factorize(np.asarray(groups)[rows.row_weights > 0], False, False)
        if len(names) < 2:
            raise ValueError("groups must name at least two groups, or there is nothing to draw.")
        return cls(rows.with_weight(), numbers)

    @property
    def n_units(self) -> float:
        """How many independent things are drawn."""
        return self.rows.n_observations if self.groups is None else self.groups.max() + 1

    def draw(self, rng: np.random.Generator) -> tuple[Rows, np.ndarray]:
        """The rows, with new events if they are cells, and the factor on each one's weight."""
        rows, n_rows, n_units = self.rows, self.rows.table.n_rows, round(self.n_units)
        if self.groups is None and rows.aggregation == "events":
            return rows.with_events(rng.poisson(rows.events).astype(float)), np.ones(n_rows)
        if self.groups is None and rows.aggregation == "counts":
            counts = rows.row_weights
            return rows, rng.multinomial(n_units, counts / counts.sum()) / counts
        times = np.bincount(rng.integers(n_units, size=n_units), None, n_units)
        return rows, times if self.groups is None else times[self.groups]

    def resample(self, seed: int) -> Rows:
        """A table that can be fitted as the training table was."""
        rows, factors = self.draw(np.random.default_rng(seed))
        if rows.aggregation == "counts":
            return rows.with_counts(np.round(rows.row_weights * factors)).with_weight()
        return rows.take(np.repeat(np.arange(len(factors)), factors.astype(int)))
