"""The family of small models. Cross-validation chooses their size and the ridge on their jumps."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from ....core.threads import one_blas_thread
from ...fitted.model import FittedModel
from ...fitted.output import Output
from .. import folds as fold_loop
from ..family import Family, SearchResults
from ..folds import FoldFit, Folds, minus_deviance
from ..paths import Choice, Path
from ..training import Binned
from .fit import SmallFit
from .limits import SizeLimits, check_limits, warn_of_outputs_left_out, warn_of_pairs_left_out

# The ridge on the summed loss. This one suited most of the suite's development sets, and the
# folds try multiples of it for as long as they help.
USUAL_RIDGE = 4.0
RIDGE_FACTORS = 4.0 ** np.arange(-3, 5)
# With max_jumps="auto", only jumps with strong evidence are kept, and they need little shrinkage.
AUTO_RIDGE = 0.25
# The duality gap needs a ridge above zero.
MIN_RIDGE = 1e-6
# Sizes are validated one by one at first, and then in steps of this factor.
SIZE_GROWTH = 1.2
# A path ends `PATIENCE` sizes after its best one, but not before `MIN_SIZE_TRIED` jumps, since a
# stronger ridge can make use of more jumps than the usual one does.
PATIENCE, MIN_SIZE_TRIED = 4, 40
# With no limit on jumps or regions, sizes go up to this many times the one that the extended BIC
# supports. Separable classes would otherwise gain a little from each of hundreds of jumps.
BEYOND_SUPPORT = 2
# The final search adds this many cuts too many and then drops the weakest. That finds cuts that
# help only in combination.
OVERSHOOT = 3


@dataclass(frozen=True)
class Small(Family):
    limits: SizeLimits
    name = "small"

    @one_blas_thread()
    def fit(self, binned: Binned, choice: Choice) -> FittedModel:
        limits, n_rows = self.limits, binned.rows.size
        alpha = USUAL_RIDGE * binned.loss_unit / n_rows if choice.alpha is None else choice.alpha
        if choice.size is not None:
            size, may_grow = choice.size, choice.may_grow
        else:
            size, may_grow = (0, True) if limits.is_auto else (int(limits.max_jumps), False)
        fit = _grown(binned, limits, alpha * n_rows, size, may_grow)
        fit.drop_idle_codes()
        return binned.model(fit.outputs(is_final=True), alpha)

    def warn_of_shortcomings(self, model: FittedModel, binned: Binned) -> None:
        warn_of_outputs_left_out(model, self.limits)
        if not isinstance(named := binned.settings.pairs, int):
            warn_of_pairs_left_out(model, named)

    @one_blas_thread()
    def search(self, binned: Binned, folds: Folds) -> tuple[Choice, SearchResults]:
        """Sizes are tried at one ridge, and then other ridges at the largest size."""
        limits, search, n_rows = self.limits, folds.search, binned.rows.size
        check_limits(binned, limits)
        ridges, first = _ridges(search.alphas, limits.is_auto, binned)
        alphas = (ridges / n_rows).tolist()
        if limits.is_auto or min(limits.max_jumps, limits.max_regions) == np.inf:
            supported = _grown(binned, limits, ridges[first], 0, may_grow=True).size
            most = supported if limits.is_auto else max(BEYOND_SUPPORT * supported, MIN_SIZE_TRIED)
            limits = replace(limits, max_jumps=most)
        folds.sample_rows(fold_loop.SAMPLE_ROWS)
        fits = folds.start(partial(_OnFold, limits=limits, alpha=alphas[first], n_rows=n_rows))

        def is_done(path: Path) -> bool:
            size = path.last.size or 0
            has_peaked = path.n_since_best >= PATIENCE and size >= MIN_SIZE_TRIED
            return has_peaked or all(each.fit.size < size for each in fits)

        sizes = _sizes(limits.max_jumps, fits[0].fit.size)
        path = folds.walk((Choice(alphas[first], size=size) for size in sizes), is_done)
        if path.last.size:
            others = [replace(path.last, alpha=alpha) for alpha in alphas]
            stronger, weaker = others[first + 1 :], others[:first][::-1]
            path = Path(path.trials + folds.walk_outwards(path.last, stronger, weaker)[1:])
        # The extended BIC, which decides any further growth, agrees only with the deviance.
        is_by_deviance = search.scorer is minus_deviance and not search.one_standard_error
        choice = path.best(search.one_standard_error)
        choice = replace(choice, may_grow=folds.is_sampled and is_by_deviance)
        return choice, path.results() | {"sizes": path.values("size")}


class _OnFold(FoldFit):
    """A fold gets the same ridge on its summed loss as all `n_rows` rows would."""

    def __init__(self, binned: Binned, limits: SizeLimits, alpha: float, n_rows: float) -> None:
        self.fit, self._n_rows = SmallFit(binned, limits, alpha * n_rows), n_rows

    def outputs(self, choice: Choice) -> list[Output]:
        self.fit.set_ridge((choice.alpha or 0.0) * self._n_rows)
        self.fit.grow_to(choice.size or 0)
        return self.fit.outputs()

    def fork(self) -> Self:
        other = copy.copy(self)
        other.fit = self.fit.fork()
        return other


def _grown(binned: Binned, limits: SizeLimits, ridge: float, size: int, may_grow: bool) -> SmallFit:
    """On many rows, the cuts are found on a sample, and then improved on all the rows."""
    sample = binned.rows.sample(fold_loop.SAMPLE_ROWS)
    is_sampled = len(sample) < binned.rows.table.n_rows
    fit = SmallFit(binned, limits, ridge, sample if is_sampled else None)
    for each in _sizes(size):
        fit.grow_to(each)
    fit.move_rectangles()
    fit.grow_and_prune(OVERSHOOT)
    fit.try_all_sets()
    if is_sampled:
        on_sample, fit = fit, SmallFit(binned, limits, ridge)
        fit.continue_from(on_sample)
    fit.move_rectangles()
    return fit.grown_while_supported(PATIENCE) if may_grow else fit


def _ridges(alphas: int | np.ndarray, is_auto: bool, binned: Binned) -> tuple[np.ndarray, int]:
    """The ridges to try on the summed loss, in increasing order, and which one to try first."""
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
