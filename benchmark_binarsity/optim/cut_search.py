"""A local search for one output's cuts: add one, drop one, or trade one for another.

Newton's quadratic model proposes a move, and the true objective decides. That objective charges
for the number of ways in which the cuts could have been chosen, so that a split of many rare
levels, which can always gain something, has to gain more.
"""

from dataclasses import dataclass, replace

import numpy as np

from . import cut_moves
from .cut_fit import CutFitter, Cuts
from .cut_moves import MAY_ADD, MAY_MOVE, MAY_REPLACE, Present, Tails

# Nats for each nat of choice. From about two thirds on, no split of pure noise pays, however many
# levels it has to choose from. On real tables, 0.5 to 1 did about as well, and 0.3 up to 1% worse.
CHOICE_PRICE = 0.65
# Levels are sorted by their residuals as if each had this many more rows with none. From 1 to
# 25, it made no difference on real tables.
PRIOR_ROWS = 5
# Proposals that are tried on the true loss, where it keeps falling short of the model.
MAX_TRIES = 3
# The Hessian is measured again once the rows' curvatures have moved by about this share.
MAX_DRIFT = 0.15


@dataclass(frozen=True)
class Limits:
    max_features: float = np.inf
    max_regions: float = np.inf


class CutSearch:
    """`n_rows` is how many rows the weights count for. Gains below `tolerance` are not pursued."""

    def __init__(self, fitter: CutFitter, limits: Limits, n_rows: float, tolerance: float) -> None:
        self.fitter, self.limits, self.n_rows, self.tolerance = fitter, limits, n_rows, tolerance
        self.cuts = fitter.smallest()
        self.refresh()

    def refresh(self) -> None:
        """Bring the noise level and the Hessian up to date. Values before and after differ."""
        cuts, problem = self.cuts, self.fitter.problem
        self.nat = problem.dispersion(cuts.point) / self.n_rows
        if len(cuts):
            moved = np.abs(cuts.point.curvature - cuts.crossed[0])
            drifts = np.add.reduceat(moved, problem.design.starts[:-1])
            if drifts.max() > MAX_DRIFT * cuts.point.intercept_curvature:
                self.cuts = self.fitter.remeasured(cuts)

    def features(self) -> np.ndarray:
        """Each cut's."""
        return self.fitter.blocks.features[self.fitter.block_of(self.cuts.places)]

    def choices(self, cuts: Cuts) -> float:
        return cut_moves.cut_choices(self.fitter.blocks, cuts.places)[0]

    def gain(self, other: Cuts) -> float:
        """By how much another model is better than the present one."""
        fitter, price = self.fitter, CHOICE_PRICE * self.nat
        charge = price * (self.choices(other) - self.choices(self.cuts))
        return fitter.objective(self.cuts) - fitter.objective(other) - charge

    def larger(self, elsewhere: set[int]) -> Cuts | None:
        """With the best further cut. Other outputs use the features `elsewhere`."""
        cuts, tails, _ = self._survey()
        rights, price = self._rights(elsewhere), CHOICE_PRICE * self.nat
        gains, places = cut_moves.best_additions(
            self.fitter.blocks, tails, cuts.places, rights, price
        )
        return self._best_tried(cuts, gains, places, None, -np.inf)

    def can_shrink(self) -> bool:
        return not self.fitter.is_given(self.cuts.places).all()

    def smaller(self) -> Cuts:
        cuts, fitter = self.cuts, self.fitter
        variances = np.linalg.inv(fitter.covariances(cuts)[0]).diagonal()
        savings = CHOICE_PRICE * self.nat * cut_moves.cut_choices(fitter.blocks, cuts.places)[1]
        losses = cuts.steps**2 / (2 * variances) - savings
        weakest = int(np.argmin(np.where(fitter.is_given(cuts.places), np.inf, losses)))
        return fitter.fit(cuts, self.tolerance / 2, weakest)

    def trade(self, elsewhere: set[int]) -> None:
        """Trade cuts for better ones, while that pays."""
        while len(self.cuts):
            cuts, tails, variances = self._survey()
            features = self.features()
            is_alone = (np.bincount(features)[features] == 1) & ~np.isin(features, list(elsewhere))
            present = Present(cuts.places, cuts.steps, variances, is_alone)
            gains, places, dropped = cut_moves.best_trades(
                self.fitter.blocks, tails, present, self._rights(elsewhere), CHOICE_PRICE * self.nat
            )
            if (better := self._best_tried(cuts, gains, places, dropped, self.tolerance)) is None:
                return
            self.cuts = better

    def _survey(self) -> tuple[Cuts, Tails, np.ndarray]:
        """The model with its levels sorted anew, what it says of each place, and its variances."""
        fitter, point = self.fitter, self.cuts.point
        prior = PRIOR_ROWS * point.intercept_curvature / self.n_rows
        keys = -point.gradient / (point.curvature + prior)
        order, is_open = cut_moves.sort_levels(
            fitter.blocks, self.cuts.order, self.cuts.places, keys
        )
        cuts = replace(self.cuts, order=order)
        hessian, between, curvatures = fitter.covariances(cuts)
        inverse = np.linalg.inv(hessian)
        responses = between.T @ inverse
        curvatures -= np.einsum("pc,cp->p", responses, between)
        slopes = fitter.tails(cuts, point.gradient)
        slopes -= responses @ (slopes[cuts.places] + fitter.ridges(cuts) * cuts.steps)
        shares = fitter.tails(cuts, fitter.blocks.shares)
        tails = Tails(slopes, curvatures.clip(0) + fitter.ridge, responses, shares, is_open)
        return cuts, tails, inverse.diagonal().copy()

    def _rights(self, elsewhere: set[int]) -> np.ndarray:
        of_blocks = self.fitter.blocks.features
        n_cuts = np.bincount(self.features(), minlength=of_blocks.max() + 1)
        rights = np.where(n_cuts + 1 < self.limits.max_regions, MAY_ADD, MAY_MOVE)
        is_used = n_cuts > 0
        is_used[list(elsewhere)] = True
        if is_used.sum() >= self.limits.max_features:
            rights[~is_used] = MAY_REPLACE
        return rights[of_blocks]

    def _best_tried(
        self,
        cuts: Cuts,
        gains: np.ndarray,
        places: np.ndarray,
        dropped: np.ndarray | None,
        least: float,
    ) -> Cuts | None:
        """The best of the blocks' proposals that gains more than `least`."""
        fitter, best = self.fitter, None
        for block in np.argsort(-gains, kind="stable")[:MAX_TRIES]:
            if gains[block] <= least + (best is not None) * self.tolerance:
                break
            without = None
            if dropped is not None:
                without = dropped[block] + (cuts.places[dropped[block]] > places[block])
            trial = fitter.fit(fitter.with_cut(cuts, places[block]), self.tolerance / 2, without)
            is_better = fitter.objective(trial) < fitter.objective(cuts) - fitter.problem.noise
            if self.gain(trial) > least and (is_better or dropped is not None):
                best, least = trial, self.gain(trial)
        return best
