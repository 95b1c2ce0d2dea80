"""The scale that turns log-odds into points."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

# Far beyond any printed card, and small enough that sums of points are exact.
MAX_POINTS = 1e9
# Pairs of labels whose second is, by convention, the event that a card guards against.
_FLAGS = [("0", "1"), ("0.0", "1.0"), ("-1", "1"), ("false", "true"), ("no", "yes"), ("n", "y")]


@dataclass(frozen=True)
class PointScale:
    points: float = 600
    odds: float = 50
    pdo: float = 20

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            is_number = isinstance(value, Real) and not isinstance(value, bool)
            low = -MAX_POINTS if name == "points" else 0
            if not (is_number and low < value < MAX_POINTS):
                raise ValueError(
                    f"{name} must be a number above {low:,.0f} and below {MAX_POINTS:,.0f}, "
                    f"not {value!r}."
                )

    @property
    def factor(self) -> float:
        """The points for one unit of log-odds."""
        return float(self.pdo / np.log(2))

    @property
    def at_even_odds(self) -> float:
        return float(self.points - self.factor * np.log(self.odds))


def are_flags(classes: list[Any]) -> bool:
    """Whether the labels themselves say that the second class is the event."""
    return tuple(str(label).casefold() for label in classes) in _FLAGS
