"""The log loss of several classes fitted jointly, whose probabilities are the scores' softmax."""

import numpy as np

from ..elementary import exp
from ..jit import kernel


@kernel(reorder=True)
def softmax_derivatives(
    y: np.ndarray, scores: np.ndarray, weights: np.ndarray, slopes: np.ndarray, bends: np.ndarray
) -> tuple[float, float]:
    """Write the weighted slopes and the Hessians' diagonals; return the summed loss and χ².

    All but the weights are classes × rows.
    """
    n_classes, n_rows = scores.shape
    top, sums, of_the_truth = scores[0].copy(), np.zeros(n_rows), np.zeros(n_rows)
    for k in range(1, n_classes):
        for i in range(n_rows):
            top[i] = max(top[i], scores[k, i])
    for k in range(n_classes):
        for i in range(n_rows):
            bends[k, i] = exp(scores[k, i] - top[i])
            sums[i] += bends[k, i]
    for k in range(n_classes):
        for i in range(n_rows):
            probability = bends[k, i] / sums[i]
            of_the_truth[i] += y[k, i] * probability
            slopes[k, i] = weights[i] * (probability - y[k, i])
            bends[k, i] = weights[i] * probability * (1 - probability)
    total = pearson = 0.0
    for i in range(n_rows):
        total -= weights[i] * np.log(of_the_truth[i])
        pearson += weights[i] * (1 / of_the_truth[i] - 1)
    return total, pearson
