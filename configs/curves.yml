# Score against time as each method's search grows, and score and time as the rows grow.
objective:
  - binarsity: {task: prediction, candidates: [1, 2, 4, 8], budget: 60}
  - binarsity: {task: prediction, rows: [500, 2000, 7000], budget: 60}
dataset:
  - tabular: {set: higgs, columns: continuous}
solver:
  - binarsity: {interactions: [0, 20]}
  - lasso
  - svm
  - gam
  - random-forest
  - gradient-boosting
