import functools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracle import PENALTIES, make_penalty, optimal_value, random_problem

from benchmark_binarsity.core.design import Design
from benchmark_binarsity.core.gap import duality_gap
from benchmark_binarsity.core.losses import Loss
from benchmark_binarsity.core.penalties import Penalty, prox_step
from benchmark_binarsity.core.problem import Problem
from benchmark_binarsity.optim import newton
from benchmark_binarsity.optim.driver import CORES, NotConverged, solve


@functools.cache
def solved(loss, name):
    problem = random_problem(loss)
    penalty = make_penalty(name, problem)
    alpha = 0.05 * problem.alpha_max(penalty)
    return problem, penalty.scaled(alpha), optimal_value(name, problem, alpha)


def objective(problem, penalty, point):
    return point.loss + problem.saturated + penalty.value(point.coef)


@pytest.mark.parametrize("core", CORES)
@pytest.mark.parametrize("loss", Loss)
@pytest.mark.parametrize("name", PENALTIES)
def test_cores_reach_cvxpys_optimum(core, loss, name):
    problem, penalty, lowest = solved(loss, name)
    solution = solve(CORES[core](problem), penalty, 1e-8)
    assert solution.gap <= 1e-8 * problem.null.loss
    assert objective(problem, penalty, solution.point) == pytest.approx(lowest, abs=2e-8)


@pytest.mark.parametrize("loss", Loss)
@pytest.mark.parametrize("name", ["counts", "group-lasso", "mixed"])
def test_newton_without_a_gram_matrix(loss, name, monkeypatch):
    monkeypatch.setattr(newton, "MAX_CELLS", 0)
    problem, penalty, lowest = solved(loss, name)
    point = solve(newton.Newton(problem), penalty, 1e-8).point
    assert objective(problem, penalty, point) == pytest.approx(lowest, abs=2e-8)


@pytest.mark.parametrize("loss", Loss)
@pytest.mark.parametrize("name", PENALTIES)
def test_gap_bounds_suboptimality_near_and_far(loss, name, rng):
    problem, penalty, lowest = solved(loss, name)
    best = solve(newton.Newton(problem), penalty, 1e-10).point
    ones = np.ones(len(best.coef))
    for distance in np.repeat([1e-4, 1e-2, 0.1, 1, 3], 12):
        noise = distance * rng.standard_normal(len(ones)) * rng.integers(2)
        feasible = prox_step(penalty.scaled(0), best.coef, noise, ones)
        point = problem.evaluate(feasible, best.intercept + distance * rng.standard_normal())
        excess = objective(problem, penalty, point) - lowest
        assert duality_gap(problem, penalty, point) >= excess * (1 - 1e-12) - 1e-8


@pytest.mark.parametrize("name", PENALTIES)
def test_alpha_max_is_where_the_first_jump_appears(name):
    problem = random_problem(Loss.LOGISTIC)
    penalty = make_penalty(name, problem)
    for factor, has_jump in [(1.001, False), (0.99, True)]:
        scaled = penalty.scaled(factor * problem.alpha_max(penalty))
        coef = solve(newton.Newton(problem), scaled, 1e-10).point.coef
        assert (penalty.count_jumps(coef) > 0) == has_jump


@pytest.mark.parametrize("core", CORES)
def test_no_penalty_is_least_squares(core):
    problem = random_problem(Loss.GAUSSIAN)
    point = solve(CORES[core](problem), make_penalty("counts", problem).scaled(0), 1e-8).point
    X, root = problem.design.one_hot().toarray(), np.sqrt(problem.weights)
    expected = X @ np.linalg.lstsq(X * root[:, None], (problem.y - problem.offset) * root)[0]
    assert_allclose(problem.design.scores(point.coef, point.intercept), expected, atol=1e-5)


@pytest.mark.parametrize("core", CORES)
def test_stopping_short_warns(core):
    problem, penalty, _ = solved(Loss.POISSON, "counts")
    with pytest.warns(NotConverged, match="after 1 iterations the duality gap"):
        solve(CORES[core](problem), penalty, 1e-10, max_iter=1)


@pytest.mark.parametrize("core", CORES)
def test_a_wide_block_among_narrow_ones(core, rng):
    sizes = [3, 300, 4, 5, 6, 7]
    design = Design.from_columns([rng.permutation(900) % size for size in sizes], sizes)
    assert (len(design.narrow), len(design.wide)) == (5, 1)
    coef, y = rng.standard_normal(sum(sizes)), rng.standard_normal(900)
    X = np.hstack([np.eye(size)[design.column(j)] for j, size in enumerate(sizes)])
    assert_allclose(design.scores(coef, 1), X @ coef + 1)
    assert_allclose(design.histogram(y), y @ X)
    penalty = Penalty.total_variation(design.starts).scaled(0.003)
    assert solve(CORES[core](Problem(design, Loss.GAUSSIAN, y)), penalty, 1e-6).gap < 1e-6


@pytest.mark.parametrize(
    ("loss", "y", "options", "cause"),
    [
        (Loss.GAUSSIAN, [0, np.nan, 1], {}, "NaN or infinite"),
        (Loss.GAUSSIAN, [0, np.inf, 1], {}, "NaN or infinite"),
        (Loss.POISSON, [0, -1, 1], {}, "cannot be negative"),
        (Loss.POISSON, [0, 0, 0], {}, "All counts are zero"),
        (Loss.LOGISTIC, [1, 1, 1], {}, "one class"),
        (Loss.LOGISTIC, [1, 1, 0], {"weights": [1, 1, 0]}, "one class"),
        (Loss.LOGISTIC, [1, -1, 1], {}, "0s and 1s"),
        (Loss.GAUSSIAN, [0, 1], {}, "each of the 3 rows"),
        (Loss.GAUSSIAN, [0, 1, 2], {"weights": [1, -1, 1]}, "cannot be negative"),
        (Loss.GAUSSIAN, [0, 1, 2], {"offset": [1, np.nan, 1]}, "offset"),
    ],
)
def test_bad_input_names_its_cause(loss, y, options, cause):
    with pytest.raises(ValueError, match=cause):
        Problem(Design.from_columns([np.arange(3)], [3]), loss, y, **options)
