# All 51 of TabArena's sets, with all their rows, its 30 or 9 splits and its hour for each fit.
# That is 816 splits for each method: run it with --parallel-config.
objective:
  - binarsity: {task: prediction, budget: 3600, n_folds: 5}
dataset:
  - suite: {set: all, splits: all}
solver:
  - binarsity: {interactions: [0, 20], smooth: [false, true]}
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
  - ebm: {interactions: [default, 0]}
