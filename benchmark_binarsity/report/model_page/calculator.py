"""The model as the look-up tables from which the page scores a row, and rows to try them on."""

from typing import Any

import numpy as np
import pandas as pd

from ...data.dataset import Data
from ...models.bins.binning import Feature
from ...models.columns.table import NO_ZONE
from ...models.fitted.model import FittedModel
from ...models.fitted.output import Output
from ...models.scorecard.card import Scorecard
from ..region_names import SECONDS_A_DAY, quoted
from .curves import baseline_at_ticks
from .record import FitRecord
from .terms import Term, as_numbers, present_numbers


def calculator(
    model: FittedModel,
    record: FitRecord,
    terms: list[Term],
    card: Scorecard | None,
    n_examples: int,
) -> dict[str, Any]:
    """It names only the columns in use. A row holds the text of each number, and levels' codes."""
    source = model.source or {}
    used = list(dict.fromkeys(index for term in terms for index in sorted(term.features)))
    return {
        "columns": {index: _column(model, index) for index in used},
        "further": {role: source[role] for role in ("exposure", "offset") if source.get(role)},
        "outputs": [_look_ups(model, output, terms) for output in model.outputs],
        "typical": {index: _typical(model, record.data.X, index) for index in used},
        "examples": _examples(model, record, used, n_examples),
        "baseline": baseline_at_ticks(model, record),
        "card": card and _card(card, terms, used),
    }


def _card(card: Scorecard, terms: list[Term], used: list[int]) -> dict[str, Any]:
    """The look-ups in whole points, and what it takes to find a row's reasons."""
    keys = [frozenset([index]) for index in card.losses.features]
    keys += [frozenset(pair.features) for pair in card.losses.pairs]
    return _look_ups(card.model, card.output, terms) | {
        "ordinary": {k: codes.tolist() for k, codes in card.losses.ordinary.items() if k in used},
        # In the order that settles equal losses.
        "reasons": [
            {"name": name, "features": sorted(map(int, key))}
            for name, key in zip(card.losses.terms, keys, strict=True)
            if key.issubset(used)
        ],
    }


def _column(model: FittedModel, index: int) -> dict[str, Any]:
    feature, counts = model.binning.features[index], model.counts[model.binning.span(index)]
    column = {
        "name": feature.name,
        "kind": feature.kind,
        "is_zoned": feature.zone not in (None, NO_ZONE),
        "has_given_cuts": feature.has_given_cuts,
        "missing_code": feature.n_bins,
        "new_codes": [code for code in range(feature.n_bins, feature.n_codes) if not counts[code]],
    }
    if feature.has_levels:
        return column | {"levels": [quoted(level) for level in feature.levels]}
    return column | {
        "edges": feature.edges.tolist(),
        "special": feature.special,
        # Values whose code is not that of the bin around them. A later one overrules an earlier.
        "exact": [*feature.float32_cuts(), *feature.special_codes()],
    }


def _look_ups(model: FittedModel, output: Output, terms: list[Term]) -> dict[str, Any]:
    pairs = {frozenset(pair.features): pair for pair in output.pairs}

    def look_up(term: Term) -> dict[str, Any] | None:
        if not term.is_pair:
            (index,) = term.features
            return {
                "features": [index],
                "effects": output.effects[model.binning.span(index)].tolist(),
            }
        if (pair := pairs.get(term.features)) is None:
            return None
        return {
            "features": [int(index) for index in pair.features],
            "cells": [cells.tolist() for cells in pair.cells],
            "effects": pair.effects.tolist(),
        }

    return {"intercept": float(output.intercept), "terms": [look_up(term) for term in terms]}


def _typical(model: FittedModel, X: pd.DataFrame, index: int) -> str:
    """The commonest level or the median, which together are no particular row."""
    feature, counts = model.binning.features[index], model.counts[model.binning.span(index)]
    if feature.has_levels:
        return str(counts.argmax())
    values = present_numbers(model, X, index)
    return _typed(feature, np.quantile(values, 0.5, method="lower")) if len(values) else ""


def _examples(
    model: FittedModel, record: FitRecord, used: list[int], n_examples: int
) -> list[dict[str, Any]]:
    if not n_examples:
        return []
    data = record.data
    rows = np.sort(np.random.default_rng(0).choice(len(data), min(n_examples, len(data)), False))
    X = data.X.iloc[rows]
    codes, typed = model.binning.encode_input(X), {}
    for index in used:
        feature = model.binning.features[index]
        if feature.has_levels:
            typed[index] = [str(code) for code in codes.column(index)]
        else:
            typed[index] = [_typed(feature, value) for value in as_numbers(model, X, index)]
    further = {"exposure": data.exposure, "offset": record.offset}
    return [
        {
            "values": {str(index): typed[index][position] for index in used}
            | {role: repr(float(own[row])) for role, own in further.items() if own is not None},
            "observed": _observed(data, row),
        }
        for position, row in enumerate(rows)
    ]


def _observed(data: Data, row: int) -> str:
    y = data.y[row]
    if data.is_survival:
        return f"{'the event at' if y['event'] else 'no event by'} time {y['time']:,.10g}"
    return data.classes[y] if data.has_classes else f"{y:,.10g}"


def _typed(feature: Feature, value: Any) -> str:
    """A value as the reader would type it, with durations in days."""
    if np.isnan(value):
        return ""
    if feature.kind == "date":
        return str(np.datetime64(round(value * 1e6), "us").item()).removesuffix(" 00:00:00")
    return str(value / SECONDS_A_DAY if feature.kind == "duration" else value).removesuffix(".0")
