"""`binarsity adjust`: from a saved model and an edited table to a new model and its page."""

from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..core.files import checksum
from ..core.wording import counted
from ..data.dataset import Data
from ..data.reading import read_by_line
from ..data.tables.options import Options
from ..models.adjusting.adjust import BrokenConstraintWarning, adjust
from ..models.adjusting.edits import CARD_COLUMNS, column_key
from ..models.assessment.predictions import class_positions
from ..models.base import fitted_model, set_fitted
from ..models.estimators import load_model
from ..models.fitted.model import FittedModel
from ..models.resampling import coded_rows
from ..report.model_page.record import FitRecord, Provenance
from .console import say, warn
from .fitting import KINDS, recorded_warnings
from .model_outputs import Outputs, check_outputs, write_outputs
from .reviewing import FileRows, read_rows

# These columns hold names, even where those look like numbers or dates.
_NAMES = ("class", "term", "region", "feature", "levels", "region_2", "feature_2", "levels_2")
# The page lists any further changes.
MAX_PRINTED_CHANGES = 30


def adjust_file(
    model_path: Path,
    file: Path,
    edited: Path | None,
    reading: Options,
    named: dict[str, str],
    outputs: Outputs,
    command: str,
    *,
    effects_sheet: str | None,
    refit: bool,
    exact: bool,
    unweighted: bool,
) -> None:
    """`named` has the columns that the user named, by their role. The fit's are the default."""
    check_outputs(outputs, model_path, file, *filter(None, [edited]))
    estimator = load_model(model_path)
    model = fitted_model(estimator)
    if outputs.card and "scorecard" not in (model.source or {}):
        raise ValueError("--card needs a model that was fitted with --points or --card.")
    table = _read_edits(edited, effects_sheet, reading.decimal, model) if edited else None
    rows = read_rows(model, file, reading, named, unweighted, needs_target=True)
    rows, data_checksum = _with_known_times(rows, model), checksum(file)
    per_row = {role: rows.arguments.get(role) for role in ("sample_weight", "exposure", "offset")}
    X = rows.X
    if not hasattr(estimator, "feature_names_in_"):
        X = X.set_axis(range(X.shape[1]), axis=1)
    with recorded_warnings() as raised:
        new = adjust(estimator, table, X, rows.y, refit=refit, exact=exact, **per_row)
        aggregation = coded_rows(new, X, rows.y, **per_row)[0].aggregation
    for warning in raised:
        if not isinstance(warning, BrokenConstraintWarning):  # That is one of the page's cautions.
            warn(str(warning))
    # A model that was fitted in Python learns its columns' roles here.
    set_fitted(new, replace(fitted_model(new), source=rows.used | (model.source or {})))
    weights, offset = per_row["sample_weight"], per_row["offset"]
    record = FitRecord(_data(model, rows), None, None, weights, offset, aggregation)
    notes = [*rows.reading_notes, *rows.notes]
    provenance = Provenance(file.name, command, datetime.now(UTC), data_checksum, "", notes)
    write_outputs(new, record, provenance, outputs, _results(fitted_model(new)))


def _read_edits(
    path: Path, sheet: str | None, decimal: str | None, model: FittedModel
) -> pd.DataFrame:
    # A last line that happens to equal the sums of the others is still a region.
    options = Options(decimal, sheet=sheet, categorical=_NAMES, keep_rows=True)
    try:
        table, found = read_by_line(path, options)
    except ValueError as error:
        raise ValueError(str(error).replace("the sheet option", "--effects-sheet")) from error
    for name, written in found.formats.items():
        if written.unit == "%":
            table[name] = table[name] / 100
    known = {*model.effects().columns, *CARD_COLUMNS}
    unread = [repr(name) for name in table if column_key(name) not in known]
    notes = found.notes + [f"not read: {', '.join(unread)}"] * bool(unread)
    say(f"Read {path.name}: {counted(len(table), 'line')}", notes)
    return table


def _with_known_times(rows: FileRows, model: FittedModel) -> FileRows:
    """A fit with --time left out the rows that had none."""
    name = (model.source or {}).get("time")
    if name not in rows.X or (is_known := rows.X[name].notna().to_numpy()).all():
        return rows
    say(note := f"Rows with no {name!r} were left out: {np.count_nonzero(~is_known):,}.")
    arguments = {role: values[is_known] for role, values in rows.arguments.items()}
    kept = {"X": rows.X[is_known], "y": rows.y[is_known], "arguments": arguments}
    return replace(rows, notes=[*rows.notes, note], **kept)


def _data(model: FittedModel, rows: FileRows) -> Data:
    """The rows as the page takes them."""
    X, y, classes = rows.X.reset_index(drop=True), rows.y, []
    kind: Any = KINDS.get(model.loss.regressor_name or "", "survival")
    if model.classes is not None:
        y, classes = class_positions(model.classes, y), list(map(str, model.classes))
        kind = "binary" if len(classes) == 2 else "multiclass"
    groups, exposure = (rows.arguments.get(role) for role in ("groups", "exposure"))
    return Data(X, y, kind, exposure, groups, classes=classes)


def _results(model: FittedModel) -> list[str]:
    done, name = model.adjustments[-1], model.loss.comparison.replace("_", " ")
    lines = [f"Set by hand: {counted(len(done.changes), 'effect')}"]
    for each in done.changes[:MAX_PRINTED_CHANGES]:
        of_class = "" if each.label is None else f", class {each.label}"
        moved = f"{name} {each.before:.6g} to {each.after:.6g}"
        if each.before == each.after:  # a base, or a region that moved with its base
            moved = f"effect {each.effect_before:.6g} to {each.effect_after:.6g}"
        lines.append(f"  {each.term}, {each.region}{of_class}: {moved}")
    lines += ["  The page lists the others."] * (len(done.changes) > MAX_PRINTED_CHANGES)
    if done.refitted:
        lines.append("The other effects were refitted.")
    if model.baseline is not None:
        lines.append("Rebalanced: the baseline hazard was estimated again.")
    elif model.loss.has_log_link:
        lines.append(f"Rebalanced: predictions were multiplied by {np.exp(done.shifts[0]):.6g}.")
    elif len(done.shifts) == 1:
        lines.append(f"Rebalanced: the intercept moved by {done.shifts[0]:+.6g}.")
    else:
        lines.append("Rebalanced: each class's fitted total is the observed one.")
    before, after = done.deviance_before, done.deviance_after
    change = f" ({after / before - 1:+.2%})" if before > 0 else ""
    rows = counted(done.n_rows, "row")
    return [*lines, f"Mean deviance on these {rows}: {before:.6g} to {after:.6g}{change}"]
