# All 51 of TabArena's sets, with all their rows, 30 or 9 splits, and an hour for each fit.
# The splits, the bagging and the handling of failures differ from TabArena's, so its Elo ratings
# cannot be compared with these.
# That is 816 splits for each method: run it with --parallel-config.
objective:
  - binarsity: {task: prediction, budget: 3600, n_folds: 5}
dataset:
  - suite: {set: all, splits: all}
solver:
  - binarsity: {interactions: [0, 20], smooth: [false, true]}
  - binarsity: {interactions: auto, smooth: true}
  - lasso
  - group-lasso
  - svm
  - gam
  - random-forest
  - gradient-boosting
  - bagged-lightgbm
  - constant
  # Extras, which are skipped unless they are installed.
  - catboost
  - t-boost
  - ebm: {interactions: [default, 0]}
