"""A shape as the page's script draws it: with its axes’ ticks, and with rounded numbers."""

import math
from typing import Any

import numpy as np
from matplotlib import dates
from matplotlib.ticker import MaxNLocator

from ..region_names import SECONDS_A_DAY
from ..shapes import Shape
from .scale import Scale

Ticks = list[tuple[float, str]]

DIGITS = 7
N_TICKS = 7
# Round ratios, from the finest set to the coarsest. Each is repeated at every power of ten.
_RATIOS = [1, 1.25, 1.5, 2, 2.5, 3, 4, 5, 6, 8], [1, 1.5, 2, 3, 5, 7], [1, 2, 5], [1, 3], [1]
# Places on an axis keep all their digits, since those of dates differ only in the last.
_PLACES = {"bounds", "bars", "ticks"}
_UNUSED = {"regions", "described", "groups", "range", "own_limit", "strength", "missing", "special"}


def picture(shape: Shape, scale: Scale) -> Shape:
    shown = {key: shape[key] for key in shape if key not in _UNUSED}
    if shape["type"] != "grid":
        low, high = shape["own_range"]
        shown["effect_ticks"] = effect_ticks(low, high, scale.is_ratio)
    if shape["type"] == "steps" and not shape["ticks"]:
        ends = shape["bounds"][0], shape["bounds"][-1]
        shown["ticks"] = _date_ticks(*ends) if shape["is_date"] else number_ticks(*ends)
    return {key: value if key in _PLACES else _shortened(value) for key, value in shown.items()}


def _shortened(value: Any) -> Any:
    """JSON has no NaN or infinity, so they become null."""
    if isinstance(value, dict):
        return {key: _shortened(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_shortened(each) for each in value]
    if not isinstance(value, float):
        return value
    if not math.isfinite(value):
        return None
    return round(value) if 10**DIGITS <= abs(value) < 2**53 else float(f"{value:.{DIGITS}g}")


def effect_ticks(low: float, high: float, is_ratio: bool) -> Ticks:
    if not is_ratio:
        return [(at, "+" * (at > 0) + label) for at, label in number_ticks(low, high)]
    if high - low < np.log(3):
        ticks = number_ticks(np.exp(low), np.exp(high))
        return [(math.log(ratio), f"×{label}") for ratio, label in ticks]
    first, last = np.clip([np.floor(low / np.log(10)), np.ceil(high / np.log(10))], -300, 300)
    for digits in _RATIOS:
        ratios = np.outer(10 ** np.arange(first, last + 1), digits).ravel()
        ratios = ratios[(np.log(ratios) >= low) & (np.log(ratios) <= high)]
        if len(ratios) <= N_TICKS + 1:
            break
    stride = math.ceil(len(ratios) / (N_TICKS + 1)) or 1
    ratios = ratios[np.searchsorted(ratios, 1) % stride :: stride]
    return [(math.log(ratio), f"×{ratio:,.6g}") for ratio in ratios]


def number_ticks(low: float, high: float) -> Ticks:
    values = MaxNLocator(N_TICKS, steps=[1, 2, 5, 10]).tick_values(low, high)
    decimals = max(-math.floor(math.log10(values[1] - values[0]) + 1e-6), 0)
    largest = float(max(abs(low), abs(high)))
    # A year has no comma.
    style = f"z{',' * (largest >= 3000)}.{decimals}f" if decimals < 8 and largest < 1e12 else "z.6g"
    inside = [float(value) for value in values if low <= value <= high]
    return [(value, format(value, style).replace("-", "−", value < 0)) for value in inside]


def _date_ticks(low: float, high: float) -> Ticks:
    ends = dates.num2date([low / SECONDS_A_DAY, high / SECONDS_A_DAY])
    days = dates.AutoDateLocator(minticks=3, maxticks=N_TICKS + 2).tick_values(*ends)
    times = [np.datetime64(round(day * SECONDS_A_DAY), "s") for day in days]
    unit = next(unit for unit in "YMDms" if all(t == t.astype(f"M8[{unit}]") for t in times))
    ticks = [(float(t.astype(int)), str(t.astype(f"M8[{unit}]")).replace("T", " ")) for t in times]
    return [(place, label) for place, label in ticks if low <= place <= high]
