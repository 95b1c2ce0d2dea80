"""`binarsity review`: a saved model's scores and drift on a file, printed and as a page."""

from collections.abc import Collection
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import pandas as pd

from ..core.files import replacing
from ..core.wording import counted
from ..data.follow_up import check_blanks
from ..data.new_rows import ROLES, read_new_rows
from ..data.tables.options import MAX_BYTES, Findings, Options, check_size
from ..data.user_file import merged_groups
from ..models.assessment.review import review_model
from ..models.base import fitted_model
from ..models.columns.survival_target import event_flags, follow_up_times, outcomes
from ..models.estimators import load_model
from ..models.fitted.model import FittedModel
from ..report.review_page import ReviewedFiles, render_review
from ..report.review_wording import summary_lines
from .console import file_progress_bar, say
from .predicting import check_times, further_columns
from .table_output import check_output


@dataclass(frozen=True)
class FileRows:
    """A file's rows, as a model's methods take them."""

    X: pd.DataFrame
    y: Any  # None if the file has no target
    arguments: dict[str, Any]  # the exposure, the offset, the weights and the groups
    used: dict[str, str]  # the columns that were read beside the features, by role
    notes: list[str]
    reading_notes: list[str]


def review_file(
    model_path: Path,
    file: Path,
    output: Path,
    reading: Options,
    named: dict[str, str],
    *,
    unweighted: bool,
    level: float,
    at: float | None,
) -> None:
    """`named` has the columns that the user named, by their role. The fit's are the default."""
    check_output(output, (".html",), file, model_path)
    model = fitted_model(load_model(model_path))
    check_times(model, [] if at is None else [at])
    rows = read_rows(model, file, reading, named, unweighted)
    review = review_model(model, rows.X, rows.y, level=level, at=at, **rows.arguments)
    now = datetime.now().astimezone()
    files = ReviewedFiles(model_path, file, now, rows.used, rows.notes, rows.reading_notes)
    with replacing(output.resolve()) as draft:
        draft.write_text(render_review(model, review, files), encoding="utf-8")
    say("\n".join(["", *summary_lines(model, review), "", f"Page: {output}"]))


def read_rows(
    model: FittedModel,
    file: Path,
    reading: Options,
    named: dict[str, str],
    unweighted: bool,
    needs_target: bool = False,
) -> FileRows:
    """Reads the whole file, and says what it found."""
    check_size(file.stat().st_size, MAX_BYTES, "bytes")
    if unweighted and "sample_weight" in named:
        raise ValueError("--unweighted excludes --weight.")
    if "event" in named and model.baseline is None:
        raise ValueError("--event applies only to a survival model, which is fitted with it.")
    notes: list[str] = []
    roles = _roles(model, named, _column_names(model, file, reading), unweighted, notes)
    found = Findings()
    X, columns = _read(model, file, reading, roles, found)
    say(f"Read {file.name}: {counted(len(X), 'row')}", found.notes)
    X, columns = _complete_rows(X, columns, notes)
    if needs_target and "target" not in columns:
        raise ValueError(f"{file.name} has no values of the target. Name its column with --target.")
    notes += [f"{warning[0].upper()}{warning[1:]}." for warning in found.warnings]
    for note in notes:
        say(note)
    arguments = {role: column.to_numpy() for role, column in columns.items()}
    if "groups" in columns:
        arguments["groups"] = merged_groups(columns["groups"])
    y = arguments.pop("target", None)
    if "event" in columns:
        event, time = columns["event"], columns["target"]
        y = outcomes(event_flags(arguments.pop("event"), event.name), follow_up_times(y, time.name))
    return FileRows(X, y, arguments, {role: roles[role] for role in columns}, notes, found.notes)


def _column_names(model: FittedModel, file: Path, reading: Options) -> Collection[str]:
    batches: Any = read_new_rows(model, file, reading, {})
    with closing(batches):
        return list(next(batches).cells.columns)


def _roles(
    model: FittedModel,
    named: dict[str, str],
    columns: Collection[str],
    unweighted: bool,
    notes: list[str],
) -> dict[str, str]:
    """The columns to read beside the features."""
    source, present = model.source or {}, {name.casefold() for name in columns}
    roles = {role: source[role] for role in ROLES if source.get(role)} | named
    lacking = {
        role: roles.pop(role)
        for role in ("target", "event", "sample_weight", "groups")
        if role in roles and role not in named and roles[role].casefold() not in present
    }
    if unweighted:
        roles.pop("sample_weight", None)
    elif "sample_weight" in lacking:
        raise ValueError(
            f"The model was fitted with the weights {lacking['sample_weight']!r}, which the file "
            "lacks. Name their column with --weight, or set --unweighted."
        )
    if "groups" in lacking:
        notes.append(
            f"The file has no column {lacking['groups']!r}, so its rows are taken to be "
            "independent. If they are not, name their groups with --groups."
        )
    if "target" not in roles:
        cause = "The model does not record the name of its target"
        if "target" in lacking:
            cause = f"The file has no column {lacking['target']!r}"
        notes.append(f"{cause}, so only drift is reviewed. For scores, name it with --target.")
        return {role: roles[role] for role in ("sample_weight", "groups") if role in roles}
    if model.baseline is not None and "event" not in roles:
        cause = "The model does not record its event column"
        if "event" in lacking:
            cause = f"The file has the times, but no column {lacking['event']!r}"
        raise ValueError(f"{cause}. Name the column of events with --event.")
    if model.has_exposure and "exposure" not in roles:
        raise ValueError("The model needs an exposure: name its column with --exposure.")
    if "exposure" in named and not model.loss.has_log_link:
        raise ValueError("--exposure needs a model of counts or costs.")
    return roles | further_columns(model, named.get("exposure"), named.get("offset"), False)


def _read(
    model: FittedModel, file: Path, reading: Options, roles: dict[str, str], found: Findings
) -> tuple[pd.DataFrame, dict[str, pd.Series]]:
    tables, further = [], []
    with file_progress_bar(file.stat().st_size) as bar:
        for rows in read_new_rows(model, file, reading, roles, found):
            tables.append(rows.X)
            further.append(rows.roles)
            bar.update(round(rows.cells.progress * bar.total) - bar.n)
    return pd.concat(tables), {role: pd.concat(each[role] for each in further) for role in roles}


def _complete_rows(
    X: pd.DataFrame, columns: dict[str, pd.Series], notes: list[str]
) -> tuple[pd.DataFrame, dict[str, pd.Series]]:
    """As in the fit, rows with no target, event or group are left out."""
    if "target" in columns and columns["target"].isna().all():
        notes.append(f"{columns['target'].name!r} is empty, so only drift is reviewed.")
        columns = {role: columns[role] for role in ("sample_weight", "groups") if role in columns}
    if "event" in columns:
        check_blanks(columns["event"], columns["target"])
    for role in ("target", "event", "groups"):
        if role not in columns or (is_known := columns[role].notna().to_numpy()).all():
            continue
        name, n_unknown = columns[role].name, (~is_known).sum()
        if not is_known.any():
            raise ValueError(f"The column {name!r} ({role}) is empty.")
        notes.append(f"Rows with no {name!r} were left out: {n_unknown:,}.")
        X, columns = X[is_known], {key: column[is_known] for key, column in columns.items()}
    return X, columns
