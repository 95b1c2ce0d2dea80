"""A fitted model's cuts, each with the regions on either side."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ..bins.binning import Feature
from ..bins.regions import Region, describe
from ..fitted.effects import seen_regions
from ..fitted.model import FittedModel


@dataclass(frozen=True)
class Cut:
    output: int
    feature: int
    below: Region
    above: Region
    step: float

    def is_given(self, feature: Feature) -> bool:
        return feature.has_given_cuts and not self.above.is_missing(feature)

    def label(self, model: FittedModel) -> tuple[str, str, str, float]:
        """The columns `term`, `below`, `above` and `cut` of a table."""
        feature = model.binning.features[self.feature]
        sides = describe(feature, self.below), describe(feature, self.above)
        return feature.name, *sides, self.above.bounds(feature)[0]


def cuts_of(model: FittedModel) -> Iterator[Cut]:
    """Groups of levels are in the order of their effects. Missing values come last.

    A special value has no cut: the user set it apart, and it has no neighbour.
    """
    for number, output in enumerate(model.outputs):
        for index, feature in enumerate(model.binning.features):
            span = model.binning.span(index)
            effects, counts = output.effects[span], model.counts[span]
            for below, above in _neighbours(feature, effects, counts):
                if step := float(effects[above.codes[0]] - effects[below.codes[0]]):
                    yield Cut(number, index, below, above, step)


def _neighbours(
    feature: Feature, effects: np.ndarray, counts: np.ndarray
) -> list[tuple[Region, Region]]:
    regions = seen_regions(feature, effects, counts)
    regions = [region for region in regions if region.special(feature) is None]
    if len(regions) < 2 or not regions[-1].is_missing(feature):
        return list(pairwise(regions))
    *regions, missing = regions
    if effects[missing.codes[0]] in [effects[region.codes[0]] for region in regions]:
        return list(pairwise(regions))  # they have no effect of their own
    sizes = np.cumsum([counts[region.codes].sum() for region in regions])
    return [*pairwise(regions), (regions[sizes.searchsorted(sizes[-1] / 2)], missing)]
