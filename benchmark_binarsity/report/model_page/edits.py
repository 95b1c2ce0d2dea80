"""What `adjust` did to a model: the list of changes, and the regions that they touch."""

from dataclasses import dataclass

import numpy as np

from ...core.wording import counted
from ...models.fitted.adjustment import Adjustment, Change
from ...models.fitted.model import FittedModel
from ..shapes import Shape
from ..wording import listed
from .scale import Scale


@dataclass(frozen=True)
class EditRound:
    """One call of `adjust`."""

    lines: list[tuple[str, str, str, str]]  # a term, a region, and its effect before and after
    text: str  # what else was done, and what it all cost


def edit_rounds(model: FittedModel, scale: Scale) -> list[EditRound]:
    return [
        EditRound([_line(change, scale) for change in each.changes], _text(model, each, scale))
        for each in model.adjustments
    ]


def _line(change: Change, scale: Scale) -> tuple[str, str, str, str]:
    term = change.term if change.label is None else f"{change.term}, for “{change.label}”"
    before, after = (
        scale.filed(np.log(value) if scale.is_ratio else value)
        for value in (change.before, change.after)
    )
    return term, change.region, before, after


def _text(model: FittedModel, done: Adjustment, scale: Scale) -> str:
    parts = [] if done.changes else ["No effect was set by hand."]
    if done.refitted:
        parts.append("The other effects were refitted around the edits.")
    if model.baseline is not None:
        parts.append("The baseline survival was estimated again.")
    elif len(done.shifts) > 1:
        parts.append("Each class was rebalanced, so that its fitted and observed totals agree.")
    else:
        parts.append(
            f"Rebalancing then moved {scale.subjects[0]} by {scale.filed(done.shifts[0])} for "
            "every row, so that the fitted and observed totals agree."
        )
    before, after = done.deviance_before, done.deviance_after
    change = ""
    if before > 0 and after != before:
        gap = abs(after / before - 1)
        size = f"{gap:.2%}" if gap >= 0.00005 else "less than 0.01%"
        change = f", which is {size} {'worse' if after > before else 'better'}"
    parts.append(
        f"On the {counted(done.n_rows, 'row')} used for this, the mean deviance went from "
        f"{before:,.6g} to {after:,.6g}{change}."
    )
    if broken := done.broken_constraints:
        parts.append(
            f"The result breaks the monotone constraint on {listed(broken, most=len(broken))}."
        )
    return " ".join(parts)


def edited_lines(model: FittedModel, output: int, shape: Shape) -> np.ndarray:
    """Whether each region of a term, or each cell of a pair, holds an effect set by hand."""
    features = tuple(shape["features"])
    codes = [
        code
        for each in model.adjustments
        for change in each.changes
        if (change.output, tuple(change.features)) == (output, features)
        for code in change.codes
    ]
    if shape["type"] != "grid":
        lines = {shape["table"]["line_of_code"][code] for code in codes}
        return np.array([line in lines for line in range(len(shape["table"]["names"]))])
    pair = next(each for each in model.outputs[output].pairs if tuple(each.features) == features)
    rows, columns = (
        [cells[side["line_of_code"].index(line)] for line in range(len(side["names"]))]
        for cells, side in zip(pair.cells, shape["table"]["sides"], strict=True)
    )
    return np.isin(np.add.outer(np.multiply(rows, pair.effects.shape[1]), columns), codes)
