"""What a user asks to change, from a mapping or from an edited table of effects."""

import warnings
from collections.abc import Iterator, Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from .edited_cells import edited_cells
from .lines import HandEdit, LineIndex, TableLine, is_blank, is_same_name
from .rounding import are_roundings, are_same, rounded_with_column

CARD_COLUMNS = frozenset({"points", "events", "woe", "iv"})
_NAMING = ("class", "term", "region", "region_2")
_BOUNDS = ("lower", "upper", "lower_2", "upper_2", "special", "special_2")


def read_edits(changes: Any, index: LineIndex, exact: bool) -> list[HandEdit]:
    if changes is None:
        return []
    if isinstance(changes, pd.DataFrame):
        if not (edits := _of_table(changes, index, exact)):
            message = (
                "The table has no edit, so no effect was set. Check that it is the edited one."
            )
            warnings.warn(message, stacklevel=4)
        return edits
    if len(index.model.outputs) == 1:
        return list(_of_mapping(changes, index, 0))
    form = "With more than two classes, changes maps each class to its terms"
    return [
        edit
        for label, terms in _items(changes, form)
        for edit in _of_mapping(terms, index, index.output(label))
    ]


def _items(mapping: Any, form: str) -> Any:
    if not isinstance(mapping, Mapping):
        raise ValueError(f"{form}, but a {type(mapping).__name__} was given.")
    return mapping.items()


def _of_mapping(terms: Any, index: LineIndex, output: int) -> Iterator[HandEdit]:
    comparison = index.model.loss.comparison
    form = "changes is a table of effects or a mapping {term: {region: value}}"
    for term, regions in _items(terms, form):
        for region, value in _items(regions, f"The term {term!r} needs {{region: value}}"):
            line = _only(index.find(output, term, region))
            numbers = dict(value) if isinstance(value, Mapping) else {comparison: value}
            if not numbers or not numbers.keys() <= {"effect", comparison}:
                raise ValueError(f"For {line}, give {comparison!r} or 'effect', not {value!r}.")
            yield HandEdit(line, {key: _number(numbers[key], key, line) for key in numbers})


def _only(lines: list[TableLine]) -> TableLine:
    if len(lines) > 1:
        raise ValueError(
            f"More than one region goes by the name {lines[0]}. Edit its line in the table of "
            "effects, and keep the columns `count` and `levels`."
        )
    return lines[0]


def _number(cell: Any, column: str, line: TableLine) -> float:
    if np.isnan(number := _as_float(cell)):
        raise ValueError(f"The {column} of {line} must be a number, not {cell!r}.")
    return number


def _as_float(cell: Any) -> float:
    if isinstance(cell, bool) or not isinstance(cell, Real | str):
        return np.nan
    try:
        return float(cell)
    except ValueError:
        return np.nan


def _of_table(table: pd.DataFrame, index: LineIndex, exact: bool) -> list[HandEdit]:
    table = _with_known_columns(table, index)
    if table.empty:
        return []
    records: Any = table.to_dict("records")
    lines = [_line_of(record, index) for record in records]
    editable = [name for name in ("effect", index.model.loss.comparison) if name in table]
    given, own = {}, {}
    for name in table.columns.drop(list(_NAMING), errors="ignore"):
        if _holds_numbers(name, index):
            given[name] = np.array([_as_float(record[name]) for record in records])
            own[name] = np.array([line.cells[name] for line in lines], float)
    rounded = {name: rounded_with_column(given[name], own[name]) for name in given}
    if sum(map(np.count_nonzero, rounded.values())) < 2:  # One cell shows no pattern.
        rounded = {name: np.zeros(len(lines), bool) for name in given}
    for name in table.columns.drop([*_NAMING, *editable], errors="ignore"):
        if name not in given:
            is_kept = [_is_same_text(*each, name) for each in zip(records, lines, strict=True)]
        elif name in _BOUNDS:  # A spreadsheet takes -inf for a formula, and leaves an error there.
            is_kept = are_same(given[name], own[name]) | rounded[name]
            is_kept |= np.isnan(given[name]) & (table[name].map(is_blank) | np.isinf(own[name]))
        else:
            is_kept = are_roundings(given[name], own[name]) | rounded[name]
            is_kept |= table[name].map(is_blank)
        if not np.all(is_kept):
            first = int(np.argmin(is_kept))
            raise _not_editable(name, records[first][name], lines[first], index)
    for record, line in zip(records, lines, strict=True):
        filled = [name for name in editable if not is_blank(record[name])]
        for name in filled or editable:
            _number(record[name], name, line)
    cells = {name: given[name] for name in editable}
    is_edited = edited_cells(cells, own, rounded, lines, index, exact)
    edits = []
    for k, line in enumerate(lines):
        numbers = {name: float(given[name][k]) for name in editable if is_edited[name][k]}
        for name in editable:
            # A line that was added for a level needs only its ratio.
            is_spare = numbers or (line.is_one_level and name == "effect")
            if np.isnan(given[name][k]) and not is_spare:
                raise ValueError(
                    f"The {name} of {line} is empty, or is a formula with no stored value. Type a "
                    "number, open and save the workbook to compute it, or delete the line."
                )
        # A level with a line of its own keeps the effect that it shows, even if its group moves.
        if numbers or line.is_one_level:
            edits.append(HandEdit(line, numbers or {"effect": line.cells["effect"]}))
    return edits


def _with_known_columns(table: pd.DataFrame, index: LineIndex) -> pd.DataFrame:
    """The columns that the model's table has too, without empty lines."""
    comparison, own = index.model.loss.comparison, index.lines[0].cells
    table = table.rename(columns=column_key)
    ratios = {"relativity", "odds_ratio", "hazard_ratio", "difference"} - {comparison}
    if alien := ratios.intersection(table.columns):
        raise ValueError(
            f"The table has the column {min(alien)!r}, where this model's has {comparison!r}."
        )
    table = table.loc[:, table.columns.isin(list(own))]
    if (twice := table.columns[table.columns.duplicated()]).size:
        raise ValueError(f"The table has two columns named {twice[0]!r}.")
    needed = [name for name in _NAMING[:3] if name in own]
    if not {*needed} <= {*table} or not {"effect", comparison} & {*table}:
        raise ValueError(
            f"A table of effects needs the columns {', '.join(map(repr, needed))}, and 'effect' or "
            f"{comparison!r}."
        )
    return table[~table.astype(object).map(is_blank).all(axis=1)].astype(object)


def column_key(name: Any) -> str:
    return str(name).strip().casefold().replace(" ", "_")


def _holds_numbers(column: str, index: LineIndex) -> bool:
    return type(index.lines[0].cells[column]) in (int, float) and not column.startswith(
        ("feature", "levels")
    )


def _line_of(record: dict[str, Any], index: LineIndex) -> TableLine:
    output = index.output(record["class"]) if "class" in record else 0
    region, second = record["region"], record.get("region_2")
    lines = index.find(output, record["term"], region if is_blank(second) else (region, second))
    if len(lines) > 1 and "count" in record:
        lines = [
            each for each in lines if np.isclose(each.cells["count"], _as_float(record["count"]))
        ] or lines
    if len(lines) > 1 and "levels" in record:
        has_levels = not is_blank(record["levels"])
        lines = [each for each in lines if bool(each.cells["levels"]) == has_levels] or lines
    return _only(lines)


def _is_same_text(record: dict[str, Any], line: TableLine, column: str) -> bool:
    def as_text(cell: Any) -> Any:
        return "; ".join(map(str, cell)) if isinstance(cell, tuple | list | np.ndarray) else cell

    given, own = as_text(record[column]), as_text(line.cells[column])
    if is_blank(given):
        return True
    if isinstance(own, bool):  # A spreadsheet writes a flag in its user's language.
        return line.is_one_level or given not in (not own, str(not own), str(not own).upper())
    is_own_level = line.is_one_level and is_same_name(given, line.region)
    return is_same_name(given, own) or is_own_level


def _not_editable(column: str, cell: Any, line: TableLine, index: LineIndex) -> ValueError:
    advice = "Restore the cell, or check that the table is this model's own."
    if column in CARD_COLUMNS:
        advice = "A scorecard's columns follow from the effects and the rows."
    elif column.startswith(("lower", "upper")):
        advice = "To move a bound, fit again with cuts."
    elif column == "levels":
        advice = "To set one level apart, add a line with that level as its region."
    return ValueError(
        f"The column {column!r} has {cell!r} for {line}, where the model has "
        f"{line.cells[column]!r}. Only 'effect' and {index.model.loss.comparison!r} can be edited. "
        f"{advice}"
    )
