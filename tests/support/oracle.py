"""The convex problems written out for CVXPY, from their definitions."""

import cvxpy as cp
import numpy as np

from benchmark_binarsity.core.design import Design
from benchmark_binarsity.core.losses import Gamma, Gaussian, Logistic, Tweedie
from benchmark_binarsity.core.penalties import Penalty
from benchmark_binarsity.core.problem import Problem

PENALTIES = ["counts", "paper", "ones", "group-tv", "group-lasso", "mixed"]
SIZES = [6, 4, 5, 2, 7]
TIGHT = {"tol_gap_abs": 1e-10, "tol_gap_rel": 1e-10, "tol_feas": 1e-10}


def minimise(objective, constraints=()):
    return cp.Problem(cp.Minimize(objective), list(constraints)).solve(cp.CLARABEL, **TIGHT)


def mean_loss(loss, y, scores, weights):
    if isinstance(loss, Gaussian):
        per_row = cp.square(y - scores) / 2
    elif isinstance(loss, Gamma):
        per_row = scores + cp.multiply(y, cp.exp(-scores))
    elif isinstance(loss, Tweedie):
        p = loss.parameter
        per_row = cp.exp((2 - p) * scores) / (2 - p) + cp.multiply(
            y / (p - 1), cp.exp((1 - p) * scores)
        )
    else:
        link = cp.logistic if isinstance(loss, Logistic) else cp.exp
        per_row = link(scores) - cp.multiply(y, scores)
    return weights @ per_row / weights.sum()


def random_problem(loss, seed=0, n_rows=600):
    """Unequal bins, correlated blocks, weights and an offset."""
    rng = np.random.default_rng(seed)
    latent = 0.6 * rng.random(n_rows)
    columns = [((latent + 0.4 * rng.random(n_rows)) ** 2 * size).astype(int) for size in SIZES]
    for column, size in zip(columns, SIZES, strict=True):
        column[:size] = np.arange(size)
    offset = 0.3 * rng.standard_normal(n_rows)
    mean = loss.mean(0.4 * columns[0] - (columns[2] > 1) + 0.5 * (columns[1] == 1) + offset)
    y = [rng.normal(mean), rng.random(n_rows) < mean, rng.poisson(np.abs(mean))]
    weights = rng.uniform(0.2, 3, n_rows)
    y += [rng.gamma(0.8, np.abs(mean) / 0.8), rng.gamma(2.0 * y[2], 0.5)]
    return Problem(Design.from_columns(columns, SIZES), loss, y[loss.code], weights, offset)


def make_penalty(name, problem):
    starts = problem.design.starts
    if name == "group-lasso":
        return Penalty.group_lasso(starts)
    if name == "mixed":  # increasing, unordered, increasing against the data, free, decreasing
        return Penalty.total_variation(starts, None, np.arange(5) == 1, np.array([1, 0, 1, 0, -1]))
    counts = problem.design.counts(problem.weights)
    return Penalty.total_variation(starts, counts if name == "paper" else None)


def optimal_value(name, problem, alpha):
    one_hot = np.hstack([np.eye(size)[problem.design.column(j)] for j, size in enumerate(SIZES)])
    counts = np.split(problem.weights @ one_hot, np.cumsum(SIZES)[:-1])
    blocks = [cp.Variable(size) for size in SIZES]
    penalty, constraints = 0, []
    for j, (block, count) in enumerate(zip(blocks, counts, strict=True)):
        shares = np.array([count[k:].sum() / count.sum() for k in range(1, len(count))])
        if name == "group-lasso":
            penalty += np.sqrt(len(count)) * cp.norm2(block)
        elif name == "mixed" and j == 1:
            penalty += cp.norm1(block)
        else:
            penalty += (np.sqrt(shares) if name == "paper" else shares**0) @ cp.abs(cp.diff(block))
        if name in ("counts", "paper", "ones"):
            constraints.append((count**0 if name == "ones" else count) @ block == 0)
        if name == "mixed" and j % 2 == 0:
            constraints.append((1 if j < 4 else -1) * cp.diff(block) >= 0)
    scores = one_hot @ cp.hstack(blocks) + cp.Variable() + problem.offset
    fit = mean_loss(problem.loss, problem.y, scores, problem.weights)
    return minimise(fit + alpha * penalty, constraints)
