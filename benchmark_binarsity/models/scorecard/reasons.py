"""The points that each term costs a row.

A fit may move points between a pair and its features' own terms without changing any score, so a
loss within one of those tables would be arbitrary. A feature's loss is therefore what the row's
total would gain if that feature alone were at its best. A pair's is what the total would gain,
beyond those two losses, if both of its features changed.

The best is an ordinary value. Nobody can be advised to have no record, and a rare code's points are
mostly chance.
"""

import numpy as np

from ...core.design import Design
from ..fitted.effects import pair_name
from ..fitted.model import FittedModel
from ..fitted.output import Output, PairEffect

# Keeps each table of rows × codes to a few megabytes.
ROWS_AT_ONCE = 4096


class PointLosses:
    def __init__(self, model: FittedModel, points: Output) -> None:
        binning, self.pairs = model.binning, points.pairs
        self.features = model.features_in_use().tolist()
        self.own = {k: points.effects[binning.span(k)] for k in self.features}
        self.ordinary = {k: _ordinary_codes(model, k) for k in self.features}
        self.terms = [binning.features[k].name for k in self.features]
        self.terms += [pair_name(binning, pair) for pair in self.pairs]

    def largest(self, codes: Design, n: int) -> tuple[np.ndarray, np.ndarray]:
        """Rows × n: the positions in `terms` of the largest losses, or -1, and those losses."""
        terms, lost = np.full((codes.n_rows, n), -1), np.zeros((codes.n_rows, n), np.int64)
        for start in range(0, codes.n_rows, ROWS_AT_ONCE):
            span = slice(start, start + ROWS_AT_ONCE)
            losses = self._losses({k: codes.column(k)[span] for k in self.features})
            order = np.argsort(-losses, axis=1, kind="stable")[:, :n]
            largest = np.take_along_axis(losses, order, axis=1)
            terms[span, : order.shape[1]] = np.where(largest > 0, order, -1)
            lost[span, : order.shape[1]] = largest
        return terms, lost

    def _losses(self, codes: dict[int, np.ndarray]) -> np.ndarray:
        alone = {k: self._gains(k, codes).max(axis=1).clip(min=0) for k in self.features}
        together = [
            (self._joint_gain(pair, codes) - sum(alone[k] for k in pair.features)).clip(min=0)
            for pair in self.pairs
        ]
        return np.column_stack([*alone.values(), *together])

    def _gains(
        self, feature: int, codes: dict[int, np.ndarray], without: PairEffect | None = None
    ) -> np.ndarray:
        """Rows × ordinary codes: the change in the total if this feature alone took that code.

        For a feature in no pair, only its best code is tried.
        """
        tried, own = self.ordinary[feature], self.own[feature]
        pairs = [pair for pair in self.pairs if feature in pair.features]
        gains = (own[tried] if pairs else own[tried].max()) - own[codes[feature], None]
        for pair in pairs:
            if pair is not without:
                side = pair.features.index(feature)
                grid, cells = pair.effects if side else pair.effects.T, pair.cells[side]
                others = pair.cells[1 - side][codes[pair.features[1 - side]]]
                gains += grid[:, cells[tried]][others] - grid[others, cells[codes[feature]], None]
        return gains

    def _joint_gain(self, pair: PairEffect, codes: dict[int, np.ndarray]) -> np.ndarray:
        """The most that the total would gain if both of the pair's features changed."""
        (rows, firsts), (columns, seconds) = (
            _best_by_cell(self._gains(k, codes, without=pair), cells[self.ordinary[k]])
            for k, cells in zip(pair.features, pair.cells, strict=True)
        )
        best = [
            gains + (seconds + pair.effects[row, columns, None]).max(axis=0)
            for row, gains in zip(rows, firsts, strict=True)
        ]
        row, column = (cells[codes[k]] for k, cells in zip(pair.features, pair.cells, strict=True))
        return np.max(best, axis=0) - pair.effects[row, column]


def _ordinary_codes(model: FittedModel, index: int) -> np.ndarray:
    """The bins that training saw. For a feature with none, the missing and special values."""
    seen = np.flatnonzero(model.counts[model.binning.span(index)])
    bins = seen[seen < model.binning.features[index].n_bins]
    return bins if len(bins) else seen


def _best_by_cell(gains: np.ndarray, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct cells, and cells × rows: the largest gain among each cell's codes."""
    distinct = np.unique(cells)
    return distinct, np.array([gains[:, cells == cell].max(axis=1) for cell in distinct])
