"""The last step of a fit: what was observed and fitted in each bin, for a reviewer to compare."""

from dataclasses import replace

import numpy as np

from ...core.design import Design
from ..fitted.model import FittedModel, log_shares
from ..fitted.output import PairEffect
from .training import Binned


def with_totals(model: FittedModel, binned: Binned) -> FittedModel:
    rows, codes = binned.rows, binned.codes
    weights = np.ones(codes.n_rows) if rows.weights is None else rows.weights
    sizes = weights if rows.exposure is None else weights * rows.exposure
    code_sizes = model.counts if rows.exposure is None else codes.histogram(sizes)
    log_totals = _log_totals(model, codes)
    outputs = []
    for number, output in enumerate(model.outputs):
        scores = output.scores(codes)
        if rows.offset is not None:
            scores += rows.offset
        if log_totals is None:
            means = rows.loss.mean(scores)
        else:
            means = np.exp(log_shares(scores, model.is_joint) - log_totals)
        # As one complex number, both are summed in one pass.
        both = np.empty(codes.n_rows, complex)
        both.real, both.imag = weights * rows.target(number), weights * means
        sums = codes.histogram(both)
        pairs = [_with_cell_totals(pair, codes, sizes, both) for pair in output.pairs]
        totals = np.array([code_sizes, sums.real, sums.imag])
        outputs.append(replace(output, totals=totals, pairs=pairs))
    return replace(model, outputs=tuple(outputs))


def _log_totals(model: FittedModel, codes: Design) -> np.ndarray | None:
    """What scales the probabilities of more than two classes. One class is held at a time."""
    if model.classes is None or len(model.outputs) == 1:
        return None
    total = np.full(codes.n_rows, -np.inf)
    for output in model.outputs:
        np.logaddexp(total, log_shares(output.scores(codes), model.is_joint), out=total)
    return total


def _with_cell_totals(
    pair: PairEffect, codes: Design, sizes: np.ndarray, both: np.ndarray
) -> PairEffect:
    row, column = (
        cells[codes.column(feature)]
        for feature, cells in zip(pair.features, pair.cells, strict=True)
    )
    cells = row * pair.effects.shape[1] + column
    sums = [np.bincount(cells, each, pair.effects.size) for each in (sizes, both.real, both.imag)]
    return replace(pair, totals=np.reshape(sums, (3, *pair.effects.shape)))
