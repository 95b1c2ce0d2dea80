"""How far each column's distribution has moved from training, by the population stability index."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import stats

from ..bins.binning import Feature
from ..fitted.model import FittedModel
from .calibration import N_GROUPS, equal_groups
from .records import Finding

# Rarer levels share one band, since bands with few rows add only noise to the index.
LARGEST_LEVELS = 20
# By the convention of credit scoring, a PSI above the first is a shift, and above the second a
# large one.
SOME_DRIFT, LARGE_DRIFT = 0.1, 0.25


def drift_table(
    model: FittedModel, counts: np.ndarray, n_effective: float, level: float
) -> pd.DataFrame:
    """`counts` has the new rows' weight in each code."""
    binning, lines = model.binning, {}
    n_training = _training_size(model.counts[binning.span(0)], n_effective)
    for index, feature in enumerate(binning.features):
        span, missing = binning.span(index), feature.n_bins
        old, new = (each[span] / each[span].sum() for each in (model.counts, counts))
        bands = _bands(feature, old)
        before, after = np.bincount(bands, old), np.bincount(bands, new)
        freedom = max(np.count_nonzero(before) - 1, 1)
        lines[feature.name] = {
            "psi": _psi(before, after, n_training, n_effective),
            # Without drift, the index is about a χ² variable times this factor.
            "psi_by_chance": stats.chi2.ppf(level, freedom) * (1 / n_training + 1 / n_effective),
            "missing": new[missing],
            "missing_in_training": old[missing],
            "unseen": new[-1] if feature.has_levels else 0.0,
        }
    table = pd.DataFrame.from_dict(lines, orient="index").rename_axis("column")
    return table.sort_values("psi", ascending=False, kind="stable")


def has_drifted(table: pd.DataFrame) -> pd.Series:
    return (table["psi"] > SOME_DRIFT) & (table["psi"] > table["psi_by_chance"])


def drift_findings(table: pd.DataFrame) -> Iterator[Finding]:
    for name, psi in table["psi"][has_drifted(table)].items():
        yield Finding("drift", name, psi)
    for name, share in table["unseen"][table["unseen"] > 0].items():
        yield Finding("unseen_levels", name, share)
    is_new = (table["missing"] > 0) & (table["missing_in_training"] == 0)
    for name, share in table["missing"][is_new].items():
        yield Finding("new_missing_values", name, share)


def _training_size(counts: np.ndarray, n_new: float) -> float:
    """A model records only its rows' weight, and fractional weights may have any scale."""
    return float(counts.sum() if (counts % 1 == 0).all() else max(counts.sum(), n_new))


def _bands(feature: Feature, shares: np.ndarray) -> np.ndarray:
    """Each code's band. Missing values, special values and unseen levels each have their own."""
    regular = shares[: feature.n_bins]
    if feature.is_ordered and np.count_nonzero(regular) > N_GROUPS:
        bands = equal_groups(regular, N_GROUPS)
    elif feature.is_ordered:
        bands = np.arange(len(regular))
    else:
        bands = np.minimum(np.argsort(np.argsort(-regular, kind="stable")), LARGEST_LEVELS)
    return np.append(bands, bands.max(initial=-1) + 1 + np.arange(len(shares) - len(regular)))


def _psi(old: np.ndarray, new: np.ndarray, n_old: float, n_new: float) -> float:
    """An empty band counts as half a row, unless the other side's share is smaller still."""
    is_used = old + new > 0
    old, new = old[is_used], new[is_used]
    before = np.where(old > 0, old, np.minimum(0.5 / n_old, new))
    after = np.where(new > 0, new, np.minimum(0.5 / n_new, old))
    return float((after - before) @ np.log(after / before))
