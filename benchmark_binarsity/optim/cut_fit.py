"""Fitting the steps at fixed cuts: a ridge GLM with sign constraints, and its duality gap."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize

from ..core.design import Design
from ..core.elementary import dot
from ..core.jit import kernel
from ..core.problem import Point, Problem
from .cut_moves import Blocks, code_effects, tail_sums

MAX_ITER = 50
MAX_BACKTRACKS = 30
# If an iteration leaves more than this share of the expected gain, the Hessian is recomputed.
SLOW_RATIO = 0.25
# A cut that the user set gets this share of the ridge. It shrinks nothing visibly, but the duality
# gap needs a ridge above zero.
GIVEN_RIDGE = 1e-6


@dataclass(frozen=True)
class Cuts:
    """A model with few cuts. Its Hessian may lag: it uses the curvatures of an earlier model."""

    order: np.ndarray  # the codes, block by block
    places: np.ndarray  # each cut's position in `order`, increasing
    steps: np.ndarray  # the size of the jump at each cut
    point: Point
    row_curvature: np.ndarray
    # `row_curvature` summed by code: first over all the rows, then over those above each cut.
    cross_sums: np.ndarray

    def __len__(self) -> int:
        return len(self.places)


class CutFitter:
    """Minimises half the mean deviance plus ridge·‖steps‖²/2.

    The steps of special values get `special_ridge` instead.
    """

    def __init__(
        self, problem: Problem, blocks: Blocks, ridge: float, special_ridge: float = 0.0
    ) -> None:
        self.problem, self.blocks, self.ridge = problem, blocks, ridge
        self.special_ridge = special_ridge
        self.n_iter, self._has_given_cuts = 0, blocks.is_given.any()

    def smallest(self) -> Cuts:
        """The model with the cuts that the user set, and no others."""
        order, none = np.arange(self.problem.design.n_coefs), np.empty(0)
        places = np.setdiff1d(order[self.is_given(order)], self.blocks.starts)
        cuts = Cuts(order, places, np.zeros(len(places)), self.problem.null, none, none)
        cuts = self.with_exact_hessian(cuts)
        return self.fit(cuts, self.problem.roundoff) if len(cuts) else cuts

    def is_given(self, places: np.ndarray) -> np.ndarray:
        return self.blocks.is_given[self.block_of(places)]

    def ridges(self, cuts: Cuts) -> np.ndarray | float:
        if not self._has_given_cuts:
            return self.ridge
        ridges = self.ridge * np.where(self.is_given(cuts.places), GIVEN_RIDGE, 1)
        return np.where(self.jumps(cuts), ridges, self.special_ridge)

    def jumps(self, cuts: Cuts) -> np.ndarray:
        """What each cut counts for in the model's size."""
        return self.blocks.jumps[self.block_of(cuts.places)]

    def on_these_rows(self, cuts: Cuts) -> Cuts:
        """A model that was fitted to other rows with the same codes, evaluated on these."""
        point = self.problem.evaluate(cuts.point.coef, cuts.point.intercept)
        return self.with_exact_hessian(replace(cuts, point=point))

    def objective(self, cuts: Cuts) -> float:
        return cuts.point.loss + dot(self.ridges(cuts) * cuts.steps, cuts.steps) / 2

    def block_of(self, places: np.ndarray) -> np.ndarray:
        return self.blocks.starts.searchsorted(places, "right") - 1

    def tails(self, cuts: Cuts, values: np.ndarray) -> np.ndarray:
        return tail_sums(values[None], cuts.order, self.blocks.starts)[0]

    def with_exact_hessian(self, cuts: Cuts) -> Cuts:
        """The same model, with its exact Hessian."""
        rows = np.empty(self.problem.design.n_rows, np.complex128)
        self.problem.fill_rows(cuts.point, rows)
        row_curvature = rows.imag / self.problem.total_weight
        cross_sums = np.empty((len(cuts) + 1, len(cuts.order)))
        cross_sums[0] = cuts.point.curvature
        for cut, place in enumerate(cuts.places):
            so_far = replace(
                cuts, places=cuts.places[:cut], row_curvature=row_curvature, cross_sums=cross_sums
            )
            cross_sums[cut + 1] = self._cross_sums_at(so_far, place)
        return replace(cuts, row_curvature=row_curvature, cross_sums=cross_sums)

    def with_cut(self, cuts: Cuts, place: int) -> Cuts:
        """The same model, with one more cut whose step is zero."""
        at = int(cuts.places.searchsorted(place))
        return replace(
            cuts,
            places=_inserted(cuts.places, at, place),
            steps=_inserted(cuts.steps, at, 0.0),
            cross_sums=_inserted(cuts.cross_sums, at + 1, self._cross_sums_at(cuts, place)),
        )

    def _cross_sums_at(self, cuts: Cuts, place: int) -> np.ndarray:
        """A new cut's row of `cross_sums`. It starts from the nearer neighbour's, to save work."""
        block, at = self.block_of(place), cuts.places.searchsorted(place)  # type: ignore[arg-type]
        start, stop = self.blocks.starts[block : block + 2]
        has_left = at > 0 and cuts.places[at - 1] > start
        has_right = at < len(cuts) and cuts.places[at] < stop
        below = cuts.order[cuts.places[at - 1] if has_left else start : place]
        above = cuts.order[place : cuts.places[at] if has_right else stop]
        design, shares = self.problem.design, self.blocks.shares
        if shares[below].sum() < shares[above].sum():
            between = _histogram_where(design, block, below, cuts.row_curvature)
            return cuts.cross_sums[at if has_left else 0] - between
        between = _histogram_where(design, block, above, cuts.row_curvature)
        return between + cuts.cross_sums[at + 1] if has_right else between

    def covariances(self, cuts: Cuts) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Second derivatives, with the intercept profiled out.

        Returns the steps' Hessian, the cross terms of shape cuts × places, and the curvature of a
        new cut at each place.
        """
        tails = tail_sums(cuts.cross_sums, cuts.order, self.blocks.starts)
        masses, between = tails[0], tails[1:]
        between -= np.outer(masses[cuts.places] / masses[0], masses)
        hessian = between[:, cuts.places]
        hessian.flat[:: len(cuts) + 1] += self.ridges(cuts)
        return hessian, between, masses * (1 - masses / masses[0])

    def fit(self, cuts: Cuts, tolerance: float, without: ArrayLike | None = None) -> Cuts:
        """Newton steps, until one would gain less than `tolerance`.

        It first removes the cuts numbered in `without`, and at the end those whose step is zero.
        """
        hessian, gain = self.covariances(cuts)[0], np.inf
        if without is not None:
            cuts, hessian = self._dropped(cuts, hessian, without)
        for _ in range(MAX_ITER):
            slopes, before = self.slopes(cuts), gain
            steps = self._minimise_model(cuts, hessian, slopes)
            change = steps - cuts.steps
            gain = -dot(change, slopes + hessian @ change / 2)
            gain -= cuts.point.intercept_slope * cuts.point.intercept_step / 2
            if gain <= tolerance:
                break
            if gain > SLOW_RATIO * before:
                cuts, gain = self.with_exact_hessian(cuts), np.inf
                hessian = self.covariances(cuts)[0]
            elif (moved := self._line_search(cuts, steps)) is None:
                break
            else:
                cuts = moved
        return cuts if cuts.steps.all() else _keeping(cuts, cuts.steps != 0)

    def certified(self, cuts: Cuts, goal: float) -> tuple[Cuts, float]:
        """The fit to a duality gap of `goal`, or as near as rounding allows, and its gap."""
        tolerance = goal
        while (gap := self.gap(cuts)) > goal and tolerance > self.problem.roundoff**2:
            tolerance /= 100
            cuts = self.fit(cuts, tolerance)
        return cuts, gap

    def gap(self, cuts: Cuts) -> float:
        """As in `core.gap`. A ridge's conjugate is finite, so the dual point needs no scaling."""
        point, steps = cuts.point, cuts.steps
        slopes = self.tails(cuts, point.gradient)[cuts.places]
        signs = self.blocks.directions[self.block_of(cuts.places)]
        free_slopes = np.where(signs * slopes > 0, 0.0, slopes)
        ridges = self.ridges(cuts)
        of_ridge = np.square(ridges * steps + free_slopes) / (2 * ridges)
        of_ridge += (slopes - free_slopes) * steps
        shift = point.intercept_step
        of_loss = self.problem.loss.divergence_bound(-point.intercept_slope * shift, shift)
        return float(max(min(of_ridge.sum() + of_loss, self.objective(cuts)), 0.0))

    def slopes(self, cuts: Cuts) -> np.ndarray:
        return self.tails(cuts, cuts.point.gradient)[cuts.places] + self.ridges(cuts) * cuts.steps

    def _minimise_model(self, cuts: Cuts, hessian: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        steps = cuts.steps - np.linalg.solve(hessian, slopes)
        signs = self.blocks.directions[self.block_of(cuts.places)]
        if (signs * steps >= 0).all():
            return steps
        root = np.linalg.cholesky(hessian).T
        bounds = np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf)
        found = optimize.lsq_linear(root, root @ steps, bounds, "bvls", tol=1e-14)
        return np.where(found.active_mask, 0.0, found.x)

    def _dropped(
        self, cuts: Cuts, hessian: np.ndarray, numbers: ArrayLike
    ) -> tuple[Cuts, np.ndarray]:
        """Without some cuts, and with the others moved to make up for them."""
        is_kept = np.ones(len(cuts), bool)
        is_kept[np.asarray(numbers)] = False
        rest, reduced = _keeping(cuts, is_kept), hessian[np.ix_(is_kept, is_kept)]
        slopes = (self.slopes(cuts) - hessian @ (cuts.steps * ~is_kept))[is_kept]
        return self._moved(rest, self._minimise_model(rest, reduced, slopes), 1.0), reduced

    def _moved(self, cuts: Cuts, steps: np.ndarray, length: float) -> Cuts:
        point = cuts.point
        coef = code_effects(cuts.order, self.blocks.starts, cuts.places, steps)
        drift = dot(point.curvature, coef - point.coef) / point.intercept_curvature
        self.n_iter += 1
        point = self.problem.evaluate(coef, point.intercept + length * point.intercept_step - drift)
        return replace(cuts, steps=steps, point=point)

    def _line_search(self, cuts: Cuts, steps: np.ndarray) -> Cuts | None:
        length, limit = 1.0, self.objective(cuts) + self.problem.roundoff
        for _ in range(MAX_BACKTRACKS):
            trial = self._moved(cuts, (1 - length) * cuts.steps + length * steps, length)
            if self.objective(trial) <= limit:
                return trial
            length /= 2
        return None


def _inserted(values: np.ndarray, at: int, value: object) -> np.ndarray:
    return np.concatenate([values[:at], np.asarray(value)[None], values[at:]])


def _keeping(cuts: Cuts, is_kept: np.ndarray) -> Cuts:
    cross_sums = cuts.cross_sums[np.append(True, is_kept)]
    return replace(
        cuts, places=cuts.places[is_kept], steps=cuts.steps[is_kept], cross_sums=cross_sums
    )


@kernel(inline=True)
def _rows_where(codes: np.ndarray, is_wanted: np.ndarray) -> np.ndarray:
    rows, n_rows = np.empty(len(codes), np.uint32), 0
    for i in range(len(codes)):
        rows[n_rows] = i
        n_rows += is_wanted[codes[i]]
    return rows[:n_rows]


@kernel()
def _histogram_where(
    design: Design, block: int, codes: np.ndarray, values: np.ndarray
) -> np.ndarray:
    """The sums by code of the values of the rows that have one of a block's `codes`."""
    narrow, wide, slots, starts = design
    is_wanted = np.zeros(starts[-1], np.uint8)
    for code in codes:
        is_wanted[code] = 1
    is_wanted, slot = is_wanted[starts[block] :], slots[block]
    rows = (
        _rows_where(narrow[slot], is_wanted) if slot >= 0 else _rows_where(wide[~slot], is_wanted)
    )
    chosen, totals = values[rows], np.zeros(starts[-1])
    for other, slot in enumerate(slots):
        bins = totals[starts[other] :]
        if slot >= 0:
            column = narrow[slot]
            for i in range(len(rows)):
                bins[column[rows[i]]] += chosen[i]
        else:
            wide_column = wide[~slot]
            for i in range(len(rows)):
                bins[wide_column[rows[i]]] += chosen[i]
    return totals
