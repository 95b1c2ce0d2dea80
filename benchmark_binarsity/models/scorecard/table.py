"""The card as it is printed: a line for every value that a row can have."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ..bins.binning import Feature
from ..bins.regions import Region, describe, fuse
from ..fitted.effects import pair_name, seen_regions
from ..fitted.model import FittedModel
from ..fitted.terms import UNSEEN
from .points import Rounding

BASE = "(base points)"
ANY_OTHER = "(any other)"
# The usual correction: a region that lacks a class gets half a row more of each.
HALF_A_ROW = 0.5
# With weights, a region's total and that of its only class can differ by rounding.
ROUNDOFF = 1e-12
_FRONT = ["term", "region", "points", "count", "events", "woe", "iv"]
_SIDE = ["feature", "region", "lower", "upper", "levels", "special"]


def effect_columns(model: FittedModel, rounding: Rounding) -> pd.DataFrame:
    """`effects()`, with each line's points, events, weight of evidence and information value."""
    table = model.effects()
    counts = table["count"].to_numpy()
    shares = table["observed"].to_numpy()
    shares = np.where(np.abs(1 - shares) < ROUNDOFF, 1.0, shares)
    shares = np.where(counts > 0, shares if rounding.event else 1 - shares, 0.0)
    by_class = counts * np.array([1 - shares, shares])
    totals = by_class[:, _lines_by_term(table)[0]].sum(axis=1, keepdims=True)
    # Where weights are below 1, the lightest code stands for one row.
    one_row = min(model.counts[model.counts > 0].min(), 1)
    corrected = by_class + HALF_A_ROW * one_row * (by_class == 0).any(axis=0)
    others, events = corrected / totals
    woe = np.where(counts > 0, np.log(others / events), np.nan)
    return table.assign(
        points=rounding.whole(table["effect"].to_numpy()).astype(np.int64),
        events=by_class[1].round(9) if one_row == 1 else by_class[1],
        woe=woe,
        iv=(others - events) * woe,
    )


def card_table(model: FittedModel, rounding: Rounding) -> pd.DataFrame:
    seen, output = effect_columns(model, rounding), model.outputs[0]
    sides = [name + suffix for suffix in ("", "_2") for name in _SIDE]
    columns = _FRONT + [name for name in sides if name in seen and name not in _FRONT]
    features = {feature.name: feature for feature in model.binning.features}
    for suffix in ("", "_2")[: 1 + bool(output.pairs)]:
        named = zip(seen[f"feature{suffix}"], seen[f"levels{suffix}"], strict=True)
        seen[f"levels{suffix}"] = [_with_stand_ins(features.get(f), own) for f, own in named]
    lines = [{"term": BASE, "region": "any", "points": round(rounding.exact_base(output))}]
    for positions, unseen in zip(_lines_by_term(seen), _unseen_lines(model), strict=True):
        if (own := seen.iloc[positions])["effect"].any():
            lines += own.to_dict("records")
            for line in unseen:
                points = int(rounding.whole(line["effect"]))
                lines.append(line | {"points": points, "count": 0.0, "events": 0.0})
    return pd.DataFrame(lines, columns=columns)


def _lines_by_term(table: pd.DataFrame) -> list[np.ndarray]:
    """Terms are told apart by their features, since a feature could have the name of a pair."""
    features = table.filter(["feature", "feature_2"]).fillna("")
    is_new = (features != features.shift()).any(axis=1).to_numpy()
    return np.split(np.arange(len(table)), np.flatnonzero(is_new)[1:])


def _with_stand_ins(feature: Feature | None, levels: Any) -> Any:
    """A level of an ordered category that no training row had is scored as its neighbour."""
    if feature is None or not isinstance(levels, tuple):
        return levels
    return (*levels, *(new for new, code in feature.stand_ins if feature.levels[code] in levels))


def _unseen_lines(model: FittedModel) -> Iterator[list[dict[str, Any]]]:
    """For each term, the lines of the values that no training row had."""
    binning, output = model.binning, model.outputs[0]
    for index, feature in enumerate(binning.features):
        effects, counts = output.effects[binning.span(index)], model.counts[binning.span(index)]
        seen = {region.codes[0] for region in seen_regions(feature, effects, counts)}
        lines = [
            _region_line(feature, region) | {"effect": effects[region.codes[0]]}
            for region in fuse(feature, effects)
            if region.codes[0] not in seen
        ]
        lines += [{"region": UNSEEN, "effect": 0.0}] * feature.has_levels
        yield [{"term": feature.name, "feature": feature.name} | line for line in lines]
    for pair in output.pairs:
        first, second = (binning.features[index].name for index in pair.features)
        names = {"term": pair_name(binning, pair), "feature": first, "feature_2": second}
        yield [names | {"region": ANY_OTHER, "region_2": ANY_OTHER, "effect": 0.0}]


def _region_line(feature: Feature, region: Region) -> dict[str, Any]:
    special = region.special(feature)
    return {"region": describe(feature, region), "special": np.nan if special is None else special}
