"""`scorecard`, and the card that it returns."""

import copy
import warnings
from collections.abc import Callable
from functools import cached_property, partial
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from ...core.checks import check_choice, check_number
from ...core.design import Design
from ..base import BinarsityEstimator, checked_input, fitted_model
from ..columns.table import standardise
from ..fitted.model import FittedModel
from .points import Rounding
from .reasons import PointLosses
from .scale import PointScale, are_flags
from .table import card_table

REWEIGHTED = (
    "The model was fitted with class_weight, so its points stand for the odds among the "
    "reweighted rows, and not for those in the data."
)


def scorecard(
    model: Any,
    *,
    points: float | None = None,
    odds: float | None = None,
    pdo: float | None = None,
    against: Any = None,
) -> "Scorecard":
    """A two-class model as whole points, with weights of evidence and reasons.

    A setting that is left out is the one that `binarsity fit --points` saved with the model, if
    it did, and otherwise the default below.

    Parameters
    ----------
    model : estimator
        A fitted classifier of this package, with two classes and no offset.
    points : float, default=600
        The total of a row whose odds are `odds`.
    odds : float, default=50
        The odds against the class `against` at that total: 50 means 50 to 1.
    pdo : float, default=20
        The points that double the odds.
    against : label, default=the second of `model.classes_`
        The class that more points mean less of, such as "Bad". Leaving it out gives a warning,
        unless the labels are 0 and 1, false and true, or no and yes.

    Returns
    -------
    Scorecard
        `table` has the base points, then a line for each region of each term with an effect:
        `term`, `region`, `points`, `count`, `events` (the weight of the class `against`), `woe`,
        `iv`, and the region's bounds or levels as in `effects()`. A term's information value is
        the sum of its `iv`. Values that training never saw have lines with a count of 0. After
        `adjust`, counts are of the rows that it was given, so any line's can be 0.
        `points(X)` gives each row's total, and `reasons(X, n=4)` the terms that cost it most.
        No total is further than `rounding_error` from the model's exact score, and that is at
        most half a point for each term and for the base. `scale` and `against` are the settings.

    Examples
    --------
    >>> import pandas as pd
    >>> from benchmark_binarsity import BinarsityClassifier, scorecard
    >>> X = pd.DataFrame({"owns_home": [0] * 100 + [1] * 100})
    >>> defaulted = [1] * 20 + [0] * 80 + [1] * 5 + [0] * 95
    >>> card = scorecard(BinarsityClassifier(alpha=1e-5).fit(X, defaulted))
    >>> card.table[["region", "points"]].values.tolist()
    [['any', 550], ['≤ 0.5', -22], ['> 0.5', 22], ['(missing)', 0]]
    >>> card.points(X.iloc[[0, -1]]).tolist()
    [528, 572]
    >>> card.reasons(X.head(1), n=1).values.tolist()
    [['owns_home', 44]]
    """
    if not isinstance(model, BinarsityEstimator):
        raise TypeError(
            f"scorecard takes an estimator of this package, not {type(model).__name__}."
        )
    fitted = fitted_model(model)
    card = card_of(fitted, points=points, odds=odds, pdo=pdo, against=against)
    # A copy, so that the card outlives another fit of the estimator.
    card.checked = partial(checked_input, copy.copy(model))
    if against is None and "against" not in saved_settings(fitted) and not are_flags(card.classes):
        warnings.warn(
            f"More points mean less of {card.against!r}, the second class. Pass "
            f"against={card.classes[0]!r} to reverse that, or against={card.against!r} to confirm.",
            stacklevel=2,
        )
    if card.has_class_weight:
        warnings.warn(REWEIGHTED, stacklevel=2)
    return card


def saved_settings(model: FittedModel) -> dict[str, Any]:
    """What `binarsity fit --points` saved: `points`, `odds`, `pdo` and `against`. Else nothing."""
    saved = (model.source or {}).get("scorecard", {})
    if not isinstance(saved, dict) or saved.keys() - {"points", "odds", "pdo", "against"}:
        raise ValueError(f"The model's record of its scorecard is damaged: {saved!r}.")
    return saved


def why_no_card(model: FittedModel) -> str | None:
    if model.classes is None:
        return "A scorecard needs a model of two classes, and this one is not a classifier."
    if len(model.classes) != 2:
        return f"A scorecard needs a model of two classes, and this one has {len(model.classes)}."
    if model.needs_offset:
        return "A model with an offset has no scorecard, since no table holds a row's offset."
    return None


def card_of(model: FittedModel, **given: Any) -> "Scorecard":
    """`scorecard` for a `FittedModel`, without its warnings. With no settings, the saved card.

    More points mean less of `card.against`, which need not be the second class.
    """
    if reason := why_no_card(model):
        raise ValueError(reason)
    assert model.classes is not None
    settings = saved_settings(model) | {k: value for k, value in given.items() if value is not None}
    classes = model.classes.tolist()
    against = settings.pop("against", classes[1])
    check_choice(against, "against", classes)
    return Scorecard(model, classes, Rounding(PointScale(**settings), classes.index(against)))


class Scorecard:
    """What `scorecard` returns. Its docstring describes the attributes."""

    def __init__(self, model: FittedModel, classes: list[Any], rounding: Rounding) -> None:
        self.model, self.classes, self.rounding = model, classes, rounding
        self.scale, self.against = rounding.scale, classes[rounding.event]
        self.rounding_error = rounding.largest_error(model)
        self.has_class_weight = model.class_weight is not None
        self.output = rounding.output(model.outputs[0])  # its effects are whole points
        self.losses = PointLosses(model, self.output)
        self.checked: Callable[[Any], Any] = standardise

    def __repr__(self) -> str:
        return f"Scorecard({self.describe()})"

    def describe(self) -> str:
        return (
            f"{self.scale.points:,.10g} points mean odds of {self.scale.odds:,.10g} to 1 against "
            f"{self.against!r}, and {self.scale.pdo:,.10g} more double them"
        )

    @cached_property
    def table(self) -> pd.DataFrame:
        return card_table(self.model, self.rounding)

    def points(self, X: Any) -> pd.Series:
        """Each row's total: the base points, plus the points of its line in each term.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_rows, n_columns)
            The same columns as in `fit`.

        Returns
        -------
        Series
            Whole numbers, with the index of `X`.
        """
        codes, index = self._encoded(X)
        return pd.Series(self.totals(codes), index, name="points")

    def reasons(self, X: Any, n: int = 4) -> pd.DataFrame:
        """The terms that cost each row most, and the points that it lost to each.

        A feature's loss is what the total would gain if that feature alone were in its best
        ordinary region, which is not that of missing or special values, with its pairs counted
        in. A pair's loss is what more the total would gain if both of its features changed. Equal
        losses come in the order of the model's terms.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_rows, n_columns)
            The same columns as in `fit`.
        n : int, default=4
            The most reasons for a row.

        Returns
        -------
        DataFrame
            `reason_1`, `points_lost_1`, `reason_2` and so on, with the index of `X`. Where fewer
            terms cost a row anything, the other reasons are missing, with 0 points lost.
        """
        check_number(n, "n", Integral, 1)
        codes, index = self._encoded(X)
        return pd.DataFrame(self.reason_columns(codes, n), index)

    def totals(self, codes: Design) -> np.ndarray:
        return self.output.scores(codes).astype(np.int64)

    def reason_columns(self, codes: Design, n: int) -> dict[str, np.ndarray]:
        terms, lost = self.losses.largest(codes, n)
        names = np.array([*self.losses.terms, None], object)
        columns: dict[str, np.ndarray] = {}
        for k in range(n):
            columns |= {f"reason_{k + 1}": names[terms[:, k]], f"points_lost_{k + 1}": lost[:, k]}
        return columns

    def _encoded(self, X: Any) -> tuple[Design, Any]:
        codes = self.model.binning.encode_input(self.checked(X))
        return codes, X.index if isinstance(X, pd.DataFrame) else None
