"""A model's columns and terms as Python literals, in the form that `python_runtime.py` reads.

Users' text reaches the source only through `literal`, and never enters a comment.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..bins.binning import Binning, Feature
from ..bins.regions import format_edge, fuse
from .output import Output, PairEffect

INDENT = "    "
# Lists are wrapped at this width, which leaves room for their indentation in a line of 100.
_LIST_WIDTH = 76


@dataclass(frozen=True)
class _Line:
    """One region of a table."""

    test: str
    operands: tuple[Any, ...]
    code: int  # any one of the region's
    comment: str = ""

    def written(self, *ending: Any) -> str:
        parts = [literal(part) for part in (self.test, *self.operands, *ending)]
        return f"({', '.join(parts)}{',' * (len(parts) == 1)}),{self.comment}"


def literal(value: Any) -> str:
    """`repr` escapes quotes, line breaks, and control characters such as the bidirectional ones."""
    if isinstance(value, list):
        lines = [""]
        for item in map(literal, value):
            if lines[-1] and len(lines[-1]) + len(item) > _LIST_WIDTH:
                lines.append("")
            lines[-1] += item + ", "
        if len(lines) == 1:
            return f"[{lines[0].removesuffix(', ')}]"
        return block("[", [line.removesuffix(" ") for line in lines], "]")
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, str):
        return str.__repr__(value)  # a subclass could write itself as code
    if isinstance(value, float):
        return repr(float(value)) if math.isfinite(value) else f"float('{value}')"
    return repr(value if isinstance(value, bool) else int(value))


def block(opening: str, entries: list[str], closing: str) -> str:
    """The entries, indented, each on its own lines."""
    return f"\n{INDENT}".join([opening, *"\n".join(entries).split("\n")]) + f"\n{closing}"


def mapping(entries: dict[Any, str]) -> str:
    """A dict of values that are already written."""
    lines = [f"{literal(key)}: {text}," for key, text in entries.items()]
    return block("{", lines, "}") if lines else "{}"


def column_tables(binning: Binning, outputs: tuple[Output, ...], formats: dict[str, Any]) -> str:
    """The columns that have an effect. `formats` are those of the file that was fitted, if any."""
    used = {index for output in outputs for index in _with_effects(binning, output)}
    used |= {index for output in outputs for pair in output.pairs for index in pair.features}
    features = [binning.features[index] for index in sorted(used)]
    return mapping({each.name: _column(each, formats.get(each.name, {})) for each in features})


def output_tables(binning: Binning, output: Output) -> str:
    terms = [
        _single(binning.features[index], output.effects[binning.span(index)])
        for index in _with_effects(binning, output)
    ]
    terms += [_pair(binning, pair) for pair in output.pairs]
    listed = block("[", [term + "," for term in terms], "]") if terms else "[]"
    return mapping({"intercept": literal(float(output.intercept)), "terms": listed})


def _with_effects(binning: Binning, output: Output) -> list[int]:
    has_effect = np.logical_or.reduceat(output.effects != 0, binning.starts[:-1])
    return np.flatnonzero(has_effect).tolist()


def _column(feature: Feature, written_as: dict[str, Any]) -> str:
    kind = "empty" if feature.is_empty else "levels" if feature.has_levels else feature.kind
    facts: dict[str, Any] = {"kind": kind}
    if written_as.get("unit"):
        facts["unit"] = written_as["unit"]
    if feature.zone is not None:
        facts["zone"] = feature.zone
    if feature.has_levels:
        index = feature.level_index()
        if index.level_unlike_numbers() is not None:
            facts["only_text"] = True
        facts["levels"] = list(index.codes)
        return mapping({key: literal(value) for key, value in facts.items()})
    return "{" + ", ".join(f"{key!r}: {literal(value)}" for key, value in facts.items()) + "}"


def _single(feature: Feature, effects: np.ndarray) -> str:
    lines = [line.written(effects[line.code]) for line in _lines(feature, effects)]
    return mapping({"column": literal(feature.name), "effects": block("[", lines, "]")})


def _pair(binning: Binning, pair: PairEffect) -> str:
    first, second = (binning.features[index] for index in pair.features)
    rows, columns = pair.cells
    # Neighbours with the same effects share a line, even if the grid keeps them apart.
    down = list(_lines(first, _first_of_equal_rows(pair.effects)[rows]))
    across = list(_lines(second, _first_of_equal_rows(pair.effects.T)[columns]))
    places = columns[[line.code for line in across]]
    effects = [line.written(pair.effects[rows[line.code], places].tolist()) for line in down]
    return mapping(
        {
            "column": literal(first.name),
            "by": literal(second.name),
            "across": block("[", [line.written() for line in across], "]"),
            "effects": block("[", effects, "]"),
        }
    )


def _first_of_equal_rows(grid: np.ndarray) -> np.ndarray:
    _, firsts, groups = np.unique(grid, axis=0, return_index=True, return_inverse=True)
    return firsts[groups]


def _lines(feature: Feature, values: np.ndarray) -> Iterator[_Line]:
    """The regions on which a number for each code is constant, in the order that they are tried."""
    if feature.has_levels:
        yield from _level_lines(feature, values)
    elif not feature.is_empty:
        yield from _number_lines(feature, values)
    yield _Line("missing", (), feature.n_bins)
    if feature.has_levels:
        yield _Line("unseen", (), feature.n_bins + 1)


def _level_lines(feature: Feature, values: np.ndarray) -> Iterator[_Line]:
    for region in fuse(feature, values):
        if (levels := region.levels(feature)) is not None:
            stand_ins = [level for level, code in feature.stand_ins if code in region.codes]
            yield _Line("in", ([*levels, *stand_ins],), region.codes[0])


def _number_lines(feature: Feature, values: np.ndarray) -> Iterator[_Line]:
    def bounded(test: str, edge: float, code: int) -> _Line:
        is_time = feature.kind != "number" and math.isfinite(edge)
        return _Line(test, (edge,), code, f"  # {format_edge(feature, edge)}" if is_time else "")

    special = dict(feature.special_codes())
    for value, code in special.items():
        spelling = "" if value in feature.special else ", as a float32"
        yield _Line("=", (value,), code, f"  # a special value{spelling}")
    for cut, code in feature.float32_cuts():
        if cut not in special:
            yield _Line("=", (cut,), code, f"  # {feature.edges[code]} as a float32")
    ends = np.flatnonzero(np.diff(values[: feature.n_bins])).tolist()
    yield from (bounded("<=", feature.edges[code], code) for code in ends)
    last = feature.n_bins - 1
    yield bounded(">", feature.edges[ends[-1]], last) if ends else _Line("any", (), last)
