import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from benchmark_binarsity.multilabel import false_negative_risk, fp_control, top_k

SUBSETS = np.array(list(itertools.product([0, 1], repeat=7)))


@pytest.mark.parametrize("k", [None, 0, 1, 3, 7, 9])
@pytest.mark.parametrize("beta", [0, 0.3, 1, 2.5, np.inf])
def test_rules_equal_brute_force(k, beta, rng):
    proba = np.vstack([rng.random((60, 7)), rng.integers(0, 5, (60, 7)) / 4])
    chosen = top_k(proba, k) if beta == np.inf and k is not None else fp_control(proba, beta, k)
    is_allowed = ((1 - proba) @ SUBSETS.T <= beta) & (
        SUBSETS.sum(axis=1) <= (7 if k is None else k)
    )
    missed = np.where(is_allowed, proba @ (1 - SUBSETS).T, np.inf)
    assert_allclose((proba * (1 - chosen)).sum(axis=1), missed.min(axis=1), atol=1e-12)
    assert is_allowed[np.arange(120), chosen @ 2 ** np.arange(7)[::-1]].all()


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("n_labels", [1, 31, 32, 200, 1000])
def test_long_rows_equal_a_stable_sort_dense_or_sparse(dtype, n_labels, rng):
    steps = rng.integers(0, 65, (40, n_labels)) * (
        rng.random((40, n_labels)) < rng.random((40, 1)) ** 3
    )
    proba = np.vstack(
        [steps / 64, rng.random((40, n_labels)) ** rng.integers(1, 300, (40, 1))]
    ).astype(dtype)
    order = np.argsort(-proba, axis=1, kind="stable")
    costs = np.cumsum(1 - np.take_along_axis(proba, order, axis=1).astype(float), axis=1)
    for k, beta in [(5, np.inf), (n_labels, 2.01), (20, 0.7), (n_labels, 40.01)]:
        expected = np.zeros(proba.shape)
        np.put_along_axis(expected, order, (costs <= beta) & (np.arange(n_labels) < k), axis=1)
        assert_array_equal(fp_control(proba, beta, k), expected)
        assert_array_equal(fp_control(sparse.csc_array(proba), beta, k).toarray(), expected)


@pytest.mark.parametrize(
    ("k", "expected"),
    [(2, [[1, 1, 0, 0, 0], [1, 0, 1, 0, 0]]), (0, [[0] * 5] * 2), (5, [[1] * 5] * 2)],
)
def test_ties_go_to_the_lowest_index(k, expected):
    proba = [[0.4, 0.4, 0.4, 0.4, 0.1], [0, 0, 0.8, 0, 0]]
    assert top_k(proba, k).tolist() == expected
    assert top_k(sparse.csr_matrix(proba), k).toarray().tolist() == expected


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(
    ("proba", "beta", "size"), [([0.75, 0.25, 0], 1, 2), ([0.7], 0.3, 1), ([0.3, 0.2], 0.5, 0)]
)
def test_the_edge_of_the_budget(proba, beta, size, dtype):
    assert fp_control(np.array([proba], dtype), beta).sum() == size


@pytest.mark.parametrize("bad", [np.nan, -0.1, 1.1, np.inf])
@pytest.mark.parametrize("position", [0, 70, 99])
@pytest.mark.parametrize("container", [np.array, sparse.csr_matrix])
def test_values_that_are_no_probability(bad, position, container):
    proba = np.tile(np.linspace(1, 0, 100), (3, 1))
    proba[2, position] = bad
    for call in (lambda p: top_k(p, 0), lambda p: top_k(p, 2), lambda p: fp_control(p, 1)):
        with pytest.raises(ValueError, match=r"\[0, 1\].*row 2"):
            call(container(proba))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: top_k([[0.5]], -1), "k must"),
        (lambda: top_k([[0.5]], 1.5), "k must"),
        (lambda: fp_control([[0.5]], -1), "beta must"),
        (lambda: fp_control([[0.5]], np.nan), "beta must"),
        (lambda: top_k([0.5], 1), "matrix"),
        (lambda: false_negative_risk([[1, 0]], [[1]]), "shape"),
        (lambda: false_negative_risk([[1, 0]], [[0.5, 1]]), "only 0 and 1"),
    ],
)
def test_bad_arguments(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def test_risk_is_the_share_of_missed_labels():
    assert (
        false_negative_risk([[1, 1, 0], [0, 1, 1]], sparse.csr_matrix([[1, 0, 1], [0, 0, 0]]))
        == 0.5
    )
