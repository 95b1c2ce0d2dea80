"""The critical-difference diagram of Demšar (JMLR 7, 2006): Friedman's test, then Nemenyi's."""

import io
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import stats

from .results import PALETTE
from .standings import set_ranks

LEVEL = 0.05
# Lengths are in inches. With names on both sides, the figure is about as wide as a page's text.
AXIS_WIDTH = 3.6
LINE_HEIGHT = 0.15
BAR_SPACING = 0.08
OVERHANG = 0.15
# The characters on a line of a name, and of the caption.
NAME_WIDTH, CAPTION_WIDTH = 30, 110
FONT_SIZE = 8
# Text stays text in both formats, and the same results give the same bytes.
_STYLE = {"pdf.fonttype": 42, "svg.fonttype": "none", "svg.hashsalt": "binarsity"}
_STYLE |= {"text.parse_math": False, "text.usetex": False, "font.size": FONT_SIZE}
_BAR = {"color": PALETTE[0], "linewidth": 2.5, "solid_capstyle": "butt", "zorder": 3}
_NO_DATE = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


@dataclass(frozen=True)
class RankTest:
    mean_ranks: pd.Series  # the best first
    n_sets: int
    p_value: float  # Friedman's
    critical_difference: float  # Nemenyi's

    @property
    def groups(self) -> list[tuple[int, int]]:
        """The first and last position of each longest run of methods that cannot be told apart."""
        ranks = self.mean_ranks.to_numpy()
        if self.p_value > LEVEL:
            return [(0, len(ranks) - 1)]
        ends = np.searchsorted(ranks, ranks + self.critical_difference) - 1
        return [
            (first, int(last))
            for first, last in enumerate(ends)
            if last > first and (first == 0 or last > ends[first - 1])
        ]


@dataclass(frozen=True)
class Diagram:
    test: RankTest
    title: str = ""
    notes: Sequence[str] = ()


def rank_test(errors: pd.DataFrame) -> RankTest:
    """Tests the leaderboard's mean ranks, with each set as one observation.

    A set's ranks are means over its splits. Friedman's statistic uses their actual spread, as its
    correction for ties does. Nemenyi's assumes the spread of whole ranks, which errs on the safe
    side.
    """
    ranks = set_ranks(errors)
    n_sets, n_methods = ranks.shape
    centred = ranks.to_numpy() - (n_methods + 1) / 2
    spread = np.square(centred).sum()
    statistic = (n_methods - 1) * np.square(centred.sum(axis=0)).sum() / spread if spread else 0.0
    quantile = stats.studentized_range.ppf(1 - LEVEL, n_methods, np.inf)
    return RankTest(
        ranks.mean().sort_values(kind="stable"),
        n_sets,
        float(stats.chi2.sf(statistic, n_methods - 1)),
        float(quantile * np.sqrt(n_methods * (n_methods + 1) / (12 * n_sets))),
    )


def figure_bytes(diagrams: Sequence[Diagram], file_format: str) -> bytes:
    """The diagrams, one below another, as "pdf" or "svg"."""
    content = io.BytesIO()
    with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        options = {"format": file_format, "metadata": _NO_DATE[file_format]}
        _figure(diagrams).savefig(content, bbox_inches="tight", **options)  # type: ignore[arg-type]
    return content.getvalue()


def _figure(diagrams: Sequence[Diagram]) -> Figure:
    """The axes' unit is the inch, and y grows downwards. Saving widens it to hold the names."""
    figure = Figure()
    axes = figure.add_axes((0, 0, 1, 1))
    bottom = 0.0
    for diagram in diagrams:
        bottom = _draw(axes, diagram, bottom + 2 * LINE_HEIGHT * bool(bottom))
    axes.set(xlim=(0, AXIS_WIDTH), ylim=(bottom, 0))
    axes.set_axis_off()
    figure.set_size_inches(AXIS_WIDTH, bottom)
    return figure


def _draw(axes: Axes, diagram: Diagram, y: float) -> float:
    """Draws from `y` downwards, and returns where it ended."""
    test = diagram.test
    if diagram.title:
        y = _paragraph(axes, diagram.title, y, weight="bold")
    y = _draw_scale(axes, test, y)
    places = _place(test.mean_ranks.to_numpy(), test)
    for row, (first, last) in enumerate(test.groups, 1):
        ends = [places[first] - 0.02, places[last] + 0.02]  # so that a tie's bar can be seen
        _line(axes, ends, [y + row * BAR_SPACING] * 2, **_BAR)
    bottom = _draw_names(axes, test, y, y + (len(test.groups) + 1) * BAR_SPACING)
    return _paragraph(axes, " ".join([_caption(test), *diagram.notes]), bottom + LINE_HEIGHT / 2)


def _place(rank: np.ndarray, test: RankTest) -> np.ndarray:
    return AXIS_WIDTH * (rank - 1) / (len(test.mean_ranks) - 1)


def _draw_scale(axes: Axes, test: RankTest, y: float) -> float:
    """The critical difference, and below it the axis of ranks, whose height is returned."""
    n_methods, label = len(test.mean_ranks), f"Critical difference {test.critical_difference:.2f}"
    y += LINE_HEIGHT
    if test.critical_difference <= n_methods - 1:
        length = AXIS_WIDTH * test.critical_difference / (n_methods - 1)
        _line(axes, [0, length], [y + 0.06] * 2, marker="|", markersize=5)
    else:
        label += ", which is longer than the axis"
    axes.text(0, y, label, va="bottom")
    y += 2.5 * LINE_HEIGHT
    _line(axes, [0, AXIS_WIDTH], [y, y])
    step = 1 if n_methods <= 20 else 5  # more numbers would touch
    for rank, x in enumerate(_place(np.arange(1, n_methods + 1), test), 1):
        _line(axes, [x, x], [y - 0.04, y])
        if rank == 1 or rank % step == 0:
            axes.text(x, y - 0.06, str(rank), ha="center", va="bottom")
    return y


def _draw_names(axes: Axes, test: RankTest, axis_y: float, top: float) -> float:
    """The better half on the left and the rest on the right, outermost first, so no lines cross."""
    ranks, n_left = test.mean_ranks, (len(test.mean_ranks) + 1) // 2
    bottoms = []
    for side, half in [(-1, ranks.iloc[:n_left]), (1, ranks.iloc[n_left:][::-1])]:
        y, edge = top, AXIS_WIDTH / 2 + side * (AXIS_WIDTH / 2 + OVERHANG)
        for (name, rank), x in zip(half.items(), _place(half.to_numpy(), test), strict=True):
            lines = _name_lines(str(name))
            height = (len(lines) + 0.3) * LINE_HEIGHT
            middle, y = y + height / 2, y + height
            _line(axes, [x, x, edge], [axis_y, middle, middle], color="0.35")
            align = {"ha": "right" if side < 0 else "left", "va": "center"}
            axes.text(edge + side * 0.04, middle, f"{rank:.2f}", align, color="0.35")
            axes.text(edge + side * 0.42, middle, "\n".join(lines), align)
        bottoms.append(y)
    return max(bottoms)


def _name_lines(name: str) -> list[str]:
    """A long name is broken between its parameters, where it can be."""
    lines = [""]
    for part in " ".join(name.split()).replace(",", ",\n").replace("[", "\n[").splitlines():
        if lines[-1] and len(lines[-1] + part) > NAME_WIDTH:
            lines.append("")
        lines[-1] += part
    return [piece for line in lines for piece in textwrap.wrap(line, NAME_WIDTH)]


def _caption(test: RankTest) -> str:
    p_value = "p < 0.001" if test.p_value < 0.001 else f"p = {test.p_value:.3f}"
    start = f"Mean rank over {test.n_sets} sets; lower is better."
    if test.p_value > LEVEL:
        return f"{start} Friedman's test finds no difference at {LEVEL:.0%} ({p_value})."
    return (
        f"{start} Friedman's test gives {p_value}. A bar joins methods that Nemenyi's test cannot "
        f"tell apart at {LEVEL:.0%}."
    )


def _paragraph(axes: Axes, text: str, y: float, weight: str = "normal") -> float:
    lines = textwrap.wrap(text, CAPTION_WIDTH, break_on_hyphens=False)
    style = {"ha": "center", "va": "top", "weight": weight, "size": FONT_SIZE - 1}
    axes.text(AXIS_WIDTH / 2, y, "\n".join(lines), style)
    return y + len(lines) * LINE_HEIGHT


def _line(axes: Axes, x: list[float], y: list[float], **style: object) -> None:
    usual = {"color": "black", "linewidth": 0.7, "clip_on": False}
    axes.plot(x, y, **usual | style)  # type: ignore[arg-type]
