"""A local search for one output's cuts: add one, drop one, or swap one for another.

Newton's quadratic model proposes a move, and the true objective decides. As in the extended BIC,
that objective includes the log of the number of ways in which the cuts could have been chosen. Some
split of many rare levels always fits a little better, and this makes it have to gain more.
"""

from dataclasses import dataclass, replace

import numpy as np

from . import cut_moves
from .cut_fit import CutFitter, Cuts
from .cut_moves import MAY_ADD, MAY_MOVE, MAY_REPLACE, CurrentCuts, Tails

# A cut must gain this multiple of the log of the number of ways in which it could have been chosen,
# in log-likelihood. A larger value keeps more cuts out. From about two thirds on, no split of pure
# noise pays. On real tables, 0.5 to 1 did about equally well, and 0.3 did up to 1% worse.
SELECTION_PENALTY = 0.65
# Levels are sorted by their mean residual, shrunk as if each had this many more observations with
# a residual of zero. Values from 1 to 25 did equally well on real tables.
PRIOR_ROWS = 5
# At most this many proposals are tried on the true loss, which can gain less than Newton's model.
MAX_TRIES = 3
# The Hessian is measured again once the rows' curvatures have moved by about this share.
MAX_DRIFT = 0.15


@dataclass(frozen=True)
class Limits:
    max_features: float = np.inf
    max_regions: float = np.inf


class CutSearch:
    """Holds the current model, as `cuts`, and proposes its neighbours.

    `n_rows` converts the mean loss to the summed loss. Gains below `tolerance` are ignored. Where
    a method takes `shared`, those are the features that other outputs, or rectangles, already use.
    """

    def __init__(
        self,
        fitter: CutFitter,
        limits: Limits,
        n_rows: float,
        n_observations: float,
        tolerance: float,
    ) -> None:
        self.fitter, self.limits, self.tolerance = fitter, limits, tolerance
        self.n_rows, self._n_observations = n_rows, n_observations
        self.cuts = fitter.smallest()
        self._summarised: Cuts | None = None
        self.refresh()

    def refresh(self) -> None:
        """Update the dispersion and the Hessian. Earlier gains are then on another scale."""
        cuts, problem = self.cuts, self.fitter.problem
        # The selection penalty, converted from log-likelihood to the units of the mean loss.
        self.price = SELECTION_PENALTY * (problem.dispersion(cuts.point) / self.n_rows)
        if len(cuts):
            moved = np.abs(cuts.point.curvature - cuts.cross_sums[0])
            drifts = np.add.reduceat(moved, problem.design.starts[:-1])
            if drifts.max() > MAX_DRIFT * cuts.point.intercept_curvature:
                self.cuts = self.fitter.with_exact_hessian(cuts)

    def features(self) -> np.ndarray:
        """The feature of each cut."""
        return self.fitter.blocks.features[self.fitter.block_of(self.cuts.places)]

    def features_in_use(self) -> set[int]:
        """Those that count towards `max_features` by their own cuts."""
        return self._summary()[1]

    def size(self, cuts: Cuts) -> int:
        return self._summary()[0] if cuts is self.cuts else int(self.fitter.jumps(cuts).sum())

    def _summary(self) -> tuple[int, set[int]]:
        """Kept until the cuts change, since each move of any class asks every class for these."""
        if self._summarised is not self.cuts:
            jumps, self._summarised = self.fitter.jumps(self.cuts), self.cuts
            self._known = int(jumps.sum()), set(self.features()[jumps == 1].tolist())
        return self._known

    def log_count(self, cuts: Cuts) -> float:
        """The log of the number of ways in which these cuts could have been chosen."""
        return cut_moves.log_model_count(self.fitter.blocks, cuts.places)[0]

    def gain(self, other: Cuts) -> float:
        """By how much another model is better than the current one."""
        cost = self.price * (self.log_count(other) - self.log_count(self.cuts))
        return self.fitter.objective(self.cuts) - self.fitter.objective(other) - cost

    def gain_a_jump(self, other: Cuts) -> float:
        """The gain, shared among the jumps that the other model has more or fewer."""
        return self.gain(other) / max(abs(self.size(other) - self.size(self.cuts)), 1)

    def larger(self, shared: set[int], most_jumps: float = np.inf) -> Cuts | None:
        """The model with the best further cut, or None if the limits allow none."""
        cuts, tails, _ = self._quadratic_model()
        gains, places = cut_moves.best_additions(
            self.fitter.blocks, tails, cuts.places, self._allowed_moves(shared), self.price
        )
        jumps = self.fitter.blocks.jumps
        of_each_size = (
            self._best_tried(cuts, np.where(jumps == size, gains, -np.inf), places, None, -np.inf)
            for size in range(1, int(min(jumps.max(), most_jumps)) + 1)
        )
        found = [each for each in of_each_size if each is not None]
        return found[0] if len(found) == 1 else max(found, key=self.gain_a_jump, default=None)

    def can_shrink(self) -> bool:
        return not self.fitter.is_given(self.cuts.places).all()

    def smaller(self) -> Cuts:
        """The model without the cut that adds least for its jumps."""
        cuts, fitter = self.cuts, self.fitter
        variances = np.linalg.inv(fitter.covariances(cuts)[0]).diagonal()
        savings = self.price * cut_moves.log_model_count(fitter.blocks, cuts.places)[1]
        losses = (cuts.steps**2 / (2 * variances) - savings) / fitter.jumps(cuts).clip(1)
        weakest = int(np.argmin(np.where(fitter.is_given(cuts.places), np.inf, losses)))
        return fitter.fit(cuts, self.tolerance / 2, weakest)

    def swap(self, shared: set[int]) -> None:
        """Swap cuts for better ones, until no swap improves the objective."""
        while len(self.cuts):
            cuts, tails, variances = self._quadratic_model()
            features = self.features()
            n_cuts = np.bincount(features, minlength=max(shared, default=0) + 1)
            n_cuts[list(shared)] = 0
            is_alone = (n_cuts[features] == 1) & (self.fitter.jumps(cuts) == 1)
            current = CurrentCuts(cuts.places, cuts.steps, variances, is_alone)
            gains, places, dropped = cut_moves.best_swaps(
                self.fitter.blocks, tails, current, self._allowed_moves(shared), self.price
            )
            if (better := self._best_tried(cuts, gains, places, dropped, self.tolerance)) is None:
                return
            self.cuts = better

    def _quadratic_model(self) -> tuple[Cuts, Tails, np.ndarray]:
        """The model with its levels sorted again, its `Tails`, and the variances of its steps."""
        fitter, point = self.fitter, self.cuts.point
        prior = PRIOR_ROWS * point.intercept_curvature / self._n_observations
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

    def _allowed_moves(self, shared: set[int]) -> np.ndarray:
        of_blocks = self.fitter.blocks.features
        n_cuts = np.bincount(self.features(), minlength=of_blocks.max() + 1)
        allowed = np.where(n_cuts + 1 < self.limits.max_regions, MAY_ADD, MAY_MOVE)
        allowed, in_use = allowed[of_blocks], self.features_in_use() | shared
        if len(in_use) >= self.limits.max_features:
            is_new = np.ones(len(n_cuts), bool)
            is_new[list(in_use)] = False
            allowed[is_new[of_blocks] & (self.fitter.blocks.jumps == 1)] = MAY_REPLACE
        return allowed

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
            is_better = fitter.objective(trial) < fitter.objective(cuts) - fitter.problem.roundoff
            if (is_better or dropped is not None) and (gain := self.gain(trial)) > least:
                best, least = trial, gain
        return best
