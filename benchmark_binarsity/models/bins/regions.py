"""Sets of codes that share a value: fused intervals and groups of levels, and their names."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .binning import Feature

_LISTED_LEVELS = 6


@dataclass(frozen=True)
class Region:
    codes: np.ndarray  # neighbouring bins, some levels, or one of the feature's `codes_apart`

    def is_missing(self, feature: Feature) -> bool:
        return bool(self.codes[0] == feature.n_bins)

    def is_apart(self, feature: Feature) -> bool:
        """Whether it holds missing values or a special value."""
        return bool(self.codes[0] >= feature.n_bins)

    def special(self, feature: Feature) -> float | None:
        position = int(self.codes[0]) - feature.n_bins - 1
        return feature.special[position] if 0 <= position < len(feature.special) else None

    def bounds(self, feature: Feature) -> tuple[float, float]:
        """The interval (lower, upper]; NaN for levels, and for missing and special values."""
        if feature.has_levels or self.is_apart(feature):
            return np.nan, np.nan
        first, last = self.codes[0], self.codes[-1]
        lower = feature.edges[first - 1] if first else -np.inf
        return float(lower), float(feature.edges[last]) if last < len(feature.edges) else np.inf

    def levels(self, feature: Feature) -> tuple[Any, ...] | None:
        if not feature.has_levels or self.is_missing(feature):
            return None
        return tuple(feature.levels[code] for code in self.codes)


def fuse(feature: Feature, values: np.ndarray) -> list[Region]:
    """The regions on which one value for each code is constant.

    Each special value follows as a region of its own, and missing values come last.
    """
    regular = values[: feature.n_bins]
    if feature.is_ordered:
        order, ordered = np.arange(len(regular)), regular
    else:
        order = np.argsort(regular, kind="stable")
        ordered = regular[order]
    groups = np.split(order, np.flatnonzero(ordered[1:] != ordered[:-1]) + 1)
    missing, *special = (np.array([code]) for code in feature.codes_apart)
    return [Region(codes) for codes in [*groups, *special, missing] if len(codes)]


def describe(feature: Feature, region: Region) -> str:
    if region.is_missing(feature):
        return "(missing)"
    if (special := region.special(feature)) is not None:
        return f"(special {repr(special).removesuffix('.0')})"
    if (levels := region.levels(feature)) is not None:
        listed, rest = ", ".join(map(str, levels[:_LISTED_LEVELS])), len(levels) - _LISTED_LEVELS
        return f"{listed} and {rest} more" if rest > 0 else listed
    lower, upper = region.bounds(feature)
    if np.isinf(lower):
        return "any" if np.isinf(upper) else f"≤ {format_edge(feature, upper)}"
    if np.isinf(upper):
        return f"> {format_edge(feature, lower)}"
    return f"({format_edge(feature, lower)}, {format_edge(feature, upper)}]"


def format_edge(feature: Feature, edge: float) -> str:
    if feature.kind == "date":
        return str(np.datetime64(round(edge * 1e6), "us").item())
    if feature.kind == "duration":
        return str(pd.Timedelta(seconds=edge))
    return f"{edge:.{_digits(feature, edge)}g}"


def _digits(feature: Feature, edge: float) -> int:
    """Enough significant digits that the bound which is shown parts the rows as the edge does."""
    whole = len(f"{abs(edge):.0f}") if abs(edge) < 1e16 else 0  # these are never rounded away
    if (2 * edge).is_integer() and whole:
        return whole + 1
    # A given cut, or the midpoint of two values with few decimals, is shown exactly.
    if abs(float(f"{edge:.13g}") - edge) <= np.spacing(abs(edge)):
        return max(whole, 13)
    # Other edges are shown to a hundred-thousandth of the narrowest bin.
    narrowest = np.diff(feature.edges).min(initial=np.inf)
    needed = int(np.log10(max(abs(edge) / narrowest, 1))) + 6
    return min(max(needed, whole + 1, 7), 17)
