"""A fitted model as JSON's lists and objects. docs/model-format.md describes them."""

from collections.abc import Iterable
from dataclasses import asdict, replace
from typing import Any, get_args

import numpy as np

from ...core.losses import Logistic, Loss, Softmax
from ..bins.binning import Binning, Feature
from ..columns.table import ColumnKind
from .adjustment import Adjustment, Change
from .baseline import Baseline
from .model import FittedModel
from .output import Output, PairEffect

# What a reader of version 1 knows of a feature. It would refuse any other key beside these.
_FEATURE_KEYS = ("name", "kind", "edges", "levels", "stand_ins")
# All that an adjustment can change.
_ADJUSTED_KEYS = ("outputs", "totals", "baseline")


def to_json(model: FittedModel) -> dict[str, Any]:
    """Arrays are left as they are, for the encoder."""
    binning = model.binning
    spans = [binning.span(index) for index in range(len(binning.features))]
    special = {feature.name: feature.special for feature in binning.features if feature.special}
    return {
        "classes": model.classes,
        **({"joint": True} if isinstance(model.loss, Softmax) else {}),
        **({} if model.baseline is None else {"baseline": vars(model.baseline)}),
        "needs": ["exposure"] * model.has_exposure + ["offset"] * model.needs_offset,
        "source": model.source,
        "alpha": model.alpha,
        "interaction_alpha": finite_or_none(model.pair_alpha),
        "features": [
            {key: getattr(feature, key) for key in _FEATURE_KEYS} | {"counts": model.counts[span]}
            for feature, span in zip(binning.features, spans, strict=True)
        ],
        "given_cuts": [feature.name for feature in binning.features if feature.has_given_cuts],
        **({"special_values": special} if special else {}),
        "zones": {each.name: each.zone for each in binning.features if each.zone is not None},
        "outputs": [
            _without_totals(output)
            | {"effects": [output.effects[span] for span in spans]}
            | {"pairs": [_without_totals(pair) for pair in output.pairs]}
            for output in model.outputs
        ],
        # Totals are not stored inside the outputs, where a reader of version 1 would refuse them.
        "totals": [[each.totals, *(pair.totals for pair in each.pairs)] for each in model.outputs],
        **_adjustments_to_json(model),
    }


def _adjustments_to_json(model: FittedModel) -> dict[str, Any]:
    if model.unadjusted is None:
        return {}
    original = to_json(model.unadjusted)
    return {
        "adjustments": [asdict(each) for each in model.adjustments],
        "bases": model.bases,
        "unadjusted": {key: original[key] for key in _ADJUSTED_KEYS if key in original},
    }


def _without_totals(part: Output | PairEffect) -> dict[str, Any]:
    return {name: value for name, value in vars(part).items() if name != "totals"}


def _with_totals(output: Output, totals: list[Any]) -> Output:
    def restored(part: Any, values: Any) -> Any:
        if values is None:
            return part
        numbers = _numbers(values, part.effects.ndim + 1)
        _require(numbers.shape == (3, *part.effects.shape), "totals do not match their bins")
        return replace(part, totals=numbers)

    pairs = [restored(*each) for each in zip(output.pairs, totals[1:], strict=True)]
    return replace(restored(output, totals[0]), pairs=pairs)


def from_json(content: dict[str, Any], loss: Loss) -> FittedModel:
    model = _model(content, loss)
    if "adjustments" not in content:
        return model
    shared = {key: value for key, value in content.items() if key not in _ADJUSTED_KEYS}
    original = _model(shared | content["unadjusted"], loss)
    sizes, original_sizes = _term_sizes(model), _term_sizes(original)
    _require(sizes == original_sizes, "the unadjusted model has other terms")
    bases = tuple(tuple(own) for own in content["bases"])
    for own, of_terms in zip(bases, sizes, strict=True):
        are_inside = all(map(_is_below, own, of_terms.values()))
        _require(len(own) == len(of_terms) and are_inside, "bases do not match their terms")
    records = tuple(_adjustment(sizes, **entry) for entry in content["adjustments"])
    _require(records, "the list of adjustments is empty")
    return replace(model, adjustments=records, unadjusted=original, bases=bases)


def _term_sizes(model: FittedModel) -> list[dict[tuple[int, ...], int]]:
    """For each output, the number of each term's codes, by the term's features."""
    own = {(index,): each.n_codes for index, each in enumerate(model.binning.features)}
    return [
        own | {pair.features: pair.effects.size for pair in output.pairs}  # type: ignore[misc]
        for output in model.outputs
    ]


def _is_below(code: Any, size: int) -> bool:
    return type(code) is int and 0 <= code < size


def _adjustment(sizes: list[dict[tuple[int, ...], int]], changes: Any, **fields: Any) -> Adjustment:
    def frozen(entry: dict[str, Any]) -> dict[str, Any]:
        return {key: tuple(each) if type(each) is list else each for key, each in entry.items()}

    record = Adjustment(tuple(Change(**frozen(entry)) for entry in changes), **frozen(fields))
    _numbers([record.deviance_before, record.deviance_after, record.n_rows, *record.shifts], 1)
    _require(len(record.shifts) == len(sizes), "an adjustment's shifts do not match the outputs")
    for change in record.changes:
        _numbers([change.before, change.after, change.effect_before, change.effect_after], 1)
        size = _is_below(change.output, len(sizes)) and sizes[change.output].get(change.features, 0)
        are_inside = all(_is_below(code, size) for code in change.codes)
        _require(change.codes and are_inside, "a change does not match its term")
    return record


def _model(content: dict[str, Any], loss: Loss) -> FittedModel:
    binning = _binning(content)
    counts = _per_code(binning, [entry["counts"] for entry in content["features"]])
    _require((counts >= 0).all(), "a count is negative")
    outputs = tuple(_output(binning, **entry) for entry in content["outputs"])
    if "totals" in content:
        outputs = tuple(
            _with_totals(*each) for each in zip(outputs, content["totals"], strict=True)
        )
    classes = _classes(content["classes"], loss)
    n_outputs = 1 if classes is None or len(classes) == 2 else len(classes)
    _require(len(outputs) == n_outputs, "outputs do not match classes")
    if "joint" in content:
        _require(content["joint"] is True and n_outputs > 1, "joint needs more than two classes")
        loss = Softmax()
    strength = content["interaction_alpha"]
    alphas = float(content["alpha"]), np.inf if strength is None else float(strength)
    needs = content.get("needs", [])
    _require(_is_list_among(needs, ["exposure", "offset"]), f"unknown needs {needs!r}")
    _require(loss.has_log_link or "exposure" not in needs, "its loss takes no exposure")
    flags = "exposure" in needs, "offset" in needs
    source = content.get("source")
    _require(source is None or isinstance(source, dict), "source is not an object")
    model = FittedModel(binning, counts, outputs, loss, classes, *alphas, *flags, source)
    _require(
        ("baseline" in content) == loss.needs_all_rows,
        "only a survival model has a baseline, and each needs one",
    )
    return (
        replace(model, baseline=_baseline(**content["baseline"])) if loss.needs_all_rows else model
    )


def _baseline(times: Any, cumulative_hazard: Any, follow_up: Any) -> Baseline:
    times, hazards, end = _numbers(times, 1), _numbers(cumulative_hazard, 1), _numbers(follow_up, 0)
    _require(0 < len(times) == len(hazards), "the baseline's hazards do not match its times")
    is_ordered = (np.diff(times) > 0).all() and times[0] >= 0 and times[-1] <= end
    _require(is_ordered and (np.diff(hazards, prepend=0) >= 0).all(), "the baseline does not rise")
    return Baseline(times, hazards, float(end))


def finite_or_none(values: Any) -> Any:
    return np.where(np.isfinite(values), values, np.array(None)).tolist()


def _require(condition: Any, problem: str) -> None:
    """Kernels do not check their indices, so whatever they will index is checked here."""
    if not condition:
        raise ValueError(problem)


def _numbers(values: Any, ndim: int) -> np.ndarray:
    numbers = np.array(values)
    is_numeric = numbers.dtype.kind in "iuf" and numbers.ndim == ndim
    _require(is_numeric and np.isfinite(numbers).all(), "a number is missing")
    return numbers.astype(float)


def _is_list_among(values: Any, allowed: Iterable[str]) -> bool:
    return isinstance(values, list) and set(values) <= set(allowed)


def _require_labels(labels: Any, what: str) -> None:
    """Levels and classes are distinct, and are all text or all numbers and flags."""
    _require(isinstance(labels, list), f"{what} are not a list")
    are_numbers = all(isinstance(each, int | float) and abs(each) < np.inf for each in labels)
    are_text = all(isinstance(each, str) for each in labels)
    _require(are_numbers or are_text, f"{what} are neither all text nor all numbers")
    _require(len(set(labels)) == len(labels), f"one of {what} comes twice")


def _classes(labels: Any, loss: Loss) -> np.ndarray | None:
    if not isinstance(loss, Logistic):
        _require(labels is None, "a regressor has classes")
        return None
    _require_labels(labels, "the classes")
    _require(len(labels) > 1, "a classifier has fewer than two classes")
    return np.array(labels, dtype=object if isinstance(labels[0], str) else None)


def _binning(content: dict[str, Any]) -> Binning:
    features = [_feature(**entry) for entry in content["features"]]
    names = [feature.name for feature in features]
    _require(names and all(isinstance(name, str) for name in names), "features lack their names")
    _require_labels(names, "the features")
    given, zones = content.get("given_cuts", []), content.get("zones", {})
    _require(_is_list_among(given, names), "given_cuts does not name features")
    are_text = all(isinstance(zone, str) for zone in zones.values())
    _require(are_text and zones.keys() <= set(names), "zones does not give features' zones")
    special = content.get("special_values", {})
    _require(special.keys() <= set(names), "special_values does not name features")
    features = [_with_special(f, special[f.name]) if f.name in special else f for f in features]
    return Binning(
        [replace(f, has_given_cuts=f.name in given, zone=zones.get(f.name)) for f in features]
    )


def _with_special(feature: Feature, values: Any) -> Feature:
    codes = _numbers(values, 1)
    is_valid = feature.kind == "number" and (np.diff(codes) > 0).all()
    _require(is_valid, f"the special values of {feature.name!r} do not suit it")
    return replace(feature, special=tuple(codes.tolist()), is_empty=False)


def _feature(
    name: str, kind: ColumnKind, edges: Any, levels: Any, stand_ins: Any, counts: Any
) -> Feature:
    _require(kind in get_args(ColumnKind), f"unknown kind {kind!r}")
    _require_labels(levels + [level for level, _ in stand_ins], f"the levels of {name!r}")
    are_codes = all(type(code) is int and 0 <= code < len(levels) for _, code in stand_ins)
    _require(are_codes, "a stand-in has no level")
    feature = Feature(name, kind, _numbers(edges, 1), levels, list(dict(stand_ins).items()))
    _require(not (edges if feature.has_levels else levels), f"{name!r} does not suit its kind")
    _require((np.diff(feature.edges) > 0).all(), f"the edges of {name!r} do not increase")
    return replace(feature, is_empty=not (feature.has_levels or edges or counts[0]))


def _per_code(binning: Binning, lists: Any) -> np.ndarray:
    sizes = [feature.n_codes for feature in binning.features]
    _require([len(values) for values in lists] == sizes, "values do not match their bins")
    return np.concatenate([_numbers(values, 1) for values in lists])


def _output(binning: Binning, intercept: Any, effects: Any, pairs: Any, **summary: Any) -> Output:
    _require(isinstance(pairs, list), "pairs are not a list")
    _require(all(type(value) in (int, float) for value in summary.values()), "a number is missing")
    restored = [_pair(binning, **entry) for entry in pairs]
    return Output(float(_numbers(intercept, 0)), _per_code(binning, effects), restored, **summary)


def _pair(binning: Binning, features: Any, cells: Any, effects: Any, counts: Any) -> PairEffect:
    first, second = (np.array(side) for side in cells)
    pair = PairEffect(tuple(features), (first, second), _numbers(effects, 2), _numbers(counts, 2))
    is_grid = pair.counts.shape == pair.effects.shape and (pair.counts >= 0).all()
    _require(is_grid, "a pair's counts do not match its effects")
    _require(len(set(features)) == 2, "a pair does not have two features")
    for index, side, size in zip(features, pair.cells, pair.effects.shape, strict=True):
        fits = index >= 0 and side.shape == (binning.features[index].n_codes,)
        is_inside = side.dtype == np.int64 and side.min() >= 0 and side.max() < size
        _require(fits and is_inside, "a pair does not match its bins")
    return pair
