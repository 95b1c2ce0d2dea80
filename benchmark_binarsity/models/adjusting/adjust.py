"""`adjust`: a new model with effects set by hand, and with totals that agree."""

import copy
import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...core.checks import check_choice
from ...core.design import Design
from ...core.threads import one_blas_thread
from .. import parameters
from ..base import fitted_model, set_fitted
from ..fitted.adjustment import Adjustment
from ..fitted.model import FittedModel
from ..fitting.balance import balancing_shifts, mean_deviance
from ..fitting.rows import Rows
from ..fitting.totals import with_totals
from ..resampling import are_training_rows, coded_rows
from ..scorecard.card import card_of, why_no_card
from ..scorecard.table import effect_columns
from ..training import as_fitted
from .edits import CARD_COLUMNS, column_key, read_edits
from .lines import LineIndex
from .monotone import broken_constraints
from .refit import refitted
from .setting import with_edits
from .terms import count_regions


class BrokenConstraintWarning(UserWarning):
    """An edit makes a monotone feature's effect go the wrong way."""


@one_blas_thread()
def adjust(
    model: Any,
    changes: Any,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    exposure: Any = None,
    offset: Any = None,
    refit: bool = False,
    exact: bool = False,
) -> Any:
    """A copy of a model with some effects set by hand, and with its totals rebalanced.

    The new model's `effects()` shows the numbers that were given, against the same base regions.
    Its intercept makes the fitted total over these rows equal the observed one, for each class if
    there are several. A survival model gets a new baseline instead. A warning names any monotone
    constraint that the result breaks.

    Parameters
    ----------
    model : fitted binarsity estimator
        It is left as it is.
    changes : DataFrame, mapping or None
        An edited `effects()`, or some of its lines. In each line, either `effect` or the
        comparison with the base may be edited: `relativity`, `odds_ratio`, `hazard_ratio` or
        `difference`. A mapping is `{term: {region: value}}`, where the value is that comparison,
        or else `{"effect": value}`. With more than two classes, it is `{class: {term: ...}}`.
        A region is named as in `effects()`, a pair's cell by a tuple of two names, and one level
        of a group by that level. None only rebalances.
    X, y : array-like
        The rows on which to rebalance the model, and to measure what the changes cost.
    sample_weight, exposure, offset : array-like of shape (n_rows,), default=None
        As in the model's `fit`.
    refit : bool, default=False
        Refit the other effects around all that were ever set by hand. It adds no jump and no
        column, keeps the shrinkage and the monotone constraints, and needs the rows of the fit.
    exact : bool, default=False
        Set every number in a whole table as it stands, as is always done for a part of one. By
        default, where a whole table is rounded, a cell that only rounds the model's own number is
        no edit, and the table is refused if such a cell would move a prediction by 0.2% or more.

    Returns
    -------
    estimator
        Of the same class. Its `adjustments_` has a record for each call so far, with `changes`,
        `refitted`, `shifts`, `deviance_before`, `deviance_after`, `n_rows` and
        `broken_constraints`.

    Examples
    --------
    >>> import pandas as pd
    >>> from benchmark_binarsity import BinarsityRegressor, adjust
    >>> X = pd.DataFrame({"age": range(20, 80)})
    >>> claims = 1 + 2 * (X["age"] <= 30)
    >>> model = BinarsityRegressor(loss="poisson", cuts={"age": [30]}).fit(X, claims)
    >>> capped = adjust(model, {"age": {"≤ 30": 2.0}}, X, claims)
    >>> capped.effects()["relativity"].round(6).tolist()
    [2.0, 1.0]
    >>> round(float(capped.predict(X).sum()), 6), int(claims.sum())
    (82.0, 82)
    >>> [(c.region, round(c.before, 1), round(c.after, 1)) for c in capped.adjustments_[0].changes]
    [('≤ 30', 3.0, 2.0)]
    """
    before = fitted_model(model)
    check_choice(refit, "refit", [False, True])
    check_choice(exact, "exact", [False, True])
    index, original = LineIndex(before, _own_table(before, changes)), before.unadjusted or before
    after, made = with_edits(index, read_edits(changes, index, exact))
    rows, codes = coded_rows(model, X, y, sample_weight, exposure, offset)
    _check_rows(before, rows)
    if refit and not are_training_rows(original, rows, codes):
        raise ValueError(
            "A refit needs the rows that the model was fitted on, with the same weights, exposure "
            "and offset. Refit on those, and then rebalance the result on these."
        )
    if not rows.row_weights.all():
        rows, codes = rows.with_weight(), codes.take(np.flatnonzero(rows.row_weights))
    directions = parameters._directions(as_fitted(model).monotonic_cst, rows.table)
    if refit:
        earlier = [change for each in before.adjustments for change in each.changes]
        after = refitted(after, original, earlier + made, rows, codes, directions)
    shifts = balancing_shifts(after, rows, codes).tolist()
    after = _with_totals(_shifted(after, before, shifts), rows, codes)
    broken = [after.binning.features[k].name for k in broken_constraints(after, directions)]
    for name in broken:
        message = f"The effects that were set by hand break the monotone constraint on {name!r}."
        warnings.warn(message, BrokenConstraintWarning, stacklevel=3)
    record = Adjustment(
        changes=tuple(made),
        refitted=bool(refit),
        shifts=tuple(shifts),
        deviance_before=mean_deviance(before, rows, codes),
        deviance_after=mean_deviance(after, rows, codes),
        n_rows=codes.n_rows,
        broken_constraints=tuple(broken),
    )
    if not np.isfinite([record.deviance_before, record.deviance_after, *shifts]).all():
        raise ValueError("The predictions overflow on these rows. Check the edits and the offset.")
    after = replace(after, adjustments=(*before.adjustments, record), unadjusted=original)
    return set_fitted(copy.copy(model), after)


def _own_table(model: FittedModel, changes: Any) -> pd.DataFrame:
    """With the scorecard's columns if the user's table has any, so that an edit to them is seen."""
    columns = map(column_key, changes.columns if isinstance(changes, pd.DataFrame) else ())
    if why_no_card(model) or CARD_COLUMNS.isdisjoint(columns):
        return model.effects()
    return effect_columns(model, card_of(model).rounding)


def _check_rows(model: FittedModel, rows: Rows) -> None:
    if rows.exposure is not None and not model.has_exposure:
        raise ValueError("The model was fitted with no exposure, so pass none.")
    if model.classes is not None and rows.classes is not None:
        own, given = model.classes.tolist(), rows.classes.tolist()
        if own != given:
            raise ValueError(
                f"Rebalancing needs rows of each of the model's classes, {own}, and of no other, "
                f"but these have {given}."
            )


def _shifted(model: FittedModel, before: FittedModel, shifts: list[float]) -> FittedModel:
    """With its new intercepts, and with a jump for each region that was gained or lost."""
    outputs = []
    for number, (output, shift) in enumerate(zip(model.outputs, shifts, strict=True)):
        n_jumps = output.n_jumps
        if model.family != "smooth":  # There, most regions are the bins of a curve.
            n_jumps += count_regions(model, number) - count_regions(before, number)
        outputs.append(replace(output, intercept=output.intercept + shift, n_jumps=max(n_jumps, 0)))
    return replace(model, outputs=tuple(outputs))


def _with_totals(model: FittedModel, rows: Rows, codes: Design) -> FittedModel:
    """The counts stay those of the training rows, since they say which regions exist."""
    counted = with_totals(replace(model, counts=codes.counts(rows.weights)), rows, codes)
    return replace(counted, counts=model.counts)
