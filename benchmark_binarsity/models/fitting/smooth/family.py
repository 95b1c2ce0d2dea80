"""The family of smooth models. Cross-validation chooses two factors on their penalties."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ....core.losses import Softmax
from ....core.threads import one_blas_thread, thread_map
from ...fitted.model import FittedModel
from ..family import Family, SearchResults
from ..folds import SAMPLE_ROWS, Folds
from ..paths import Choice, Path
from ..rows import Rows
from ..training import Binned
from .averaging import can_average, mean_outputs
from .fit import SmoothFit, has_enough_events

# A factor of 1 leaves the penalties that the marginal likelihood chose. Those are too strong for
# separable classes, and too weak for pairs, which were picked as the best of many.
FACTORS = 3.0 ** np.arange(4, -5, -1)
# Above this many rows, Cox's sums at each time outgrow the processor's cache. A fit is then up to
# twice as fast on rows that are in the order of their times.
SORTED_ROWS = 100_000
# Folds that only choose the two factors need few rows. On six tables of up to 200,000 rows, folds
# of 20,000 to 60,000 rows led to test losses within 0.04% of each other.
TUNING_ROWS = 25_000
# Much of the noise in the folds' pairs cancels in their mean, so they need less of a penalty than
# one model does. On the suite's development sets, this share gained 0.4%, and a quarter less.
AVERAGED_PAIR_PENALTY = 0.5


class Smooth(Family):
    name = "smooth"
    most_pairs = 160  # no development set asked for more

    def prepare(self, rows: Rows) -> Rows:
        has_many_classes = rows.classes is not None and len(rows.classes) > 2
        return replace(rows, loss=Softmax()) if has_many_classes else rows

    @one_blas_thread()
    def fit(self, binned: Binned, choice: Choice) -> FittedModel:
        alpha, pair_alpha = choice.alpha or 1.0, choice.pair_alpha or 1.0
        if binned.rows.loss.needs_all_rows and binned.codes.n_rows > SORTED_ROWS:
            binned = binned.reordered(np.argsort(binned.rows.y["time"], kind="stable"))
        fit = SmoothFit(binned, with_pairs=pair_alpha < np.inf)
        outputs = fit.outputs(choice, is_final=True)
        return binned.model(outputs, alpha, pair_alpha if fit.grids else np.inf)

    @one_blas_thread()
    def of_folds(self, binned: Binned, folds: Folds, choice: Choice) -> FittedModel | None:
        """With interactions="auto", the mean of the folds' models and the final fit, if sound."""
        folds.sample_rows(_fold_rows(binned))
        if not binned.settings.are_pairs_auto or folds.is_sampled or not can_average(binned, folds):
            return None

        lighter = replace(choice, pair_alpha=AVERAGED_PAIR_PENALTY * (choice.pair_alpha or 1.0))

        def certified(fit: SmoothFit) -> FittedModel:
            return fit.binned.model(fit.outputs(lighter, is_final=True))

        # From their start, so that the model does not depend on which other settings were tried.
        fits = [fit.fork() for fit in folds.first_fits or folds.start(SmoothFit)]
        models = thread_map(certified, fits, binned.settings.n_threads)
        noise = float(np.mean([fit.noise() for fit in fits]))
        outputs = mean_outputs(binned, self.fit(binned, choice), models, noise)
        pair_alpha = choice.pair_alpha if any(output.pairs for output in outputs) else None
        return binned.model(outputs, choice.alpha or 1.0, pair_alpha or np.inf)

    @one_blas_thread()
    def search(self, binned: Binned, folds: Folds) -> tuple[Choice, SearchResults]:
        """The pairs' α comes first: beside overfitted pairs, main effects shrink too far."""
        folds.sample_rows(_fold_rows(binned))
        folds.start(SmoothFit)
        alphas, one_standard_error = _factors(folds.search.alphas), folds.search.one_standard_error
        first, pair_alpha, results = _nearest(alphas, 1.0), np.inf, {}
        if binned.settings.pairs:
            # Separable classes gain only if both penalties weaken together.
            together = _walk(folds, alphas[alphas <= first], first, lambda both: Choice(both, both))
            first = together.best().alpha or first
            with_pairs = _walk(folds, FACTORS, first, lambda each: Choice(first, each))
            path = Path(folds.walk_outwards(Choice(first, np.inf)) + with_pairs.trials)
            pair_alpha = path.best(one_standard_error).pair_alpha or pair_alpha
            results = path.results(of_pairs=True)
        path = _walk(folds, alphas, first, lambda alpha: Choice(alpha, pair_alpha))
        return path.best(one_standard_error), path.results() | results


def _fold_rows(binned: Binned) -> int:
    """How many training rows a fold may have."""
    rows = binned.rows
    if binned.settings.are_pairs_auto and rows.table.n_rows <= SAMPLE_ROWS:
        return SAMPLE_ROWS  # whole folds, whose models can be averaged
    return TUNING_ROWS if has_enough_events(rows, rows.sample(TUNING_ROWS)) else SAMPLE_ROWS


def _walk(
    folds: Folds, factors: np.ndarray, near: float, choice_at: Callable[[float], Choice]
) -> Path:
    """From the factor nearest to `near`, go down while the score rises, or if it does not, up."""
    choices = [choice_at(factor) for factor in factors.tolist()]
    start = factors.tolist().index(_nearest(factors, near))
    trials = folds.walk_outwards(choices[start], choices[start + 1 :], choices[:start][::-1])
    return Path(sorted(trials, key=lambda trial: choices.index(trial.choice)))


def _nearest(alphas: np.ndarray, wanted: float) -> float:
    return float(alphas[np.argmin(np.abs(np.log(alphas / wanted)))])


def _factors(alphas: int | np.ndarray) -> np.ndarray:
    if isinstance(alphas, int):
        return FACTORS[np.sort(np.argsort(np.abs(np.log(FACTORS)), kind="stable")[:alphas])]
    if not alphas.all():
        raise ValueError("With smooth=True, alphas are factors on a penalty, and must be above 0.")
    return alphas
