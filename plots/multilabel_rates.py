from benchmark_binarsity.report.dashboard import ViewPlot


class Plot(ViewPlot):
    name = "rates"
    views = [
        "excess risk against N",
        "excess risk against K",
        "excess risk against L",
        "true budget",
    ]
