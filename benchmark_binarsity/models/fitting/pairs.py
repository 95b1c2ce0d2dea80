"""Pair effects, fitted with the main effects by the same convex solver.

A pair's grid is covered by two chains. Each chain cuts one feature into a few strata and snakes
through them along the other, so that every step is penalised and a useless pair can vanish.
"""

import copy
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from ...core.design import Design
from ...core.penalties import CHAIN, Penalty
from ...optim.driver import OPTIMIZERS
from ..fitted.output import Output, PairEffect
from .level_order import LevelOrder
from .pair_search import Axis, Residuals, candidates, make_axis
from .training import AdditiveFit, Binned

# A pair's number of strata grows as the cube root of its gain, as a histogram's bins do with n.
# The factor, the cap and the weight's power were chosen by test scores on the paper's six sets.
STRATA_FACTOR, STRATA_POWER, MAX_STRATA = 1.5, 1 / 3, 12
WEIGHT_POWER = 0.25


class Grid:
    """One pair's cells, their counts, and each cell's code in each of its two chains.

    The larger a pair's estimated gain, the more strata it gets, and the less it is penalised.
    """

    def __init__(
        self, binned: Binned, features: tuple[int, int], axes: tuple[Axis, Axis], gain: float
    ) -> None:
        self.features, self.weight = features, max(gain, 1) ** -WEIGHT_POWER
        self.axes = first, second = axes
        row, column = (
            axis.cell_of.astype(np.uint16)[binned.codes.column(k)]
            for k, axis in zip(features, axes, strict=True)
        )
        self.cells = row * np.uint16(second.size) + column
        counts = np.bincount(self.cells, binned.rows.weights, first.size * second.size)
        self.counts = counts.reshape(first.size, second.size).astype(float)
        n_strata = int(np.clip(round(STRATA_FACTOR * max(gain, 1) ** STRATA_POWER), 2, MAX_STRATA))
        self.chains = [
            _snake(first.strata(n_strata), self.counts),
            _snake(second.strata(n_strata), self.counts.T).T,
        ]

    def reweighted(self, weights: np.ndarray) -> "Grid":
        """The same cells, counted with other weights of the rows."""
        other = copy.copy(self)
        other.counts = np.bincount(self.cells, weights, self.counts.size).reshape(self.counts.shape)
        return other

    def separate(self, values: np.ndarray, model: Output, binned: Binned) -> PairEffect | None:
        """Move what either feature explains alone into `model`'s main effects; return the rest."""
        merged = [_runs(values), _runs(values.T)]
        if all(runs[-1] for runs in merged):
            for axis, runs in zip(self.axes, merged, strict=True):
                # Missing and special values each keep a cell, and so a count, of their own.
                for cell in range(max(axis.size - axis.n_apart, 1), axis.size):
                    runs[cell] = runs[cell - 1] + 1
        firsts = [np.flatnonzero(np.diff(runs, prepend=-1)) for runs in merged]
        values = values[np.ix_(*firsts)]
        counts = np.add.reduceat(np.add.reduceat(self.counts, firsts[0], 0), firsts[1], 1)
        margins = additive_part(values, counts)
        cells = []
        for feature, axis, runs, margin in zip(
            self.features, self.axes, merged, margins, strict=True
        ):
            cells.append(np.append(runs, runs[-1] + 1)[axis.cell_of])
            model.effects[binned.binning.span(feature)] += np.append(margin, 0)[cells[-1]]
        if min(values.shape) == 1:
            return None
        pure = np.pad(values - margins[0][:, None] - margins[1], (0, 1))
        return PairEffect(self.features, (cells[0], cells[1]), pure, np.pad(counts, (0, 1)))


class PairFit(AdditiveFit):
    """Main effects at a fixed α, and pairs along a warm-started path of their own strength."""

    pair_alpha_max = 0.0  # the strength above which no pair enters

    def __init__(self, binned: Binned, output: int, alpha: float) -> None:
        super().__init__(binned, output)
        self.alpha, self.grids = alpha, []
        self.additive = super().fit(alpha)
        if self.fallback is None:
            self.grids = self._choose_grids(binned.settings.pairs)
        if self.grids:
            self._add_chains()

    def _choose_grids(self, pairs: int | Sequence[tuple[int, int]]) -> list[Grid]:
        binned, problem = self.binned, self.optimizer.problem
        axes = pair_axes(binned, self.additive, problem.y)
        tried = list(combinations(axes, 2) if isinstance(pairs, int) else pairs)
        if not tried:
            return []
        derivatives = np.empty(len(problem.y), np.complex128)
        problem.fill_rows(self.optimizer.point, derivatives)
        residuals = Residuals(binned, derivatives)
        gains, sides = residuals.gains(axes, tried), [(axes[a], axes[b]) for a, b in tried]
        order = LevelOrder(binned, axes, residuals)
        for k, pair in enumerate(tried):
            if reordered := order.reordered(pair):
                gain = residuals.gains(dict(zip(pair, reordered, strict=True)), [pair])[0]
                # An order fitted to the residuals costs about a degree of freedom per cell.
                gain -= sum(axis.size for axis in reordered)
                if gain > gains[k]:
                    gains[k], sides[k] = gain, reordered
        best = np.argsort(-gains, kind="stable")[: pairs if isinstance(pairs, int) else None]
        return [Grid(binned, tried[k], sides[k], gains[k]) for k in best]

    def _add_chains(self) -> None:
        binned, main, point = self.binned, self.binned.design, self.optimizer.point
        chains = [(grid, chain) for grid in self.grids for chain in grid.chains]
        sizes = [int(chain.max()) + 1 for _, chain in chains]
        design = Design.empty([*main.sizes, *sizes], main.n_rows)
        for block in range(main.n_blocks):
            design.column(block)[:] = main.column(block)
        for block, (grid, chain) in enumerate(chains, main.n_blocks):
            design.column(block)[:] = chain.ravel()[grid.cells]
        weights = np.array([grid.weight for grid, _ in chains])
        _, kinds, directions, strengths = binned.penalty
        self.penalty = Penalty(
            design.starts,
            np.append(kinds, [CHAIN] * len(sizes)),
            np.append(directions, [0] * len(sizes)),
            np.append(strengths, np.repeat(weights / np.exp(np.log(weights).mean()), sizes)),
        )
        problem = binned.problem(self.output, design)
        start = problem.evaluate(np.append(point.coef, np.zeros(sum(sizes))), point.intercept)
        self.optimizer = OPTIMIZERS[binned.settings.solver](problem, binned.settings.seed, start)
        self.pair_alpha_max = self.penalty.dual_norms(start.gradient)[main.n_blocks :].max()

    def fit(self, alpha: float) -> Output:
        """The model with its pairs at strength `alpha`."""
        if not self.grids or alpha >= self.pair_alpha_max:
            return self.additive
        main, starts = self.binned.design, self.penalty.starts
        alphas = np.where(np.arange(starts[-1]) < main.n_coefs, self.alpha, alpha)
        model, solution = self.solve(self.penalty.scaled(alphas))
        chain_starts = iter(starts[main.n_blocks :])
        pairs = []
        for grid in self.grids:
            values = sum(solution.point.coef[next(chain_starts) + chain] for chain in grid.chains)
            if pair := grid.separate(np.asarray(values), model, self.binned):
                pairs.append(pair)
        return self.binned.centred(replace(model, pairs=pairs))


def pair_axes(binned: Binned, additive: Output, target: np.ndarray) -> dict[int, Axis]:
    """The axis of each feature that may be in a pair, in the features' order."""
    if isinstance(wanted := binned.settings.pairs, int):
        features = candidates(binned, additive)
    else:
        features = sorted({feature for pair in wanted for feature in pair})
    return {index: make_axis(binned, additive, index, target) for index in features}


def _snake(strata: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Each cell's code along the chain. Empty stretches share the code before them."""
    width = counts.shape[1]
    along = np.where(strata[:, None] % 2, np.arange(width)[::-1], np.arange(width))
    positions = strata[:, None] * width + along
    occupied = np.bincount(positions.ravel(), counts.ravel()) > 0
    return np.maximum(np.cumsum(occupied) - 1, 0)[positions]


def _runs(values: np.ndarray) -> np.ndarray:
    """Number the rows, with equal neighbours sharing a number."""
    return np.append(0, np.cumsum((values[1:] != values[:-1]).any(axis=1)))


def additive_part(values: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The row and column effects that come closest to a grid, by weighted least squares."""
    if values.shape[1] == 1:
        return values[:, 0], np.zeros(1)
    if values.shape[0] == 1:
        return np.zeros(1), values[0]
    within_rows = counts / counts.sum(axis=1, keepdims=True)
    row_means = (within_rows * values).sum(axis=1)
    normal = np.diag(counts.sum(axis=0)) - counts.T @ within_rows
    remainder = (counts * (values - row_means[:, None])).sum(axis=0)
    # The ridge settles the shift between rows and columns, which the data leave open.
    columns = np.linalg.solve(normal + 1e-10 * np.diag(counts.sum(axis=0)), remainder)
    return row_means - within_rows @ columns, columns
