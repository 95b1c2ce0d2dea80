"""From draws of fine effects to an interval for each region of a model's terms."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import special

from ...core.design import Design
from ..bins.regions import Region
from ..fitted.effects import pair_regions, seen_regions
from ..fitted.model import FittedModel
from ..fitted.output import Output, PairEffect
from ..fitting.pairs import additive_part
from ..fitting.small.family import Small
from .draws import Draws

# Bisection narrows each bound to this power of one half of its region's spread.
N_HALVINGS = 20
# In a pair's cell with no rows, the places count as they would if the features were independent.
EMPTY_SHARE = 1e-9
# Cells inside a rectangle settle how a pair is split only where those outside leave that open.
INSIDE_SHARE = 1e-6


@dataclass(frozen=True)
class Places:
    """The parts of a term on which both the model and the draws are constant."""

    regions: np.ndarray  # the number of each one's region, in the order of `effects()`
    weights: np.ndarray  # of the training rows there
    values: np.ndarray  # the centre and then each draw, by place

    def against(self, base: int) -> "Places":
        """With each draw measured from its own mean over the base region."""
        inside = self.regions == base
        means = np.average(self.values[:, inside], axis=1, weights=self.weights[inside])
        return Places(self.regions, self.weights, self.values - means[:, None])

    def bounds(self, scale: float, level: float) -> np.ndarray:
        """Low and high for each region: quantiles of its places' normal distributions, mixed."""
        centres = self.values[0]
        spreads = scale * np.linalg.norm(self.values[1:] - centres, axis=0)
        tail = (1 - level) / 2
        return np.array([self._quantiles(centres, spreads, each) for each in (tail, 1 - tail)])

    def _quantiles(self, centres: np.ndarray, spreads: np.ndarray, share: float) -> np.ndarray:
        own, n_regions = centres + special.ndtri(share) * spreads, self.regions.max() + 1
        low, high = np.full(n_regions, np.inf), np.full(n_regions, -np.inf)
        np.minimum.at(low, self.regions, own)
        np.maximum.at(high, self.regions, own)
        mixed = (low < high)[self.regions]
        regions, weights, centres = self.regions[mixed], self.weights[mixed], centres[mixed]
        spreads = np.maximum(spreads[mixed], 1e-12 * np.ptp(own))
        wanted = share * np.bincount(regions, weights, n_regions)
        for _ in range(N_HALVINGS if mixed.any() else 0):
            middle = (low + high) / 2
            below = weights * special.ndtr((middle[regions] - centres) / spreads)
            is_too_low = np.bincount(regions, below, n_regions) < wanted
            low, high = np.where(is_too_low, middle, low), np.where(is_too_low, high, middle)
        return (low + high) / 2


def places_of_terms(
    model: FittedModel, output: Output, draws: Draws, codes: Design, weights: np.ndarray
) -> Iterator[Places]:
    """For each of the output's terms, in the order of `effects()`."""
    outputs = [draws.centre, *draws.others]
    effects = np.array([each.effects for each in outputs])
    of_pairs = []
    for pair in output.pairs:
        twins = [next((p for p in o.pairs if p.features == pair.features), None) for o in outputs]
        of_pairs.append(_places_of_pair(model, pair, twins, codes, weights))
        if model.family == Small.name:
            _split_as_rectangles(model, pair, of_pairs[-1], effects)
    for index, feature in enumerate(model.binning.features):
        span = model.binning.span(index)
        counts = model.counts[span]
        numbers = _numbered(seen_regions(feature, output.effects[span], counts), len(counts))
        seen = np.flatnonzero(counts)
        yield Places(numbers[seen], counts[seen], effects[:, span][:, seen])
    yield from of_pairs


def _split_as_rectangles(
    model: FittedModel, pair: PairEffect, places: Places, effects: np.ndarray
) -> None:
    """Move effects between each draw's pair and its features, until they split as the model's do.

    A smooth pair averages zero along each side, whereas rectangles leave most cells level.
    `places` and the features' `effects` are changed in place.
    """
    sides = pair_regions(model.binning, model.counts, pair)
    lines = [
        [cells[r.codes[0]] for r in side] for cells, side in zip(pair.cells, sides, strict=True)
    ]
    grid, masses = pair.effects[np.ix_(*lines)], np.bincount(places.regions, places.weights)
    distinct, numbers = np.unique(grid.ravel(), return_inverse=True)
    is_outside = grid == distinct[np.bincount(numbers, masses).argmax()]
    weights = masses.reshape(grid.shape) * np.where(is_outside, 1, INSIDE_SHARE)
    for values, own in zip(places.values, effects, strict=True):
        means = np.bincount(places.regions, places.weights * values) / masses
        margins = additive_part(means.reshape(grid.shape) - grid, weights)
        values -= np.add.outer(*margins).ravel()[places.regions]
        for feature, regions, margin in zip(pair.features, sides, margins, strict=True):
            span = model.binning.span(feature)
            shifts = margin[_numbered(regions, span.stop - span.start)]
            own[span] += shifts - np.average(shifts, weights=model.counts[span])


def _places_of_pair(
    model: FittedModel,
    pair: PairEffect,
    twins: list[PairEffect | None],
    codes: Design,
    weights: np.ndarray,
) -> Places:
    sides = pair_regions(model.binning, model.counts, pair)
    examples, numbers, of_rows = [], [], []
    for side, (feature, regions) in enumerate(zip(pair.features, sides, strict=True)):
        counts = model.counts[model.binning.span(feature)]
        seen, own = np.flatnonzero(counts), _numbered(regions, len(counts))
        fine = own if twins[0] is None else twins[0].cells[side]
        keys = own[seen] * len(counts) + fine[seen]
        _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
        examples.append(seen[firsts])
        numbers.append(own[seen[firsts]])
        of_rows.append(places[np.cumsum(counts > 0) - 1][codes.column(feature)])
    height, width = map(len, examples)
    counts = np.bincount(of_rows[0] * width + of_rows[1], weights, height * width)
    grid = counts.reshape(height, width)
    counts += EMPTY_SHARE * np.outer(grid.sum(axis=1), grid.sum(axis=0)).ravel() / grid.sum()
    values = np.zeros((len(twins), height * width))
    for out, twin in zip(values, twins, strict=True):
        if twin is not None:
            down, across = (cells[own] for cells, own in zip(twin.cells, examples, strict=True))
            out[:] = twin.effects[np.ix_(down, across)].ravel()
    return Places(np.add.outer(numbers[0] * len(sides[1]), numbers[1]).ravel(), counts, values)


def _numbered(regions: list[Region], n_codes: int) -> np.ndarray:
    numbers = np.full(n_codes, -1)
    for number, region in enumerate(regions):
        numbers[region.codes] = number
    return numbers
