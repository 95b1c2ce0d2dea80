"""From rows and settings to the convex problem, and from its solution back to a model."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ...core.design import Design, block_starts
from ...core.penalties import Penalty, recentre
from ...core.problem import Problem
from ...optim.driver import OPTIMIZERS, Solution, solve
from ..bins.binning import Binning
from ..fitted.model import FittedModel
from ..fitted.output import Output
from .rows import FitSettings, Rows

# A fold's fit is only scored, and the gap far overstates what more steps would gain. So its `tol`
# is multiplied by `FOLD_TOL_FACTOR`, up to `MAX_FOLD_TOL`. That tolerance applies to the
# unexplained deviance, or else a fit with little noise would stop too early.
FOLD_TOL_FACTOR, MAX_FOLD_TOL = 100, 0.01
# A special value's flag gets this share of the penalty. That moves a common code's fitted mean by
# a small part of its standard error, and keeps the effect of a code with one class finite.
SPECIAL_PENALTY = 0.05


class Binned:
    """Rows binned once, for every output and every α.

    The solver's design differs from the codes where an ordered feature is missing or special: the
    row goes in the median's bin, and a flag, a block of two bins, tells it from the others.
    """

    def __init__(self, rows: Rows, settings: FitSettings, binning: Binning | None = None) -> None:
        self.rows, self.settings = rows.with_weight(), settings
        table, weights, n_threads = self.rows.table, self.rows.weights, settings.n_threads
        if binning is None:
            found = Binning.fit(
                table, weights, settings.n_bins, settings.binning, n_threads, settings.special
            )
            binning = found.with_edges(settings.cuts)
        self.binning = binning
        self.codes = self.binning.encode(table, n_threads)
        self.counts = self.codes.counts(weights, n_threads)
        self._lay_out()

    def _lay_out(self) -> None:
        features, starts = self.binning.features, self.binning.starts
        n_bins = np.array([feature.n_bins for feature in features])
        unordered = np.array([not feature.is_ordered for feature in features])
        owners = np.repeat(np.arange(len(features)), np.diff(starts))
        past_bins = np.arange(starts[-1]) - (starts[:-1] + n_bins)[owners]
        # The codes that have a flag, and the features that those belong to.
        self._flagged = np.flatnonzero((past_bins >= 0) & (self.counts > 0) & ~unordered[owners])
        self.block_features = np.concatenate([np.arange(len(features)), owners[self._flagged]])
        self.is_special = np.append(np.zeros(len(features), bool), past_bins[self._flagged] > 0)
        has_missing = self.counts[starts[:-1] + n_bins] > 0
        sizes = np.maximum(n_bins + (has_missing & unordered), 1)
        layout = block_starts([*sizes, *[2] * len(self._flagged)])
        self.design = self.codes._replace(starts=layout)
        # Each code's coefficient in its feature's own block. The one past the end is zero.
        shifts = (layout[: len(features)] - starts[:-1])[owners]
        self._sources = np.where(self.counts > 0, np.arange(starts[-1]) + shifts, layout[-1])
        if len(self._flagged):
            self._add_flags()
        counts = np.bincount(self._sources, self.counts, layout[-1] + 1)
        flags, in_flags = layout[len(features) : -1], self.counts[self._flagged]
        counts[flags], counts[flags + 1] = self.counts[: starts[1]].sum() - in_flags, in_flags
        # As `counts`, but a chain's bins do not count the flagged rows that they hold.
        self.own_counts = counts[:-1].copy()
        np.subtract.at(self.own_counts, self._sources[self._flagged], in_flags)
        extra = np.zeros(len(flags), int)
        self.penalty = self.settings.penalty.build(
            layout,
            counts,
            np.concatenate([unordered, extra > 0]),
            np.concatenate([self.settings.directions, extra]),
        )
        if self.settings.cuts:
            self.penalty = self.penalty.without_blocks(list(self.settings.cuts))
        if self.is_special.any():
            factors = np.where(self.is_special, SPECIAL_PENALTY, 1.0)
            self.penalty = self.penalty.scaled(np.repeat(factors, np.diff(layout)))

    @cached_property
    def loss_unit(self) -> float:
        """The scale of a loss whose size depends on the currency, while its scores do not."""
        rows = self.rows
        if rows.loss.is_canonical:
            return 1.0
        problem = self.problem(0)
        return problem.dispersion(problem.null) if problem.null.loss > problem.roundoff else 1.0

    def _add_flags(self) -> None:
        narrow, wide, slots, layout = self.design
        flags = np.empty((len(self._flagged), self.codes.n_rows), np.uint8)
        slots = np.concatenate([slots, len(narrow) + np.arange(len(flags))])
        self.design = Design(np.concatenate([narrow, flags]), wide.copy(), slots, layout)
        for block, code in enumerate(self._flagged, len(self.binning.features)):
            index = self.block_features[block]
            start, n_bins = self.binning.starts[index], self.binning.features[index].n_bins
            below = np.cumsum(self.counts[start : start + max(n_bins, 1)])
            median = np.searchsorted(below, below[-1] / 2)
            has_code = self.codes.column(index) == code - start
            self.design.column(index)[has_code] = median
            self.design.column(block)[:] = has_code
            self._sources[code] = layout[index] + median

    def reordered(self, order: np.ndarray) -> "Binned":
        """The same rows in another order, with their codes but not their values."""
        other = copy.copy(self)
        other.rows, other.codes = self.rows.without_values().take(order), self.codes.take(order)
        other._lay_out()
        return other

    def effects(self, coef: np.ndarray) -> np.ndarray:
        effects, n_features = np.append(coef, 0.0)[self._sources], len(self.binning.features)
        if len(self._flagged):
            flags = self.design.starts[n_features:-1]
            effects[self._flagged] += coef[flags + 1] - coef[flags]
            shifts = np.bincount(self.block_features[n_features:], coef[flags], n_features)
            effects += np.repeat(shifts, np.diff(self.binning.starts))
        return np.where(self.counts > 0, effects, 0.0)

    def centred(self, model: Output) -> Output:
        """The same model, with each feature's effects averaging zero over the training rows."""
        starts = self.binning.starts
        effects, intercept = recentre(model.effects, model.intercept, starts, self.counts)
        intercept = 0.0 if self.rows.loss.needs_all_rows else intercept
        return replace(model, intercept=intercept, effects=np.where(self.counts > 0, effects, 0.0))

    def model(
        self, outputs: Sequence[Output], alpha: float = np.nan, pair_alpha: float = np.inf
    ) -> FittedModel:
        rows = self.rows
        parts = self.binning, self.counts, tuple(outputs), rows.loss, rows.classes
        has_exposure = rows.exposure is not None
        return FittedModel(
            *parts, alpha, pair_alpha, has_exposure=has_exposure, needs_offset=rows.has_offset
        )

    def problem(self, output: int, design: Design | None = None) -> Problem:
        rows, settings = self.rows, self.settings
        per_row = rows.target(output), rows.loss_weights, rows.offset
        return Problem(design or self.design, rows.loss, *per_row, settings.n_threads)


class AdditiveFit:
    """One output's main effects. Calls with decreasing α follow a warm-started path."""

    def __init__(self, binned: Binned, output: int) -> None:
        self.binned, self.output = binned, output
        settings, rows = binned.settings, binned.rows
        # A rare class or label can be absent from a fold.
        self.fallback = rows.loss.degenerate_intercept(rows.target(output), rows.loss_weights)
        if self.fallback is None:
            self.optimizer = OPTIMIZERS[settings.solver](binned.problem(output), settings.seed)

    @property
    def alpha_max(self) -> float:
        """The smallest α at which only special values have an effect."""
        if self.fallback is not None:
            return 0.0
        norms = self.binned.penalty.dual_norms(self.optimizer.problem.null.gradient)
        return float(norms[~self.binned.is_special].max())

    def fit(self, alpha: float) -> Output:
        binned = self.binned
        if self.fallback is not None:
            return Output(self.fallback, np.zeros(len(binned.counts)))
        return binned.centred(self.solve(binned.penalty.scaled(alpha))[0])

    def solve(self, penalty: Penalty) -> tuple[Output, Solution]:
        settings = self.binned.settings
        tol, optimizer = settings.tol, self.optimizer
        if settings.is_fold and optimizer.problem.null.loss > 0:
            unexplained = optimizer.point.loss / optimizer.problem.null.loss
            tol = max(min(FOLD_TOL_FACTOR * tol, MAX_FOLD_TOL) * unexplained, tol)
        solution = solve(optimizer, penalty, tol, settings.max_iter, ConvergenceWarning)
        coef, intercept = solution.point.coef, solution.point.intercept
        special = self.binned.design.starts[:-1][self.binned.is_special]
        n_jumps = penalty.count_jumps(coef) - np.count_nonzero(coef[special] != coef[special + 1])
        effects = self.binned.effects(coef)
        return Output(intercept, effects, [], int(n_jumps), solution.gap, solution.n_iter), solution
