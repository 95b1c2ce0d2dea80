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

# In units of the noise level. Far above it nothing can overfit, so the path need not go there.
PAIR_ALPHAS = np.geomspace(2, 0.08, 9)
PAIR_PATIENCE = 2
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
        self.binned, self._scorer = Binned(rows.take(train), settings), scorer
        self.rows = rows.take(self._held_out)
        self.codes: Design = self.binned.binning.encode(self.rows.table, settings.n_threads)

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

    def main_path(self, alphas: np.ndarray) -> AlphaPath:
        def walk(split: Sequence[np.ndarray]) -> list[tuple[float, int]]:
            fold = self._fold(split)
            by_alpha: list[list[Output]] = [[] for _ in alphas]
            for output in range(self.rows.n_outputs):
                fit = AdditiveFit(fold.binned, output)
                for outputs, alpha in zip(by_alpha, alphas, strict=True):
                    outputs.append(fit.fit(alpha))
                    progress.update()
            return [(fold.score(outputs), count_jumps(outputs)) for outputs in by_alpha]

        total = len(self.splits) * len(alphas) * self.rows.n_outputs
        with tqdm(
            total=total, desc="cross-validating α", disable=not self.settings.verbose
        ) as progress:
            results = np.array(thread_map(walk, self.splits, self.settings.n_threads))
        return AlphaPath(alphas, results[:, :, 0], results[:, :, 1].mean(axis=0))

    def pair_path(self, alpha: float, noise_level: float) -> AlphaPath:
        """From no pair at all to weaker penalties, until the mean score keeps falling."""

        def prepare(split: Sequence[np.ndarray]) -> tuple[Fold, list[PairFit]]:
            fold = self._fold(split)
            return fold, [PairFit(fold.binned, k, alpha) for k in range(self.rows.n_outputs)]

        def step(prepared: tuple[Fold, list[PairFit]]) -> tuple[float, int]:
            outputs = [fit.fit(alphas[-1]) for fit in prepared[1]]
            return prepared[0].score(outputs), count_jumps(outputs)

        folds = thread_map(prepare, self.splits, self.settings.n_threads)
        highest = max(fit.pair_alpha_max for _, fits in folds for fit in fits)
        grid = noise_level * PAIR_ALPHAS
        remaining = list(grid[grid < highest])
        alphas, results = [np.inf], []
        with tqdm(desc="cross-validating pairs", disable=not self.settings.verbose) as progress:
            while True:
                results.append(thread_map(step, folds, self.settings.n_threads))
                progress.update()
                if is_past_best(np.nan_to_num(np.array(results)[:, :, 0])) or not remaining:
                    break
                alphas.append(remaining.pop(0))
        scores, jumps = np.array(results).T
        return AlphaPath(np.array(alphas), scores, jumps.mean(axis=0))


def is_past_best(scores: np.ndarray) -> bool:
    """Whether the last step is clearly below the best, or long after it. Rows are steps."""
    best = len(scores) - 1 - np.argmax(scores.mean(axis=1)[::-1])
    losses = scores[best] - scores[-1]
    is_clear = best > 0 and losses.mean() > losses.std() / np.sqrt(len(losses))
    return bool(is_clear or len(scores) - 1 - best >= PAIR_PATIENCE)
