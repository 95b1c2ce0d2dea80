"""The one loop over folds, on which every model family walks its paths of settings."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Self, TypeVar

import numpy as np

from ...core.design import Design
from ...core.threads import thread_map
from ..columns.survival_target import is_survival
from ..fitted.baseline import Baseline
from ..fitted.model import FittedModel
from ..fitted.output import Output
from .paths import Choice, Path, PathPoint
from .rows import FitSettings, Rows
from .splits import Split, are_like_random
from .totals import baseline_of
from .training import Binned

FoldResult = TypeVar("FoldResult")
Fit = TypeVar("Fit", bound="FoldFit")

# Small and smooth models are validated on a sample of at most this many rows a side. Their
# searches are slow, and more rows hardly change their choice.
SAMPLE_ROWS = 60_000
# Where the folds are not kept in memory, each is prepared again for this many settings at a time.
SETTINGS_PER_BATCH = 12


class FoldFit:
    """A family's fit on one fold's training rows. Each call starts where the last one ended."""

    def outputs(self, choice: Choice) -> list[Output]:
        """The model at these settings, fitted closely enough to be scored."""
        raise NotImplementedError

    def along(self, choices: Sequence[Choice]) -> list[list[Output]]:
        return [self.outputs(choice) for choice in choices]

    def fork(self) -> Self:
        """A copy whose fits leave this one unchanged. Only `Folds.walk_outwards` needs it."""
        raise NotImplementedError


class Fold:
    """One split. Its bins come from its training rows alone."""

    def __init__(self, rows: Rows, split: Split, settings: FitSettings) -> None:
        (train, held_out), self.positions = split.sides(rows), split.held_out
        self.binned = Binned(train, replace(settings, is_fold=True))
        self._codes = self.binned.binning.encode(held_out.table, settings.n_threads)
        # Many folds are open at once, and from here on the codes stand for the values.
        self.binned.rows = self.binned.rows.without_values()
        self.held_out = held_out.without_values()

    def scores(self, output: Output) -> np.ndarray:
        """Of the held-out rows, with their offset and the log of their exposure."""
        offset = self.held_out.offset
        return output.scores(self._codes) + (0.0 if offset is None else offset)


# From a fold and its model: a score on the held-out rows, of which more is better.
Scorer = Callable[[Fold, FittedModel], float]


def minus_deviance(fold: Fold, model: FittedModel) -> float:
    rows = fold.held_out
    targets, scores = map(rows.target, range(rows.n_outputs)), map(fold.scores, model.outputs)
    return -rows.loss.mean_deviance(targets, scores, rows.loss_weights)


@dataclass(frozen=True)
class SearchSettings:
    alphas: int | np.ndarray  # how many to try, or which, in decreasing order
    splits: list[Split]
    scorer: Scorer = minus_deviance
    one_standard_error: bool = False  # take the simplest model within that distance of the best
    has_groups: bool = False
    keeps_fold_models: bool = False  # `Folds.out_of_fold` needs them


@dataclass(frozen=True)
class OutOfFold:
    """Held-out rows, each scored by the fold's model that was not fitted on it.

    A row is absent if no fold held it out, and appears again for each further fold that did.
    """

    positions: np.ndarray  # among the training rows
    scores: np.ndarray  # rows × outputs, on the link's scale, with any offset, for unit exposure
    y: np.ndarray
    weights: np.ndarray | None
    exposure: np.ndarray | None
    aggregation: str | None = None  # as `Rows` has it
    # For survival, each fold's number of held-out rows, and the baseline of its training rows.
    baselines: tuple[tuple[int, Baseline], ...] = ()
    sample_size: int | None = None  # of each fold's training rows, if they were sampled


class Folds:
    """The folds' fits. All try a setting before any tries the next, so a path can end early."""

    def __init__(
        self, rows: Rows, settings: FitSettings, search: SearchSettings, tick: Callable[[], object]
    ) -> None:
        """`tick` is called once for each setting that is tried."""
        self.search, self._rows, self._settings, self._tick = search, rows, settings, tick
        self._splits, self._open_folds = search.splits, dict[int, Fold]()
        self.is_sampled = self.is_out_of_time = False
        self._keep_open = True
        self._trials: dict[Choice, PathPoint] = {}
        self._fold_models: dict[Choice, list[list[Output]]] = {}
        self.first_fits: Sequence[
            Any
        ] = []  # from `start`. `walk_outwards` leaves them as they are.

    def sample_rows(self, size: int) -> None:
        """Validate on at most `size` rows a side. Aggregated rows all stay."""
        if not self._rows.aggregation:
            self.is_sampled |= any(len(split.train) > size for split in self._splits)
            self._splits = [split.sampled(size) for split in self._splits]

    def start(self, make_fit: Callable[[Binned], Fit], keep_open: bool = True) -> list[Fit]:
        """Begin a path with a new fit on each fold, and return those fits.

        Without `keep_open`, a fold is in memory only while it is being fitted.
        """
        self._make_fit: Callable[[Binned], FoldFit] = make_fit
        self._keep_open = keep_open
        self._fits_at: dict[Choice, Sequence[FoldFit]] = {}
        self._fits: Sequence[FoldFit] = []  # frees the last path's before the new ones are made
        self.first_fits = []
        self._fits = self.first_fits = fits = (
            self._on_each(lambda fold, _: make_fit(fold.binned)) if keep_open else []
        )
        return fits

    def walk(self, choices: Iterable[Choice], is_done: Callable[[Path], bool]) -> Path:
        """Try the settings in turn, until `is_done` says so of the path so far."""
        waiting, trials = iter(choices), list[PathPoint]()
        while batch := list(islice(waiting, 1 if self._keep_open else SETTINGS_PER_BATCH)):
            if trials and self.must_stop():
                break
            trials += self._try(batch)
            if is_done(Path(trials)):
                break
        return Path(trials)

    def walk_outwards(self, start: Choice, *directions: Sequence[Choice]) -> list[PathPoint]:
        """From `start`, follow a direction while the score rises. If it never does, try the next.

        Returns the trials in the order in which they were made, that of `start` first.
        """
        trials = [first := self._visit(start)]
        for direction in directions:
            best = self._visit(start)
            for choice in direction:
                if choice not in self._trials and self.must_stop():
                    break
                trials.append(trial := self._visit(choice))
                if trial.mean <= best.mean:
                    break
                best = trial
            if best is not first:
                break
        return trials

    def must_stop(self) -> bool:
        self.is_out_of_time = self.is_out_of_time or self._settings.deadline.ends_search()
        return self.is_out_of_time

    def out_of_fold(self, choice: Choice) -> OutOfFold:
        """The held-out rows' scores at a setting that was tried."""

        def scored(fold: Fold, number: int) -> tuple[np.ndarray | None, ...]:
            rows = fold.held_out
            scores = np.column_stack([fold.scores(each) for each in fold_models[number]])
            if rows.exposure is not None:
                scores -= np.log(rows.exposure)[:, None]
            return fold.positions, scores, rows.y, rows.weights, rows.exposure

        def baseline(fold: Fold, number: int) -> tuple[int, Baseline]:
            return len(fold.positions), baseline_of(
                fold_models[number][0], fold.binned.rows, fold.binned.codes
            )

        fold_models = self._fold_models[choice]
        columns = zip(*self._on_each(scored), strict=True)
        joined: Any = [None if each[0] is None else np.concatenate(each) for each in columns]
        baselines = tuple(self._on_each(baseline)) if is_survival(self._rows.y) else ()
        size = max(len(split.train) for split in self._splits) if self.is_sampled else None
        known = replace(OutOfFold(*joined), aggregation=self._rows.aggregation)
        return replace(known, baselines=baselines, sample_size=size)

    def training_shares(self) -> list[float]:
        """Of all the observations, the share that each fold is fitted on."""
        sizes = self._on_each(lambda fold, _: fold.binned.rows.row_weights.sum())
        return [size / self._rows.row_weights.sum() for size in sizes]

    def are_like_random(self, codes: Design) -> bool:
        """`codes` are those of all the rows that have some weight."""
        return are_like_random(self._splits, self._rows.row_weights > 0, codes)

    def _visit(self, choice: Choice) -> PathPoint:
        """Bring the fits to these settings, and leave those at earlier settings as they were."""
        if choice not in self._trials:
            self._fits = [fit.fork() for fit in self._fits]
            self._try([choice])
        self._fits = self._fits_at.setdefault(choice, self._fits)
        return self._trials[choice]

    def _try(self, choices: list[Choice]) -> list[PathPoint]:
        def scored(fold: Fold, number: int) -> list[tuple[float, int, list[Output]]]:
            self._settings.deadline.check()
            fit = self._fits[number] if self._keep_open else self._make_fit(fold.binned)
            models = [fold.binned.model(outputs) for outputs in fit.along(choices)]
            return [
                (self.search.scorer(fold, model), model.n_jumps, [*model.outputs] if keeps else [])
                for model in models
            ]

        keeps = self.search.keeps_fold_models
        for choice, *by_fold in zip(choices, *self._on_each(scored), strict=True):
            scores, jumps, outputs = zip(*by_fold, strict=True)
            self._trials[choice] = PathPoint(choice, np.array(scores), float(np.mean(jumps)))
            self._fold_models[choice] = list(outputs)
            self._tick()
        return [self._trials[choice] for choice in choices]

    def _on_each(self, work: Callable[[Fold, int], FoldResult]) -> list[FoldResult]:
        # Threads go to the folds first, and those left over go to the rows.
        n_threads, n_folds = self._settings.n_threads, len(self._splits)
        settings = replace(self._settings, n_threads=max(n_threads // n_folds, 1))

        def on_fold(number: int) -> FoldResult:
            fold = self._open_folds.get(number) or Fold(self._rows, self._splits[number], settings)
            if self._keep_open:
                self._open_folds[number] = fold
            return work(fold, number)

        return thread_map(on_fold, range(n_folds), n_threads)
