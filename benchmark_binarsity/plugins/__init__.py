"""Base classes for solver plugins, one for each task. docs/plugins.md is their guide."""

from .multilabel import MultilabelSolver
from .optimization import OptimizationSolver
from .prediction import PredictionSolver

__all__ = ["MultilabelSolver", "OptimizationSolver", "PredictionSolver"]
