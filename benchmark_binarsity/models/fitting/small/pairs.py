"""Which rectangles a small model's search may use. They are proposed anew as the model grows."""

import copy
from dataclasses import dataclass, replace
from itertools import combinations
from math import comb
from typing import Self

import numpy as np

from ....core.design import Design
from ....core.problem import Problem
from ....optim.cut_moves import Blocks
from ....optim.cut_search import CutSearch
from ..pair_search import Residuals, candidates, make_axis
from ..steps import auto_alpha
from ..training import AdditiveFit, Binned
from .corners import Corners
from .rectangles import Rectangle, blocks_with, design_with

# Where pairs are to be found, this many more are searched for rectangles, since the best pair for
# a whole grid need not be the best for one corner.
SPARE_PAIRS = 4


@dataclass(frozen=True)
class Pairs:
    """Of one output. The search has a block for each of `rectangles`, after its `blocks`."""

    binned: Binned
    problem: Problem  # with no rectangle
    blocks: Blocks
    codes: Design  # of the problem's rows
    tried: list[tuple[int, int]]
    rectangles: tuple[Rectangle, ...] = ()

    @property
    def features(self) -> set[int]:
        """Those that must keep their place within `max_features`."""
        named = [] if isinstance(self.binned.settings.pairs, int) else self.tried
        return {k for pair in [*named, *(each.features for each in self.rectangles)] for k in pair}

    def steps(self, search: CutSearch) -> dict[Rectangle, float]:
        """Of the rectangles in use."""
        steps = search.cuts.point.coef[self.blocks.starts[-1] + 1 :: 2].tolist()
        return {each: step for each, step in zip(self.rectangles, steps, strict=True) if step}

    def proposed(self, search: CutSearch, in_use: set[int]) -> list[Rectangle]:
        """The rectangles in use, and then the best others. `in_use` are the model's features."""
        wanted, steps = self.binned.settings.pairs, self.steps(search)
        n_pairs, log_pairs = len(self.tried), 0.0
        if isinstance(wanted, int):
            n_features = len(self.binned.binning.features)
            n_pairs, log_pairs = wanted, np.log(max(comb(n_features, 2), 1))
        chosen = {each.features for each in steps}
        derivatives = np.empty(self.codes.n_rows, np.complex128)
        search.fitter.problem.fill_rows(search.cuts.point, derivatives)
        found: list[tuple[float, Rectangle]] = []
        for pair in self.tried:
            if pair in chosen or len(chosen) < n_pairs:
                own = {each: step for each, step in steps.items() if each.features == pair}
                corners = Corners(self.binned, self.codes, pair, search, derivatives)
                found += corners.proposals(own, 0.0 if own else log_pairs)
        kept = {each.key: each for each in steps}
        for gain, each in sorted(found, key=lambda proposal: -proposal[0]):
            features = in_use | set(each.features)
            # A rectangle that would not pay must not keep a feature's place from another.
            has_room = len(features) <= search.limits.max_features and gain > 0
            if len(chosen | {each.features}) <= n_pairs and (features == in_use or has_room):
                chosen, in_use = chosen | {each.features}, features
                kept.setdefault(each.key, each)
        return list(kept.values())

    def offering(self, rectangles: list[Rectangle], search: CutSearch) -> tuple[Self, CutSearch]:
        """The search with these rectangles to choose from, which include those that it uses."""
        base, cuts, steps = self.problem, search.cuts, self.steps(search)
        design = design_with(base.design, self.codes, rectangles)
        search, n_codes = copy.copy(search), base.design.n_coefs
        search.fitter = fitter = copy.copy(search.fitter)
        fitter.problem = Problem(
            design, base.loss, base.y, base.weights, base.offset, base.n_threads
        )
        fitter.blocks = blocks_with(self.blocks, self.binned, rectangles)
        coef = np.append(cuts.point.coef[:n_codes], [(0, steps.get(r, 0)) for r in rectangles])
        is_main, places = cuts.places < n_codes, n_codes + np.flatnonzero(coef[n_codes:])
        moved = replace(
            cuts,
            order=np.append(cuts.order[:n_codes], np.arange(n_codes, len(coef))),
            places=np.append(cuts.places[is_main], places),
            steps=np.append(cuts.steps[is_main], coef[places]),
            point=replace(cuts.point, coef=coef),
        )
        search.cuts = fitter.on_these_rows(moved)
        return replace(self, rectangles=tuple(rectangles)), search


def pairs_to_try(binned: Binned, output: int) -> list[tuple[int, int]]:
    """The named ones, or else those on which a step model's residuals depend most."""
    if not isinstance(wanted := binned.settings.pairs, int):
        return wanted
    rough = copy.copy(binned)
    rough.settings = replace(binned.settings, solver="newton", max_iter=None, is_fold=True)
    fit = AdditiveFit(rough, output)
    additive, problem = (
        fit.fit(auto_alpha(binned, binned.rows.noise_level())),
        fit.optimizer.problem,
    )
    features = candidates(binned, additive, with_monotone=True)
    axes = {index: make_axis(binned, additive, index, problem.y) for index in features}
    if not (pairs := list(combinations(axes, 2))):
        return []
    derivatives = np.empty(len(problem.y), np.complex128)
    problem.fill_rows(fit.optimizer.point, derivatives)
    gains = Residuals(binned, derivatives).gains(axes, pairs)
    return [pairs[k] for k in np.argsort(-gains, kind="stable")[: wanted + SPARE_PAIRS]]
