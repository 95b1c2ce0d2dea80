"""The three losses. Everything that depends on which one is in use lives here."""

from enum import IntEnum

import numpy as np
from scipy import optimize, special

from .elementary import atanh, exp
from .jit import kernel


class Loss(IntEnum):
    GAUSSIAN = 0
    LOGISTIC = 1
    POISSON = 2

    def check_target(self, y: np.ndarray, weights: np.ndarray | None) -> None:
        low, high = y.min(), y.max()
        if not np.isfinite([low, high]).all():
            raise ValueError("The target contains NaN or infinite values.")
        if self == Loss.POISSON and low < 0:
            raise ValueError(f"Counts cannot be negative, but the target contains {low:g}.")
        if self == Loss.LOGISTIC and ((y != 0) & (y != 1)).any():
            raise ValueError("The logistic loss needs a target of 0s and 1s.")
        if self.degenerate_intercept(y, weights) is None:
            return
        if self == Loss.LOGISTIC:
            raise ValueError("The target has only one class among the rows with positive weight.")
        raise ValueError("All counts are zero, so no rate can be fitted.")

    def degenerate_intercept(self, y: np.ndarray, weights: np.ndarray | None) -> float | None:
        """Where the best intercept is infinite, one as if half a row differed; else None."""
        counted = y if weights is None else y[weights > 0]
        if self != Loss.GAUSSIAN and not counted.any():
            return -np.log(2 * len(counted) + 1)
        return np.log(2 * len(counted) + 1) if self == Loss.LOGISTIC and counted.all() else None

    def mean(self, scores: np.ndarray) -> np.ndarray:
        if self == Loss.GAUSSIAN:
            return scores
        return special.expit(scores) if self == Loss.LOGISTIC else np.exp(scores)

    def null_intercept(
        self, y: np.ndarray, weights: np.ndarray | None, offset: np.ndarray | None
    ) -> float:
        mean = np.average(y, weights=weights)
        if self == Loss.GAUSSIAN:
            return float(mean - (0 if offset is None else np.average(offset, weights=weights)))
        if self == Loss.POISSON:
            exposure = 1 if offset is None else np.average(np.exp(offset), weights=weights)
            return float(np.log(mean / exposure))
        plain = float(special.logit(mean))
        if offset is None:
            return plain

        def excess(intercept: float) -> float:
            return np.average(special.expit(offset + intercept), weights=weights) - mean

        return optimize.brentq(excess, plain - offset.max() - 1, plain - offset.min() + 1)

    def saturated(self, y: np.ndarray, weights: np.ndarray | None) -> float:
        """The mean loss of a perfect fit. Half the mean deviance is the mean loss less this."""
        if self != Loss.POISSON:
            return 0.0
        return float(np.average(y - special.xlogy(y, y), weights=weights))

    def half_deviance(self, y: np.ndarray, scores: np.ndarray, weights: np.ndarray | None) -> float:
        weights = np.ones(len(y)) if weights is None else weights
        y = y.astype(float)
        total, _ = fill_derivatives(int(self), y, scores, weights, np.empty(len(y), np.complex128))
        return total / weights.sum() - self.saturated(y, weights)

    def divergence_bound(self, chi_square: float, shift: float) -> float:
        """A bound on the loss's Bregman divergence between two means, from their χ² distance.

        The means are a Newton step `shift` of the intercept apart, at most. A step above 1
        can leave the range of a probability or a rate.
        """
        if self == Loss.GAUSSIAN:
            return chi_square / 2
        return chi_square if abs(shift) <= 1 else np.inf


@kernel(reorder=True)
def fill_derivatives(
    loss: int, y: np.ndarray, scores: np.ndarray, weights: np.ndarray, derivatives: np.ndarray
) -> tuple[float, float]:
    """Write each row's weighted slope + i·curvature; return the summed loss and Pearson's χ².

    The two derivatives share a complex number so that one instruction adds both to a bin.
    """
    total, pearson = 0.0, 0.0
    if loss == 0:
        for i in range(len(scores)):
            residual = scores[i] - y[i]
            derivatives[i] = complex(weights[i] * residual, weights[i])
            pearson += weights[i] * residual * residual
        total = pearson / 2
    elif loss == 1:
        for i in range(len(scores)):
            sign = 1 - 2 * y[i]
            wrongness = sign * scores[i]
            odds = exp(-abs(wrongness))  # of the less likely label
            likely = 1 / (1 + odds)
            wrong = likely if wrongness > 0 else odds * likely
            derivatives[i] = complex(weights[i] * sign * wrong, weights[i] * odds * likely * likely)
            total += weights[i] * (max(wrongness, 0.0) + 2 * atanh(odds / (2 + odds)))
            pearson += weights[i] * (1 / odds if wrongness > 0 else odds)
    else:
        for i in range(len(scores)):
            rate = exp(scores[i])
            residual = rate - y[i]
            derivatives[i] = complex(weights[i] * residual, weights[i] * rate)
            total += weights[i] * (rate - y[i] * scores[i])
            pearson += weights[i] * residual * (residual / rate)
    return total, pearson
