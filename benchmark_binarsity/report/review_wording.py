"""A review's scores and warnings in words, for the terminal and for its page."""

import textwrap
from dataclasses import dataclass, replace

import numpy as np

from ..models.assessment.drift import LARGE_DRIFT
from ..models.assessment.records import Finding, Review
from ..models.assessment.survival.proportional import changes_in_words
from ..models.fitted.model import FittedModel
from .wording import listed

# Each score's name, and how to read it.
SCORE_WORDS = {
    "explained": ("Deviance explained", "The share of the constant’s error that is removed."),
    "log_loss": ("Log loss", "The error of the probabilities. Lower is better."),
    "brier": ("Brier score", "The squared error of the probabilities. Lower is better."),
    "accuracy": ("Accuracy", "The share of rows whose most probable class is the right one."),
    "auc": ("AUC", "How often a row of a class is ranked above a row outside it. Chance is 0.5."),
    "gini": ("Gini", "How well the predictions rank the rows. Chance is 0, and higher is better."),
    "ks": ("KS", "How well the best cut-off separates a class from the rest. Chance is 0."),
    "deviance": ("Mean deviance", "The error that the fit minimised. Lower is better."),
    "rmse": ("RMSE", "The root mean squared error, in the target’s unit. Lower is better."),
    "mae": ("MAE", "The mean absolute error, in the target’s unit. Lower is better."),
    "harrell_c": ("Harrell’s C", "How often the earlier event has the higher risk. Chance is 0.5."),
    "integrated_brier": ("Integrated Brier score", "The curves’ squared error. Lower is better."),
}  # fmt: skip
MOST_NAMED = 8
DRIFT_LINES = 5


@dataclass(frozen=True)
class ScoreLine:
    name: str
    meaning: str
    model: str
    interval: str
    constant: str


@dataclass(frozen=True)
class Notice:
    title: str
    text: str
    is_alarm: bool = False


def figure(value: float, beside: float | None = None) -> str:
    """To about three digits. Numbers that are `beside` the same value have the same decimals."""
    if not np.isfinite(value):
        return "–"
    size = abs(value if beside is None else beside)
    if size and not 1e-5 <= size < 1e12:
        return f"{value:.2e}".replace("-", "−")
    decimals = max(2 - int(np.floor(np.log10(size))), 0) if size else 0
    return f"{value:z,.{decimals}f}".replace("-", "−")


def percent(share: float, decimals: int = 1) -> str:
    if not np.isfinite(share):
        return "–"
    if 0 < share < 0.5 / 10 ** (decimals + 2):
        return f"< {10.0**-decimals:g}%"
    return f"{share:z,.{decimals}%}".replace("-", "−")


def level_name(review: Review) -> str:
    return f"{100 * review.level:g}%"


def horizon_name(review: Review) -> str:
    return "" if review.horizon is None else f"time {review.horizon:,.10g}"


def constant_in_words(model: FittedModel, has_offset: bool) -> str:
    if model.baseline is not None:
        return "gives every row the same curve, which is Kaplan and Meier’s for these rows"
    if has_offset:
        return "is the offset with one intercept"
    return "predicts the training rows’ average for every row"


def score_lines(model: FittedModel, review: Review) -> list[ScoreLine]:
    if review.scores is None:
        return []
    lines = []
    for key, row in review.scores.iterrows():
        name, meaning = SCORE_WORDS[key]
        if key == "integrated_brier" and review.brier_span:
            meaning += f" It is averaged up to about time {figure(review.brier_span[1])}."
        if key == "explained" and model.baseline is not None:
            name = "Brier score explained"
        elif key == "explained" and model.classes is None and not model.loss.has_log_link:
            name = "Variance explained"
        values = row[["model", "model_low", "model_high", "constant"]]
        if key in ("explained", "accuracy"):
            own, low, high, constant = (percent(round(value, 3)) for value in values)
        else:
            size = (
                0.5
                if key in ("auc", "gini", "ks", "harrell_c")
                else row["model"] or row["constant"]
            )
            own, low, high, constant = (figure(value, size) for value in values)
        interval = "–" if values[["model_low", "model_high"]].isna().any() else f"{low} to {high}"
        lines.append(ScoreLine(name, meaning, own, interval, constant))
    return lines


def notices(model: FittedModel, review: Review) -> list[Notice]:
    """One for each kind of finding, the alarms first."""
    by_kind: dict[str, list[Finding]] = {}
    for finding in review.warnings:
        by_kind.setdefault(finding.kind, []).append(finding)
    worded = [_notice(model, review, findings) for findings in by_kind.values()]
    return sorted(worded, key=lambda notice: not notice.is_alarm)


def _notice(model: FittedModel, review: Review, findings: list[Finding]) -> Notice:
    kind, value, subject = findings[0].kind, findings[0].value or 0.0, findings[0].subject
    if kind == "drift":
        names = listed([f"{f.subject} (PSI {f.value:.2f})" for f in findings], most=MOST_NAMED)
        used = {model.binning.features[index].name for index in model.features_in_use()}
        is_large = any((f.value or 0) > LARGE_DRIFT and f.subject in used for f in findings)
        return Notice("These rows differ from the training rows.", f"See {names}.", is_large)
    if kind in ("unseen_levels", "new_missing_values"):
        shares = [f"{f.subject} ({percent(f.value or 0)})" for f in findings]
        what = "levels" if kind == "unseen_levels" else "missing values"
        text = f"They get their column’s average effect, in {listed(shares, most=MOST_NAMED)}."
        return Notice(f"Some rows have {what} that training never had.", text)
    if kind == "biased":
        remedy = "If that is a lasting change, binarsity adjust rebalances the model on these rows."
        return Notice("The predictions are off on average.", f"{_bias(model, findings)} {remedy}")
    if kind == "few_observations":
        return _scarcity(model, value, subject)
    if kind == "not_proportional" and review.proportionality is not None:
        lines = {each.subject: review.proportionality.loc[each.subject] for each in findings}
        return Notice("Hazards are far from proportional.", changes_in_words(lines))
    if kind == "beyond_follow_up" and model.baseline is not None:
        return Notice(
            "Some rows were followed for longer than any in training.",
            f"That is {percent(value)} of them, past time {model.baseline.follow_up:,.6g}. Their "
            "observed and expected events are counted only up to then. If the share is large, "
            "check that the times are in the same unit.",
        )
    if kind == "nothing_learned" and model.baseline is not None:
        text = "On these rows, Harrell’s C is not above 0.5 by more than chance explains."
        return replace(_FIXED_NOTICES[kind], text=text)
    return _FIXED_NOTICES[kind]


def _scarcity(model: FittedModel, number: float, label: object) -> Notice:
    if not number and label is None:
        text = "The scores then say little. If events were expected, check how they were recorded."
        title = "Every target is zero." if model.baseline is None else "No row has the event."
        return Notice(title, text, is_alarm=True)
    plural = "s" * (number != 1)
    if label is not None:
        what = f"case{plural} of class “{label}”"
    else:
        has_events = model.loss.has_log_link or model.baseline is not None
        units = "rows, groups or events" if has_events else "rows or groups"
        what = f"independent observation{plural} ({units})"
    amount = f"only {number:.0f}" if number else "no"
    return Notice(
        "There is little data.", f"The scores rest on {amount} {what}, so they are rough."
    )


def _bias(model: FittedModel, findings: list[Finding]) -> str:
    value = findings[0].value or 0.0
    if model.classes is not None:
        parts = [f"{f.value:.2f} times as often for “{f.subject}”" for f in findings]
        return f"Against what the model expects, classes occur {listed(parts, most=MOST_NAMED)}."
    if model.baseline is not None:
        if np.isinf(value):
            return "The model expects no event this early. Check the unit of the times."
        return f"There are {value:.2f} times as many events as the model expects."
    if model.loss.has_log_link:
        return f"The observed total is {value:.2f} times the expected total."
    side = "above" if value > 0 else "below"
    return f"The observed mean is {figure(abs(value))} {side} the expected mean."


_FIXED_NOTICES = {
    "nothing_learned": Notice(
        "The model does not clearly beat a constant.",
        "On these rows, its error is not lower than the constant’s by more than chance explains.",
        is_alarm=True,
    ),
    "weak_evidence": Notice(
        "The evidence is weak.",
        "The model probably beats a constant, but the 95% interval of its gain includes zero. "
        "More rows would settle it.",
    ),
    "training_rows": Notice(
        "These are the rows that the model was fitted on.",
        "The scores are better than they will be on new rows.",
        is_alarm=True,
    ),
    "nearly_perfect": Notice(
        "The predictions are nearly perfect.",
        "Check that no column is computed from the target, or is known only after it.",
    ),
    "class_weights": Notice(
        "The model was fitted with class weights.",
        "They shift its probabilities on purpose, so judge it by its ranking scores.",
    ),
    "estimated_constant": Notice(
        "The constant is an estimate.",
        "The model does not record it, so it was set to match the model’s mean prediction here.",
    ),
}


def summary_lines(model: FittedModel, review: Review) -> list[str]:
    """The scores, the largest drifts and the warnings, for a terminal."""
    lines = []
    if scores := score_lines(model, review):
        header = ["Score", "Model", f"{level_name(review)} interval", "Constant"]
        lines += aligned([header, *([s.name, s.model, s.interval, s.constant] for s in scores)])
        lines.append("")
    if review.horizon is not None:
        lines += aligned(survival_rows(review))
        assert review.calibration is not None
        if review.calibration["observed"].isna().any():
            lines.append("A dash marks a group in which no row was followed for so long.")
        lines.append("")
    assert review.drift is not None
    largest = review.drift["psi"].head(DRIFT_LINES)
    drifts = [[str(name), f"{psi:.3f}"] for name, psi in largest.items()]
    lines += aligned([["Largest drift", "PSI"], *drifts])
    for notice in notices(model, review):
        lines += ["", *textwrap.wrap(f"Warning: {notice.title} {notice.text}", 100)]
    return lines


def survival_rows(review: Review) -> list[list[str]]:
    """The calibration of a survival model as a table with its header, the highest risk first."""
    assert review.calibration is not None
    interval = f"{level_name(review)} interval"
    rows = [[f"Survival at {horizon_name(review)}", "Rows", "Predicted", "Observed", interval]]
    for number, group in enumerate(review.calibration.to_dict("records"), 1):
        expected, observed, low, high = (
            percent(group[key]) for key in ("expected", "observed", "observed_low", "observed_high")
        )
        interval = "–" if np.isnan(group["observed"]) else f"{low} to {high}"
        rows.append(
            [f"Risk group {number}", f"{group['count']:,.0f}", expected, observed, interval]
        )
    return rows


def aligned(rows: list[list[str]], n_text: int = 1) -> list[str]:
    """The first `n_text` columns are set to the left, and the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "   ".join(
            cell.ljust(width) if k < n_text else cell.rjust(width)
            for k, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    ]
