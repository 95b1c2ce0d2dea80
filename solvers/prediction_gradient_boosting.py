from benchmark_binarsity.plugins import PredictionSolver
from benchmark_binarsity.plugins.baselines import GradientBoosting


class Solver(GradientBoosting, PredictionSolver):
    """LightGBM with early stopping."""

    name = "gradient-boosting"
