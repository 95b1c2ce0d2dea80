"""What a fit is given: its rows, and its settings."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ...core.losses import Loss
from ...core.penalty_rules import PenaltyRule
from ..columns.table import Table, spread_sample
from .deadline import FitDeadline


@dataclass(frozen=True)
class FitSettings:
    n_bins: int
    binning: str
    penalty: PenaltyRule
    directions: np.ndarray  # of each feature's monotone constraint
    pairs: int | list[tuple[int, int]]  # how many to find, or which
    solver: str
    tol: float
    max_iter: int | None
    seed: int
    n_threads: int
    verbose: bool
    cuts: dict[int, np.ndarray]  # the edges that the user set, by column
    special: dict[int, tuple[float, ...]]  # the special values, by column
    deadline: FitDeadline
    are_pairs_auto: bool = False  # if so, `pairs` is only the most that there may be
    is_fold: bool = False  # a fold's fit is only scored, and so needs less precision


@dataclass(frozen=True)
class Rows:
    """Training or held-out rows. There is one output for each class, label or number."""

    table: Table
    loss: Loss
    n_outputs: int
    target: Callable[[int], np.ndarray]  # each output's, made on demand to save memory
    y: np.ndarray  # as the user gave it, for splitters and scorers
    classes: np.ndarray | None = None
    weights: np.ndarray | None = None  # what a row counts for, in bins and in the loss
    loss_weights: np.ndarray | None = None  # the same, times those of classes or exposure
    offset: np.ndarray | None = None  # the user's, plus the log of the exposure
    exposure: np.ndarray | None = None
    has_offset: bool = False  # of the user's own
    # "counts" if a row's weight is its number of observations, and "events" if a row is a cell
    # whose target totals independent events. Otherwise, each row is one observation.
    aggregation: Literal["counts", "events"] | None = None

    @property
    def row_weights(self) -> np.ndarray:
        return np.ones(self.table.n_rows) if self.weights is None else self.weights

    @property
    def events(self) -> np.ndarray:
        """For a target of counts, or of rates that are weighted by their exposure."""
        return self.y * self.row_weights

    @property
    def n_observations(self) -> float:
        if self.aggregation == "events":
            return max(self.events.sum(), self.table.n_rows)
        return self.row_weights.sum() if self.aggregation else self.table.n_rows

    def observed(self, output: int) -> np.ndarray:
        """The target, or for a time to an event, whether that was seen."""
        return self.loss.observed(self.target(output))

    def with_counts(self, counts: np.ndarray) -> "Rows":
        """These counted rows, with other counts."""
        of_each = self.row_weights if self.loss_weights is None else self.loss_weights
        of_each = of_each / np.maximum(self.row_weights, 1)
        return replace(self, weights=counts, loss_weights=of_each * counts)

    def with_events(self, events: np.ndarray, share: float = 1.0) -> "Rows":
        """These cells, with other numbers of events, seen over a share of their exposure."""
        y = events / np.where(self.row_weights > 0, self.row_weights, 1)
        ones = np.ones(len(y))
        exposure = share * (ones if self.exposure is None else self.exposure)
        offset = np.log(share * ones) + (0 if self.offset is None else self.offset)
        return replace(self, y=y, target=lambda _: y, exposure=exposure, offset=offset)

    def sample(self, size: int) -> np.ndarray:
        """At most `size` row numbers. Aggregated rows all stay, as each holds much evidence."""
        n_rows = self.table.n_rows
        return spread_sample(n_rows, n_rows if self.aggregation else size)

    def take(self, rows: np.ndarray) -> "Rows":
        names = "y", "weights", "loss_weights", "offset", "exposure"
        per_row = {name: getattr(self, name) for name in names}
        taken = {name: values[rows] for name, values in per_row.items() if values is not None}

        def target(output: int) -> np.ndarray:
            return self.loss.subset(self.target(output), rows)

        return replace(self, table=self.table.take(rows), target=target, **taken)

    def without_values(self) -> "Rows":
        return replace(self, table=replace(self.table, matrix=None, columns={}))

    def with_weight(self) -> "Rows":
        if self.weights is None or self.weights.all():
            return self
        return self.take(np.flatnonzero(self.weights))

    def noise_level(self, outputs: Iterable[int] | None = None) -> float:
        """sd(y) / √n: the size that chance alone gives to the sums that α is compared with."""
        spreads = [self._spread(k) for k in outputs or range(self.n_outputs)]
        return float(np.mean(spreads) / np.sqrt(self.size))

    def _spread(self, output: int) -> float:
        y, weights, loss = self.observed(output), self.loss_weights, self.loss
        # A count's variance is its mean. Cells differ by their effects far more than by chance.
        if self.aggregation == "events" or loss.needs_all_rows:
            return np.sqrt(np.average(y, weights=weights))
        if self.offset is None:
            means = np.average(y, weights=weights)
        else:
            means = loss.mean(loss.null_intercept(y, weights, self.offset) + self.offset)
        residuals = loss.residuals(y, means)
        return np.sqrt(np.average(np.square(residuals, out=residuals), weights=weights))

    @property
    def size(self) -> float:
        """The n in α. A weight of 3 counts as three rows.

        Weights scaled to sum to 1 would then count as one row in all, so n is never taken below
        (Σw)² / Σw², the number of equal rows that would be as informative.
        """
        if self.weights is None:
            return self.table.n_rows
        return max(self.weights.sum(), self.weights.sum() ** 2 / np.square(self.weights).sum())
