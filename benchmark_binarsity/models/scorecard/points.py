"""A model's effects as whole points. The table, the totals and the reasons all come from these."""

from dataclasses import dataclass, replace

import numpy as np

from ..fitted.model import FittedModel
from ..fitted.output import Output
from .scale import PointScale


@dataclass(frozen=True)
class Rounding:
    """Turns log-odds of the second class into whole points."""

    scale: PointScale
    event: int  # the position of the class that more points mean less of

    def exact(self, effects: np.ndarray | float) -> np.ndarray:
        return np.multiply(effects, -self.scale.factor if self.event else self.scale.factor)

    def whole(self, effects: np.ndarray | float) -> np.ndarray:
        return np.rint(self.exact(effects))

    def exact_base(self, output: Output) -> float:
        return self.scale.at_even_odds + float(self.exact(output.intercept))

    def output(self, output: Output) -> Output:
        """The same look-up tables, in whole points. Floats hold these and their sums exactly."""
        pairs = [replace(pair, effects=self.whole(pair.effects)) for pair in output.pairs]
        return Output(float(round(self.exact_base(output))), self.whole(output.effects), pairs)

    def largest_error(self, model: FittedModel) -> float:
        """The sum of each term's largest rounding error, and that of the base points."""
        output = model.outputs[0]
        base = self.exact_base(output)
        of_features, *of_pairs = (
            np.abs(self.whole(effects) - self.exact(effects))
            for effects in (output.effects, *(pair.effects for pair in output.pairs))
        )
        largest = np.maximum.reduceat(of_features, model.binning.starts[:-1]).sum()
        return float(abs(round(base) - base) + largest + sum(each.max() for each in of_pairs))
