"""What a term's picture shows, in a sentence or two."""

from collections.abc import Callable, Iterator

import numpy as np

from ..shapes import Shape, is_clear
from ..wording import listed
from .scale import Scale

# Names some codes of the feature with this index.
Namer = Callable[[int, list[int]], str]

# A pair's peak is as wide as the cells that reach half its height. One cell would be mostly noise.
PLATEAU = 0.5
# A rectangle is flat, so its cells reach its whole height, but for rounding in their mean.
FLAT = 1 - 1e-9
MOST_CODES = 6
# A curve turns only if it goes back by this share of its whole range. Less is a wiggle.
TURN = 0.25
_TRENDS = {
    (1,): "raises",
    (-1,): "lowers",
    (1, -1): "first raises and then lowers",
    (-1, 1): "first lowers and then raises",
}


def sentence(shape: Shape, scale: Scale, output: int, name: Namer, is_paired: bool) -> str:
    """It rests on the regions that are not thin, if there are two.

    `is_paired` says that the term's column also acts through a pair.
    """
    is_pair = shape["type"] == "grid"
    described = shape if is_pair else shape["table"]
    effects, has_rows = np.array(described["effects"]), np.array(described["counts"]) > 0
    is_solid = has_rows & ~np.array(described["thin"])
    is_read = is_solid if len(np.unique(effects[is_solid])) > 1 else has_rows
    if not np.ptp(effects[has_rows]):
        return "It is the same for all the training rows."
    if is_pair:
        parts = [_of_a_pair(shape, is_read, scale, scale.subjects[output], name)]
    else:
        parts = list(_of_a_column(shape, is_read, scale, scale.subjects[output], is_paired))
    if "low" in described:
        parts += _doubts(described, is_read, scale)
    return " ".join(parts)


def _is_special(table: Shape) -> np.ndarray:
    from_the_end = np.arange(len(table["effects"]))[::-1]
    return (table["has_missing"] <= from_the_end) & (from_the_end < table["n_apart"])


def _spread(effects: np.ndarray) -> float:
    return float(np.ptp(effects)) if len(effects) else 0.0


def _doubts(described: Shape, is_read: np.ndarray, scale: Scale) -> Iterator[str]:
    effects, counts, low, high = (
        np.array(described[key]) for key in ("effects", "counts", "low", "high")
    )
    if not is_clear(described)[is_read].any():
        yield (
            f"No part of it differs clearly from {scale.reference}, so it may be chance, or hold "
            "for only some of the rows."
        )
    is_open = is_read & (low < high)  # the base has no interval
    was_widened = is_open & ((effects == low) | (effects == high))
    if counts[was_widened].sum() > counts[is_open].sum() / 2:
        yield (
            "Its intervals end at the effect, because a fuller model with all the columns puts it "
            "elsewhere. It may stand in for another column."
        )


def _of_a_column(
    shape: Shape, is_read: np.ndarray, scale: Scale, subject: str, is_paired: bool
) -> Iterator[str]:
    """Special values are not amounts, so they take no part in the column's trend or extremes."""
    table = shape["table"]
    effects, is_special = np.array(table["effects"]), _is_special(table)
    is_ordinary = (np.array(table["counts"]) > 0) & ~is_special
    if whole := _spread(effects[is_ordinary]):
        is_read = is_read & is_ordinary if _spread(effects[is_read & is_ordinary]) else is_ordinary
        yield _extremes(shape, is_read, scale, subject, is_paired)
        if whole > _spread(effects[is_read]):
            yield "It goes further only where the data is thin."
    elif not is_special.all():
        yield f"The effect is the same for the ordinary values of {shape['name']}."
    if is_special.any():
        named = [
            f"{scale.effect(effects[line])} for {table['brief_names'][line]}"
            + " (thin data)" * table["thin"][line]
            for line in np.flatnonzero(is_special)
        ]
        yield f"Special values stand apart: {listed(named, most=MOST_CODES)}."


def _extremes(
    shape: Shape, is_read: np.ndarray, scale: Scale, subject: str, is_paired: bool
) -> str:
    effects, names = (
        np.ma.array(shape["table"]["effects"], mask=~is_read),
        shape["table"]["brief_names"],
    )
    high, low = (
        f"{_plain(names[line])} ({scale.effect(effects[line])})"
        for line in (effects.argmax(), effects.argmin())
    )
    if trend := _trend(shape, is_read):
        # A pair can undo the trend for some rows, so it is then only this term's.
        agent = "this term" if is_paired else "the model"
        opening = f"As {shape['name']} increases, {agent} {trend} {subject}. The effect is"
        return f"{opening} highest where the value is {high}, and lowest where it is {low}."
    opening = f"By this term, {subject}" if is_paired else subject[0].upper() + subject[1:]
    opening += f" {scale.verb}"
    return f"{opening} highest where {shape['name']} is {high}, and lowest where it is {low}."


def _of_a_pair(shape: Shape, is_read: np.ndarray, scale: Scale, subject: str, name: Namer) -> str:
    effects, counts = np.array(shape["effects"]), np.array(shape["counts"])
    sides = shape["table"]["sides"]
    n_ordered = [
        (len(side["names"]) - side["n_apart"]) * is_ordered
        for side, is_ordered in zip(sides, shape["is_ordered"], strict=True)
    ]

    def extreme(sign: int) -> str:
        height = FLAT if shape["is_rectangles"] else PLATEAU
        block = plateau(sign * effects, counts, is_read, n_ordered, height)
        places = []
        for index, axis, side, lines in zip(
            shape["features"], shape["axes"], sides, block, strict=True
        ):
            codes = [code for code, line in enumerate(side["line_of_code"]) if line in lines]
            places.append(f"{axis} is {_plain(name(index, codes))}")
        cells = np.ix_(*block)
        mean = scale.effect(np.average(effects[cells], weights=counts[cells]))
        if shape["is_rectangles"]:
            is_equal = np.isclose(effects, effects[cells].flat[0], rtol=1e-9, atol=0)
            is_equal[cells] = False
            others = ", among other cells" if (is_equal & (counts > 0)).any() else ""
            return f"{' and '.join(places)}{others} ({mean})"
        return f"{' and '.join(places)} ({mean}{' on average' if counts[cells].size > 1 else ''})"

    if scale.is_against_base:  # Then a pair may only raise, or only lower.
        most = " most" * (len(np.unique(effects[counts > 0])) > 2)
        ways = [
            way for way in [(1, "raises"), (-1, "lowers")] if (way[0] * effects[is_read] > 0).any()
        ]
        clauses = [
            f"{verb} {'this' if position else subject}{most} where {extreme(sign)}"
            for position, (sign, verb) in enumerate(ways)
        ]
        return f"On top of the two columns’ own effects, this pair {'. It '.join(clauses)}."
    return (
        f"On top of the two columns’ own effects, this pair raises {subject} most where "
        f"{extreme(1)}. Its effect is lowest where {extreme(-1)}."
    )


def plateau(
    effects: np.ndarray,
    counts: np.ndarray,
    is_read: np.ndarray,
    n_ordered: list[int],
    height: float = PLATEAU,
) -> list[range]:
    """The block of cells around the highest one that is read, as its lines on each side.

    It grows along the first `n_ordered` lines of a side, for as long as they are nearly as high.
    """
    peak = np.unravel_index(np.where(is_read, effects, -np.inf).argmax(), effects.shape)
    block = [range(line, line + 1) for line in peak]

    def is_high(axis: int, line: int) -> bool:
        strip = np.ix_([line], block[1]) if axis == 0 else np.ix_(block[0], [line])
        if not (
            0 <= line < n_ordered[axis] and peak[axis] < n_ordered[axis] and counts[strip].any()
        ):
            return False
        return bool(np.average(effects[strip], weights=counts[strip]) >= height * effects[peak])

    before = None
    while block != before:
        before = list(block)
        for axis, lines in enumerate(before):
            first, stop = lines.start, lines.stop
            block[axis] = range(first - is_high(axis, first - 1), stop + is_high(axis, stop))
    return block


def _plain(region: str) -> str:
    return "missing" if region == "(missing)" else region


def _trend(shape: Shape, is_read: np.ndarray) -> str | None:
    """For an ordered column with at most one turn, how its effect goes."""
    table = shape["table"]
    effects = np.array(table["effects"])
    n_ordered = len(effects) - table["n_apart"]
    values = effects[:n_ordered][is_read[:n_ordered]]
    if shape["type"] != "steps" or len(values) < 2:
        return None
    return _TRENDS.get(directions(values, TURN * np.ptp(effects[is_read])))


def directions(values: np.ndarray, least: float) -> tuple[int, ...]:
    """The rises (1) and falls (−1) by more than `least`, in their order."""
    found: list[int] = []
    low = high = values[0]
    for value in values:
        low, high = min(low, value), max(high, value)
        direction = 1 if value - low > least else -1 if high - value > least else 0
        if direction:
            found += [direction] * (found[-1:] != [direction])
            low = high = value
    return tuple(found)
