"""Matplotlib figures of a fitted estimator."""

import textwrap
from collections.abc import Sequence
from itertools import cycle
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib import dates
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from ..models.base import fitted_model
from .model_page.pictures import effect_ticks
from .region_names import SECONDS_A_DAY
from .shapes import Shape, grid_ticks, is_clear, shapes, share_scales
from .steps_axis import axis_places

LINE, DATA, ACCENT = "#1f5fa8", "#dfe3e8", "#c8452c"
# A heat map's middle is grey, so that a cell with no effect differs from a blank one.
HEAT = ["#17508f", "#7fb0dc", "#e9e9e6", "#eba082", "#a5321b"]
_COLOURS = LinearSegmentedColormap.from_list("effect", HEAT)
# Special values take these in turn. They differ from the steps' blue and the missing values' red.
SPECIAL = ["#1e7a4c", "#7b4fa3", "#b07d00", "#2a8f9c", "#5a6573"]
MAX_TICKS = 7
TITLE_WIDTH = 36
_BAND: Any = {"alpha": 0.2, "linewidth": 0}
# Users' names are text, also where they hold dollar signs.
_PLAIN_TEXT: Any = {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}


def plot_effects(
    model: Any,
    terms: Sequence[str] | None = None,
    *,
    label: Any = None,
    max_terms: int = 12,
    stability: Any = None,
    intervals: Any = None,
) -> Figure:
    """Draw each step function over its data's distribution, levels as bars, and pairs as heat maps.

    A skewed column is drawn with bins of equal width, and its axis says so. Effects are against
    each term's average. Missing values
    and each special value have a dotted line. The features share one scale, and the pairs
    another. A pair's cell is blank if no training row fell in it, and a bar or cell is hatched if
    fewer than 30 did. A survival model's effects are labelled as hazard ratios, on a logarithmic
    axis.

    Parameters
    ----------
    model : fitted binarsity estimator
    terms : list of str, default=None
        As `effects()` names them. None takes the strongest.
    label : class label, default=None
        Which class to draw, where there are more than two.
    max_terms : int, default=12
        How many of the strongest.
    stability : DataFrame, default=None
        What `cut_stability` gave for this model. Each cut then shows how often it was found,
        and the intervals for its place and its step.
    intervals : DataFrame, default=None
        What `effect_intervals` gave for this model. Steps then have a band, and bars have
        whiskers. In a heat map, a dot marks each cell whose interval leaves out zero.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> from benchmark_binarsity.report import plot_effects
    >>> import pandas as pd
    >>> from benchmark_binarsity import BinarsityClassifier
    >>> X = pd.DataFrame({"age": range(20, 80)})
    >>> model = BinarsityClassifier().fit(X, X["age"] > 50)
    >>> plot_effects(model).axes[0].get_title()
    'age'
    """
    classes = list(getattr(model, "classes_", []))
    if len(classes) > 2 and label not in classes:
        raise ValueError(f"label must name one of the classes {model.classes_.tolist()}.")
    found = shapes(model, classes.index(label) if len(classes) > 2 else 0, intervals)
    by_name = {shape["name"]: shape for shape in found}
    terms = [terms] if isinstance(terms, str) else terms
    if terms is None:
        chosen = [shape for shape in found if shape["strength"] > 0][:max_terms] or found[:1]
    elif unknown := [term for term in terms if term not in by_name]:
        raise ValueError(f"The model has no term {unknown[0]!r}. It has {list(by_name)}.")
    else:
        chosen = [by_name[term] for term in terms]
    share_scales(chosen)
    n_columns = min(len(chosen), 3)
    n_rows = -(-len(chosen) // n_columns)
    is_crowded = any(s["type"] == "grid" or len(s.get("labels", ())) > 12 for s in chosen)
    height = (4.2 if is_crowded else 3.1) * n_rows
    with plt.rc_context(_PLAIN_TEXT):
        figure = plt.figure(figsize=(4.4 * n_columns, height), layout="constrained")
        for position, shape in enumerate(chosen, 1):
            axes = figure.add_subplot(
                n_rows, n_columns, position, title=textwrap.fill(shape["name"], TITLE_WIDTH)
            )
            draw = {"steps": _draw_steps, "bars": _draw_bars, "grid": _draw_grid}[shape["type"]]
            draw(axes, shape)
            if stability is not None and shape["type"] != "grid":
                cuts = stability[stability["term"] == shape["name"]]
                cuts = cuts[cuts["class"] == label] if "class" in cuts else cuts
                _draw_stability(axes, shape, cuts, model)
            if fitted_model(model).baseline is not None:
                _label_hazard_ratios(axes, shape)
    return figure


def _label_hazard_ratios(axes: Any, shape: Shape) -> None:
    """The drawing stays on the scale of the link, and its ticks name the ratios."""
    if shape["type"] == "grid":
        axis = axes.images[0].colorbar.ax.yaxis
    else:
        axis = axes.yaxis if shape["type"] == "steps" else axes.xaxis
    low, high = axis.get_view_interval()
    axis.set_ticks(*zip(*effect_ticks(low, high, is_ratio=True), strict=True))
    label = axis.get_label_text().replace("effect", "hazard ratio")
    axis.set_label_text(label.replace("leaves out 0", "leaves out 1"))


def _draw_steps(axes: Any, shape: Shape) -> None:
    per_day = SECONDS_A_DAY if shape["is_date"] else 1
    bounds, bars = (np.divide(shape[key], per_day) for key in ("bounds", "bars"))
    heights = 0.3 * np.array(shape["density"])
    place = axes.get_xaxis_transform()
    axes.fill_between(bars, np.append(heights, 0), step="post", color=DATA, transform=place)
    axes.stairs(shape["effects"], bounds, baseline=None, color=LINE, linewidth=2)
    axes.axhline(0, color="grey", linewidth=0.6)
    if "low" in shape:
        low, high = ([*shape[key], shape[key][-1]] for key in ("low", "high"))
        axes.fill_between(bounds, low, high, step="post", color=LINE, **_BAND)
    _draw_values_apart(axes, shape)
    if shape["is_date"]:
        axes.xaxis.set_major_locator(locator := dates.AutoDateLocator(maxticks=MAX_TICKS))
        axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))
    elif shape["ticks"]:
        axes.set_xticks(*zip(*shape["ticks"], strict=True), rotation=45, ha="right")
    else:
        axes.locator_params(axis="x", nbins=5)
    axes.set(xlabel=shape["axis"], ylabel="effect", xlim=bounds[[0, -1]], ylim=shape["range"])


def _draw_values_apart(axes: Any, shape: Shape) -> None:
    """Special and missing values have no place on the axis, so their lines run its whole width."""
    table, lines = shape["table"], shape["special"]
    for position, (line, colour) in enumerate(zip(lines, cycle(SPECIAL))):
        name = table["names"][line].strip("()")
        axes.axhline(table["effects"][line], color=colour, linestyle=":", label=name)
        if "low" in table:  # Several bands of the whole width would hide the steps.
            place, ends = (
                1 - 0.03 * (len(lines) - position),
                [table[k][line] for k in ("low", "high")],
            )
            axes.plot([place] * 2, ends, "_-", color=colour, transform=axes.get_yaxis_transform())
    if table["has_missing"]:
        if "low" in table:
            axes.axhspan(table["low"][-1], table["high"][-1], color=ACCENT, **_BAND)
        axes.axhline(shape["missing"], color=ACCENT, linestyle=":", label="missing")
    if table["n_apart"]:
        axes.legend(frameon=False, fontsize="small" if lines else None)


def _draw_stability(axes: Any, shape: Shape, cuts: Any, model: Any) -> None:
    """Each step's interval is drawn from the effect below it."""
    is_steps = shape["type"] == "steps"
    names = shape["regions"] if is_steps else shape["described"]
    effects = dict(zip(names, shape["effects"], strict=True))
    style = {"color": ACCENT, "linewidth": 1.2}
    for cut in cuts.itertuples():
        if cut.below not in effects or not (is_steps or cut.above in effects):
            continue  # among the weak groups that are not shown
        ends = effects[cut.below] + np.array([cut.step_low, cut.step_high])
        if not is_steps:
            spot = ends.max(), names.index(cut.above)
            axes.plot(ends, [spot[1]] * 2, "|-", **style)
        elif np.isnan(cut.cut):  # missing values, whose line runs the whole width
            spot = np.average(axes.get_xlim(), weights=[1, 9]), ends.max()
            axes.plot([spot[0]] * 2, ends, "_-", **style)
        else:
            places = axis_places(model, cut.term, np.array([cut.cut, cut.cut_low, cut.cut_high]))
            place, low, high = places / (SECONDS_A_DAY if shape["is_date"] else 1)
            spot = place, ends.max()
            axes.plot([place] * 2, ends, "_-", **style)
            axes.plot([low, high], [effects[cut.below] + cut.step / 2] * 2, "|-", **style)
        text = {"textcoords": "offset points", "color": ACCENT, "fontsize": 7}
        axes.annotate(f"{cut.frequency:.0%}", spot, (3, 3), annotation_clip=False, **text)
        low, high = axes.get_ylim() if is_steps else axes.get_xlim()
        room = 0.08 * (high - low)
        widened = min(low, ends.min() - room / 4), max(high, ends.max() + room)
        (axes.set_ylim if is_steps else axes.set_xlim)(widened)


def _draw_bars(axes: Any, shape: Shape) -> None:
    positions = np.arange(len(shape["labels"]))
    hatches = ["////" if is_thin else "" for is_thin in shape["thin"]]
    axes.barh(positions, shape["effects"], 0.6, color=LINE, edgecolor="white", hatch=hatches)
    if "low" in shape:
        axes.hlines(positions, shape["low"], shape["high"], color="black", linewidth=1.2)
    axes.axvline(0, color="grey", linewidth=0.6)
    sizes = zip(shape["labels"], shape["shares"], strict=True)
    axes.set_yticks(positions, [f"{label} ({share:.0%})" for label, share in sizes], fontsize=7)
    axes.set(xlabel=shape["axis"], xlim=shape["range"])


def _draw_grid(axes: Any, shape: Shape) -> None:
    is_empty, limit = np.array(shape["counts"]) == 0, shape["limit"]
    effects = np.ma.array(shape["effects"], mask=is_empty)
    image = axes.imshow(effects, _COLOURS, vmin=-limit, vmax=limit, origin="lower", aspect="auto")
    thin = np.ma.masked_where(is_empty | ~np.array(shape["thin"]), effects)
    corners = (np.arange(size + 1) - 0.5 for size in effects.shape[::-1])
    axes.pcolor(*corners, thin, hatch="///", facecolor="none", edgecolor="white", linewidth=0)
    for side, divide in enumerate((axes.axhline, axes.axvline)):
        if n_apart := shape["n_apart"][side]:
            divide(effects.shape[side] - n_apart - 0.5, color="black", linewidth=0.8)
    label = "effect"
    if "low" in shape:
        up, across = np.nonzero(is_clear(shape) & ~is_empty)
        axes.scatter(across, up, min(60 / max(effects.shape), 12), "black", linewidths=0)
        label = "effect (• interval leaves out 0)"
    axes.figure.colorbar(image, ax=axes, label=label)
    for side, axis in enumerate((axes.yaxis, axes.xaxis)):
        ticks, labels = grid_ticks(shape, side, MAX_TICKS)
        axis.set_ticks(ticks, labels, fontsize=7 if len(ticks) <= 16 else 4.5)
        axis.set_label_text(textwrap.fill(shape["axes"][side], TITLE_WIDTH))
    plt.setp(axes.get_xticklabels(), rotation=35, ha="right")
