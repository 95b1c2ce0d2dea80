"""Reading a user's table: CSV, TSV, Excel, Parquet or ARFF."""

import gzip
import zipfile
import zlib
from collections.abc import Collection
from os import PathLike
from pathlib import Path

import pandas as pd
import pyarrow.parquet
from python_calamine import CalamineError

from .arff import read_arff_frame
from .tables.cells import Parser
from .tables.extra_rows import ends_with_sums, skipped
from .tables.layout import find_table
from .tables.options import MAX_BYTES, MAX_CELLS, MAX_COLUMNS, Findings, Options, check_size
from .tables.sheets import parse_sheet, printed, read_sheet
from .tables.text_files import read_text

_SPREADSHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read_table(
    path: str | PathLike[str],
    *,
    decimal: str | None = None,
    day_first: bool | None = None,
    sheet: str | None = None,
    categorical: Collection[str] = (),
    header: int | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    keep_rows: bool = False,
) -> pd.DataFrame:
    """The table in a file, with numbers, dates and flags parsed.

    Parameters
    ----------
    path : str or path-like
        The extension picks Excel or OpenDocument, Parquet or ARFF; anything else is
        text. Text and ARFF may end in .gz.
    decimal : {".", ","}, default=None
        The decimal mark, where the file leaves it open.
    day_first : bool, default=None
        Whether 01/02 is in February, where the file leaves it open.
    sheet : str, default=None
        The sheet of a workbook that has several.
    categorical : collection of str, default=()
        Columns to keep as the text that they hold.
    header : int, default=None
        The line that names the columns, or 0 if none does.
    separator : str, default=None
        The character between cells. None finds a comma, semicolon, tab, bar or space.
    encoding : str, default=None
        Of text or ARFF. None tells UTF-8, UTF-16 and Windows-1252 apart; ARFF is UTF-8.
    keep_rows : bool, default=False
        Take every line below the header as data, even one that looks like units or a total.

    Returns
    -------
    DataFrame
        Whatever had to be decided on the way is listed in its `attrs["notes"]`.

    Raises
    ------
    ValueError
        Where the file leaves its meaning open. It names the line, and the option that
        settles it.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from benchmark_binarsity.data import read_table
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "t.csv")
    ...     _ = path.write_text("town;rent\\nAsh;7,5\\nElm;8,25\\n")
    ...     read_table(path)["rent"].tolist()
    [7.5, 8.25]
    """
    options = Options(
        decimal, day_first, sheet, categorical, header, separator, encoding, keep_rows
    )
    frame, found = read_by_line(Path(path), options)
    frame.index, frame.attrs["notes"] = pd.RangeIndex(len(frame)), found.notes
    return frame


def read_by_line(path: Path, options: Options) -> tuple[pd.DataFrame, Findings]:
    """The table, indexed by line, or for Parquet and ARFF by row from 1."""
    if options.decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {options.decimal!r}.")
    if (mark := options.separator) is not None and (len(mark.encode()) != 1 or mark in '"\r\n'):
        raise ValueError(
            f"separator must be one ASCII character, such as ';' or a tab, not {mark!r}."
        )
    size, found = path.stat().st_size, Findings()
    try:
        check_size(size, MAX_BYTES, "bytes")
        if not size:
            raise ValueError("the file is empty.")
        if (frame := _read(path, options, found)).empty:
            raise ValueError("the file has no data rows.")
    except (ValueError, LookupError, CalamineError, zipfile.BadZipFile) as error:
        raise ValueError(f"{path.name}: {str(error).removeprefix(f'{path.name}, ')}") from error
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"{path.name}: the compressed file is damaged: {error}") from error
    return frame, found


def _read(path: Path, options: Options, found: Findings) -> pd.DataFrame:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in (".parquet", ".pq"):
        found.notes.append("Parquet")
        return _from_one(_parquet(path))
    if suffix == ".arff":
        found.notes.append("ARFF")
        return _from_one(read_arff_frame(path, options.encoding, found.notes))
    read = _spreadsheet if suffix in _SPREADSHEETS else _text
    frame = read(path, options, found)
    if not options.keep_rows and ends_with_sums(frame):
        found.notes.append(skipped(frame.index[-1:], "sums"))
        return frame.iloc[:-1]
    return frame


def _from_one(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1))


def _text(path: Path, options: Options, found: Findings) -> pd.DataFrame:
    columns, found.separator = read_text(path, options, found.notes)
    names, rows = find_table(columns, options, found.notes)
    is_unbroken = rows[-1] - rows[0] + 1 == len(rows)
    span = slice(int(rows[0]), int(rows[-1]) + 1)
    texts = {
        name: columns[k][span] if is_unbroken else columns[k].take(rows)
        for name, k in names.items()
    }
    del columns
    return Parser(options, found, rows + 1).parse(texts)


def _spreadsheet(path: Path, options: Options, found: Findings) -> pd.DataFrame:
    cells = read_sheet(path, options.sheet, found.notes)
    names, rows = find_table([printed(column) for column in cells.T], options, found.notes)
    columns = {name: cells[rows, k] for name, k in names.items()}
    return parse_sheet(columns, Parser(options, found, rows + 1))


def _parquet(path: Path) -> pd.DataFrame:
    shape = pyarrow.parquet.read_metadata(path)
    check_size(shape.num_columns, MAX_COLUMNS, "columns")
    check_size(shape.num_rows * shape.num_columns, MAX_CELLS, "cells")
    with path.open("rb") as file:  # given a path, a folder named a=b would become a column
        frame = pd.read_parquet(file)
    for name in frame.columns[frame.dtypes == "object"]:
        if (content := pd.api.types.infer_dtype(frame[name])) in ("date", "decimal"):
            frame[name] = frame[name].astype("datetime64[us]" if content == "date" else float)
    return frame.reset_index(drop=not any(frame.index.names)).rename(columns=str)
