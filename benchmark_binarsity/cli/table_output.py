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
    texts = (
        table[name].dropna().astype(str).str.len()
        for name in table
        if table[name].dtype.kind == "O"
    )
    is_too_long = any((lengths > MAX_SHEET_TEXT).any() for lengths in texts)
    if is_too_long or len(table) > MAX_SHEET_ROWS or table.shape[1] > MAX_SHEET_COLUMNS:
        raise ValueError(
            f"A sheet holds {MAX_SHEET_ROWS:,} rows, {MAX_SHEET_COLUMNS:,} columns and "
            f"{MAX_SHEET_TEXT:,} characters a cell. Write CSV or Parquet."
        )
    in_utc = {
        name: own.dt.tz_convert(None) for name, own in table.select_dtypes("datetimetz").items()
    }
    # Its numbers are floats, which would round long identifiers.
    whole = table.select_dtypes("integer")
    as_text = {
        name: own.astype("string") for name, own in whole.items() if (own.abs() >= 1e15).any()
    }
    with pd.ExcelWriter(file, "xlsxwriter") as book:
        # Left to itself, it would turn text into formulas and links.
        book.book.add_worksheet("Sheet1").add_write_handler(str, _write_text)
        table.assign(**in_utc | as_text).to_excel(book, sheet_name="Sheet1", index=False)


def _write_text(sheet: Any, row: int, column: int, text: str, *style: Any) -> Any:
    return sheet.write_string(row, column, text, *style) if text else 0
