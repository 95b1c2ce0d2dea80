"""ARFF files, dense or sparse, on liac-arff."""

import gzip
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import dropwhile
from pathlib import Path
from typing import IO, Any

import arff
import numpy as np
import pandas as pd
from scipy import sparse

from .dates import parse_dates

# liac-arff refuses dates, and rounds an integer attribute's fractions down.
_RETYPED = re.compile(r"""(?i)(@attribute (?:'.*?'|".*?"|\S+))\s+(integer|date)\b.*""", re.S)


@dataclass(frozen=True)
class Arff:
    relation: str
    names: list[str]
    types: list[Any]  # "NUMERIC", "STRING", ... or the list of a nominal attribute's values
    # Nominal cells hold their value's position; so an entry left out of a sparse row is the
    # first value declared. Missing cells are None.
    rows: list[Any]
    lines: list[int]  # of each row in the file
    is_sparse: bool

    def matrix(self) -> sparse.csc_array:
        """The cells as numbers, with NaN where one is missing."""
        if not self.is_sparse:
            return sparse.csc_array(np.array(self.rows, dtype=np.float64))
        rows = np.repeat(np.arange(len(self.rows)), [len(row) for row in self.rows])
        columns = np.array([column for row in self.rows for column in row], dtype=np.int64)
        values = np.array([value for row in self.rows for value in row.values()], np.float64)
        return sparse.csc_array((values, (rows, columns)), (len(self.rows), len(self.names)))


@contextmanager
def open_text(path: Path) -> Iterator[IO[str]]:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError as error:
        raise ValueError(f"{path.name} is not UTF-8 text: save it as UTF-8.") from error
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"{path.name} is cut short, damaged or not gzip: {error}") from error


def read_arff(path: Path) -> Arff:
    line_number = 0
    is_date: list[bool] = []

    def counted(lines: IO[str]) -> Iterator[str]:
        nonlocal line_number
        for line in lines:
            line_number += 1
            if line.lstrip().startswith("@"):
                # liac-arff wants a space after a keyword, where ARFF allows any white space.
                line = " ".join(line.split(maxsplit=1))
                retyped = _RETYPED.match(line)
                if line.lower().startswith("@attribute"):
                    is_date.append(bool(retyped and retyped[2].lower() == "date"))
                if retyped:
                    line = f"{retyped[1]} {'string' if is_date[-1] else 'numeric'}"
            yield line

    is_sparse = _first_row(path).startswith("{")
    with open_text(path) as file:
        try:
            layout = arff.LOD_GEN if is_sparse else arff.DENSE_GEN
            content = arff.load(counted(file), encode_nominal=True, return_type=layout)
            numbered = [(row, line_number) for row in content["data"]]
        except UnicodeDecodeError:
            raise
        except arff.ArffException as error:
            if not line_number:
                raise ValueError(f"{path.name} is empty.") from None
            error.line = line_number
            raise ValueError(f"{path.name}, line {line_number}: {_describe(error)}") from None
        except (ValueError, OverflowError) as error:
            raise ValueError(f"{path.name}, line {line_number}: {error}") from error
    if not numbered:
        raise ValueError(f"{path.name} has no data rows.")
    names, types = map(list, zip(*content["attributes"], strict=True))
    types = ["DATE" if flag else kind for flag, kind in zip(is_date, types, strict=True)]
    rows, lines = map(list, zip(*numbered, strict=True))
    return Arff(content["relation"], names, types, rows, lines, is_sparse)


def _describe(error: Exception) -> str:
    try:
        return str(error)[:300]
    except (TypeError, ValueError):  # liac-arff formats the bad line with %, which it may contain
        return type(error).__name__


def _first_row(path: Path) -> str:
    with open_text(path) as lines:
        stripped = (line.strip() for line in lines)
        body = dropwhile(lambda line: not line.lower().startswith("@data"), stripped)
        return next((line for line in body if line and line[0] not in "@%"), "")


def read_arff_frame(path: Path) -> pd.DataFrame:
    content = read_arff(path)
    cells = pd.DataFrame(content.matrix().toarray() if content.is_sparse else content.rows)
    columns = {}
    for index, (name, kind) in enumerate(zip(content.names, content.types, strict=True)):
        column = cells[index]
        if isinstance(kind, list):
            codes = column.astype(float).fillna(-1).astype(int)
            columns[name] = pd.Series(pd.Categorical.from_codes(codes, pd.Index(kind)))
        elif kind == "DATE":
            text = pd.Series(column.array, content.lines, "str", name)
            columns[name] = parse_dates(text.dropna(), None, []).reindex(text.index).to_numpy()
        else:
            columns[name] = column if kind == "STRING" else column.astype(float)
    return pd.DataFrame(columns)
