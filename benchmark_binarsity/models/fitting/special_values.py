"""Special values: codes such as −8 for "no record", which are not amounts."""

import warnings
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ..columns.table import Table, select_columns
from .training import Binned

# Each one costs a pass over a column. A column with more is a category.
MAX_CODES = 20


def read_special_values(given: Any, table: Table) -> dict[int, tuple[float, ...]]:
    """Each column's codes, in increasing order. A plain list is for every column of numbers."""
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        codes = _codes(given, "special_values")
        return {index: codes for index, kind in enumerate(table.kinds) if kind == "number"}
    special = {}
    indices = select_columns(given, table.names, "special_values")
    for index, codes in zip(indices, given.values(), strict=True):
        name, kind = table.names[index], table.kinds[index]
        if kind != "number":
            held = "categories" if kind in ("levels", "ranks") else f"{kind}s"
            raise ValueError(f"special_values names {name!r}, which holds {held} and not numbers.")
        special[index] = _codes(codes, f"The special values of {name!r}")
    return special


def _codes(given: Any, subject: str) -> tuple[float, ...]:
    codes = list(given) if pd.api.types.is_list_like(given) else [given]
    are_numbers = all(isinstance(code, Real) and not isinstance(code, bool) for code in codes)
    if isinstance(given, pd.Series | Mapping) or not are_numbers or not np.isfinite(codes).all():
        raise ValueError(
            f"{subject} must be a list of finite numbers, not {given!r}. "
            "Missing values have an effect of their own already."
        )
    # A float32 stands for the number that was written, and not for its rounded value.
    distinct = {float(code if code % 1 == 0 else str(code)) for code in codes}
    if len(distinct) > MAX_CODES:
        raise ValueError(
            f"{subject} are {len(distinct)} codes, and the limit is {MAX_CODES} a column. "
            "List such a column in categorical_features."
        )
    return tuple(sorted(distinct))


def warn_of_absent_codes(binned: Binned) -> None:
    """Columns often share a list of codes, so only one that no column has suggests a slip."""
    declared = {code for codes in binned.settings.special.values() for code in codes}
    for index, feature in enumerate(binned.binning.features):
        counts = binned.counts[binned.binning.span(index)][feature.n_bins + 1 :]
        declared -= {code for code, count in zip(feature.special, counts, strict=False) if count}
    if declared:
        listed = ", ".join(f"{code:.15g}" for code in sorted(declared))
        warnings.warn(
            f"special_values lists {listed}, which no training row has in the columns that it is "
            "given for. A later row with such a code gets the column's average effect.",
            stacklevel=2,
        )
