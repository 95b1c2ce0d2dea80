"""A model as tables: its regions' effects, and each row's contributions."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ...core.design import Design
from ..bins.binning import Binning, Feature
from ..bins.regions import Region, describe, fuse
from .output import Output, PairEffect

INTERCEPT = "(intercept)"


def pair_name(binning: Binning, pair: PairEffect) -> str:
    return " × ".join(binning.features[index].name for index in pair.features)


def seen_regions(feature: Feature, values: np.ndarray, counts: np.ndarray) -> list[Region]:
    return [region for region in fuse(feature, values) if counts[region.codes].any()]


def pair_regions(binning: Binning, counts: np.ndarray, pair: PairEffect) -> list[list[Region]]:
    """The regions along each of a pair's two sides."""
    return [
        seen_regions(binning.features[index], cells, counts[binning.span(index)])
        for index, cells in zip(pair.features, pair.cells, strict=True)
    ]


def effect_table(
    binning: Binning,
    counts: np.ndarray,
    output: Output,
    has_exposure: bool = False,
    bases: tuple[int, ...] | None = None,
) -> pd.DataFrame:
    """`bases` has a code of each term's base. Without it, that is the term's largest region.

    In a model with special values, it is the largest that holds neither those nor missing values.
    """
    rows, sums, is_pinned, n_apart = [], [], [], []
    totals = _known(output.totals, counts)
    for index, feature in enumerate(binning.features):
        values, sizes = output.effects[binning.span(index)], counts[binning.span(index)]
        for region in seen_regions(feature, values, sizes):
            sums.append(totals[:, binning.starts[index] + region.codes].sum(axis=1))
            numbers = {"effect": values[region.codes[0]], "count": sizes[region.codes].sum()}
            rows.append({"term": feature.name} | _side(feature, region, "") | numbers)
            is_pinned.append(bases is not None and bases[index] in region.codes)
            n_apart.append(int(region.is_apart(feature)))
    for index, pair in enumerate(output.pairs, len(binning.features)):
        base = None if bases is None else divmod(bases[index], pair.effects.shape[1])
        for row, cell, n_sides_apart in _pair_rows(binning, counts, pair):
            rows.append(row)
            is_pinned.append(cell == base)
            n_apart.append(n_sides_apart)
            sums.append(_known(pair.totals, pair.counts)[:, *cell])
    table = pd.DataFrame(rows)
    front = ["term", "region", "effect", "count"]
    table = table[[*front, *table.columns.drop(front)]]
    if not (has_special := any(feature.special for feature in binning.features)):
        table = table.drop(columns=["special", "special_2"], errors="ignore")
    exposure, observed, fitted = np.transpose(sums)
    if has_exposure:
        table = table.assign(exposure=exposure)
    elif bases is not None:  # An adjusted model's totals may be over other rows than its counts.
        table = table.assign(count=exposure)
    with np.errstate(invalid="ignore"):  # a pair's cell can be empty
        table = table.assign(observed=observed / exposure, fitted=fitted / exposure)
    weights = pd.Series(exposure if bases is None else is_pinned)
    if has_special and bases is None:
        apart = pd.Series(n_apart).where(weights > 0)
        weights = weights.where(apart == apart.groupby(_terms(table)).transform("min"), 0.0)
    largest = weights.groupby(_terms(table)).idxmax()
    return table.assign(is_base=table.index.isin(largest))


def against_base(table: pd.DataFrame) -> tuple[np.ndarray, float]:
    """Each effect less its term's base effect, and the sum of those."""
    bases = table["effect"].where(table["is_base"])
    own = bases.groupby(_terms(table)).transform("max")
    return (table["effect"] - own).to_numpy(), float(bases.sum())


def _terms(table: pd.DataFrame) -> list[pd.Series]:
    """By their features, since a feature could have the name of a pair."""
    return [table[name].fillna("") for name in ("feature", "feature_2") if name in table]


def _known(totals: np.ndarray | None, counts: np.ndarray) -> np.ndarray:
    return np.array([counts, counts * np.nan, counts * np.nan]) if totals is None else totals


def _side(feature: Feature, region: Region, suffix: str) -> dict[str, Any]:
    (lower, upper), special = region.bounds(feature), region.special(feature)
    fields = {
        "feature": feature.name,
        "region": describe(feature, region),
        "lower": lower,
        "upper": upper,
        "levels": region.levels(feature),
        "special": np.nan if special is None else special,
    }
    return {name + suffix: value for name, value in fields.items()}


def _pair_rows(
    binning: Binning, counts: np.ndarray, pair: PairEffect
) -> Iterator[tuple[dict[str, Any], tuple[int, int], int]]:
    """Each cell's line, its place, and how many of its sides are missing or special values."""
    features = [binning.features[index] for index in pair.features]
    sides = [
        [(cells[r.codes[0]], _side(feature, r, suffix), r.is_apart(feature)) for r in regions]
        for feature, cells, regions, suffix in zip(
            features, pair.cells, pair_regions(binning, counts, pair), ("", "_2"), strict=True
        )
    ]
    for row, first, is_row_apart in sides[0]:
        for column, second, is_column_apart in sides[1]:
            numbers = {"effect": pair.effects[row, column], "count": pair.counts[row, column]}
            line = {"term": pair_name(binning, pair)} | first | second | numbers
            yield line, (row, column), is_row_apart + is_column_apart


def contributions(binning: Binning, output: Output, codes: Design, index: Any) -> pd.DataFrame:
    names = [INTERCEPT, *(feature.name for feature in binning.features)]
    names += [pair_name(binning, pair) for pair in output.pairs]
    values = np.zeros((len(names), codes.n_rows))
    values[0] = output.intercept
    for block in range(codes.n_blocks):
        values[1 + block] = output.effects[binning.span(block)][codes.column(block)]
    for position, pair in enumerate(output.pairs, 1 + codes.n_blocks):
        pair.add_scores(codes, values[position])
    return pd.DataFrame(values.T, index, names, copy=False)
