"""A fitted model's terms as plain data, from which Matplotlib and Plotly draw the same figures."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..models.base import fitted_model
from ..models.bins.binning import Feature
from ..models.bins.regions import Region, describe, fuse
from ..models.fitted.effects import pair_name, pair_regions, seen_regions
from ..models.fitted.model import FittedModel
from ..models.fitted.output import PairEffect

Shape = dict[str, Any]

MAX_BARS = 20
MAX_LABEL = 28
MAX_NAMED_LEVELS = 200
MAX_LISTED_JUMPS = 100
DENSITY_BARS = 40
# An end bin this many times as wide as all the others together holds a code such as −999999.
FAR_OUT = 10
# A column is drawn bin by bin if four fifths of its bins would get less than this of the axis.
CROWDED = 0.3
N_TICKS, MAX_SLANTED_TICKS = 6, 16


def shapes(estimator: Any, output: int = 0) -> list[Shape]:
    """One for each feature and pair, by the spread of its effect over the rows, largest first."""
    fitted = fitted_model(estimator)
    binning, counts, model = fitted.binning, fitted.counts, fitted.outputs[output]
    found = []
    for index, feature in enumerate(binning.features):
        effects, sizes = model.effects[binning.span(index)], counts[binning.span(index)]
        draw = _bars if feature.has_levels or len(feature.edges) < 2 else _steps
        found.append(_named(feature.name, effects, sizes) | draw(feature, effects, sizes))
    for pair in model.pairs:
        name = _named(pair_name(binning, pair), pair.effects, pair.counts)
        found.append(name | _grid(fitted, pair))
    # The features share one scale, so that a faint effect looks faint.
    mains = found[: len(binning.features)]
    values = [0.0, *(v for each in mains for v in (*each["effects"], each.get("missing") or 0))]
    margin = 0.06 * (max(values) - min(values)) or 1.0
    for shape in mains:
        shape["range"] = [min(values) - margin, max(values) + margin]
    return sorted(found, key=lambda shape: -shape["strength"])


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
    pairs = [shape for shape in used if shape["type"] == "grid"]
    drawn = [shape for shape in used if shape["type"] != "grid"][:12] + pairs[:3]
    if lines := whole_table(estimator, classes):
        drawn.append({"type": "table", "lines": lines, "class": "".join(classes[1:])})
    return drawn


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
            effects, counts = (
                each[model.binning.span(index)] for each in (output.effects, model.counts)
            )
            for region in seen_regions(feature, effects, counts) if effects.any() else ():
                share = counts[region.codes].sum() / n_rows
                lines.append(
                    [
                        feature.name + whose,
                        _full_name(feature, region),
                        effects[region.codes[0]],
                        share,
                    ]
                )
    return lines


def _named(name: str, effects: np.ndarray, counts: np.ndarray) -> Shape:
    return {"name": name, "strength": float(np.sqrt(np.average(effects**2, weights=counts)))}


def _short(label: str) -> str:
    return label if len(label) <= MAX_LABEL else label[: MAX_LABEL - 1] + "…"


def _drawn_edges(feature: Feature) -> tuple[np.ndarray, list[str]]:
    """The edges in the axis's unit, with an outer one that is far out drawn near the rest."""
    edges, notes = feature.edges.copy(), []
    if feature.kind == "duration":
        edges, notes = edges / 86_400, ["days"]
    if len(edges) >= 8:
        width = edges[-3] - edges[2]
        for name, outer, inner in ("left", [1, 0], 2), ("right", [-2, -1], -3):
            gaps = np.diff(edges[[inner, *outer]])
            if (is_far := np.abs(gaps) > FAR_OUT * width).any():
                gaps[is_far] = np.sign(gaps[is_far]) * width / 20
                edges[outer] = edges[inner] + gaps.cumsum()
                notes.append(f"{name} end not to scale")
    return edges, notes


def _is_skewed(edges: np.ndarray) -> bool:
    widths = np.sort(np.diff(edges))
    return len(widths) >= 5 and widths[: len(widths) * 4 // 5].sum() < CROWDED * widths.sum()


def axis_places(estimator: Any, term: str, values: np.ndarray) -> np.ndarray:
    """Where values of a feature lie on the axis of its steps."""
    feature = next(f for f in fitted_model(estimator).binning.features if f.name == term)
    return np.interp(values, feature.edges, _axis(feature)[0])


def _axis(feature: Feature) -> tuple[np.ndarray, list[str], list[tuple[int, str]]]:
    """The edges' places, notes on the scale, and ticks if it is not the feature's own."""
    edges, notes = _drawn_edges(feature)
    ticks = []
    if feature.kind == "number" and _is_skewed(edges):
        edges, notes = (
            np.arange(len(edges), dtype=float),
            ["not to scale: each bin is equally wide"],
        )
        places = np.unique(np.linspace(0, len(edges) - 1, N_TICKS).round().astype(int))
        ticks = [(int(k), _round_edge(feature.edges[k])) for k in places]
    return edges, notes, ticks


def _steps(feature: Feature, effects: np.ndarray, counts: np.ndarray) -> Shape:
    (edges, notes, ticks), n_bins = _axis(feature), feature.n_bins
    # The end bins are unbounded, so their steps are drawn a little beyond the outer edges.
    margin = (edges[-1] - edges[0]) / 25
    bounds = np.concatenate([[edges[0] - margin], edges, [edges[-1] + margin]])
    inner = np.linspace(edges[0], edges[-1], min(DENSITY_BARS, n_bins - 2) + 1)
    shares = np.diff(np.interp(inner, edges, counts[: n_bins - 1].cumsum()))
    density = np.concatenate([counts[:1], shares, counts[n_bins - 1 : n_bins]])
    low, high = bounds[[0, -1]] if ticks else _outer_rows(edges, margin)
    bars = np.concatenate([[low], inner, [high]])
    regions = fuse(feature, effects)[:-1]
    firsts = [region.codes[0] for region in regions]
    if ticks and 1 < len(firsts) <= N_TICKS + 1:  # on such an axis, a cut's value cannot be guessed
        ticks = _ticks_at_cuts(feature, [int(first) - 1 for first in firsts[1:]], ticks)
    return {
        "type": "steps",
        "axis": "; ".join(notes),
        "is_date": feature.kind == "date",
        "ticks": ticks,
        "bounds": np.append(bounds[firsts], bounds[-1]).tolist(),
        "effects": effects[firsts].tolist(),
        "regions": [describe(feature, region) for region in regions],
        "bars": bars.tolist(),
        "density": (density / density.max()).tolist(),
        "missing": float(effects[n_bins]) if counts[n_bins] else None,
    }


def _ticks_at_cuts(
    feature: Feature, cuts: list[int], others: list[tuple[int, str]]
) -> list[tuple[int, str]]:
    """The cuts first, and then the others, as far as their slanted labels have room."""
    kept: list[int] = []
    for place in [*cuts, *(place for place, _ in others)]:
        if all(abs(place - each) > len(feature.edges) / MAX_SLANTED_TICKS for each in kept):
            kept.append(place)
    return [(place, _round_edge(feature.edges[place])) for place in sorted(kept)]


def _outer_rows(edges: np.ndarray, margin: float) -> tuple[float, float]:
    """How far out to draw the end bins' rows, whose extent the model does not keep.

    An edge lies midway between two values, so half a bin further out is still among the data.
    """
    low = edges[0] - min((edges[1] - edges[0]) / 2, margin)
    high = edges[-1] + min((edges[-1] - edges[-2]) / 2, margin)
    return max(low, 0.0) if edges[0] >= 0 else low, min(high, 0.0) if edges[-1] < 0 else high


def _round_edge(edge: float) -> str:
    return f"{edge:,.0f}" if 1000 <= abs(edge) < 1e7 else f"{edge:.3g}"


def _label(feature: Feature, region: Region) -> str:
    """As many of a group's levels as there is room for, and a count of the rest."""
    levels = [str(level) for level in region.levels(feature) or ()]
    if len(levels) < 2:
        return _short(describe(feature, region)) if levels else describe(feature, region)
    n_fitting = int(np.searchsorted(np.cumsum([len(level) + 2 for level in levels]), MAX_LABEL))
    shown = levels[: max(n_fitting, 1)]
    rest = f" + {len(levels) - len(shown)} more" if len(shown) < len(levels) else ""
    return _short(", ".join(shown)) + rest


def _mark(feature: Feature, region: Region) -> str:
    """A region's name on an axis, where an interval's two ends would take too much room."""
    lower, upper = region.bounds(feature)
    if feature.kind != "number" or np.isnan(lower) or np.isinf([lower, upper]).all():
        return _label(feature, region)
    if np.isinf(lower) or np.isinf(upper):
        return f"≤ {_round_edge(upper)}" if np.isinf(lower) else f"> {_round_edge(lower)}"
    return _round_edge((lower + upper) / 2)


def _full_name(feature: Feature, region: Region) -> str:
    if (levels := region.levels(feature)) is None:
        return describe(feature, region)
    rest = len(levels) - MAX_NAMED_LEVELS
    return ", ".join(map(str, levels[:MAX_NAMED_LEVELS])) + (
        f" and {rest} more" if rest > 0 else ""
    )


def _bars(feature: Feature, effects: np.ndarray, counts: np.ndarray) -> Shape:
    regions = seen_regions(feature, effects, counts)
    sizes = np.array([counts[region.codes].sum() for region in regions])
    weights = sizes * effects[[region.codes[0] for region in regions]] ** 2
    kept = np.sort(np.argsort(-weights, kind="stable")[:MAX_BARS])
    n_hidden = len(regions) - len(kept)
    labels, names = ([name(feature, regions[k]) for k in kept] for name in (_label, _full_name))
    return {
        "type": "bars",
        "axis": f"effect ({n_hidden} weaker groups not shown)" if n_hidden else "effect",
        "labels": labels,
        "regions": names,
        "described": [describe(feature, regions[k]) for k in kept],
        "groups": [
            (label, name) for label, name in zip(labels, names, strict=True) if label != name
        ],
        "effects": [float(effects[regions[k].codes[0]]) for k in kept],
        "shares": (sizes[kept] / sizes.sum()).tolist(),
    }


def _grid(model: FittedModel, pair: PairEffect) -> Shape:
    features = [model.binning.features[index] for index in pair.features]
    sides = pair_regions(model.binning, model.counts, pair)
    cells = [[cell[r.codes[0]] for r in side] for cell, side in zip(pair.cells, sides, strict=True)]
    return {
        "type": "grid",
        "is_ordered": [feature.is_ordered for feature in features],
        "axes": [feature.name for feature in features],
        "labels": [[_label(f, r) for r in s] for f, s in zip(features, sides, strict=True)],
        "marks": [[_mark(f, r) for r in s] for f, s in zip(features, sides, strict=True)],
        "effects": pair.effects[np.ix_(*cells)].tolist(),
    }


def grid_ticks(shape: Shape, side: int, n_ticks: int) -> tuple[list[int], list[str]]:
    """A few labels tell the rest of an ordered side. Unordered levels need one each."""
    labels = (shape.get("marks") or shape["labels"])[side]
    spread = np.linspace(0, len(labels) - 1, n_ticks if shape["is_ordered"][side] else len(labels))
    ticks = np.unique(spread.round().astype(int)).tolist()
    return ticks, [labels[tick] for tick in ticks]
