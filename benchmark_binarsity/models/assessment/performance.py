"""The part of a review that needs only targets and predictions, and what it has to warn of."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from sklearn.utils.class_weight import compute_class_weight

from ..fitted.model import FittedModel
from . import errors
from .calibration import calibration_table, compare_means, lift_table
from .predictions import Predictions
from .records import Finding, Review
from .scores import Margins, class_sizes, score_table

# Real outcomes are seldom this predictable, and a column that leaks the target always makes them.
NEARLY_PERFECT = 0.99
# Intervals rest on a normal approximation, for which this is the usual least number.
FEW_OBSERVATIONS = 30
# A smaller bias is not worth a warning, however many rows show it. It is a share of the expected
# mean, or for the squared error, of the target's standard deviation.
MATERIAL_BIAS = 0.05
# The verdict and the warnings have their own level, so that narrow intervals do not change them.
VERDICT_LEVEL = 0.95


def performance(
    model: FittedModel, rows: Predictions, n_observations: float, margins: Margins
) -> Review:
    scores = score_table(rows, margins)
    groups = [calibration_table(rows, output, margins.level) for output in range(rows.n_outputs)]
    lift = rows.by_class([lift_table(each) for each in groups]) if rows.y.min() >= 0 else None
    weighted = _as_weighted_in_fit(model, rows)
    # One-sided, and not widened: on noise, held-out scores already fall short of the constant's.
    has_learned = _beats_constant(weighted, Margins(weighted.sample, 2 * VERDICT_LEVEL - 1))
    warnings = [] if has_learned else [Finding("nothing_learned")]
    as_shown = replace(margins, sample=weighted.sample, level=VERDICT_LEVEL)
    if has_learned and not _beats_constant(weighted, as_shown):
        warnings.append(Finding("weak_evidence"))
    explained = float(scores.loc["explained", "model"])
    if explained >= NEARLY_PERFECT and not rows.sample.is_of_events:  # large cells have no noise
        warnings.append(Finding("nearly_perfect", value=explained))
    if rows.is_constant_estimated:
        warnings.append(Finding("estimated_constant"))
    if model.class_weight is not None:
        warnings.append(Finding("class_weights"))
    warnings += scarcity(rows, n_observations)
    tables = scores, rows.by_class(groups), lift
    return Review(n_observations, margins.level, has_learned, *tables, warnings=tuple(warnings))


def bias_findings(rows: Predictions) -> Iterator[Finding]:
    """For each output whose mean prediction over all the rows is clearly off."""
    everywhere, shares = np.zeros(len(rows.y), np.int64), rows.sample.shares
    labels = [None] if rows.classes is None else rows.classes.tolist()[-rows.n_outputs :]
    level = 1 - (1 - VERDICT_LEVEL) / len(labels)
    for output, label in enumerate(labels):
        means = compare_means(rows, output, everywhere, level).iloc[0]
        observed, expected = float(means["observed"]), float(means["expected"])
        if not (expected < means["observed_low"] or expected > means["observed_high"]):
            continue
        if rows.classes is None and not rows.loss.has_log_link:
            size, scale = observed - expected, np.sqrt(shares @ np.square(rows.y - observed))
        else:
            size, scale = observed / expected if expected else np.inf, expected
            scale = scale if rows.classes is None else min(expected, 1 - expected)
        if abs(observed - expected) > MATERIAL_BIAS * scale:
            yield Finding("biased", label, size)


def _beats_constant(rows: Predictions, margins: Margins) -> bool:
    gain = errors.explained(errors.deviance(rows, rows.model), errors.deviance(rows, rows.constant))
    _, low, _ = margins.explained(gain)
    return bool(low > 1e-9)  # a model with no terms differs from the constant by rounding


def _as_weighted_in_fit(model: FittedModel, rows: Predictions) -> Predictions:
    """Class weights shift the probabilities, so the verdict is by the loss that was minimised."""
    # An estimated constant is shifted already, as the predictions that it came from are.
    if (class_weight := model.class_weight) is None or rows.is_constant_estimated:
        return rows
    shares = rows.sample.shares @ rows.constant
    factors = compute_class_weight(
        class_weight, classes=rows.classes, y=rows.classes, sample_weight=shares
    )
    constant = rows.constant * factors
    sample = replace(rows.sample, weights=rows.sample.weights * factors[rows.y])
    return replace(rows, sample=sample, constant=constant / constant.sum(axis=1, keepdims=True))


def scarcity(rows: Predictions, n_observations: float) -> Iterator[Finding]:
    """The smallest of the numbers of observations on which the intervals rest."""
    sample = rows.sample
    numbers: list[tuple[float, object]] = [(n_observations, None)]
    if sample.clusters is not None:
        numbers.append((len(np.unique(sample.clusters)), None))
    if rows.classes is not None:
        numbers += zip(class_sizes(rows), rows.classes.tolist(), strict=True)
    elif sample.is_of_events:
        numbers = [(sample.weights @ rows.y, None)]
    elif rows.loss.has_log_link:
        numbers.append((np.bincount(rows.y > 0, sample.counts, 2)[1], None))
    number, subject = min(numbers, key=lambda each: each[0])
    if number < FEW_OBSERVATIONS:
        yield Finding("few_observations", subject, float(number))
