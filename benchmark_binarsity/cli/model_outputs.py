"""What `fit` and `adjust` write: a model, its page and its tables, all of them or none."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..core.files import checksum, replacing_together
from ..models.base import fitted_model
from ..models.scorecard.card import Scorecard, card_of
from ..models.scorecard.table import effect_columns
from ..report.model_page.page import model_page
from ..report.model_page.record import FitRecord, Provenance
from .console import say, warn
from .table_output import SUFFIXES, check_output, write_table


@dataclass(frozen=True)
class Outputs:
    """The flags that say what to write."""

    output: Path
    effects: Path | None
    card: Path | None
    no_intervals: bool
    example_rows: int

    @property
    def page(self) -> Path:
        return self.output.with_suffix(".html")

    @property
    def tables(self) -> list[Path]:
        return [path for path in (self.effects, self.card) if path]


def check_outputs(outputs: Outputs, *inputs: Path) -> None:
    check_output(outputs.output, (".json",), *inputs)
    check_output(outputs.page, (".html",), *inputs)
    for path in outputs.tables:
        check_output(path, SUFFIXES, *inputs)
    # Some file systems ignore letter case.
    if len({str(path.resolve()).casefold() for path in outputs.tables}) < len(outputs.tables):
        raise ValueError("--effects and --card need a file each.")


def write_outputs(
    model: Any, record: FitRecord, provenance: Provenance, outputs: Outputs, results: list[str]
) -> None:
    """Fills in the model's checksum. Then it prints `results`, the cautions and the files."""
    fitted, effects, page = fitted_model(model), outputs.effects, outputs.page
    card = card_of(fitted) if "scorecard" in (fitted.source or {}) else None
    notes: dict[Path, list[str]] = {}
    saved = outputs.output.resolve()  # Like `save`, this writes through a symbolic link.
    with replacing_together([saved, page, *outputs.tables]) as drafts:
        model.save(drafts[saved])
        provenance = replace(provenance, model_checksum=checksum(drafts[saved]))
        explained = model_page(model, record, provenance, outputs.example_rows)
        # A path that is not valid Unicode is no reason to lose the fit.
        drafts[page].write_text(explained.html, encoding="utf-8", errors="replace")
        if effects:
            table = model.effects() if record.intervals is None else record.intervals
            table = _with_points(table, card) if card else table
            notes[effects] = _write_lines(table, drafts[effects], effects.suffix)
        if card and (path := outputs.card):
            notes[path] = _write_lines(card.table, drafts[path], path.suffix)
    say("\n".join(["", *results]))
    for caution in explained.cautions:
        if caution.severity == "note":
            say(f"Note: {caution.title} {caution.text}")
        else:
            warn(f"{caution.title} {caution.text}")
    if card:
        say(f"Points: {card.describe()}.", _card_notes(card, bool(model.monotonic_cst)))
    say(f"Model:   {outputs.output}\nPage:    {page}")
    if effects:
        say(f"Effects: {effects}", notes[effects])
    if outputs.card:
        say(f"Card:    {outputs.card}", notes[outputs.card])


def _card_notes(card: Scorecard, is_monotone: bool) -> list[str]:
    notes = [
        f"each row starts from {card.output.intercept:,.0f} base points",
        f"rounding moves no total by more than {np.ceil(10 * card.rounding_error) / 10:g} points",
    ]
    if is_monotone:
        change = "fewer" if card.against == card.classes[1] else "more"
        notes.append(f"--increasing means more of {card.classes[1]!r}, and so {change} points")
    return notes


def _with_points(effects: pd.DataFrame, card: Scorecard) -> pd.DataFrame:
    return effects.assign(**effect_columns(card.model, card.rounding)[["points", "woe", "iv"]])


def _write_lines(table: pd.DataFrame, draft: Path, suffix: str) -> list[str]:
    return write_table(_with_levels_as_text(table), draft, suffix)


def _with_levels_as_text(table: pd.DataFrame) -> pd.DataFrame:
    def joined(levels: Any) -> str | None:
        return "; ".join(map(str, levels)) if isinstance(levels, tuple) else None

    return table.assign(**table.filter(["levels", "levels_2"]).map(joined))
