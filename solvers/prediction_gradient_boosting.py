from benchmark_binarsity.plugins import PredictionSolver
from benchmark_binarsity.plugins.boosting import GradientBoosting


class Solver(GradientBoosting, PredictionSolver):
    """LightGBM with early stopping."""

    name = "gradient-boosting"
