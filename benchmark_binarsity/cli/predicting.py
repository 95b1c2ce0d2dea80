"""`binarsity predict`: a file's rows as they were, with a saved model's predictions beside them."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..core.design import Design
from ..core.files import replacing
from ..core.wording import counted
from ..data.new_rows import NewRows, read_new_rows
from ..data.special_codes import spelled
from ..data.tables.options import Findings, Options
from ..models.base import fitted_model
from ..models.estimators import load_model
from ..models.fitted.model import FittedModel
from ..models.scorecard.card import REWEIGHTED, Scorecard, card_of, saved_settings, why_no_card
from .card_options import CardFlags
from .console import listed, say, warn
from .scored_file import write_scored
from .table_output import SUFFIXES, check_output


def predict_file(
    model_path: Path,
    file: Path,
    output: Path,
    reading: Options,
    card_flags: CardFlags,
    *,
    exposure: str | None,
    offset: str | None,
    per_unit: bool,
    contributions: bool,
    reasons: int | None,
    strict: bool,
    prefix: str,
    at: dict[str, float],
) -> None:
    check_output(output, SUFFIXES, file, model_path)
    model = fitted_model(load_model(model_path))
    check_times(model, list(at.values()))
    roles = further_columns(model, exposure, offset, per_unit)
    card = _card(model, card_flags, roles) if card_flags.are_given or reasons else None
    scoring = _Scoring(model, file, reading, roles, contributions, at, card, reasons)
    with replacing(output) as draft:
        written = write_scored(
            file, draft, output.suffix, reading, model.source or {}, prefix, scoring.batches
        )
        if (unseen := scoring.unseen.describe()) and strict:
            raise ValueError(listed("Some values were not seen in training:", unseen))
    written.say_what_was_read(file)
    if unseen:
        say("These get their column's average effect (--strict refuses them):", unseen)
    if card:
        say(f"Points: {card.describe()}.")
    say(f"Wrote {output}", written.notes)


def _card(model: FittedModel, flags: CardFlags, roles: dict[str, str]) -> Scorecard:
    if reason := why_no_card(model):
        raise ValueError(reason)
    if "offset" in roles:
        raise ValueError("Points take no account of --offset. Leave out one or the other.")
    assert model.classes is not None
    card = card_of(model, **flags.settings(model.classes.tolist(), saved_settings(model)))
    if card.has_class_weight:
        warn(REWEIGHTED)
    return card


def check_times(model: FittedModel, times: list[float]) -> None:
    """Those of --at."""
    if not times:
        return
    if model.baseline is None:
        raise ValueError("--at applies only to a survival model, which is fitted with --event.")
    try:
        model.baseline.checked(times)
    except ValueError as error:
        raise ValueError(f"--at: {error}") from error


def further_columns(
    model: FittedModel, exposure: str | None, offset: str | None, per_unit: bool
) -> dict[str, str]:
    """The columns of the exposure and the offset, by their role."""
    source = model.source or {}
    flags = {"--exposure": exposure, "--offset": offset, "--per-unit": per_unit}
    if model.baseline is not None and (given := [flag for flag in flags if flags[flag]]):
        raise ValueError(f"{given[0]} does not apply to a survival model.")
    if exposure and (per_unit or not model.loss.has_log_link):
        raise ValueError("--exposure needs a model of counts or costs, and excludes --per-unit.")
    exposure = None if per_unit else exposure or source.get("exposure")
    if model.has_exposure and not (exposure or per_unit):
        raise ValueError("The model needs an exposure: name it with --exposure, or set --per-unit.")
    if not (offset := offset or source.get("offset")) and model.needs_offset:
        raise ValueError("The model needs an offset: name its column with --offset.")
    if offset and len(model.outputs) > 1:
        raise ValueError("--offset does not apply to a model of more than two classes.")
    return {role: name for role, name in [("exposure", exposure), ("offset", offset)] if name}


class _UnseenValues:
    """Counts new levels, codes and missing values, in the features that have an effect."""

    def __init__(self, model: FittedModel) -> None:
        self.watched: dict[tuple[int, int], str] = {}  # by feature and code
        for index in model.features_in_use():
            feature, counts = model.binning.features[index], model.counts[model.binning.span(index)]
            if feature.has_levels:
                self.watched[index, feature.n_bins + 1] = f"{feature.name!r}: an unseen level"
            if not counts[feature.n_bins]:
                self.watched[index, feature.n_bins] = f"{feature.name!r}: a missing value"
            for code, value in enumerate(feature.special, feature.n_bins + 1):
                if not counts[code]:
                    self.watched[index, code] = f"{feature.name!r}: the code {spelled(value)}"
        self.counts = dict.fromkeys(self.watched, 0)
        self.first_lines: dict[tuple[int, int], int] = {}

    def add(self, codes: Design, lines: np.ndarray) -> None:
        for index, code in self.watched:
            if len(rows := np.flatnonzero(codes.column(index) == code)):
                self.counts[index, code] += len(rows)
                self.first_lines.setdefault((index, code), lines[rows[0]])

    def describe(self) -> list[str]:
        return [
            f"{self.watched[key]} in {counted(n, 'row')}, first on line {self.first_lines[key]}"
            for key, n in self.counts.items()
            if n
        ]


@dataclass
class _Scoring:
    model: FittedModel
    file: Path
    reading: Options
    roles: dict[str, str]
    contributions: bool
    times: dict[str, float]  # by their spelling
    card: Scorecard | None
    n_reasons: int | None

    def batches(self, found: Findings) -> Iterator[tuple[NewRows, dict[str, Any]]]:
        self.unseen = _UnseenValues(self.model)
        for rows in read_new_rows(self.model, self.file, self.reading, self.roles, found):
            codes = self.model.binning.encode_input(rows.X)
            self.unseen.add(codes, rows.cells.lines)
            added = _predictions(self.model, codes, rows, self.times)
            if self.card:
                added |= _points(self.card, codes, self.n_reasons)
            if self.contributions:
                added |= _contributions(self.model, rows)
            yield rows, added


def _predictions(
    model: FittedModel, codes: Design, rows: NewRows, times: dict[str, float]
) -> dict[str, Any]:
    scores = np.column_stack([output.scores(codes) for output in model.outputs])
    if model.baseline is not None:
        curves = model.baseline.survival(scores[:, 0], list(times.values()))
        survival = {f"survival_{time}": each for time, each in zip(times, curves.T, strict=True)}
        return {"relative_hazard": model.loss.mean(scores[:, 0])} | survival
    if "offset" in rows.roles:
        scores += rows.roles["offset"].to_numpy()[:, None]
    if model.classes is None:
        exposure = np.asarray(rows.roles.get("exposure", 1.0))
        return {"prediction": model.loss.mean(scores[:, 0]) * exposure}
    best = scores.argmax(axis=1) if scores.shape[1] > 1 else (scores[:, 0] > 0).astype(int)
    names = [f"probability_{label}" for label in model.classes]
    probabilities = dict(zip(names, model.loss.probabilities(scores).T, strict=True))
    return {"prediction": pa.array(model.classes.tolist()).take(best)} | probabilities


def _points(card: Scorecard, codes: Design, n_reasons: int | None) -> dict[str, Any]:
    reasons = card.reason_columns(codes, n_reasons) if n_reasons else {}
    # The type is stated, since a whole batch can lack a reason.
    return {"points": card.totals(codes)} | {
        name: pa.array(column, pa.string()) if column.dtype == object else column
        for name, column in reasons.items()
    }


def _contributions(model: FittedModel, rows: NewRows) -> dict[str, Any]:
    table: pd.DataFrame = model.contributions(rows.X)
    if "offset" in rows.roles:
        table["(offset)"] = rows.roles["offset"]
    if "exposure" in rows.roles:
        with np.errstate(divide="ignore"):
            table["(log exposure)"] = np.log(rows.roles["exposure"])
    names = ["_".join(map(str, name)) if isinstance(name, tuple) else name for name in table]
    if len(set(names)) < len(names):
        raise ValueError("Two of the model's terms have the same name, so they cannot be columns.")
    return {
        f"effect_{name}": column for name, column in zip(names, table.to_numpy().T, strict=True)
    }
