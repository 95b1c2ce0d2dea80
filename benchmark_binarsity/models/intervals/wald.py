"""Wald's intervals, for a model whose cuts were all given. It is an ordinary GLM or Cox model."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from ...core.design import Design, block_means
from ...core.losses import fill_derivatives
from ...core.losses.cox import RiskSets, hessian_times
from ..fitted.model import FittedModel
from ..fitting.rows import FitSettings
from ..resampling import Bootstrap
from .draws import Draws

# The covariance is a dense matrix with a row for each region.
MAX_REGIONS = 2000
# For Cox's model, it comes from dense arrays of rows × regions, which then take 400 MB each.
MAX_SURVIVAL_CELLS = 50_000_000
# At a finite optimum, one more Newton step moves no score. Where effects run off to infinity, it
# moves some by about 1, however far they have gone.
LARGEST_STEP = 0.5


def is_plain_glm(model: FittedModel, settings: FitSettings, n_rows: int) -> bool:
    """Whether nothing in it was searched for, shrunk or constrained."""
    for index, feature in enumerate(model.binning.features):
        counts = model.counts[model.binning.span(index)]
        is_given = index in settings.cuts and not counts[feature.n_bins :].any()
        if not is_given and np.count_nonzero(counts) > 1:
            return False
    has_extras = bool(settings.pairs) or settings.directions.any() or len(model.outputs) > 1
    n_regions = int(np.count_nonzero(model.counts))
    is_too_large = model.baseline is not None and n_rows * n_regions > MAX_SURVIVAL_CELLS
    return not (has_extras or is_too_large) and n_regions <= MAX_REGIONS


def wald_draws(model: FittedModel, bootstrap: Bootstrap, codes: Design) -> Draws:
    """The sandwich covariance, written as one draw along each of its principal axes."""
    rows, output, seen = bootstrap.rows, model.outputs[0], np.flatnonzero(model.counts)
    scores = output.scores(codes) + (0 if rows.offset is None else rows.offset)
    weights = rows.row_weights if rows.loss_weights is None else rows.loss_weights
    derivatives = np.empty(len(scores), complex)
    y = rows.target(0).astype(float)
    fill_derivatives(rows.loss.for_kernels, y, scores, weights, derivatives)
    matrix = codes.one_hot()[:, seen]
    hessian = (matrix.T @ sparse.diags(derivatives.imag) @ matrix).toarray()
    norms = np.sqrt(np.outer(hessian.diagonal(), hessian.diagonal()))
    if model.baseline is not None:
        hessian = matrix.T @ hessian_times(y, scores, weights, matrix.toarray())
    # Each feature's columns sum to the intercept's, so the Hessian is singular.
    inverse = np.linalg.pinv(hessian / norms, rcond=1e-10, hermitian=True) / norms
    step = matrix @ (inverse @ (matrix.T @ derivatives.real))
    if rows.loss.comparison != "difference" and np.abs(step).max() > LARGEST_STEP:
        raise ValueError(
            "Some effects have no finite value, or the fit stopped far from it. Together, the "
            "given cuts may set apart rows with only one class, only zeros, or only the earliest "
            "or the latest events: drop one of them."
        )
    n_parameters = len(seen) - codes.n_blocks + 1
    if model.baseline is None:
        variability = _variability(matrix, derivatives, bootstrap, n_parameters)
    else:
        variability = _cox_variability(matrix, RiskSets(y, scores, weights), bootstrap, hessian)
    variances, axes = np.linalg.eigh(inverse @ variability @ inverse)
    others, starts = [], model.binning.starts
    for deviation in (axes * np.sqrt(variances.clip(0))).T:
        change = np.zeros(len(model.counts))
        change[seen] = deviation
        change -= np.repeat(block_means(change, model.counts, starts), np.diff(starts))
        others.append(replace(output, effects=output.effects + change))
    return Draws(output, others, 1.0)


def _variability(
    matrix: sparse.csr_matrix, derivatives: np.ndarray, bootstrap: Bootstrap, n_parameters: int
) -> np.ndarray:
    """The covariance of the loss's gradient, with the usual corrections for small samples."""
    rows, groups, slopes = bootstrap.rows, bootstrap.groups, derivatives.real
    n_left = rows.n_observations - n_parameters
    if groups is None and rows.aggregation == "events":  # the variance is then Poisson
        return (matrix.T @ sparse.diags(derivatives.imag) @ matrix).toarray()
    if n_left <= 0:
        raise ValueError("The model has as many effects as rows, so its noise cannot be measured.")
    if groups is None:
        squares = slopes**2 / (rows.row_weights if rows.aggregation else 1)
        return (matrix.T @ sparse.diags(squares) @ matrix).toarray() * rows.n_observations / n_left
    sums = sparse.csr_matrix((slopes, (groups, np.arange(len(groups))))) @ matrix
    correction = bootstrap.n_units / (bootstrap.n_units - 1) * (rows.n_observations - 1) / n_left
    return (sums.T @ sums).toarray() * correction


def _cox_variability(
    matrix: sparse.csr_matrix, sets: RiskSets, bootstrap: Bootstrap, hessian: np.ndarray
) -> np.ndarray:
    """The model's own, as is usual. With groups or sampling weights, Lin and Wei's robust one."""
    rows, groups = bootstrap.rows, bootstrap.groups
    if groups is None and (rows.aggregation or (rows.row_weights == 1).all()):
        return hessian
    residuals = np.column_stack([sets.score_residuals(column) for column in matrix.toarray().T])
    if groups is None:
        return residuals.T @ residuals
    sums = sparse.csr_matrix((np.ones(len(groups)), (groups, np.arange(len(groups))))) @ residuals
    return sums.T @ sums * bootstrap.n_units / (bootstrap.n_units - 1)
