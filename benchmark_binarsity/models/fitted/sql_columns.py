"""How each SQL dialect finds a value's bin or level. The dialect None is standard SQL."""

import json
import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np

from ..bins.binning import Feature
from ..bins.regions import format_edge, fuse
from ..columns.matching import Level, as_number
from .sql_syntax import ARRAY_DIALECTS, array, as_double, number, quote, string

# A CASE of up to so many regions is easy to read. For more, a search or a look-up is faster.
LONGEST_CASE = 8
_BOUND = r"(-?inf|-?[\d.]+(?:e[-+]?\d+)?)"
_BAND = re.compile(rf"([(\[]){_BOUND}, {_BOUND}([)\]])")
_DECIMAL = "'^-?(0|[1-9][0-9]*)[.][0-9]+$'"
_UNIX_EPOCH_AS_JULIAN_DAY = 2440587.5

Writer = Callable[[Any], str]


def sql_column(feature: Feature, table: str | None, dialect: str | None) -> "_Column":
    if feature.is_empty:
        return _EmptyColumn(feature, table, dialect)
    if not feature.has_levels:
        return _NumberColumn(feature, table, dialect)
    levels = feature.level_index().codes
    has_bands = levels and all(_BAND.fullmatch(str(level)) for level in levels)
    return (_BandColumn if has_bands else _LevelColumn)(feature, table, dialect)


def _case(branches: list[tuple[str, str]], otherwise: str) -> str:
    whens = " ".join(f"WHEN {test} THEN {result}" for test, result in branches)
    return f"CASE {whens} ELSE {otherwise} END" if branches else otherwise


class _Column(ABC):
    """One feature's column. Its methods take `values`, which holds a number for each code."""

    def __init__(self, feature: Feature, table: str | None, dialect: str | None) -> None:
        self.feature, self.dialect = feature, dialect
        self.name = quote(feature.name, '"')
        if table is not None:
            self.name = quote(table, '"') + "." + self.name
        self.text = f"CAST({self.name} AS {'TEXT' if dialect else 'VARCHAR(255)'})"

    def value(self, values: np.ndarray) -> str:
        """An expression for the row's number."""
        return self.case(values, number)

    @abstractmethod
    def case(self, values: np.ndarray, write: Writer) -> str:
        """A CASE whose result is what `write` makes of the row's number."""


class _EmptyColumn(_Column):
    """One that had no value in training. Whatever it holds now counts as missing."""

    def case(self, values: np.ndarray, write: Writer) -> str:
        return write(values[self.feature.n_bins])


class _NumberColumn(_Column):
    """Numbers, dates and durations."""

    def value(self, values: np.ndarray) -> str:
        edges, results = self._steps(values)
        if self.dialect != "postgresql" or len(results) <= LONGEST_CASE:
            return super().value(values)
        # PostgreSQL's JIT compiler can take minutes over the branches of a long CASE. WIDTH_BUCKET
        # closes its bins on the left, and sorts NaN above every number.
        starts = np.array([-np.inf, *np.nextafter(edges, np.inf), np.nan])
        position = f"WIDTH_BUCKET({as_double(self._number())}, {array(starts, self.dialect)})"
        results = np.append(results, if_missing := values[self.feature.n_bins])
        found = f"COALESCE({array(results, self.dialect)}[{position}], {number(if_missing)})"
        return _case(self._exact_values(values, number), found)

    def case(self, values: np.ndarray, write: Writer) -> str:
        missing = self._is_missing(), write(values[self.feature.n_bins])
        first = [missing, *self._exact_values(values, write)]
        return self._search(first, *self._steps(values), write)

    def _steps(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The edges at which the number changes, and the numbers between them."""
        changes = np.flatnonzero(np.diff(values[: self.feature.n_bins]))
        return self.feature.edges[changes], values[[0, *(changes + 1)]]

    def _search(
        self, first: list[tuple[str, str]], edges: np.ndarray, results: np.ndarray, write: Writer
    ) -> str:
        """A binary search, down to intervals that are few enough to test in turn."""
        if len(results) <= LONGEST_CASE:
            tests = zip(map(self._is_at_most, edges), map(write, results[:-1]), strict=True)
            return _case([*first, *tests], write(results[-1]))
        middle = len(edges) // 2
        below = self._search([], edges[:middle], results[: middle + 1], write)
        above = self._search([], edges[middle + 1 :], results[middle + 1 :], write)
        return _case([*first, (self._is_at_most(edges[middle]), below)], above)

    def _exact_values(self, values: np.ndarray, write: Writer) -> list[tuple[str, str]]:
        codes = [*self.feature.special_codes(), *self.feature.float32_cuts()]
        return [(f"{self._number()} = {number(each)}", write(values[code])) for each, code in codes]

    def _is_missing(self) -> str:
        if self.feature.kind == "number" and self.dialect in ARRAY_DIALECTS:  # the others lack NaN
            return f"{self.name} IS NULL OR {as_double(self._number())} = {as_double(repr('NaN'))}"
        return f"{self.name} IS NULL"

    def _is_at_most(self, edge: float) -> str:
        if self.dialect is None and self.feature.kind == "date":
            return f"{self.name} <= '{format_edge(self.feature, edge)}'"
        return f"{self._number()} <= {number(edge)}"

    def _number(self) -> str:
        """Dates and durations as seconds, which no session's time zone can shift."""
        name, kind = self.name, self.feature.kind
        if self.dialect and kind == "number" and self.feature.edges.tolist() == [0.5]:
            # A flag that was learned as 1 and 0 may be stored as a boolean or as text.
            spelled = f"LOWER({self.text}) WHEN 'true' THEN 1 WHEN 'false' THEN 0"
            return f"CASE {spelled} ELSE {as_double(self.text)} END"
        if self.dialect is None or kind == "number":
            return name
        if self.dialect != "sqlite":
            return as_double(f"EXTRACT(EPOCH FROM {name})")
        if kind == "duration":
            return name
        # SQLite keeps whole milliseconds, and its Julian days are a little coarser than exact.
        milliseconds = f"ROUND((JULIANDAY({name}) - {_UNIX_EPOCH_AS_JULIAN_DAY}) * 86400000)"
        return f"(CASE TYPEOF({name}) WHEN 'text' THEN {milliseconds} / 1000.0 ELSE {name} END)"


class _LevelColumn(_Column):
    """Levels. Each form that a database may hold is listed under the code that Python gives it."""

    def __init__(self, feature: Feature, table: str | None, dialect: str | None) -> None:
        super().__init__(feature, table, dialect)
        self.index = feature.level_index()
        self.spellings = self.index.by_spelling()
        self.has_numbers = any(as_number(text) is not None for text in self.spellings)

    def value(self, values: np.ndarray) -> str:
        # A CASE would also repeat the long expression that writes numbers as text.
        is_short = len(fuse(self.feature, values)) <= LONGEST_CASE and not self.has_numbers
        if is_short or self.dialect not in ARRAY_DIALECTS:
            return super().value(values)
        key, results = self._key(), values[list(self.spellings.values())]
        if self.dialect == "postgresql":
            positions = {text: position for position, text in enumerate(self.spellings, 1)}
            mapping = string(json.dumps(positions, ensure_ascii=False), self.dialect)
            position = f"CAST(CAST({mapping} AS JSONB) ->> {key} AS INTEGER)"
        else:
            position = f"LIST_POSITION([{', '.join(map(self._literal, self.spellings))}], {key})"
        found = f"COALESCE({array(results, self.dialect)}[{position}], {number(values[-1])})"
        return _case([(f"{key} IS NULL", number(values[-2]))], found)

    def case(self, values: np.ndarray, write: Writer) -> str:
        return _case(self._branches(values, write), write(values[-1]))

    def _branches(self, values: np.ndarray, write: Writer) -> list[tuple[str, str]]:
        tests = defaultdict(list)
        for key, forms in self._stored_forms():
            literals = defaultdict(list)
            for form, code in forms.items():
                literals[values[code]].append(self._literal(form))
            for value, own in literals.items():
                tests[value].append(f"{key} IN ({', '.join(own)})")
        found = [(" OR ".join(own), write(value)) for value, own in tests.items()]
        return [(f"{self._key()} IS NULL", write(values[-2])), *found]

    def _stored_forms(self) -> list[tuple[str, dict[Any, int]]]:
        """Expressions of the column, each with the codes of the values that it may take."""
        key, levels = self._key(), self.index.codes
        if self.dialect in ARRAY_DIALECTS:
            return [(key, self.spellings)]
        numbers = [each for each in map(as_number, self.spellings) if each is not None]
        by_number = {each: code for each in numbers if (code := self.index.find(each)) is not None}
        if self.dialect == "sqlite":  # any of its columns can hold both text and numbers
            return [(key, self.spellings | by_number)]
        # Standard SQL compares only values of one type, so it takes the type of the training rows.
        if not self.index.holds_text:
            return [(key, levels | by_number)]
        # A database may convert "1" for a column of numbers, but would fail on "1.0" or "True".
        others = {text: code for text, code in self.spellings.items() if text not in levels}
        return [(key, levels), (self.text, others)]

    def _key(self) -> str:
        """What is compared with the stored forms. NaN becomes NULL."""
        if self.dialect not in ARRAY_DIALECTS:
            return self.name
        # As text, since an enumerated type refuses a level that it lacks, and a number a word.
        name, text = self.name, self.text
        if not self.has_numbers:
            return text
        # Zeros after a number's decimal point do not count, but "1.10" is not the text "1.1".
        if self.dialect == "postgresql":
            types = "'numeric', 'real', 'double precision'"
            is_number = f"CAST(PG_TYPEOF({name}) AS TEXT) IN ({types})"
            is_number += "" if self.index.holds_text else f" OR {text} ~ {_DECIMAL}"
            trimmed = f"NULLIF(CAST(TRIM_SCALE(CAST({text} AS NUMERIC)) AS TEXT), 'NaN')"
            return _case([(is_number, trimmed)], text)
        is_nan = f"TYPEOF({name}) IN ('FLOAT', 'DOUBLE') AND {text} LIKE '%nan'"
        is_decimal = f"REGEXP_MATCHES({text}, {_DECIMAL})"
        is_decimal += f" AND TYPEOF({name}) LIKE 'DECIMAL%'" if self.index.holds_text else ""
        return _case([(is_nan, "NULL"), (is_decimal, f"RTRIM(RTRIM({text}, '0'), '.')")], text)

    def _literal(self, level: Level) -> str:
        if isinstance(level, bool):
            return str(level).upper()
        if isinstance(level, str):
            return string(level, self.dialect)
        return number(level) if self.dialect else repr(level)


class _BandColumn(_LevelColumn):
    """The bands of `pd.cut`, whose column may hold their labels or the raw numbers."""

    def value(self, values: np.ndarray) -> str:
        return self.case(values, number)

    def case(self, values: np.ndarray, write: Writer) -> str:
        # Text with a comma is a band that training did not have. Anything else is a raw value,
        # and outside every band, `pd.cut` would make it missing.
        unseen = f"{self.text} LIKE '%,%'", write(values[-1])
        raw = [(self._is_in(band), write(values[code])) for band, code in self.spellings.items()]
        return _case([*self._branches(values, write), unseen, *raw], write(values[-2]))

    def _key(self) -> str:
        return self.text

    def _is_in(self, band: str) -> str:
        # By way of text, or a database would refuse to cast a column of labels to numbers.
        opening, low, high, closing = _BAND.findall(band)[0]
        bounds = (">" if opening == "(" else ">=", low), ("<" if closing == ")" else "<=", high)
        value = as_double(self.text)
        sides = [f"{value} {sign} {number(at)}" for sign, at in bounds if "inf" not in at]
        return " AND ".join(sides) or "1 = 1"
