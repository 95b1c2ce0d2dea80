"""The convex problem of a smooth fit, with its monotone constraints and its certificate."""

from collections.abc import Sequence

import numpy as np

from ...core.design import Design
from ...core.losses import Loss
from .descent import MAX_BACKTRACKS, descend
from .parts import Layout, Part, collect, expand
from .passes import State, Targets, derive, histogram
from .prior import Prior

# The gap is checked, and the preconditioner renewed, after each run of this many iterations. Under
# constraints, runs are shorter, since each also chooses the active set of jumps that stay at zero.
RUN_LENGTH, CONSTRAINED_RUN_LENGTH = 30, 10
# In a long solve, runs grow to this many times that.
LONGEST_RUN = 8
# Multiplying a jump's prior variance by this keeps it at zero.
FROZEN_VARIANCE = 1e-30
MAX_INTERCEPT_STEPS = 20


class SmoothProblem:
    """The summed loss of tables that are sums of parts, plus a `Prior` on their coefficients.

    Each row stands for `counts` observations, by default one, and the weights average 1 over those.
    """

    def __init__(
        self,
        design: Design,
        parts: Sequence[Part],
        loss: Loss,
        targets: Targets,
        offset: np.ndarray | None = None,
        counts: np.ndarray | None = None,
        n_threads: int = 1,
    ) -> None:
        self.design, self.parts, self.layout = design, list(parts), Layout.of(parts, design)
        self.loss, self.targets, self.offset = loss, targets, offset
        self.n_threads = n_threads
        self.counts = np.ones(design.n_rows) if counts is None else counts
        self.directions = np.repeat([part.direction for part in parts], self.layout.sizes)
        self._is_constrained = self.directions.any()

    def with_parts(self, design: Design, parts: Sequence[Part]) -> "SmoothProblem":
        per_row = self.targets, self.offset, self.counts
        return SmoothProblem(design, parts, self.loss, *per_row, self.n_threads)

    def take(self, rows: np.ndarray) -> "SmoothProblem":
        loss, y, weights = self.targets
        targets = Targets(loss, np.array([self.loss.subset(own, rows) for own in y]), weights[rows])
        per_row = targets, None if self.offset is None else self.offset[rows], self.counts[rows]
        return SmoothProblem(
            self.design.take(rows), self.parts, self.loss, *per_row, self.n_threads
        )

    def null(self) -> State:
        """The intercept-only fit."""
        _, y, weights = self.targets
        intercept = self.loss.null_intercepts(y, weights, self.offset)
        return self.state_at(np.zeros((len(y), len(self.directions))), intercept)

    def state_at(self, coef: np.ndarray, intercept: np.ndarray) -> State:
        lines = zip(self.tables(coef), intercept, strict=True)
        scores = np.array([self.design.scores(tables, shift) for tables, shift in lines])
        state = State.at(coef, intercept, scores if self.offset is None else scores + self.offset)
        derive(self.targets, state, self.n_threads)
        return state

    def tables(self, coef: np.ndarray) -> np.ndarray:
        tables = np.empty((len(coef), self.design.n_coefs))
        for own, out in zip(coef, tables, strict=True):
            expand(self.layout, own, out)
        return tables

    def pulled_back(self, rows: np.ndarray) -> np.ndarray:
        """The gradient in the coefficients, given that in the rows' scores."""
        gradient = np.empty((len(rows), len(self.directions)))
        for slopes, out in zip(rows, gradient, strict=True):
            collect(self.layout, self.histogram(slopes), out, True)
        return gradient

    def histogram(self, values: np.ndarray) -> np.ndarray:
        totals = np.zeros(self.design.n_coefs)
        histogram(self.design, values, totals, self.n_threads)
        return totals

    def mean_curvature(self, state: State) -> float:
        return float(state.curvatures.mean(axis=0).sum() / self.counts.sum())

    def half_deviance(self, state: State) -> float:
        """Summed over the rows."""
        _, y, weights = self.targets
        return (
            derive(self.targets, state, self.n_threads)[0]
            - self.loss.saturated(y[0], weights) * weights.sum()
        )

    def improve(
        self, state: State, prior: Prior, n_steps: int, goal: float
    ) -> tuple[int, np.ndarray]:
        """As `descend`. Under constraints, it is a step of projected Newton."""
        fixed = self.design, self.layout, self.targets
        if not self._is_constrained:
            return descend(*fixed, prior, state, n_steps, goal, self.n_threads)
        gradient = self.pulled_back(state.slopes - _intercept_part(state))[0]
        is_frozen = (state.coef[0] == 0) & (self.directions * gradient > 0)
        frozen = prior._replace(variance=np.where(is_frozen, FROZEN_VARIANCE, 1) * prior.variance)
        free = state.copy()
        result = descend(*fixed, frozen, free, n_steps, goal, self.n_threads)
        free.coef[:, is_frozen] = 0
        self._project(state, free, prior)
        return result

    def _project(self, state: State, free: State, prior: Prior) -> None:
        """Move `state` towards `free`, with jumps stopped at zero, as far as that gains."""
        before = derive(self.targets, state, self.n_threads)[0] + prior.value(state.coef)
        counts = self.design.histogram(state.curvatures[0]) / state.curvatures[0].sum()
        for length in 0.5 ** np.arange(MAX_BACKTRACKS):
            unbound = state.coef + length * (free.coef - state.coef)
            coef = np.where(self.directions * unbound < 0, 0, unbound)
            intercept = state.intercept + length * (free.intercept - state.intercept)
            # Stopping a jump shifts all that follows it, which the intercept takes back.
            trial = self.state_at(coef, intercept + self.tables(unbound - coef) @ counts)
            if derive(self.targets, trial)[0] + prior.value(coef) <= before + 1e-13 * abs(before):
                for old, new in zip(state, trial, strict=True):
                    old[:] = new
                return

    def approach(self, state: State, prior: Prior, goal: float, max_steps: int) -> None:
        """A fit that is close enough to be validated, and is not certified."""
        for _ in range(0, max_steps, self._run_length):
            n_steps = self.improve(state, prior, self._run_length, goal)[0]
            if n_steps < (1 if self._is_constrained else self._run_length):
                return

    def solve(self, state: State, prior: Prior, goal: float, max_steps: int) -> tuple[float, int]:
        """Iterate until the gap is at most `goal`. Returns the gap and the iterations."""
        n_done, square_goal, length = 0, goal, self._run_length
        while (gap := self.gap(state, prior)) > goal and n_done < max_steps:
            square_goal /= 10
            n_steps = min(length, max_steps - n_done)
            n_done += max(self.improve(state, prior, n_steps, square_goal)[0], 1)
            # A restart forgets the directions so far, which an ill-conditioned problem needs most.
            length = min(round(1.5 * length), LONGEST_RUN * self._run_length)
        return gap, n_done

    @property
    def _run_length(self) -> int:
        return CONSTRAINED_RUN_LENGTH if self._is_constrained else RUN_LENGTH

    def gap(self, state: State, prior: Prior) -> float:
        """The duality gap. It first moves the state's intercepts to their optimum.

        The dual point is the residuals, which then sum to zero, scaled to be within every cap.
        """
        self._fit_intercepts(state)
        deviance, pearson = (
            self.half_deviance(state),
            derive(self.targets, state, self.n_threads)[1],
        )
        gradient = self.pulled_back(state.slopes)
        # A gradient that pushes a jump against its constraint is absorbed by the multiplier.
        norms = np.linalg.norm(np.where(self.directions * gradient > 0, 0, gradient), axis=0)
        scale = 1 / max(1.0, (norms / prior.cap).max())
        divergence = np.fmin(
            self.loss.divergence_bound((1 - scale) ** 2 * pearson, 0.0), (1 - scale) * deviance
        )
        penalty, conjugate = prior.value(state.coef), prior.variance @ (scale * norms) ** 2 / 2
        gap = divergence + penalty + conjugate + scale * np.vdot(gradient, state.coef)
        # Zero is always a feasible dual point, so the gap is at most the objective.
        return float(max(np.fmin(gap, deviance + penalty), 0.0))

    def _fit_intercepts(self, state: State) -> None:
        _, y, weights = self.targets
        for _ in range(0 if self.loss.needs_all_rows else MAX_INTERCEPT_STEPS):
            derive(self.targets, state, self.n_threads)
            slopes, hessian = state.slopes.sum(axis=1), np.diag(state.curvatures.sum(axis=1))
            if (np.abs(slopes) <= 1e-13 * np.abs(state.slopes).sum()).all():
                return
            if len(y) > 1:
                masses = state.slopes + weights * y
                hessian = np.diag(masses.sum(axis=1)) - (masses / weights) @ masses.T
            shifts = np.linalg.lstsq(hessian, -slopes, rcond=1e-12)[0]
            state.intercept[:] += shifts
            state.scores[:] += shifts[:, None]


def _intercept_part(state: State) -> np.ndarray:
    """What a Newton step of the intercept would take from the rows' slopes."""
    return state.curvatures * (state.slopes.sum() / state.curvatures.sum())
