"""Finding the pairs of features that an additive fit's residuals still depend on."""

from dataclasses import dataclass

import numpy as np

from ...core.jit import kernel
from ..bins.edges import quantile_cuts
from ..fitted.output import Output
from .training import Binned

# A side of a pair's grid has `AXIS_CELLS` cells, or twice as many from `FINE_ROWS` observations on.
AXIS_CELLS = 32
FINE_ROWS = 30_000
# The search for pairs is coarser than their fit, since it looks at every pair: it cuts each side
# into this many strata, and uses at most this many rows and features.
SEARCH_STRATA = 8
SEARCH_ROWS = 200_000
SEARCH_FEATURES = 200


@dataclass(frozen=True)
class Axis:
    """A feature as one side of a pair's grid."""

    cell_of: np.ndarray  # for each code; `size` for those that no training row had
    masses: np.ndarray  # the weight of the rows in each cell
    max_cells: int
    n_apart: int  # the last cells, of which each holds missing values or one special value

    @classmethod
    def along(cls, keys: np.ndarray, counts: np.ndarray, max_cells: int, n_apart: int) -> "Axis":
        """The codes that have rows, sorted by their keys. Equal keys share a cell."""
        seen = np.flatnonzero(counts)
        apart = np.maximum(np.arange(len(seen)) - (len(seen) - n_apart) + 1, 0)
        position = np.unique(np.column_stack([apart, keys]), axis=0, return_inverse=True)[1]
        masses = np.bincount(position, counts[seen])
        cells = _group(masses, max_cells, n_apart)
        cell_of = np.full(len(counts), cells[-1] + 1)
        cell_of[seen] = cells[position]
        return cls(cell_of, np.bincount(cells, masses), max_cells, n_apart)

    @property
    def size(self) -> int:
        return len(self.masses)

    def strata(self, n_strata: int) -> np.ndarray:
        """Each cell's stratum. Those of missing and special values come on top of `n_strata`."""
        return _group(self.masses, n_strata, self.n_apart)

    def search_strata(self) -> np.ndarray:
        """Each code's stratum in the search. Of many special values, some share one."""
        strata = self.strata(SEARCH_STRATA - min(self.n_apart, SEARCH_STRATA // 2))
        return np.append(np.minimum(strata, SEARCH_STRATA - 1), 0)[self.cell_of]


def _group(masses: np.ndarray, n_groups: int, n_apart: int) -> np.ndarray:
    """Neighbours in groups of equal mass. The last `n_apart` each stay alone."""
    merged = masses[: len(masses) - n_apart]
    cuts = quantile_cuts(merged, n_groups) if len(merged) > n_groups else np.arange(len(merged) - 1)
    groups = cuts.searchsorted(np.arange(len(merged)))
    return np.append(groups, groups.max(initial=-1) + 1 + np.arange(n_apart))


def make_axis(binned: Binned, output: Output, index: int, target: np.ndarray) -> Axis:
    feature, span = binned.binning.features[index], binned.binning.span(index)
    seen = np.flatnonzero(binned.counts[span])
    counts, effects = binned.counts[span][seen], output.effects[span][seen]
    n_cells = AXIS_CELLS * (1 if binned.rows.n_observations < FINE_ROWS else 2)
    keys: np.ndarray = seen[:, None]
    if not feature.is_ordered:
        # Levels are ordered by what they predict, never by name. Rare ones share a place: ordering
        # them by their own few targets would leak those targets.
        weighted = target if binned.rows.weights is None else target * binned.rows.weights
        means = np.bincount(binned.codes.column(index), weighted, feature.n_codes)[seen] / counts
        cutoff = np.sort(counts)[-n_cells] if len(seen) > n_cells else 0
        is_common = (counts > cutoff) & (counts >= counts.sum() / 1000)
        keys = np.column_stack([effects.round(9), means.round(9), counts]) * is_common[:, None]
    return Axis.along(keys, binned.counts[span], n_cells, int((seen >= feature.n_bins).sum()))


def candidates(binned: Binned, output: Output, with_monotone: bool = False) -> list[int]:
    """Features that vary; of very many, the strongest. A free grid would break a constraint."""
    starts = binned.binning.starts[:-1]
    varies = np.add.reduceat(binned.counts > 0, starts) > 1
    free = np.flatnonzero(varies & (with_monotone | (binned.settings.directions == 0)))
    strength = np.add.reduceat(binned.counts * output.effects**2, starts)[free]
    return sorted(free[np.argsort(-strength, kind="stable")[:SEARCH_FEATURES]].tolist())


class Residuals:
    """The rows' slopes + i·curvatures at the additive fit, on a sample if there are many."""

    def __init__(self, binned: Binned, derivatives: np.ndarray) -> None:
        self.codes, self.rows = binned.codes, np.arange(len(derivatives))
        if len(derivatives) > SEARCH_ROWS and not binned.rows.aggregation:
            self.rows = np.sort(np.random.default_rng(0).choice(self.rows, SEARCH_ROWS, False))
        self.sampled = sampled = derivatives[self.rows]
        # A row of weight w stands for w rows, so its squared slope is w times too large.
        weights = binned.rows.weights
        repeats = 1 if weights is None else weights[self.rows] * binned.rows.size / weights.sum()
        squares, size = np.square(sampled.real) / repeats, np.mean(repeats)
        if binned.rows.aggregation == "events":  # a Poisson count's variance is its mean
            squares, size = sampled.imag, binned.rows.n_observations / len(sampled)
        self.moments = sampled.real.copy(), sampled.imag.copy(), squares
        self.dispersion = squares.sum() / sampled.imag.sum() or 1.0
        self.row_variance = self.dispersion * sampled.imag.mean() / size

    def gains(self, axes: dict[int, Axis], pairs: list[tuple[int, int]]) -> np.ndarray:
        """Each pair's estimated gain in χ² units: a useless parameter gains about 1."""
        strata = np.empty((len(axes), len(self.rows)), np.uint8)
        for position, (index, axis) in enumerate(sorted(axes.items())):
            strata[position] = axis.search_strata()[self.codes.column(index)[self.rows]]
        grids = _pair_histograms(strata, np.searchsorted(sorted(axes), pairs), self.sampled)
        gains = _gains(grids.real, grids.imag * self.dispersion + 1e-300, 5 * self.row_variance)
        return gains * self.codes.n_rows / len(self.rows)


def without_margins(slopes: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Tables of slopes, less what their rows and columns explain on their own."""
    for axis in (-2, -1, -2, -1):
        shares = variances / variances.sum(axis, keepdims=True)
        slopes = slopes - shares * slopes.sum(axis, keepdims=True)
    return slopes


def _gains(slopes: np.ndarray, variances: np.ndarray, damping: float) -> np.ndarray:
    """The better of two Newton gains, each less what chance would give it.

    One fits every cell, and finds intricate shapes in large tables. The other fits the best four
    quadrants, and finds simple shapes in small tables. Both leave out the two main effects.
    """
    slopes = without_margins(slopes, variances)
    whole = ((slopes**2 - variances) / (variances + damping)).sum((1, 2))
    parts = zip(_quadrants(slopes), _quadrants(variances), strict=True)
    best = np.sum([slope**2 / (abs(mass) + damping) for slope, mass in parts], axis=0).max((1, 2))
    return np.maximum(whole / 2, best - 5)


def _quadrants(grids: np.ndarray) -> tuple[np.ndarray, ...]:
    """The sums over the four quadrants around each corner."""
    below = grids.cumsum(1).cumsum(2)
    rows, columns, total = below[:, :, -1:], below[:, -1:, :], below[:, -1:, -1:]
    return below, rows - below, columns - below, total - rows - columns + below


@kernel()
def _pair_histograms(strata: np.ndarray, pairs: np.ndarray, derivatives: np.ndarray) -> np.ndarray:
    grids = np.zeros((len(pairs), SEARCH_STRATA, SEARCH_STRATA), np.complex128)
    for pair in range(len(pairs)):
        first, second, grid = strata[pairs[pair, 0]], strata[pairs[pair, 1]], grids[pair]
        for i in range(len(derivatives)):
            grid[first[i], second[i]] += derivatives[i]
    return grids
