"""A file of new rows, read batch by batch as a model's training file was read."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..core.wording import counted
from ..models.bins.binning import Feature
from ..models.columns.levels import as_levels
from ..models.fitted.model import FittedModel
from .arff import read_arff_frame
from .reading import file_kind, naming_errors
from .tables import batches
from .tables.batches import CellBatch, ExpectedTable
from .tables.cells import level_key
from .tables.formats import ColumnFormat
from .tables.known_columns import (
    DateColumn,
    FileStyle,
    KnownColumn,
    NumberColumn,
    Pending,
    to_series,
)
from .tables.numbers import THOUSANDS_MARK
from .tables.options import MISSING, Findings, Options, refuse
from .tables.parquet import parquet_batches
from .tables.printing import as_array, as_text
from .user_file import find_column

# The columns other than features that a model's `source` can name.
ROLES = ("target", "event", "exposure", "offset", "sample_weight", "groups")


@dataclass(frozen=True)
class NewRows:
    """One batch of a file. Its tables are indexed by line, or for Parquet and ARFF by row."""

    X: pd.DataFrame  # the model's features, under its names and in its order
    roles: dict[str, pd.Series]  # the further columns that were asked for, by role
    cells: CellBatch  # all the file's columns, as it holds them
    parsed: dict[str, pd.Series]  # the columns that were read, under the file's names


def read_new_rows(
    model: FittedModel,
    path: Path,
    options: Options,
    roles: Mapping[str, str],
    found: Findings | None = None,
) -> Iterator[NewRows]:
    """Yields the file's records in batches, with each column read as the model's fit read it.

    Parameters
    ----------
    model : FittedModel
        One that was not fitted on a file has no record of marks or units. Its columns are read
        by their type, and a cell that is open to two readings is refused.
    path : Path
        Text and Parquet are read once, in memory that does not grow with the file.
    options : Options
        The user's. They overrule what the fit recorded.
    roles : mapping of str to str
        The further columns to read, by their role in `ROLES`. `model.source` has the fit's own
        under the same keys. Exposures, offsets and weights are finite numbers in every row. The
        target holds numbers or the model's own class labels, the groups hold text, and the event
        holds its cells as they are, for `event_flags`. Those three may have missing values.
    found : Findings, default=None
        Collects the notes and warnings for the user. It is complete after the last batch.

    Raises
    ------
    ValueError
        With the line and the value, as soon as a batch has a cell that cannot be read.
    """
    empty = {
        feature.name
        for index, feature in enumerate(model.binning.features)
        if not np.delete(model.counts[model.binning.span(index)], feature.n_bins).any()
    }
    trained = _TrainedTable(model.binning.features, empty, model.classes, model.source or {})
    return _read_rows(trained, path, options, roles, Findings() if found is None else found)


def read_known_columns(
    kinds: dict[str, Any], source: dict[str, Any], path: Path, options: Options, found: Findings
) -> Iterator[NewRows]:
    """As `read_new_rows`, for a fit that knows only its columns' names and kinds."""
    features = [Feature(name, kind) for name, kind in kinds.items()]
    return _read_rows(_TrainedTable(features, set(), None, source), path, options, {}, found)


@dataclass(frozen=True)
class _TrainedTable:
    features: list[Feature]
    empty: set[str]  # the features that had no value in training
    classes: np.ndarray | None
    source: dict[str, Any]


def _read_rows(
    trained: _TrainedTable, path: Path, options: Options, roles: Mapping[str, str], found: Findings
) -> Iterator[NewRows]:
    source = trained.source
    kinds: dict[str, str] = {feature.name: feature.kind for feature in trained.features}
    for role, name in roles.items():
        is_text = role == "groups" or (role == "target" and trained.classes is not None)
        kinds.setdefault(name, "levels" if is_text else "number")
    try:
        formats = _formats(source, kinds)
    except (AttributeError, TypeError) as error:
        raise ValueError(f"The model's record of its training file is damaged: {error}") from error
    if "event" in roles:  # any coding will do, whichever the training file had
        formats |= _formats({}, {roles["event"]: "levels"})
    numeric = [name for name, each in formats.items() if each.type not in ("text", "flag")]
    layout = {key: source.get(key) for key in ("positions", "separator", "encoding")}
    expected = ExpectedTable(list(formats), numeric, source.get("columns", []), **layout)
    with naming_errors(path, options):
        reader = None
        for batch in _cell_batches(path, options, expected, found):
            reader = reader or _Reader(trained, roles, formats, batch, options, found)
            yield reader.read(batch)
        if reader is None:
            raise ValueError("the file has no data rows.")
    _note_extra_lines(found)


def _cell_batches(
    path: Path, options: Options, expected: ExpectedTable, found: Findings
) -> Iterator[CellBatch]:
    kind = file_kind(path)
    if kind in ("text", "spreadsheet"):
        read = batches.text_batches if kind == "text" else batches.sheet_batches
        yield from read(path, options, expected, found)
        return
    found.notes.append(kind)
    if kind == "ARFF":
        frame = read_arff_frame(path, options.encoding, found)
        for name in (name for name, each in found.formats.items() if each.zoned):
            frame[name] = frame[name].dt.tz_localize("UTC")
        parts: Any = [({name: pa.array(column) for name, column in frame.items()}, 1.0)]
    else:
        parts = parquet_batches(path, batches.BATCH_CELLS * expected.batch_growth)
    n_read = 0
    for columns, progress in parts:
        lines = n_read + 1 + np.arange(len(next(iter(columns.values()))))
        n_read += len(lines)
        yield CellBatch(lines, columns, progress)


def _note_extra_lines(found: Findings) -> None:
    for lines, what in [
        (found.skipped_lines, "skipped, as units, totals, notes or repeated headers"),
        (found.doubtful_lines, "kept as records, though they look like totals or notes"),
    ]:
        if lines:
            listed = ", ".join(map(str, lines[:5])) + ", ..." * (len(lines) > 5)
            found.notes.append(f"lines {what}: {listed}")
    if n := found.n_empty_lines:
        found.notes.append(
            f"skipped {counted(n, 'empty line')} inside the table; "
            "for a record with no values, write NA in a cell"
        )


def _formats(source: dict[str, Any], kinds: dict[str, str]) -> dict[str, ColumnFormat]:
    """Each column's recorded format, or what its kind and an earlier release's record imply."""
    decimal, day_first = map(source.get("implied", {}).get, ("decimal", "day_first"))
    recorded = source.get("formats", {})
    in_any_case = {name.casefold(): entry for name, entry in recorded.items()}
    formats = {}
    for name, kind in kinds.items():
        if entry := recorded.get(name) or in_any_case.get(name.casefold()):
            # A column of whole numbers or of ISO dates follows the rest of its file.
            entry = {"decimal": decimal, "day_first": day_first} | entry
        else:
            entry = {"type": "text" if kind in ("levels", "ranks") else kind, "unit": None}
            entry |= {"decimal": decimal, "thousands": THOUSANDS_MARK.get(decimal)}
            entry |= {"day_first": day_first}
        formats[name] = ColumnFormat.from_json(entry)
    return formats


class _Reader:
    """Reads the batches of one file for one model."""

    def __init__(
        self,
        trained: _TrainedTable,
        roles: Mapping[str, str],
        formats: dict[str, ColumnFormat],
        first: CellBatch,
        options: Options,
        found: Findings,
    ) -> None:
        self.roles, self.empty = roles, trained.empty
        self.names = {
            name: find_column(first.columns, name, "the model needs it") for name in formats
        }
        self.features = {feature.name: feature for feature in trained.features}
        style = FileStyle(options, found, _is_as_trained(trained.source, found.separator))
        self.columns: dict[str, KnownColumn | _LevelColumn] = {}
        self.classes = None
        if trained.classes is not None and "target" in roles:
            self.classes = Feature(roles["target"], "levels", levels=trained.classes.tolist())
        for name, own in formats.items():
            feature = self.features.get(name, self.classes if name == roles.get("target") else None)
            if name not in self.empty:
                self.columns[name] = _column(self.names[name], own, feature, style)

    def read(self, batch: CellBatch) -> NewRows:
        needed = {name: as_array(batch.columns[name]) for name in self.names.values()}
        plain = replace(batch, columns=needed)
        pending = {name: column.read(plain) for name, column in self.columns.items()}
        values = {name: finish() for name, finish in pending.items()}
        parsed = {column.name: values[name] for name, column in self.columns.items()}
        # A column that was empty in training has no effect, whatever it holds now.
        values |= dict.fromkeys(self.empty, pd.Series(np.nan, batch.lines))
        X = pd.DataFrame({name: values[name] for name in self.features}, copy=False)
        roles = {
            role: self._role(role, values[name].rename(name)) for role, name in self.roles.items()
        }
        return NewRows(X, roles, batch, parsed)

    def _role(self, role: str, values: pd.Series) -> pd.Series:
        if role in ("groups", "event"):
            return values.astype(object)
        if role == "target" and self.classes is not None:
            codes = self.classes.encode_levels(as_levels(values))
            if (is_unseen := pd.Series(codes > self.classes.n_bins, values.index)).any():
                raise refuse(values, is_unseen, "is not one of the model's classes.")
            labels = pd.Series([*self.classes.levels, None], dtype=object).take(codes)
            return labels.set_axis(values.index).rename(values.name).infer_objects()
        if values.dtype.kind not in "iuf":
            raise ValueError(f"the column {values.name!r} ({role}) must hold numbers.")
        values = values.astype(float)
        if role != "target" and (is_bad := ~np.isfinite(values)).any():
            raise refuse(values.astype(object).fillna(""), is_bad, "is not a number.")
        if role in ("exposure", "sample_weight") and (values < 0).any():
            raise refuse(values, values < 0, "is negative.")
        return values


def _is_as_trained(source: dict[str, Any], separator: str | None) -> bool:
    """Whether the file may follow training's conventions. Another separator means another style."""
    if "separator" in source:
        return separator in (None, source["separator"])
    # An earlier release did not record it, but commas and semicolons each go with one mark.
    decimal = source.get("implied", {}).get("decimal")
    return (separator, decimal) not in [(",", ","), (";", ".")]


def _column(
    name: str, own: ColumnFormat, feature: Feature | None, style: FileStyle
) -> "KnownColumn | _LevelColumn":
    has_levels = feature is not None and feature.has_levels
    if own.type == "number":
        edges = feature.edges if feature else np.empty(0)
        size = float(np.median(np.abs(edges))) if len(edges) else None
        levels = set(map(str, feature.levels)) if feature else set()
        is_binary = len(edges) <= 1 and ((edges >= 0) & (edges <= 1)).all() and len(levels) <= 2
        return NumberColumn(name, own, style, size, bool(is_binary))
    if has_levels or own.type in ("text", "flag"):
        return _LevelColumn(name, feature or Feature(name, "levels"))
    return (DateColumn if own.type == "date" else KnownColumn)(name, own, style)


class _LevelColumn:
    """Reads text as `read_table` does: with its marks for missing values and its merged spellings.

    Which level a value is remains for `Feature.encode_levels` to say.
    """

    def __init__(self, name: str, feature: Feature) -> None:
        self.name, self.index = name, feature.level_index()
        texts = [str(level) for level in self.index.codes if isinstance(level, str | bool)]
        by_key = pd.Series(texts, [level_key(text) for text in texts], object)
        self.spellings = by_key[~by_key.index.duplicated(keep=False)].to_dict()

    def read(self, batch: CellBatch) -> Pending:
        column = batch.columns[self.name]
        if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
            return lambda: to_series(column).set_axis(batch.lines)
        encoded = as_text(column).dictionary_encode()
        cells = [self._as_trained(cell) for cell in encoded.dictionary.to_pylist()]
        merged, levels = pd.factorize(np.array(cells, object))
        codes = np.append(merged, -1)[encoded.indices.fill_null(-1).to_numpy()]
        values = pd.Series(pd.Categorical.from_codes(codes, levels), batch.lines, name=self.name)
        if words := [level for level in levels if self.index.conflict(level) is not None]:
            problem = "is not a number or a flag, as that column was in training."
            raise refuse(values, values.isin(words), problem)
        return lambda: values

    def _as_trained(self, cell: str) -> str | None:
        if self.index.find(cell) is not None:
            return cell
        if cell.strip() in MISSING:
            return None
        return self.spellings.get(level_key(cell), cell)
