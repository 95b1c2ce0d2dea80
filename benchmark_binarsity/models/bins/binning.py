"""Each feature's bins, and the codes of a table's rows."""

import warnings
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ...core.design import Design, block_starts
from ...core.threads import row_ranges, thread_map
from ..columns.levels import Levels
from ..columns.matching import Level, LevelIndex
from ..columns.table import NO_ZONE, ColumnKind, Table, read_table_as, spread_sample
from .edges import find_edges
from .search import encode_tile, search_trees

# Above this many rows, edges come from a sample of this size.
EXACT_ROWS = 100_000


@dataclass(frozen=True)
class Feature:
    """Codes are the bins in order, then one for missing values.

    After those, levels have one for unseen levels, and numbers have one for each special value.
    """

    name: str
    kind: ColumnKind
    edges: np.ndarray = field(default_factory=lambda: np.empty(0))
    levels: list[Level] = field(default_factory=list)
    # The levels of an ordered category that no training row had, each with a neighbour's code.
    stand_ins: list[tuple[Level, int]] = field(default_factory=list)
    # Earlier pickles lack the fields below, and so take these defaults.
    is_empty: bool = False  # whether a column of numbers or times had no value in training
    has_given_cuts: bool = False
    zone: str | None = None  # as `Table.zones` had it in training
    special: tuple[float, ...] = ()  # numbers that are in no bin, in increasing order

    @property
    def has_levels(self) -> bool:
        return self.kind in ("levels", "ranks")

    @property
    def is_ordered(self) -> bool:
        return self.kind != "levels"

    @property
    def n_bins(self) -> int:
        return len(self.levels) if self.has_levels else len(self.edges) + 1

    @property
    def n_codes(self) -> int:
        return self.n_bins + 1 + self.has_levels + len(self.special)

    @property
    def codes_apart(self) -> range:
        """The codes of missing and of special values, which have no place among the bins."""
        return range(self.n_bins, self.n_bins + 1 + len(self.special))

    def special_codes(self) -> list[tuple[float, int]]:
        """Each special value with its code. A fraction also counts as float32 holds it."""
        codes: dict[float, int] = {}
        for code, value in enumerate(self.special, self.n_bins + 1):
            if not value.is_integer() and float(str(single := np.float32(value))) == value:
                codes.setdefault(float(single), code)
            codes[value] = code
        return list(codes.items())

    def float32_cuts(self) -> list[tuple[np.float64, int]]:
        """Given cuts that float32 rounds upward, as it holds them, each with the bin that it ends.

        A float32 0.3 is a little more than 0.3, yet a cut of 0.3 is meant to include it. A whole
        number, such as the 20240116 to which 20240115 rounds, is a value in its own right.
        """
        if not self.has_given_cuts or self.kind != "number":
            return []
        with np.errstate(over="ignore"):
            singles = self.edges.astype(np.float32)
        return [
            (np.float64(single), code)
            for code, (edge, single) in enumerate(zip(self.edges, singles, strict=True))
            if single > edge and float(str(single)) == edge and not single.is_integer()
        ]

    def check_precision(self, values: np.ndarray) -> None:
        """Float32 rounds a code such as 99999999 to a number that may be an amount."""
        for value in self.special if values.dtype == np.float32 else ():
            with np.errstate(over="ignore"):
                single = float(np.float32(value))
            if single not in dict(self.special_codes()) and (values == single).any():
                raise ValueError(
                    f"Column {self.name!r} is stored as float32, which cannot tell the special "
                    f"value {value:.15g} from {single:.15g}. Store it as float64 or as integers."
                )

    def check_zone(self, zone: str | None) -> None:
        """Times with no zone are read as UTC, which shifts them if they are local times."""
        if self.zone and zone == NO_ZONE:
            change = f"had the time zone {self.zone} in training, but now has none"
        elif self.zone == NO_ZONE and zone and zone != "UTC":
            change = f"had no time zone in training, but now has {zone}"
        else:
            return
        message = f"Column {self.name!r} {change}. Times with no zone are read as UTC."
        warnings.warn(message, stacklevel=2)

    def level_index(self) -> LevelIndex:
        """Its `find` gives the code of any value, by the rule that all scoring follows."""
        codes = {level: code for code, level in enumerate(self.levels)}
        return LevelIndex(codes | dict(self.stand_ins))

    def encode_levels(self, column: Levels) -> np.ndarray:
        index, unseen = self.level_index(), self.n_bins + 1
        codes = [unseen if code is None else code for code in map(index.find, column.values)]
        encoded = np.array([*codes, self.n_bins], np.uint32)[column.codes]
        if self.levels and any(isinstance(v, str) != index.holds_text for v in column.values):
            self._check_type(index, column)
        return encoded

    def _check_type(self, index: LevelIndex, column: Levels) -> None:
        """Values that were read in another way than in training must not pass for unseen levels."""

        def change(level: Level, value: Level) -> str:
            return (
                f"Column {self.name!r} had levels such as {level!r} in training, "
                f"but now holds another type, such as {value!r}."
            )

        # A categorical type can list values that no row has.
        present = [column.values[code] for code in pd.unique(column.codes) if code >= 0]
        unlike = index.level_unlike_numbers()
        if present and column.has_numeric_type and unlike is not None:
            raise ValueError(change(unlike, present[0]))
        unseen = [value for value in present if index.find(value) is None]
        for value in unseen:
            if (level := index.conflict(value)) is not None:
                raise ValueError(change(level, value))
        numbers = [value for value in unseen if not isinstance(value, str)]
        if numbers and unlike is not None:
            warnings.warn(f"{change(unlike, numbers[0])} It counts as unseen.", stacklevel=2)


@dataclass(frozen=True)
class Binning:
    features: list[Feature]

    @classmethod
    def fit(
        cls,
        table: Table,
        weights: np.ndarray | None,
        n_bins: int,
        strategy: str,
        n_threads: int,
        special: dict[int, tuple[float, ...]] | None = None,
    ) -> "Binning":
        """Bins from rows of positive weight. `special` has the special values, by column."""
        sample = table
        if table.n_rows > EXACT_ROWS and strategy == "quantile":
            rows = spread_sample(table.n_rows, EXACT_ROWS)
            sample, weights = table.take(rows), None if weights is None else weights[rows]

        def fit_feature(index: int) -> Feature:
            name, kind = table.names[index], table.kinds[index]
            zone = table.zones.get(index)
            if kind in ("levels", "ranks"):
                return _with_levels(name, kind, table.columns[index], zone)
            values = sample.numbers(index)
            values = values if values.dtype == np.float32 else values.astype(float, copy=False)
            feature = Feature(name, kind, zone=zone, special=(special or {}).get(index, ()))
            if feature.special:
                codes = [value for value, _ in feature.special_codes()]
                values = np.where(np.isin(values, codes), np.nan, values)
            edges = find_edges(values, weights, n_bins, strategy)
            if not len(edges) and np.isnan(table.numbers(index)).all():
                return Feature(name, kind, is_empty=True, zone=zone)
            return replace(feature, edges=edges)

        return cls(thread_map(fit_feature, range(len(table.names)), n_threads))

    def with_edges(self, edges: dict[int, np.ndarray]) -> "Binning":
        """With the user's cuts in place of these features' edges."""
        features = list(self.features)
        for index, own in edges.items():
            features[index] = replace(features[index], edges=own, has_given_cuts=True)
        return Binning(features)

    @cached_property
    def starts(self) -> np.ndarray:
        return block_starts([feature.n_codes for feature in self.features])

    def span(self, index: int) -> slice:
        return slice(self.starts[index], self.starts[index + 1])

    def encode_input(self, X: Any, n_threads: int = 1) -> Design:
        """New rows, in a standard container, read with the types that were learned."""
        names, kinds = ([getattr(f, key) for f in self.features] for key in ("name", "kind"))
        if isinstance(X, pd.DataFrame) and self._empty:
            # Training could not tell what type these have, and whatever they hold has no effect.
            X = X.copy(deep=False)
            for index in self._empty:
                X.isetitem(index, np.nan)
        table = read_table_as(X, names, kinds)
        for index, zone in table.zones.items():
            self.features[index].check_zone(zone)
        return self.encode(table, n_threads)

    def encode(self, table: Table, n_threads: int = 1) -> Design:
        design = Design.empty(np.diff(self.starts), table.n_rows)
        numeric = np.flatnonzero([not feature.has_levels for feature in self.features])
        trees, tree_starts = self._search_trees

        def encode_numbers(span: tuple[int, int]) -> None:
            for indices, first, values in table.tiles(numeric, *span):
                encode_tile(values, indices, first, trees, tree_starts, design)

        thread_map(encode_numbers, row_ranges(table.n_rows), n_threads)
        for index, feature in enumerate(self.features):
            if feature.has_levels:
                design.column(index)[:] = feature.encode_levels(table.columns[index])
            elif feature.has_given_cuts or feature.special:
                column, values = design.column(index), table.numbers(index)
                feature.check_precision(values)
                column[column > feature.n_bins] = feature.n_bins  # the search gives NaN the last
                for value, code in [*feature.float32_cuts(), *feature.special_codes()]:
                    column[values == np.float64(value)] = code
        return design

    @cached_property
    def _empty(self) -> list[int]:
        return [index for index, feature in enumerate(self.features) if feature.is_empty]

    @cached_property
    def _search_trees(self) -> tuple[np.ndarray, np.ndarray]:
        return search_trees([feature.edges for feature in self.features])


def _with_levels(name: str, kind: ColumnKind, column: Levels, zone: str | None) -> Feature:
    values = column.values
    is_seen = np.bincount(column.codes.astype(np.int64) + 1, minlength=len(values) + 1)[1:] > 0
    levels = [values[k] for k in np.flatnonzero(is_seen)]
    if kind != "ranks" or not levels:
        return Feature(name, kind, levels=levels, zone=zone)
    below = np.maximum(is_seen.cumsum() - 1, 0).tolist()
    stand_ins = [(values[k], below[k]) for k in np.flatnonzero(~is_seen)]
    return Feature(name, kind, levels=levels, stand_ins=stand_ins, zone=zone)
