"""Puts the page together from its parts."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from ...models.assessment.records import Review
from ...models.base import fitted_model
from ...models.fitted.model import FittedModel
from ...models.scorecard.card import card_of
from ..model_plots import HEAT
from ..review_charts import DiagonalChart, calibration_chart, survival_chart
from ..review_wording import horizon_name, level_name, score_lines
from ..shapes import against_base
from ..templating import render
from ..wording import listed
from . import facts
from .calculator import calculator
from .cautions import Caution, find_cautions
from .curves import region_curves
from .edits import edit_rounds
from .filing import filing, scale_in_words
from .pictures import picture
from .record import FitRecord, Provenance
from .scale import Scale, scale_of
from .summary import summarise
from .terms import Term, describe_columns, find_terms

LEADING_TERMS = 8
MOST_UNUSED_NAMES, MOST_CALIBRATIONS = 60, 6
# The tables that score a row and the pictures share this many bytes, so that a page can be mailed.
# The tables are never cut, and the pictures always get the second number.
MOST_BYTES, LEAST_PICTURE_BYTES = 7_600_000, 2_000_000


@dataclass(frozen=True)
class Page:
    html: str
    cautions: list[Caution]  # those that it shows, for a command to print as well


def model_page(
    estimator: Any, record: FitRecord, provenance: Provenance, n_examples: int = 0
) -> Page:
    """The page of an estimator that was fitted to a file. It holds `n_examples` training rows.

    Of an adjusted model's `record`, the held-out review, the intervals and the tests are left out,
    since only the model as it was fitted can have them.
    """
    model = fitted_model(estimator)
    if model.adjustments:
        record = replace(record, review=None, intervals=None, cut_tests=None)
    card = card_of(model) if "scorecard" in (model.source or {}) else None
    scale, columns = scale_of(model), describe_columns(model, record)
    shown = against_base(model) if scale.is_against_base else model
    terms = find_terms(model, shown, record, scale, columns, card)
    cautions, tables = (
        find_cautions(model, record, terms),
        calculator(shown, record, terms, card, n_examples),
    )
    filed = filing(shown, terms, scale, columns, card)
    room = max(MOST_BYTES - len(json.dumps(tables)) - len(repr(filed)), LEAST_PICTURE_BYTES)
    curves = region_curves(model, record, terms)
    pictured = (
        _pictured(term, terms, scale, cautions) | {"curves": curves.get(term.number)}
        for term in terms
    )
    drawn = _within_room(pictured, room)
    used = {index for term in terms for index in term.features}
    unused = [each.name for index, each in enumerate(model.binning.features) if index not in used]
    data = _for_the_script(model, record, scale) | {
        "terms": drawn + [_named(term) for term in terms[len(drawn) :]],
        "n_drawn": len(drawn),
        "calculator": tables,
    }
    review = record.review
    html = render(
        "model.html",
        summary=summarise(model, record, scale, terms),
        cautions=cautions,
        has_learned=review is None or review.has_learned,
        edits=edit_rounds(model, scale),
        filing=filed,
        card=card and scale_in_words(card),
        has_rectangles=model.family == "small" and any(term.is_pair for term in terms),
        scale=scale,
        classes=data["classes"],
        terms=terms,
        drawn=terms[: len(drawn)],
        n_leading=min(LEADING_TERMS, len(drawn)),
        has_pairs=any(term.is_pair for term in terms),
        unused=listed(unused, most=MOST_UNUSED_NAMES),
        n_examples=min(n_examples, len(record.data)),
        level=data["level"],
        scores=score_lines(model, review) if review else [],
        calibrations=_calibrations(model, review) if review and terms else [],
        horizon=review and horizon_name(review),
        rules=facts.rules(model, record, scale, columns.few_rows),
        origins=facts.origins(estimator, provenance),
        provenance=provenance,
        data=data,
    )
    return Page(html, cautions)


def _within_room(pictured: Iterable[dict[str, Any]], room: int) -> list[dict[str, Any]]:
    """The first terms, as far as there are bytes for them, and at least one."""
    kept: list[dict[str, Any]] = []
    for each in pictured:
        room -= len(json.dumps(each))
        if room < 0 and kept:
            break
        kept.append(each)
    return kept


def _for_the_script(model: FittedModel, record: FitRecord, scale: Scale) -> dict[str, Any]:
    classes = [] if model.classes is None else [str(name) for name in model.classes]
    target = (model.source or {})["target"]
    is_weighted = record.weights is not None and record.aggregation != "counts"
    prediction = f"Probability of “{classes[1]}”" if classes else f"Predicted {target}"
    return {
        "rule": scale.rule,
        "is_ratio": scale.is_ratio,
        "is_against_base": scale.is_against_base,
        "decimals": scale.decimals,
        "classes": classes,
        "level": record.review and level_name(record.review),
        "is_small": model.family == "small",
        "measured_rows": "rows in the last adjustment" if model.adjustments else "training rows",
        "heat": HEAT,
        "size_name": "Weight" if is_weighted else "Rows",
        "start_name": f"Every term at its {'base' if scale.is_against_base else 'average'}",
        "running_name": scale.running_name,
        "prediction_name": scale.running_name if scale.rule == "hazard" else prediction,
        "effect_name": scale.effect_name,
        "time_name": target,
    }


def _named(term: Term) -> dict[str, Any]:
    """What the script needs of a term that is not drawn, but still counts in a row's score."""
    return {
        "name": term.name,
        "is_pair": term.is_pair,
        "features": next(shape["features"] for shape in term.shapes if shape),
        "shapes": [None] * len(term.shapes),
    }


def _pictured(
    term: Term, terms: list[Term], scale: Scale, cautions: list[Caution]
) -> dict[str, Any]:
    return _named(term) | {
        "shapes": [shape and picture(shape, scale) for shape in term.shapes],
        "size": scale.size(term.importance),
        "sentences": term.sentences,
        "cut_texts": term.cut_texts,
        "tags": [(each.severity, each.tag) for each in cautions if each.marks(term)]
        + [("edited", "edited")] * term.is_edited,
        "related": [
            other.number
            for other in terms
            if other.features < term.features or term.features < other.features
        ],
    }


def _calibrations(model: FittedModel, review: Review) -> list[tuple[Any, DiagonalChart]]:
    """With several classes, those of the commonest."""
    table, has_classes = review.calibration, model.classes is not None
    assert table is not None
    if model.baseline is not None:
        return [(None, survival_chart(table, horizon_name(review)))]
    unit = "share" if has_classes else "rate" if model.has_exposure else "mean"
    if "class" not in table:
        return [(None, calibration_chart(table, unit, has_classes))]
    sizes = (table["share"] * table["observed"]).groupby(table["class"]).sum()
    return [
        (name, calibration_chart(table[table["class"] == name], unit, has_classes))
        for name in sizes.nlargest(MOST_CALIBRATIONS).index
    ]
