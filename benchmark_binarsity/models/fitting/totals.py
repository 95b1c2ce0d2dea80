"""The last step of a fit: what was observed and fitted in each bin, for a reviewer to compare."""

from dataclasses import replace
from functools import partial

import numpy as np

from ...core.design import Design
from ...core.losses.cox import RiskSets
from ...core.threads import thread_map
from ..columns.survival_target import is_survival
from ..fitted.baseline import Baseline
from ..fitted.model import FittedModel
from ..fitted.output import Output, PairEffect
from .rows import Rows

# So that this adds nothing to the peak memory of a large fit.
ROWS_AT_ONCE = 65_536


def with_totals(model: FittedModel, rows: Rows, codes: Design, n_threads: int = 1) -> FittedModel:
    model, log_totals = with_baseline(model, rows, codes), _log_totals(model, codes)
    outputs = (
        _summed(model, rows, codes, k, log_totals, n_threads) for k in range(len(model.outputs))
    )
    return replace(model, outputs=tuple(outputs))


def with_baseline(model: FittedModel, rows: Rows, codes: Design) -> FittedModel:
    """A survival model with the baseline hazard of these rows. Any other is left as it is."""
    if not is_survival(rows.y):
        return model
    return replace(model, baseline=baseline_of(model.outputs[0], rows, codes))


def baseline_of(output: Output, rows: Rows, codes: Design) -> Baseline:
    sets = RiskSets(rows.target(0), output.scores(codes), rows.row_weights)
    times = np.empty(len(sets.hazards))
    times[sets.ranks[sets.is_event]] = rows.y["time"][sets.is_event]
    return Baseline(times[1:], sets.hazards[1:].cumsum(), float(rows.y["time"].max()))


def _summed(
    model: FittedModel,
    rows: Rows,
    all_codes: Design,
    number: int,
    log_totals: np.ndarray | None,
    n_threads: int,
) -> Output:
    output, target = model.outputs[number], rows.observed(number)
    if model.baseline is not None:
        ranks = np.abs(rows.target(number)).astype(np.intp)
        hazards = np.append(0.0, model.baseline.cumulative_hazard)[ranks]
    totals = np.zeros((3, len(model.counts)))
    of_pairs = [np.zeros((3, *pair.effects.shape)) for pair in output.pairs]
    for start in range(0, len(target), ROWS_AT_ONCE):
        span = slice(start, start + ROWS_AT_ONCE)
        narrow, wide = (np.ascontiguousarray(each[:, span]) for each in all_codes[:2])
        codes = all_codes._replace(narrow=narrow, wide=wide)
        scores = output.scores(codes) + (0 if rows.offset is None else rows.offset[span])
        if model.baseline is not None:
            means = hazards[span] * rows.loss.mean(scores)
        elif log_totals is None:
            means = rows.loss.mean(scores)
        else:
            means = np.exp(model.loss.log_shares(scores) - log_totals[span])
        weights = np.ones(len(means)) if rows.weights is None else rows.weights[span]
        sizes = weights if rows.exposure is None else weights * rows.exposure[span]
        values = sizes, weights * target[span], weights * means
        sums = codes.histogram(values[1] + 1j * values[2])  # both in one pass
        totals[1:] += sums.real, sums.imag
        if rows.exposure is not None:
            totals[0] += codes.histogram(sizes)
        of_span = partial(_cell_totals, codes=codes, values=values)
        by_pair = thread_map(of_span, output.pairs, n_threads)
        for own, more in zip(of_pairs, by_pair, strict=True):
            own += more
    if rows.exposure is None:
        totals[0] = model.counts
    pairs = [replace(pair, totals=own) for pair, own in zip(output.pairs, of_pairs, strict=True)]
    return replace(output, totals=totals, pairs=pairs)


def _log_totals(model: FittedModel, codes: Design) -> np.ndarray | None:
    """For more than two classes, the log of the sum by which each row's shares are divided."""
    if model.classes is None or len(model.outputs) == 1:
        return None
    total = np.full(codes.n_rows, -np.inf)
    for output in model.outputs:
        np.logaddexp(total, model.loss.log_shares(output.scores(codes)), out=total)
    return total


def _cell_totals(pair: PairEffect, codes: Design, values: tuple[np.ndarray, ...]) -> np.ndarray:
    row, column = (
        cells[codes.column(feature)]
        for feature, cells in zip(pair.features, pair.cells, strict=True)
    )
    cells = row * pair.effects.shape[1] + column
    sums = [np.bincount(cells, each, pair.effects.size) for each in values]
    return np.reshape(sums, (len(values), *pair.effects.shape))
