"""Steps plus a smooth part, written out for CVXPY as two sets of variables."""

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracle import SIZES, mean_loss, minimise, random_problem

from benchmark_binarsity.core.design import Design
from benchmark_binarsity.core.losses import Gaussian, Logistic, Poisson, Softmax
from benchmark_binarsity.optim.smooth.evidence import Strengths
from benchmark_binarsity.optim.smooth.parts import CHAIN, LEVELS, SHEET, Layout, Part, factorise
from benchmark_binarsity.optim.smooth.passes import Targets
from benchmark_binarsity.optim.smooth.prior import NO_STEP, Prior
from benchmark_binarsity.optim.smooth.problem import SmoothProblem


def make_parts(rng, directions=(0, 0)):
    """Block 0 is a pair of 2 × 3 cells."""
    curves = rng.standard_normal((1, 2)), rng.standard_normal((2, 3))
    return [
        Part(SHEET, 0, "sheet", np.ones(2), curves=curves),
        Part(CHAIN, 0, "snake", np.ones(5), np.array([0, 1, 2, 4, 3, 2])),
        Part(LEVELS, 1, "levels", np.ones(4)),
        Part(CHAIN, 2, "walk", np.ones(5), np.arange(5), direction=directions[0]),
        Part(CHAIN, 4, "walk", np.ones(7), np.arange(7), direction=directions[1]),
    ]


def columns_of(part, design):
    if part.kind == SHEET:
        table = np.kron(*part.curves).T
    elif part.kind == LEVELS:
        table = np.eye(SIZES[part.block])
    else:
        table = part.positions[:, None] >= np.arange(len(part.variances))
    return table[design.column(part.block)].astype(float)


@pytest.mark.parametrize(
    ("loss", "n_classes", "directions"),
    [
        *(
            (loss, 1, signs)
            for loss in (Gaussian, Logistic, Poisson)
            for signs in ((0, 0), (1, -1))
        ),
        (Softmax, 3, (0, 0)),
    ],
)
def test_the_optimum_is_cvxpys_and_the_gap_bounds_the_distance(rng, loss, n_classes, directions):
    rows = random_problem(Logistic() if n_classes > 1 else loss(), n_rows=300)
    parts = make_parts(rng, directions)
    design, weights, y, offset = rows.design, rows.weights, rows.y[None], rows.offset
    if n_classes > 1:
        y, offset = np.eye(3)[:, (rows.y + (design.column(2) > 1)).astype(int)].copy(), None
    problem = SmoothProblem(design, parts, loss(), Targets(loss().for_kernels, y, weights), offset)
    is_chain = np.repeat([part.kind == CHAIN for part in parts], problem.layout.sizes)
    prior = Prior(rng.uniform(0.005, 0.05, len(is_chain)), np.where(is_chain, 4.0, NO_STEP))

    matrix = np.hstack([columns_of(part, design) for part in parts])
    smooth, steps = (cp.Variable((n_classes, len(is_chain))) for _ in range(2))
    scores = (smooth + steps) @ matrix.T + cp.Variable((n_classes, 1)) @ np.ones((1, 300))
    if n_classes == 1:
        fit = mean_loss(loss(), rows.y, scores[0] + offset, weights) - rows.saturated
    else:
        per_row = cp.log_sum_exp(scores, axis=0) - cp.sum(cp.multiply(y, scores), axis=0)
        fit = weights @ per_row / weights.sum()
    penalty = cp.sum(cp.square(smooth) @ (0.5 / prior.variance)) + 4 * cp.sum(
        cp.norm(steps, axis=0)
    )
    signs = cp.multiply(problem.directions, (smooth + steps)[0])
    best = minimise(fit + penalty / weights.sum(), [steps[:, ~is_chain] == 0, signs >= 0])

    state, excesses = problem.null(), []
    for max_steps in (0, 1, 2, 4, 8, 2000):
        gap, _ = problem.solve(state, prior, 1e-7, max_steps)
        value = (problem.half_deviance(state) + prior.value(state.coef)) / weights.sum()
        excesses.append(value - best)
        assert -1e-7 <= value - best <= gap / weights.sum() + 1e-7
    assert gap <= 1e-7 < 1e-3 < excesses[0]
    assert prior.has_step(state.coef).any()
    assert (problem.directions * state.coef >= 0).all()
    assert_allclose(state.scores, problem.state_at(state.coef, state.intercept).scores, atol=1e-9)


@pytest.mark.parametrize("number", [1, 2, 3])
def test_a_parts_degrees_of_freedom_are_its_hat_matrixs(rng, number):
    rows, part = random_problem(Gaussian()), make_parts(rng)[number]
    matrix, variance = columns_of(part, rows.design), rng.uniform(0.01, 0.1, len(part.variances))
    matrix -= np.average(matrix, axis=0, weights=rows.weights)
    gram = matrix.T * rows.weights @ matrix
    expected = np.diag(np.linalg.solve(gram + np.diag(1 / variance), gram))
    layout, masses = Layout.of([part], rows.design), rows.design.counts(rows.weights)
    assert_allclose(factorise(layout, masses, variance).freedom, expected, atol=1e-10)


def test_the_learned_variance_maximises_the_marginal_likelihood(rng):
    codes = np.arange(400) % 40
    y = 0.5 * rng.standard_normal(40)[codes] + rng.standard_normal(400)
    targets = Targets(Gaussian().for_kernels, y[None], np.ones(400))
    parts = [Part(LEVELS, 0, "levels", np.ones(40))]
    problem = SmoothProblem(Design.from_columns([codes], [40]), parts, Gaussian(), targets)
    state = problem.null()
    strengths = Strengths(problem, state, np.array([5.0]), codes)
    strengths.learn(state, 30, lambda: None)
    # With equal groups, the analysis of variance gives the maximum in closed form.
    groups = y.reshape(10, 40)
    within = groups.var(axis=0, ddof=1).mean()
    between = groups.mean(axis=0).var(ddof=1) - within / 10
    assert strengths.dispersion == pytest.approx(within, rel=0.01)
    assert strengths.variances[0] == pytest.approx(between / within, rel=0.03)
