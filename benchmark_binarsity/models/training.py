"""From rows and settings to the convex problem, and from its solution back to a model."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ..core.design import Design, block_starts
from ..core.losses import Loss
from ..core.penalties import Penalty, recentre
from ..core.problem import Problem
from ..optim.driver import CORES, Solution, solve
from .binning import Binning
from .model import Model
from .table import Table


@dataclass(frozen=True)
class Settings:
    loss: Loss
    n_bins: int
    binning: str
    penalty: str  # "uniform", "paper" or "group-lasso"
    directions: np.ndarray  # of each feature's monotone constraint
    solver: str
    tol: float
    max_iter: int | None
    seed: int
    n_threads: int


@dataclass(frozen=True)
class Rows:
    """Training or validation rows. There is one output for each class, label or number."""

    table: Table
    n_outputs: int
    target: Callable[[int], np.ndarray]  # made on demand: there may be a thousand
    weights: np.ndarray | None = None  # what a row counts for, in bins and in the loss
    loss_weights: np.ndarray | None = None  # the same, times class weights
    offset: np.ndarray | None = None

    def take(self, rows: np.ndarray) -> "Rows":
        per_row = (self.weights, self.loss_weights, self.offset)
        taken = (None if values is None else values[rows] for values in per_row)
        return Rows(self.table.take(rows), self.n_outputs, lambda k: self.target(k)[rows], *taken)

    def with_weight(self) -> "Rows":
        if self.weights is None or self.weights.all():
            return self
        return self.take(np.flatnonzero(self.weights))

    def noise_level(self, loss: Loss, output: int) -> float:
        """sd(y) / √n: the size that chance alone gives to the sums that α is compared with."""
        y, weights = self.target(output), self.loss_weights
        if self.offset is None:
            residuals = y - np.average(y, weights=weights)
        else:
            residuals = y - loss.mean(loss.null_intercept(y, weights, self.offset) + self.offset)
        variance = np.average(np.square(residuals, out=residuals), weights=weights)
        return float(np.sqrt(variance / self.size))

    @property
    def size(self) -> float:
        """Weights count as repeats; if they are small, as after normalising, Kish's size holds."""
        if self.weights is None:
            return self.table.n_rows
        return max(self.weights.sum(), self.weights.sum() ** 2 / np.square(self.weights).sum())


class Binned:
    """Rows binned once, for every output and every α.

    The solver's design differs from the codes where a value is missing from an ordered feature:
    the row goes in the median's bin, and a block of two bins tells it from the others.
    """

    def __init__(self, rows: Rows, settings: Settings) -> None:
        self.rows, self.settings = rows.with_weight(), settings
        table, weights, n_threads = self.rows.table, self.rows.weights, settings.n_threads
        self.binning = Binning.fit(table, weights, settings.n_bins, settings.binning, n_threads)
        self.codes = self.binning.encode(table, n_threads)
        self.counts = self.codes.counts(weights, n_threads)
        self._lay_out()

    def _lay_out(self) -> None:
        features, starts = self.binning.features, self.binning.starts
        n_bins = np.array([feature.n_bins for feature in features])
        unordered = np.array([not feature.is_ordered for feature in features])
        has_missing = self.counts[starts[:-1] + n_bins] > 0
        flagged = np.flatnonzero(has_missing & ~unordered)
        sizes = np.maximum(n_bins + (has_missing & unordered), 1)
        layout = block_starts([*sizes, *[2] * len(flagged)])
        self.design = self.codes._replace(starts=layout)
        # Each code's effect is the sum of two coefficients; the one past the end is zero.
        self._sources = np.full((2, starts[-1]), layout[-1])
        shifts = np.repeat(layout[: len(features)] - starts[:-1], np.diff(starts))
        np.copyto(self._sources[0], np.arange(starts[-1]) + shifts, where=self.counts > 0)
        if len(flagged):
            self._flag_missing(flagged)
        extra = np.zeros(len(flagged), int)
        if self.settings.penalty == "group-lasso":
            self.penalty = Penalty.group_lasso(layout)
            return
        counts = sum(np.bincount(source, self.counts, layout[-1] + 1) for source in self._sources)
        self.penalty = Penalty.total_variation(
            layout,
            np.asarray(counts) if self.settings.penalty == "paper" else None,
            np.concatenate([unordered, extra > 0]),
            np.concatenate([self.settings.directions, extra]),
        )

    def _flag_missing(self, flagged: np.ndarray) -> None:
        narrow, wide, slots, layout = self.design
        flags = np.empty((len(flagged), self.codes.n_rows), np.uint8)
        slots = np.concatenate([slots, len(narrow) + np.arange(len(flagged))])
        self.design = Design(np.concatenate([narrow, flags]), wide.copy(), slots, layout)
        for flag, index in enumerate(flagged, len(self.binning.features)):
            start, missing = self.binning.starts[index], self.binning.features[index].n_bins
            below = np.cumsum(self.counts[start : start + max(missing, 1)])
            median = np.searchsorted(below, below[-1] / 2)
            is_missing = self.codes.column(index) == missing
            self.design.column(index)[is_missing] = median
            self.design.column(flag)[:] = is_missing
            self._sources[1, start : start + missing] = layout[flag]
            self._sources[:, start + missing] = layout[index] + median, layout[flag] + 1

    def effects(self, coef: np.ndarray) -> np.ndarray:
        return np.append(coef[: self.design.n_coefs], 0.0)[self._sources].sum(axis=0)

    def centred(self, model: Model) -> Model:
        """The same model, with each feature's effects averaging zero over the training rows."""
        starts = self.binning.starts
        effects, intercept = recentre(model.effects, model.intercept, starts, self.counts)
        return replace(model, intercept=intercept, effects=np.where(self.counts > 0, effects, 0.0))

    def problem(self, output: int, design: Design | None = None) -> Problem:
        rows, settings = self.rows, self.settings
        per_row = rows.target(output), rows.loss_weights, rows.offset
        return Problem(design or self.design, settings.loss, *per_row, settings.n_threads)


class AdditiveFit:
    """One output's main effects. Calls with decreasing α follow a warm-started path."""

    def __init__(self, binned: Binned, output: int) -> None:
        self.binned, self.output = binned, output
        settings, rows = binned.settings, binned.rows
        # A rare class or label can be absent from a fold.
        self.fallback = settings.loss.degenerate_intercept(rows.target(output), rows.loss_weights)
        if self.fallback is None:
            self.core = CORES[settings.solver](binned.problem(output), settings.seed)

    @property
    def alpha_max(self) -> float:
        return self.core.problem.alpha_max(self.binned.penalty) if self.fallback is None else 0.0

    def fit(self, alpha: float) -> Model:
        binned = self.binned
        if self.fallback is not None:
            return Model(self.fallback, np.zeros(len(binned.counts)))
        return binned.centred(self.solve(binned.penalty.scaled(alpha))[0])

    def solve(self, penalty: Penalty) -> tuple[Model, Solution]:
        settings = self.binned.settings
        solution = solve(self.core, penalty, settings.tol, settings.max_iter, ConvergenceWarning)
        coef, intercept = solution.point.coef, solution.point.intercept
        n_jumps = penalty.count_jumps(coef)
        effects = self.binned.effects(coef)
        return Model(intercept, effects, [], n_jumps, solution.gap, solution.n_iter), solution


def auto_alpha(binned: Binned, noise_level: float) -> float:
    """A quarter of the noise level on tall data. Wide data needs more, to keep noise out."""
    rows, n_columns = binned.rows, len(binned.binning.features)
    if binned.settings.penalty == "group-lasso":  # its weights are the roots of the blocks' sizes
        noise_level /= np.sqrt(binned.design.sizes.mean())
    wide = 0.25 * np.sqrt(1 + 50 * n_columns / rows.size)
    return float(min(wide, np.sqrt(np.log(2 * n_columns) / 4)) * noise_level)
