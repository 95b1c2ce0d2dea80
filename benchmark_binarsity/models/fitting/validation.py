"""Cross-validation of α and of the pairs' strength. Each fold bins and ranks its own rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special
from tqdm.auto import tqdm

from ...core.design import Design
from ...core.losses import half_deviance
from ...core.threads import thread_map
from ..columns.table import spread_sample
from ..fitted.model import FittedModel
from ..fitted.output import Output, count_jumps
from .pairs import PairFit
from .rows import FitSettings, Rows
from .training import AdditiveFit, Binned

# Scores one fold's model on its validation rows, given by their numbers.
Scorer = Callable[[FittedModel, np.ndarray], float]
# From the last α and the scores so far (steps × folds): whether to stop there.
PathTest = Callable[[float, np.ndarray], bool]

# In units of the noise level. Far above it nothing can overfit, so the path need not go there.
PAIR_ALPHAS = np.geomspace(2, 0.08, 9)
PATIENCE = 2
# Rows × outputs over all folds, at 24 bytes each, up to which their fits are all held at once.
# Beyond, the path is walked in stretches of this many α, each from a cold start.
MAX_OPEN_SCORES, STRETCH = 20_000_000, 12
# On more rows, the folds of small and of smooth models use a sample of this size.
SAMPLE_ROWS = 60_000


@dataclass(frozen=True)
class AlphaPath:
    alphas: np.ndarray  # decreasing
    scores: np.ndarray  # folds × alphas; higher is better
    jumps: np.ndarray  # the mean over the folds

    def followed_by(self, other: "AlphaPath") -> "AlphaPath":
        parts = zip(vars(self).values(), vars(other).values(), strict=True)
        return AlphaPath(*(np.hstack(part) for part in parts))

    def choose(self, one_standard_error: bool) -> float:
        return float(self.alphas[self.position(one_standard_error)])

    def position(self, one_standard_error: bool) -> int:
        """Of the best score, or of the first that is within a standard error of it."""
        usable = self.scores[~np.isnan(self.scores).any(axis=1)]
        if not len(usable):
            raise ValueError("The scorer gave NaN on every fold; does each hold every class?")
        means = usable.mean(axis=0)
        best = np.argmax(means)
        error = usable[:, best].std(ddof=1) / np.sqrt(len(usable)) if len(usable) > 1 else 0.0
        return int(np.argmax(means >= means[best] - one_standard_error * error))


def sampled(split: Sequence[np.ndarray]) -> list[np.ndarray]:
    return [side[spread_sample(len(side), SAMPLE_ROWS)] for side in split]


class Fold:
    def __init__(
        self, rows: Rows, split: Sequence[np.ndarray], settings: FitSettings, scorer: Scorer | None
    ) -> None:
        train, self._held_out = split
        self.binned = Binned(rows.take(train), replace(settings, is_fold=True))
        self._scorer = scorer
        self.rows = rows.take(self._held_out)
        self.codes: Design = self.binned.binning.encode(self.rows.table, settings.n_threads)
        # Many folds are open at once, and from here on the codes stand for the values.
        self.binned.rows, self.rows = self.binned.rows.without_values(), self.rows.without_values()

    def score(self, outputs: list[Output], is_joint: bool = False) -> float:
        """The scorer's verdict, or else minus the mean deviance."""
        if self._scorer is not None:
            model = replace(self.binned.model(outputs, np.nan), is_joint=is_joint)
            return self._scorer(model, self._held_out)
        rows = self.rows
        if is_joint:
            logs = special.log_softmax([each.scores(self.codes) for each in outputs], axis=0)
            of_the_truth = sum(rows.target(k) * own for k, own in enumerate(logs))
            return 2 * float(np.average(of_the_truth, weights=rows.loss_weights))
        offset = 0.0 if rows.offset is None else rows.offset
        halves = [
            half_deviance(
                rows.loss, rows.target(k), each.scores(self.codes) + offset, rows.loss_weights
            )
            for k, each in enumerate(outputs)
        ]
        return -2 * float(np.mean(halves))


OpenFold = tuple[Fold, Sequence[AdditiveFit]]


@dataclass(frozen=True)
class Validation:
    rows: Rows
    splits: list[Sequence[np.ndarray]]
    settings: FitSettings
    scorer: Scorer | None

    def _fold(self, split: Sequence[np.ndarray]) -> Fold:
        # Threads go to the folds first, and those left over to the rows.
        n_threads = max(self.settings.n_threads // len(self.splits), 1)
        return Fold(self.rows, split, replace(self.settings, n_threads=n_threads), self.scorer)

    def main_path(self, alphas: np.ndarray, is_done: PathTest) -> AlphaPath:
        """The folds move in step, so that the path can end once it has turned."""
        n_scores = sum(len(train) for train, _ in self.splits) * self.rows.n_outputs
        if n_scores > MAX_OPEN_SCORES:
            return self._main_path_by_output(alphas, is_done)

        def prepare(split: Sequence[np.ndarray]) -> OpenFold:
            fold = self._fold(split)
            return fold, [AdditiveFit(fold.binned, k) for k in range(self.rows.n_outputs)]

        folds = thread_map(prepare, self.splits, self.settings.n_threads)
        return self._walk(folds, alphas, is_done, "α")

    def _main_path_by_output(self, alphas: np.ndarray, is_done: PathTest) -> AlphaPath:
        """One fold and one output at a time, over a stretch of the path, which holds far less."""

        def walk(split: Sequence[np.ndarray]) -> list[tuple[float, int]]:
            fold = self._fold(split)
            by_alpha: list[list[Output]] = [[] for _ in stretch]
            for output in range(self.rows.n_outputs):
                fit = AdditiveFit(fold.binned, output)
                for outputs, alpha in zip(by_alpha, stretch, strict=True):
                    outputs.append(fit.fit(alpha))
                    progress.update()
            return [(fold.score(outputs), count_jumps(outputs)) for outputs in by_alpha]

        results = np.empty((len(self.splits), 0, 2))
        with tqdm(desc="cross-validating α", disable=not self.settings.verbose) as progress:
            for stretch in np.split(alphas, range(STRETCH, len(alphas), STRETCH)):
                latest = thread_map(walk, self.splits, self.settings.n_threads)
                results = np.hstack([results, latest])
                if is_done(stretch[-1], results[:, :, 0].T):
                    break
        scores, jumps = results[:, :, 0], results[:, :, 1].mean(axis=0)
        return AlphaPath(alphas[: len(jumps)], scores, jumps)

    def pair_path(self, alpha: float, noise_level: float) -> AlphaPath:
        """From no pair at all to weaker penalties, until the mean score keeps falling."""

        def prepare(split: Sequence[np.ndarray]) -> tuple[Fold, list[PairFit]]:
            fold = self._fold(split)
            return fold, [PairFit(fold.binned, k, alpha) for k in range(self.rows.n_outputs)]

        folds = thread_map(prepare, self.splits, self.settings.n_threads)
        highest = max(fit.pair_alpha_max for _, fits in folds for fit in fits)
        grid = noise_level * PAIR_ALPHAS
        alphas = np.append(np.inf, grid[grid < highest])
        return self._walk(folds, alphas, lambda _, scores: is_past_best(scores), "pairs")

    def _walk(
        self, folds: Sequence[OpenFold], alphas: np.ndarray, is_done: PathTest, name: str
    ) -> AlphaPath:
        def step(prepared: OpenFold) -> tuple[float, int]:
            outputs = [fit.fit(alpha) for fit in prepared[1]]
            return prepared[0].score(outputs), count_jumps(outputs)

        results = []
        with tqdm(desc=f"cross-validating {name}", disable=not self.settings.verbose) as progress:
            for alpha in alphas:
                results.append(thread_map(step, folds, self.settings.n_threads))
                progress.update()
                if is_done(alpha, np.array(results)[:, :, 0]):
                    break
        scores, jumps = np.array(results).T
        return AlphaPath(alphas[: len(results)], scores, jumps.mean(axis=0))


def is_past_best(scores: np.ndarray) -> bool:
    """Whether the last step is clearly below the best, or long after it. Rows are steps."""
    scores = np.nan_to_num(scores)  # a fold that lacks a class is NaN throughout
    best = len(scores) - 1 - np.argmax(scores.mean(axis=1)[::-1])
    losses = scores[best] - scores[-1]
    is_clear = best > 0 and losses.mean() > losses.std() / np.sqrt(len(losses))
    return bool(is_clear or len(scores) - 1 - best >= PATIENCE)
