"""The page's record: the rules that the model follows, and where it came from."""

from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

from ...models.base import fitted_model
from ...models.columns.table import select_columns
from ...models.fitted.model import FittedModel
from ..wording import listed
from .record import FitRecord, Provenance
from .scale import Scale


def rules(model: FittedModel, record: FitRecord, scale: Scale, few_rows: float) -> dict[str, str]:
    source = model.source or {}
    average = "the term’s average effect" + " at the fit" * bool(model.adjustments)
    if not scale.is_against_base:
        average += f", which is {'×1' if scale.is_ratio else '0'}"
    facts = {
        "Missing values": (
            "Where training rows had missing values in a column, these have an effect of their "
            f"own. Elsewhere, a missing value gets {average}."
        ),
        "Unseen values": (
            f"A level that no training row had gets {average}. A number beyond the training range "
            "gets the effect of the nearest end."
        ),
        **_special_values(model, average),
        **constraints(model, scale),
        "Intervals": _intervals(model, record),
        "Thin data": (
            f"An effect is marked as thin if it rests on fewer than {few_rows:,.4g} rows"
            + (", by weight" if record.weights is not None else "")
            + (", counting its neighbours on a curve." if model.family == "smooth" else ".")
        ),
    }
    if model.family == "small" and any(output.pairs for output in model.outputs):
        facts["Pairs"] = (
            "Each rectangle of a pair counts as two jumps, one for each of its edges. A value that "
            "no training row had gets the pair’s average effect."
        )
    if model.baseline is not None:
        facts |= _of_survival(source, model.baseline.follow_up, record)
    for role in ("exposure", "offset"):
        if source.get(role):
            facts[role.capitalize()] = f"A prediction also needs the column {source[role]}."
    if record.aggregation == "counts":
        facts["Weights"] = f"{source['sample_weight']} counts the observations in each row."
    return facts


def _special_values(model: FittedModel, average: str) -> dict[str, str]:
    if not any(model.binning.features[index].special for index in model.features_in_use()):
        return {}
    return {
        "Special values": (
            "A code that was declared special is not read as an amount. It has an effect of its "
            f"own, or if no training row had it in that column, {average}."
        )
    }


def constraints(model: FittedModel, scale: Scale) -> dict[str, str]:
    """The monotone constraints that hold, as one fact, or none."""
    names = [feature.name for feature in model.binning.features]
    wanted = (model.parameters or {}).get("monotonic_cst")
    if wanted is None:
        return {}
    if not isinstance(wanted, Mapping):
        wanted = dict(zip(names, wanted, strict=True))
    broken = model.adjustments[-1].broken_constraints if model.adjustments else ()
    indices = select_columns(wanted, names, "monotonic_cst")
    held = {
        k: way
        for k, way in zip(indices, wanted.values(), strict=True)
        if way and names[k] not in broken
    }
    parts = [
        f"{verb} as {listed(own, 'or', most=len(own))} rises"
        for sign, verb in [(1, "cannot fall"), (-1, "cannot rise")]
        if (own := [names[index] for index, way in held.items() if way == sign])
    ]
    if not parts:
        return {}
    subject = scale.subjects[0] if len(scale.subjects) == 1 else "each class’s score"
    text = f"With the other columns held fixed, {subject} {', and '.join(parts)}."
    if any(held.keys() & pair.features for output in model.outputs for pair in output.pairs):
        text += " That holds for a column’s own term and its pairs together."
    return {"Monotone constraints": f"{text} Missing and special values are not bound by it."}


def _of_survival(source: dict[str, Any], follow_up: float, record: FitRecord) -> dict[str, str]:
    found = "No column shows a change that is both clear and large, though few events can hide one."
    if record.review is None:
        found = "That was not tested after the adjustment."
    elif any(each.kind == "not_proportional" for each in record.review.warnings):
        found = "The summary names the columns for which it is not."
    return {
        "Time": (
            f"Times are in the unit of the column “{source['target']}”. The model gives no "
            f"survival past time {follow_up:,.6g}, the longest follow-up."
        ),
        "Censoring": (
            f"A row without the event ({source['event']}) counts as free of it up to its time. "
            "The model assumes that, given the columns, the end of a row’s follow-up says nothing "
            "of its risk, and that every row was followed from time 0."
        ),
        "Proportional hazards": (
            f"The model assumes that each hazard ratio is the same at all times. {found}"
        ),
    }


def _intervals(model: FittedModel, record: FitRecord) -> str:
    if model.adjustments:
        return (
            "An adjusted model has none, and its cuts have no tests. Those of the fit do not apply."
        )
    if record.intervals is None:
        return "None were computed for the effects."
    return (
        "Pick a training row at random. Its true effect in a term lies within the interval drawn "
        f"for it with a probability of about {record.intervals.attrs['level']:.0%}. That holds on "
        "average over the rows, and not for every part of a chart at once."
    )


def origins(estimator: Any, provenance: Provenance) -> dict[str, str]:
    model, usual = fitted_model(estimator), type(estimator)().get_params()
    given = [f"{k}={v!r}" for k, v in estimator.get_params().items() if repr(v) != repr(usual[k])]
    return {
        "Adjusted" if model.adjustments else "Fitted": f"{provenance.time:%Y-%m-%d %H:%M %Z}",
        "Software": f"benchmark_binarsity {version('benchmark_binarsity')}",
        "Command": provenance.command,
        "In Python": f"{type(estimator).__name__}({', '.join(given)})",
        "Penalty": f"α = {model.alpha:.3g}",
        "SHA-256 of the data": provenance.data_checksum,
        "SHA-256 of the model": provenance.model_checksum,
    }
