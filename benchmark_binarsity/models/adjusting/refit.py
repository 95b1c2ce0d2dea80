"""Refitting a model's other effects around those that were set by hand.

It minimises the loss plus the penalty's tangent at the original fit. There, the penalty's slope is
minus the loss's, so it is known for every family, and with no edit the original is the optimum.
For total variation the tangent is the penalty itself, as long as no step changes its sign.

The fit's own solvers can neither hold one region of a chain nor take that linear term. So this is
accelerated projected gradient descent on the regions' effects, with the same kernels for the loss.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy import optimize
from sklearn.exceptions import ConvergenceWarning

from ...core.design import Design
from ...core.losses import Softmax, fill_joint_derivatives
from ..fitted.adjustment import Change
from ..fitted.model import FittedModel
from ..fitted.output import Output
from ..fitting.balance import row_scores
from ..fitting.rows import Rows
from .monotone import least_steps
from .terms import FlatTerm, flat_terms, tied_regions, with_values

# It stops when a step has shrunk to this share of the first, which takes some hundreds of steps.
TOLERANCE, MAX_STEPS = 1e-8, 20_000
# A smooth curve's change is averaged over about this share of its bins. Bin by bin, it would follow
# the chance overlap of each with the edited rows, and the curve would turn ragged.
SMOOTHING_WINDOW = 1 / 24
# With more effects than this, a small model's pair may have rectangles that overlap. An effect of
# its own for the overlap would be one more rectangle.
MOST_FREE_IN_RECTANGLES = 3


@dataclass(frozen=True)
class _Block:
    """One term's regions, as unknowns."""

    term: FlatTerm
    regions: list[np.ndarray]
    is_edited: np.ndarray
    is_held: np.ndarray
    original: np.ndarray  # each region's effect in the original fit
    n_ordered: int  # how many of the first regions form a chain
    direction: int
    floors: np.ndarray  # direction × effect − floor may not fall along the chain

    @property
    def values(self) -> np.ndarray:
        return self.term.values[[codes[0] for codes in self.regions]]

    def project(self, values: np.ndarray, weights: np.ndarray) -> None:
        """Moves the free regions, in place, to the nearest values that keep the constraint."""
        n = self.n_ordered
        rising = self.direction * values[:n] - self.floors
        for before, after in pairwise([-1, *np.flatnonzero(self.is_held[:n]), n]):
            if (span := slice(before + 1, after)).start < after:
                fitted = optimize.isotonic_regression(rising[span], weights=weights[span]).x
                low = rising[before] if before >= 0 else -np.inf
                high = rising[after] if after < n else np.inf
                # Two held regions may break the constraint between them, which nothing can mend.
                fitted = fitted.clip(low, high) if low <= high else fitted
                values[span] = self.direction * (fitted + self.floors[span])


def refitted(
    model: FittedModel,
    original: FittedModel,
    changes: Sequence[Change],
    rows: Rows,
    codes: Design,
    directions: np.ndarray,
) -> FittedModel:
    """`changes` are all that were ever made to the original, whose training rows these are."""
    # An output with no edit goes back to its fit, from which rebalancing may have shifted it.
    outputs, edited = list(original.outputs), sorted({change.output for change in changes})
    is_joint = isinstance(model.loss, Softmax)
    for numbers in [range(len(outputs))] if is_joint and edited else [[k] for k in edited]:
        own = [change for change in changes if change.output in numbers]
        blocks = [_blocks(model, original, k, own, directions) for k in numbers]
        problem = _Refit(model, original, list(numbers), blocks, rows, codes)
        for number, output in zip(numbers, problem.outputs(_minimise(problem)), strict=True):
            outputs[number] = output
    return replace(model, outputs=tuple(outputs))


def _blocks(
    model: FittedModel,
    original: FittedModel,
    number: int,
    changes: Sequence[Change],
    directions: np.ndarray,
) -> list[_Block]:
    """The terms that can move. One that is not in use has a single region, and so cannot."""
    output, blocks = model.outputs[number], []
    assert model.bases is not None
    bound = {index for change in changes for index in change.features}
    bound.update(np.flatnonzero(directions).tolist())
    terms = flat_terms(model, number), flat_terms(original, number), model.bases[number]
    for term, fitted, base in zip(*terms, strict=True):
        regions, index, n_ordered = tied_regions(model, term), term.features[0], 0
        if term.pair is not None:
            # A pair could undo an edit to one of its features, or break that feature's constraint.
            if bound.intersection(term.features):
                continue
            if model.family == "small" and len(regions) > MOST_FREE_IN_RECTANGLES:
                continue
        elif (feature := model.binning.features[index]).is_ordered:
            n_ordered = sum(codes[0] < feature.n_bins for codes in regions)
        edited = [code for each in changes if each.features == term.features for code in each.codes]
        is_edited = np.array([np.isin(codes, edited).any() for codes in regions])
        is_held = is_edited.copy()
        # An edit means something only against a region that stays, since the intercept is free.
        if edited and base not in edited:
            is_held |= [base in codes for codes in regions]
        elif edited:
            is_held[np.argmax([term.counts[codes].sum() for codes in regions] * ~is_edited)] = True
        firsts = np.array([codes[0] for codes in regions])
        direction, floors = directions[index] if n_ordered else 0, np.zeros(n_ordered)
        if direction:
            least = least_steps(model, output, index, direction)
            floors[1:] = least[firsts[1:n_ordered] - 1].cumsum()
        if len(regions) > 1 and not is_held.all():
            parts = is_edited, is_held, fitted.values[firsts], n_ordered, direction, floors
            blocks.append(_Block(term, regions, *parts))
    return blocks


class _Refit:
    """The unknowns are, for each output, the intercept's change and then its blocks' effects."""

    def __init__(
        self,
        model: FittedModel,
        original: FittedModel,
        numbers: list[int],
        blocks: list[list[_Block]],
        rows: Rows,
        codes: Design,
    ) -> None:
        self.model, self.numbers, self.blocks = model, numbers, blocks
        self.targets = np.array([rows.target(k) for k in numbers], float)
        self.weights = rows.row_weights if rows.loss_weights is None else rows.loss_weights
        self.scores = row_scores(model, rows, codes)[numbers]
        self.designs = [_design(own, codes) for own in blocks]
        self.splits = np.cumsum([design.n_coefs for design in self.designs])[:-1]
        self.spans: list[tuple[_Block, slice]] = []
        for own, design, first in zip(blocks, self.designs, [0, *self.splits], strict=True):
            spans = (slice(*ends) for ends in pairwise(first + design.starts[1:]))
            self.spans += zip(own, spans, strict=True)
        slopes, curvatures = self._derivatives(row_scores(original, rows, codes)[numbers])
        # With one metric for all the classes of a softmax, their changes sum to zero.
        curvatures[:] = curvatures.mean(axis=0)
        self.shrinkage, self.metric = -self._summed(slopes), self._summed(curvatures)
        # A cell may be empty, and in a Cox model a region's rows may never have been at risk.
        self.metric = self.metric.clip(1e-12 * self.metric.max())
        self.start, self.original = np.zeros((2, len(self.metric)))
        self.is_free, self.ties = np.ones(len(self.metric), bool), np.zeros(len(self.metric) - 1)
        for block, span in self.spans:
            self.start[span], self.original[span] = block.values, block.original
            self.is_free[span] = ~block.is_held
            if model.family == "smooth" and (n := block.n_ordered) > 1:
                strength = (SMOOTHING_WINDOW * n) ** 2 * self.metric[span][:n].mean()
                is_tied = ~(block.is_edited[: n - 1] | block.is_edited[1:n])
                self.ties[span.start : span.start + n - 1] = strength * is_tied
        self.metric += np.append(self.ties, 0) + np.append(0, self.ties)

    def _derivatives(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        slopes, curvatures = np.empty_like(scores), np.empty_like(scores)
        loss = self.model.loss.for_kernels
        fill_joint_derivatives(loss, self.targets, scores, self.weights, slopes, curvatures)
        return slopes, curvatures

    def _summed(self, values: np.ndarray) -> np.ndarray:
        pairs = zip(self.designs, values, strict=True)
        return np.concatenate([design.histogram(own) for design, own in pairs])

    def gradient(self, point: np.ndarray) -> np.ndarray:
        moves = zip(self.designs, np.split(point - self.start, self.splits), strict=True)
        scores = self.scores + [design.scores(move, 0.0) for design, move in moves]
        roughness = np.diff(self.ties * np.diff(point - self.original), prepend=0, append=0)
        slopes = self._summed(self._derivatives(scores)[0]) + self.shrinkage - roughness
        return np.where(self.is_free, slopes, 0.0)

    def projected(self, point: np.ndarray) -> np.ndarray:
        point = np.where(self.is_free, point, self.start)
        for block, span in self.spans:
            if block.direction:
                block.project(point[span], self.metric[span])
        return point

    def outputs(self, point: np.ndarray) -> list[Output]:
        """Terms with no edit keep their mean, which is what an unseen level gets."""
        outputs = []
        parts = self.numbers, self.blocks, self.designs, np.split(point, self.splits)
        for number, blocks, design, own in zip(*parts, strict=True):
            output, terms = self.model.outputs[number], flat_terms(self.model, number)
            tables, shift = {term.features: term.values for term in terms}, own[0]
            for block, values in zip(blocks, np.split(own, design.starts[1:])[1:-1], strict=True):
                if not block.is_held.any():
                    sizes = [block.term.counts[codes].sum() for codes in block.regions]
                    drift = np.average(values - block.values, weights=sizes)
                    values, shift = values - drift, shift + drift
                for codes, value in zip(block.regions, values, strict=True):
                    tables[block.term.features][codes] = value
            intercept = 0.0 if self.model.loss.needs_all_rows else output.intercept + shift
            outputs.append(replace(with_values(output, terms), intercept=float(intercept)))
        return outputs


def _design(blocks: list[_Block], codes: Design) -> Design:
    """The intercept's column, and each row's region in each block."""
    design = Design.empty([1, *(len(block.regions) for block in blocks)], codes.n_rows)
    design.column(0)[:] = 0
    for position, block in enumerate(blocks, 1):
        numbers = np.zeros(len(block.term.values), int)
        for number, own in enumerate(block.regions):
            numbers[own] = number
        design.column(position)[:] = numbers[block.term.row_codes(codes)]
    return design


def _minimise(problem: _Refit) -> np.ndarray:
    """FISTA in the metric of the regions' curvatures, with backtracking and restarts."""
    metric = problem.metric
    point = ahead = problem.projected(problem.start)
    slopes, stiffness, n_since_restart, goal = problem.gradient(ahead), 1.0, 0, None
    for _ in range(MAX_STEPS):
        trial = problem.projected(ahead - slopes / (stiffness * metric))
        step = trial - ahead
        length = metric @ step**2
        # The second term ends a refit that starts at its optimum, where steps are round-off.
        if stiffness**2 * length <= max(goal or 0.0, 1e-26 * metric @ (1 + trial**2)):
            return trial
        with np.errstate(invalid="ignore", over="ignore"):
            is_safe = (problem.gradient(trial) - slopes) @ step <= stiffness * length
        if not is_safe:
            stiffness *= 2
            continue
        goal = goal or TOLERANCE**2 * stiffness**2 * min(length, metric.sum() / stiffness**2)
        n_since_restart = 0 if (metric * step) @ (trial - point) < 0 else n_since_restart + 1
        momentum = n_since_restart / (n_since_restart + 3)
        point, ahead = trial, trial + momentum * (trial - point)
        slopes = problem.gradient(ahead)
        stiffness *= 0.95  # A large edit makes the loss steeper at the start than at the end.
    message = f"The refit did not converge in {MAX_STEPS:,} steps. The edits hold all the same."
    warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return point
