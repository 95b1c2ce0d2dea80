"""Observed against expected means in each region of each term."""

import numpy as np
import pandas as pd

from ...core.design import Design
from ..bins.regions import Region, fuse
from ..fitted.effects import pair_name
from ..fitted.model import FittedModel
from ..fitted.terms import named_regions
from .calibration import MEAN_COLUMNS, compare_means, equal_groups
from .predictions import Predictions

# A curve has a region for every bin, each with too few rows to judge. So beyond these numbers,
# neighbouring regions are joined.
MOST_REGIONS, MOST_REGIONS_A_SIDE = 20, 8


def region_table(
    model: FittedModel, rows: Predictions, codes: Design, number: int, level: float
) -> pd.DataFrame:
    """For the terms that have an effect on this output."""
    binning, output, tables = model.binning, model.outputs[number], []

    def side(index: int, values: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
        feature = binning.features[index]
        regions = fuse(feature, values)
        if feature.is_ordered and (n_ordered := len(regions) - len(feature.codes_apart)) > most:
            counts = model.counts[binning.span(index)]
            regions[:n_ordered] = _joined(regions[:n_ordered], counts, most)
        numbers, names = named_regions(feature, regions)
        return numbers[codes.column(index)], np.array(names, object)

    for index, feature in enumerate(binning.features):
        if (effects := output.effects[binning.span(index)]).any():
            cells, names = side(index, effects, MOST_REGIONS)
            table = compare_means(rows, number, cells, level)
            tables.append(table.assign(term=feature.name, region=names[table.index]))
    for pair in (pair for pair in output.pairs if pair.effects.any()):
        (down, firsts), (across, seconds) = (
            side(*each, MOST_REGIONS_A_SIDE) for each in zip(pair.features, pair.cells, strict=True)
        )
        table = compare_means(rows, number, down * len(seconds) + across, level)
        first, second = np.divmod(table.index, len(seconds))
        table = table.assign(region=firsts[first], region_2=seconds[second])
        tables.append(table.assign(term=pair_name(binning, pair)))
    whole = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
    return whole.reindex(columns=["term", "region", "region_2", *MEAN_COLUMNS])


def _joined(regions: list[Region], counts: np.ndarray, n_groups: int) -> list[Region]:
    groups = equal_groups(np.array([counts[region.codes].sum() for region in regions]), n_groups)
    return [
        Region(np.concatenate([regions[k].codes for k in np.flatnonzero(groups == group)]))
        for group in np.unique(groups)
    ]
