"""Which cells of a table's two editable columns are edits, where some may only be rounded."""

import warnings

import numpy as np

from ...core.wording import counted
from .lines import LineIndex, TableLine
from .rounding import are_same, finest_place

# A rounding is passed over only if it moves a prediction by less than this share. That allows for
# three decimals in a ratio above 0.25, and not for the two with which a tariff is often filed.
VISIBLE = 0.002
# A message names this many cells.
MAX_NAMED = 5

Cells = dict[str, np.ndarray]  # by column, a value for each line


def edited_cells(
    given: Cells, own: Cells, rounded: Cells, lines: list[TableLine], index: LineIndex, exact: bool
) -> Cells:
    """`given` has the editable columns, and `rounded` marks the cells that may be roundings."""
    differs = {name: ~are_same(given[name], own[name]) & ~np.isnan(given[name]) for name in given}
    is_edited = {name: differs[name] & ~rounded[name] for name in given}
    moves = {name: _moves(given[name], own[name], name, index) for name in given}
    is_whole = len({line.number for line in lines if not line.is_one_level}) == len(index.lines)
    if exact or not is_whole:
        # Two rounded columns never quite agree, so only one is taken to the letter.
        changed = [name for name in reversed(given) if differs[name].any()]
        if changed:
            name = max(changed, key=lambda name: finest_place(given[name], own[name]))
            is_overruled = np.any(list(is_edited.values()), axis=0) & (moves[name] < VISIBLE)
            is_edited[name] |= differs[name] & ~is_overruled
        return is_edited
    for name in given:
        is_edited[name] |= differs[name] & _repeats_an_edit(given[name], is_edited[name], lines)
    passed = {name: differs[name] & ~is_edited[name] for name in given}
    for name in reversed(given):
        if (doubtful := np.flatnonzero(passed[name] & (moves[name] >= VISIBLE))).size:
            doubtful = doubtful[np.argsort(-moves[name][doubtful], kind="stable")]
            cells = [f"{lines[k]} ({own[name][k]:.6g} to {given[name][k]:g})" for k in doubtful]
            raise _too_coarse(name, cells)
    _warn_of_rounding(passed)
    return is_edited


def _moves(given: np.ndarray, own: np.ndarray, column: str, index: LineIndex) -> np.ndarray:
    """By what share each cell would move a prediction, or for a sum, the largest effect."""
    if index.model.loss.comparison == "difference":
        return np.abs(given - own) / (max(abs(line.cells["effect"]) for line in index.lines) or 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.abs(given - own if column == "effect" else np.log(given / own))


def _repeats_an_edit(given: np.ndarray, is_typed: np.ndarray, lines: list[TableLine]) -> np.ndarray:
    """Who copies a rounded number to another line of its term means the two to be equal."""
    keys = [(line.output, line.position, value) for line, value in zip(lines, given, strict=True)]
    typed = {keys[k] for k in np.flatnonzero(is_typed)}
    return np.array([key in typed for key in keys], bool)


def _too_coarse(column: str, cells: list[str]) -> ValueError:
    rest = f" and {len(cells) - MAX_NAMED:,} more" * (len(cells) > MAX_NAMED)
    return ValueError(
        f"The column {column!r} has so few digits that a rounding cannot be told from an edit in "
        f"{', '.join(cells[:MAX_NAMED])}{rest}. To set every number as it stands, pass exact=True, "
        "or --exact to the command. Otherwise keep only the lines that you edited, or save the "
        "table with all its digits."
    )


def _warn_of_rounding(rounded: Cells) -> None:
    if names := [repr(name) for name, cells in rounded.items() if cells.any()]:
        n_cells = sum(map(np.count_nonzero, rounded.values()))
        warnings.warn(
            f"The table rounds {' and '.join(names)} throughout, so {counted(n_cells, 'cell')} "
            f"within {VISIBLE:.1%} of the model's own did not count as edits. To set the rounded "
            "numbers too, pass exact=True, or --exact to the command.",
            stacklevel=2,
        )
