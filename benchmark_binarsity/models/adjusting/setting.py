"""Putting edits into a model, so that its table then shows the numbers that were given."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from ..fitted.adjustment import Change
from ..fitted.model import FittedModel
from .lines import HandEdit, LineIndex, TableLine
from .rounding import are_same, last_place
from .terms import flat_terms, with_values

# A ratio beyond e to this power, which is about 10¹³, is a slip such as a ratio typed as an effect.
LARGEST_LOG_RATIO = 30


def with_edits(index: LineIndex, edits: list[HandEdit]) -> tuple[FittedModel, list[Change]]:
    """The edited model. Each term keeps its base, and no effect is centred again."""
    model, changes = index.model, []
    of_term = defaultdict[tuple[int, int], list[HandEdit]](list)
    # A group's own line comes first, so that a line for one of its levels overrules it.
    for edit in sorted(_without_repeats(edits), key=lambda edit: edit.line.is_one_level):
        of_term[edit.line.output, edit.line.position].append(edit)
    outputs, pinned = [], []
    for number, output in enumerate(model.outputs):
        terms, bases = flat_terms(model, number), []
        for line in index.lines:
            if line.output == number and line.cells["is_base"]:
                own = of_term[number, line.position]
                bases.append(_base_code(line, own, model.bases[number] if model.bases else None))
                changes += _set(model, terms[line.position].values, bases[-1], own)
        outputs.append(with_values(output, terms))
        pinned.append(tuple(bases))
    return replace(model, outputs=tuple(outputs), bases=tuple(pinned)), changes


def _without_repeats(edits: list[HandEdit]) -> list[HandEdit]:
    kept: dict[tuple[int, ...], HandEdit] = {}
    for edit in edits:
        line = edit.line
        if kept.setdefault((line.number, *line.codes), edit).numbers != edit.numbers:
            raise ValueError(f"{line} is set twice, to different values.")
        if line.term.pair and sum(line.codes[0] in codes for codes in line.term.regions) > 1:
            raise ValueError(f"{line} shares its cell with another line, and cannot be set alone.")
    return list(kept.values())


def _base_code(base: TableLine, edits: list[HandEdit], earlier: tuple[int, ...] | None) -> int:
    """A code that stays in the base, even if some of its levels are set apart."""
    leaving = [edit.line.codes[0] for edit in edits if edit.line.is_one_level]
    staying = np.setdiff1d(base.codes, leaving)
    if earlier is not None and earlier[base.position] in staying:
        return earlier[base.position]
    codes = staying if len(staying) else base.codes
    # If every level is named, the base is one whose ratio stays 1, if there is any.
    is_neutral = [_keeps_the_base(code, edits) for code in codes]
    return int(codes[np.lexsort((base.term.counts[codes], is_neutral))[-1]])


def _keeps_the_base(code: int, edits: list[HandEdit]) -> bool:
    return all(
        value == edit.line.cells[column]
        for edit in edits
        if edit.line.is_one_level and edit.line.codes[0] == code
        for column, value in edit.numbers.items()
    )


def _set(model: FittedModel, values: np.ndarray, base: int, edits: list[HandEdit]) -> list[Change]:
    """Edits one term's values in place."""
    comparison, new_base = model.loss.comparison, values[base]
    for edit in edits:
        if base in edit.line.codes:
            new_base = edit.numbers.get("effect", new_base)
            neutral = _compared(0.0, comparison)
            if edit.numbers.get(comparison, neutral) != neutral:
                raise ValueError(
                    f"{edit.line} is the term's base, so its {comparison} is {neutral:g} by "
                    "definition. Edit the term's other lines instead, or the base's effect."
                )
    untouched = np.ones(len(values), bool)
    for edit in edits:
        untouched[edit.line.codes] = False
    changes = []
    for edit in edits:
        line = edit.line
        value = _effect(edit, comparison, new_base)
        # A number that was copied from another line merges with it, in spite of lost digits.
        others = np.append(new_base, values[untouched & (line.term.counts > 0)])
        value = next(iter(others[are_same(np.full(len(others), value), others)]), value)
        values[line.codes] = value
        changes.append(
            Change(
                term=line.term.name,
                region=line.region,
                label=line.cells.get("class"),
                before=line.cells[comparison],
                after=_compared(value - new_base, comparison),
                effect_before=line.cells["effect"],
                effect_after=float(value),
                output=line.output,
                features=line.term.features,
                codes=tuple(line.codes.tolist()),
            )
        )
    return changes


def _compared(difference: float, comparison: str) -> float:
    return float(difference if comparison == "difference" else np.exp(difference))


def _effect(edit: HandEdit, comparison: str, base: float) -> float:
    is_ratio, line = comparison != "difference", edit.line
    effects, doubts = {}, {}
    for column, number in edit.numbers.items():
        if not np.isfinite(number):
            raise ValueError(f"The {column} of {line} must be finite, not {number:g}.")
        if column == "effect":
            effects[column], doubts[column] = number, last_place(number) / 2
        elif not is_ratio:
            effects[column], doubts[column] = base + number, last_place(number) / 2
        elif number <= 0:
            raise ValueError(f"The {column} of {line} must be above 0, not {number:g}.")
        else:
            effects[column], doubts[column] = base + np.log(number), last_place(number) / 2 / number
        if is_ratio and max(abs(effects[column]), abs(effects[column] - base)) > LARGEST_LOG_RATIO:
            raise ValueError(f"The {column} of {line}, {number:g}, is too extreme to be meant.")
    # If both were edited, the shorter one was typed, and the other has to follow from it.
    typed, *others = sorted(effects, key=doubts.__getitem__, reverse=True)
    for other in others:
        if abs(effects[typed] - effects[other]) > min(doubts[other], 0.005) * 2 + 1e-8:
            raise ValueError(
                f"The effect and the {comparison} of {line} were both edited, and contradict each "
                f"other: an effect of {effects['effect']:g} gives "
                f"{_compared(effects['effect'] - base, comparison):g}, not "
                f"{edit.numbers[comparison]:g}. Edit only one, and check that the table is this "
                "model's own."
            )
    return effects[typed]
