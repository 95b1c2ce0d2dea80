"""Cross-validating two factors on a smooth model's penalties: the main effects', and the pairs'."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits
from tqdm.auto import tqdm

from ....core.threads import thread_map
from ...fitted.model import FittedModel
from ...fitted.output import count_jumps
from ..rows import FitSettings, Rows
from ..selection import SearchSettings
from ..totals import with_totals
from ..training import Binned
from ..validation import AlphaPath, Fold, sampled
from .fit import SmoothFit

# 1 is what the marginal likelihood chose. It asks too much of classes that can be separated, and
# too little of pairs, since it does not know that they were picked from many.
FACTORS = 3.0 ** np.arange(4, -5, -1)


def select_smooth(
    rows: Rows, settings: FitSettings, search: SearchSettings
) -> tuple[FittedModel, dict[str, np.ndarray]]:
    """The model on all the rows, and the paths that chose it."""
    alpha, pair_alpha, results = choose_factors(rows, settings, search)
    return fit_smooth(Binned(rows, settings), alpha, pair_alpha), results


def fit_smooth(
    binned: Binned, alpha: float, pair_alpha: float, check_time: Callable[[], None] = lambda: None
) -> FittedModel:
    pairs = 0 if pair_alpha == np.inf else binned.settings.pairs
    with threadpool_limits(1, "blas"):  # its matrices are too small for threads
        fit = SmoothFit(binned, pairs, check_time)
        outputs = fit.outputs(alpha, pair_alpha, is_final=True)
    model = binned.model(outputs, alpha, pair_alpha if fit.grids else np.inf)
    return with_totals(replace(model, is_joint=len(outputs) > 1), binned)


def choose_factors(
    rows: Rows,
    settings: FitSettings,
    search: SearchSettings,
    check_time: Callable[[], None] = lambda: None,
) -> tuple[float, float, dict[str, np.ndarray]]:
    """The pairs' α comes first: beside pairs that overfit, main effects would shrink too far."""
    with (
        threadpool_limits(1, "blas"),
        tqdm(desc="cross-validating strengths", disable=not settings.verbose) as progress,
    ):
        walk = _Walk(rows, settings, search, check_time, progress.update)
        alphas, pair_alpha, results = _factors(search.alphas), np.inf, {}
        first = _nearest(alphas, 1.0)
        if settings.pairs:
            # Classes that can be separated gain only if both penalties weaken together.
            together = walk.outwards(alphas[alphas <= first], first, lambda both: (both, both))
            first = together.choose(False)
            with_pairs = walk.outwards(FACTORS, first, lambda each: (first, each))
            without = walk.outwards(np.array([np.inf]), 1.0, lambda none: (first, none))
            path = without.followed_by(with_pairs)
            pair_alpha = path.choose(search.is_cautious)
            results = {f"interaction_{name}": values for name, values in vars(path).items()}
        path = walk.outwards(alphas, first, lambda alpha: (alpha, pair_alpha))
    return path.choose(search.is_cautious), pair_alpha, vars(path) | results


def _nearest(alphas: np.ndarray, wanted: float) -> float:
    return float(alphas[np.argmin(np.abs(np.log(alphas / wanted)))])


def _factors(alphas: int | np.ndarray) -> np.ndarray:
    if isinstance(alphas, int):
        return FACTORS[np.sort(np.argsort(np.abs(np.log(FACTORS)), kind="stable")[:alphas])]
    if not alphas.all():
        raise ValueError("With smooth=True, alphas are factors on a penalty, and must be above 0.")
    return alphas


class _Walk:
    """The folds' fits, which move in step so that a path can end once it has turned."""

    def __init__(
        self,
        rows: Rows,
        settings: FitSettings,
        search: SearchSettings,
        check_time: Callable[[], None],
        report: Callable[[], object],
    ) -> None:
        def prepare(split: Sequence[np.ndarray]) -> tuple[Fold, SmoothFit]:
            fold = Fold(rows, sampled(split), replace(settings, n_threads=1), search.scorer)
            return fold, SmoothFit(fold.binned, settings.pairs, check_time)

        self._n_threads, self._report = settings.n_threads, report
        prepared = thread_map(prepare, search.splits, self._n_threads)
        self._folds = [fold for fold, _ in prepared]
        self._fits: Sequence[SmoothFit] = [fit for _, fit in prepared]
        # For each two factors that were tried: the folds' scores, their jumps, and their fits.
        self._tried: dict[tuple[float, float], tuple[np.ndarray, float, Sequence[SmoothFit]]] = {}

    def outwards(
        self, alphas: np.ndarray, near: float, factors: Callable[[float], tuple[float, float]]
    ) -> AlphaPath:
        """From the α nearest to `near`, down while the score rises, or if it does not, up."""
        start = _nearest(alphas, near)
        at_start, walked = self._mean_score(factors(start)), [start]
        for onwards in (alphas[alphas < start], alphas[alphas > start][::-1]):
            best = at_start
            self._return_to(factors(start))
            for alpha in onwards:
                walked.append(alpha)
                if (score := self._mean_score(factors(alpha))) <= best:
                    break
                best = score
            if best > at_start:
                break
        walked.sort(reverse=True)
        scores, jumps, _ = zip(*(self._tried[factors(alpha)] for alpha in walked), strict=True)
        return AlphaPath(np.array(walked), np.array(scores).T, np.array(jumps))

    def _return_to(self, factors: tuple[float, float]) -> None:
        self._fits = self._tried[factors][2]

    def _mean_score(self, factors: tuple[float, float]) -> float:
        def step(number: int) -> tuple[float, int]:
            outputs = fits[number].outputs(*factors)
            score = self._folds[number].score(outputs, is_joint=len(outputs) > 1)
            return score, count_jumps(outputs)

        if factors not in self._tried:
            fits = [fit.fork() for fit in self._fits]
            scores, jumps = np.array(thread_map(step, range(len(fits)), self._n_threads)).T
            self._tried[factors] = scores, jumps.mean(), fits
            self._report()
        self._return_to(factors)
        # A fold that lacks a class is NaN throughout.
        return float(np.nan_to_num(self._tried[factors][0]).mean())
