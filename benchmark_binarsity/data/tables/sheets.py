"""Spreadsheets, whose cells keep the types that they declare."""

from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from python_calamine import CalamineWorkbook

from .cells import Parser

_TYPES = {int: "float64", float: "float64", bool: "boolean", timedelta: "timedelta64[us]"}
_TYPES |= dict.fromkeys([date, datetime], "datetime64[us]")


def read_sheet(path: Path, name: str | None, notes: list[str]) -> np.ndarray:
    with CalamineWorkbook.from_path(path) as book:
        sheets = {each: book.get_sheet_by_name(each) for each in book.sheet_names}
    # A sheet of notes, one cell wide, is no rival to the table.
    tables = [k for k, sheet in sheets.items() if min(sheet.height, sheet.width) > 1] or list(
        sheets
    )[:1]
    if name not in (None, *sheets) or (name is None and len(tables) > 1):
        raise ValueError(f"choose one of the sheets {tables} with the sheet option.")
    sheet = sheets[name or tables[0]]
    notes.append(f"spreadsheet, sheet {sheet.name!r}")
    cells = np.array(sheet.to_python(skip_empty_area=False), object, ndmin=2)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or []:  # it holds for each of its rows
        cells[top : bottom + 1, left : left + 1] = cells[top : top + 1, left : left + 1]
    return cells


def printed(cells: Any) -> Any:
    texts = (
        str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell) for cell in cells
    )
    return pa.chunked_array([[text or None for text in texts]], pa.string())


def parse_sheet(columns: dict[str, np.ndarray], parser: Parser) -> pd.DataFrame:
    """Only cells of text are parsed, and they must then agree with the typed ones."""
    typed, texts = {}, {}
    for name, cells in columns.items():
        is_text = np.array([isinstance(cell, str) for cell in cells], bool)
        types = {_TYPES.get(type(cell)) for cell in cells[~is_text]}
        if len(types) == 1 and None not in types and not parser.is_verbatim(name):
            typed[name] = pd.Series(cells, parser.lines).mask(is_text).astype(types.pop())
            cells = np.where(is_text, cells, "")
        texts[name] = printed(cells)
    frame = parser.parse(texts)
    for name, values in typed.items():
        if frame[name].isna().all():
            frame[name] = values
        elif frame[name].dtype == values.dtype:
            frame[name] = values.fillna(frame[name])
        else:  # words among numbers: all are levels, or the words are refused
            frame[name] = parser.parse({name: printed(columns[name])})[name]
    return frame
