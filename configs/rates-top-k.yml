# Top-K's excess risk against N at three margins.
objective:
  - binarsity: {task: multilabel, ks: 3, rows: [250, 500, 1000, 2000, 4000, 8000]}
dataset:
  - simulated-multilabel: {n_rows: 60000, margin: [0.5, 1, 2]}
solver: [top-k]
n-repetitions: 10
