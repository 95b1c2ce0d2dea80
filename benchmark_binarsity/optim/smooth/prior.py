"""The penalty: each coefficient is a step plus a smooth share, split as cheaply as possible.

The least of cap·|step| + smooth² / (2·variance) is Huber's function. Over several classes it takes
the coefficients' Euclidean norm, so that classes share the places of their steps.
"""

from typing import NamedTuple

import numpy as np

from ...core.jit import kernel

# For a coefficient with no step. It is finite so that its product with zero is zero.
NO_STEP = 1e100


class Prior(NamedTuple):
    """Huber's parameters for each coefficient, on the scale of the summed loss."""

    variance: np.ndarray  # of the quadratic part
    cap: np.ndarray  # the slope of the linear part

    def has_step(self, coef: np.ndarray) -> np.ndarray:
        return np.linalg.norm(coef, axis=0) > self.cap * self.variance

    def ridge_at(self, coef: np.ndarray) -> "Prior":
        """The ridge that has this penalty's slopes at these coefficients."""
        ridge = Prior(np.empty_like(self.variance), np.full_like(self.cap, NO_STEP))
        huber(self, coef, ridge.variance)
        return ridge

    def value(self, coef: np.ndarray) -> float:
        return huber(self, coef, np.empty(len(self.cap)))


@kernel(reorder=True)
def huber(prior: Prior, coef: np.ndarray, secant: np.ndarray) -> float:
    """The penalty. `secant` receives the variances of a ridge that has the same slopes."""
    variance, cap = prior
    for j in range(len(secant)):
        secant[j] = 0
    for k in range(len(coef)):
        for j in range(len(secant)):
            secant[j] += coef[k, j] ** 2
    total = 0.0
    for j in range(len(secant)):
        size = np.sqrt(secant[j])
        slope = min(size / variance[j], cap[j])
        total += slope * (size - slope * variance[j] / 2)
        secant[j] = max(variance[j], size / cap[j])
    return total
