import functools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracle import PENALTIES, make_penalty, optimal_value, random_problem

from benchmark_binarsity.core.design import Design
from benchmark_binarsity.core.gap import duality_gap
from benchmark_binarsity.core.losses import LOSSES, Gaussian, Logistic, Poisson, fill_derivatives
from benchmark_binarsity.core.penalties import Penalty, prox_step
from benchmark_binarsity.core.problem import Problem
from benchmark_binarsity.optim import newton
from benchmark_binarsity.optim.driver import OPTIMIZERS, NotConverged, solve


@functools.cache
def solved(loss, name):
    problem = random_problem(LOSSES[loss]())
    penalty = make_penalty(name, problem)
    alpha = 0.05 * problem.alpha_max(penalty)
    return problem, penalty.scaled(alpha), optimal_value(name, problem, alpha)


def objective(problem, penalty, point):
    return point.loss + problem.saturated + penalty.value(point.coef)


@pytest.mark.parametrize("core", OPTIMIZERS)
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("name", PENALTIES)
def test_cores_reach_cvxpys_optimum(core, loss, name):
    problem, penalty, lowest = solved(loss, name)
    solution = solve(OPTIMIZERS[core](problem), penalty, 1e-8)
    assert solution.gap <= 1e-8 * problem.null.loss
    assert objective(problem, penalty, solution.point) == pytest.approx(lowest, abs=2e-8)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("name", ["counts", "group-lasso", "mixed"])
def test_newton_without_a_gram_matrix(loss, name, monkeypatch):
    monkeypatch.setattr(newton, "MAX_CELLS", 0)
    problem, penalty, lowest = solved(loss, name)
    point = solve(newton.Newton(problem), penalty, 1e-8).point
    assert objective(problem, penalty, point) == pytest.approx(lowest, abs=2e-8)


@pytest.mark.parametrize("loss", LOSSES)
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
    problem = random_problem(Logistic())
    penalty = make_penalty(name, problem)
    for factor, has_jump in [(1.001, False), (0.99, True)]:
        scaled = penalty.scaled(factor * problem.alpha_max(penalty))
        coef = solve(newton.Newton(problem), scaled, 1e-10).point.coef
        assert (penalty.count_jumps(coef) > 0) == has_jump


@pytest.mark.parametrize("core", OPTIMIZERS)
def test_no_penalty_is_least_squares(core):
    problem = random_problem(Gaussian())
    point = solve(OPTIMIZERS[core](problem), make_penalty("counts", problem).scaled(0), 1e-8).point
    X, root = problem.design.one_hot().toarray(), np.sqrt(problem.weights)
    expected = X @ np.linalg.lstsq(X * root[:, None], (problem.y - problem.offset) * root)[0]
    assert_allclose(problem.design.scores(point.coef, point.intercept), expected, atol=1e-5)


@pytest.mark.parametrize("core", OPTIMIZERS)
def test_stopping_short_warns(core):
    problem, penalty, _ = solved("poisson", "counts")
    with pytest.warns(NotConverged, match="after 1 iterations the duality gap"):
        solve(OPTIMIZERS[core](problem), penalty, 1e-10, max_iter=1)


@pytest.mark.parametrize("core", OPTIMIZERS)
def test_a_wide_block_among_narrow_ones(core, rng):
    sizes = [3, 300, 4, 5, 6, 7]
    design = Design.from_columns([rng.permutation(900) % size for size in sizes], sizes)
    assert (len(design.narrow), len(design.wide)) == (5, 1)
    coef, y = rng.standard_normal(sum(sizes)), rng.standard_normal(900)
    X = np.hstack([np.eye(size)[design.column(j)] for j, size in enumerate(sizes)])
    assert_allclose(design.scores(coef, 1), X @ coef + 1)
    assert_allclose(design.histogram(y), y @ X)
    penalty = Penalty.total_variation(design.starts).scaled(0.003)
    assert solve(OPTIMIZERS[core](Problem(design, Gaussian(), y)), penalty, 1e-6).gap < 1e-6


@pytest.mark.parametrize(
    ("loss", "y", "options", "cause"),
    [
        (Gaussian(), [0, np.nan, 1], {}, "NaN or infinite"),
        (Gaussian(), [0, np.inf, 1], {}, "NaN or infinite"),
        (Poisson(), [0, -1, 1], {}, "cannot be negative"),
        (Poisson(), [0, 0, 0], {}, "All counts are zero"),
        (Logistic(), [1, 1, 1], {}, "one class"),
        (Logistic(), [1, 1, 0], {"weights": [1, 1, 0]}, "one class"),
        (Logistic(), [1, -1, 1], {}, "0s and 1s"),
        (Gaussian(), [0, 1], {}, "each of the 3 rows"),
        (Gaussian(), [0, 1, 2], {"weights": [1, -1, 1]}, "cannot be negative"),
        (Gaussian(), [0, 1, 2], {"offset": [1, np.nan, 1]}, "offset"),
    ],
)
def test_bad_input_names_its_cause(loss, y, options, cause):
    with pytest.raises(ValueError, match=cause):
        Problem(Design.from_columns([np.arange(3)], [3]), loss, y, **options)


@pytest.mark.parametrize("name", LOSSES)
def test_each_listed_loss_has_a_kernel_with_its_derivatives(name, rng):
    loss, y, scores = LOSSES[name](), np.array([0.0, 1, 1]), rng.standard_normal(3)
    y[0] = 0.3 * (name == "gamma")

    def at(shift):
        rows = np.empty(3, complex)
        return fill_derivatives(loss.for_kernels, y, scores + shift, np.ones(3), rows)[
            0
        ], rows.sum()

    (low, _), (middle, derivatives), (high, _) = map(at, (-1e-4, 0, 1e-4))
    assert derivatives.real == pytest.approx((high - low) / 2e-4, rel=1e-6)
    assert derivatives.imag == pytest.approx((high - 2 * middle + low) / 1e-8, rel=1e-5)


def test_a_loss_with_no_kernel_is_refused():
    with pytest.raises(ValueError, match="no branch"):
        fill_derivatives((99, 0.0), *np.ones((3, 1)), np.empty(1, complex))
