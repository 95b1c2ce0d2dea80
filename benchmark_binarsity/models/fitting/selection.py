"""Choosing α, and then the pairs' strength, by cross-validation."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from ..fitted.model import FittedModel
from .fit import auto_alpha, fit
from .rows import FitSettings, Rows
from .training import AdditiveFit, Binned
from .validation import AlphaPath, PathTest, Scorer, Validation, is_past_best

# In units of the noise level. Chosen on the paper's sets, where the best α lies well above it.
LOWEST_ALPHA = 0.045
# Factors on the lowest α, for a path that is still rising there.
FURTHER_DOWN = np.geomspace(0.6, 0.05, 6)
# This many times the automatic α is above the best one on every other set of the suite. There, the
# path takes strides of up to this factor.
FAR_ABOVE, LONGEST_STRIDE = 3, 3


@dataclass(frozen=True)
class SearchSettings:
    alphas: int | np.ndarray  # how many, or which, in decreasing order
    splits: list[Any]
    scorer: Scorer | None
    is_cautious: bool  # the largest α within one standard error of the best


def select(
    rows: Rows, settings: FitSettings, search: SearchSettings
) -> tuple[FittedModel, dict[str, np.ndarray]]:
    """The model on all the rows, and the paths that chose it."""
    binned = Binned(rows, settings)
    noise, alphas = binned.rows.noise_level(), search.alphas
    validation = Validation(rows, search.splits, settings, search.scorer)
    if isinstance(alphas, int):
        path = validation.main_path(*alpha_walk(binned, noise, alphas, search.is_cautious))
    else:
        path = validation.main_path(alphas, lambda alpha, scores: False)
    alpha, pair_alpha, results = path.choose(search.is_cautious), np.inf, dict(vars(path))
    if settings.pairs:
        path = validation.pair_path(alpha, noise)
        results |= {f"interaction_{name}": values for name, values in vars(path).items()}
        pair_alpha = choose_pair_alpha(path, search.is_cautious)
    return fit(binned, alpha, pair_alpha), results


def alpha_walk(
    binned: Binned, noise: float, length: int, is_cautious: bool = False
) -> tuple[np.ndarray, PathTest]:
    """The values of α to try in turn, and the test that ends the path."""
    grid, usual = alpha_grid(binned, noise, length), auto_alpha(binned, noise)
    kept = [grid[0]]
    for alpha, following in pairwise(grid[1:]):
        # The cautious choice can lie far up the path.
        if is_cautious or alpha < FAR_ABOVE * usual or following < kept[-1] / LONGEST_STRIDE:
            kept.append(alpha)
    kept.append(grid[-1])

    def is_done(alpha: float, scores: np.ndarray) -> bool:
        # Higher up, a falling score can be noise before the first real effect enters.
        has_turned = alpha <= usual and is_past_best(scores)
        # With little noise, or rare but telling values, the best α lies below the grid.
        is_rising = np.nan_to_num(scores).mean(axis=1).argmax() == len(scores) - 1
        return has_turned or (alpha == grid[-1] and not is_rising)

    return np.append(kept, grid[-1] * FURTHER_DOWN), is_done


def alpha_grid(binned: Binned, noise: float, length: int) -> np.ndarray:
    high = max(each.alpha_max for each in _fits(binned))
    high = high if high > 1e-9 * noise else 1.0  # no column varies, but for rounding
    low = min(LOWEST_ALPHA * noise or high, high / 10)
    return np.unique(np.geomspace(high, low, length))[::-1]


def choose_pair_alpha(path: AlphaPath, is_cautious: bool) -> float:
    """Pairs must beat the additive model by more than the folds' paired standard error."""
    gains = AlphaPath(path.alphas, path.scores - path.scores[:, :1], path.jumps)
    return gains.choose(is_cautious) if gains.choose(True) < np.inf else np.inf


def _fits(binned: Binned) -> Any:
    return (AdditiveFit(binned, output) for output in range(binned.rows.n_outputs))
