"""A fitted model's terms as plain data, from which Matplotlib and Plotly draw the same figures."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ..models.binning import Feature
from ..models.effects import pair_name, pair_regions, seen_regions
from ..models.model import PairEffect
from ..models.regions import describe

Shape = dict[str, Any]

MAX_BARS = 20
MAX_LABEL = 28
DENSITY_BARS = 40
# An end bin this many times as wide as all the others together holds a code such as −999999.
FAR_OUT = 10


def shapes(estimator: Any, output: int = 0) -> list[Shape]:
    """One for each feature and pair, by the spread of its effect over the rows, largest first."""
    check_is_fitted(estimator, "_models")
    binning, counts, model = estimator._binning, estimator._counts, estimator._models[output]
    found = []
    for index, feature in enumerate(binning.features):
        effects, sizes = model.effects[binning.span(index)], counts[binning.span(index)]
        draw = _bars if feature.has_levels or len(feature.edges) < 2 else _steps
        found.append(_named(feature.name, effects, sizes) | draw(feature, effects, sizes))
    for pair in model.pairs:
        name = _named(pair_name(binning, pair), pair.effects, pair.counts)
        found.append(name | _grid(estimator, pair))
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
    return [shape for shape in used if shape["type"] != "grid"][:12] + pairs[:3]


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


def _steps(feature: Feature, effects: np.ndarray, counts: np.ndarray) -> Shape:
    edges, notes = _drawn_edges(feature)
    n_bins = feature.n_bins
    # The end bins are unbounded, so they are drawn a little beyond the outer edges.
    margin = max(edges[-1] - edges[0], 0) / min(len(edges) - 1, 20)
    bounds = np.concatenate([[edges[0] - margin], edges, [edges[-1] + margin]])
    bars = np.linspace(bounds[0], bounds[-1], min(DENSITY_BARS, n_bins) + 1)
    density = np.diff(np.interp(bars, bounds, np.append(0, counts[:n_bins].cumsum())))
    firsts = np.flatnonzero(np.diff(effects[:n_bins], prepend=np.nan))
    return {
        "type": "steps",
        "axis": "; ".join(notes),
        "is_date": feature.kind == "date",
        "bounds": np.append(bounds[firsts], bounds[-1]).tolist(),
        "effects": effects[firsts].tolist(),
        "bars": bars.tolist(),
        "density": (density / density.max()).tolist(),
        "missing": float(effects[n_bins]) if counts[n_bins] else None,
    }


def _bars(feature: Feature, effects: np.ndarray, counts: np.ndarray) -> Shape:
    regions = seen_regions(feature, effects, counts)
    sizes = np.array([counts[region.codes].sum() for region in regions])
    weights = sizes * effects[[region.codes[0] for region in regions]] ** 2
    kept = np.sort(np.argsort(-weights, kind="stable")[:MAX_BARS])
    n_hidden = len(regions) - len(kept)
    return {
        "type": "bars",
        "axis": f"effect ({n_hidden} weaker groups not shown)" if n_hidden else "effect",
        "labels": [_short(describe(feature, regions[k])) for k in kept],
        "effects": [float(effects[regions[k].codes[0]]) for k in kept],
        "shares": (sizes[kept] / sizes.sum()).tolist(),
    }


def _grid(estimator: Any, pair: PairEffect) -> Shape:
    features = [estimator._binning.features[index] for index in pair.features]
    sides = pair_regions(estimator._binning, estimator._counts, pair)
    cells = [[cell[r.codes[0]] for r in side] for cell, side in zip(pair.cells, sides, strict=True)]
    return {
        "type": "grid",
        "is_ordered": [feature.is_ordered for feature in features],
        "axes": [feature.name for feature in features],
        "labels": [
            [_short(describe(f, r)) for r in s] for f, s in zip(features, sides, strict=True)
        ],
        "effects": pair.effects[np.ix_(*cells)].tolist(),
    }


def grid_ticks(shape: Shape, side: int, n_ticks: int) -> tuple[list[int], list[str]]:
    """A few labels tell the rest of an ordered side. Unordered levels need one each."""
    labels = shape["labels"][side]
    spread = np.linspace(0, len(labels) - 1, n_ticks if shape["is_ordered"][side] else len(labels))
    ticks = np.unique(spread.round().astype(int)).tolist()
    return ticks, [labels[tick] for tick in ticks]
