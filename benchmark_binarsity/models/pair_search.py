"""Finding the pairs of features that an additive fit's residuals still depend on."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ..core.jit import kernel
from .model import Model
from .training import Binned

AXIS_CELLS = 32
N_STRATA = 8
EFFECT_WEIGHT = 0.2
SEARCH_ROWS = 200_000
SEARCH_FEATURES = 200


@dataclass(frozen=True)
class Axis:
    """A feature as one side of a pair's grid."""

    cell_of: np.ndarray  # for each code; `size` for those that no training row had
    strata: np.ndarray  # for each cell

    @property
    def size(self) -> int:
        return len(self.strata)


def make_axis(binned: Binned, model: Model, index: int, target: np.ndarray) -> Axis:
    feature, span = binned.binning.features[index], binned.binning.span(index)
    seen = np.flatnonzero(binned.counts[span])
    counts, effects = binned.counts[span][seen], model.effects[span][seen]
    if feature.is_ordered:
        position, has_missing = np.arange(len(seen)), bool(seen[-1] == feature.n_bins)
    else:
        # Levels are ordered by what they predict, never by name. Rare ones share a place: ordering
        # them by their own few targets would leak those targets.
        weighted = target if binned.rows.weights is None else target * binned.rows.weights
        means = np.bincount(binned.codes.column(index), weighted, feature.n_codes)[seen] / counts
        cutoff = np.sort(counts)[-AXIS_CELLS] if len(seen) > AXIS_CELLS else 0
        is_common = (counts > cutoff) & (counts >= counts.sum() / 1000)
        traits = np.column_stack([effects.round(9), means.round(9), counts]) * is_common[:, None]
        position, has_missing = np.unique(traits, axis=0, return_inverse=True)[1], False
    masses = np.bincount(position, counts)
    cells, strata = _merge(masses, np.bincount(position, counts * effects) / masses, has_missing)
    cell_of = np.full(feature.n_codes, len(strata))
    cell_of[seen] = cells[position]
    return Axis(cell_of, strata)


def _merge(masses: np.ndarray, effects: np.ndarray, has_missing: bool) -> tuple[np.ndarray, np.ndarray]:
    """Each place's cell and each cell's stratum, by Ward's merging of neighbours.

    Places are compared by rank and by main effect: where a feature's own effect changes sharply,
    its interactions tend to as well.
    """
    shares = masses / masses.sum()
    spread = np.sqrt(shares @ effects**2) or 1.0
    traits = np.column_stack([shares.cumsum() - shares / 2, EFFECT_WEIGHT * effects / spread])
    traits[-1, 0] += 1e6 * has_missing  # missing values are near to nothing
    cells, strata = (_ward(shares.copy(), traits.copy(), size) for size in (AXIS_CELLS, N_STRATA))
    return cells, strata[np.flatnonzero(np.diff(cells, prepend=-1))]


@kernel()
def _ward(masses: np.ndarray, traits: np.ndarray, n_groups: int) -> np.ndarray:
    size = len(masses)
    following = np.arange(1, size + 1)
    for _ in range(size - n_groups):
        best, lowest, a = 0, np.inf, 0
        while following[a] < size:
            b = following[a]
            distance = (traits[a, 0] - traits[b, 0]) ** 2 + (traits[a, 1] - traits[b, 1]) ** 2
            cost = distance * masses[a] * masses[b] / (masses[a] + masses[b])
            if cost < lowest * (1 - 1e-6):  # rounding must not settle a tie
                best, lowest = a, cost
            a = b
        a, b = best, following[best]
        for k in range(2):
            traits[a, k] += (traits[b, k] - traits[a, k]) * masses[b] / (masses[a] + masses[b])
        masses[a] += masses[b]
        following[a] = following[b]
    groups = np.empty(size, np.int64)
    group = a = 0
    while a < size:
        for k in range(a, following[a]):
            groups[k] = group
        group, a = group + 1, following[a]
    return groups


def candidates(binned: Binned, model: Model) -> list[int]:
    """Features that vary and have no monotone constraint; of very many, the strongest."""
    starts = binned.binning.starts[:-1]
    varies = np.add.reduceat(binned.counts > 0, starts) > 1
    free = np.flatnonzero(varies & (binned.settings.directions == 0))
    strength = np.add.reduceat(binned.counts * model.effects**2, starts)[free]
    return sorted(free[np.argsort(-strength, kind="stable")[:SEARCH_FEATURES]].tolist())


def rank_pairs(
    binned: Binned, axes: dict[int, Axis], derivatives: np.ndarray
) -> list[tuple[int, int]]:
    """All pairs of the axes' features, the most promising first.

    `derivatives` are the rows' slopes + i·curvatures at the additive fit.
    """
    if len(axes) < 2:
        return []
    rows = np.arange(len(derivatives))
    if len(rows) > SEARCH_ROWS:
        rows = np.sort(np.random.default_rng(0).choice(rows, SEARCH_ROWS, replace=False))
    strata = np.empty((len(axes), len(rows)), np.uint8)
    for position, (index, axis) in enumerate(axes.items()):
        stratum_of = np.append(axis.strata, 0)[axis.cell_of]
        strata[position] = stratum_of[binned.codes.column(index)[rows]]
    sampled = derivatives[rows]
    grids = _pair_histograms(strata, sampled)
    # In these units, a gain of one is what chance gives to one parameter.
    dispersion = np.square(sampled.real).sum() / sampled.imag.sum()
    gains = _gains(grids.real, grids.imag * dispersion + 1e-300, dispersion * sampled.imag.mean())
    pairs = list(combinations(axes, 2))
    return [pairs[position] for position in np.argsort(-gains, kind="stable")]


def _gains(slopes: np.ndarray, variances: np.ndarray, one_row: float) -> np.ndarray:
    """The better of two Newton gains, each less what chance would give it.

    The whole grid finds intricate shapes in much data; its best quadrants find simple ones in
    little. Both leave out what the two features explain on their own.
    """
    for axis in (1, 2, 1, 2):
        shares = variances / variances.sum(axis, keepdims=True)
        slopes = slopes - shares * slopes.sum(axis, keepdims=True)
    damped = variances + 5 * one_row
    whole = (slopes**2 / damped).sum((1, 2)) - (variances / damped).sum((1, 2))
    # With margins at zero, the four quadrants' slopes are equal up to sign.
    corner = slopes.cumsum(1).cumsum(2)
    below = variances.cumsum(1).cumsum(2)
    rows, columns, total = below[:, :, -1:], below[:, -1:, :], below[:, -1:, -1:]
    quadrants = (below, rows - below, columns - below, total - rows - columns + below)
    best = (corner**2 * sum(1 / (abs(mass) + 5 * one_row) for mass in quadrants)).max((1, 2))
    return np.maximum(whole / 2, best - 5)


@kernel()
def _pair_histograms(strata: np.ndarray, derivatives: np.ndarray) -> np.ndarray:
    n_features = len(strata)
    n_pairs = n_features * (n_features - 1) // 2
    grids = np.zeros((n_pairs, N_STRATA, N_STRATA), np.complex128)
    pair = 0
    for first in range(n_features):
        for second in range(first + 1, n_features):
            for i in range(len(derivatives)):
                grids[pair, strata[first, i], strata[second, i]] += derivatives[i]
            pair += 1
    return grids
