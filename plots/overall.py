from benchmark_binarsity.report.dashboard import OverallPlot


class Plot(OverallPlot):
    name = "overall"
