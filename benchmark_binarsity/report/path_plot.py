"""The figure of a cross-validation."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib import ticker
from matplotlib.figure import Figure

from .model_plots import ACCENT, LINE


def plot_path(model: Any) -> Figure:
    """Draw the validation score, with its standard error, and the jumps, against α.

    For a small model, the score is drawn against the number of jumps.

    Parameters
    ----------
    model : fitted BinarsityClassifierCV or BinarsityRegressorCV

    Returns
    -------
    matplotlib.figure.Figure
        With pairs, their path has a second panel.

    Examples
    --------
    >>> from benchmark_binarsity.report import plot_path
    >>> import pandas as pd
    >>> from benchmark_binarsity import BinarsityRegressorCV
    >>> X = pd.DataFrame({"age": range(20, 80)})
    >>> plot_path(BinarsityRegressorCV().fit(X, X["age"])).axes[0].get_xlabel()
    'α'
    """
    if not hasattr(model, "cv_results_"):
        raise ValueError("plot_path needs a fitted BinarsityClassifierCV or BinarsityRegressorCV.")
    if "sizes" in model.cv_results_:
        figure = plt.figure(figsize=(6, 3.8), layout="constrained")
        _draw_sizes(figure.add_subplot(xlabel="jumps"), model)
        return figure
    panels = [("", "α", model.alpha_), ("interaction_", "α of the pairs", model.interaction_alpha_)]
    panels = [panel for panel in panels if panel[0] + "alphas" in model.cv_results_]
    figure = plt.figure(figsize=(6 * len(panels), 3.8), layout="constrained")
    for position, (prefix, name, chosen) in enumerate(panels, 1):
        axes = figure.add_subplot(1, len(panels), position, xscale="log", xlabel=name)
        _draw_alphas(axes, model, prefix, chosen)
    return figure


def _draw_alphas(axes: Any, model: Any, prefix: str, chosen: float) -> None:
    alphas, scores, jumps = (model.cv_results_[prefix + k] for k in ("alphas", "scores", "jumps"))
    finite = alphas[np.isfinite(alphas)]
    is_narrow = finite.max(initial=0) < 100 * finite.min(initial=np.inf)
    axes.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if is_narrow else (1,)))
    axes.xaxis.set(major_formatter="{x:g}", minor_formatter=ticker.NullFormatter())
    _draw_scores(axes, alphas, scores)
    if prefix:
        axes.axhline(np.nanmean(scores[:, 0]), color=LINE, linestyle=":", label="no pairs")
    axes.axvline(chosen, color=ACCENT, linestyle="--", label=f"chosen: {chosen:.2g}")
    _label(axes, model)
    twin = axes.twinx()
    twin.plot(alphas, jumps, color="grey")
    twin.set_ylabel("jumps", color="grey")


def _draw_sizes(axes: Any, model: Any) -> None:
    alphas, scores, jumps = (model.cv_results_[key] for key in ("alphas", "scores", "jumps"))
    is_walked = alphas == alphas[0]
    _draw_scores(axes, jumps[is_walked], scores[:, is_walked])
    if not is_walked.all():
        others = jumps[~is_walked], np.nanmean(scores[:, ~is_walked], axis=0)
        axes.plot(*others, "x", color="grey", label="shrunk more, or less")
    axes.axvline(
        model.binarsity_, color=ACCENT, linestyle="--", label=f"chosen: {model.binarsity_}"
    )
    axes.xaxis.set_major_locator(ticker.MaxNLocator(integer=True))
    _label(axes, model)


def _draw_scores(axes: Any, along: np.ndarray, scores: np.ndarray) -> None:
    means, errors = np.nanmean(scores, axis=0), np.nanstd(scores, axis=0) / np.sqrt(len(scores))
    axes.plot(along, means, "o-", color=LINE, markersize=3)
    axes.fill_between(along, means - errors, means + errors, color=LINE, alpha=0.15, linewidth=0)


def _label(axes: Any, model: Any) -> None:
    scoring = model.scoring if isinstance(model.scoring, str) else "score"
    axes.set_ylabel(f"validation {'−deviance' if model.scoring is None else scoring}", color=LINE)
    axes.legend(frameon=False, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
