"""Finding the table among a sheet's cells. Only its edges, and its first column, are looked at."""

import re
from collections.abc import Iterable
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from .options import NO_VALUE, NUMBER, Options

EDGE_ROWS, EDGE_COLUMNS = 30, 24
_TOTAL = re.compile(
    r"(?i)(?:(?:grand )?total(?:s|e|es)?(?: g[ée]n[ée]ral)?|sum|summe|gesamt\w*|average|mean)"
    r"\s*(?:\(.*\))?:?"
)
# A name is a few plain words. A note is longer, or has a colon or a leading mark.
_NOTE = re.compile(r"\W.*|.*:.*|(?:\S+\s+){3}.*", re.S)
_UNIT = re.compile(r"[\[(]\D.*[\])]|\D{1,6}[23]?")
_DASHES = "[-=_–—]*"
# Below this, a named row of whole numbers adds up the others by chance too often.
CLEAR_SUM = 1000

Row = list[str]


def find_table(
    columns: list[Any], options: Options, notes: list[str]
) -> tuple[dict[str, int], np.ndarray]:
    """Each named column's position, and the rows of data. Row k is line k + 1."""
    positions = [k for k, column in enumerate(columns) if column.null_count < len(column)]
    if not (columns := [columns[k] for k in positions]):
        raise ValueError("the file is empty.")
    suspects = np.flatnonzero(_matches(columns[0], rf"{_DASHES}|#.*|(?i:.*totals?:?)"))
    rows = np.delete(np.arange(len(columns[0])), _where_all(columns, suspects, repeat("")))
    if not len(rows):
        raise ValueError("the file is empty.")
    if options.header and options.header - 1 not in rows:
        raise ValueError(f"line {options.header} holds no header.")
    tops = (
        [options.header - 1][: options.header]
        if options.header is not None
        else _header_rows(columns, rows)
    )
    first = tops[-1] + 1 if tops else 0
    if not len(body := rows[rows >= first]):
        raise ValueError("the file has no data rows.")
    if first != rows[0] + 1:
        notes.append(
            f"the header is on line {first}"
            if first
            else "no header: the columns are named column_1, column_2, ..."
        )
    if not options.keep_rows:
        aside = sorted({row for row in _not_data(columns, body, suspects, tops) if row in body})
        if len(aside):
            notes.append(skipped(np.add(aside, 1), "units, totals, notes or repeated headers"))
            if not len(body := np.delete(body, body.searchsorted(aside))):
                raise ValueError("the file has no data rows.")
    names: dict[str, int] = {}
    for number, (position, column) in enumerate(zip(positions, columns, strict=True), 1):
        name = next(
            filter(None, (" ".join((column[k].as_py() or "").split()) for k in tops[::-1])), ""
        )
        if name in names:
            raise ValueError(f"line {first} has several columns named {name!r}.")
        if name or not _matches(column.take(body), "").all():
            names[name or f"column_{number}"] = position
    return names, body


def skipped(lines: Any, what: str) -> str:
    listed = ", ".join(map(str, lines[:5]))
    return f"skipped {len(lines)} lines of {what} ({listed}); the keep-rows option keeps them"


def _matches(column: Any, pattern: str) -> np.ndarray:
    return np.asarray(pc.match_substring_regex(column.fill_null(""), rf"^\s*(?:{pattern})\s*$"))


def _where_all(columns: list[Any], rows: np.ndarray, patterns: Iterable[str]) -> np.ndarray:
    for column, pattern in zip(columns, patterns, strict=False):
        if not len(rows):
            break
        rows = rows[_matches(column.take(rows), pattern)]
    return rows


def _look(columns: list[Any], rows: np.ndarray) -> list[Row]:
    span = slice(rows[0], rows[-1] + 1)
    cells = [column[span].take(rows - rows[0]).to_pylist() for column in columns[:EDGE_COLUMNS]]
    return [[(cell or "").strip() for cell in row] for row in zip(*cells, strict=True)]


def _numeric_columns(body: list[Row]) -> list[int]:
    values = ([c for c in cells if not NO_VALUE.fullmatch(c)] for cells in zip(*body, strict=True))
    return [
        k
        for k, own in enumerate(values)
        if 2 * sum(bool(NUMBER.fullmatch(c)) for c in own) > len(own)
    ]


def _is_word(cell: str) -> bool:
    return not (NUMBER.fullmatch(cell) or NO_VALUE.fullmatch(cell) or cell.lower().endswith("inf"))


def _header_rows(columns: list[Any], rows: np.ndarray) -> list[int]:
    """None, one or two."""
    head = _look(columns, rows[:EDGE_ROWS])
    # A header names every column, except perhaps an index; titles and notes are narrower.
    widths = [sum(map(bool, row)) for row in head]
    top = next(k for k, n in enumerate(widths) if n >= min(max(max(widths) - 1, 2), max(widths)))
    header, body = head[top], head[top + 1 :]
    if _is_data(header, body, rows[top] + 1):
        if top:
            raise ValueError(
                f"line {rows[top] + 1} holds data, and no line above it has a name for each of "
                f"its {len(columns)} columns. Set the header option."
            )
        return []
    if "" in header and len(body) > 1 and all(a or b for a, b in zip(header, body[0], strict=True)):
        over_numbers = [body[0][k] for k in _numeric_columns(body[1:]) if body[0][k]]
        if over_numbers and all(_is_word(c) and re.search("(?i)[a-z]", c) for c in over_numbers):
            return list(rows[top : top + 2])  # a wide title, or the upper half of the header
    return [rows[top]]


def _is_data(row: Row, body: list[Row], line: int) -> bool:
    """Whether a row has numbers wherever those below do, other than years or positions."""
    numeric = [k for k in _numeric_columns(body) if not NO_VALUE.fullmatch(row[k])]
    if not (numeric and all(NUMBER.fullmatch(row[k]) for k in numeric)):
        return False
    labels = [int(row[k]) for k in numeric if row[k].isdecimal()]
    if len(labels) < max(len(numeric), 2) or (np.diff(labels) <= 0).any():
        return True
    words = [k for k, cell in enumerate(row) if cell and k not in numeric]
    is_named = bool(words) and not any(other[k] == row[k] for other in body for k in words)
    are_years = labels[0] >= 1900 and labels[-1] < 2100
    if (are_years or not labels[0]) and np.ptp(labels) == len(labels) - 1 >= 2 - is_named:
        return False
    if is_named and (are_years or all(not other[k].isdecimal() for other in body for k in numeric)):
        raise ValueError(
            f"line {line} may be a header or data. Set the header option, to 0 for none."
        )
    return True


def _not_data(
    columns: list[Any], body: np.ndarray, suspects: np.ndarray, tops: list[int]
) -> list[int]:
    found = [*_where_all(columns, suspects, repeat(_DASHES))]
    if len(columns) > 1:
        found += [*_where_all(columns, suspects, ["#.*[^!?A]|#", *[""] * len(columns)])]
    for row in _where_all(columns, suspects, ["(?i:.*totals?:?)"]):
        label, above = ((columns[0][k].as_py() or "").strip().lower() for k in (row, row - 1))
        found += [row] * bool(label == f"{above} total" or re.fullmatch("sub-?totals?:?", label))
    if tops and not any(map(NUMBER.fullmatch, _look(columns, np.array(tops[-1:]))[0])):
        copies = np.flatnonzero(
            pc.equal(columns[0], columns[0][tops[-1]].as_py() or "").fill_null(False)
        )
        found += [
            *_where_all(
                columns,
                copies[1:],
                (re.escape((c[tops[-1]].as_py() or "").strip()) for c in columns),
            )
        ]
    first, *others = _look(columns, body[:EDGE_ROWS])
    numeric = _numeric_columns(others)
    if _are_units(
        [first[k] for k in numeric], [c for k, c in enumerate(first) if k not in numeric]
    ):
        found.append(body[0])
    for row, cells in zip(body[::-1], _look(columns, body[-EDGE_ROWS:])[::-1], strict=False):
        is_note = len(cells) > 1 and not any(cells[1:]) and _is_word(cells[0])
        is_note &= bool(0 in numeric or _NOTE.fullmatch(cells[0]) or row - 1 not in body)
        # A label that repeats is a level that happens to have this name.
        labels = [(k, cell) for k, cell in enumerate(cells[:2]) if _TOTAL.fullmatch(cell)]
        if not (
            is_note
            or row in found
            or any(_matches(columns[k], re.escape(c))[body].sum() == 1 for k, c in labels)
        ):
            break
        found.append(row)
    return found


def _are_units(over_numbers: Row, over_text: Row) -> bool:
    words, labels = [cell for cell in over_numbers if _is_word(cell)], list(filter(None, over_text))
    if any(map(NUMBER.fullmatch, over_numbers + labels)):
        return False
    if all(cell[0] in "([" and _UNIT.fullmatch(cell) for cell in labels):
        return bool(words or labels) and all(re.fullmatch(r"\D+[23]?\W?", cell) for cell in words)
    return len(words) > 1 and all(map(_UNIT.fullmatch, words))


def ends_with_sums(frame: pd.DataFrame) -> bool:
    """Whether the last row of parsed columns adds up the others, whatever it is labelled."""
    numbers = [
        own.to_numpy() for _, own in frame.iloc[:, :EDGE_COLUMNS].items() if own.dtype == float
    ]
    numbers = [own for own in numbers if np.isfinite(own[-1])]
    if not any(abs(own[-1]) > 2 * np.nanmax(np.abs(own[:-1]), initial=0) for own in numbers):
        return False
    sums = np.array(
        [
            own[-1]
            for own in numbers
            if own[-1] and np.isclose(own[-1], np.nansum(own[:-1]), 1e-3, 0)
        ]
    )
    if len(frame) < 3 or len(sums) < len(numbers) / 2:
        return False
    is_unnamed = (frame.iloc[-1].isna() & frame.iloc[:-1].notna().all()).any()
    return bool(is_unnamed or (sums % 1).any() or np.abs(sums).prod() > CLEAR_SUM)
