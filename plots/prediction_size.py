from benchmark_binarsity.report.dashboard import ViewPlot


class Plot(ViewPlot):
    name = "size"
    views = ["error against regions"]
    config = "size"
