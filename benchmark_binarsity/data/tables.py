"""Reading a user's table: CSV, TSV, Excel, Parquet or ARFF."""

import csv
import gzip
import io
import zipfile
import zlib
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

import charset_normalizer
import pandas as pd
import pyarrow.parquet
from python_calamine import CalamineError

from .arff import read_arff_frame
from .cells import Conventions, parse_columns
from .layout import find_table

MAX_BYTES = 2 * 1024**3
MAX_CELLS = 1_000_000_000
MAX_COLUMNS = 20_000
SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
_SPREADSHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_HEAD_ROWS = 200
_BATCH_CELLS = 1_000_000


def read_table(
    path: str | PathLike[str],
    *,
    decimal: str | None = None,
    day_first: bool | None = None,
    sheet: str | None = None,
    categorical: Collection[str] = (),
) -> pd.DataFrame:
    """The table in a file, with numbers, dates and flags parsed.

    Whatever had to be decided on the way is listed in `frame.attrs["notes"]`. Where the file
    leaves its meaning open, a ValueError names the line and the option that settles it.
    Columns in `categorical` are kept as the text they hold.
    """
    path = Path(path)
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}.")
    size = path.stat().st_size
    try:
        _check_size(size, MAX_BYTES, "bytes")
        if not size:
            raise ValueError("the file is empty.")
        frame, notes = _read(path, Conventions(decimal, day_first, categorical), sheet)
        if frame.empty:
            raise ValueError("the file has no data rows.")
    except (ValueError, CalamineError, zipfile.BadZipFile) as error:
        raise ValueError(f"{path.name}: {str(error).removeprefix(f'{path.name}, ')}") from error
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"{path.name}: the compressed file is damaged: {error}") from error
    frame.attrs["notes"] = notes
    return frame


def _read(
    path: Path, conventions: Conventions, sheet: str | None
) -> tuple[pd.DataFrame, list[str]]:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in (".parquet", ".pq"):
        shape = pyarrow.parquet.read_metadata(path)
        _check_size(shape.num_columns, MAX_COLUMNS, "columns")
        _check_size(shape.num_rows * shape.num_columns, MAX_CELLS, "cells")
        with path.open("rb") as file:  # given a path, a folder named a=b would become a column
            frame = pd.read_parquet(file)
        has_names = any(frame.index.names)
        return frame.reset_index(drop=not has_names).rename(columns=str), ["Parquet"]
    if suffix == ".arff":
        return read_arff_frame(path), ["ARFF"]
    if suffix in _SPREADSHEETS:
        (cells, note), separator = _spreadsheet_cells(path, sheet), None
    else:
        cells, separator = _text_cells(path)
        note = f"text separated by {SEPARATORS[separator]}"
    table, layout_notes = find_table(cells)
    # Semicolons are what spreadsheets write where the comma is the decimal mark.
    frame, cell_notes = parse_columns(table, conventions, point_is_usual=separator != ";")
    return frame.reset_index(drop=True), [note, *layout_notes, *cell_notes]


def _check_size(size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise ValueError(f"the file has more than the limit of {limit:,} {unit}.")


def _spreadsheet_cells(path: Path, sheet: str | None) -> tuple[pd.DataFrame, str]:
    sheets = pd.read_excel(
        path, None, header=None, dtype=object, na_filter=False, engine="calamine"
    )
    # A sheet of notes, one cell wide, is no rival to the table.
    tables = [name for name, cells in sheets.items() if min(cells.shape) > 1] or list(sheets)[:1]
    if sheet not in (None, *sheets) or (sheet is None and len(tables) > 1):
        raise ValueError(f"choose one of the sheets {tables} with the sheet option.")
    cells = sheets[sheet or tables[0]].map(_as_text).astype("str")
    cells.index += 1
    return cells, f"spreadsheet, sheet {sheet or tables[0]!r}"


def _as_text(cell: Any) -> str:
    """The exponent keeps a true number such as 1.234 from being taken for a thousand."""
    text = "" if pd.isna(cell) else str(cell)
    return text + "e0" if isinstance(cell, float) and text[-4:-3] == "." else text


def _text_cells(path: Path) -> tuple[pd.DataFrame, str]:
    """All cells as text, indexed by line number."""
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rb") as file:
        raw = file.read(MAX_BYTES + 1) if opener is gzip.open else file.read()
    _check_size(len(raw), MAX_BYTES, "bytes")
    match = charset_normalizer.from_bytes(raw, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if match is None:
        raise ValueError("this is not text in UTF-8, UTF-16 or Windows-1252: save it as UTF-8.")
    lines = io.TextIOWrapper(io.BytesIO(match.output()), "utf-8-sig", newline="")
    head = list(islice(lines, _HEAD_ROWS))
    separator, width = _find_separator(head)
    # Some programs end every row with a separator, but not the header.
    has_spare = (
        sum(not line.rstrip("\r\n").endswith(separator) for line in head if line.strip()) == 1
    )
    _check_size(width, MAX_COLUMNS, "columns")
    lines.seek(0)
    rows, batches = _rows(lines, separator, width, has_spare), []
    while batch := dict(islice(rows, max(_BATCH_CELLS // width, 1))):
        batches.append(pd.DataFrame(list(batch.values()), index=list(batch), dtype="str"))
    if not batches:
        raise ValueError("the file is empty.")
    return pd.concat(batches), separator


def _find_separator(head: list[str]) -> tuple[str, int]:
    """The separator that gives the most lines one width, and that width."""
    found = []
    for separator in SEPARATORS:
        reader = csv.reader(head, delimiter=separator, skipinitialspace=True)
        try:
            widths = Counter(len(row) for row in reader if len(row) > 1)
        except csv.Error:
            continue
        for width, n_lines in widths.most_common(1):
            # Commas and spaces also occur inside cells, so they lose ties.
            found.append((separator != " ", n_lines, separator != ",", separator, width))
    return max(found)[-2:] if found else (",", 1)


def _rows(
    lines: Any, separator: str, width: int, has_spare: bool
) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    has_started, number = False, 0
    try:
        for row in reader:
            number = reader.line_num
            if len(row) == width:
                has_started = has_started or sum(map(bool, row)) > 1
                yield number, row
                continue
            filled = [cell for cell in row if cell.strip()]
            if len(row) >= width - has_spare and not "".join(row[width:]).strip():
                has_started = has_started or len(filled) > 1
                yield number, [*row, ""][:width]
            elif len(filled) == 1 or (filled and (not has_started or filled[0].startswith("#"))):
                yield number, [separator.join(filled)] + [""] * (width - 1)  # a title or a note
            elif filled:
                raise ValueError(f"line {number} has {len(row)} cells, where others have {width}.")
    except csv.Error as error:
        raise ValueError(f"line {number + 1} has a stray or unclosed quote ({error}).") from error
