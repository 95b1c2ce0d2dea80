"""The fitted model. It never changes, and no estimator's parameters reach into it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, special

from ...core.losses import Loss
from ...core.threads import thread_map
from ..bins.binning import Binning
from . import effects, sql
from .output import Output


@dataclass(frozen=True)
class FittedModel:
    binning: Binning
    counts: np.ndarray  # the training rows' weight in each code
    outputs: tuple[Output, ...]  # one, or one for each of more than two classes
    loss: Loss
    classes: np.ndarray | None
    alpha: float
    pair_alpha: float = np.inf
    is_joint: bool = False  # whether the classes' probabilities are the softmax of their scores

    def scores(self, X: Any, n_threads: int = 1) -> np.ndarray:
        """Rows × outputs, on the scale of the link."""
        model = self
        # A sparse matrix is often very wide, and has no column whose type needs checking.
        if sparse.issparse(X) and len(used := self._features_in_use()) < X.shape[1] / 2:
            model, X = self._only(used), X[:, used]
        codes = model.binning.encode_input(X, n_threads)
        scores = thread_map(lambda output: output.scores(codes), model.outputs, n_threads)
        return scores[0][:, None] if len(scores) == 1 else np.column_stack(scores)

    def _features_in_use(self) -> np.ndarray:
        """At least one, so that there are still rows to count."""
        has_effect = np.zeros(len(self.counts), bool)
        for output in self.outputs:
            has_effect |= output.effects != 0
        is_used = np.logical_or.reduceat(has_effect, self.binning.starts[:-1])
        is_used[[k for output in self.outputs for pair in output.pairs for k in pair.features]] = (
            True
        )
        return np.flatnonzero(is_used) if is_used.any() else np.zeros(1, int)

    def _only(self, features: np.ndarray) -> "FittedModel":
        is_kept = np.zeros(len(self.binning.features), bool)
        is_kept[features] = True
        codes = np.flatnonzero(np.repeat(is_kept, np.diff(self.binning.starts)))
        outputs = []
        for output in self.outputs:
            pairs = [
                replace(pair, features=tuple(features.searchsorted(pair.features)))
                for pair in output.pairs
            ]
            outputs.append(replace(output, effects=output.effects[codes], pairs=pairs))
        binning = Binning([self.binning.features[index] for index in features])
        return replace(self, binning=binning, counts=self.counts[codes], outputs=tuple(outputs))

    def effects(self) -> pd.DataFrame:
        tables = [effects.effect_table(self.binning, self.counts, each) for each in self.outputs]
        if len(tables) == 1:
            return tables[0]
        table = pd.concat(tables, keys=self.classes, names=["class", None])
        return table.reset_index(level="class").reset_index(drop=True)

    def contributions(self, X: Any, n_threads: int = 1) -> pd.DataFrame:
        codes = self.binning.encode_input(X, n_threads)
        index = X.index if isinstance(X, pd.DataFrame) else None
        tables = [effects.contributions(self.binning, each, codes, index) for each in self.outputs]
        return tables[0] if len(tables) == 1 else pd.concat(tables, axis=1, keys=self.classes)

    def to_sql(self, table: str | None) -> str | dict[Any, str]:
        texts = [sql.expression(self.binning, output, table) for output in self.outputs]
        if self.classes is None or len(texts) == 1:
            return texts[0]
        return dict(zip(self.classes.tolist(), texts, strict=True))


def class_probabilities(scores: np.ndarray, is_joint: bool = False) -> np.ndarray:
    """From one log-odds, from each class's against the rest, or from a joint fit's scores."""
    if scores.shape[1] == 1:
        return special.expit(np.hstack([-scores, scores]))
    return special.softmax(scores if is_joint else special.log_expit(scores), axis=1)
