# False-positive control: excess risk against N, and the true budget against its bound.
objective:
  - binarsity: {task: multilabel, betas: 1, rows: [250, 500, 1000, 2000, 4000, 8000]}
dataset:
  - simulated-multilabel: {n_rows: 60000, margin: [0.5, 1, 2]}
solver:
  - fp-control: {calibrate: false}
n-repetitions: 10
