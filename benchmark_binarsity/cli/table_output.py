"""Writing a table for people who will open it in a spreadsheet, where text must stay text."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from ..core.files import replacing

TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
SUFFIXES = (*TEXT_SUFFIXES, ".xlsx", ".parquet")
MAX_SHEET_ROWS, MAX_SHEET_COLUMNS, MAX_SHEET_TEXT = 1_048_575, 16_384, 32_767
_MAY_RUN = re.compile(r"\s*(?:[=@]|[-+](?![\d.,\s]*(?:[eE][-+]?\d+)?%?$))|[\t\r]")


def check_output(path: Path, suffixes: tuple[str, ...], *inputs: Path) -> None:
    if path.suffix.lower() not in suffixes:
        raise ValueError(f"{path.name} must end in {' or '.join(suffixes)}.")
    if not path.resolve().parent.is_dir():
        raise ValueError(f"Cannot write {path}: its folder does not exist.")
    if path.exists() and any(path.samefile(each) for each in inputs):
        raise ValueError(f"{path} is also an input, which would be lost. Choose another name.")


def write_table(
    table: pd.DataFrame, path: Path, separator: str = ",", decimal: str = "."
) -> list[str]:
    """Returns notes on what had to change."""
    suffix, notes = path.suffix.lower(), []
    with replacing(path) as draft, draft.open("wb") as file:
        if suffix == ".parquet":
            table.to_parquet(file, index=False)
        elif suffix == ".xlsx":
            _write_sheet(table, file)
        else:
            inert = table.apply(_inert).rename(columns=_as_text)
            if not inert.equals(table):
                notes.append("text that a spreadsheet would run as a formula now starts with '")
            separator = "\t" if suffix == ".tsv" else separator
            inert.to_csv(file, sep=separator, decimal=decimal, index=False, lineterminator="\r\n")
    return notes


def _as_text(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _MAY_RUN.match(cell) else cell


def _inert(column: pd.Series) -> pd.Series:
    if column.dtype.kind != "O":
        return column
    changes = {cell: _as_text(cell) for cell in column.dropna().astype(str).unique()}
    return (
        column if list(changes) == list(changes.values()) else column.astype(object).map(_as_text)
    )


def _write_sheet(table: pd.DataFrame, file: Any) -> None:
    if len(table) > MAX_SHEET_ROWS or table.shape[1] > MAX_SHEET_COLUMNS:
        raise ValueError(
            f"A sheet holds {MAX_SHEET_ROWS:,} rows and {MAX_SHEET_COLUMNS:,} columns. "
            "Write CSV or Parquet."
        )
    cells = pd.DataFrame({name: _for_a_sheet(column) for name, column in table.items()})
    with pd.ExcelWriter(file, "xlsxwriter") as book:
        # Left to itself, it would turn text into formulas and links.
        book.book.add_worksheet("Sheet1").add_write_handler(str, _write_text)
        cells.to_excel(book, sheet_name="Sheet1", index=False)


def _for_a_sheet(column: pd.Series) -> pd.Series:
    kind = column.dtype.kind
    if kind == "O" and (column.dropna().astype(str).str.len() > MAX_SHEET_TEXT).any():
        raise ValueError(f"{column.name!r} has text too long for a sheet. Write CSV or Parquet.")
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        return column.dt.tz_convert(None)  # UTC, as a sheet has no zones
    # As floats, long identifiers would be rounded, and durations would lose their unit.
    if kind == "m" or (kind in "iu" and (column.abs() >= 1e15).any()):
        return column.astype("string")
    return column


def _write_text(sheet: Any, row: int, column: int, text: str, *style: Any) -> Any:
    return sheet.write_string(row, column, text, *style) if text else 0
