"""Ordering a category's levels for one pair, by how they respond to the other feature.

Their own effects give no such order where the interaction has no main effect.
"""

from dataclasses import dataclass

import numpy as np

from .pair_search import SEARCH_STRATA, Axis, Residuals, without_margins
from .training import Binned

MAX_LEVELS = 128
# The largest singular value of pure noise stays within about one of √rows + √columns.
ABOVE_NOISE = 1.5


@dataclass(frozen=True)
class Side:
    """One feature's lines in the table of a pair's residuals: its levels, or its strata."""

    line_of: np.ndarray  # for each code
    n_lines: int
    sampled: np.ndarray  # each sampled row's line


class LevelOrder:
    def __init__(self, binned: Binned, axes: dict[int, Axis], residuals: Residuals) -> None:
        self.binned, self.axes, self.residuals = binned, axes, residuals
        self.reorderable = {k for k in axes if self._has_many_levels(k)}
        self.sides = {k: self._side(k) for k in axes} if self.reorderable else {}

    def reordered(self, pair: tuple[int, int]) -> tuple[Axis, Axis] | None:
        """Axes along the residuals' strongest pattern, if chance cannot explain it."""
        if self.reorderable.isdisjoint(pair):
            return None
        first, second = (self.sides[k] for k in pair)
        cells = first.sampled.astype(np.intp) * second.n_lines + second.sampled
        slopes, masses, squares = (
            np.bincount(cells, values, first.n_lines * second.n_lines).reshape(first.n_lines, -1)
            for values in self.residuals.moments
        )
        # Scaled by their own squares, a few large residuals cannot pass for a pattern.
        spreads = np.sqrt(squares + self.residuals.row_variance)
        table = without_margins(slopes, masses + 1e-300) / spreads
        left, values, right = np.linalg.svd(table, full_matrices=False)
        if values[0] < np.sqrt(table.shape).sum() + ABOVE_NOISE:
            return None
        down = left[:, 0] / np.sqrt(masses.sum(1) + masses.mean())
        across = right[0] / np.sqrt(masses.sum(0) + masses.mean())
        return self._axis(pair[0], down), self._axis(pair[1], across)

    def _counts(self, index: int) -> np.ndarray:
        return self.binned.counts[self.binned.binning.span(index)]

    def _has_many_levels(self, index: int) -> bool:
        """A few levels have a stratum each, so their order hides nothing."""
        is_ordered = self.binned.binning.features[index].is_ordered
        return not is_ordered and int(np.count_nonzero(self._counts(index))) > SEARCH_STRATA // 2

    def _side(self, index: int) -> Side:
        if index in self.reorderable:
            counts = self._counts(index)
            cutoff = np.sort(counts)[-MAX_LEVELS - 1] if len(counts) > MAX_LEVELS else 0
            is_common = counts > cutoff
            line_of = np.where(is_common, is_common.cumsum() - 1, is_common.sum())
            n_lines = int(line_of[counts > 0].max()) + 1
        else:
            line_of = self.axes[index].search_strata()
            n_lines = int(line_of.max()) + 1
        sampled = line_of.astype(np.uint8)[self.binned.codes.column(index)[self.residuals.rows]]
        return Side(line_of, n_lines, sampled)

    def _axis(self, index: int, loadings: np.ndarray) -> Axis:
        axis, side, counts = self.axes[index], self.sides[index], self._counts(index)
        if index not in self.reorderable:
            return axis
        seen = np.flatnonzero(counts)
        # A singular vector's sign is arbitrary, and would follow the levels' names.
        keys = (loadings / loadings[np.abs(loadings).argmax()]).round(6)[side.line_of[seen]]
        return Axis.along(keys[:, None], counts, axis.max_cells, axis.n_apart)
