"""An estimator's `scoring`, as a function of a fold and the model that was fitted on it."""

import copy
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.metrics import check_scoring
from sklearn.utils import _safe_indexing

from ..core.checks import check_choice
from ..core.metrics import auc, minus_log_loss
from ..core.survival_metrics import harrell_c
from .base import set_fitted
from .columns.table import indexable
from .fitted.model import FittedModel
from .fitting.folds import Fold, Scorer, minus_deviance
from .fitting.totals import with_baseline

# These come straight from the fold's scores, which is much quicker than predicting from X again.
CLASS_METRICS = {"roc_auc": auc, "roc_auc_ovr": auc, "neg_log_loss": minus_log_loss}


def fold_scorer(estimator: Any, X: Any) -> Scorer:
    scoring = estimator.scoring
    if scoring is None:
        return minus_deviance
    if not isinstance(scoring, str) and not callable(scoring):
        raise ValueError(f"scoring must be one name or scorer, not {scoring!r}.")
    if is_classifier(estimator) and isinstance(scoring, str) and scoring in CLASS_METRICS:
        return partial(_by_class_metric, scoring)
    if hasattr(estimator, "predict_survival") and isinstance(scoring, str):
        check_choice(scoring, "scoring, unless it is a function,", ["harrell_c"])
        return _by_concordance
    return partial(_by_any_scorer, estimator, check_scoring(estimator, scoring), indexable(X))


def _by_class_metric(name: str, fold: Fold, model: FittedModel) -> float:
    if name == "roc_auc" and len(model.outputs) > 1:
        raise ValueError("scoring='roc_auc' needs two classes. For more, use 'roc_auc_ovr'.")
    rows, scores = fold.held_out, np.column_stack([fold.scores(each) for each in model.outputs])
    # For two classes the log-odds rank the rows, and do not round to 1 as probabilities can.
    needs_ranks = CLASS_METRICS[name] is auc and len(model.outputs) == 1
    predicted = scores if needs_ranks else model.loss.probabilities(scores)
    return CLASS_METRICS[name](rows.y, predicted, np.asarray(model.classes), rows.weights)


def _by_concordance(fold: Fold, model: FittedModel) -> float:
    rows = fold.held_out
    return harrell_c(rows.y["event"], rows.y["time"], fold.scores(model.outputs[0]), rows.weights)


def _by_any_scorer(estimator: Any, scorer: Any, X: Any, fold: Fold, model: FittedModel) -> float:
    """A scorer passes neither exposure nor offsets to `predict`, so both are allowed for here."""
    rows = fold.held_out
    y, weights, offset = rows.y, rows.weights, rows.offset
    if rows.exposure is not None:  # the scorer gets rates, weighted by the exposure
        y, weights = y / rows.exposure, rows.exposure * (1 if weights is None else weights)
        offset = rows.offset - np.log(rows.exposure)
        if np.ptp(weights) == 0:  # as for cells whose only exposure is the fold's share
            weights = None
    fitted = set_fitted(
        copy.copy(estimator), with_baseline(model, fold.binned.rows, fold.binned.codes)
    )
    fitted._default_offset = offset if rows.has_offset else None
    options = {} if weights is None else {"sample_weight": weights}
    try:
        return scorer(fitted, _safe_indexing(X, fold.positions), y, **options)
    except TypeError as error:
        if "sample_weight" not in str(error):
            raise
        raise ValueError(
            f"scoring={estimator.scoring!r} takes no sample_weight, which it needs for rows with "
            "weights or exposure. Choose a scorer that takes it, or leave scoring=None."
        ) from error
    except ValueError:
        if model.classes is None or np.isin(model.classes, y).all():
            raise
        return np.nan  # many scores are undefined on a fold that lacks a class
