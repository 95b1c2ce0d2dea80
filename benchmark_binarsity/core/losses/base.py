"""What a loss has to say about itself. docs/contributing.md tells how to add one."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

# How kernels take a loss: its code in their switch, and its parameter.
KernelLoss = tuple[int, float]
# Sums of its fourth powers, which bound the gap, are still finite.
LARGEST_TARGET = 1e70


class Loss(ABC):
    name: ClassVar[str]  # in the optimization task
    regressor_name: ClassVar[str | None] = None  # its `loss=`, if the regressors offer it
    code: ClassVar[int]
    # With a log link, means are positive and exposure is an offset.
    has_log_link: ClassVar[bool] = False
    # With its canonical link, a row's slope is its mean less its target.
    is_canonical: ClassVar[bool] = True
    parameter = 0.0

    @property
    def for_kernels(self) -> KernelLoss:
        return self.code, float(self.parameter)

    @property
    def exposure_power(self) -> float:
        """A total weighs its exposure to this power, which makes it a rate that weighs it whole."""
        return 0.0

    def residuals(self, y: np.ndarray, means: np.ndarray | float) -> np.ndarray:
        """Minus the rows' slopes."""
        return y - means

    @abstractmethod
    def mean(self, scores: np.ndarray) -> np.ndarray:
        """The inverse of the link."""

    @abstractmethod
    def null_intercept(
        self, y: np.ndarray, weights: np.ndarray | None, offset: np.ndarray | None
    ) -> float:
        """The best intercept with no features."""

    def check_target(self, y: np.ndarray, weights: np.ndarray | None) -> None:
        if not np.isfinite([y.min(), y.max()]).all():
            raise ValueError("The target contains NaN or infinite values.")
        if (largest := max(-float(y.min()), float(y.max()))) > LARGEST_TARGET:
            raise ValueError(
                f"The target contains a value of size {largest:g}, above the limit of "
                f"{LARGEST_TARGET:g}. Correct it, or change the target's unit."
            )

    def degenerate_intercept(self, y: np.ndarray, weights: np.ndarray | None) -> float | None:
        """Where the best intercept is infinite, one as if half a row differed; else None."""
        return None

    def saturated(self, y: np.ndarray, weights: np.ndarray | None) -> float:
        """The mean loss of a perfect fit. Half the mean deviance is the mean loss less this."""
        return 0.0

    def dispersion(self, pearson: float) -> float:
        """The noise's variance over the one that the loss assumes, from the mean Pearson χ²."""
        return pearson

    def divergence_bound(self, chi_square: float, shift: float) -> float:
        """A bound on the loss's Bregman divergence between two means, from their χ² distance.

        The means are a Newton step `shift` of the intercept apart, at most. A step above 1
        can leave the range of a probability or a rate.
        """
        return chi_square if abs(shift) <= 1 else np.inf
