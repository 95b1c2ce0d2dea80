"""The fitted model. It never changes, and no estimator's parameters reach into it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ...core.losses import Loss
from ...core.threads import thread_map
from ..bins.binning import Binning
from . import effects, sql, terms
from .adjustment import Adjustment
from .baseline import Baseline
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
    has_exposure: bool = False  # if so, its score is the log of a rate for one unit of exposure
    needs_offset: bool = False
    # The columns and conventions of the file that `binarsity fit` read.
    source: dict[str, Any] | None = None
    # A refit on other rows needs only these, the two α and the number of jumps.
    family: str = "steps"
    parameters: dict[str, Any] | None = None  # the estimator's, as they were at the fit
    baseline: Baseline | None = None  # of a survival model
    adjustments: tuple[Adjustment, ...] = ()  # what `adjust` did to it, the earliest first
    unadjusted: "FittedModel | None" = None  # the model before the first of those
    # For each output of an adjusted model, a code of each term's base. An edit can merge or split
    # regions, and a ratio that was set by hand must still be shown against the same base.
    bases: tuple[tuple[int, ...], ...] | None = None

    @property
    def n_jumps(self) -> int:
        return self.loss.count_jumps([output.n_jumps for output in self.outputs])

    @property
    def class_weight(self) -> Any:
        """The weights that shift its probabilities, if any. Rebalancing undoes that shift."""
        return None if self.adjustments else (self.parameters or {}).get("class_weight")

    def scores(self, X: Any, n_threads: int = 1) -> np.ndarray:
        """Rows × outputs, on the scale of the link."""
        model = self
        # A sparse matrix is often very wide, and has no column whose type needs checking.
        if sparse.issparse(X) and len(used := self.features_in_use()) < X.shape[1] / 2:
            model, X = self._only(used), X[:, used]
        codes = model.binning.encode_input(X, n_threads)
        scores = thread_map(lambda output: output.scores(codes), model.outputs, n_threads)
        return scores[0][:, None] if len(scores) == 1 else np.column_stack(scores)

    def features_in_use(self) -> np.ndarray:
        """At least one, so that there are still rows to count."""
        has_effect = np.zeros(len(self.counts), bool)
        for output in self.outputs:
            has_effect |= output.effects != 0
        is_used = np.logical_or.reduceat(has_effect, self.binning.starts[:-1])
        in_pairs = [k for output in self.outputs for pair in output.pairs for k in pair.features]
        is_used[in_pairs] = True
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
        tables, bases = zip(*map(self._effects_and_base, range(len(self.outputs))), strict=True)
        if self.classes is None or len(tables) == 1:
            tables[0].attrs["base"] = bases[0]
            return tables[0]
        table = pd.concat(tables, keys=self.classes, names=["class", None])
        table = table.reset_index(level="class").reset_index(drop=True)
        table.attrs["base"] = dict(zip(self.classes.tolist(), bases, strict=True))
        return table

    def _effects_and_base(self, number: int) -> tuple[pd.DataFrame, float]:
        """An output's table against its base regions, and its value where all are at their base."""
        output, bases = self.outputs[number], self.bases[number] if self.bases else None
        table = effects.effect_table(self.binning, self.counts, output, self.has_exposure, bases)
        differences, base = effects.against_base(table)
        base += output.intercept
        if (name := self.loss.comparison) != "difference":
            with np.errstate(over="ignore"):  # the odds of a label that was always on
                return table.assign(**{name: np.exp(differences)}), float(np.exp(base))
        return table.assign(difference=differences), base

    def contributions(self, X: Any, n_threads: int = 1) -> pd.DataFrame:
        return self._by_term(effects.contributions, X, n_threads)

    def regions(self, X: Any, n_threads: int = 1) -> pd.DataFrame:
        return self._by_term(terms.row_regions, X, n_threads)

    def term_importances(self) -> pd.Series:
        return terms.importances(self.binning, self.counts, self.outputs)

    def _by_term(self, table: Callable[..., pd.DataFrame], X: Any, n_threads: int) -> pd.DataFrame:
        codes = self.binning.encode_input(X, n_threads)
        index = X.index if isinstance(X, pd.DataFrame) else None
        tables = [table(self.binning, each, codes, index) for each in self.outputs]
        return tables[0] if len(tables) == 1 else pd.concat(tables, axis=1, keys=self.classes)

    def to_sql(self, table: str | None, dialect: str | None) -> str | dict[Any, str]:
        lacks = ["the offset"] * self.needs_offset + ["LN(exposure)"] * self.has_exposure
        note = f"/* For a row's own score, add {' and '.join(lacks)}. */\n" if lacks else ""
        texts = [note + sql.expression(self.binning, each, table, dialect) for each in self.outputs]
        if self.classes is None or len(texts) == 1:
            return texts[0]
        return dict(zip(self.classes.tolist(), texts, strict=True))
