"""Categories as codes and plain values, so that a level is the same whatever type holds it."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

Level = str | int | float | bool


@dataclass(frozen=True)
class Levels:
    codes: np.ndarray  # positions in `values`; −1 is missing
    values: list[Level]

    def __getitem__(self, rows: np.ndarray) -> "Levels":
        return Levels(self.codes[rows], self.values)


def as_levels(column: pd.Series) -> Levels:
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes, found = column.cat.codes.to_numpy(), column.cat.categories
    else:
        codes, found = pd.factorize(column, sort=True)
    values = [_plain(value) for value in found.tolist()]
    if len({isinstance(value, str) for value in values}) == 2:
        # Readers and spreadsheets give one code now as 1 and now as "1".
        values = [number_as_text(value) for value in values]
    merged, distinct = pd.factorize(np.array(values, object))
    if len(distinct) < len(values):
        codes = np.append(merged, -1)[codes]
    return Levels(codes, distinct.tolist())


def number_as_text(level: Level) -> str:
    return level if isinstance(level, str) else str(level).removesuffix(".0")


def loosely(level: Level) -> Level:
    """What a level shares with itself in float32, or with its date at midnight."""
    if isinstance(level, str):
        return level.removesuffix(" 00:00:00")
    return level if level == int(level) else float(np.float32(level))


def _plain(value: Any) -> Level:
    """A level as JSON and SQL can write it."""
    if isinstance(value, str):
        return str(value)
    if isinstance(value, datetime | np.datetime64):
        moment = pd.Timestamp(value)
        return str(moment.tz_convert(None) if moment.tz else moment)
    if isinstance(value, timedelta | np.timedelta64):
        return str(pd.Timedelta(value))
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, Decimal):
        value = int(value) if value.is_finite() and value == int(value) else float(value)
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, int | float) and abs(value) < np.inf else str(value)
