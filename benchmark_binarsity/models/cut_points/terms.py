"""The columns that the tests give a feature: its steps, a straight line and a smooth curve.

Each is a table of one value a bin, so that no matrix of rows × columns is ever made.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import legendre
from scipy import special

from ...core.design import Design
from ..bins.binning import Feature
from ..bins.edges import find_edges
from ..fitted.model import FittedModel
from ..fitted.output import Output
from ..fitting.rows import Rows
from .listing import Cut

# A smooth curve has two columns for each cut, and two more, up to this many.
MAX_CURVE_COLUMNS = 20


@dataclass(frozen=True)
class TermColumns:
    feature: Feature
    cuts: list[Cut]  # none for a term that the tests only adjust for
    codes: np.ndarray  # of the rows. Where cuts were given, the bins are finer than the model's.
    n_bins: int
    # Codes × columns. There is one for each cut, and then one for missing values if they have no
    # cut, so that they never count as part of a region.
    steps: np.ndarray
    heights: np.ndarray  # the model's coefficients of `steps`
    curve: np.ndarray  # its first column is the line; there is none if the feature has no shape

    @property
    def n_places(self) -> int:
        """The number of its cuts that do not set missing values apart."""
        return sum(not cut.above.is_missing(self.feature) for cut in self.cuts)


def term_of(
    model: FittedModel, cuts: list[Cut], rows: Rows, codes: np.ndarray, n_bins: int
) -> TermColumns:
    """For the cuts of one feature in one output. `n_bins` is the estimator's."""
    index = cuts[0].feature
    feature, span = model.binning.features[index], model.binning.span(index)
    steps = _steps(feature, cuts, model.outputs[cuts[0].output].effects[span], model.counts[span])
    heights = np.zeros(steps.shape[1])
    heights[: len(cuts)] = [cut.step for cut in cuts]
    if not feature.is_ordered:
        return TermColumns(feature, cuts, codes, feature.n_bins, steps, heights, steps[:, :0])
    values = codes if feature.has_levels else rows.table.numbers(index)
    values, own_bins = values.astype(float), feature.n_bins
    if feature.special:  # these rows join the lowest region, and `untested_terms` sets them apart
        steps[feature.n_bins + 1 :], values[codes > feature.n_bins] = 0, np.nan
    if feature.has_given_cuts:
        codes, parents = _refined(codes, feature, values, rows, n_bins)
        steps, own_bins = steps[parents], len(parents) - len(feature.codes_apart)
    n_columns = min(2 * len(cuts) + 2, MAX_CURVE_COLUMNS)
    curve = _curve(*_bin_means(values, codes, rows.row_weights, own_bins), n_columns)
    curve = np.pad(curve, ((0, len(steps) - own_bins), (0, 0)))
    return TermColumns(feature, cuts, codes, own_bins, steps, heights, curve)


def untested_terms(model: FittedModel, output: Output, codes: Design) -> Iterator[TermColumns]:
    """Special values and pairs. They are refitted in every test, with a column for each effect."""
    for index, feature in enumerate(model.binning.features):
        effects = output.effects[model.binning.span(index)]
        is_seen = model.counts[model.binning.span(index)] > 0
        special = [code for code in feature.codes_apart[1:] if is_seen[code]]
        if special and effects.any():
            steps, heights = np.eye(feature.n_codes)[:, special], effects[special] - effects[0]
            yield TermColumns(feature, [], codes.column(index), 0, steps, heights, steps[:, :0])
    for pair in output.pairs:
        row, column = (pair.cells[side][codes.column(k)] for side, k in enumerate(pair.features))
        lowest, *others = np.unique(pair.effects[pair.counts > 0])
        steps, heights = (pair.effects.reshape(-1, 1) == others) * 1.0, np.subtract(others, lowest)
        feature, cells = (
            model.binning.features[pair.features[0]],
            row * pair.effects.shape[1] + column,
        )
        yield TermColumns(feature, [], cells, 0, steps, heights, steps[:, :0])


def _steps(
    feature: Feature, cuts: list[Cut], effects: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    missing = feature.n_bins
    order = np.arange(len(effects), dtype=float) if feature.is_ordered else effects.copy()
    is_missing, has_cut = np.arange(len(effects)) == missing, cuts[-1].above.is_missing(feature)
    if has_cut:
        order[missing] = order[cuts[-1].below.codes[0]]
    elif feature.is_ordered and counts[missing]:
        order[missing] = np.argmax(effects[:missing] == effects[missing])
    columns = [order >= order[cut.above.codes[0]] for cut in cuts[: len(cuts) - has_cut]]
    if has_cut or (feature.is_ordered and counts[missing]):
        columns.append(is_missing)
    return np.column_stack(columns).astype(float)


def _refined(
    codes: np.ndarray, feature: Feature, values: np.ndarray, rows: Rows, n_bins: int
) -> tuple[np.ndarray, np.ndarray]:
    """Codes that are also cut at quantiles, and the model's code for each of them."""
    edges = find_edges(values, rows.weights, n_bins, "quantile")
    missing = feature.n_bins
    finer = codes + np.where(codes >= missing, np.intp(len(edges)), edges.searchsorted(values))
    is_seen = np.bincount(finer, minlength=feature.n_codes + len(edges)) > 0
    is_seen[missing + len(edges) :] = True
    finer = (is_seen.cumsum() - 1)[finer]
    parents = np.full(np.count_nonzero(is_seen), missing)
    parents[finer] = codes
    return finer, parents


def _bin_means(
    values: np.ndarray, codes: np.ndarray, weights: np.ndarray, n_bins: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each bin's mean value, on a scale that cannot overflow, and its share of the rows."""
    is_finite = np.isfinite(values)
    if not is_finite.any():
        return np.zeros(n_bins), np.full(n_bins, 1 / max(n_bins, 1))
    low, high = values[is_finite].min(), values[is_finite].max()
    values = values.clip(low, high) / (max(-low, high) or 1)
    masses, sums = (
        np.bincount(codes, each, n_bins)[:n_bins] for each in (weights, weights * values)
    )
    return sums / masses, masses / masses.sum()


def _curve(means: np.ndarray, shares: np.ndarray, n_columns: int) -> np.ndarray:
    """Orthonormal columns that span the line, a logarithm and polynomials in the values' ranks.

    Ranks keep outliers and skew from bending the whole curve. It has at most one column for every
    two bins, or it could follow any step of a feature with few values.
    """
    if len(means) < 3:
        return np.empty((len(means), 0))
    ranks = shares.cumsum() - shares / 2
    # Without a logarithm, normal scores serve: they are one for a log-normal feature.
    bent = np.log(means) if means.min() > 0 else special.ndtri(ranks.clip(1e-12, 1 - 1e-12))
    powers = legendre.legvander(2 * ranks - 1, n_columns).T
    basis = [powers[0]]
    for column in [means, powers[2], bent, powers[1], *powers[3:]][
        : min(n_columns, len(means) // 2)
    ]:
        rest = column - shares @ column
        size = np.sqrt(shares @ rest**2)
        for _ in range(2):  # the second pass removes the rounding errors of the first
            rest = rest - (np.array(basis) @ (shares * rest)) @ np.array(basis)
        if (norm := np.sqrt(shares @ rest**2)) > 1e-6 * size:
            basis.append(rest / norm)
    return np.array(basis).T[:, 1:]
