from benchmark_binarsity.report.dashboard import LeaderboardPlot


class Plot(LeaderboardPlot):
    name = "leaderboard"
