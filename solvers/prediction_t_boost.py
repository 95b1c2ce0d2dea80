from benchmark_binarsity.plugins import PredictionSolver
from benchmark_binarsity.plugins.methods.table_boosting import TableBoosting


class Solver(TableBoosting, PredictionSolver):
    """t-boost at its defaults: boosted trees that add up to tables of up to three features."""

    name = "t-boost"
    parameters = {"rounds": ["budget"]}
    peer = ("t_boost", "t-boost")
