"""What the steps of reading share: the user's options, the limits, and the look of a cell."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

MAX_BYTES, MAX_LINE, MAX_COLUMNS, MAX_CELLS = 2 * 1024**3, 4 * 1024**2, 20_000, 1_000_000_000
NUMBER = re.compile(r"[-+]?[$€£]?(?:\d[\d,.]*|\.\d+)(?:[eE][-+]?\d+)?%?")
# In these spellings only: Na is sodium, and Nan a name.
MISSING = {"", "?", "NA", "na", "N/A", "n/a", "N/a", "#N/A", "#n/a", "NaN", "nan", "NAN"}
MISSING |= {"null", "NULL", "Null", "<NA>", "NaT", "\\N"}
# These can be real levels, but never real numbers or dates.
NO_VALUE = re.compile(r"(?i)|\?|na[nt]?|n[/.]a\.?|null|none|nil|missing|[-–—.]+|#n/a|#[a-z/0]+[!?]")


@dataclass(frozen=True)
class Options:
    decimal: str | None = None
    day_first: bool | None = None
    sheet: str | None = None
    categorical: Collection[str] = ()
    header: int | None = None
    separator: str | None = None
    encoding: str | None = None
    keep_rows: bool = False
    is_all_text: bool = False  # as if every column were listed as categorical


@dataclass
class Findings:
    notes: list[str] = field(default_factory=list)  # all that had to be decided
    implied: dict[str, Any] = field(default_factory=dict)  # the options that the cells settled
    separator: str | None = None  # of a text file


def refuse(values: pd.Series, is_bad: pd.Series, problem: str) -> ValueError:
    line = is_bad.idxmax()
    return ValueError(f"line {line}, column {values.name!r}: {values[line]!r} {problem}")


def check_size(size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise ValueError(f"the file has more than the limit of {limit:,} {unit}.")
