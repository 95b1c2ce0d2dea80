# eta = (3/4, 1/4 +- 1/300000) at beta = 1: no N here tells the signs apart, so the risk stays.
objective:
  - binarsity: {task: multilabel, betas: 1, rows: [100, 1000, 10000]}
dataset:
  - simulated-multilabel: {n_rows: 300000, n_labels: 4, two_point: [-1, 1]}
solver:
  - fp-control: {calibrate: false}
n-repetitions: 20
