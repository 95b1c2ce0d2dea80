"""The page of `binarsity review`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..core.files import checksum
from ..core.wording import counted
from ..models.assessment.drift import LARGE_DRIFT, SOME_DRIFT, has_drifted
from ..models.assessment.records import Review
from ..models.assessment.survival.proportional import short_time
from ..models.fitted.model import FittedModel
from . import review_charts
from .review_wording import (
    constant_in_words,
    figure,
    horizon_name,
    level_name,
    notices,
    percent,
    score_lines,
    survival_rows,
)
from .templating import render

# These keep the page readable and printable. `review()` in Python has every line.
MOST_CLASSES, MOST_TERMS, MOST_COLUMNS, MOST_LINES = 8, 40, 200, 25
OPEN_TERMS, LARGEST_GAPS = 4, 8
MEANS = ["expected", "observed", "observed_low", "observed_high"]
ODD_VALUES = ["missing", "missing_in_training", "unseen"]
ROLE_NAMES = {
    "target": "Target",
    "event": "Event",
    "exposure": "Exposure",
    "offset": "Offset",
    "sample_weight": "Weights",
    "groups": "Groups",
}


@dataclass(frozen=True)
class ReviewedFiles:
    model: Path
    rows: Path
    time: datetime
    roles: dict[str, str]  # the columns that were used beside the features
    notes: Sequence[str]  # on what was left out or assumed
    reading_notes: Sequence[str]


def render_review(model: FittedModel, review: Review, files: ReviewedFiles) -> str:
    assert review.drift is not None
    values: dict[str, Any] = {"outputs": [], "terms": [], "gaps": [], "survival": None}
    if review.calibration is not None and review.regions is not None:
        is_survival = model.baseline is not None
        regions = _judged(_as_events(review.regions) if is_survival else review.regions)
        by_term = list(_by_term(model, regions))
        is_off = regions["gap"] > 1
        largest = regions[is_off].nlargest(LARGEST_GAPS, "gap")
        values = {
            "outputs": [] if is_survival else list(_outputs(model, review, files)),
            "survival": _survival(review) if is_survival else None,
            "n_outputs": len(model.outputs),
            "terms": [_term(model, table) for table in by_term[:MOST_TERMS]],
            "n_terms": len(by_term),
            "gaps": _region_lines(largest, _mean_format(model, largest)),
            "n_regions": int(regions["gap"].count()),
            "n_off": int(is_off.sum()),
            "n_by_chance": round((1 - review.level) * regions["gap"].count()),
        }
    return render(
        "review.html",
        review=review,
        files=files,
        level=level_name(review),
        constant=constant_in_words(model, "offset" in files.roles),
        notices=notices(model, review),
        scores=score_lines(model, review),
        drift=_drift_lines(model, review.drift.head(MOST_COLUMNS)),
        has_odd_values=review.drift[ODD_VALUES].any(axis=None),
        n_drifted=int(has_drifted(review.drift).sum()),
        limits=(SOME_DRIFT, LARGE_DRIFT),
        open_terms=OPEN_TERMS,
        facts=_facts(model, files),
        **values,
    )


def _outputs(model: FittedModel, review: Review, files: ReviewedFiles) -> Iterator[dict[str, Any]]:
    """The charts of the target, or of each of the commonest classes."""
    assert review.calibration is not None
    target, size = files.roles["target"], "exposure" if "exposure" in files.roles else "rows"
    has_classes = model.classes is not None
    unit = "share" if has_classes else "rate" if size == "exposure" else "mean"
    labels = [None] if model.classes is None else model.classes.tolist()[-len(model.outputs) :]
    tables = {label: _of_class(review.calibration, label) for label in labels}
    means = {
        label: each["share"] @ each[["observed", "expected"]] for label, each in tables.items()
    }
    shown = sorted(labels, key=lambda label: -means[label]["observed"])[:MOST_CLASSES]
    for label in (label for label in labels if label in shown):
        show = _mean_format(model, tables[label])
        output = {
            "name": target if label is None else f"{target} = {label}",
            "unit": unit,
            "size": size,
            "observed": show(means[label]["observed"]),
            "expected": show(means[label]["expected"]),
            "calibration": review_charts.calibration_chart(tables[label], unit, has_classes),
            "lift": None,
        }
        lift = None if review.lift is None else _of_class(review.lift, label)
        if lift is not None and lift["captured"].notna().all():
            total = "the class’s rows" if has_classes else "the observed total"
            top = lift.iloc[0]
            output |= {"lift": review_charts.lift_chart(lift, size, total), "total": total}
            output["top"] = percent(top["share"], 0), percent(top["captured"], 0), top["lift"]
        yield output


def _survival(review: Review) -> dict[str, Any]:
    assert review.calibration is not None and review.proportionality is not None
    changes = review.proportionality.dropna(subset="early").head(MOST_LINES)
    return {
        "horizon": horizon_name(review),
        "chart": review_charts.survival_chart(review.calibration, horizon_name(review)),
        "groups": survival_rows(review),
        "changes": [
            {
                "name": name,
                "rows": line["rows"],
                "early": figure(line["early"], 1),
                "late": figure(line["late"], 1),
                "p_value": "< 0.001" if line["p_value"] < 0.001 else f"{line['p_value']:.3f}",
                "is_far": line["is_far"],
            }
            for name, line in changes.iterrows()
        ],
        "until": short_time(changes["until"].max()),
    }


def _as_events(regions: pd.DataFrame) -> pd.DataFrame:
    """Numbers of events, since events for each row depend on how long the rows were followed."""
    return regions.assign(**regions[MEANS].mul(regions["count"], axis=0))


def _of_class(table: pd.DataFrame, label: Any) -> pd.DataFrame:
    return table[table["class"] == label] if "class" in table else table


def _mean_format(model: FittedModel, table: pd.DataFrame) -> Callable[[float], str]:
    if model.classes is not None:
        return lambda value: percent(value, 1 if table["expected"].max() > 0.02 else 2)
    if model.baseline is not None:
        return lambda value: figure(value, 100 if abs(value - np.round(value)) < 1e-6 else 10)
    # Means that lie close together need the digits of their differences.
    means = table[["expected", "observed"]].stack()
    size = min(means.abs().median(), 10 * means.std()) or None
    return lambda value: figure(value, size)


def _judged(regions: pd.DataFrame) -> pd.DataFrame:
    """With `gap`, which is above 1 where the expected mean lies outside the interval."""
    excess = regions["observed"] - regions["expected"]
    end = regions["observed_low"].where(excess > 0, regions["observed_high"])
    gap = excess.abs() / (regions["observed"] - end).abs().replace(0, np.nan)
    return regions.assign(gap=gap.astype(float))


def _by_term(model: FittedModel, regions: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """The most important terms first, each with all its classes."""
    ranks = {term: rank for rank, term in enumerate(model.term_importances().index)}
    keys = ["class", "term"] if "class" in regions else ["term"]
    tables = [table for _, table in regions.groupby(keys)]
    yield from sorted(tables, key=lambda table: ranks.get(table["term"].iloc[0], len(ranks)))


def _term(model: FittedModel, regions: pd.DataFrame) -> dict[str, Any]:
    shown = regions.nlargest(MOST_LINES, "share").sort_index()
    lines = _region_lines(shown, _mean_format(model, shown))
    if model.baseline is not None:  # Regions differ in size, so each is drawn against its own.
        expected = shown["expected"].where(shown["expected"] > 0, 1)
        shown = shown[MEANS].div(expected, axis=0)
    places = review_charts.bar_places(shown)
    return {
        "name": lines[0]["term"],
        "label": lines[0]["label"],
        "n_regions": len(regions),
        "n_off": int((regions["gap"] > 1).sum()),
        "lines": [line | {"places": own} for line, own in zip(lines, places, strict=True)],
    }


def _region_lines(regions: pd.DataFrame, show: Callable[[float], str]) -> list[dict[str, Any]]:
    return [
        {
            "term": row["term"],
            "label": row.get("class"),
            "region": " × ".join(filter(pd.notna, [row["region"], row["region_2"]])),
            "count": f"{row['count']:,.0f}",
            "observed": show(row["observed"]),
            "expected": show(row["expected"]),
            "interval": f"{show(row['observed_low'])} to {show(row['observed_high'])}",
            "is_off": row["gap"] > 1,
        }
        for row in regions.to_dict("records")
    ]


def _drift_lines(model: FittedModel, drift: pd.DataFrame) -> list[dict[str, Any]]:
    used = {model.binning.features[index].name for index in model.features_in_use()}
    states = np.select(
        [drift["psi"] <= SOME_DRIFT, ~has_drifted(drift), drift["psi"] <= LARGE_DRIFT],
        ["stable", "may be chance", "shifted"],
        "large shift",
    )
    return [
        {
            "name": name,
            "is_used": name in used,
            "psi": row["psi"],
            "state": state,
            "width": round(100 * min(row["psi"] / (2 * LARGE_DRIFT), 1), 1),
        }
        | {key: percent(row[key]) if row[key] else "–" for key in ODD_VALUES}
        for (name, row), state in zip(drift.iterrows(), states, strict=True)
    ]


def _facts(model: FittedModel, files: ReviewedFiles) -> dict[str, str]:
    facts = {ROLE_NAMES[role]: name for role, name in files.roles.items()}
    if model.adjustments:
        n_edits = sum(len(each.changes) for each in model.adjustments)
        facts["Adjusted"] = (
            f"It was rebalanced after its fit, with {counted(n_edits, 'hand edit')}."
        )
    return facts | {
        "Model": f"{files.model.name}, with the SHA-256 {checksum(files.model)}",
        "Rows": f"{files.rows.name}, with the SHA-256 {checksum(files.rows)}",
        "How it was read": "; ".join(files.reading_notes),
        "Reviewed": f"{files.time:%Y-%m-%d %H:%M %Z}",
        "Software": f"benchmark_binarsity {version('benchmark_binarsity')}",
    }
