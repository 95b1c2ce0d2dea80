"""The table of a model's cuts, with a p-value for each and a verdict on each feature's shape."""

from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from ...core.design import Design
from ...core.threads import one_blas_thread
from ..base import fitted_model
from ..fitted.model import FittedModel
from ..fitting.rows import Rows
from ..fitting.small.family import Small
from ..resampling import Bootstrap, rows_of_fit
from ..training import as_fitted
from .evidence import CutEvidence, Evidence
from .likelihood import Likelihood
from .listing import Cut, cuts_of
from .terms import term_of, untested_terms

COLUMNS = [
    "term", "below", "above", "cut", "is_given", "p_naive", "p_value",
    "shape", "p_line", "aic_gain",
]  # fmt: skip


@one_blas_thread()
def cut_tests(
    model: Any,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    exposure: Any = None,
    offset: Any = None,
    groups: Any = None,
) -> pd.DataFrame:
    """A p-value for each cut that allows for the search, and whether its feature has a threshold.

    The null hypothesis of a cut is that its feature's effect is constant over the two regions that
    it parts, given the model's other features. Any effect rejects that, a straight line included.
    So a small `p_value` says that the feature matters there, and only `shape` says that it jumps.

    The tests are likelihood-ratio tests on unpenalised refits. They are adjusted for the steps and
    the smooth trends of the model's other features, and scaled for dispersion, weights and groups.
    They also adjust for special values and pairs, whose own effects and edges are not tested.

    Parameters
    ----------
    model : fitted binarsity estimator
        A small model, or one in which only given cuts have an effect. Other models are refused,
        because their many shrunken steps are not cut-points. It is left as it is.
    X, y : array-like
        The rows that it was fitted on.
    sample_weight, exposure, offset : array-like of shape (n_rows,), default=None
        As in its `fit`.
    groups : array-like of shape (n_rows,), default=None
        Rows of one group, such as one patient's visits, are not taken to be independent.

    Returns
    -------
    DataFrame
        A row for each cut, in the order of `cut_stability`: its `term`, the regions `below` and
        `above` it, its place `cut`, and whether it `is_given` in `cuts`.

        `p_naive` treats the cut as fixed in advance. `p_value` allows for the search over places,
        or groups of levels, and over all the features. For a given cut, the two are equal.

        `shape` is the same for all the cuts of a feature. It is "line" if `p_line`, the p-value of
        a straight line in the feature's values against the steps, is above 0.05. Otherwise it is
        "threshold" if `aic_gain`, the AIC of a smooth curve less that of the steps, is positive,
        and "curve" if not. Unordered categories, features with two values and the cut of missing
        values have no shape.

        With more than two classes, `class` comes first, and each is tested against the rest.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from benchmark_binarsity import BinarsityRegressorCV, cut_tests
    >>> rng = np.random.default_rng(0)
    >>> X = pd.DataFrame({"age": rng.integers(20, 80, 1000), "dose": rng.random(1000)})
    >>> y = (X["age"] > 50) + 2 * X["dose"] + rng.standard_normal(1000)
    >>> table = cut_tests(BinarsityRegressorCV(max_jumps=2).fit(X, y), X, y)
    >>> table.query("p_value < 0.001")[["term", "shape"]].values.tolist()
    [['age', 'threshold'], ['dose', 'line']]
    """
    fitted = fitted_model(model)
    cuts = list(cuts_of(fitted))
    _check_family(fitted, cuts)
    rows, codes = rows_of_fit(model, X, y, sample_weight, exposure, offset)
    bootstrap, codes = _rows_in_use(rows, codes, groups)
    n_bins, found = as_fitted(model).n_bins, []
    for output, own in groupby(cuts, lambda cut: cut.output):
        terms = [
            term_of(fitted, list(of_feature), bootstrap.rows, codes.column(index), n_bins)
            for index, of_feature in groupby(own, lambda cut: cut.feature)
        ]
        terms += untested_terms(fitted, fitted.outputs[output], codes)
        likelihood, level = Likelihood(bootstrap, output), fitted.outputs[output].intercept
        found += Evidence(likelihood, terms, level, _n_searches(fitted)).of_cuts()
    lines = [_line(fitted, cut, each) for cut, each in zip(cuts, found, strict=True)]
    table = pd.DataFrame(lines, columns=COLUMNS)
    if fitted.classes is not None and len(fitted.classes) > 2:
        table.insert(0, "class", fitted.classes[[cut.output for cut in cuts]])
    return table


def _check_family(model: FittedModel, cuts: list[Cut]) -> None:
    if model.family == Small.name:
        return
    has_pairs = any(output.pairs for output in model.outputs)
    is_joint = len(model.outputs) > 1
    are_given = all(cut.is_given(model.binning.features[cut.feature]) for cut in cuts)
    if has_pairs or is_joint or not are_given:
        raise ValueError(
            "cut_tests needs a small model, since the shrunken steps of other models are not "
            "cut-points. Fit one with max_jumps='auto' or a number. It can take given cuts too."
        )


def _rows_in_use(rows: Rows, codes: Design, groups: Any) -> tuple[Bootstrap, Design]:
    """Those of positive weight. In the order of their times, Cox's sums are faster."""
    bootstrap = Bootstrap.of(rows, groups)
    if not rows.row_weights.all():
        codes = codes.take(np.flatnonzero(rows.row_weights))
    if not rows.loss.needs_all_rows:
        return bootstrap, codes
    order = np.argsort(bootstrap.rows.y["time"])
    numbers = None if bootstrap.groups is None else bootstrap.groups[order]
    return Bootstrap(bootstrap.rows.take(order), numbers), codes.take(order)


def _n_searches(model: FittedModel) -> int:
    """The features that could be cut, and the missing values that could get an effect."""
    total = 0
    for index, feature in enumerate(model.binning.features):
        is_seen = model.counts[model.binning.span(index)][: feature.n_bins + 1] > 0
        has_flag = feature.is_ordered and is_seen[feature.n_bins] and is_seen.sum() > 1
        total += int(has_flag) + int(is_seen.sum() - has_flag > 1 and not feature.has_given_cuts)
    return total * len(model.outputs)


def _line(model: FittedModel, cut: Cut, found: CutEvidence) -> list[Any]:
    of_shape: list[Any] = [None, np.nan, np.nan]
    if (shape := found.shape) is not None:
        of_shape = [shape.verdict, shape.p_line, shape.aic_gain]
    return [*cut.label(model), found.is_given, found.p_naive, found.p_value, *of_shape]
