from benchmark_binarsity.plugins.optimization import CoreSolver


class Solver(CoreSolver):
    """Accelerated proximal gradient descent, with restarts."""

    name = "fista"
