import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracle import minimise

from benchmark_binarsity import prox_binarsity, prox_tv
from benchmark_binarsity.core import elementary
from benchmark_binarsity.core.penalties import CHAIN, GROUP, STAR, Penalty, prox_step


@pytest.mark.parametrize("seed", range(8))
def test_public_proxes_match_cvxpy(seed):
    rng = np.random.default_rng(seed)
    sizes = [5, 1, 9]
    v, counts = 3 * rng.standard_normal(15), rng.integers(1, 200, 15)
    strength = rng.random(14) * rng.integers(0, 3, 14)
    x = cp.Variable(15)
    minimise(cp.sum_squares(x - v) / 2 + strength @ cp.abs(cp.diff(x)))
    assert_allclose(prox_tv(v, strength), x.value, atol=1e-4)

    inside = np.delete(np.arange(14), [4, 5])
    centred = [counts[span] @ x[span] == 0 for span in (slice(5), slice(5, 6), slice(6, 15))]
    minimise(cp.sum_squares(x - v) / 2 + strength[inside] @ cp.abs(cp.diff(x)[inside]), centred)
    assert_allclose(prox_binarsity(v, strength[inside], sizes, counts), x.value, atol=1e-4)


def test_unequal_counts_are_not_prox_then_projection():
    result = prox_binarsity([3, 1, -2, 0.5], 1, [4], [70, 10, 10, 10])
    assert_allclose(result, [5 / 34, 5 / 34, -10 / 17, -10 / 17], atol=1e-12)


def test_proxes_are_firmly_nonexpansive(rng):
    for _ in range(200):
        (u, v), counts = rng.standard_normal((2, 8)) * 10.0 ** rng.integers(-3, 4), rng.random(8)
        for prox in (lambda x: prox_tv(x, 0.5), lambda x, n=counts: prox_binarsity(x, 0.5, [8], n)):
            moved = prox(u) - prox(v)
            assert moved @ moved <= moved @ (u - v) + 1e-10 * (u @ u)


@pytest.mark.parametrize("huge", [1e300, np.inf])
def test_extreme_strengths(huge):
    assert_allclose(prox_tv([1, 2, 6], huge), 3)
    assert_allclose(prox_tv([1, 2, 6], [huge, 0]), [1.5, 1.5, 6])
    assert_allclose(prox_binarsity([1, 2, 6], huge, [3], [5, 1, 1]), 0)
    assert prox_tv([], 1).shape == (0,)


@pytest.mark.parametrize(
    ("kind", "direction"), [(CHAIN, 0), (CHAIN, 1), (CHAIN, -1), (STAR, 0), (GROUP, 0)]
)
@pytest.mark.parametrize("strength", [0.0, 0.05, 1.0, 100.0])
def test_block_prox_in_a_metric_matches_cvxpy(kind, direction, strength, rng):
    target, metric = rng.standard_normal(12), rng.lognormal(0, 1.5, 12)
    penalty = Penalty(
        np.array([0, 12]), np.array([kind]), np.array([direction]), np.full(12, strength)
    )
    x, centre = cp.Variable(12), cp.Variable()
    size = {CHAIN: cp.norm1(cp.diff(x)), STAR: cp.norm1(x - centre), GROUP: cp.norm2(x - centre)}[
        kind
    ]
    lowest = minimise(
        metric @ cp.square(x - target) / 2 + strength * size, [direction * cp.diff(x) >= 0]
    )
    ours = prox_step(penalty, target, np.zeros(12), metric)
    assert metric @ (ours - target) ** 2 / 2 + penalty.value(ours) == pytest.approx(
        lowest, abs=1e-7
    )
    assert (direction * np.diff(ours) >= 0).all()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: prox_tv([1, np.nan], 1), "NaN"),
        (lambda: prox_tv([1, 2], -1), "negative"),
        (lambda: prox_tv([1, 2, 3], [1, 1, 1]), "each of the 2 jumps"),
        (lambda: prox_binarsity([1, 2, 3], 1, [2, 2]), "sum to 3"),
        (lambda: prox_binarsity([1, 2], 1, [2], [1, -1]), "negative"),
        (lambda: prox_binarsity([1, 2], 1, [2], [1]), "counts has 1"),
    ],
)
def test_bad_arguments(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def test_polynomials_match_the_c_library():
    points = np.concatenate([np.linspace(-700, 700, 999), np.linspace(-2, 2, 999)])
    errors = np.array([elementary.exp(x) for x in points]) / np.exp(points) - 1
    assert (np.abs(errors) < 1e-15 * (1 + np.abs(points))).all()
    points = np.linspace(0, 1 / 3, 99)
    assert_allclose([elementary.atanh(x) for x in points], np.arctanh(points), rtol=1e-15)


def test_a_vector_that_is_nearly_centred(rng):
    """As it is at each step of a solver, where the multiplier is close to rounding."""
    for _ in range(1000):
        v = rng.normal(size=50)
        v += 10.0 ** rng.integers(-16, -2) - v.mean()
        expected = prox_tv(v, 1) - v.mean()
        assert np.abs(prox_binarsity(v, 1, [50]) - expected).max() < 1e-12
