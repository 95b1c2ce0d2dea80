"""Ranking pairs by their Bayes factor, from the residuals and a few smooth curves on each side."""

from dataclasses import dataclass

import numpy as np

from ....core.design import block_starts
from ....core.jit import kernel
from ....core.threads import thread_map
from ....optim.smooth.passes import State
from ..training import Binned
from .terms import Curves

# The constants here were tuned on the suite's development sets.
# How many curves of each side the search uses: for ordered bins (True), and for levels (False).
SEARCH_CURVES = {True: 5, False: 10}
# The prior variances that are tried for a pair, in units of the smallest that the rows can detect.
TRIED_VARIANCES = np.geomspace(0.3, 3000, 9)
# Strong main effects are likelier to interact. A pair's prior odds grow as this power of the
# variance of each of its main effects.
HEREDITY = 0.7
# A feature with no main effect still counts as having this share of the average variance.
MIN_IMPORTANCE = 0.02
# Main effects explain part of the product of two correlated curves, but never all but this share.
MIN_UNEXPLAINED = 0.15
# After the first round, only this many features stay in the search: those of the best pairs.
SHORTLIST = 32


@dataclass(frozen=True)
class RankedPair:
    features: tuple[int, int]
    evidence: float  # the log of its Bayes factor
    variance: float


class PairRanking:
    def __init__(
        self,
        binned: Binned,
        rows: np.ndarray,
        curves: dict[int, Curves],
        is_ordered: dict[int, bool],
        importance: np.ndarray,
    ) -> None:
        """`rows` are those to search on; `importance` is each main effect's variance."""
        self._rows = rows
        self._aggregation, self._n_threads = binned.rows.aggregation, binned.settings.n_threads
        self._counts = binned.rows.row_weights[rows] if self._aggregation else np.ones(len(rows))
        self._features = np.array(sorted(curves))
        # By each feature's position among them: its rows' cells, and its curves' values in those.
        self._positions = self._features.searchsorted(np.arange(self._features[-1] + 1))
        self._sizes = np.array([curves[index].axis.size for index in self._features])
        self._cells, self._variances = np.empty((len(curves), len(rows)), np.uint8), {}
        self._values = np.zeros((len(curves), max(SEARCH_CURVES.values()), self._sizes.max()))
        for position, index in enumerate(self._features):
            own, n_curves = curves[index], SEARCH_CURVES[is_ordered[index]]
            self._cells[position] = own.axis.cell_of[binned.codes.column(index)[rows]]
            self._variances[index] = variances = own.variances[:n_curves]
            self._values[position, : len(variances), : own.axis.size] = own.values[:n_curves]
        shares = importance / (importance[self._features].mean() or 1)
        self._log_odds = HEREDITY * np.log(shares + MIN_IMPORTANCE)
        self._taken: set[tuple[int, int]] = set()
        self._unexplained: np.ndarray | None = None

    def take_best(
        self, count: int, state: State, dispersion: float, unit: float
    ) -> list[RankedPair]:
        """Pairs that were not taken before. `unit` is the variance that the rows could detect."""
        evidence, variances = self._evidence(state, dispersion, unit)
        features = self._features
        odds = evidence + self._log_odds[features] + self._log_odds[features, None]
        firsts, seconds = np.triu_indices(len(features), 1)
        order = np.argsort(-odds[firsts, seconds], kind="stable")
        best: list[RankedPair] = []
        for a, b in zip(firsts[order], seconds[order], strict=True):
            pair = int(features[a]), int(features[b])
            if pair not in self._taken and len(best) < count:
                best.append(RankedPair(pair, evidence[a, b], variances[a, b]))
                self._taken.add(pair)
            elif len(best) == count:
                break
        # Enough features stay for several times as many pairs as this search took.
        if len(features) > (n_kept := max(SHORTLIST, count)):
            np.fill_diagonal(odds, -np.inf)
            self._features = np.sort(features[np.argsort(-odds.max(0), kind="stable")[:n_kept]])
            self._unexplained = None
        return best

    def measure(
        self, pairs: list[tuple[int, int]], state: State, dispersion: float, unit: float
    ) -> list[RankedPair]:
        evidence, variances = self._evidence(state, dispersion, unit)
        places = [tuple(self._features.searchsorted(pair)) for pair in pairs]
        return [
            RankedPair(pair, evidence[place], variances[place])
            for pair, place in zip(pairs, places, strict=True)
        ]

    def _evidence(
        self, state: State, dispersion: float, unit: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each two features: the largest log Bayes factor, and the variance that gives it."""
        priors = [self._variances[index] for index in self._features]
        starts, prior = block_starts([len(each) for each in priors]), np.concatenate(priors)
        if self._unexplained is None:
            correlations = self._products(self._counts / self._counts.sum() + 0j, starts)[0]
            squares = np.minimum(correlations**2, 1)
            # As it would be for two normal variables with this correlation.
            new = (1 - squares) ** 2 / ((1 + squares) * (1 + 2 * squares))
            self._unexplained = np.maximum(new, MIN_UNEXPLAINED)
        # A fit that is not on these rows alone is on all the rows.
        n_fitted = state.slopes.shape[1]
        rows = slice(None) if n_fitted == len(self._rows) else self._rows
        tried = TRIED_VARIANCES * n_fitted / len(self._rows)
        evidence = np.zeros((len(tried), len(priors), len(priors)))
        for slopes, curvatures in zip(state.slopes, state.curvatures, strict=True):
            slopes = slopes[rows] * np.sqrt(unit / dispersion)
            variances = curvatures[rows] * unit
            if self._aggregation != "events":
                # The residuals' own squares keep a few large ones from passing for a pattern.
                variances = (variances + slopes**2 / self._counts) / 2
            pulls, information = self._products(slopes + 1j * variances, starts)
            squares = pulls**2
            _add_evidence(squares, information * self._unexplained, prior, starts, tried, evidence)
        return evidence.max(axis=0), unit * tried[evidence.argmax(axis=0)]

    def _products(self, weights: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each two curves, the sums over the rows of their product and of its square.

        The real part of `weights` weighs the first, and the imaginary part the second.
        """
        sums = np.zeros((2, starts[-1], starts[-1]))
        # In single precision, a fine grid's histogram fits in the first-level cache.
        weights = weights.astype(np.complex64)
        sides = self._positions[self._features], self._cells, self._values, self._sizes

        def of_share(first: int) -> None:
            _add_products(*sides, weights, starts, first, self._n_threads, sums)

        thread_map(of_share, range(self._n_threads), self._n_threads)
        return sums[0], sums[1]


@kernel(reorder=True)
def _add_products(
    sides: np.ndarray,
    cells: np.ndarray,
    values: np.ndarray,
    sizes: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    first: int,
    stride: int,
    sums: np.ndarray,
) -> None:
    """From each pair's histogram of the weights. It fills only the blocks below the diagonal."""
    grid = np.empty(values.shape[2] ** 2, weights.dtype)
    plain, squared = np.empty(values.shape[2]), np.empty(values.shape[2])
    for a in range(first, len(sides), stride):
        for b in range(a):
            down, across = cells[sides[a]], cells[sides[b]]
            height, width = sizes[sides[a]], sizes[sides[b]]
            grid[: height * width] = 0
            for i in range(len(weights)):
                grid[np.uint64(down[i] * width + across[i])] += weights[i]
            for j in range(starts[b + 1] - starts[b]):
                curve = values[sides[b], j]
                for row in range(height):
                    line, one, two = grid[row * width :], 0.0, 0.0
                    for column in range(width):
                        one += line[column].real * curve[column]
                        two += line[column].imag * curve[column] ** 2
                    plain[row], squared[row] = one, two
                for i in range(starts[a + 1] - starts[a]):
                    curve, one, two = values[sides[a], i], 0.0, 0.0
                    for row in range(height):
                        one += plain[row] * curve[row]
                        two += squared[row] * curve[row] ** 2
                    sums[0, starts[a] + i, starts[b] + j] = one
                    sums[1, starts[a] + i, starts[b] + j] = two


@kernel(reorder=True)
def _add_evidence(
    squares: np.ndarray,
    information: np.ndarray,
    prior: np.ndarray,
    starts: np.ndarray,
    tried: np.ndarray,
    evidence: np.ndarray,
) -> None:
    """Each product of two curves is taken as a normal observation of its own coefficient."""
    for a in range(len(starts) - 1):
        for b in range(a):
            for t in range(len(tried)):
                gain, determinant = 0.0, 1.0
                for i in range(starts[a], starts[a + 1]):
                    for j in range(starts[b], starts[b + 1]):
                        variance = tried[t] * prior[i] * prior[j]
                        factor = 1 + variance * information[i, j]
                        gain += squares[i, j] * variance / factor
                        determinant *= factor
                evidence[t, a, b] += (gain - np.log(min(determinant, 1e300))) / 2
                evidence[t, b, a] = evidence[t, a, b]
