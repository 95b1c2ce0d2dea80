"""Monotone constraints, which bind a feature's own effect together with its pairs'."""

import numpy as np

from ..fitted.model import FittedModel
from ..fitted.output import Output

# A step the wrong way counts if it is above this share of the largest effect. Less is round-off.
ROUNDOFF = 1e-9


def least_steps(model: FittedModel, output: Output, index: int, direction: int) -> np.ndarray:
    """From each bin to the next, the least by which direction × the own effect has to rise.

    It is 0 without pairs. With them, it makes up for the partners' values that are worst.
    """
    n_bins = model.binning.features[index].n_bins
    least = np.zeros(max(n_bins - 1, 0))
    for pair in output.pairs:
        if index in pair.features:
            side = list(pair.features).index(index)
            grid = pair.effects.T if side else pair.effects
            is_seen = model.counts[model.binning.span(pair.features[1 - side])] > 0
            lines = grid[np.ix_(pair.cells[side][:n_bins], pair.cells[1 - side][is_seen])]
            least -= (direction * np.diff(lines, axis=0)).min(axis=1)
    return least


def broken_constraints(model: FittedModel, directions: np.ndarray) -> list[int]:
    """The features whose whole effect goes the wrong way somewhere."""
    output, broken = model.outputs[0], []  # Constraints need a single output.
    for index in np.flatnonzero(directions).tolist():
        values = output.effects[model.binning.span(index)][: model.binning.features[index].n_bins]
        least = least_steps(model, output, index, directions[index])
        slack = directions[index] * np.diff(values) - least
        if (slack < -ROUNDOFF * np.abs(np.append(values, least)).max(initial=0)).any():
            broken.append(index)
    return broken
