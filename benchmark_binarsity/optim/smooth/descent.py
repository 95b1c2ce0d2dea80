"""Nonlinear conjugate gradients, preconditioned by each part's own Hessian.

An iteration is two passes over the codes. On a small table, a run of them is one kernel. On a large
one, Python runs them, and shares each pass among threads.
"""

import numpy as np

from ...core.design import Design
from ...core.elementary import dot
from ...core.jit import kernel
from ...core.threads import row_ranges
from .parts import Layout, collect, expand, factorise, precondition
from .passes import State, Targets, derive, histogram, look_up
from .prior import Prior, huber

MAX_BACKTRACKS = 40
# Where a jump is a step, its penalty is linear. The line search still assumes this share of a
# ridge's curvature there, which keeps it from overshooting into the quadratic part.
STEP_CURVATURE = 0.1
# Where a class is nearly certain, this much curvature keeps the preconditioner finite.
MIN_MASS = 1e-12


def descend(
    design: Design,
    layout: Layout,
    targets: Targets,
    prior: Prior,
    state: State,
    n_steps: int,
    goal: float,
    n_threads: int = 1,
) -> tuple[int, np.ndarray]:
    """Iterate until the squared gradient, in the preconditioner's norm, is below `goal`.

    Returns the steps taken, and each coefficient's degrees of freedom, summed over the outputs.
    """
    run = _descend if len(row_ranges(design.n_rows)) == 1 else _descend.py_func
    with np.errstate(all="ignore"):  # as in a kernel
        return run(design, layout, targets, prior, state, n_steps, goal, n_threads)


@kernel(reorder=True)
def _descend(
    design: Design,
    layout: Layout,
    targets: Targets,
    prior: Prior,
    state: State,
    n_steps: int,
    goal: float,
    n_threads: int,
) -> tuple[int, np.ndarray]:
    """It also runs as plain Python, so every loop over coefficients is in a kernel of its own."""
    n_outputs, n_coefs = state.coef.shape
    tables = np.zeros(design.starts[-1])
    secant, freedom = np.empty(n_coefs), np.zeros(n_coefs)
    value = derive(targets, state, n_threads)[0] + huber(prior, state.coef, secant)
    masses, totals = np.full((n_outputs, len(tables)), MIN_MASS), np.empty(n_outputs)
    factors = []
    for k in range(n_outputs):
        histogram(design, state.curvatures[k], masses[k], n_threads)
        totals[k] = masses[k, : design.starts[1]].sum()
        factors.append(factorise(layout, masses[k], secant))
        _combine(freedom, 1.0, factors[k].freedom, 1.0)
    # The last column is the intercept's. Tables are taken about their means under `masses`,
    # which makes them orthogonal to it.
    shape = n_outputs, n_coefs + 1
    gradient, step, earlier, direction = (
        np.zeros(shape), np.zeros(shape), np.zeros(shape), np.zeros(shape),
    )  # fmt: skip
    shifts, changes = np.empty(n_outputs), np.empty_like(state.scores)
    earlier_square = np.inf
    for n_done in range(n_steps):
        step, earlier = earlier, step
        for k in range(n_outputs):
            gradient[k, -1] = slope = state.slopes[k].sum()
            _combine(tables, 0.0, masses[k], -slope / totals[k])
            histogram(design, state.slopes[k], tables, n_threads)
            collect(layout, tables, gradient[k], True)
            _add_ratios(gradient[k], state.coef[k], secant)
        _centre_over_classes(gradient)
        for k in range(n_outputs):
            precondition(layout, factors[k], gradient[k], step[k])
            step[k, -1] = gradient[k, -1] / totals[k]
        _centre_over_classes(step)
        square = dot(gradient.ravel(), step.ravel())
        if not square > goal:
            return n_done, freedom
        # Polak and Ribière's rule, unless the result would hardly descend.
        momentum = max(square - dot(gradient.ravel(), earlier.ravel()), 0.0) / earlier_square
        slope = momentum * dot(gradient.ravel(), direction.ravel()) - square
        if slope > -0.1 * square:
            momentum, slope = 0.0, -square
        earlier_square = square
        for k in range(n_outputs):
            _combine(direction[k], momentum, step[k], -1.0)
            expand(layout, direction[k], tables)
            shifts[k] = direction[k, -1] - dot(tables, masses[k]) / totals[k]
            look_up(design, tables, shifts[k], changes[k], n_threads)
        curvature = _loss_curvature(targets, state, changes) + _penalty_curvature(
            prior, secant, direction
        )
        length, moved, before = -slope / curvature, 0.0, value
        for _ in range(MAX_BACKTRACKS):
            _move(state, length - moved, direction, shifts, changes)
            value = derive(targets, state, n_threads)[0] + huber(prior, state.coef, secant)
            moved = length
            # The last term lets a step pass whose gain is lost in rounding.
            if value <= before + 0.2 * length * slope + 1e-13 * abs(before):
                break
            length /= 2
    return n_steps, freedom


@kernel(reorder=True)
def _combine(values: np.ndarray, factor: float, others: np.ndarray, other_factor: float) -> None:
    for j in range(len(values)):
        values[j] = factor * values[j] + other_factor * others[j]


@kernel(reorder=True)
def _add_ratios(values: np.ndarray, numerators: np.ndarray, denominators: np.ndarray) -> None:
    for j in range(len(numerators)):
        values[j] += numerators[j] / denominators[j]


@kernel(reorder=True)
def _centre_over_classes(values: np.ndarray) -> None:
    """The softmax ignores what all classes share, so at the optimum they share nothing."""
    if len(values) == 1:
        return
    means = np.zeros(values.shape[1] - 1)
    for k in range(len(values)):
        for j in range(len(means)):
            means[j] += values[k, j] / len(values)
    for k in range(len(values)):
        for j in range(len(means)):
            values[k, j] -= means[j]


@kernel(reorder=True)
def _loss_curvature(targets: Targets, state: State, changes: np.ndarray) -> float:
    """The loss's second derivative along a change of the scores."""
    _, y, weights = targets
    curvature = 0.0
    if len(y) == 1:
        for i in range(len(weights)):
            curvature += state.curvatures[0, i] * changes[0, i] ** 2
        return curvature
    means = np.zeros(len(weights))
    for k in range(len(y)):
        for i in range(len(weights)):
            mass = state.slopes[k, i] + weights[i] * y[k, i]
            curvature += mass * changes[k, i] ** 2
            means[i] += mass * changes[k, i]
    for i in range(len(weights)):
        curvature -= means[i] ** 2 / weights[i]
    return max(curvature, MIN_MASS)


@kernel(reorder=True)
def _penalty_curvature(prior: Prior, secant: np.ndarray, direction: np.ndarray) -> float:
    # With several classes, the Euclidean norm is curved in every direction but the radial one.
    share = STEP_CURVATURE if len(direction) == 1 else 1.0
    curvature = 0.0
    for k in range(len(direction)):
        for j in range(len(secant)):
            curvature += (
                direction[k, j] ** 2 / secant[j] * (share if secant[j] > prior.variance[j] else 1)
            )
    return curvature


@kernel(reorder=True)
def _move(
    state: State, length: float, direction: np.ndarray, shifts: np.ndarray, changes: np.ndarray
) -> None:
    coef, intercept, scores, _, _ = state
    for k in range(len(coef)):
        intercept[k] += length * shifts[k]
        for j in range(coef.shape[1]):
            coef[k, j] += length * direction[k, j]
        for i in range(scores.shape[1]):
            scores[k, i] += length * changes[k, i]
