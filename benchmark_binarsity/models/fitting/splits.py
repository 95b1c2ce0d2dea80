"""The two sides of a fold: whole rows, or shares of the observations that each row stands for."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from ...core.design import Design
from ..columns.table import spread_sample
from .rows import Rows

# Random folds are taken for uneven ones this seldom, for each feature.
FALSE_ALARM = 1e-6


@dataclass(frozen=True)
class Split:
    """Row numbers. Rows are held out whole."""

    train: np.ndarray
    held_out: np.ndarray

    def sides(self, rows: Rows) -> tuple[Rows, Rows]:
        return rows.take(self.train), rows.take(self.held_out)

    def sampled(self, size: int) -> "Split":
        sides = self.train, self.held_out
        return Split(*(side[spread_sample(len(side), size)] for side in sides))


@dataclass(frozen=True)
class _CountSplit(Split):
    counts: np.ndarray  # how many of each row's observations are held out

    def sides(self, rows: Rows) -> tuple[Rows, Rows]:
        train = rows.with_counts(rows.row_weights - self.counts)
        return train.take(self.train), rows.with_counts(self.counts).take(self.held_out)


@dataclass(frozen=True)
class _EventSplit(Split):
    events: np.ndarray  # how many of each row's events are held out
    share: float  # of every row's exposure

    def sides(self, rows: Rows) -> tuple[Rows, Rows]:
        train = rows.with_events(rows.events.round() - self.events, 1 - self.share)
        return train.take(self.train), rows.with_events(self.events, self.share).take(self.held_out)


def are_like_random(splits: list[Split], has_weight: np.ndarray, codes: Design) -> bool:
    """Whether all rows train equally often, and no feature tells the folds apart, by a χ² test.

    The splits number all the rows, and `codes` has only those with some weight.
    """
    if any(type(split) is not Split for split in splits):
        return True  # observations are always dealt out at random
    all_uses = (np.bincount(split.train, minlength=len(has_weight)) for split in splits)
    uses = np.array([each[has_weight] for each in all_uses], float)
    shares, counts = uses.mean(axis=1, keepdims=True), codes.counts(None)
    if np.ptp(uses.sum(axis=0)) or shares.max() >= 1:
        return False
    excess = np.array([codes.histogram(each) for each in uses]) - shares * counts
    squares = (excess**2 / (shares * (1 - shares) * counts.clip(1))).mean(axis=0)
    starts, n_free = codes.starts[:-1], len(splits) - 1
    freedom = n_free * np.add.reduceat(counts > 0, starts, dtype=int)
    p_values = special.chdtrc(freedom, n_free * np.add.reduceat(squares, starts))
    return bool(p_values.min() > FALSE_ALARM)


def split_observations(rows: Rows, n_folds: int, seed: int) -> list[Split]:
    """Folds that split each row's observations, or its events, at random.

    For events this is Poisson thinning, which gives independent Poisson counts, each for its
    share of the exposure. So both kinds act as folds of the table before it was aggregated.
    """
    totals = rows.row_weights if rows.aggregation == "counts" else rows.events
    rng, shares = np.random.default_rng(seed), np.full(n_folds, 1 / n_folds)
    dealt = rng.multinomial(totals.round().astype(np.int64), shares).T.astype(float)
    if rows.aggregation == "counts":
        return [
            _CountSplit(np.flatnonzero(totals - own), np.flatnonzero(own), own) for own in dealt
        ]
    used = np.flatnonzero(rows.row_weights)
    return [_EventSplit(used, used, own, 1 / n_folds) for own in dealt]
