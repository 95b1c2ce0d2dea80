"""A model with few jumps, grown a cut at a time. Its outputs share the limits."""

import copy
from collections import Counter
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ....core.problem import Problem
from ....optim.all_cuts import best_of_all
from ....optim.cut_fit import CutFitter, Cuts
from ....optim.cut_search import CutSearch
from ....optim.driver import warn_short
from ...fitted.output import Output
from ..training import Binned
from .limits import SizeLimits, blocks_of
from .pairs import Pairs, pairs_to_try
from .rectangles import Rectangle, with_pairs

# A move must gain this share of the deviance that there is to explain.
SEARCH_TOL = 1e-4
# The ridge on a special value's step, on the summed loss. It is not tuned: it leaves a common code
# at its observed mean, and holds a code on eight rows of one class to about 2 in log-odds.
SPECIAL_RIDGE = 0.5
# In a feature with no other effect, special values must gain this much log-likelihood each, which
# is two standard errors. Otherwise a code that all columns share would bring them all in.
IDLE_GAIN = 2.0


class _Proposal(NamedTuple):
    output: int
    cuts: Cuts
    gain: float  # for each jump that it adds or drops


class SmallFit:
    """`ridge` is on the summed loss. With `sample`, the search sees only those rows."""

    def __init__(
        self, binned: Binned, limits: SizeLimits, ridge: float, sample: np.ndarray | None = None
    ) -> None:
        self.binned, self.limits, rows = binned, limits, binned.rows
        self._blocks = blocks_of(binned, limits.min_region_share)
        share = 1 if sample is None else len(sample) / rows.table.n_rows
        self._n_rows = share * rows.size
        self._n_observations = share * max(rows.size, rows.n_observations)
        self._ridge = ridge / self._n_rows
        self.searches: dict[int, CutSearch] = {}
        self._pairs: dict[int, Pairs] = {}
        seen = slice(None) if sample is None else sample
        weights = None if rows.loss_weights is None else rows.loss_weights[seen]
        for output in range(rows.n_outputs):
            # A rare class or label can be absent from a fold.
            if rows.loss.degenerate_intercept(rows.target(output)[seen], weights) is None:
                problem = binned.problem(output)
                problem = problem if sample is None else problem.take(sample)
                self.searches[output] = self._search(problem)
                if binned.settings.pairs:
                    codes = binned.codes if sample is None else binned.codes.take(sample)
                    tried = pairs_to_try(binned, output)
                    self._pairs[output] = Pairs(binned, problem, self._blocks, codes, tried)
        # What each output's search last found, which holds until its cuts or its limits change.
        self._larger: dict[int, tuple[Cuts, tuple[set[int], float, float], list[_Proposal]]] = {}
        self._settled: dict[int, tuple[Cuts, set[int]]] = {}

    def _search(self, problem: Problem) -> CutSearch:
        tolerance = max(SEARCH_TOL * problem.null.loss, problem.roundoff)
        special_ridge = SPECIAL_RIDGE * self.binned.loss_unit / self._n_rows
        fitter = CutFitter(problem, self._blocks, self._ridge, special_ridge)
        return CutSearch(fitter, self.limits, self._n_rows, self._n_observations, tolerance)

    @property
    def size(self) -> int:
        return sum(search.size(search.cuts) for search in self.searches.values())

    @property
    def state(self) -> dict[int, Cuts]:
        return {output: search.cuts for output, search in self.searches.items()}

    def restore(self, state: dict[int, Cuts]) -> None:
        for output, cuts in state.items():
            self.searches[output].cuts = cuts

    def fork(self) -> Self:
        """A search that goes on from here, and leaves this one as it is."""
        other = copy.copy(self)
        other.searches = {output: copy.copy(each) for output, each in self.searches.items()}
        for search in other.searches.values():
            search.fitter = copy.copy(search.fitter)
        other._pairs, other._larger, other._settled = dict(self._pairs), {}, {}
        return other

    def set_ridge(self, ridge: float) -> None:
        if ridge / self._n_rows != self._ridge:
            self._ridge = ridge / self._n_rows
            self._larger, self._settled = {}, {}
            for search in self.searches.values():
                search.fitter.ridge = self._ridge
                search.cuts = search.fitter.fit(search.cuts, search.tolerance / 2)

    def continue_from(self, other: "SmallFit") -> None:
        """Take the cuts that a search on a sample of these rows found."""
        for output, cuts in other.state.items():
            if output in self._pairs:
                self._offer(output, list(other._pairs[output].rectangles))
            search = self.searches[output]
            search.cuts = search.fitter.fit(search.fitter.on_these_rows(cuts), search.tolerance)
        self.swap()

    def _shared_features(self) -> dict[int, set[int]]:
        """For each output, the features that other outputs or pairs use, if those are limited."""
        if self.limits.max_features == np.inf:
            return {output: set() for output in self.searches}
        own = {output: each.features_in_use() for output, each in self.searches.items()}
        users = Counter(feature for features in own.values() for feature in features)
        users.update(feature for pairs in self._pairs.values() for feature in pairs.features)
        return {k: {f for f, count in users.items() if count > (f in own[k])} for k in own}

    def _propose_rectangles(self) -> None:
        for output, pairs in self._pairs.items():
            search = self.searches[output]
            # Its rectangles that are not in use give up their features' places.
            in_use = replace(pairs, rectangles=tuple(pairs.steps(search))).features.union(
                *(each.features_in_use() for each in self.searches.values()),
                *(each.features for each in self._pairs.values() if each is not pairs),
            )
            self._offer(output, pairs.proposed(search, in_use))

    def _offer(self, output: int, rectangles: list[Rectangle]) -> None:
        pairs, search = self._pairs[output], self.searches[output]
        self._pairs[output], self.searches[output] = pairs.offering(rectangles, search)

    def move_rectangles(self) -> None:
        """Let the rectangles' edges follow the cuts, which have changed since they were placed."""
        if self._pairs:
            self._propose_rectangles()
            self._grow_to(self.size)

    def grow(self, most_jumps: float = np.inf) -> bool:
        """Give a cut to the output that gains most by one. False if none can have one."""
        proposals = []
        for output, shared in self._shared_features().items():
            search, known = self.searches[output], self._larger.get(output)
            terms = shared, most_jumps, search.price
            if known is None or known[0] is not search.cuts or known[1] != terms:
                larger = search.larger(shared, most_jumps)
                found = [] if larger is None else [self._proposal(output, larger)]
                known = self._larger[output] = search.cuts, terms, found
            proposals += known[2]
        return self._take_best(proposals)

    def _proposal(self, output: int, cuts: Cuts) -> _Proposal:
        return _Proposal(output, cuts, self.searches[output].gain_a_jump(cuts))

    def _take_best(self, proposals: list[_Proposal]) -> bool:
        if proposals:
            best = max(proposals, key=lambda each: each.gain)
            self.restore({best.output: best.cuts})
        return bool(proposals)

    def grow_to(self, size: int) -> None:
        if self.size < size:
            self._propose_rectangles()
        self._grow_to(size)

    def _grow_to(self, size: int) -> None:
        before = self.size
        self._fill(size)
        if self._pairs:
            # The last rectangle may be a jump too many. Then it goes, or else a weaker cut.
            if before <= size < self.size:
                self._shrink()
            self._fill(size, most_jumps=1)

    def _fill(self, size: int, most_jumps: float = np.inf) -> None:
        # Under a monotone constraint, a new cut can close an old one.
        for _ in range(2 * size):
            if self.size >= size or not self.grow(most_jumps):
                break
        self.swap()

    def grow_and_prune(self, n_jumps: int) -> None:
        """Add some cuts, then drop the weakest, for as long as that ends in a better model."""
        size = self.size
        while size:
            before = self.state
            for _ in range(n_jumps):
                self._grow_to(self.size + 1)
            while self.size > size and any(each.can_shrink() for each in self.searches.values()):
                self._shrink()
                self.swap()
            tolerance = sum(search.tolerance for search in self.searches.values())
            if sum(self.searches[k].gain(cuts) for k, cuts in before.items()) > -tolerance:
                self.restore(before)
                return

    def try_all_sets(self) -> None:
        """Replace the local search's result by an exhaustive one, if the problem is tiny."""
        if len(self.searches) == 1:
            (search,) = self.searches.values()
            if (best := best_of_all(search)) is not None and search.gain(best) > 0:
                self.restore(dict.fromkeys(self.searches, best))

    def grown_while_supported(self, patience: int) -> Self:
        """The fit at the size with the best extended BIC, looking `patience` jumps ahead."""
        best, n_since = self.fork(), 0
        while n_since < patience and (size := self.size) < self.limits.max_jumps:
            self.grow_to(size + 1)
            n_since += 1
            if self._evidence_over(best) > 0:
                best, n_since = self.fork(), 0
        return best

    def drop_idle_codes(self) -> None:
        """Leave out each feature whose only effects are those of special values that add little."""
        owners = self.binned.block_features
        for output, search in self.searches.items():
            fitter, in_use = search.fitter, search.features_in_use()
            in_use = in_use.union(*(each.features for each in self._rectangle_steps(output)))
            for feature in np.setdiff1d(owners[self.binned.is_special], list(in_use)):
                cuts, own = search.cuts, np.flatnonzero(owners == feature)
                numbers = np.flatnonzero(np.isin(fitter.block_of(cuts.places), own))
                without = fitter.fit(cuts, self._unit(search) / 100, numbers)
                loss = fitter.objective(without) - fitter.objective(cuts)
                if loss < IDLE_GAIN * len(numbers) * self._unit(search):
                    search.cuts = without

    def _rectangle_steps(self, output: int) -> dict[Rectangle, float]:
        return self._pairs[output].steps(self.searches[output]) if self._pairs else {}

    def _unit(self, search: CutSearch) -> float:
        """The mean loss that stands for one unit of log-likelihood."""
        problem = search.fitter.problem
        return max(problem.dispersion(search.cuts.point) / self._n_rows, problem.roundoff)

    def _shrink(self) -> None:
        self._take_best(
            [self._proposal(k, s.smaller()) for k, s in self.searches.items() if s.can_shrink()]
        )

    def swap(self) -> None:
        """Let each output swap cuts for better ones, unless nothing changed since it last tried."""
        shared = self._shared_features()
        for output, search in self.searches.items():
            before, known = search.cuts, self._settled.get(output)
            if known is None or known[0] is not before or known[1] != shared[output]:
                self._settled[output] = before, shared[output]
                search.refresh()
                search.swap(shared[output])
                shared = shared if search.cuts is before else self._shared_features()

    def _evidence_over(self, other: "SmallFit") -> float:
        """The gain in log-likelihood over an earlier model, less the extended BIC's penalty."""
        n_blocks = len(self._blocks.features) * max(len(self.searches), 1)
        per_jump = np.log(self._n_observations) / 2 + np.log(n_blocks)
        total = 0.0
        for output, earlier in other.searches.items():
            search = self.searches[output]
            # A target of zeros has no cut, and no noise to divide by.
            if gain := earlier.cuts.point.loss - search.cuts.point.loss:
                total += gain / self._unit(search)
            total -= search.log_count(search.cuts) - earlier.log_count(earlier.cuts)
        return float(total - per_jump * (self.size - other.size))

    def outputs(self, is_final: bool = False) -> list[Output]:
        """For a final model, the steps are fitted to a certified gap."""
        return [self._output(k, is_final) for k in range(self.binned.rows.n_outputs)]

    def _output(self, output: int, is_final: bool) -> Output:
        binned, rows = self.binned, self.binned.rows
        if (search := self.searches.get(output)) is None:
            intercept = rows.loss.degenerate_intercept(rows.target(output), rows.loss_weights)
            return Output(intercept or 0.0, np.zeros(len(binned.counts)))
        cuts, gap, problem = search.cuts, 0.0, search.fitter.problem
        if is_final:
            goal = max(binned.settings.tol * problem.null.loss, problem.roundoff)
            cuts, gap = search.fitter.certified(cuts, goal)
            if gap > goal:
                warn_short("Newton", search.fitter.n_iter, gap, goal, ConvergenceWarning)
            search.cuts = cuts
        effects = binned.effects(cuts.point.coef)
        summary = search.size(cuts), gap, search.fitter.n_iter
        additive = Output(cuts.point.intercept, effects, [], *summary)
        return binned.centred(with_pairs(additive, binned, self._rectangle_steps(output)))
