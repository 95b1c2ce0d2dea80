# Top-K's excess risk against K and L. An odd K cuts through a pair of close labels.
objective:
  - binarsity: {task: multilabel, ks: [[1, 3, 5, 7]], rows: 1000}
dataset:
  - simulated-multilabel: {n_rows: 30000, n_labels: [8, 16, 32, 64]}
solver: [top-k]
n-repetitions: 10
