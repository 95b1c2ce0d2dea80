"""Values of a column of numbers that seem to be codes, such as −9 or 999 for "no record".

The binning has a looser test of its own, since a false alarm there costs only a bin.
"""

import re

import numpy as np
import pandas as pd

from ..models.bins.edges import MIN_CODE_ROWS

# A credit bureau's files have three or four codes at one end of a column.
MOST_CODES = 5
# With fewer other values, a column is a rating, such as −1, 0 and 1, or is all codes.
MIN_ORDINARY_VALUES = 5
# Negative values that run on to zero, as −1 does, are codes only beside this many others.
MIN_VALUES_BESIDE_MINUS_ONE = 20
# A far value that is not spelled like a code is taken for one on this share of the rows.
COMMON_SHARE = 0.01
_SPELLED_LIKE_A_CODE = re.compile(r"-?(?:9+\d(?:\.9+)?|7{2,}|8{2,})")


def find_special_codes(X: pd.DataFrame) -> dict[str, list[float]]:
    """The columns that seem to hold codes, each with those codes in increasing order."""
    numbers = {name: column for name, column in X.items() if column.dtype.kind in "iuf"}
    found = {name: _codes(column.dropna().to_numpy()) for name, column in numbers.items()}
    return {name: codes for name, codes in found.items() if codes}


def spelled(code: float) -> str:
    return np.format_float_positional(code, trim="-")


def _codes(values: np.ndarray) -> list[float]:
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    distinct = distinct if distinct.dtype.kind == "f" else distinct.astype(float)
    is_code = _are_negative_codes(distinct, counts)
    for end in (slice(None), slice(None, None, -1)):
        rest = np.flatnonzero(~is_code)[end]
        is_code[rest[: _count_far_codes(distinct[rest], counts[rest])]] = True
    # By its spelling, since a float32 −999.9 is another number as a float64.
    return [float(spelled(code)) for code in distinct[is_code]]


def _are_negative_codes(distinct: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """A few whole negative values in a column that otherwise has none."""
    is_negative = distinct < 0
    negative, n_others = distinct[is_negative], np.count_nonzero(~is_negative)
    if not 0 < len(negative) <= MOST_CODES or (negative % 1).any():
        return np.zeros(len(distinct), bool)
    others = distinct[~is_negative]
    if negative[-1] < -1:
        # On a scale such as −10, −5, 0, 5, the step across zero is like the others.
        is_apart = (
            n_others >= MIN_ORDINARY_VALUES and np.diff(others).min() < others[0] - negative[-1]
        )
    else:
        is_apart = len(negative) == 1 and n_others >= MIN_VALUES_BESIDE_MINUS_ONE
        # The tail of a quantity that can be negative is rarer than the value beside it.
        is_apart = is_apart and counts[0] > counts[1]
    return is_negative & (is_apart and counts[is_negative].max() >= MIN_CODE_ROWS)


def _count_far_codes(distinct: np.ndarray, counts: np.ndarray) -> int:
    """How many of the first values are codes beyond a gap wider than the span of all the rest."""
    for n in range(min(MOST_CODES, len(distinct) - MIN_ORDINARY_VALUES), 0, -1):
        # Halved, so that their differences cannot overflow.
        last, nearest, furthest = distinct[[n - 1, n, -1]] / 2
        is_far = abs(last - nearest) > abs(nearest - furthest)
        look_like_codes = all(
            _SPELLED_LIKE_A_CODE.fullmatch(spelled(value))
            or (value and count >= COMMON_SHARE * counts.sum() and count > counts[n])
            for value, count in zip(distinct[:n], counts[:n], strict=True)
        )
        if is_far and look_like_codes and counts[:n].max() >= MIN_CODE_ROWS:
            return n
    return 0
