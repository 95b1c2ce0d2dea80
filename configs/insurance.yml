# Claim costs: Gamma on French claims, and Tweedie with exposure on Australian policies. The lasso
# is glum's. Both sets need BINARSITY_DATA.
objective:
  - binarsity: {task: prediction, budget: 30, n_folds: 5}
dataset:
  - tabular: {set: [fremtpl2-costs, car-costs]}
solver:
  - binarsity: {smooth: [false, true]}
  - binarsity: {interactions: 20, smooth: true}
  - binarsity: {max_jumps: 10}
  - lasso
  - gradient-boosting
  - bagged-lightgbm
  - constant
n-repetitions: 10
