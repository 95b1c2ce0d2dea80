"""Choosing α, and then the pairs' strength, by cross-validation."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..fitted.model import FittedModel
from .fit import fit
from .rows import FitSettings, Rows
from .training import AdditiveFit, Binned
from .validation import AlphaPath, Scorer, Validation

# In units of the noise level. Chosen on the paper's sets, where the best α lies well above it.
LOWEST_ALPHA = 0.045
# Factors on the lowest α, for a path that is still rising there.
FURTHER_DOWN = np.geomspace(0.6, 0.05, 6)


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
    if isinstance(alphas, int):
        alphas = alpha_grid(binned, noise, alphas)
    validation = Validation(rows, search.splits, settings, search.scorer)
    path = validation.main_path(alphas)
    if isinstance(search.alphas, int) and path.choose(False) == alphas[-1]:
        # With little noise, or rare but telling values, the best α lies lower still.
        path = path.followed_by(validation.main_path(alphas[-1] * FURTHER_DOWN))
    alpha, pair_alpha, results = path.choose(search.is_cautious), np.inf, dict(vars(path))
    if settings.pairs:
        path = validation.pair_path(alpha, noise)
        results |= {f"interaction_{name}": values for name, values in vars(path).items()}
        pair_alpha = choose_pair_alpha(path, search.is_cautious)
    return fit(binned, alpha, pair_alpha), results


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
