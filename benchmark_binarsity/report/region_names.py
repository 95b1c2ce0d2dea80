"""A region's names: in full for a table, short for a sentence, and shorter still for an axis."""

import json
import re
from typing import Any

import numpy as np

from ..models.bins.binning import Feature
from ..models.bins.regions import Region, describe, format_edge
from .wording import listed

MAX_LABEL = 28
MAX_NAMED_LEVELS = 200
# An interval's end of at most this many characters is given in full in a sentence.
MAX_EXACT_END = 7
SECONDS_A_DAY = 86_400
# A rounded value still tells apart this many places along its column's range.
RESOLUTION = 100


def quoted(level: Any) -> str:
    """A level's name, in quotes if it could pass for several levels, or for no level at all."""
    text = str(level)
    is_unclear = re.search(r'[,"\n]|^\s|\s$|^$|^\(missing\)$', text)
    return json.dumps(text, ensure_ascii=False) if is_unclear else text


def full_name(feature: Feature, region: Region) -> str:
    """As `effects()` names an interval, or else all of a group's levels."""
    if (levels := region.levels(feature)) is None:
        return describe(feature, region)
    rest = len(levels) - MAX_NAMED_LEVELS
    names = ", ".join(map(quoted, levels[:MAX_NAMED_LEVELS]))
    return f"{names} and {rest} more" if rest > 0 else names


def plain_name(feature: Feature, region: Region, lowest: float | None = None) -> str:
    """A region in words. For a column of whole numbers or days, `lowest` is its lowest value."""
    if feature.has_levels or region.is_apart(feature):
        return full_name(feature, region)
    if lowest is not None and (name := _whole_name(feature, region, lowest)):
        return name
    words = "after" if feature.kind == "date" else "over", "up to"
    ends = zip(words, region.bounds(feature), strict=True)
    named = [f"{word} {format_edge(feature, end)}" for word, end in ends if np.isfinite(end)]
    return ", ".join(named) or "any value"


def _whole_name(feature: Feature, region: Region, lowest: float) -> str | None:
    """By the first and the last whole value that the region holds, if it holds any."""
    is_date = feature.kind == "date"
    unit = SECONDS_A_DAY if is_date else 1
    first, last = np.floor(np.divide(region.bounds(feature), unit)) + np.array([1.0, 0.0])
    if first > last or np.isinf([first, last]).all():
        return None

    def named(value: float) -> str:
        return _day(value * unit) if is_date else f"{value:.0f}"

    if last in (first, lowest / unit):
        return named(last)
    if np.isinf(first):
        return f"{named(last)} or {'earlier' if is_date else 'less'}"
    if np.isinf(last):
        return f"{named(first)} or {'later' if is_date else 'more'}"
    return f"{named(first)} to {named(last)}"


def brief_name(feature: Feature, region: Region, lowest: float | None = None) -> str:
    """A region in a sentence, where a narrow interval's exact ends would only distract."""
    if region.is_missing(feature):
        return label(feature, region)
    if (special := region.special(feature)) is not None:
        return f"the code {repr(special).removesuffix('.0')}"
    if (levels := region.levels(feature)) is not None:
        return listed([f"“{_cut(str(level), 2 * MAX_LABEL)}”" for level in levels], "or")
    ends = region.bounds(feature)
    if feature.kind != "number" or lowest is not None or np.isinf(ends).all():
        return plain_name(feature, region, lowest)
    finite = [end for end in ends if np.isfinite(end)]
    short = [rounded(feature, end) for end in finite]
    if len(finite) == 2 and (
        short[0] == short[1] or len(region.codes) == 1 < len(feature.edges) / 20
    ):
        return f"about {rounded(feature, sum(ends) / 2)}"
    # A rounded end can put rows on its wrong side, so it is marked as rounded.
    exact = [format_edge(feature, end) for end in finite]
    is_exact = max(map(len, exact)) <= MAX_EXACT_END
    text = " to ".join(exact) if is_exact else "about " + " to ".join(short)
    return text if len(finite) == 2 else f"{'up to' if np.isinf(ends[0]) else 'over'} {text}"


def label(feature: Feature, region: Region) -> str:
    """As many of a group's levels as there is room for, and a count of the rest."""
    levels = [quoted(level) for level in region.levels(feature) or ()]
    if not levels:
        return describe(feature, region)
    n_fitting = int(np.searchsorted(np.cumsum([len(level) + 2 for level in levels]), MAX_LABEL))
    shown = levels[: max(n_fitting, 1)]
    text = _cut(", ".join(shown), MAX_LABEL)
    return text + (f" + {len(levels) - len(shown)} more" if len(shown) < len(levels) else "")


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def mark(feature: Feature, region: Region, lowest: float | None = None) -> str:
    """A region's name on an axis, where an interval's two ends would take too much room."""
    lower, upper = region.bounds(feature)
    if feature.kind == "duration" or np.isnan(lower) or np.isinf([lower, upper]).all():
        return label(feature, region)
    if lowest is not None and feature.kind == "number":
        return plain_name(feature, region, lowest)
    if np.isinf(lower):
        return f"≤ {rounded(feature, upper)}"
    if np.isinf(upper):
        return f"> {rounded(feature, lower)}"
    return rounded(feature, (lower + upper) / 2)


def rounded(feature: Feature, value: float) -> str:
    """Three digits, or more where the column's values differ only in later ones."""
    if feature.kind == "date":
        is_long = np.ptp(feature.edges) > 10 * SECONDS_A_DAY
        return _day(value) if is_long else str(np.datetime64(round(value), "s").item())
    step = np.ptp(feature.edges) / RESOLUTION or abs(value) / RESOLUTION or 1.0
    if step >= 0.1 and 1000 <= abs(value) < 1e7:
        return f"{value:,.0f}"
    return f"{value:.{max(3, int(np.ceil(np.log10(max(abs(value) / step, 1)))))}g}"


def _day(seconds: float) -> str:
    return str(np.datetime64(round(seconds), "s").astype("datetime64[D]"))
