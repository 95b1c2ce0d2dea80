"""The mean of the folds' models and a fit to all the rows, as one table for each feature and pair.

Each fold has its own bins and its own pairs. Their mean varies less than one fit to all the rows
does, and it holds pairs that were nearly as good as those that one fit would take. That fit sees
finer detail, and values that only a few rows have.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...fitted.model import FittedModel
from ...fitted.output import Output
from ..balance import class_shifts
from ..folds import Folds
from ..pair_search import Axis, make_axis
from ..pairs import Grid
from ..training import Binned

# A pair is dropped if its sum of squares over the rows is below this share of what one useless
# parameter would have. On the suite's development sets, this cost 0.2% of error. With 0.1 it was
# half that, but more pairs of pure noise were kept.
NEGLIGIBLE = 0.25
# Fewer folds, or folds that lack more of the rows, lose more by that than their mean gains.
MIN_AVERAGED, MIN_TRAINING_SHARE = 3, 0.65
# The weight of the fit to all the rows. From 0.3 to 0.7, the development sets' error is the same.
WHOLE_SHARE = 0.5


def can_average(binned: Binned, folds: Folds) -> bool:
    """Whether the mean of these folds' models can stand for a fit to all the rows.

    A fold knows nothing of a level or a period that it held out whole, and would pull its effect
    towards zero. An effect that is not shrunk runs far off in a fold that has none of its events.
    """
    if folds.search.has_groups or binned.settings.cuts or binned.is_special.any():
        return False
    shares = folds.training_shares()
    has_enough = len(shares) >= MIN_AVERAGED and np.mean(shares) >= MIN_TRAINING_SHARE
    return bool(has_enough and folds.are_like_random(binned.codes))


class _Translation:
    """From one fold's codes to those of all the rows, by the rows that they have in common."""

    def __init__(self, binned: Binned, model: FittedModel) -> None:
        self._binned, self._binning = binned, model.binning
        self._codes = model.binning.encode(binned.rows.table, binned.settings.n_threads)
        self._shares: dict[tuple[int, bytes], np.ndarray] = {}

    def effects(self, output: Output) -> np.ndarray:
        """Each bin's mean is taken about one of its rows, so that equal effects stay equal."""
        binned, means = self._binned, np.zeros(len(self._binned.counts))
        for index, feature in enumerate(binned.binning.features):
            values = output.effects[self._binning.span(index)][self._codes.column(index)]
            codes, span = binned.codes.column(index), binned.binning.span(index)
            own, counts = means[span], binned.counts[span]
            own[codes] = values
            excess = (values - own[codes]) * binned.rows.row_weights
            own += np.bincount(codes, excess, feature.n_codes) / np.where(counts > 0, counts, 1)
        return means

    def table(self, output: Output, grid: Grid) -> np.ndarray:
        """The output's pair on this grid, or zeros if it has no such pair."""
        for pair in output.pairs:
            if pair.features == grid.features:
                sides = pair.features, grid.axes, pair.cells, pair.effects.shape
                down, across = map(self._shares_along, *sides)
                return down @ pair.effects @ across.T
        return np.zeros(grid.counts.shape)

    def _shares_along(self, index: int, axis: Axis, cells: np.ndarray, n_cells: int) -> np.ndarray:
        """For each cell of the axis, the share of its rows that is in each of the fold's cells."""
        if (key := (index, cells.tobytes())) not in self._shares:
            new = axis.cell_of[self._binned.codes.column(index)]
            both = new * n_cells + cells[self._codes.column(index)]
            counts = np.bincount(both, self._binned.rows.weights, axis.size * n_cells)
            self._shares[key] = counts.reshape(axis.size, n_cells) / axis.masses[:, None]
        return self._shares[key]


def mean_outputs(
    binned: Binned, whole: FittedModel, of_folds: Sequence[FittedModel], noise: float
) -> list[Output]:
    """On the bins of all the rows. An output's gap is the largest of those that it averages.

    `noise` is the variance of what one row says about its score.
    """
    models = [whole, *of_folds]
    shares = np.array([WHOLE_SHARE, *[(1 - WHOLE_SHARE) / len(of_folds)] * len(of_folds)])
    translations = [_Translation(binned, model) for model in models]
    by_output = list(zip(*(model.outputs for model in models), strict=True))
    means = [_main_effects(translations, own, shares) for own in by_output]
    lead = int(np.argmax([binned.counts @ mean.effects**2 for mean in means]))
    pairs = {pair.features for model in models for own in model.outputs for pair in own.pairs}
    target = binned.rows.target(lead)
    axes = {k: make_axis(binned, means[lead], k, target) for k in set().union(*pairs)}
    for features in sorted(pairs):
        grid = Grid(binned, features, (axes[features[0]], axes[features[1]]), 0.0)
        for mean, own in zip(means, by_output, strict=True):
            tables = [
                each.table(output, grid) for each, output in zip(translations, own, strict=True)
            ]
            if pair := grid.separate(np.average(tables, 0, shares), mean, binned):
                mean.pairs.append(pair)
    kept = _without_weak_pairs([binned.centred(mean) for mean in means], noise)
    return _with_fitted_intercepts(kept, binned)


def _with_fitted_intercepts(outputs: list[Output], binned: Binned) -> list[Output]:
    """A mean of scores misses the observed totals a little, though each of its models has them."""
    rows, loss = binned.rows, binned.rows.loss
    weights = rows.row_weights if rows.loss_weights is None else rows.loss_weights
    y = np.array([rows.target(k) for k in range(len(outputs))], float)
    if loss.needs_all_rows or any(
        loss.degenerate_intercept(each, weights) is not None for each in y
    ):
        return outputs
    scores = np.array([output.scores(binned.codes) for output in outputs])
    if len(outputs) > 1:
        shifts = class_shifts(loss, scores, weights, y @ weights)
    else:
        shifts = loss.null_intercepts(
            y, weights, scores[0] + (0 if rows.offset is None else rows.offset)
        )
    return [
        replace(output, intercept=output.intercept + shift)
        for output, shift in zip(outputs, shifts.tolist(), strict=True)
    ]


def _main_effects(
    translations: list[_Translation], outputs: Sequence[Output], shares: np.ndarray
) -> Output:
    return Output(
        float(shares @ [each.intercept for each in outputs]),
        np.average(list(map(_Translation.effects, translations, outputs)), 0, shares),
        n_jumps=round(shares @ [each.n_jumps for each in outputs]),
        gap=max(each.gap for each in outputs),
        n_iter=max(each.n_iter for each in outputs),
    )


def _without_weak_pairs(outputs: list[Output], noise: float) -> list[Output]:
    """The others are put in order, the strongest first."""
    squares: dict[tuple[int, int], float] = defaultdict(float)
    for pair in (pair for output in outputs for pair in output.pairs):
        squares[pair.features] += float(np.vdot(pair.counts, pair.effects**2))
    ranked = sorted(squares, key=squares.__getitem__, reverse=True)
    kept = [each for each in ranked if squares[each] > NEGLIGIBLE * noise]
    by_features = [{pair.features: pair for pair in output.pairs} for output in outputs]
    return [
        replace(output, pairs=[own[each] for each in kept if each in own])
        for output, own in zip(outputs, by_features, strict=True)
    ]
