"""What a reviewer has to know before reading anything else."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from sklearn.exceptions import ConvergenceWarning

from ...data.hints import find_identifiers, find_leaks
from ...models.assessment.records import Review
from ...models.assessment.survival.proportional import NonProportionalHazardsWarning
from ...models.fitted.model import FittedModel
from ...models.fitting.aggregation import AmbiguousWeightsWarning
from ..review_wording import notices
from ..wording import listed
from .record import FitRecord
from .stand_ins import find_stand_ins
from .terms import Term

# A smaller gap between a fitted and an observed total would be shown as 100.0%.
SMALLEST_IMBALANCE = 0.0005
# A gap from this size on would change a price or a forecast, and goes to the top of the page.
LARGE_IMBALANCE = 0.01
# Rescaling several classes' probabilities leaves gaps of a percent or two in any model.
LARGE_CLASS_IMBALANCE = 0.05
MAX_NAMED = 8

Severity = Literal["alarm", "caution", "note"]


@dataclass(frozen=True)
class Caution:
    """An "alarm" should stop a reviewer. A "note" is only for the record."""

    severity: Severity
    title: str
    text: str
    features: tuple[int, ...] = ()  # the columns that it concerns
    tag: str = ""  # what those columns' terms are marked with

    def marks(self, term: Term) -> bool:
        return not term.is_pair and term.features.issubset(self.features)


def find_cautions(model: FittedModel, record: FitRecord, terms: list[Term]) -> list[Caution]:
    """The most severe first."""
    cautions = [
        *_of_the_scores(model, record, terms),
        *_of_leaks(model, record, terms),
        *_of_the_fit(model, record),
        *_of_totals(model),
        *_of_proportionality(model, record.review),
        *_of_broken_constraints(model),
    ]
    if record.review is None or record.review.has_learned:
        cautions += _of_stand_ins(model, record, terms)
    return sorted(cautions, key=lambda each: each.severity != "alarm")


def _of_the_scores(model: FittedModel, record: FitRecord, terms: list[Term]) -> Iterator[Caution]:
    if record.review is not None and not record.review.has_learned:
        baseline = "the offset alone" if record.offset is not None else "one value for every row"
        rival = f"predicting {baseline}"
        if model.baseline is not None:
            baseline, rival = (
                "one survival curve for every row",
                "a guess at whose event comes first",
            )
        text = (
            f"On held-out rows, the model does not clearly beat {rival}. "
            "The columns may say nothing about the target, or there may be too few rows to tell. "
            "Its effects may all be chance, so do not rely on them."
            if terms
            else f"No column has an effect, so the model predicts {baseline}."
        )
        yield Caution("alarm", "Nothing was learned.", text)
    yield from _as_in_a_review(model, record.review, "weak_evidence")
    yield from _as_in_a_review(model, record.review, "few_observations")


def _as_in_a_review(model: FittedModel, review: Review | None, kind: str) -> Iterator[Caution]:
    if review is None:
        return
    findings = tuple(each for each in review.warnings if each.kind == kind)
    for notice in notices(model, replace(review, warnings=findings)):
        yield Caution("caution", notice.title, notice.text)


def _of_broken_constraints(model: FittedModel) -> Iterator[Caution]:
    if model.adjustments and (names := model.adjustments[-1].broken_constraints):
        yield Caution(
            "caution",
            f"The hand edits break the monotone constraint on {listed(names, most=MAX_NAMED)}.",
            "For some rows, the prediction now goes the way that the fit ruled out.",
            tuple(k for k, each in enumerate(model.binning.features) if each.name in names),
            "not monotone",
        )


def _of_proportionality(model: FittedModel, review: Review | None) -> Iterator[Caution]:
    findings = review.warnings if review else ()
    names = {each.subject for each in findings if each.kind == "not_proportional"}
    features = tuple(k for k, each in enumerate(model.binning.features) if each.name in names)
    for caution in _as_in_a_review(model, review, "not_proportional"):
        yield replace(caution, features=features, tag="changes over time")


def _of_the_fit(model: FittedModel, record: FitRecord) -> Iterator[Caution]:
    # Every fold and refit can fail in its own words, and one of them says enough.
    if failures := [each for each in record.warnings if isinstance(each, ConvergenceWarning)]:
        yield Caution("alarm", "The fit did not converge.", str(failures[0]))
    worded_elsewhere = ConvergenceWarning, AmbiguousWeightsWarning, NonProportionalHazardsWarning
    for warning in record.warnings:
        if not isinstance(warning, worded_elsewhere):
            yield Caution("caution", "The fit gave a warning.", str(warning))
    if record.weights is not None and not record.aggregation:
        yield Caution(
            "caution",
            f"{(model.source or {})['sample_weight']} was taken as sampling weights.",
            "Each row is one observation in the scores and the intervals, whatever its weight. If "
            "the weights count observations, sum those of equal rows, and fit again.",
        )


def _of_leaks(model: FittedModel, record: FitRecord, terms: list[Term]) -> Iterator[Caution]:
    source, features = model.source or {}, model.binning.features
    used = {features[index].name: index for term in terms for index in sorted(term.features)}
    # A table of cells has no noise in it, so its key would always seem to be a leak.
    given_away = {} if record.aggregation else find_leaks(record.data)
    leaks = [name for name in given_away if name in used]
    if leaks:
        roles = sorted({"event" if given_away[name] else "target" for name in leaks})
        target = " or ".join(source[role] for role in roles)
        each = "each of these columns" if len(leaks) > 1 else "this column"
        yield Caution(
            "alarm",
            f"{listed(leaks, most=MAX_NAMED)} may leak the target.",
            f"By itself, {each} all but gives away {target}. If it is a copy of the "
            "target, or is known only afterwards, the scores will not hold in use: fit again "
            "without it, with --drop. If not, it is just a strong predictor.",
            tuple(used[name] for name in leaks),
            "possible leak",
        )
    else:
        yield from _as_in_a_review(model, record.review, "nearly_perfect")
    for name in find_identifiers(record.data, source.get("time")):
        if name in used and name not in leaks and not record.aggregation:
            yield Caution(
                "caution",
                f"{name} looks like an identifier, yet it has an effect.",
                "That effect is unlikely to hold for new rows. Consider fitting again with --drop.",
                (used[name],),
                "identifier",
            )


def _of_totals(model: FittedModel) -> Iterator[Caution]:
    """A caution if the model does not reproduce a total over the training rows."""
    if model.classes is not None:
        names = [f"probabilities of class {label}" for label in model.classes]
    elif model.loss.has_log_link:
        names = ["values"]
    else:  # Least squares and Cox's baseline always reproduce the total, which may be zero.
        return
    ratios = {}
    for name, output in zip(names[-len(model.outputs) :], model.outputs, strict=True):
        assert output.totals is not None
        _, observed, fitted = output.totals[:, model.binning.span(0)].sum(axis=1)
        if observed and abs(fitted / observed - 1) >= SMALLEST_IMBALANCE:
            ratios[name] = fitted / observed
    if not ratios:
        return
    name = max(ratios, key=lambda name: abs(ratios[name] - 1))
    ratio = ratios[name]
    rows = "the rows that it was adjusted on" if model.adjustments else "the training rows"
    text = f"Over {rows}, the fitted {name} sum to {ratio:.1%} of the observed total."
    if len(ratios) > 1:
        text += " No other class is further off."
    text += " binarsity adjust rebalances them"
    text += (
        f", by multiplying every prediction by {1 / ratio:.4f}." if model.classes is None else "."
    )
    large = LARGE_IMBALANCE if len(model.outputs) == 1 else LARGE_CLASS_IMBALANCE
    severity: Severity = "caution" if abs(ratio - 1) >= large else "note"
    yield Caution(severity, "The totals differ.", text)


def _of_stand_ins(model: FittedModel, record: FitRecord, terms: list[Term]) -> Iterator[Caution]:
    importances = {min(term.features): term.importance for term in terms if not term.is_pair}
    for group in find_stand_ins(model, record.data.X, importances):
        names = [model.binning.features[index].name for index in group.features]
        opposed = ", and their effects partly cancel" if group.are_opposed else ""
        yield Caution(
            "caution",
            f"{listed(names, most=MAX_NAMED)} stand in for each other.",
            f"They carry much the same information{opposed}. Predictions are not harmed, but read "
            "these terms together, since each one’s share of the effect is arbitrary.",
            tuple(group.features),
            "has a stand-in",
        )
