"""A small model's pairs. Each is a few rectangles, and each rectangle has one step.

A rectangle is a corner of the pair's grid, such as "age ≤ 25 and bonus > 100". To the search, it is
a block of two codes that flags its rows.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ....core.design import Design, block_starts
from ....optim.cut_moves import Blocks
from ...bins.binning import Feature
from ...fitted.output import Output, PairEffect
from ..training import Binned

# A rectangle has an edge along each of its features.
JUMPS_A_RECTANGLE = 2


@dataclass(frozen=True, eq=False)
class Rectangle:
    features: tuple[int, int]
    sides: tuple[np.ndarray, np.ndarray]  # for each code of each feature, whether it is inside
    direction: int  # the sign that monotone constraints allow its step, or 0 for either
    log_choices: float  # the log of the number of rectangles that it was chosen among

    @property
    def key(self) -> tuple[object, ...]:
        return self.features, self.sides[0].tobytes(), self.sides[1].tobytes()

    def holds(self, codes: Design) -> np.ndarray:
        """Whether each row is inside."""
        first, second = (codes.column(feature) for feature in self.features)
        return self.sides[0][first] & self.sides[1][second]


def design_with(design: Design, codes: Design, rectangles: Sequence[Rectangle]) -> Design:
    """`codes` are those of the design's rows."""
    narrow = np.vstack([design.narrow, *(each.holds(codes) for each in rectangles)])
    slots = np.append(design.slots, np.arange(len(design.narrow), len(narrow)))
    return Design(narrow, design.wide, slots, block_starts([*design.sizes, *[2] * len(rectangles)]))


def blocks_with(blocks: Blocks, binned: Binned, rectangles: Sequence[Rectangle]) -> Blocks:
    """To `max_regions`, the rectangles of one pair are the cuts of one more feature."""
    pairs, n_more = [each.features for each in rectangles], len(rectangles)
    inside = [np.average(r.holds(binned.codes), weights=binned.rows.weights) for r in rectangles]
    more: dict[str, Any] = {
        "starts": blocks.starts[-1] + 2 * np.arange(1, n_more + 1),
        "features": [blocks.features.max() + 1 + pairs.index(pair) for pair in pairs],
        "directions": [each.direction for each in rectangles],
        "has_levels": [False] * n_more,
        "is_given": [False] * n_more,
        "jumps": [JUMPS_A_RECTANGLE] * n_more,
        "log_choices": [each.log_choices for each in rectangles],
        "shares": [share for own in inside for share in (1 - own, own)],
    }
    for name, values in more.items():
        old = getattr(blocks, name)
        more[name] = np.append(old, np.array(values, old.dtype))
    return blocks._replace(**more)


def with_pairs(output: Output, binned: Binned, steps: dict[Rectangle, float]) -> Output:
    """Each pair averages zero, as a feature does, so that an unseen value gets the average."""
    pairs, intercept = list(_grids(binned, steps)), output.intercept
    for pair in pairs:
        mean = np.average(pair.effects, weights=pair.counts)
        pair.effects[:-1, :-1] -= mean
        intercept += mean
    return replace(output, intercept=float(intercept), pairs=pairs)


def _grids(binned: Binned, steps: dict[Rectangle, float]) -> Iterator[PairEffect]:
    for features in dict.fromkeys(each.features for each in steps):
        own = [each for each in steps if each.features == features]
        cells, insides = [], []
        for side, index in enumerate(features):
            is_inside = np.array([each.sides[side] for each in own])
            counts = binned.counts[binned.binning.span(index)]
            cells.append(_cells(binned.binning.features[index], is_inside, counts))
            insides.append(np.zeros((len(own), cells[-1][counts > 0].max() + 2)))
            insides[-1][:, cells[-1][counts > 0]] = is_inside[:, counts > 0]
        grid = np.einsum("r,ri,rj->ij", [steps[each] for each in own], *insides) + 0.0
        row, column = (cells[side][binned.codes.column(k)] for side, k in enumerate(features))
        counts = np.bincount(row * grid.shape[1] + column, binned.rows.weights, grid.size)
        yield PairEffect(features, (cells[0], cells[1]), grid, counts.reshape(grid.shape) * 1.0)


def _cells(feature: Feature, is_inside: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Each code's row of the grid. Codes that no training row had get the last one."""
    seen = np.flatnonzero(counts)
    # Missing and special values each keep a row, and so a count, of their own.
    keys = np.vstack([np.where(seen >= feature.n_bins, seen + 1, 0), is_inside[:, seen]])
    if feature.is_ordered:
        rows = np.append(0, np.diff(keys).any(axis=0).cumsum())
    else:
        rows = np.unique(keys, axis=1, return_inverse=True)[1].ravel()
    cells = np.full(len(counts), rows.max() + 1)
    cells[seen] = rows
    return cells
