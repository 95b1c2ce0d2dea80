"""Cut-points that the user sets: read in their column's units, and checked against the rows."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..bins.regions import Region, describe, format_edge
from ..columns.table import NO_ZONE, ColumnKind, read_table_as, select_columns
from ..fitted.model import FittedModel
from .rows import Rows
from .training import Binned

_VERBS = {1: "rise", -1: "fall"}


def read_cuts(given: Any, rows: Rows) -> dict[int, np.ndarray]:
    """Each named column's edges."""
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise ValueError(f"cuts must map columns to their cut-points, not {given!r}.")
    table = rows.table
    indices = select_columns(given, table.names, "cuts")
    return {
        index: _edges(points, table.names[index], table.kinds[index], table.zones.get(index))
        for index, points in zip(indices, given.values(), strict=True)
    }


def _edges(points: Any, name: str, kind: ColumnKind, zone: str | None) -> np.ndarray:
    if kind in ("levels", "ranks"):
        raise ValueError(f"cuts names {name!r}, which holds categories and not numbers or dates.")
    column = pd.Series(list(points) if pd.api.types.is_list_like(points) else [points])
    try:
        if pd.api.types.infer_dtype(column) == "string" and kind == "date":
            column = column.map(lambda text: pd.to_datetime(text, format="ISO8601"))
        elif pd.api.types.infer_dtype(column) == "string" and kind == "duration":
            column = pd.to_timedelta(column)
        elif column.dtype == np.float32:  # as they were written, and not as they were rounded
            column = pd.Series([float(p if p.is_integer() else str(p)) for p in column.to_numpy()])
        read = read_table_as(column.to_frame(), [name], [kind])
        edges = read.numbers(0).astype(float)
    except (ValueError, TypeError) as error:
        wanted = "dates, such as '2024-01-31'" if kind == "date" else f"{kind}s"
        raise ValueError(f"The cuts of {name!r} must be {wanted}, not {points!r}.") from error
    if not np.isfinite(edges).all() or len(np.unique(edges)) < len(edges):
        raise ValueError(f"The cuts of {name!r} must be finite and distinct, not {points!r}.")
    if read.zones.get(0) == NO_ZONE and zone and zone != "UTC":
        warnings.warn(
            f"The cuts of {name!r} have no time zone and are read as UTC, but the column is in "
            f"{zone}. Give them an offset, as in '2024-01-31T00:00+01:00'.",
            stacklevel=2,
        )
    return np.sort(edges)


def check_regions(binned: Binned) -> None:
    """Given cuts are not penalised, so each region needs rows that determine its effect."""
    for index in binned.settings.cuts:
        feature, codes = binned.binning.features[index], binned.codes.column(index)
        for code in range(feature.n_bins):
            if problem := _why_no_effect(binned.rows, codes == code):
                region = describe(feature, Region(np.array([code])))
                raise ValueError(
                    f"In the cuts of {feature.name!r}, the region {region} has {problem}, so it "
                    "has no finite effect. Drop one of its cuts."
                )


def warn_of_closed_cuts(model: FittedModel, directions: np.ndarray) -> None:
    """Where the rows go against a monotone constraint, the regions beside a cut share an effect."""
    for index in np.flatnonzero(directions).tolist():
        feature, output = model.binning.features[index], model.outputs[0]
        if not feature.has_given_cuts:
            continue
        is_open = np.diff(output.effects[model.binning.span(index)][: feature.n_bins]) != 0
        for pair in output.pairs:
            if index in pair.features:
                is_open |= np.diff(pair.cells[pair.features.index(index)][: feature.n_bins]) != 0
        if not is_open.all():
            closed = ", ".join(format_edge(feature, edge) for edge in feature.edges[~is_open])
            warnings.warn(
                f"The effect of {feature.name!r} does not change at {closed}, though cuts asks for "
                f"that: the rows go against its constraint to {_VERBS[directions[index]]} there. "
                "Drop the cut or the constraint, or list a code in special_values.",
                stacklevel=2,
            )


def _why_no_effect(rows: Rows, is_inside: np.ndarray) -> str:
    if not is_inside.any():
        return "no training row"
    # Among many classes, a region seldom has them all. An absent one gets a very low score.
    loss = rows.loss
    if rows.n_outputs > 1 or loss.degenerate_intercept(rows.target(0)[is_inside], None) is None:
        return ""
    if rows.classes is not None:
        return "only one class"
    return "only zeros" if loss.has_log_link else "no event"
