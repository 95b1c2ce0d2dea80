"""The rectangles that would improve a pair most, by Newton's quadratic model on its grid.

That model refits the two features' regions and the pair's other rectangles. It only proposes:
the search then weighs each rectangle against every cut, on the true loss.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import special

from ....core.design import Design
from ....optim.cut_search import PRIOR_ROWS, CutSearch
from ...bins.edges import quantile_cuts
from ..pair_search import without_margins
from ..training import Binned
from .rectangles import Rectangle

# An edge lies on one of its feature's cuts, or between two of this many groups of equal weight.
N_GROUPS = 48
# New rectangles a pair. One step along the path of sizes seldom has room for more.
N_NEW = 2


@dataclass(frozen=True)
class _Side:
    """A feature's codes in cells. The last cell holds those that no rectangle may include."""

    cell_of: np.ndarray
    effects: np.ndarray  # the feature's own, in each cell
    is_ordered: bool
    direction: int

    @classmethod
    def of(cls, binned: Binned, index: int, effects: np.ndarray) -> "_Side":
        feature, span = binned.binning.features[index], binned.binning.span(index)
        counts, own = binned.counts[span], effects[span]
        may_be_inside = (counts > 0) & (
            np.arange(len(own)) < feature.n_bins + (not feature.is_ordered)
        )
        codes = np.flatnonzero(may_be_inside)
        if len(codes) <= N_GROUPS:
            cells = np.arange(len(codes))
        elif feature.is_ordered:
            cuts = np.union1d(quantile_cuts(counts[codes], N_GROUPS), np.diff(own[codes]).nonzero())
            cells = cuts.searchsorted(np.arange(len(codes)))
        else:  # rare levels go with the others of their group
            is_common = counts[codes] > np.sort(counts[codes])[-N_GROUPS]
            keys = np.column_stack([np.where(is_common, codes, -1), own[codes]])
            cells = np.unique(keys, axis=0, return_inverse=True)[1].ravel()
        cell_of = np.full(len(own), cells.max(initial=-1) + 1)
        cell_of[codes] = cells
        by_cell = np.full(cells.max(initial=-1) + 2, np.inf)
        by_cell[cells] = own[codes]
        return cls(cell_of, by_cell, feature.is_ordered, int(binned.settings.directions[index]))

    @property
    def size(self) -> int:
        return len(self.effects)

    def regions(self) -> np.ndarray:
        """Regions × cells: whether each holds the cell."""
        return np.unique(self.effects)[:, None] == self.effects

    def in_cells(self, is_inside: np.ndarray) -> np.ndarray:
        return np.bincount(self.cell_of, is_inside, self.size) > 0

    def log_choices(self) -> np.ndarray:
        """For an edge after each cell but the last two, among how many it would be chosen."""
        n_cells, below = self.size - 1, np.arange(1, self.size - 1)
        if self.is_ordered:
            return np.full(len(below), np.log(2 * len(below)))
        return -special.betaln(below + 1, n_cells - below + 1) - np.log(n_cells + 1)


class Corners:
    """One pair's grid of the loss's derivatives, at the search's current model."""

    def __init__(
        self,
        binned: Binned,
        codes: Design,
        features: tuple[int, int],
        search: CutSearch,
        derivatives: np.ndarray,
    ) -> None:
        """`derivatives` are the slopes + i·curvatures of the rows that have these `codes`."""
        self._features, self._search, problem = features, search, search.fitter.problem
        effects = binned.effects(search.cuts.point.coef)
        self._sides = first, second = [_Side.of(binned, index, effects) for index in features]
        cells = first.cell_of[codes.column(features[0])] * second.size
        cells += second.cell_of[codes.column(features[1])]

        def summed(values: np.ndarray | None) -> np.ndarray:
            return np.bincount(cells, values, first.size * second.size).reshape(first.size, -1)

        self._slopes = summed(derivatives.real) / problem.total_weight
        self._masses = summed(derivatives.imag) / problem.total_weight
        self._shares = summed(problem.weights) / problem.total_weight
        self._prior = PRIOR_ROWS * self._masses.sum() / search.n_rows

    def proposals(
        self, steps: dict[Rectangle, float], log_pairs: float
    ) -> Iterator[tuple[float, Rectangle]]:
        """With their gains: some to add to those in `steps`, and then one to replace each of those.

        `log_pairs` is the log of the number of pairs that this one was chosen among.
        """
        if min(side.size for side in self._sides) < 3:
            return
        used = [self._mask(each) for each in steps]
        # Minus the slopes that the loss would have without the pair's rectangles.
        pull = self._masses * sum(map(np.multiply, steps.values(), used)) - self._slopes
        added: list[np.ndarray] = []
        while len(added) < N_NEW and (found := self._best(pull, used + added, log_pairs)):
            # Beside cuts on the same edges, the four corners fit equally well. The search's ridge
            # picks the one that leaves those cuts least to do, so that they can go.
            yield from found[:1] if added else found
            added.append(self._mask(found[0][1]))
        for k in range(len(used)):
            yield from self._best(pull, used[:k] + used[k + 1 :], log_pairs)[:1]

    def _mask(self, rectangle: Rectangle) -> np.ndarray:
        return np.outer(*map(_Side.in_cells, self._sides, rectangle.sides))

    def _best(
        self, pull: np.ndarray, others: Sequence[np.ndarray], log_pairs: float
    ) -> list[tuple[float, Rectangle]]:
        """The best rectangle, and then the other corners at its edges that are allowed."""
        (first, second), fitter, masses = self._sides, self._search.fitter, self._masses
        basis = self._orthonormal(others)
        pull = pull - masses * np.tensordot(np.tensordot(basis, pull), basis, 1)
        orders = self._orders(pull)
        tables = np.array([pull, masses, self._shares, *(basis * masses)])
        tables = tables[:, orders[0]][:, :, orders[1]]
        log_choices = np.add.outer(first.log_choices(), second.log_choices()) + log_pairs
        by_corner = []
        # −1 is the side below an edge, and +1 the side above it.
        for halves in product((-1, 1), repeat=2):
            signs = {first.direction * halves[0], second.direction * halves[1]} - {0}
            if len(signs) > 1:
                continue  # a step here would break one constraint or the other
            slopes, curvatures, shares, *overlaps = _corner_sums(tables, halves)
            curvatures = (curvatures - np.square(overlaps).sum(axis=0)).clip(0) + fitter.ridge
            gains = slopes**2 / (2 * curvatures) - self._search.price * log_choices
            is_too_small = np.minimum(shares, 1 - shares) < fitter.blocks.min_share
            gains[is_too_small | (sum(signs) * slopes < 0)] = -np.inf
            by_corner.append((gains, halves, sum(signs)))
        best = np.max([gains for gains, _, _ in by_corner], axis=0)
        edges, found = np.unravel_index(best.argmax(), best.shape), []
        for gains, halves, direction in by_corner:
            down, across = map(_codes_inside, self._sides, orders, edges, halves)
            rectangle = Rectangle(self._features, (down, across), direction, log_choices[edges])
            found += [(gains[edges], rectangle)] if gains[edges] > -np.inf else []
        return sorted(found, key=lambda proposal: -proposal[0])

    def _orthonormal(self, rectangles: Sequence[np.ndarray]) -> np.ndarray:
        """Tables that span these rectangles and both features' regions, under the curvatures."""
        (first, second), ones = self._sides, np.ones(self._masses.shape)
        tables = np.array(
            [
                *(first.regions()[:, :, None] * ones),
                *(second.regions()[:, None] * ones),
                *rectangles,
            ]
        )
        flat = tables.reshape(len(tables), -1)
        values, vectors = np.linalg.eigh(flat * self._masses.ravel() @ flat.T)
        is_kept = values > 1e-10 * values[-1]
        return np.tensordot((vectors[:, is_kept] / np.sqrt(values[is_kept])).T, tables, 1)

    def _orders(self, pull: np.ndarray) -> list[np.ndarray]:
        """Each side's cells but the last. Levels follow the strongest pattern in the residuals."""
        orders = [np.arange(side.size - 1) for side in self._sides]
        if all(side.is_ordered for side in self._sides):
            return orders
        table = without_margins(pull[:-1, :-1], self._masses[:-1, :-1] + 1e-300)
        masses = [self._masses[:-1, :-1].sum(axis) + self._prior for axis in (1, 0)]
        table = table / np.sqrt(np.outer(*masses))
        for axis, side in enumerate(self._sides):
            if side.is_ordered:  # sums over its halves average out the noise of single cells
                roots, below = np.sqrt(masses[axis]), masses[axis].cumsum()
                spreads = np.sqrt(below * (1 - below / below[-1]) + self._prior)
                lines = np.moveaxis(table, axis, -1)
                table = np.moveaxis((lines * roots).cumsum(-1) / spreads, -1, axis)
        left, _, right = np.linalg.svd(table, full_matrices=False)
        for axis, loadings in enumerate([left[:, 0], right[0]]):
            if not self._sides[axis].is_ordered:
                orders[axis] = np.argsort(loadings / np.sqrt(masses[axis]))
        return orders


def _corner_sums(tables: np.ndarray, halves: Sequence[int]) -> np.ndarray:
    """For each table and each two edges, the sum over the corner on these sides of them."""
    for axis, half in enumerate(halves, 1):
        below = np.moveaxis(tables, axis, 0).cumsum(axis=0)
        tables = np.moveaxis(below[:-1] if half < 0 else below[-1] - below[:-1], 0, axis)
    return tables


def _codes_inside(side: _Side, order: np.ndarray, edge: int, half: int) -> np.ndarray:
    return np.isin(side.cell_of, order[: edge + 1] if half < 0 else order[edge + 1 :])
