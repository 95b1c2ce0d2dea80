"""Numbers, times and lists as short text."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

REGIONS_NOTE = (
    " Regions are the pieces on which a model is constant: the leaves of its trees, or the"
    " intervals, groups of levels and cells of its tables."
)


def seconds(value: float) -> str:
    if not np.isfinite(value):
        return "–"
    if value < 0.9995:
        return f"{value * 1000:.3g} ms" if value >= 1e-4 else "< 0.1 ms"
    return f"{value:.{1 if value < 100 else 0}f} s"


def kilobytes(n_bytes: float) -> str:
    return "–" if np.isnan(n_bytes) else f"{n_bytes / 1000:,.0f} kB"


def whole(value: float) -> str:
    return "–" if np.isnan(value) else f"{value:,.0f}"


def number(value: float) -> str:
    return "–" if np.isnan(value) else f"{value:#.4g}" if abs(value) < 1000 else f"{value:,.0f}"


def ratio(value: float) -> str:
    return "–" if np.isnan(value) else f"{value:.3f}" if value < 10 else f"{value:,.0f}"


def brief(value: float, sign: str = "") -> str:
    return f"{value + 0.0:{sign}.2g}" if abs(value) < 99 else f"{value:{sign},.0f}"


def mean_and_spread(values: pd.Series) -> str:
    mean = number(values.mean())
    return f"{mean} ± {brief(values.std())}" if values.count() > 1 else mean


def over_splits(n_splits: int) -> str:
    return f"Mean ± standard deviation over {n_splits} splits." if n_splits > 1 else "One split."


def listed(names: Sequence[str], word: str = "and", most: int = 4) -> str:
    names = [*names[: most - 1], f"{len(names) - most + 1} more"] if len(names) > most else names
    return f"{', '.join(names[:-1])} {word} {names[-1]}" if len(names) > 1 else "".join(names)


def unranked_note(statuses: dict[str, str]) -> list[str]:
    names = [f"{solver} ({status})" for solver, status in statuses.items()]
    return [f"Not ranked, with no result on any set: {', '.join(names)}."] if names else []
