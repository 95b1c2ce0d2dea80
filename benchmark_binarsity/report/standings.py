"""Methods' standing over several data sets, from their errors on each split.

A table here has a row for each (set, split) and a column for each method. NaN is a run that was
skipped or failed. Every set counts equally, however many splits it has.
"""

from dataclasses import dataclass

import choix
import numpy as np
import pandas as pd
from scipy import stats

# As in chess and in TabArena: 400 points are odds of ten to one.
ELO_SCALE = 400 / np.log(10)
ELO_LEVEL = 1000
ELO_ANCHOR = "random-forest"
# Each pair of methods is credited with this many drawn sets, so that one that always wins has a
# finite rating. Over 40 sets, that lowers a lead of 400 points by four.
PSEUDO_DRAWS = 0.2
N_RESAMPLES = 1000
# A perfect score would make every other method's relative error infinite. This share of the
# set's largest error is added to both sides of the ratio.
ERROR_FLOOR = 1e-4


@dataclass(frozen=True)
class Standings:
    """Everything is in the order of the ratings, best first."""

    mean_rank: pd.Series
    elo: pd.DataFrame  # "rating", and its 95% interval's "low" and "high"
    wins: pd.DataFrame  # the share of the sets on which a row's method beats a column's
    significant_wins: pd.DataFrame  # whether that share passes the sign test
    n_sets: int


def standings(errors: pd.DataFrame) -> Standings:
    by_set = _wins_by_set(errors)
    methods = errors.columns
    ratings = _ratings(by_set)
    shift = ELO_LEVEL - (ratings[methods.get_loc(ELO_ANCHOR)] if ELO_ANCHOR in methods else 0)
    low, high = _intervals(by_set)
    elo = pd.DataFrame({"rating": ratings, "low": low, "high": high}, methods) + shift
    order = elo["rating"].round(6).sort_values(ascending=False, kind="stable").index
    n_won, n_lost = (by_set > 0.5).sum(axis=0), (by_set < 0.5).sum(axis=0)
    is_sure = stats.binom.sf(n_won - 1, n_won + n_lost, 0.5) <= 0.025  # the two-sided sign test
    wins, significant_wins = (
        pd.DataFrame(values, methods, methods).loc[order, order]
        for values in (by_set.mean(axis=0), is_sure)
    )
    return Standings(mean_ranks(errors)[order], elo.loc[order], wins, significant_wins, len(by_set))


def mean_ranks(errors: pd.DataFrame) -> pd.Series:
    return set_ranks(errors).mean()


def set_ranks(errors: pd.DataFrame) -> pd.DataFrame:
    """Sets × methods: the mean of the splits' ranks. Runs with no result share the last places."""
    return set_means(errors.rank(axis=1, na_option="bottom"))


def sets_won(errors: pd.DataFrame) -> pd.Series:
    """On how many sets each method has the lowest mean error, alone or in a tie.

    A method that lacks a result on one of a set's splits cannot win that set.
    """
    means = set_means(errors)
    return means.eq(means.min(axis=1), axis=0).sum()


def set_means(table: pd.DataFrame) -> pd.DataFrame:
    by_set = table.groupby(level=0, sort=False)
    return by_set.mean().where(by_set.count().eq(by_set.size(), axis=0))


def relative_errors(errors: pd.DataFrame, constant: pd.Series) -> pd.DataFrame:
    """Sets × methods: the mean error over the best method's.

    A run with no result takes the constant's error, or the worst method's if that is larger.
    Where no constant ran, there is no error that is sure not to flatter it, and it stays NaN.
    """
    worst = np.maximum(errors.max(axis=1), constant.reindex(errors.index))
    means = set_means(errors.T.fillna(worst).T)
    means = means.add(ERROR_FLOOR * means.max(axis=1) + np.finfo(float).tiny, axis=0)
    return means.div(means.min(axis=1), axis=0)


def typical_cost(costs: pd.DataFrame, errors: pd.DataFrame) -> pd.Series:
    """Seconds or sizes, in geometric mean. A run with no result takes the largest on its split."""
    costs = costs.reindex_like(errors)
    largest = costs.max(axis=1)
    filled = costs.where(errors.notna(), largest, axis=0)
    return geometric_mean(set_means(filled.loc[:, costs.notna().any()])).reindex(errors.columns)


def geometric_mean(by_set: pd.DataFrame) -> pd.Series:
    return np.exp(np.log(by_set.clip(lower=1e-9)).mean(skipna=False))


def pareto_front(costs: pd.Series, errors: pd.Series) -> list[str]:
    """The methods that no other beats on both counts, cheapest first."""
    points = pd.DataFrame({"cost": costs, "error": errors}).dropna().sort_values(["cost", "error"])
    best_so_far = points["error"].cummin().shift(fill_value=np.inf)
    return list(points.index[points["error"] < best_so_far])


def _wins_by_set(errors: pd.DataFrame) -> np.ndarray:
    """Sets × methods × methods: the share of the splits won, with a draw as half."""
    shares = []
    for _, rows in errors.fillna(np.inf).groupby(level=0, sort=False):
        own, other = rows.to_numpy()[:, :, None], rows.to_numpy()[:, None, :]
        shares.append(((own < other) + 0.5 * (own == other)).mean(axis=0))
    return np.array(shares)


def _ratings(by_set: np.ndarray) -> np.ndarray:
    """Bradley and Terry's maximum likelihood, with a mean of zero."""
    wins = by_set.sum(axis=0) + PSEUDO_DRAWS / 2
    np.fill_diagonal(wins, 0)
    return ELO_SCALE * choix.ilsr_pairwise_dense(wins, max_iter=1000, tol=1e-6)


def _intervals(by_set: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    found = stats.bootstrap(
        (np.arange(len(by_set)),),
        lambda sets: _ratings(by_set[sets]),
        n_resamples=N_RESAMPLES,
        vectorized=False,
        method="percentile",
        random_state=0,
    )
    return found.confidence_interval
