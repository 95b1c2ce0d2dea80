"""The tests of a small model's cuts in words, for its page and for the terminal."""

from typing import Any

import pandas as pd

from ...models.bins.binning import Feature
from ...models.bins.regions import format_edge
from ...models.fitted.model import FittedModel
from ..review_wording import aligned
from ..wording import listed

LEVEL = 0.05
MOST_NAMED, MOST_PRINTED = 12, 30
_SHAPE_SENTENCES = {
    "threshold": "Steps fit better than a straight line or a smooth curve, as at a true threshold.",
    "line": "A straight line explains this column about as well, so no threshold has been shown.",
    "curve": "A smooth curve explains this column as well, so no threshold has been shown.",
}
_SHAPE_NAMES = {
    "threshold": "a threshold",
    "line": "no threshold shown: a line fits",
    "curve": "no threshold shown: a curve fits",
}


def cut_sentences(
    model: FittedModel, tests: pd.DataFrame, features: frozenset[int], output: int
) -> list[str]:
    """For one term. `tests` is the table of `cut_tests`."""
    if len(features) == 2:
        return ["The edges of a pair have no p-values."]
    (index,) = features
    feature = model.binning.features[index]
    cuts = tests[tests["term"] == feature.name]
    if "class" in cuts and model.classes is not None:
        cuts = cuts[cuts["class"] == model.classes[output]]
    if cuts.empty:
        return []
    named = [f"{_place(feature, cut)} ({_p_text(cut.p_value)})" for cut in cuts.itertuples()]
    noun = "cuts are" if len(cuts) > 1 else "cut is"
    sentences = [f"Its {noun} {listed(named, most=MOST_NAMED)}."]
    if cuts["is_given"].all():
        sentences.append("A given cut’s p-value holds only if it was set before the data was seen.")
    else:
        sentences.append(f"The p-value{'s allow' if len(cuts) > 1 else ' allows'} for the search.")
    if not (cuts["p_value"] < LEVEL).all():
        sentences.append(
            f"A cut whose p is above {LEVEL} may be chance, even if the column matters."
        )
    return sentences + [_SHAPE_SENTENCES[shape] for shape in cuts["shape"].dropna()[:1]]


def cut_lines(model: FittedModel, tests: pd.DataFrame) -> list[str]:
    """A table for the terminal."""
    features = {feature.name: feature for feature in model.binning.features}
    rows = [["Term", "Cut", "p, allowing for the search", "Shape"]]
    for cut, label in zip(
        tests.head(MOST_PRINTED).itertuples(), tests.get("class", [None] * len(tests)), strict=False
    ):
        term = cut.term if label is None else f"{cut.term}, for {label}"
        p_value = _p_text(cut.p_value).removeprefix("p ").removeprefix("= ")
        shape = "–" if pd.isna(cut.shape) else _SHAPE_NAMES[cut.shape]
        place = _place(features[cut.term], cut)
        rows.append([term, place, p_value + " (given cut)" * bool(cut.is_given), shape])
    rest = len(tests) - MOST_PRINTED
    return aligned(rows, n_text=4) + [f"There are {rest} more cuts."] * (rest > 0)


def _place(feature: Feature, cut: Any) -> str:
    if pd.notna(cut.cut):
        return f"at {format_edge(feature, cut.cut)}"
    if "(missing)" in (cut.below, cut.above):
        return "for missing values"
    return f"between “{cut.below}” and “{cut.above}”"


def _p_text(p_value: float) -> str:
    if pd.isna(p_value):
        return "p unknown"
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.{3 if p_value < 0.1 else 2}f}"
