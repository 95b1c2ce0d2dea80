"""The conformal choice of a threshold on cumulative cost (Angelopoulos et al., 2022).

Probabilities saturated at 1 cost nothing, so cumulative costs can tie. Each is therefore paired
with a tie-break: its rank in the row, plus a random number that the row draws once. The pairs
are held as complex numbers, which NumPy orders by real part and then by imaginary part.
"""

from dataclasses import dataclass

import numpy as np

from .ranking import leading_labels
from .rules import top_k

_KEEP_NONE, _KEEP_ALL = complex(0, 0), complex(np.inf, 0)


def _keys(proba: np.ndarray, cap: int, draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's leading labels, and their keys, which increase along the row."""
    top_k(proba, 0)  # checks the probabilities
    labels = leading_labels(np.ascontiguousarray(proba, float), cap)
    costs = np.cumsum(1.0 - np.take_along_axis(proba, labels, axis=1), axis=1, dtype=float)
    return labels, costs + 1j * (np.arange(cap) + draws[:, None])


@dataclass(frozen=True)
class Calibration:
    """Held-out probabilities and labels, kept so that K and β can change without a refit."""

    proba: np.ndarray
    truth: np.ndarray
    draws: np.ndarray

    def rows_needed(self, beta: float, cap: int) -> float:
        """The fewest calibration rows with which any label can be kept."""
        return np.ceil(cap / beta - 1 - 1e-9) if beta else np.inf

    def threshold(self, beta: float, cap: int) -> complex:
        """The largest t for which (Σ false positives below t + cap) / (m + 1) ≤ β."""
        if beta >= cap:
            return _KEEP_ALL
        allowed = int(np.floor(beta * (len(self.proba) + 1) - cap + 1e-9))
        if allowed < 0:
            return _KEEP_NONE
        labels, keys = _keys(self.proba, cap, self.draws)
        wrong = keys[~np.take_along_axis(self.truth, labels, axis=1)]
        return complex(np.partition(wrong, allowed)[allowed]) if allowed < len(wrong) else _KEEP_ALL


def select_below(proba: np.ndarray, cap: int, threshold: complex, draws: np.ndarray) -> np.ndarray:
    labels, keys = _keys(proba, cap, draws)
    chosen = np.zeros(proba.shape, np.int8)
    np.put_along_axis(chosen, labels, keys < threshold, axis=1)
    return chosen
