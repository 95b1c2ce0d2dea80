"""The record of what `adjust` did to a model."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Change:
    """One region whose effect was set by hand."""

    term: str
    region: str  # as it was named before the change; a pair's two are joined by " × "
    label: Any  # the class, if the model has more than two; otherwise None
    # Against the term's base, as in the column of `effects()` that `Loss.comparison` names.
    before: float
    after: float
    # On the scale of the link, as in the column `effect`.
    effect_before: float
    effect_after: float
    # Where it is in the model. A pair's codes are its cells, numbered row by row.
    output: int
    features: tuple[int, ...]
    codes: tuple[int, ...]


@dataclass(frozen=True)
class Adjustment:
    """One call of `adjust`. With no changes and no refit, it only rebalanced the model."""

    changes: tuple[Change, ...]
    refitted: bool
    shifts: tuple[float, ...]  # what rebalancing added to each output's intercept
    # The mean deviance on the rows that it was given, which need not be held-out rows.
    deviance_before: float
    deviance_after: float
    n_rows: int
    broken_constraints: tuple[str, ...]  # the monotone features that then go the wrong way
