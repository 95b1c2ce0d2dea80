from itertools import combinations
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmark_binarsity.report import critical_difference
from benchmark_binarsity.report.critical_difference import Diagram, figure_bytes, rank_test


def errors_of(rng, n_sets, n_methods, n_splits=1, step=0.3):
    index = pd.MultiIndex.from_product([range(n_sets), range(n_splits)])
    noise = rng.standard_normal((len(index), n_methods))
    return pd.DataFrame(noise + step * np.arange(n_methods), index).add_prefix("method ")


@pytest.mark.parametrize("seed", range(5))
def test_friedmans_test_matches_scipy_with_ties_and_failures(seed):
    rng = np.random.default_rng(seed)
    errors = errors_of(rng, 12, 3 + seed).round()
    errors = errors.mask(rng.random(errors.shape) < 0.1)
    expected = stats.friedmanchisquare(*errors.fillna(99).to_numpy().T).pvalue
    assert rank_test(errors).p_value == pytest.approx(expected)


@pytest.mark.parametrize("n_methods", [3, 10])
def test_the_range_of_equal_methods_ranks_passes_the_critical_difference_5_times_in_100(n_methods):
    rng = np.random.default_rng(0)
    ranks = rng.random((4000, 60, n_methods)).argsort(axis=2).mean(axis=1)
    found = rank_test(errors_of(rng, 60, n_methods)).critical_difference
    assert np.mean(np.ptp(ranks, axis=1) >= found) == pytest.approx(0.05, abs=0.015)


@pytest.mark.parametrize("seed", range(5))
def test_a_bar_joins_two_methods_exactly_if_they_are_close(seed):
    test = rank_test(errors_of(np.random.default_rng(seed), 30, 9, n_splits=2, step=0.6))
    ranks, groups = test.mean_ranks.to_numpy(), test.groups
    for a, b in combinations(range(9), 2):
        is_joined = any(first <= a and b <= last for first, last in groups)
        assert is_joined == (ranks[b] - ranks[a] < test.critical_difference)
    assert all(one[1] < other[1] for one, other in combinations(groups, 2)), "none within another"


def test_methods_that_always_tie_are_one_group():
    test = rank_test(errors_of(np.random.default_rng(0), 8, 3) * 0)
    assert (test.p_value, test.groups) == (1, [(0, 2)])


@pytest.mark.parametrize("n_methods", [2, 15])
def test_no_two_texts_overlap(n_methods):
    errors = errors_of(np.random.default_rng(0), 10, n_methods)
    errors.columns = [f"m{k}[{'long_parameter=1,' * (k % 7)}]" for k in range(n_methods)]
    diagram = Diagram(rank_test(errors), "A title", ["A note. " * 30])
    with matplotlib.rc_context(critical_difference._STYLE):
        figure = critical_difference._figure([diagram, diagram])
        boxes = [text.get_window_extent() for text in figure.axes[0].texts]
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))


def test_names_stay_text_and_the_file_is_the_same_each_time():
    names = ["$x^$", "<b>&"]
    diagram = Diagram(rank_test(errors_of(np.random.default_rng(0), 6, 2).set_axis(names, axis=1)))
    svg = figure_bytes([diagram], "svg")
    assert set(names) <= set(ElementTree.fromstring(svg).itertext())
    assert svg == figure_bytes([diagram], "svg")
