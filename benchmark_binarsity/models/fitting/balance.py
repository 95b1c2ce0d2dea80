"""The intercepts at which fitted and observed totals agree, and a model's deviance."""

import numpy as np
from scipy import special

from ...core.design import Design
from ...core.losses import Loss
from ..fitted.model import FittedModel
from .rows import Rows

# Newton's method needs a handful of steps to make every class's total right to this many digits.
TOLERANCE, MAX_STEPS = 1e-12, 200
# A step on the scale of the log-odds is cut to this length, beyond which it could overshoot.
LONGEST_STEP = 1.0


def row_scores(model: FittedModel, rows: Rows, codes: Design) -> np.ndarray:
    """Outputs × rows, with the offset and the exposure."""
    scores = np.array([output.scores(codes) for output in model.outputs])
    return scores if rows.offset is None else scores + rows.offset


def mean_deviance(model: FittedModel, rows: Rows, codes: Design) -> float:
    """Per unit of weight times exposure, as in `review`. Weights of classes play no part."""
    scores, weights = row_scores(model, rows, codes), rows.row_weights
    if len(scores) > 1:
        logs = special.log_softmax(model.loss.log_shares(scores), axis=0)
        of_true_class = sum(rows.target(k) * own for k, own in enumerate(logs))
        return -2 * float(np.average(of_true_class, weights=weights))
    if model.classes is None and rows.loss_weights is not None:
        weights = rows.loss_weights
    sizes = rows.row_weights if rows.exposure is None else rows.row_weights * rows.exposure
    share = weights.sum() / sizes.sum()
    return float(share * model.loss.mean_deviance([rows.target(0)], scores, weights))


def balancing_shifts(model: FittedModel, rows: Rows, codes: Design) -> np.ndarray:
    """What to add to each intercept. A survival model's new baseline does that job instead."""
    loss, scores, weights = model.loss, row_scores(model, rows, codes), rows.row_weights
    if loss.needs_all_rows:
        return np.zeros(1)
    observed = np.array([weights @ rows.target(k) for k in range(len(scores))])
    if len(scores) > 1:
        return class_shifts(loss, scores, weights, observed)
    if not loss.has_log_link:
        return np.array([loss.null_intercept(rows.target(0), weights, scores[0])])
    return np.log(observed) - special.logsumexp(scores[0], b=weights)


def class_shifts(
    loss: Loss, scores: np.ndarray, weights: np.ndarray, observed: np.ndarray
) -> np.ndarray:
    """One total follows from the others, so each of Newton's steps is the shortest that serves."""
    shifts, width = np.zeros(len(scores)), 1e-5  # of a central difference, exact to ten digits
    for _ in range(MAX_STEPS):
        moved = scores + shifts[:, None]
        shares = special.softmax(loss.log_shares(moved), axis=0)
        fitted = shares @ weights
        if np.abs(fitted / observed - 1).max() <= TOLERANCE:
            return shifts
        slopes = (loss.log_shares(moved + width) - loss.log_shares(moved - width)) / (2 * width)
        flows = shares * slopes * weights
        jacobian = (np.diag(flows.sum(axis=1)) - shares @ flows.T) / observed[:, None]
        step = np.linalg.lstsq(jacobian, 1 - fitted / observed, rcond=1e-12)[0]
        shifts += step * min(1, LONGEST_STEP / np.abs(step).max())
    raise ValueError("No intercepts were found at which every class's total is the observed one.")
