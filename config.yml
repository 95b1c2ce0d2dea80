# Benchopt's built-in curves are left out: they subtract the best value seen, so a solver that
# has not converged seems to. No view names a data set, since one that is absent breaks the page.
plots: [overview, overall, convergence, score_time, rows, size, tradeoff, rates, leaderboard]

plot_configs:
  Overview: {plot_kind: overview}
  All sets: {plot_kind: overall}
  Convergence: {plot_kind: convergence}
  Score against time: {plot_kind: score_time}
  Growing data: {plot_kind: rows}
  Small models: {plot_kind: size}
  Multi-label: {plot_kind: tradeoff}
  Rates: {plot_kind: rates}
  Leaderboard: {plot_kind: leaderboard}
