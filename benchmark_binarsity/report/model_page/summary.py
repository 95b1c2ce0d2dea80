"""The page's own words about a model: what it predicts, how well, and by what rule."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...core.wording import counted
from ...models.assessment.records import Review
from ...models.fitted.model import FittedModel
from ..review_wording import constant_in_words, figure, horizon_name, level_name, percent
from ..wording import listed
from .curves import baseline_at_ticks
from .record import FitRecord
from .scale import Scale
from .terms import Term

_FAMILIES = {"steps": "A step model", "small": "A small model", "smooth": "A smooth model"}


@dataclass(frozen=True)
class Claim:
    """A figure, and the sentence that it begins."""

    figure: str
    text: str
    interval: str = ""


@dataclass(frozen=True)
class Summary:
    title: str
    lede: str
    claims: list[Claim]
    method: str  # how the claims were measured
    baseline: str  # what the constant does
    moved: str  # what the terms act on
    reference: str
    rule: str
    constant: str  # what the model predicts if it has no terms


def summarise(model: FittedModel, record: FitRecord, scale: Scale, terms: list[Term]) -> Summary:
    return Summary(
        title=f"Predicting {_predicted(model)}",
        lede=_lede(model, record, terms),
        claims=list(_claims(model, record.review)) if record.review else [],
        method=_method(model, record),
        baseline=constant_in_words(model, model.needs_offset),
        moved=scale.running_name.lower().replace("relative hazard", "hazard"),
        reference=_reference(model, scale),
        rule=scoring_rule(model, scale),
        constant=_constant(model, record, scale),
    )


def _predicted(model: FittedModel) -> str:
    source = model.source or {}
    if model.baseline is not None:
        return f"the time to an event ({source['target']}, {source['event']})"
    if model.classes is None:
        return source["target"] + (
            f" per unit of {source['exposure']}" if model.has_exposure else ""
        )
    if len(model.classes) == 2:
        return f"whether {source['target']} is “{model.classes[1]}”"
    return f"{source['target']}: {listed([f'“{name}”' for name in model.classes], 'or')}"


def _lede(model: FittedModel, record: FitRecord, terms: list[Term]) -> str:
    n_used = len({index for term in terms for index in term.features})
    n_pairs = sum(term.is_pair for term in terms)
    pairs = f", and {counted(n_pairs, 'pair')} of them" if n_pairs else ""
    rows = counted(len(record.data), "row")
    if record.aggregation == "counts" and record.weights is not None:
        rows += f" that stand for {counted(record.weights.sum(), 'observation')}"
    if model.baseline is not None:
        counts = record.row_weights if record.aggregation == "counts" else record.row_weights > 0
        rows += f", with {counted(counts[record.data.y['event']].sum(), 'event')}"
    columns = counted(len(model.binning.features), "column")
    origin = "adjusted on" if model.adjustments else "learned from"
    return f"{_FAMILIES[model.family]}, {origin} {rows}. It uses {n_used} of {columns}{pairs}."


def _claims(model: FittedModel, review: Review) -> Iterator[Claim]:
    assert review.scores is not None
    scores, target = review.scores, (model.source or {})["target"]

    def claim(name: str, text: str, is_share: bool = True) -> Iterator[Claim]:
        values = scores.loc[name, ["model", "model_low", "model_high"]].to_numpy(float)
        own, low, high = (
            percent(round(value, 3)) if is_share else figure(value, values[0]) for value in values
        )
        interval = f"{level_name(review)} interval: {low} to {high}"
        if np.isfinite(values[0]):
            yield Claim(own, text, interval if np.isfinite(values).all() else "")

    if model.baseline is not None:
        text = "of the time, it tells which of two rows has the event first (Harrell’s C)."
        yield from claim("harrell_c", f"{text} Guessing gives 50%.")
        yield from _spread_of_survival(review)
        text = "less error than one survival curve for all rows (by the integrated Brier score)."
        yield from claim("explained", text)
        return
    simple = "the offset alone" if model.needs_offset else "the average"
    if model.classes is not None and len(model.classes) == 2:
        first, second = model.classes
        yield from claim(
            "auc",
            f"of the time, it ranks a “{second}” row above a “{first}” row (the AUC). "
            "Guessing gives 50%.",
        )
    elif model.classes is not None:
        guess = simple if model.needs_offset else "always guessing the commonest class"
        constant = percent(scores.loc["accuracy", "constant"])
        yield from claim(
            "accuracy", f"of rows get the right class, against {constant} for {guess}."
        )
    elif "mae" in scores.index:
        constant = figure(scores.loc["mae", "constant"])
        text = f"is its average error in {target}, against {constant} for predicting {simple}."
        yield from claim("mae", text, is_share=False)
    yield from _lift(model, review)
    if "rmse" in scores.index:
        text = f"of the variation in {target} is explained (R²)."
    else:
        text = f"less error than predicting {simple} (the deviance explained)."
    yield from claim("explained", text)


def _spread_of_survival(review: Review) -> Iterator[Claim]:
    assert review.calibration is not None
    ends = review.calibration.iloc[[0, -1]]
    if len(review.calibration) > 1 and review.has_learned and ends["observed"].notna().all():
        (worst, best), (top, bottom) = (
            [percent(value, 0) for value in ends[key]] for key in ("observed", "share")
        )
        yield Claim(
            best,
            f"were still free of the event at {horizon_name(review)} among the {bottom} of rows "
            f"that it rates safest, against {worst} among the riskiest {top}.",
        )


def _lift(model: FittedModel, review: Review) -> Iterator[Claim]:
    """It tells most where the target is an amount, or the rarer of two classes."""
    groups, target = review.calibration, (model.source or {})["target"]
    if groups is None or len(groups) < 2 or len(model.outputs) > 1:
        return
    shares, means = groups["share"].to_numpy(), groups["observed"].to_numpy()
    if model.classes is not None:
        rarer = int(shares @ means <= 0.5)
        shares, means = (shares, means) if rarer else (shares[::-1], 1 - means[::-1])
        total, rank = f"all “{model.classes[rarer]}” rows are", "it finds likeliest to be so"
    elif model.loss.has_log_link:
        total, rank = f"the total {target} is", "it ranks highest"
    else:
        return
    size = "the exposure" if model.has_exposure else "rows"
    top = percent(shares[-1], 0)
    text = f"of {total} in the {top} of {size} that {rank}. Guessing gives {top}."
    if whole := shares @ means:
        yield Claim(percent(shares[-1] * means[-1] / whole), text)


def _method(model: FittedModel, record: FitRecord) -> str:
    source = model.source or {}
    if record.data.in_time_order:
        how = f"earlier rows, by {source['time']}"
    elif record.data.groups is not None:
        how = f"rows with other values of {source['groups']}"
    else:
        how = "other rows"
    method = f"Measured on held-out rows: each was scored by a model fitted only to {how}."
    if record.fold_sample:
        method += (
            f" Those models had a sample of {record.fold_sample:,} rows each. "
            "This one has all the rows, and may do somewhat better."
        )
    return method


def _reference(model: FittedModel, scale: Scale) -> str:
    against = "the term’s average"
    if scale.is_against_base:
        against = "the term’s base, its largest group of rows"
        against += " with ordinary values" * any(each.special for each in model.binning.features)
        against += " at the fit" * bool(model.adjustments)
    if scale.rule == "hazard":
        return (
            "Each effect is a hazard ratio. The hazard is the rate at which the event comes to "
            f"those who have not yet had it. ×1 is {against}, and ×2 is twice that rate, at any "
            "time."
        )
    if not scale.is_ratio:
        return f"An effect is added to {scale.subjects[0]}, and is measured from {against}."
    moved = scale.subjects[0]
    if len(scale.subjects) > 1:
        moved = f"a class’s {scale.running_name.lower()}"
    text = f"An effect multiplies {moved}: ×1 is {against}, and ×2 is twice that."
    return text + " Odds of 3 mean three chances for and one against." * ("odds" in scale.rule)


def scoring_rule(model: FittedModel, scale: Scale, start: str = "the start") -> str:
    source = model.source or {}
    steps = [
        "add one effect for each term"
        if scale.rule == "sum"
        else "multiply it by one effect for each term"
    ]
    if model.has_exposure:
        steps.append(f"by the row’s {source['exposure']}")
    if model.needs_offset:
        steps.append(f"by exp({source['offset']})" if scale.is_ratio else f"add {source['offset']}")
    build = f"{start}, and {listed(steps)}."
    if scale.rule == "hazard":
        return (
            f"Take {build} That gives the row’s hazard relative to an average row’s. The higher it "
            "is, the sooner the event tends to come."
        )
    if model.classes is None:
        return f"Take {build} The result is the prediction."
    return {
        "odds": f"Take {build} That gives the odds. The probability is odds ÷ (1 + odds).",
        "rescaled_odds": (
            f"For each class, take {build} That gives the class’s odds. Work out odds ÷ (1 + odds) "
            "for every class, and divide each by their sum, so that the probabilities total 100%."
        ),
        "softmax": (
            f"For each class, take {build} That gives the class’s relative chance. Divide each by "
            "their sum over the classes, so that the probabilities total 100%."
        ),
    }[scale.rule]


def _constant(model: FittedModel, record: FitRecord, scale: Scale) -> str:
    if baseline := baseline_at_ticks(model, record)[:3]:
        chances = [f"{percent(np.exp(-hazard), 0)} at time {time}" for time, hazard in baseline]
        return f"For every row, the chance of being free of the event is {listed(chances)}."
    if model.needs_offset:
        return "Only the offset tells rows apart."
    intercepts = np.array([[output.intercept for output in model.outputs]])
    if model.classes is None:
        return f"For every row, {scale.subjects[0]} is {figure(model.loss.mean(intercepts[0])[0])}."
    shares = zip(model.classes, model.loss.probabilities(intercepts)[0], strict=True)
    return f"Every row gets {listed([f'{percent(p)} for “{name}”' for name, p in shares], most=8)}."
