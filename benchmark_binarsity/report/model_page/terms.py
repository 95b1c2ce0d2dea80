"""The terms that have an effect, each with its picture and its sentence for every class."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...models.bins.regions import Region
from ...models.columns.table import read_table_as
from ...models.fitted.model import FittedModel
from ...models.fitted.output import Output
from ...models.scorecard.card import Scorecard
from ...models.scorecard.table import effect_columns
from ..region_names import SECONDS_A_DAY, brief_name
from ..shapes import FEW_ROWS, Columns, Shape, band_ends, of_output, output_shapes, share_scales
from .cut_wording import cut_sentences
from .edits import edited_lines
from .record import FitRecord
from .scale import Scale
from .sentences import sentence

# Rows that would hold fewer events than this are too few, by the usual rule for a χ² test.
FEW_EVENTS = 5


@dataclass(frozen=True)
class Term:
    number: int  # its place on the page
    name: str
    features: frozenset[int]
    importance: float
    # For each output. They are None where the term has no effect on it.
    shapes: list[Shape | None]
    sentences: list[str | None]
    cut_texts: list[str]  # what the tests of its cuts say, if any were made

    @property
    def is_pair(self) -> bool:
        return len(self.features) == 2

    @property
    def is_edited(self) -> bool:
        return any("edited" in lines_of(shape) for shape in self.shapes if shape)


def lines_of(shape: Shape) -> Shape:
    """The part of a shape that has a value for each region, or for each cell of a pair."""
    return shape if shape["type"] == "grid" else shape["table"]


def find_terms(
    model: FittedModel,
    shown: FittedModel,
    record: FitRecord,
    scale: Scale,
    columns: Columns,
    card: Scorecard | None,
) -> list[Term]:
    """The most important first. `shown` is the model against the page's reference."""
    further = _line_columns(model, record, scale, card)
    by_term: dict[frozenset[int], list[Any]] = {}
    for number, output in enumerate(shown.outputs):
        # A term that an edit made flat still has points, and still has to show that edit.
        keys = _with_effect(shown, output) | _with_effect(model, model.outputs[number])
        for shape in output_shapes(shown, output, of_output(model, further, number), columns):
            if (edited := edited_lines(model, number, shape)).any():
                lines_of(shape)["edited"] = edited.tolist()
            if (key := frozenset(shape["features"])) in keys or edited.any():
                by_term.setdefault(key, [None] * len(shown.outputs))[number] = shape
    share_scales([shape for own in by_term.values() for shape in own if shape])
    importances = model.term_importances().groupby(level=0).max()
    names = {key: next(shape["name"] for shape in own if shape) for key, own in by_term.items()}

    def name_codes(index: int, codes: list[int]) -> str:
        feature = model.binning.features[index]
        return brief_name(feature, Region(np.array(codes)), columns.whole.get(index))

    terms = []
    for number, key in enumerate(sorted(by_term, key=lambda key: -importances[names[key]])):
        name, own = names[key], by_term[key]
        is_paired = any(key < other for other in by_term)
        sentences = [
            shape and sentence(shape, scale, output, name_codes, is_paired)
            for output, shape in enumerate(own)
        ]
        tests = record.cut_tests
        cut_texts = [
            "" if tests is None else " ".join(cut_sentences(model, tests, key, output))
            for output in range(len(own))
        ]
        terms.append(Term(number, name, key, importances[name], own, sentences, cut_texts))
    return terms


def _line_columns(
    model: FittedModel, record: FitRecord, scale: Scale, card: Scorecard | None
) -> dict[str, np.ndarray]:
    """What the page's tables add to each line of `effects()`."""
    columns: dict[str, np.ndarray] = {}
    if record.intervals is not None:
        columns.update(band_ends(model, record.intervals, scale.is_against_base))
    if scale.is_against_base:
        columns["is_base"] = model.effects()["is_base"].to_numpy()
    if card:
        table = effect_columns(model, card.rounding)
        columns |= {name: table[name].to_numpy() for name in ("points", "woe", "iv")}
    return columns


def _with_effect(model: FittedModel, output: Output) -> set[frozenset[int]]:
    """The terms that move any row's score, even if no training row's."""
    spans = map(model.binning.span, range(len(model.binning.features)))
    keys = {frozenset([index]) for index, span in enumerate(spans) if output.effects[span].any()}
    return keys | {frozenset(pair.features) for pair in output.pairs if pair.effects.any()}


def describe_columns(model: FittedModel, record: FitRecord) -> Columns:
    whole = {}
    for index in model.features_in_use():
        kind = model.binning.features[index].kind
        if kind in ("number", "date"):
            values = present_numbers(model, record.data.X, index).astype(float)
            unit = SECONDS_A_DAY if kind == "date" else 1
            if len(values) and np.abs(values).max() < 2**53 and not (values % unit).any():
                # The rows of an adjustment need not reach as low as the training rows did.
                whole[int(index)] = -np.inf if model.adjustments else float(values.min())
    return Columns(_few_rows(record), whole)


def as_numbers(model: FittedModel, X: pd.DataFrame, index: int) -> np.ndarray:
    """A column as the model reads it, with dates and durations in seconds."""
    feature = model.binning.features[index]
    if feature.is_empty:
        return np.full(len(X), np.nan)
    return read_table_as(X.iloc[:, [index]], [feature.name], [feature.kind]).numbers(0)


def present_numbers(model: FittedModel, X: pd.DataFrame, index: int) -> np.ndarray:
    """The values that are amounts: neither missing, special nor infinite."""
    values = as_numbers(model, X, index)
    special = [value for value, _ in model.binning.features[index].special_codes()]
    return values[np.isfinite(values) & ~np.isin(values, special)]


def _few_rows(record: FitRecord) -> float:
    """The weight below which a region is thin. Where events are rare, it takes more rows."""
    data = record.data
    weights = record.row_weights
    if record.aggregation == "events":  # a row is a whole cell, so its events are what counts
        return float(FEW_ROWS / np.average(data.y, weights=weights))
    rarest = 1.0
    if data.has_classes:
        sizes = np.bincount(data.y, weights)
        rarest = sizes[sizes > 0].min() / weights.sum()
    elif data.is_survival:
        rarest = np.average(data.y["event"], weights=weights)
    elif data.family:
        rarest = np.average(data.y > 0, weights=weights) or 1.0
    one_row = 1.0 if record.aggregation == "counts" else weights[weights > 0].mean()
    return float(np.ceil(max(FEW_ROWS, FEW_EVENTS / rarest)) * one_row)
