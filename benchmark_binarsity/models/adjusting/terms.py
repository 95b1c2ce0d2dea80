"""Features and pairs in one form: a flat table of effects, and the codes of each of its lines."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from ...core.design import Design
from ..fitted.effects import pair_name, pair_regions, seen_regions
from ..fitted.model import FittedModel
from ..fitted.output import Output, PairEffect


@dataclass(frozen=True)
class FlatTerm:
    """A pair's codes are its cells, numbered row by row."""

    name: str
    features: tuple[int, ...]
    values: np.ndarray  # the effect of each code
    counts: np.ndarray
    regions: list[np.ndarray]  # the codes of each of its lines in `effects()`
    pair: PairEffect | None = None

    def row_codes(self, codes: Design) -> np.ndarray:
        if self.pair is None:
            return codes.column(self.features[0])
        row, column = (
            cells[codes.column(feature)]
            for feature, cells in zip(self.features, self.pair.cells, strict=True)
        )
        return row * self.pair.effects.shape[1] + column


def flat_terms(model: FittedModel, number: int) -> list[FlatTerm]:
    """The terms of one output, in the order of `effects()`. Their values are copies."""
    binning, output, terms = model.binning, model.outputs[number], []
    for index, feature in enumerate(binning.features):
        values, counts = output.effects[binning.span(index)], model.counts[binning.span(index)]
        regions = [region.codes for region in seen_regions(feature, values, counts)]
        terms.append(FlatTerm(feature.name, (index,), values.copy(), counts, regions))
    for pair in output.pairs:
        rows, columns = (
            [cells[region.codes[0]] for region in side]
            for cells, side in zip(
                pair.cells, pair_regions(binning, model.counts, pair), strict=True
            )
        )
        width = pair.effects.shape[1]
        regions = [np.array([row * width + column]) for row, column in product(rows, columns)]
        features = tuple(map(int, pair.features))
        tables = pair.effects.flatten(), pair.counts.ravel()
        terms.append(FlatTerm(pair_name(binning, pair), features, *tables, regions, pair))
    return terms


def with_values(output: Output, terms: list[FlatTerm]) -> Output:
    """The output with these terms' values as its effects."""
    effects = np.concatenate([term.values for term in terms if term.pair is None])
    pairs = [
        replace(term.pair, effects=term.values.reshape(term.pair.effects.shape))
        for term in terms
        if term.pair is not None
    ]
    return replace(output, effects=effects, pairs=pairs)


def count_regions(model: FittedModel, number: int) -> int:
    """Cells of a pair that share an effect count as one."""
    return sum(
        len(term.regions) if term.pair is None else len(np.unique(term.values))
        for term in flat_terms(model, number)
    )
