"""What is filed: the tables and the rule by which any row can be scored by hand."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from ...models.bins.binning import Feature
from ...models.bins.regions import Region, fuse
from ...models.columns.table import NO_ZONE
from ...models.fitted.model import FittedModel
from ...models.fitted.output import Output
from ...models.scorecard.card import REWEIGHTED, Scorecard
from ..region_names import plain_name, quoted
from ..shapes import Columns, Shape
from .facts import constraints
from .scale import Scale
from .summary import scoring_rule
from .terms import Term, lines_of

# More effects than this fill over a dozen pages, which nobody scores by hand.
MOST_FILED = 2000
# A pair's grid is as wide as this many columns. Further ones continue in a grid below.
GRID_WIDTH = 8
# A list of levels that is longer than this, in characters, is too long to head a column.
LONG_NAME = 40


@dataclass(frozen=True)
class FiledLine:
    name: str
    cells: list[tuple[str, bool]]  # each one's text, and whether it was set by hand
    is_base: bool = False


@dataclass(frozen=True)
class FiledTable:
    title: str
    headings: list[str]
    lines: list[FiledLine]
    note: str = ""
    is_pair: bool = False


@dataclass(frozen=True)
class FiledOutput:
    start_name: str
    start: str
    tables: list[FiledTable]


@dataclass(frozen=True)
class Filing:
    title: str
    rules: list[str]
    outputs: list[FiledOutput]


def filing(
    shown: FittedModel, terms: list[Term], scale: Scale, columns: Columns, card: Scorecard | None
) -> Filing | None:
    """Of a scorecard, or of a model that is shown against its bases, unless it is too long."""
    shapes = [shape for term in terms for shape in term.shapes if shape]
    n_effects = sum(np.size(lines_of(shape)["effects"]) for shape in shapes)
    if not (card or scale.is_against_base) or not 0 < n_effects <= MOST_FILED:
        return None
    write = _points if card else scale.filed
    title, start_name = _names(shown, scale, card)
    outputs = []
    for number, output in enumerate([card.output] if card else shown.outputs):
        writer = _TableWriter(shown, number, output, columns, write)
        own = [shape for term in terms if (shape := term.shapes[number])]
        tables = [writer.column(shape) for shape in own if shape["type"] != "grid"]
        tables += [grid for shape in own if shape["type"] == "grid" for grid in writer.pair(shape)]
        start = (
            _points(output.intercept).lstrip("+") if card else scale.filed_start(output.intercept)
        )
        whose = ""
        if shown.classes is not None and len(shown.outputs) > 1:
            whose = f" of “{shown.classes[number]}”"
        outputs.append(FiledOutput(start_name + whose, start, tables))
    if card:
        rule = "Take the base points, and add the points of one line or cell from each term. "
        rule += scale_in_words(card)
    else:
        rule = scoring_rule(shown, scale, f"the {start_name.lower()}")
    features = [shown.binning.features[k] for k in {k for term in terms for k in term.features}]
    reading = " ".join(_how_to_read(features, bool(columns.whole)))
    return Filing(title, [rule, reading, *constraints(shown, scale).values()], outputs)


def scale_in_words(card: Scorecard) -> str:
    scale, error = card.scale, np.ceil(10 * card.rounding_error) / 10
    return (
        f"A total of {scale.points:,.10g} points means odds of {scale.odds:,.10g} to 1 against "
        f"“{card.against}”, and every {scale.pdo:,.10g} more double those odds. Rounding to whole "
        f"points moves no total by more than {error:g}."
    ) + f" {REWEIGHTED}" * card.has_class_weight


def _points(value: float) -> str:
    return f"{value:+,.0f}".replace("-", "−") if value else "0"


def _names(model: FittedModel, scale: Scale, card: Scorecard | None) -> tuple[str, str]:
    """Of the whole, and of the number that every row starts from."""
    if card:
        return "Scorecard", "Base points"
    if scale.rule == "product":
        return "Tariff", "Base rate" if model.has_exposure else "Base value"
    return "Scoring tables", f"Base {scale.running_name.lower()}".replace("prediction", "value")


def _how_to_read(features: list[Feature], has_whole_numbers: bool) -> Iterator[str]:
    if any(not feature.has_levels for feature in features):
        yield "“Up to” includes its end, and “over” or “after” does not."
    if has_whole_numbers:
        yield (
            "Where a range is named by whole numbers, as in “26 to 30” or “31 or more”, round a "
            "fraction to the nearest, and a half down."
        )
    if any(feature.special for feature in features):
        yield "A special value belongs to no range: it takes only the line that names it."
    if any(feature.zone not in (None, NO_ZONE) for feature in features):
        yield "Times are in UTC."
    yield "A column that is in no table has no effect."


@dataclass(frozen=True)
class _TableWriter:
    model: FittedModel
    number: int
    output: Output  # that output, in points, for a scorecard
    columns: Columns
    write: Callable[[float], str]

    def column(self, shape: Shape) -> FiledTable:
        """A line for each region, and then one for all the values that training never had."""
        (index,), table = shape["features"], shape["table"]
        feature, span = self.model.binning.features[index], self.model.binning.span(index)
        effects, is_card = self.output.effects[span], "points" in table
        # Regions that round to the same points stay apart, each with its weight of evidence.
        regions = fuse(feature, self.model.outputs[self.number].effects[span])
        lines = []
        never_seen: dict[str, list[str]] = {}
        for region, name in zip(regions, self._region_names(index, regions), strict=True):
            line, text = (
                table["line_of_code"][region.codes[0]],
                self.write(effects[region.codes[0]]),
            )
            if line is None and region.is_apart(feature):
                never_seen.setdefault(text, []).append(name)
                continue
            cells = [(text, _is_marked(table, "edited", line))]
            if is_card:
                cells.append((_evidence(np.nan if line is None else table["woe"][line]), False))
            lines.append(FiledLine(name, cells, not is_card and _is_marked(table, "is_base", line)))
        if feature.has_levels:
            never_seen.setdefault(self.write(effects[-1]), []).append("(any other level)")
        for text, names in never_seen.items():
            lines.append(FiledLine(", ".join(names), [(text, False), *[("–", False)] * is_card]))
        headings = ["Value", "Points", "WoE"] if is_card else []
        return FiledTable(shape["name"], headings, lines, _information(table))

    def pair(self, shape: Shape) -> Iterator[FiledTable]:
        """Its grid. Special and missing values are left out if they fare as any other value."""
        features = tuple(shape["features"])
        pair = next(each for each in self.output.pairs if tuple(each.features) == features)
        other, sides = pair.effects[-1, -1], []
        for axis, (index, cells) in enumerate(zip(features, pair.cells, strict=True)):
            feature, lines = self.model.binning.features[index], shape["table"]["sides"][axis]
            regions = fuse(feature, cells)
            sides.append(
                [
                    (name, cells[region.codes[0]], line)
                    for region, name in zip(
                        regions, self._region_names(index, regions), strict=True
                    )
                    if (line := lines["line_of_code"][region.codes[0]]) is not None
                    if not region.is_apart(feature)
                    or (pair.effects.take(cells[region.codes[0]], axis) != other).any()
                ]
            )
        effects, axes = pair.effects, shape["axes"]
        edited = np.array(shape.get("edited", np.zeros(np.shape(shape["effects"]), bool)))
        down, across = (max((len(name) for name, *_ in side), default=0) for side in sides)
        if across > max(down, LONG_NAME):
            sides, axes, effects, edited = sides[::-1], axes[::-1], effects.T, edited.T
        note = f"Where either value is not listed: {self.write(other)}. {_information(shape)}"
        for start in range(0, max(len(sides[1]), 1), GRID_WIDTH):
            part = sides[1][start : start + GRID_WIDTH]
            grid = [
                FiledLine(
                    name,
                    [(self.write(effects[row, k]), bool(edited[line, j])) for _, k, j in part],
                )
                for name, row, line in sides[0]
            ]
            headings = [f"{axes[0]} ↓ {axes[1]} →", *(name for name, *_ in part)]
            title = shape["name"] + " (continued)" * bool(start)
            is_last = start + GRID_WIDTH >= len(sides[1])
            yield FiledTable(title, headings, grid, note.strip() * is_last, is_pair=True)

    def _region_names(self, index: int, regions: list[Region]) -> list[str]:
        """Names that leave no value in doubt: every level, and no range that stops short."""
        feature = self.model.binning.features[index]
        ends = np.array([region.bounds(feature) for region in regions])
        # Whole numbers name the ranges only if one rule of rounding places every fraction.
        is_whole = feature.kind == "number" and index in self.columns.whole
        is_whole = is_whole and bool((ends[np.isfinite(ends)] % 1 == 0.5).all())
        names = []
        for region in regions:
            if (levels := region.levels(feature)) is None:
                names.append(plain_name(feature, region, -np.inf if is_whole else None))
            else:
                neighbours = [level for level, code in feature.stand_ins if code in region.codes]
                names.append(", ".join(map(quoted, [*levels, *neighbours])))
        return names


def _is_marked(table: Shape, key: str, line: int | None) -> bool:
    return line is not None and key in table and table[key][line]


def _evidence(woe: float) -> str:
    return "–" if np.isnan(woe) else f"{woe:z.2f}".replace("-", "−")


def _information(lines: Shape) -> str:
    return f"Information value: {np.nansum(lines['iv']):.3f}" if "iv" in lines else ""
