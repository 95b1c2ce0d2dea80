from benchmark_binarsity.report.dashboard import ViewPlot


class Plot(ViewPlot):
    name = "overview"
    views = ["duality gap", "score against time", "risk against false positives"]
