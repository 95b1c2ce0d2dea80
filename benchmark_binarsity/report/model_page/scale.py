"""The scale on which the page shows a model's effects, and the words for what they act on."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ...models.fitted.model import FittedModel

# How the terms make a prediction. Only for "sum" do they add; for the others they multiply.
Rule = Literal["sum", "product", "hazard", "odds", "rescaled_odds", "softmax"]

# A difference shows this many digits of the model's largest.
DIGITS = 4
# With this many, a product of forty rounded ratios is still right to 0.2% at the very worst.
FILED_DIGITS = 5


@dataclass(frozen=True)
class Scale:
    rule: Rule
    subjects: list[str]  # for each output, what its effects act on
    is_against_base: bool  # if not, effects are against each term's average
    decimals: int  # of a difference

    @property
    def is_ratio(self) -> bool:
        return self.rule != "sum"

    @property
    def verb(self) -> str:
        return "are" if self.rule in ("odds", "rescaled_odds") else "is"

    @property
    def running_name(self) -> str:
        """What the terms build up."""
        names = {"odds": "Odds", "rescaled_odds": "Odds", "softmax": "Relative chance"}
        return (names | {"hazard": "Relative hazard"}).get(self.rule, "Prediction")

    @property
    def effect_name(self) -> str:
        return "Hazard ratio" if self.rule == "hazard" else "Effect"

    @property
    def reference(self) -> str:
        return "the base" if self.is_against_base else "the average"

    def effect(self, value: float) -> str:
        """An effect in a sentence, to about three digits."""
        if self.is_ratio:
            return f"×{_three_digits(np.exp(value))}"
        return f"{'−' if value < 0 else '+'}{abs(value):,.{max(self.decimals - 1, 0)}f}"

    def filed_start(self, score: float) -> str:
        """A score as what it stands for, with enough digits to score a row by hand."""
        if not self.is_ratio:
            return f"{score:z,.{self.decimals + FILED_DIGITS - DIGITS}f}".replace("-", "−")
        power = np.floor(score / np.log(10) + 1e-9)
        return f"{np.exp(score):,.{int(np.clip(FILED_DIGITS - 1 - power, 0, 100))}f}"

    def filed(self, effect: float) -> str:
        """An effect, to the same digits."""
        text = self.filed_start(effect)
        return f"×{text}" if self.is_ratio else text if text.startswith("−") else f"+{text}"

    def size(self, value: float) -> str:
        """A mean absolute effect."""
        if not self.is_ratio:
            return "±" + self.effect(value)[1:]
        return self.effect(value)


def _three_digits(ratio: float) -> str:
    if 0.1 <= ratio < 10:
        return f"{ratio:.2f}"
    return f"{ratio:,.0f}" if 100 <= ratio < 1e9 else f"{ratio:.3g}"


def scale_of(model: FittedModel) -> Scale:
    """A small model is shown as scorecards and tariffs are, against each column's base.

    In another model, a term's largest region can be any thin slice of it, so the average serves
    better. An adjusted model is against its bases too, since its edits were given that way.
    """
    source, rule = model.source or {}, _rule(model)
    if rule == "hazard":
        subjects = ["the hazard"]
    elif model.classes is None:
        unit = f" per unit of {source['exposure']}" if model.has_exposure else ""
        subjects = [f"the prediction of {source['target']}{unit}"]
    else:
        noun = "relative chance" if rule == "softmax" else "odds"
        subjects = [f"the {noun} of “{name}”" for name in model.classes[-len(model.outputs) :]]
    output = model.outputs[0]
    tables = [output.effects, *(pair.effects for pair in output.pairs)]
    largest = max(np.abs(table).max() for table in tables) or abs(output.intercept) or 1.0
    decimals = int(np.clip(DIGITS - 1 - np.floor(np.log10(largest)), 0, 100))
    return Scale(rule, subjects, model.family == "small" or bool(model.adjustments), decimals)


def _rule(model: FittedModel) -> Rule:
    if model.baseline is not None:
        return "hazard"
    if model.classes is None:
        return "product" if model.loss.has_log_link else "sum"
    if len(model.outputs) == 1:
        return "odds"
    return "rescaled_odds" if model.loss.comparison == "odds_ratio" else "softmax"
