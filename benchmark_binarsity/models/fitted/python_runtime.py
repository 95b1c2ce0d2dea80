"""The code by which an exported module reads a row and looks it up in its tables.

`python_module.py` copies everything below this docstring into that module, so it may use only the
standard library of Python 3.9. It restates `columns/` and `bins/binning.py` for one value at a
time, and tests/models/test_python_module.py compares the two.
"""

from __future__ import annotations

import math
import re
import struct
import warnings
from bisect import bisect_left
from collections.abc import Callable, Hashable
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any

# The code from here on is the same for every model. It reads a row, and looks it up in the tables.

_MISSING, _UNSEEN = None, object()
_SECOND, _EPOCH = timedelta(seconds=1), datetime(1970, 1, 1)
_FLAGS = {"True": "1", "true": "1", "TRUE": "1", "False": "0", "false": "0", "FALSE": "0"}
_WHOLE_FLOAT = re.compile(r"-?(0|[1-9][0-9]*)\.0")
# A leading zero marks a code, so "01" is not the number 1.
_NUMBER = re.compile(r"[-+]?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?")


class _Scorer:
    """The sums of one set of tables, or of one for each class."""

    def __init__(self, columns: dict[str, dict[str, Any]], *outputs: dict[str, Any]) -> None:
        self.readers = [(name, _reader(name, column)) for name, column in columns.items()]
        self.outputs = [
            (output["intercept"], [_term(term, columns) for term in output["terms"]])
            for output in outputs
        ]

    def __call__(self, row: Any) -> list[float]:
        if not hasattr(row, "keys"):
            raise TypeError(f"A row must be a dict, not {type(row).__name__}.")
        values = {}
        for name, read in self.readers:
            values[name] = read(row[name] if name in row else _by_text(row, name))
        totals = []
        for total, terms in self.outputs:
            for name, find, other in terms:
                found = find(values[name])
                total += found if other is None else found[other[1](values[other[0]])]
            totals.append(total)
        return totals


def _by_text(row: Any, name: str) -> Any:
    """Names are compared as text, so the key 101 is the column "101"."""
    for key, value in row.items():
        if str(key) == name:
            return value
    raise KeyError(f"The row has no column {name!r}. For a missing value, give None.")


def _term(term: dict[str, Any], columns: dict[str, dict[str, Any]]) -> tuple[str, Any, Any]:
    """Its column, the look-up of a line, and for a pair the same two for a place in that line."""
    name, other = term["column"], None
    if "by" in term:
        places = [(*region, place) for place, region in enumerate(term["across"])]
        other = term["by"], _look_up(places, columns[term["by"]])
    return name, _look_up(term["effects"], columns[name]), other


def _look_up(lines: list[tuple[Any, ...]], column: dict[str, Any]) -> Callable[[Any], Any]:
    """A function from a value, as its column's reader gives it, to the end of its line."""
    exact, edges, results = {}, [], []
    for test, *operands, result in lines:
        if test in ("missing", "unseen"):
            exact[_MISSING if test == "missing" else _UNSEEN] = result
        elif test in ("=", "in"):
            exact.update(dict.fromkeys(operands if test == "=" else operands[0], result))
        else:
            edges += operands if test == "<=" else []
            results.append(result)
    if "levels" in column:
        return exact.__getitem__
    return lambda value: exact[value] if value in exact else results[bisect_left(edges, value)]


def _reader(name: str, column: dict[str, Any]) -> Callable[[Any], Any]:
    """A function from a row's value to a float, a level, `_MISSING` or `_UNSEEN`."""
    kind = column["kind"]
    if kind == "empty":  # Training could not tell its type, and whatever it holds has no effect.
        return lambda value: _MISSING
    if kind == "levels":
        return _LevelReader(name, column).read

    def read(value: Any) -> float | None:
        if kind == "number" and type(value) in (float, int):
            return float(value) if value == value else _MISSING
        if _is_missing(value):
            return _MISSING
        number = convert(value)
        if number is None:
            raise TypeError(f"Column {name!r} takes a {kind}, but holds {_shown(value)}.")
        if kind == "date":
            _check_zone(name, column, value)
        return number

    convert = {"number": _as_float, "date": _date_in_seconds, "duration": _in_seconds}[kind]
    return read


def _shown(value: Any) -> str:
    return f"{'the text' if isinstance(value, str) else type(value).__name__} {value!r}"


def _numpy_kind(value: Any) -> str:
    """NumPy's letter for the type of one of its scalars. Other values give ""."""
    is_scalar = type(value).__module__ == "numpy" and isinstance(value, Hashable)
    return value.dtype.kind if is_scalar else ""


def _is_missing(value: Any) -> bool:
    if value is None or type(value).__name__ in ("NAType", "NaTType"):  # those of pandas
        return True
    if isinstance(value, Decimal):
        return value.is_nan()
    return (isinstance(value, float) or _numpy_kind(value) != "") and bool(value != value)


def _as_float(value: Any) -> float | None:
    if isinstance(value, str):  # A flag that was learned as 1 and 0 may come as text.
        return {"0": 0.0, "1": 1.0}.get(_loosely(value))
    is_number = isinstance(value, (int, float, Decimal))
    return float(value) if is_number or _numpy_kind(value) in ("b", "i", "u", "f") else None


def _in_seconds(value: Any) -> float | None:
    if _numpy_kind(value) == "m":
        return float(value / type(value)(1, "s"))
    return value / _SECOND if isinstance(value, timedelta) else None


def _date_in_seconds(value: Any) -> float | None:
    """Since 1970 began in UTC."""
    if _numpy_kind(value) == "M":
        return _in_seconds(value - type(value)(0, "s"))
    if type(value).__name__ == "Period":  # of pandas
        value = value.to_timestamp()
    if isinstance(value, datetime):
        return (_in_utc(value) - _EPOCH) / _SECOND
    return (value - _EPOCH.date()) / _SECOND if isinstance(value, date) else None


def _in_utc(moment: datetime) -> datetime:
    return moment.replace(tzinfo=None) - (moment.utcoffset() or timedelta(0))


def _check_zone(name: str, column: dict[str, Any], value: Any) -> None:
    """Times with no zone are read as UTC, which shifts them if they are local times."""
    trained, zone = column.get("zone"), str(getattr(value, "tzinfo", None) or "")
    if trained and not zone:
        change = f"had the time zone {trained} in training, but now has none"
    elif trained == "" and zone not in ("", "UTC"):
        change = f"had no time zone in training, but now has {zone}"
    else:
        return
    warnings.warn(f"Column {name!r} {change}. Times with no zone are read as UTC.", stacklevel=2)


class _LevelReader:
    """A value is the level that it equals. Failing that, it is the level that is the same number,
    flag or day in another type, precision or plain spelling. Failing that, it is unseen.
    """

    def __init__(self, name: str, column: dict[str, Any]) -> None:
        self.name, self.column, self.levels = name, column, set(column["levels"])
        self.holds_numbers = not isinstance(next(iter(column["levels"]), ""), str)
        self.by_key = {_loosely(level): level for level in column["levels"]}

    def read(self, value: Any) -> Any:
        if isinstance(value, str) and value in self.levels:
            return value
        if _is_missing(value):
            return _MISSING
        if not isinstance(value, Hashable):
            raise TypeError(f"Column {self.name!r} takes one level, but holds {_shown(value)}.")
        if isinstance(value, datetime) or _numpy_kind(value) == "M":
            _check_zone(self.name, self.column, value)
        level = _as_level(value)
        # A value that was read in another way than in training must not pass for an unseen level.
        if isinstance(level, str):
            is_misread = self.holds_numbers and _spelled_number(level) is None
        else:
            is_misread = self.column.get("only_text", False)
        if is_misread:
            raise TypeError(
                f"Column {self.name!r} had levels such as {self.column['levels'][0]!r} in "
                f"training, but holds {_shown(value)}."
            )
        return self.find(level)

    def find(self, value: Any) -> Any:
        if value in self.levels:
            return value
        if isinstance(value, str) and self.holds_numbers:
            number = _spelled_number(value)
            return _UNSEEN if number is None else self.find(number)
        if not isinstance(value, str):
            text = str(int(value) if value == int(value) else value)
            if text in self.levels:
                return text
        key = _loosely(value)
        return key if key in self.levels else self.by_key.get(key, _UNSEEN)


def _as_level(value: Any) -> str | int | float:
    kind = _numpy_kind(value)
    if kind in ("M", "m"):
        coarse = value.astype(f"{kind}8[us]")  # Python's own types stop at microseconds.
        nanoseconds = int((value - coarse).astype("m8[ns]").astype(int))
        return _time_as_text(coarse.item(), nanoseconds)
    if isinstance(value, datetime):
        return str(_in_utc(value))
    if isinstance(value, timedelta):
        return _time_as_text(value, getattr(value, "nanoseconds", 0))
    value = value.item() if kind else value
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, Decimal):
        value = int(value) if value.is_finite() and value == int(value) else float(value)
    return value if isinstance(value, (int, float)) and abs(value) < math.inf else str(value)


def _time_as_text(time: datetime | timedelta, nanoseconds: int) -> str:
    """As pandas writes it."""
    precision = "microseconds" if nanoseconds else "auto"
    if isinstance(time, datetime):
        text = time.isoformat(" ", precision)
    else:
        clock = (_EPOCH + timedelta(0, time.seconds, time.microseconds)).time()
        text = f"{time.days} days {'+' * (time.days < 0)}{clock.isoformat(precision)}"
    return f"{text}{nanoseconds:03d}" if nanoseconds else text


def _loosely(level: str | int | float) -> str:
    """What a level shares with its other types, precisions and plain spellings."""
    if not isinstance(level, str):
        return str(int(level)) if level == int(level) else _float32_as_text(level)
    if _WHOLE_FLOAT.fullmatch(level):
        return "0" if level == "-0.0" else level.removesuffix(".0")
    return _FLAGS.get(level) or level.removesuffix(" 00:00:00")


def _spelled_number(text: str) -> int | float | None:
    """The number or flag that a text spells, if any. Long whole numbers keep every digit."""
    text = _FLAGS.get(text, text)
    if not _NUMBER.fullmatch(text):
        return None
    number = Decimal(text)
    return int(number) if number == int(number) else float(number)


def _float32_as_text(number: float) -> str:
    """The fewest digits that give the same float32, as NumPy writes them."""
    single = _float32(number)
    texts = (f"{single:.{decimals}e}" for decimals in range(9))
    text = next(text for text in texts if _float32(float(text)) == single)
    return repr(float(text)) if single == 0 or 1e-4 <= abs(single) < 1e6 else text


def _float32(number: float) -> float:
    return struct.unpack("f", struct.pack("f", number))[0]
