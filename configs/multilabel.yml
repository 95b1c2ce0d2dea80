# The rules on the ten real sets. An inner list is one sweep, made from one fit.
objective:
  - binarsity: {task: multilabel, budget: 60, ks: [[1, 3, 5]], betas: [[0.5, 1, 2]]}
dataset:
  - multilabel: {set: all}
solver: [top-k, fp-control, combined, threshold, "top-k[estimator=constant]"]
