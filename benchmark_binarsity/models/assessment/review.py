"""The review of a fitted model on new rows."""

from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import column_or_1d

from ...core.checks import check_number
from ...core.design import Design
from ...core.problem import check_weights
from .. import parameters
from ..base import BinarsityEstimator, checked_input, checked_offset, fitted_model
from ..columns.survival_target import survival_target
from ..columns.table import Table, read_table_as, unmasked
from ..fitted.model import FittedModel
from ..fitting.aggregation import with_aggregation
from ..fitting.rows import Rows
from ..fitting.targets import check_exposure
from .by_region import region_table
from .drift import drift_findings, drift_table
from .performance import bias_findings, performance
from .predictions import Predictions, class_positions, offset_alone, predicted, training_mean
from .records import Finding, Review
from .sample import Sample, group_numbers, sample_of
from .scores import Margins
from .survival.followed import FollowedRows
from .survival.performance import survival_performance
from .survival.proportional import proportionality_findings, proportionality_table


def review(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    sample_weight: Any = None,
    exposure: Any = None,
    offset: Any = None,
    groups: Any = None,
    level: float = 0.95,
    at: float | None = None,
) -> Review:
    """How well a fitted model does on new rows, and how far they have drifted from training.

    Each score stands beside that of a constant, which predicts the training rows' mean. The
    intervals describe the sampling of these rows, with the model held fixed. On the rows that
    the model was fitted on, the scores are too good. For a survival model, the constant is these
    rows' Kaplan–Meier curve.

    Parameters
    ----------
    model : fitted binarsity estimator
        It is left as it is.
    X : array-like, sparse matrix or DataFrame of shape (n_rows, n_columns)
        The same columns as in `fit`.
    y : array-like of shape (n_rows,), default=None
        The observed targets, or for survival the events and times, as in `fit`. Without them,
        only the drift is reviewed.
    sample_weight : array-like of shape (n_rows,), default=None
        Sampling weights or counts of observations, which are told apart as in `fit`.
    exposure : array-like of shape (n_rows,), default=None
        Each row's time at risk. With `y`, a model that was fitted with one needs it.
    offset : float or array-like of shape (n_rows,), default=None
        Added to each row's score, and to the constant's. With `y`, a model that was fitted with
        one needs it.
    groups : array-like of shape (n_rows,), default=None
        Rows of one group, such as a patient's visits, are not taken to be independent.
    level : float, default=0.95
        The confidence level of the intervals.
    at : float, default=None
        For a survival model, the time at which its calibration is checked. None is about the
        median of the rows' times.

    Returns
    -------
    Review
        A record with the DataFrames `scores`, `calibration`, `lift`, `regions` and `drift`, the
        verdict `has_learned`, and `warnings`. docs/review.md describes them.

    Examples
    --------
    >>> import pandas as pd
    >>> from benchmark_binarsity import BinarsityClassifier, review
    >>> X = pd.DataFrame({"age": range(20, 80)})
    >>> model = BinarsityClassifier().fit(X, X["age"] > 50)
    >>> new = pd.DataFrame({"age": range(40, 60)})
    >>> result = review(model, new, new["age"] > 50)
    >>> result.scores.loc["auc", ["model", "constant"]].round(3).tolist()
    [1.0, 0.5]
    >>> [each.subject for each in result.warnings if each.kind == "drift"]
    ['age']
    """
    if not isinstance(model, BinarsityEstimator):
        raise TypeError(f"review takes a binarsity estimator, not {type(model).__name__}.")
    fitted, X = fitted_model(model), checked_input(model, X)
    per_row = {"sample_weight": sample_weight, "exposure": exposure, "offset": offset}
    options: dict[str, Any] = {"level": level, "at": at, "n_threads": parameters.n_threads(model)}
    return review_model(fitted, X, y, **per_row, groups=groups, **options)


def review_model(
    model: FittedModel,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    exposure: Any = None,
    offset: Any = None,
    groups: Any = None,
    level: float,
    at: float | None = None,
    n_threads: int = 1,
) -> Review:
    """`review`, for an X in a standard container whose columns are known to be the model's."""
    check_number(level, "level", Real, 0, 1)
    if level in (0, 1):
        raise ValueError(f"level must lie between 0 and 1, not {level}.")
    horizon = None if at is None else _checked_horizon(model, at)
    features = model.binning.features
    names, kinds = [each.name for each in features], [each.kind for each in features]
    table = read_table_as(X, names, kinds)
    rows = _checked_rows(model, table, y, sample_weight, exposure, offset)
    kept = _rows_that_count(rows)
    clusters = None if groups is None else group_numbers(groups, table.n_rows)[kept]
    rows = rows if len(kept) == table.n_rows else rows.take(kept)
    aggregation = None if y is None else with_aggregation(rows).aggregation
    codes = model.binning.encode(rows.table, n_threads)

    # Training rows were counted by their weight alone, without their exposure.
    unexposed = sample_of(rows.row_weights, None, aggregation, clusters)
    drift = drift_table(model, codes.counts(rows.weights), unexposed.effective_size, level)
    n_observations = float(rows.row_weights.sum() if aggregation == "counts" else len(kept))
    if y is None:
        return Review(n_observations, level, drift=drift, warnings=tuple(drift_findings(drift)))

    sample = sample_of(rows.row_weights, rows.exposure, aggregation, clusters)
    margins = Margins(sample, level)
    if model.baseline is None:
        scored = _predictions(model, rows, codes, sample)
        result = performance(model, scored, n_observations, margins)
    else:
        scored, result = _of_survival(model, rows.y, codes, n_observations, margins, horizon)
    regions = [region_table(model, scored, codes, k, level) for k in range(scored.n_outputs)]
    warnings = (*result.warnings, *bias_findings(scored), *drift_findings(drift))
    # An adjusted model has seen the rows of its fit, and those that it was last rebalanced on.
    if any(_are_training_rows(each, scored, codes) for each in (model, model.unadjusted) if each):
        warnings = (Finding("training_rows"), *warnings)
    return replace(result, regions=scored.by_class(regions), drift=drift, warnings=warnings)


def _of_survival(
    model: FittedModel,
    y: np.ndarray,
    codes: Design,
    n_observations: float,
    margins: Margins,
    horizon: float | None,
) -> tuple[Predictions, Review]:
    """The rows' observed and expected events, and the review but for its regions and drift."""
    assert model.baseline is not None
    sample, folds = margins.sample, ((slice(None), model.baseline),)
    rows = FollowedRows(sample, y["event"], y["time"], model.outputs[0].scores(codes), folds)
    result = survival_performance(rows, n_observations, margins, horizon)
    table = proportionality_table(model, codes, y, sample)
    warnings = [*result.warnings, *proportionality_findings(table)]
    if share := float(sample.shares @ (rows.time > rows.follow_up)):
        warnings.append(Finding("beyond_follow_up", value=share))
    return rows.as_counts(), replace(result, proportionality=table, warnings=tuple(warnings))


def _checked_horizon(model: FittedModel, at: Any) -> float:
    if model.baseline is None:
        raise ValueError("at applies only to a survival model.")
    check_number(at, "at", Real, 0)
    return float(model.baseline.checked(at)[0])


def _checked_rows(
    model: FittedModel, table: Table, y: Any, sample_weight: Any, exposure: Any, offset: Any
) -> Rows:
    """Their `offset` is the user's alone, and their classes are positions among the model's."""
    n_rows, loss = table.n_rows, model.loss
    weights = check_weights(sample_weight, n_rows)
    if y is None:
        target, exposure, offset = np.zeros(n_rows), None, None
    elif model.baseline is not None:
        if exposure is not None or offset is not None:
            raise ValueError("A survival model takes no exposure and no offset.")
        target = survival_target(y)
        _check_length(target, n_rows)
    else:
        if exposure is None and model.has_exposure:
            raise ValueError("This model was fitted with an exposure: pass exposure=.")
        exposure = None if exposure is None else check_exposure(exposure, n_rows, loss)
        target, offset = _checked_target(model, y, n_rows), checked_offset(model, offset, n_rows)
    parts = table, loss, len(model.outputs), lambda _: target, target, model.classes
    return Rows(*parts, weights, offset=offset, exposure=exposure)


def _check_length(y: np.ndarray, n_rows: int) -> None:
    if len(y) != n_rows:
        raise ValueError(f"X and y have inconsistent lengths: {n_rows} rows and {len(y)} targets.")


def _checked_target(model: FittedModel, y: Any, n_rows: int) -> np.ndarray:
    y = column_or_1d(np.asarray(unmasked(y)))
    _check_length(y, n_rows)
    if n_missing := np.count_nonzero(pd.isna(y)):
        raise ValueError(f"The target is missing in {n_missing:,} of the rows. Leave those out.")
    if model.classes is not None:
        positions = class_positions(model.classes, y)
        if positions.min() < 0:
            raise ValueError(
                f"The target holds {y[positions < 0][:1].tolist()[0]!r}, which is not one of the "
                f"model's classes: {model.classes.tolist()}."
            )
        return positions
    if y.dtype.kind in "mM":
        raise ValueError("The target of a regressor must be numbers, not dates or durations.")
    try:
        y = y.astype(float)
    except (ValueError, TypeError) as error:
        raise ValueError(f"The target of a regressor must be numbers: {error}") from error
    # A fit refuses a target that is all zeros, but a month without a claim can be reviewed.
    model.loss.check_target(np.append(y, 1.0), None)
    return y


def _rows_that_count(rows: Rows) -> np.ndarray:
    has_weight = rows.row_weights > 0
    if rows.exposure is None:
        return np.flatnonzero(has_weight)
    if n_impossible := np.count_nonzero(has_weight & (rows.exposure == 0) & (rows.y > 0)):
        raise ValueError(
            f"The exposure is zero in {n_impossible:,} of the rows whose target is above zero. "
            "Correct those, or leave them out."
        )
    if not len(kept := np.flatnonzero(has_weight & (rows.exposure > 0))):
        raise ValueError("No row has both a weight and an exposure above zero.")
    return kept


def _predictions(model: FittedModel, rows: Rows, codes: Design, sample: Sample) -> Predictions:
    offset = np.zeros(codes.n_rows) if rows.offset is None else rows.offset
    means = predicted(
        model, np.column_stack([each.scores(codes) + offset for each in model.outputs])
    )
    y = rows.y if rows.exposure is None else rows.y / rows.exposure
    # Where the model does not record the constant, it is set to the model's own mean prediction.
    # The targets must play no part in it.
    constant = None if model.needs_offset or offset.any() else training_mean(model)
    is_estimated = constant is None
    if constant is None and len(model.outputs) == 1:
        own = means if model.classes is None else means[:, 1]
        constant = offset_alone(model, own, sample.weights, offset)
    elif constant is None:
        constant = sample.shares @ means
    constant = np.broadcast_to(constant, means.shape)
    return Predictions(model.loss, model.classes, sample, y, means, constant, is_estimated)


def _are_training_rows(model: FittedModel, rows: Predictions, codes: Design) -> bool:
    """Whether every bin has the weight and the total of the target that it had in training."""
    if (totals := model.outputs[0].totals) is None:
        return False
    weights = rows.sample.weights
    found = [codes.counts(weights), codes.counts(weights * rows.observed(0))]
    return np.allclose(found, totals[:2], rtol=1e-9, atol=0)
