"""The parts that main effects and pairs are made of. docs/smooth.md says why these."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from ....optim.smooth.evidence import STRONGEST
from ....optim.smooth.parts import CHAIN, FREE, LEVELS, SHEET, Part
from ..pair_search import Axis
from ..pairs import Grid
from ..training import Binned

# How many of the smoothest curves a pair uses along an ordered side. With 10, latitude × longitude
# fitted worse, and 32 were no better than 20.
MAX_CURVES = 20
# Along an ordered side, the prior is a random walk of variance 1. Each cell also varies on its own
# by this much, since ratings and codes are not always truly in order.
CELL_VARIANCE = 0.05
# The variance of a cell of missing values or of a special value, which has no neighbour.
MISSING_VARIANCE = 2.0
# A special value's effect is shrunk as if it had this many more rows at the median's effect.
SPECIAL_ROWS = 1.0
_FLAT = np.ones((1, 1))


def main_parts(binned: Binned) -> list[Part]:
    """A random walk with steps and a trend for ordered bins, and a ridge for levels."""
    design, features = binned.design, binned.binning.features
    shares = design.counts(binned.rows.weights) / binned.counts[binned.binning.span(0)].sum()
    parts = []
    for block, index in enumerate(binned.block_features):
        masses = shares[design.starts[block] : design.starts[block + 1]]
        size, is_flag = len(masses), block >= len(features)
        direction = 0 if is_flag else int(binned.settings.directions[index])
        if np.count_nonzero(masses) < 2:
            continue
        if size > 2 and not features[index].is_ordered:
            parts.append(Part(LEVELS, block, "levels", np.ones(size)))
            continue
        # These variances give the whole effect a variance of about 1.
        group, variances = ("walk", 6 / (size - 1)) if size > 2 else ("switch", 4.0)
        if binned.is_special[block]:
            group, variances = FREE, 1 / (SPECIAL_ROWS * STRONGEST)
        is_given = block in binned.settings.cuts
        group, positions = FREE if is_given else group, np.arange(size)
        parts.append(
            Part(CHAIN, block, group, np.full(size, variances), positions, direction=direction)
        )
        if size > 3 and not (direction or is_given):
            curves = _FLAT, _normal_scores(masses)[None]
            parts.append(Part(SHEET, block, "trend", np.ones(1), curves=curves))
    return parts


def _normal_scores(masses: np.ndarray) -> np.ndarray:
    """The bins' ranks as a standard normal variable: a line that no outlier can tilt."""
    scores = special.ndtri(np.clip(np.cumsum(masses) - masses / 2, 1e-6, 1 - 1e-6))
    scores -= masses @ scores
    return scores / np.sqrt(masses @ scores**2)


@dataclass(frozen=True)
class Curves:
    """The principal components of a prior along one side of a pair, the strongest first."""

    axis: Axis
    values: np.ndarray  # curves × cells, each of mean 0 and variance 1 over the rows
    variances: np.ndarray  # they sum to 1

    @classmethod
    def along(cls, axis: Axis, is_ordered: bool) -> "Curves":
        masses = axis.masses / axis.masses.sum()
        covariance = np.eye(axis.size)
        if is_ordered and (n_ordered := axis.size - axis.n_apart) > 1:
            own, steps = masses[:n_ordered] / masses[:n_ordered].sum(), np.arange(n_ordered)
            walk = _centred(np.minimum.outer(steps, steps), own)
            covariance *= MISSING_VARIANCE
            covariance[:n_ordered, :n_ordered] = walk / (np.diag(walk) @ own)
            covariance[steps, steps] += CELL_VARIANCE
        roots = np.sqrt(masses)
        variances, vectors = np.linalg.eigh(roots[:, None] * _centred(covariance, masses) * roots)
        n_curves = min(axis.size - 1, MAX_CURVES if is_ordered else axis.size)
        variances = np.maximum(variances[::-1][:n_curves], 1e-12)
        values = np.ascontiguousarray(vectors.T[::-1][:n_curves] / roots)
        return cls(axis, values, variances / variances.sum())


def _centred(covariance: np.ndarray, masses: np.ndarray) -> np.ndarray:
    means = covariance @ masses
    return covariance - means - means[:, None] + means @ masses


def pair_parts(grid: Grid, block: int, sides: tuple[Curves, Curves]) -> list[Part]:
    """A smooth sheet, and the two chains that give a plain pair its steps."""
    variances = np.outer(sides[0].variances, sides[1].variances).ravel()
    parts = [Part(SHEET, block, "sheet", variances, curves=(sides[0].values, sides[1].values))]
    if max(grid.counts.shape) > 3:  # on fewer cells, the sheet is as sharp as any step
        for chain in grid.chains:
            size = int(chain.max()) + 1
            parts.append(Part(CHAIN, block, "snake", np.full(size, 6 / size), chain.ravel()))
    return parts
