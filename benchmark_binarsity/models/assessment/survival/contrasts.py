"""The few ways in which each column is contrasted, to see whether its hazard ratio changes.

The model's own effect is only one of them, since it is zero where hazards cross.
"""

from dataclasses import dataclass

import numpy as np

from ...bins.binning import Binning, Feature
from ...bins.regions import Region, describe

# Only the commonest levels are each tried against the rest, since rare ones have no power.
MOST_LEVELS = 6
MOST_RUNS = 4


@dataclass(frozen=True)
class Contrasts:
    """In its column, a contrast is above 0 for only some of the rows, and spans at most 1."""

    values: np.ndarray  # kinds of contrast × the codes of all columns
    is_tried: np.ndarray  # kinds × columns


def find_contrasts(binning: Binning, effects: np.ndarray, counts: np.ndarray) -> Contrasts:
    """A trend, the ends against the middle, the model's effect, missing values and single levels.

    All columns are done at once, since a table can have thousands.
    """
    starts, sizes = binning.starts[:-1], np.diff(binning.starts)
    n_bins = np.array([feature.n_bins for feature in binning.features])
    is_ordered = np.array([feature.is_ordered for feature in binning.features])

    def summed(values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, starts).repeat(sizes)

    past_bins = np.arange(len(counts)) - (starts + n_bins).repeat(sizes)
    is_bin, shares = past_bins < 0, counts / summed(counts)
    regular = shares * is_bin
    n_seen = np.add.reduceat(regular > 0, starts)
    regular /= np.maximum(summed(regular), np.finfo(float).tiny)
    below = regular.cumsum() - regular
    trend = is_bin * (below - below[starts].repeat(sizes) + regular / 2 - 0.5)
    ends = is_bin * 2 * (np.abs(trend) - summed(regular * np.abs(trend)))
    seen_effects = (effects - summed(shares * effects)) * (counts > 0)
    spreads = np.maximum.reduceat(seen_effects, starts) - np.minimum.reduceat(seen_effects, starts)
    has_effect = spreads > 1e-9
    kinds = [
        (trend, is_ordered & (n_seen > 1)),
        (ends, is_ordered & (n_seen > 2)),
        (seen_effects / np.where(has_effect, spreads, 1).repeat(sizes), has_effect & (n_seen > 2)),
        (past_bins == 0, (counts[starts + n_bins] > 0) & (n_seen > 0)),
    ]
    n_tried = ~is_ordered * np.where(n_seen > 2, np.minimum(n_seen, MOST_LEVELS), n_seen == 2)
    levels = np.zeros((n_tried.max(), len(counts)))
    for index in np.flatnonzero(n_tried).tolist():
        commonest = np.argsort(-regular[binning.span(index)], kind="stable")[: n_tried[index]]
        levels[np.arange(len(commonest)), starts[index] + commonest] = 1
    kinds += [(level, n_tried > rank) for rank, level in enumerate(levels)]
    values, is_tried = zip(*kinds, strict=True)
    return Contrasts(np.array(values), np.array(is_tried))


def codes_in_words(feature: Feature, is_in: np.ndarray, is_seen: np.ndarray) -> str:
    """Of these codes, those that some row has. An empty bin goes with the one before it."""
    is_in = is_in & is_seen
    regular = is_in[: feature.n_bins]
    if feature.has_levels:
        runs = [np.flatnonzero(regular)]
    else:
        seen = np.flatnonzero(is_seen[: feature.n_bins])
        before = np.maximum(seen.searchsorted(np.arange(feature.n_bins), "right") - 1, 0)
        codes = np.flatnonzero(regular[seen[before]])
        runs = np.split(codes, np.flatnonzero(np.diff(codes) > 1) + 1)
    names = [describe(feature, Region(run)) for run in runs if len(run)]
    names += ["missing"] * bool(is_in[feature.n_bins])
    names += [describe(feature, Region(np.array([k]))) for k in feature.codes_apart[1:] if is_in[k]]
    names += ["a new level"] * bool(feature.has_levels and is_in[-1])
    return " or ".join(names if len(names) <= MOST_RUNS else [*names[:MOST_RUNS], "…"])
