"""Choosing a small model's size and shrinkage by cross-validation, and then its cuts."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits
from tqdm.auto import tqdm

from ...core.threads import thread_map
from ..columns.table import spread_sample
from ..fitted.model import FittedModel
from .rows import FitSettings, Rows
from .selection import SearchSettings
from .small import SizeLimits, SmallFit, blocks_of, can_cut
from .totals import with_totals
from .training import Binned
from .validation import SAMPLE_ROWS, AlphaPath, Fold, sampled

# On the summed loss. 4 suited the most tables, among every other set of the suite; from it, the
# folds walk up or down while that helps.
USUAL_RIDGE = 4.0
RIDGE_FACTORS = 4.0 ** np.arange(-3, 5)
# Under "auto", every jump is plainly there, and so needs next to no shrinking.
AUTO_RIDGE = 0.25
MIN_RIDGE = 1e-6
# Sizes are validated one by one at first, and then this far apart.
SIZE_GROWTH = 1.2
# A path ends this many sizes after its best one, though not before this many jumps: a stronger
# ridge can make use of more of them than the usual one does.
PATIENCE, FEWEST_TRIED = 4, 40
# The final search goes this far past its size and comes back, to find cuts that pay only together.
OVERSHOOT = 3


@dataclass(frozen=True)
class SizeChoice:
    size: int
    alpha: float
    may_grow: bool = False  # the folds saw only a sample, and all the rows may support more


def select_small(
    rows: Rows, settings: FitSettings, search: SearchSettings, limits: SizeLimits
) -> tuple[FittedModel, dict[str, np.ndarray]]:
    binned = Binned(rows, settings)
    choice, results = choose_size(rows, binned, search, limits)
    model = fit_small(binned, limits, choice)
    _warn_of_outputs_left_out(model, limits)
    return model, results


def choose_size(
    rows: Rows,
    binned: Binned,
    search: SearchSettings,
    limits: SizeLimits,
    check_time: Callable[[], None] = lambda: None,
) -> tuple[SizeChoice, dict[str, np.ndarray]]:
    """Sizes are tried at one ridge, and then other ridges at the largest size."""
    n_rows = binned.rows.size
    _check_limits(binned, limits)
    ridges, first = _ridges(search.alphas, limits.is_auto, binned)
    with threadpool_limits(1, "blas"):  # its matrices are too small for threads
        if limits.is_auto:
            fit = _grown(binned, limits, ridges[first], 0, may_grow=True)
            limits = replace(limits, max_jumps=fit.size)
        folds = _Folds(rows, binned.settings, search, limits, ridges[first], check_time)
        folds.walk_sizes()
        folds.walk_ridges(ridges[:first][::-1], ridges[first + 1 :])
    sizes, ridges, scores, jumps = (np.array(values) for values in zip(*folds.tried, strict=True))
    path = AlphaPath(ridges / n_rows, scores.T, jumps)
    best = path.position(search.is_cautious)
    may_grow = folds.is_sampled and search.scorer is None and not search.is_cautious
    choice = SizeChoice(int(sizes[best]), float(path.alphas[best]), may_grow)
    return choice, vars(path) | {"sizes": sizes.astype(float)}


def fit_small(binned: Binned, limits: SizeLimits, choice: SizeChoice) -> FittedModel:
    ridge = choice.alpha * binned.rows.size
    with threadpool_limits(1, "blas"):
        fit = _grown(binned, limits, ridge, choice.size, choice.may_grow)
        return with_totals(binned.model(fit.outputs(is_final=True), choice.alpha), binned)


def _grown(binned: Binned, limits: SizeLimits, ridge: float, size: int, may_grow: bool) -> SmallFit:
    sample = spread_sample(binned.rows.table.n_rows, SAMPLE_ROWS)
    is_sampled = len(sample) < binned.rows.table.n_rows
    fit = SmallFit(binned, limits, ridge, sample if is_sampled else None)
    for each in _sizes(size):
        fit.grow_to(each)
    fit.go_past_and_back(OVERSHOOT)
    fit.try_all_sets()
    if is_sampled:
        on_sample, fit = fit, SmallFit(binned, limits, ridge)
        fit.continue_from(on_sample)
    if may_grow:
        fit.grow_while_supported(PATIENCE)
    return fit


class _Folds:
    """The folds' searches, which move in step so that a path can end once it has turned."""

    def __init__(
        self,
        rows: Rows,
        settings: FitSettings,
        search: SearchSettings,
        limits: SizeLimits,
        ridge: float,
        check_time: Callable[[], None],
    ) -> None:
        self._settings, self._limits, self._ridge = settings, limits, ridge
        self._check_time = check_time
        self.is_sampled = any(len(train) > SAMPLE_ROWS for train, _ in search.splits)
        self.tried: list[tuple[int, float, np.ndarray, float]] = []  # size, ridge, scores, jumps

        def prepare(split: Sequence[np.ndarray]) -> tuple[Fold, SmallFit]:
            fold = Fold(rows, sampled(split), replace(settings, n_threads=1), search.scorer)
            return fold, SmallFit(fold.binned, limits, ridge)

        self._folds = thread_map(prepare, search.splits, settings.n_threads)

    def walk_sizes(self) -> None:
        means = []
        with tqdm(desc="cross-validating sizes", disable=not self._settings.verbose) as progress:
            for size in _sizes(self._limits.max_jumps, self._folds[0][1].size):
                means.append(self._try(size, self._ridge))
                progress.update()
                has_turned = len(means) - 1 - np.argmax(means) >= PATIENCE and size >= FEWEST_TRIED
                if has_turned or all(fit.size < size for _, fit in self._folds):
                    break

    def walk_ridges(self, weaker: np.ndarray, stronger: np.ndarray) -> None:
        size, _, scores, _ = self.tried[-1]
        states, start = [fit.state for _, fit in self._folds], _mean(scores)
        for ridges in (stronger, weaker) if size else ():
            best = start
            for (_, fit), state in zip(self._folds, states, strict=True):
                fit.restore(state)
            for ridge in ridges:
                if (mean := self._try(size, ridge)) <= best:
                    break
                best = mean
            if best > start:
                return

    def _try(self, size: int, ridge: float) -> float:
        def step(prepared: tuple[Fold, SmallFit]) -> tuple[float, int]:
            self._check_time()
            fold, fit = prepared
            fit.set_ridge(ridge)
            fit.grow_to(size)
            return fold.score(fit.outputs()), fit.size

        scores, jumps = np.array(thread_map(step, self._folds, self._settings.n_threads)).T
        self.tried.append((size, ridge, scores, jumps.mean()))
        return _mean(scores)


def _mean(scores: np.ndarray) -> float:
    return float(np.nan_to_num(scores).mean())  # a fold that lacks a class is NaN throughout


def _ridges(alphas: int | np.ndarray, is_auto: bool, binned: Binned) -> tuple[np.ndarray, int]:
    """On the summed loss and increasing, with the position of the one to start from."""
    usual = (AUTO_RIDGE if is_auto else USUAL_RIDGE) * binned.loss_unit
    if isinstance(alphas, int):
        nearest = np.argsort(np.abs(np.log(RIDGE_FACTORS)), kind="stable")
        ridges = usual * np.sort(RIDGE_FACTORS[nearest[: 1 if is_auto else alphas]])
    else:
        ridges = np.maximum(alphas[::-1] * binned.rows.size, MIN_RIDGE * binned.loss_unit)
    return ridges, int(np.argmin(np.abs(np.log(ridges / usual))))


def _sizes(largest: float, smallest: int = 0) -> Iterator[int]:
    size = smallest
    while size < largest:
        yield size
        size = max(size + 1, round(size * SIZE_GROWTH))
    yield int(largest)


def _check_given_cuts(binned: Binned, limits: SizeLimits) -> None:
    cuts = {index: len(edges) for index, edges in binned.settings.cuts.items() if len(edges)}
    blocks = blocks_of(binned, 0.0)
    shares = blocks.shares[np.repeat(blocks.is_given, np.diff(blocks.starts))]
    needed = {
        "max_jumps": sum(cuts.values()) * binned.rows.n_outputs,
        "max_features": len(cuts),
        "max_regions": max(cuts.values(), default=0) + 1,
    }
    for name, least in needed.items():
        if getattr(limits, name) < least:
            raise ValueError(
                f"The given cuts need {name}={least} at least. Raise it, or drop some."
            )
    if cuts and shares.min() < limits.min_region_share - 1e-12:
        raise ValueError(
            f"The given cuts make a region with {shares.min():.2%} of the rows, below "
            f"min_region_share={limits.min_region_share:g}. Lower it, or drop a cut."
        )


def _check_limits(binned: Binned, limits: SizeLimits) -> None:
    _check_given_cuts(binned, limits)
    if limits.max_jumps and can_cut(binned, 0.0) and not can_cut(binned, limits.min_region_share):
        raise ValueError(
            f"No feature can be cut into regions that each hold min_region_share="
            f"{limits.min_region_share:g} of the rows. Lower it, or set max_jumps=0."
        )


def _warn_of_outputs_left_out(model: FittedModel, limits: SizeLimits) -> None:
    outputs = model.outputs
    left_out = [k for k, output in enumerate(outputs) if not output.n_jumps]
    if left_out and 0 < limits.max_jumps <= sum(output.n_jumps for output in outputs):
        names = left_out if model.classes is None else model.classes[left_out].tolist()
        warnings.warn(
            f"max_jumps={limits.max_jumps} counts the jumps of all {len(outputs)} classes or "
            f"labels together, and left none for {names}. Raise it.",
            stacklevel=2,
        )
