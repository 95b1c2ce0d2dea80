"""Exhaustive search over the sets of cuts of one size, for problems with few possible cuts."""

from itertools import combinations
from math import comb

import numpy as np

from .cut_fit import Cuts
from .cut_search import CutSearch

# At these limits the search takes a few milliseconds, plus a pass over the rows for each place.
MAX_PLACES, MAX_SETS = 32, 20_000


def best_of_all(search: CutSearch) -> Cuts | None:
    """The best set under the loss's quadratic approximation, which for squared error is exact.

    None if there are too many sets, any categorical feature or rectangle, or any given cuts.
    """
    fitter, cuts, blocks = search.fitter, search.cuts, search.fitter.blocks
    places = np.setdiff1d(np.arange(blocks.starts[-1]), blocks.starts)
    is_few = len(places) <= MAX_PLACES and comb(len(places), len(cuts)) <= MAX_SETS
    is_plain = not (blocks.has_levels | blocks.is_given | (blocks.jumps > 1)).any()
    if not (is_few and is_plain and len(cuts)):
        return None
    for place in np.setdiff1d(places, cuts.places):
        cuts = fitter.with_cut(cuts, place)
    hessian, of_places = fitter.covariances(cuts)[0], fitter.block_of(places)
    rhs = hessian @ cuts.steps - fitter.slopes(cuts)
    sets = np.array(list(combinations(range(len(places)), len(search.cuts))))
    steps = np.linalg.solve(hessian[sets[:, :, None], sets[:, None]], rhs[sets, None])[..., 0]
    costs = search.price * np.log(np.diff(blocks.starts)[of_places] - 1)
    gains = (steps * rhs[sets] / 2 - costs[sets]).sum(axis=1)
    has_right_signs = (steps * blocks.directions[of_places[sets]] >= 0).all(axis=1)
    gains[~(has_right_signs & _within_limits(search, cuts, sets))] = -np.inf
    if gains.max() == -np.inf:
        return None
    dropped = np.setdiff1d(np.arange(len(places)), sets[np.argmax(gains)])
    return fitter.fit(cuts, search.tolerance / 2, dropped)


def _within_limits(search: CutSearch, cuts: Cuts, sets: np.ndarray) -> np.ndarray:
    fitter, blocks, limits = search.fitter, search.fitter.blocks, search.limits
    shares, of_places = fitter.tails(cuts, blocks.shares), fitter.block_of(cuts.places)
    above, whole = shares[cuts.places], shares[blocks.starts[of_places]]
    has_room = np.minimum(above, whole - above)[sets] >= blocks.min_share
    is_apart = (np.diff(of_places[sets]) > 0) | (-np.diff(above[sets]) >= blocks.min_share)
    features = blocks.features[of_places]
    n_cuts = (features[sets, None] == np.unique(features)).sum(axis=1)
    return (
        has_room.all(axis=1)
        & is_apart.all(axis=1)
        & (n_cuts.max(axis=1) < limits.max_regions)
        & ((n_cuts > 0).sum(axis=1) <= limits.max_features)
    )
