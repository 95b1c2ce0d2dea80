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


def tied_regions(model: FittedModel, term: FlatTerm) -> list[np.ndarray]:
    """The codes of each set of lines that share one effect, in the order of the lines.

    Those are a pair's equal cells, and missing or special values with the region that they equal.
    """
    n_bins = 0 if term.pair else model.binning.features[term.features[0]].n_bins
    tied: list[list[np.ndarray]] = []
    of_value: dict[float, list[np.ndarray]] = {}
    for codes in term.regions:
        if codes[0] >= n_bins and term.values[codes[0]] in of_value:
            of_value[term.values[codes[0]]].append(codes)
        else:
            tied.append([codes])
            of_value.setdefault(term.values[codes[0]], tied[-1])
    return [np.concatenate(each) for each in tied]


def count_regions(model: FittedModel, number: int) -> int:
    """A pair's equal cells count as one. So do a small model's missing values and their region."""
    total = 0
    for term in flat_terms(model, number):
        if term.pair is not None:
            total += len(np.unique(term.values))
        elif model.family == "small":  # Its special values count towards no limit.
            missing = model.binning.features[term.features[0]].n_bins
            total += sum(bool(codes.min() <= missing) for codes in tied_regions(model, term))
        else:
            total += len(term.regions)
    return total
