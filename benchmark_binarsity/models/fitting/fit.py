"""A fit at a given α, or at one that needs no tuning."""

import numpy as np
from tqdm.auto import tqdm

from ...core.threads import thread_map
from ..fitted.model import FittedModel
from ..fitted.output import Output
from .pairs import PairFit
from .totals import with_totals
from .training import AdditiveFit, Binned

# In units of the noise level: about where the best of many useless pairs would enter.
AUTO_PAIR_ALPHA = 0.6
# About where cross-validation lands on tall tables, in the same units.
TALL_ALPHA = 0.25
# With this many rows a column, the automatic α is √2 times that.
ROWS_A_COLUMN = 50


def fit(binned: Binned, alpha: float | str, pair_alpha: float | str) -> FittedModel:
    settings = binned.settings
    noise = binned.rows.noise_level() if "auto" in (alpha, pair_alpha) else 0.0
    main = auto_alpha(binned, noise) if alpha == "auto" else float(alpha)
    pair = AUTO_PAIR_ALPHA * noise if pair_alpha == "auto" else float(pair_alpha)
    pair = pair if settings.pairs else np.inf
    if not np.isfinite(main):
        raise ValueError("alpha must be finite.")

    def fit_output(k: int) -> Output:
        is_additive = pair == np.inf
        output = (
            AdditiveFit(binned, k).fit(main) if is_additive else PairFit(binned, k, main).fit(pair)
        )
        progress.update()
        return output

    numbers = range(binned.rows.n_outputs)
    with tqdm(total=len(numbers), desc="fitting", disable=not settings.verbose) as progress:
        outputs = thread_map(fit_output, numbers, settings.n_threads)
    return with_totals(binned.model(outputs, main, pair), binned)


def auto_alpha(binned: Binned, noise_level: float) -> float:
    """Wide data needs more, to keep noise out, up to the level of the largest chance gradient."""
    n_columns = len(binned.binning.features)
    wide = TALL_ALPHA * np.sqrt(1 + ROWS_A_COLUMN * n_columns / binned.rows.size)
    scale = binned.settings.penalty.scale(binned.design.sizes)
    return float(min(wide, np.sqrt(np.log(2 * n_columns) / 4)) * noise_level / scale)
