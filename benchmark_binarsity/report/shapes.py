"""The one description of each term's picture, from which every drawing of it is made.

A shape is plain data: "steps" for a number, "bars" for levels, or a "grid" for a pair. Its effects
are against the term's average. Result files keep shapes, so a drawing of stored ones has to do
without the keys that earlier versions lacked.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy import ndimage

from ..models.base import fitted_model
from ..models.bins.binning import Feature
from ..models.bins.regions import Region, describe, fuse
from ..models.fitted.effects import pair_name, pair_regions, seen_regions
from ..models.fitted.model import FittedModel
from ..models.fitted.output import Output, PairEffect
from .region_names import brief_name, full_name, label, mark, plain_name
from .steps_axis import steps_axis

Shape = dict[str, Any]
# Further columns, such as the intervals' ends, with a value for each line of `effects()`.
LineColumns = Mapping[str, np.ndarray]

MAX_BARS = 20
MAX_LISTED_JUMPS = 100
# A region is marked as thin below this many rows, the usual rule of thumb for trusting a mean.
FEW_ROWS = 30
# A smooth curve's bin also rests on the rows of about this many bins on each side. A pair has at
# most a quarter as many cells along a side.
SMOOTHED_BINS, SMOOTHED_CELLS = 4, 1
# With few bins, a neighbour is far away. Only one counts for every this many bins of the column.
BINS_A_NEIGHBOUR = 8
# On its own scale, a feature still gets this share of the common one, so noise never fills a chart.
LEAST_ZOOM = 0.2
# The colours span the effects of this share of the rows, so a few extreme cells do not dull them.
COLOURED_ROWS = 0.98
# A side of a pair with at most this many regions has room to name each one's two ends.
FEW_CELLS = 8


@dataclass(frozen=True)
class Columns:
    """What the training rows tell of a model's columns, beyond what the model records."""

    few_rows: float = FEW_ROWS
    # The lowest value of each feature that holds only whole numbers or whole days.
    whole: Mapping[int, float] = field(default_factory=dict)


def shapes(estimator: Any, output: int = 0, intervals: pd.DataFrame | None = None) -> list[Shape]:
    """One for each feature and pair, by the spread of its effect over the rows, largest first."""
    model = fitted_model(estimator)
    bands = {} if intervals is None else of_output(model, band_ends(model, intervals), output)
    found = output_shapes(model, model.outputs[output], bands, Columns())
    share_scales(found)
    return sorted(found, key=lambda shape: -shape["strength"])


def output_shapes(
    model: FittedModel, output: Output, further: LineColumns, columns: Columns
) -> list[Shape]:
    """The shapes in the model's order, before `share_scales`.

    Each also has a `table` of all its regions, of which a picture may leave some out.
    """
    binning, lines, found = model.binning, _Lines(further), []
    for index, feature in enumerate(binning.features):
        effects, counts = output.effects[binning.span(index)], model.counts[binning.span(index)]
        regions = seen_regions(feature, effects, counts)
        table = _table(model, output, index, regions, columns) | lines.take(len(regions))
        shape = _named(feature.name, [index], effects, counts) | {"table": table}
        if feature.has_levels or len(feature.edges) < 2:
            found.append(shape | _bars(feature, effects, regions, table))
        else:
            found.append(shape | _steps(feature, effects, counts, table, index in columns.whole))
    for pair in output.pairs:
        shape = _named(pair_name(binning, pair), pair.features, pair.effects, pair.counts)
        found.append(shape | _grid(model, pair, lines, columns))
    return found


def band_ends(
    model: FittedModel, intervals: pd.DataFrame, against_base: bool = False
) -> LineColumns:
    """The two ends of each line of `effects()`, on the scale of the link."""
    effects, name = model.effects(), model.loss.comparison if against_base else "effect"
    names = [f"{name}_low", f"{name}_high"]
    if not (
        {"effect", *names} <= set(getattr(intervals, "columns", ()))
        and len(intervals) == len(effects)
        and np.allclose(intervals["effect"], effects["effect"], rtol=1e-6, atol=0)
    ):
        raise ValueError(
            "intervals must be the table that effect_intervals gave for this model, whole "
            "and in its order."
        )
    ends = intervals[names].to_numpy(float)
    if name not in ("effect", "difference"):
        with np.errstate(divide="ignore"):
            ends = np.log(ends)
    return {"low": ends[:, 0], "high": ends[:, 1]}


def of_output(model: FittedModel, columns: LineColumns, number: int) -> LineColumns:
    """One output's part of columns that have a value for every line of the model's `effects()`."""
    if model.classes is None or len(model.outputs) == 1:
        return columns
    is_own = (model.effects()["class"] == model.classes[number]).to_numpy()
    return {name: values[is_own] for name, values in columns.items()}


def against_base(model: FittedModel) -> FittedModel:
    """The same scores, with each term's base region at zero, as in the ratios of `effects()`."""
    bases = iter(model.effects().query("is_base")["effect"])
    outputs = []
    for output in model.outputs:
        of_features = [next(bases) for _ in model.binning.features]
        of_pairs = [next(bases) for _ in output.pairs]
        pairs = zip(output.pairs, of_pairs, strict=True)
        outputs.append(
            replace(
                output,
                intercept=output.intercept + sum(of_features) + sum(of_pairs),
                effects=output.effects - np.repeat(of_features, np.diff(model.binning.starts)),
                pairs=[replace(pair, effects=pair.effects - base) for pair, base in pairs],
            )
        )
    return replace(model, outputs=tuple(outputs))


class _Lines:
    """Hands out one output's further columns, term after term, in the order of `effects()`."""

    def __init__(self, columns: LineColumns) -> None:
        self._columns, self._taken = columns, 0

    def take(self, *size: int) -> dict[str, Any]:
        span = slice(self._taken, self._taken + int(np.prod(size)))
        self._taken = span.stop
        return {name: each[span].reshape(size).tolist() for name, each in self._columns.items()}


def share_scales(found: list[Shape]) -> None:
    """Give the features one range and the pairs one scale of colour, and each its own as well."""
    _share_range([shape for shape in found if shape["type"] != "grid"])
    _share_colours([shape for shape in found if shape["type"] == "grid"])


def _share_range(mains: list[Shape]) -> None:
    """The features share one scale, so that a faint effect looks faint."""
    for shape in mains:
        table = shape["table"]
        # The band of a thin region can be so wide that it would flatten every picture.
        is_solid = ~np.array(table["thin"])
        ends = np.array([table.get(key, table["effects"]) for key in ("low", "high")])[:, is_solid]
        values = [0.0, *table["effects"], *ends[np.isfinite(ends)].tolist()]
        shape["own_range"] = _with_margin(min(values), max(values))
    spans = [shape["own_range"] for shape in mains if shape["strength"]] or [[-1.0, 1.0]]
    shared = [float(np.min(spans)), float(np.max(spans))]
    for shape in mains:
        low, high = shape["own_range"]
        room = max(LEAST_ZOOM * (shared[1] - shared[0]) - (high - low), 0) / 2
        shape["range"], shape["own_range"] = shared, [low - room, high + room]


def _with_margin(low: float, high: float) -> list[float]:
    margin = 0.06 * (high - low) or 1.0
    return [low - margin, high + margin]


def _share_colours(grids: list[Shape]) -> None:
    """The pairs share one scale of colour, from minus its limit to its limit."""
    for shape in grids:
        sizes = np.abs(shape["effects"])
        share = 1.0 if shape["is_rectangles"] else COLOURED_ROWS  # each rectangle was paid for
        most = np.quantile(sizes, share, weights=shape["counts"], method="inverted_cdf")
        shape["own_limit"] = float(most or sizes.max() or 1.0)
    for shape in grids:
        shape["limit"] = max([each["own_limit"] for each in grids if each["strength"]] or [1.0])


def strongest_shapes(estimator: Any, class_names: Sequence[str] = ()) -> list[Shape]:
    """What a report has room for, over all the classes."""
    classes = [
        class_names[k] if class_names else str(k) for k in getattr(estimator, "classes_", ())
    ]
    found: list[Shape]
    if len(classes) <= 2:
        found = [shape | {"class": "".join(classes[1:])} for shape in shapes(estimator)]
    else:
        found = [
            shape | {"name": f"{shape['name']}, for class {name}"}
            for output, name in enumerate(classes)
            for shape in shapes(estimator, output)
        ]
    used = sorted((shape for shape in found if shape["strength"]), key=lambda s: -s["strength"])
    pairs = [shape for shape in used if shape["type"] == "grid"][:3]
    _share_colours(pairs)
    mains = [shape for shape in used if shape["type"] != "grid"][:12]
    mains = [part for shape in mains for part in _with_special_bars(shape)]
    drawn = [{key: each[key] for key in each if key != "table"} for each in mains + pairs]
    if lines := whole_table(estimator, classes):
        drawn.append({"type": "table", "lines": lines, "class": "".join(classes[1:])})
    return drawn


def _with_special_bars(shape: Shape) -> list[Shape]:
    """A report draws a number's special values as bars, after its steps."""
    if not (lines := shape.get("special")):
        return [shape]
    table = shape["table"]
    bars = {
        "type": "bars",
        "name": f"{shape['name']}: special values",
        "axis": "effect",
        "labels": [table["names"][line] for line in lines],
        "effects": [table["effects"][line] for line in lines],
        "shares": [table["counts"][line] / sum(table["counts"]) for line in lines],
    }
    return [shape, {key: shape[key] for key in ("range", "class") if key in shape} | bars]


def whole_table(estimator: Any, classes: list[str]) -> list[list[Any]]:
    """A small model's every effect, as [term, region, effect, share of the rows]; else nothing."""
    model = fitted_model(estimator)
    if getattr(estimator, "max_jumps", None) is None or estimator.binarsity_ > MAX_LISTED_JUMPS:
        return []
    lines, n_rows = [], model.counts[model.binning.span(0)].sum()
    for number, output in enumerate(model.outputs):
        whose = f", for class {classes[number]}" if len(classes) > 2 else ""
        lines.append([f"(intercept){whose}", "", output.intercept, 1.0])
        for index, feature in enumerate(model.binning.features):
            span = model.binning.span(index)
            effects, counts = output.effects[span], model.counts[span]
            for region in seen_regions(feature, effects, counts) if effects.any() else ():
                effect, share = effects[region.codes[0]], counts[region.codes].sum() / n_rows
                lines.append([feature.name + whose, full_name(feature, region), effect, share])
        for pair in output.pairs:
            name = pair_name(model.binning, pair) + whose
            cells = _cell_lines(model, pair)
            lines += [[name, region, effect, count / n_rows] for region, effect, count in cells]
    return lines


def _cell_lines(model: FittedModel, pair: PairEffect) -> list[tuple[str, float, float]]:
    """The name, the effect and the count of each cell that has an effect."""
    sides = [
        [(full_name(model.binning.features[index], r), cells[r.codes[0]]) for r in regions]
        for index, cells, regions in zip(
            pair.features, pair.cells, pair_regions(model.binning, model.counts, pair), strict=True
        )
    ]
    return [
        (f"{first} × {second}", float(pair.effects[row, column]), float(pair.counts[row, column]))
        for (first, row), (second, column) in product(*sides)
        if pair.effects[row, column]
    ]


def _named(name: str, features: Sequence[int], effects: np.ndarray, counts: np.ndarray) -> Shape:
    strength = float(np.sqrt(np.average(effects**2, weights=counts)))
    return {"name": name, "features": [int(index) for index in features], "strength": strength}


def _table(
    model: FittedModel, output: Output, index: int, regions: list[Region], columns: Columns
) -> dict[str, Any]:
    feature, span = model.binning.features[index], model.binning.span(index)

    def summed(values: np.ndarray) -> np.ndarray:
        return np.array([values[span][region.codes].sum() for region in regions])

    counts = summed(model.counts)
    support = _with_neighbours(counts, 0, SMOOTHED_BINS, model, feature, regions)
    table = _side(feature, regions, columns.whole.get(index)) | {
        "effects": [float(output.effects[span][region.codes[0]]) for region in regions],
        "counts": counts.tolist(),
        "thin": (support < columns.few_rows).tolist(),
        "is_ordered": feature.is_ordered,
    }
    if output.totals is not None:
        sizes, observed, fitted = map(summed, output.totals)
        # The mean of a few rows says little, and that of one row would give its target away.
        # An adjusted model's totals are of the rows that it was adjusted on, which may be fewer.
        measured = counts if model.has_exposure else sizes
        divisors = np.where((measured < columns.few_rows) | (sizes == 0), np.nan, sizes)
        table |= {
            "observed": (observed / divisors).tolist(),
            "fitted": (fitted / divisors).tolist(),
        }
        table |= {"exposure": sizes.tolist()} if model.has_exposure else {}
        table |= {"measured": sizes.tolist()} if model.baseline is not None else {}
    return table


def _side(feature: Feature, regions: list[Region], lowest: float | None) -> dict[str, Any]:
    """The regions' names, and the region of each code. A code that no row had may have none."""
    lines = {int(code): line for line, region in enumerate(regions) for code in region.codes}
    return {
        "names": [plain_name(feature, region, lowest) for region in regions],
        "brief_names": [brief_name(feature, region, lowest) for region in regions],
        "has_missing": regions[-1].is_missing(feature),
        "n_apart": _n_apart(feature, regions),
        "line_of_code": [lines.get(code) for code in range(feature.n_codes)],
    }


def _n_apart(feature: Feature, regions: list[Region]) -> int:
    """How many of the last regions hold special or missing values, and so have no neighbours."""
    return sum(region.is_apart(feature) for region in regions)


def _with_neighbours(
    counts: np.ndarray,
    axis: int,
    reach: int,
    model: FittedModel,
    feature: Feature,
    regions: list[Region],
) -> np.ndarray:
    """The rows on which each region's effect rests. Only a smooth curve borrows its neighbours'."""
    if model.family != "smooth" or feature.has_levels:
        return counts
    ordered, apart = np.split(counts, [len(regions) - _n_apart(feature, regions)], axis)
    window = np.ones(2 * min(reach, len(regions) // BINS_A_NEIGHBOUR) + 1)
    return np.concatenate([ndimage.convolve1d(ordered, window, axis, mode="constant"), apart], axis)


def _picked(table: dict[str, Any], lines: Sequence[int | None]) -> dict[str, Any]:
    """Each drawn region's line in the table, whether it is thin, and any band."""
    fills = {"thin": True, "low": np.nan, "high": np.nan}
    return {"lines": list(lines)} | {
        key: [fill if line is None else table[key][line] for line in lines]
        for key, fill in fills.items()
        if key in table
    }


def _steps(
    feature: Feature,
    effects: np.ndarray,
    counts: np.ndarray,
    table: dict[str, Any],
    is_whole: bool,
) -> Shape:
    regions = fuse(feature, effects)[: -len(feature.codes_apart)]
    firsts = [int(region.codes[0]) for region in regions]
    # A region between given edges can be empty. It has an effect, but no line in the table.
    lines = [table["line_of_code"][first] for first in firsts]
    described = {
        "type": "steps",
        "effects": effects[firsts].tolist(),
        "regions": [describe(feature, region) for region in regions],
        "missing": float(effects[feature.n_bins]) if counts[feature.n_bins] else None,
        # The lines of the special values that training had.
        "special": [table["line_of_code"][k] for k in feature.codes_apart[1:] if counts[k]],
    }
    if is_whole and feature.kind == "number" and not (feature.edges % 1).any():
        # A step drawn on a value would not show which side has it.
        feature = replace(feature, edges=feature.edges + 0.5)
    return described | _picked(table, lines) | steps_axis(feature, counts, firsts)


def _bars(
    feature: Feature,
    effects: np.ndarray,
    regions: list[Region],
    table: dict[str, Any],
) -> Shape:
    sizes = np.array(table["counts"])
    weights = sizes * np.square(table["effects"])
    weights[sizes.argmax()] = np.inf  # the largest group is near the average, but has to show
    kept = np.sort(np.argsort(-weights, kind="stable")[:MAX_BARS]).tolist()
    n_hidden = len(regions) - len(kept)
    labels, names = ([name(feature, regions[k]) for k in kept] for name in (label, full_name))
    return _picked(table, kept) | {
        "type": "bars",
        "axis": f"effect ({n_hidden} weaker groups not shown)" if n_hidden else "effect",
        "labels": labels,
        "regions": names,
        "described": [describe(feature, regions[k]) for k in kept],
        "groups": [
            (short, name) for short, name in zip(labels, names, strict=True) if short != name
        ],
        "effects": [float(effects[regions[k].codes[0]]) for k in kept],
        "shares": (sizes[kept] / sizes.sum()).tolist(),
    }


def _grid(model: FittedModel, pair: PairEffect, lines: _Lines, columns: Columns) -> Shape:
    features = [model.binning.features[index] for index in pair.features]
    regions = pair_regions(model.binning, model.counts, pair)
    sides = list(zip(features, regions, map(columns.whole.get, pair.features), strict=True))
    cells = np.ix_(
        *([cell[r.codes[0]] for r in side] for cell, side in zip(pair.cells, regions, strict=True))
    )
    counts = support = pair.counts[cells]
    for axis, (feature, side, _) in enumerate(sides):
        support = _with_neighbours(support, axis, SMOOTHED_CELLS, model, feature, side)
    return lines.take(*counts.shape) | {
        "type": "grid",
        "is_ordered": [feature.is_ordered for feature in features],
        "n_apart": [_n_apart(feature, side) for feature, side, _ in sides],
        "is_rectangles": model.family == "small",
        "axes": [feature.name for feature in features],
        "labels": [[label(feature, r) for r in side] for feature, side, _ in sides],
        "marks": [_marks(*side) for side in sides],
        "table": {"sides": [_side(*side) for side in sides]},
        "effects": pair.effects[cells].tolist(),
        "counts": counts.tolist(),
        "thin": (support < columns.few_rows).tolist(),
    }


def _marks(feature: Feature, regions: list[Region], lowest: float | None) -> list[str]:
    """The middle of a wide region would pass for its only value, so few regions keep their ends."""
    is_few = len(regions) - _n_apart(feature, regions) <= FEW_CELLS
    if is_few and feature.kind == "number":
        return [brief_name(feature, r, lowest) for r in regions if not r.is_apart(feature)] + [
            label(feature, r) for r in regions if r.is_apart(feature)
        ]
    return [mark(feature, region, lowest) for region in regions]


def grid_ticks(shape: Shape, side: int, n_ticks: int) -> tuple[list[int], list[str]]:
    """A few labels tell the rest of an ordered side. Levels and values apart need one each."""
    labels = (shape.get("marks") or shape["labels"])[side]
    n_ordered = (len(labels) - shape.get("n_apart", [0, 0])[side]) * shape["is_ordered"][side]
    # The last ordered label would run into the first of those apart.
    is_alone = n_ordered == len(labels) or n_ordered <= n_ticks
    spread = np.linspace(0, n_ordered - 1, min(n_ticks, n_ordered), endpoint=is_alone)
    ticks = [*np.unique(spread.round().astype(int)).tolist(), *range(n_ordered, len(labels))]
    return ticks, [labels[tick] for tick in ticks]


def is_clear(described: dict[str, Any]) -> np.ndarray:
    """For a grid or a table with bands, whether each band leaves out zero."""
    return (np.array(described["low"]) > 0) | (np.array(described["high"]) < 0)
