"""Scoring every way to add a cut, or to swap one for another, on Newton's quadratic model.

Each block's codes are kept in an order, and a "place" is a position in that order. A cut at a place
adds its step to every code from there to the end of the block, which is the place's "tail". So a
cut's derivatives are sums over its tail.
"""

from math import lgamma
from typing import NamedTuple

import numpy as np

from ..core.jit import kernel

# What a block may do, given the limits on features and regions.
MAY_ADD = 0  # it may take a new cut
MAY_MOVE = 1  # its feature is at `max_regions`, so a new cut must replace one of its own
MAY_REPLACE = 2  # it is unused and `max_features` is reached, so it must replace a feature


class Blocks(NamedTuple):
    starts: np.ndarray
    features: np.ndarray  # a feature may have a second block, which flags its missing values
    directions: np.ndarray  # +1 or −1 where every step must have that sign
    has_levels: np.ndarray  # whether the order of its codes is free
    is_given: np.ndarray  # whether the user set its cuts, which are then never removed
    jumps: np.ndarray  # that each of its cuts counts for: 0 for a special value, 2 for a rectangle
    log_choices: np.ndarray  # the log of the number of blocks that it was chosen among
    shares: np.ndarray  # of the rows in each code
    min_share: float  # in any region


class Tails(NamedTuple):
    """The quadratic model of a new cut at each place, with the current steps refitted."""

    slopes: np.ndarray
    curvatures: np.ndarray
    responses: np.ndarray  # places × current cuts: the change in those steps per unit of the new
    shares: np.ndarray  # of the rows in the tail
    is_open: np.ndarray  # whether a cut may go there at all


class CurrentCuts(NamedTuple):
    """The cuts in use, by place."""

    places: np.ndarray
    steps: np.ndarray
    variances: np.ndarray  # the diagonal of their inverse Hessian
    is_alone: np.ndarray  # whether its feature falls out of use without it


@kernel()
def tail_sums(values: np.ndarray, order: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """For each row of values by code, the sums from each place to the end of its block."""
    sums = np.empty_like(values)
    for row in range(len(values)):
        for block in range(len(starts) - 1):
            total = 0.0
            for place in range(starts[block + 1] - 1, starts[block] - 1, -1):
                total += values[row, order[place]]
                sums[row, place] = total
    return sums


@kernel()
def code_effects(
    order: np.ndarray, starts: np.ndarray, places: np.ndarray, steps: np.ndarray
) -> np.ndarray:
    effects, cut = np.empty(len(order)), 0
    for block in range(len(starts) - 1):
        level = 0.0
        for place in range(starts[block], starts[block + 1]):
            if cut < len(places) and places[cut] == place:
                level += steps[cut]
                cut += 1
            effects[order[place]] = level
    return effects


@kernel()
def sort_levels(
    blocks: Blocks, order: np.ndarray, places: np.ndarray, keys: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The order with each group's levels sorted, and which places can take a new cut.

    A cut never separates two levels with equal keys, whose order would depend on their names.
    """
    order, is_open, cut = order.copy(), np.ones(len(order), np.bool_), 0
    for block in range(len(blocks.features)):
        low, stop = blocks.starts[block], blocks.starts[block + 1]
        while low < stop:
            is_cut = cut < len(places) and places[cut] < stop
            high = places[cut] if is_cut else stop
            cut += is_cut
            is_open[low] = False
            if blocks.has_levels[block]:
                group = order[low:high]
                group[:] = group[np.argsort(keys[group])]
                for place in range(low + 1, high):
                    is_open[place] = keys[order[place]] > keys[order[place - 1]]
            low = high
    return order, is_open


@kernel(inline=True)
def _log_cut_count(blocks: Blocks, block: int, low: int, place: int, high: int) -> float:
    """The log of the number of cuts that this one of the region `low:high` was chosen among."""
    if blocks.has_levels[block]:
        return lgamma(high - low + 1) - lgamma(place - low + 1) - lgamma(high - place + 1)
    return np.log(blocks.starts[block + 1] - blocks.starts[block] - 1) + blocks.log_choices[block]


@kernel(inline=True)
def _bounds(places: np.ndarray, start: int, stop: int, left: int, right: int) -> tuple[int, int]:
    """The places of two cuts, given by their numbers, or else the ends of the block."""
    low = max(places[left], start) if left >= 0 else start
    return low, min(places[right], stop) if right < len(places) else stop


@kernel()
def log_model_count(blocks: Blocks, places: np.ndarray) -> tuple[float, np.ndarray]:
    """The log of the number of models like this one, and how much it falls without each cut."""
    total, savings = 0.0, np.empty(len(places))
    for cut, place in enumerate(places):
        block = np.searchsorted(blocks.starts, place, side="right") - 1
        start, stop = blocks.starts[block], blocks.starts[block + 1]
        low, high = _bounds(places, start, stop, cut - 1, cut + 1)
        total += _log_cut_count(blocks, block, low, place, stop)
        savings[cut] = _log_cut_count(blocks, block, low, place, high)
    return total, savings


@kernel(inline=True)
def _selection_cost(
    blocks: Blocks, shares: np.ndarray, block: int, span: tuple[int, int], place: int, price: float
) -> float:
    """The penalty for selecting this cut. It is infinite if either side has too few rows."""
    low, high = span
    beyond = shares[high] if high < blocks.starts[block + 1] else 0.0
    if min(shares[low] - shares[place], shares[place] - beyond) < blocks.min_share:
        return np.inf
    return price * _log_cut_count(blocks, block, low, place, high)


@kernel()
def best_additions(
    blocks: Blocks, tails: Tails, places: np.ndarray, allowed: np.ndarray, price: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each block's best new cut: its gain, and its place."""
    gains, best = np.full(len(allowed), -np.inf), np.zeros(len(allowed), np.int64)
    for block in np.flatnonzero(allowed == MAY_ADD):
        start, stop = blocks.starts[block], blocks.starts[block + 1]
        after = np.searchsorted(places, start)
        for place in range(start + 1, stop):
            after += after < len(places) and places[after] == place
            slope = tails.slopes[place]
            gain = slope * slope / (2 * tails.curvatures[place])
            if (
                tails.is_open[place]
                and gain > gains[block]
                and slope * blocks.directions[block] <= 0
            ):
                span = _bounds(places, start, stop, after - 1, after)
                gain -= _selection_cost(blocks, tails.shares, block, span, place, price)
                if gain > gains[block]:
                    gains[block], best[block] = gain, place
    return gains, best


@kernel()
def best_swaps(
    blocks: Blocks, tails: Tails, current: CurrentCuts, allowed: np.ndarray, price: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each block's best new cut in exchange for a current one: gain, place, and which one goes."""
    places, steps, variances, is_alone = current
    n_blocks, n_cuts = len(allowed), len(places)
    gains = np.zeros(n_blocks)
    best, dropped = np.zeros(n_blocks, np.int64), np.zeros(n_blocks, np.int64)
    losses = steps * steps / (2 * variances) - price * log_model_count(blocks, places)[1]
    owners = np.searchsorted(blocks.starts, places, side="right") - 1
    features = blocks.features[owners]
    for cut in range(n_cuts):
        if blocks.is_given[owners[cut]]:
            losses[cut] = np.inf
    for block in range(n_blocks):
        start, stop = blocks.starts[block], blocks.starts[block + 1]
        may_go = is_alone if allowed[block] == MAY_REPLACE else features == blocks.features[block]
        after = np.searchsorted(places, start)
        for place in range(start + 1, stop):
            after += after < n_cuts and places[after] == place
            if not tails.is_open[place]:
                continue
            for cut in range(n_cuts):
                response = tails.responses[place, cut]
                slope = tails.slopes[place] - response * steps[cut] / variances[cut]
                curvature = tails.curvatures[place] + response * response / variances[cut]
                if slope * slope <= 2 * curvature * (gains[block] + losses[cut]):
                    continue
                if slope * blocks.directions[block] > 0 or not (
                    allowed[block] == MAY_ADD or may_go[cut]
                ):
                    continue
                if blocks.jumps[block] > blocks.jumps[owners[cut]]:
                    continue
                left, right = after - 1 - (cut == after - 1), after + (cut == after)
                span = _bounds(places, start, stop, left, right)
                gain = slope * slope / (2 * curvature) - losses[cut]
                gain -= _selection_cost(blocks, tails.shares, block, span, place, price)
                if gain > gains[block]:
                    gains[block], best[block], dropped[block] = gain, place, cut
    return gains, best, dropped
