"""A smooth model on one set of rows: its strengths, its pairs, and its outputs at any α."""

import copy
from dataclasses import replace
from typing import Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ....core.design import Design
from ....core.threads import thread_map
from ....optim.driver import warn_short
from ....optim.smooth.evidence import Strengths
from ....optim.smooth.parts import Part
from ....optim.smooth.passes import Targets
from ....optim.smooth.prior import Prior
from ....optim.smooth.problem import SmoothProblem
from ...fitted.output import Output, PairEffect
from ..folds import FoldFit
from ..pair_search import SEARCH_ROWS
from ..pairs import Grid, pair_axes
from ..paths import Choice
from ..rows import Rows
from ..training import Binned
from .pair_evidence import PairRanking, RankedPair
from .row_keys import row_keys
from .terms import Curves, main_parts, pair_parts

# The constants here were tuned on the suite's development sets.
# The first guess at the variance of all the effects together, as a share of the noise's variance.
FIRST_SIGNAL = 0.3
# For a rare event the curvature is tiny, and without this floor that guess would be far too large.
LEAST_CURVATURE = 0.05
# Pairs are taken in rounds, each on the last one's residuals, so that none repeats another.
PAIR_ROUNDS = 4
# With interactions="auto", the first round takes this many pairs, and each later one doubles their
# number. From the third on, a round is the last if its pairs' mean log Bayes factor is below
# `WORTH_A_ROUND`. With 1 and no third round, tables of several classes lost up to 3%.
FIRST_ROUND, WORTH_A_ROUND = 5, 0.3
# Updates of the strengths: of the main effects alone, after a round of pairs, and after the last.
MAIN_UPDATES, ROUND_UPDATES, LAST_UPDATES = 5, 2, 3
# A pair's chains start with this share of its sheet's variance.
CHAIN_SHARE = 0.2
# A fit to a fold or a resample stops within this log-likelihood of its optimum. A goal 15 times
# tighter chose no better settings.
FOLD_GOAL = 0.3
MAX_FOLD_STEPS, MAX_STEPS = 90, 5000
# On more rows than this, Huber's penalty gets `SETTLING_STEPS` iterations to set each jump's
# variance, and the ridge with those variances is certified. Huber's own gap is small only once
# every jump's gradient is within 1% of its cap. On a million rows, that took 600 iterations, of
# which the first 20 came within the tolerance of the optimum.
MANY_ROWS, SETTLING_STEPS = 60_000, 24
# A sample with fewer events than this, or fewer rows of a class, would misjudge the strengths.
LEAST_EVENTS = 2000
# A bin or level is rare if a sample would have fewer rows of it than this, too few to judge it by.
RARE_ROWS = 30


class SmoothFit(FoldFit):
    """All outputs at once. Calls of `outputs` start from where the last one ended."""

    def __init__(self, binned: Binned, with_pairs: bool = True) -> None:
        self.binned, self._check_time = binned, binned.settings.deadline.check
        self.grids: list[Grid] = []
        self._additive: SmoothFit | None = None  # this fit before its pairs
        rows, parts = binned.rows, main_parts(binned)
        y = np.array([rows.target(k) for k in range(rows.n_outputs)], float)
        weights = np.ones(y.shape[1]) if rows.loss_weights is None else rows.loss_weights
        counts = rows.row_weights if rows.aggregation == "counts" else np.ones(len(weights))
        if rows.aggregation == "events":  # a weight is then an exposure, and keeps its scale
            counts = weights
        self._targets = Targets(rows.loss.for_kernels, y, weights / (weights.sum() / counts.sum()))
        self._constant = self._constant_scores(bool(parts))
        if self._constant is not None:
            return
        n_threads = binned.settings.n_threads
        self._whole = SmoothProblem(
            binned.design, parts, rows.loss, self._targets, rows.offset, counts, n_threads
        )
        self._state = self._whole.null()
        self._null_deviance, self._n_main = self._whole.half_deviance(self._state), len(parts)
        curvature = self._state.curvatures.mean(axis=0).sum() / rows.n_observations
        curvature = max(curvature, LEAST_CURVATURE * binned.loss_unit)
        first = np.full(len(parts), FIRST_SIGNAL / binned.design.n_blocks / curvature)
        if rows.offset is not None and rows.loss.comparison == "difference":
            y = y - rows.offset  # such an offset only shifts the target, and must change no key
        problem, codes, self._sample = self._whole, binned.codes, _learning_rows(binned)
        if self._sample is not None:
            problem, codes, y = (
                problem.take(self._sample),
                codes.take(self._sample),
                y[:, self._sample],
            )
            self._state = problem.null()
        keys = row_keys(codes, [each.is_ordered for each in binned.binning.features], y)
        self._strengths = Strengths(problem, self._state, first, keys)
        self._strengths.learn(self._state, MAIN_UPDATES, self._check_time)
        if with_pairs and binned.settings.pairs:
            self._find_pairs(binned.settings.pairs)
        self._use_all_rows()

    def _use_all_rows(self) -> None:
        """Go on from a sample of the rows. Its strengths are close, and need few updates more."""
        if self._sample is None:
            return
        self._sample, parts = None, self._strengths.problem.parts
        problem = self._strengths.problem = self._with_grids(self._whole, parts, self.grids)
        self._state = problem.state_at(self._state.coef, self._state.intercept)
        self._strengths.allow_weak_effects()  # all the rows may show what the sample could not
        self._strengths.learn(self._state, ROUND_UPDATES, self._check_time, probes=False)

    def _with_grids(
        self, problem: SmoothProblem, parts: list[Part], grids: list[Grid]
    ) -> SmoothProblem:
        """With a further block for each grid, and with these parts in all."""
        rows, design = slice(None) if self._sample is None else self._sample, problem.design
        columns = [design.column(block) for block in range(design.n_blocks)]
        columns += [grid.cells[rows] for grid in grids]
        sizes = [*design.sizes, *(grid.counts.size for grid in grids)]
        return problem.with_parts(Design.from_columns(columns, sizes), parts)

    def _constant_scores(self, has_parts: bool) -> np.ndarray | None:
        """The intercepts, where no column varies or the target does not."""
        rows, (_, y, weights) = self.binned.rows, self._targets
        if len(y) > 1:
            return None if has_parts else rows.loss.null_intercepts(y, weights, None)
        if (fallback := rows.loss.degenerate_intercept(y[0], weights)) is not None:
            return np.array([fallback])
        problem = self.binned.problem(0)
        is_flat = not has_parts or problem.null.loss <= problem.roundoff
        return np.array([problem.null.intercept]) if is_flat else None

    def _find_pairs(self, wanted: int | list[tuple[int, int]]) -> None:
        binned, strengths, features = self.binned, self._strengths, self.binned.binning.features
        outputs = self._tabulate(is_final=False)
        squares = binned.counts * sum(output.effects**2 for output in outputs)
        lead = int(np.argmax([binned.counts @ output.effects**2 for output in outputs]))
        axes = pair_axes(binned, outputs[lead], self._targets.y[lead])
        is_ordered = {k: features[k].is_ordered for k in axes}
        curves = {k: Curves.along(axes[k], is_ordered[k]) for k in axes if axes[k].size > 1}
        if len(curves) < 2:
            return
        self._additive = self.fork()
        rows = binned.rows.sample(SEARCH_ROWS) if self._sample is None else self._sample
        importance = np.add.reduceat(squares, binned.binning.starts[:-1])
        ranking = PairRanking(binned, rows, curves, is_ordered, importance)
        unit = 1 / (strengths.curvature * strengths.problem.counts.sum())
        if isinstance(wanted, int) and binned.settings.are_pairs_auto:
            n_left = min(wanted, len(curves) * (len(curves) - 1) // 2)
            while n_left > 0:
                count = min(max(len(self.grids), FIRST_ROUND), n_left)
                best = ranking.take_best(count, self._state, strengths.dispersion, unit)
                is_weak = np.mean([pair.evidence for pair in best]) < WORTH_A_ROUND
                is_last = len(best) < count or (count > FIRST_ROUND and is_weak)
                n_left = 0 if is_last else n_left - count
                self._add_pairs(best, curves, ROUND_UPDATES if n_left > 0 else LAST_UPDATES)
        elif isinstance(wanted, int):
            n_left = min(wanted, len(curves) * (len(curves) - 1) // 2)
            a_round = -(-wanted // PAIR_ROUNDS)
            while n_left > 0:
                best = ranking.take_best(
                    min(a_round, n_left), self._state, strengths.dispersion, unit
                )
                n_left -= a_round
                self._add_pairs(best, curves, ROUND_UPDATES if n_left > 0 else LAST_UPDATES)
        else:
            usable = [pair for pair in wanted if set(pair) <= curves.keys()]
            ranked = ranking.measure(usable, self._state, strengths.dispersion, unit)
            self._add_pairs(ranked, curves, MAIN_UPDATES)

    def _add_pairs(
        self, pairs: list[RankedPair], curves: dict[int, Curves], n_updates: int
    ) -> None:
        def grid_of(pair: RankedPair) -> Grid:
            first, second = (curves[index].axis for index in pair.features)
            return Grid(self.binned, pair.features, (first, second), 2 * pair.evidence)

        old = self._strengths.problem
        parts, variances, grids = list(old.parts), [], thread_map(grid_of, pairs, old.n_threads)
        for block, (pair, grid) in enumerate(zip(pairs, grids, strict=True), old.design.n_blocks):
            first, second = (curves[index] for index in pair.features)
            sheet, *chains = pair_parts(grid, block, (first, second))
            parts += [sheet, *chains]
            variances += [pair.variance, *[CHAIN_SHARE * pair.variance] * len(chains)]
        problem = self._with_grids(old, parts, grids)
        self.grids += grids
        coef = np.zeros((len(self._state.coef), len(problem.directions)))
        coef[:, : len(old.directions)] = self._state.coef
        self._state = self._state._replace(coef=coef)
        self._strengths.extend(problem, np.array(variances))
        self._strengths.learn(self._state, n_updates, self._check_time)

    def fork(self) -> Self:
        """A fit that goes on from here, and leaves this one as it is."""
        other = copy.copy(self)
        if self._constant is None:
            other.grids, other._strengths = list(self.grids), copy.copy(self._strengths)
            other._state = self._state.copy()
        return other

    def outputs(self, choice: Choice, is_final: bool = False) -> list[Output]:
        """With the penalties multiplied by the two α. Only a final model is certified."""
        if self._constant is not None:
            return [
                Output(float(each), np.zeros(len(self.binned.counts))) for each in self._constant
            ]
        if choice.pair_alpha == np.inf and self._additive is not None:
            self._additive._use_all_rows()
            return self._additive.fork().outputs(choice, is_final)
        self._check_time()
        problem, state, settings = self._strengths.problem, self._state, self.binned.settings
        prior, gap, n_iter, n_rows = self._prior(choice), np.nan, 0, problem.counts.sum()
        if is_final:
            goal, certified = settings.tol * self._null_deviance, prior
            if problem.design.n_rows > MANY_ROWS:
                problem.approach(state, prior, goal / 10, SETTLING_STEPS)
                certified = prior.ridge_at(state.coef)
            gap, n_iter = problem.solve(state, certified, goal, settings.max_iter or MAX_STEPS)
            if gap > goal:
                warn_short(
                    "The smooth fit", n_iter, gap / n_rows, goal / n_rows, ConvergenceWarning
                )
        else:
            problem.approach(state, prior, FOLD_GOAL * self._strengths.dispersion, MAX_FOLD_STEPS)
        n_steps, outputs = int(prior.has_step(state.coef).sum()), self._tabulate(is_final)
        return [replace(each, n_jumps=n_steps, gap=gap / n_rows, n_iter=n_iter) for each in outputs]

    def unexplained(self) -> float:
        """The share of the null deviance that the fit leaves, as it now stands."""
        if self._constant is not None:
            return 1.0
        return self._strengths.problem.half_deviance(self._state) / self._null_deviance

    def noise(self) -> float:
        """The variance of what a row of weight 1 says about its score, if no feature is known.

        Once the classes are separated, rows say nothing more, though their terms are still needed.
        """
        if self._constant is not None:
            return 0.0
        strengths, weight = self._strengths, self.binned.rows.row_weights.sum()
        curvature = strengths.curvature * strengths.problem.counts.sum() / weight
        return float(strengths.dispersion / curvature)

    def allow_weak_effects(self) -> None:
        """For intervals, which must not close around zero where a term seems to have no effect."""
        if self._constant is None:
            self._strengths.allow_weak_effects()

    def perturbed(
        self, choice: Choice, rows: Rows, factors: np.ndarray, rng: np.random.Generator
    ) -> list[Output]:
        """A refit to these targets, with each row's weight multiplied by its factor.

        The penalty pulls towards a random draw from the prior, and not towards zero. So the
        refits also vary by as much as the shrinkage can be wrong, as draws from the posterior do.
        """
        if self._constant is not None:
            return self.outputs(choice)
        other, strengths, prior = self.fork(), self._strengths, self._prior(choice)
        y = np.array([rows.target(k) for k in range(rows.n_outputs)], float)
        problem, state = copy.copy(strengths.problem), other._state
        problem.targets = self._targets._replace(y=y, weights=factors * self._targets.weights)
        centres = strengths.draw(prior, len(y), rng)
        # The solver only ever adds changes to the scores, so they stay as they are.
        state.coef[:] -= centres
        problem.approach(state, prior, FOLD_GOAL * strengths.dispersion, MAX_FOLD_STEPS)
        state.coef[:] += centres
        # How much of a pair goes to its main effects depends on the sample too.
        other.grids = [grid.reweighted(factors * rows.row_weights) for grid in self.grids]
        return other._tabulate(is_final=True)

    def _prior(self, choice: Choice) -> Prior:
        is_main = np.arange(len(self._strengths.problem.parts)) < self._n_main
        factors = np.where(is_main, choice.alpha or 1.0, choice.pair_alpha or 1.0)
        return self._strengths.prior(factors)

    def _tabulate(self, is_final: bool) -> list[Output]:
        binned, problem, state = self.binned, self._strengths.problem, self._state
        starts, outputs = problem.design.starts[binned.design.n_blocks :], []
        # What all classes share changes no probability.
        intercepts = state.intercept - (state.intercept.mean() if len(state.coef) > 1 else 0)
        for tables, intercept in zip(problem.tables(state.coef), intercepts, strict=True):
            output = Output(float(intercept), binned.effects(tables))
            for grid, start, stop in zip(self.grids, starts[:-1], starts[1:], strict=True):
                values = tables[start:stop].reshape(grid.counts.shape)
                pair = (
                    grid.separate(values, output, binned)
                    if is_final
                    else _unseparated(grid, values)
                )
                if pair is not None:
                    output.pairs.append(pair)
            outputs.append(binned.centred(output))
        return outputs


def _unseparated(grid: Grid, values: np.ndarray) -> PairEffect:
    """A pair that is only scored need not be parted from the main effects, which takes longer."""
    first, second = grid.axes
    padded, total = np.empty((first.size + 1, second.size + 1)), first.masses.sum()
    padded[:-1, :-1] = values
    padded[-1, :-1] = first.masses @ values / total
    padded[:, -1] = padded[:, :-1] @ second.masses / total
    return PairEffect(grid.features, (first.cell_of, second.cell_of), padded, grid.counts)


def _learning_rows(binned: Binned) -> np.ndarray | None:
    """The sample of a large table on which strengths and pairs are learned, if there is one.

    It has all the rows of each rare value. Without them, that value's part would be shrunk away.
    """
    rows, codes, sample = binned.rows, binned.codes, binned.rows.sample(SEARCH_ROWS)
    if len(sample) == codes.n_rows or not has_enough_events(rows, sample):
        return None
    is_rare = codes.counts(None, binned.settings.n_threads) * len(sample) < RARE_ROWS * codes.n_rows
    is_taken = codes.scores(is_rare.astype(float), 0.0) > 0
    is_taken[sample] = True
    return None if is_taken.all() else np.flatnonzero(is_taken)


def has_enough_events(rows: Rows, sample: np.ndarray) -> bool:
    """Whether these rows can stand for the table: no class or event is too rare among them."""
    targets = (rows.observed(k)[sample] for k in range(rows.n_outputs))
    return all((each != np.median(each)).sum() >= LEAST_EVENTS for each in targets)
