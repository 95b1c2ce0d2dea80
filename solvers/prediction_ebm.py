from benchmark_binarsity.plugins import PredictionSolver
from benchmark_binarsity.plugins.baselines import Ebm


class Solver(Ebm, PredictionSolver):
    """InterpretML's Explainable Boosting Machine, with its pairs unless interactions=0."""

    name = "ebm"
    parameters = {"interactions": ["default"]}
    peer = ("interpret", "ebm")
