"""Plots of fitted models, and the summaries, figures and pages made from benchmark results."""

from .model_plots import plot_effects
from .path_plot import plot_path

__all__ = ["plot_effects", "plot_path"]
