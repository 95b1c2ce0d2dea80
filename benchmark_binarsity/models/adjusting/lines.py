"""The lines of a model's table of effects, and how a user's names for them are looked up."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..bins.binning import Feature
from ..fitted.model import FittedModel
from .terms import FlatTerm, flat_terms

# A message names this many of the terms or regions that there are to choose from.
MAX_LISTED = 12
# Readers of tables take a level with one of these names for an empty cell.
_READ_AS_EMPTY = ("", "na", "n/a", "#n/a", "nan", "null", "<na>", "nat", "\\n", "none")


@dataclass(frozen=True)
class TableLine:
    """A line of `effects()`, or one level of such a line's group."""

    number: int  # its position in the table
    output: int
    position: int  # of its term, among the output's
    term: FlatTerm
    region: str
    codes: np.ndarray
    cells: dict[str, Any]  # the line in the table
    is_one_level: bool = False

    def __str__(self) -> str:
        of_class = f" for class {self.cells['class']!r}" if "class" in self.cells else ""
        return f"{self.region!r} of {self.term.name!r}{of_class}"


@dataclass(frozen=True)
class HandEdit:
    line: TableLine
    # The numbers given, by column: `effect`, the comparison with the base, or both.
    numbers: dict[str, float]


class LineIndex:
    """`table` is the model's `effects()`, with any further columns."""

    def __init__(self, model: FittedModel, table: pd.DataFrame) -> None:
        self.model, self.lines = model, list[TableLine]()
        self._by_term = [defaultdict[str, list[TableLine]](list) for _ in model.outputs]
        records: Any = iter(table.to_dict("records"))
        for output in range(len(model.outputs)):
            for position, term in enumerate(flat_terms(model, output)):
                for codes in term.regions:
                    cells = next(records)
                    sides = [cells[key] for key in ("region", "region_2")[: len(term.features)]]
                    place = len(self.lines), output, position
                    self.lines.append(TableLine(*place, term, " × ".join(sides), codes, cells))
                    self._by_term[output][term.name].append(self.lines[-1])

    def output(self, label: Any) -> int:
        assert self.model.classes is not None
        labels = self.model.classes.tolist()
        if len(found := _named(label, labels)) != 1:
            raise ValueError(f"The model has no class {label!r}. It has {_listed(labels)}.")
        return found[0]

    def find(self, output: int, term: Any, region: Any) -> list[TableLine]:
        """The lines of that name: one, unless a level is spelled like another region."""
        terms = list(self._by_term[output])
        if len(found := _named(term, terms)) != 1:
            raise ValueError(f"The model has no term {term!r}. It has {_listed(terms)}.")
        lines = self._by_term[output][terms[found[0]]]
        if isinstance(region, tuple):
            region = " × ".join(map(str, region))
        if whole := [line for line in lines if line.region == region]:
            return whole
        first = self.model.binning.features[lines[0].term.features[0]]
        choices = lines + [other for line in lines for other in _other_names(line, first)]
        if found := _named(region, [line.region for line in choices]):
            named = [choices[k] for k in found]
            return [each if each.is_one_level else self.lines[each.number] for each in named]
        hint = "A bound cannot be moved here; for that, fit again with cuts."
        if region in ("(missing)", "(unseen)"):
            hint = "Only values that the training rows had have an effect to set."
        elif lines[0].term.pair is not None:
            hint = "A pair's cell is named by its two regions."
        elif first.has_levels:
            hint = "One level of a group can be named too."
        raise ValueError(
            f"The term {lines[0].term.name!r} has no region {region!r}. It has "
            f"{_listed(line.region for line in lines)}. Check that the names are this model's "
            f"own. {hint}"
        )


def _other_names(line: TableLine, feature: Feature) -> list[TableLine]:
    """The line under its other names: each level of a group, or a special value as a number."""
    if line.term.pair is not None:
        return []
    if not is_blank(special := line.cells.get("special")):
        return [replace(line, region=repr(special).removesuffix(".0"))]
    if not feature.has_levels or len(line.codes) == 1:
        return []
    return [
        replace(line, region=str(feature.levels[code]), codes=np.array([code]), is_one_level=True)
        for code in line.codes
    ]


def _named(wanted: Any, names: Sequence[Any]) -> list[int]:
    """The positions of the names that match, as strictly as any does."""
    if is_blank(wanted):
        return [k for k, name in enumerate(names) if _plain(name) in _READ_AS_EMPTY]
    for spelling in (str, _plain, _as_number):
        key = spelling(wanted)
        if found := [k for k, name in enumerate(names) if spelling(name) == key]:
            return found
    return []


def is_same_name(first: Any, second: Any) -> bool:
    return bool(_named(first, [second]))


def is_blank(cell: Any) -> bool:
    if isinstance(cell, str):
        return not cell.strip()
    return pd.api.types.is_scalar(cell) and bool(pd.isna(cell))


def _plain(name: Any) -> str:
    """Without what a spreadsheet may change: case, the mark of text, and our two symbols.

    It reads those as Windows-1252, and writes what that encoding lacks as ? or =.
    """
    text = str(name).strip().removeprefix("'").replace("Ã—", "×")
    return re.sub(r"(^|× )(?:â‰¤|<=|[?=]) ", r"\1≤ ", text).casefold()


def _as_number(name: Any) -> float | str:
    try:
        return float(_plain(name))
    except ValueError:
        return _plain(name)


def _listed(names: Iterable[Any]) -> str:
    texts = list(map(repr, names))
    rest = f" and {len(texts) - MAX_LISTED:,} more" * (len(texts) > MAX_LISTED)
    return ", ".join(texts[:MAX_LISTED]) + rest
