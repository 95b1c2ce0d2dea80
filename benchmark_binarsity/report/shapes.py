"""A fitted model's terms as plain data, from which Matplotlib and Plotly draw the same figures."""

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
    # The step functions share one scale, so that a faint effect looks faint.
    steps = [shape for shape in found if shape["type"] == "steps"]
    values = [0.0, *(value for each in steps for value in (*each["effects"], each["missing"] or 0))]
    margin = 0.06 * (max(values) - min(values)) or 1.0
    for shape in steps:
        shape["range"] = [min(values) - margin, max(values) + margin]
    return sorted(found, key=lambda shape: -shape["strength"])


def strongest_shapes(estimator: Any) -> list[Shape]:
    """What a report has room for. With more than two classes, those of the last."""
    used = [shape for shape in shapes(estimator, -1) if shape["strength"] > 0]
    pairs = [shape for shape in used if shape["type"] == "grid"]
    return [shape for shape in used if shape["type"] != "grid"][:12] + pairs[:3]


def _named(name: str, effects: np.ndarray, counts: np.ndarray) -> Shape:
    return {"name": name, "strength": float(np.sqrt(np.average(effects**2, weights=counts)))}


def _short(label: str) -> str:
    return label if len(label) <= MAX_LABEL else label[: MAX_LABEL - 1] + "…"


def _steps(feature: Feature, effects: np.ndarray, counts: np.ndarray) -> Shape:
    edges, n_bins = feature.edges, feature.n_bins
    # The end bins are unbounded, so they are drawn a little beyond the outer edges.
    margin = max(edges[-1] - edges[0], 0) / min(len(edges) - 1, 20)
    bounds = np.concatenate([[edges[0] - margin], edges, [edges[-1] + margin]])
    bars = np.linspace(bounds[0], bounds[-1], min(DENSITY_BARS, n_bins) + 1)
    density = np.diff(np.interp(bars, bounds, np.append(0, counts[:n_bins].cumsum())))
    firsts = np.flatnonzero(np.diff(effects[:n_bins], prepend=np.nan))
    return {
        "type": "steps",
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
    kept = np.sort(np.argsort(-sizes, kind="stable")[:MAX_BARS])
    return {
        "type": "bars",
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
        "axes": [feature.name for feature in features],
        "labels": [
            [_short(describe(f, r)) for r in s] for f, s in zip(features, sides, strict=True)
        ],
        "effects": pair.effects[np.ix_(*cells)].tolist(),
    }
