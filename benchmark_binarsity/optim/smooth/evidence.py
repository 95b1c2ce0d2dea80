"""A strength for each part, from the training rows' marginal likelihood.

It is MacKay's fixed point (1992): a part's variance is its coefficients' sum of squares over the
degrees of freedom that it uses. Each is also drawn towards the others of its group.
"""

from collections.abc import Callable

import numpy as np

from ...core.dispersion import estimate_dispersion
from ...core.losses import Gaussian
from .descent import MIN_MASS, descend
from .parts import CHAIN, FREE, factorise, precondition
from .passes import State, Targets
from .prior import NO_STEP, Prior
from .problem import SmoothProblem

# The constants here were tuned on the suite's development sets. Results were not sensitive to them.
# Iterations of the solver between two updates of the strengths, and in the fit of a probe.
STEPS_AN_UPDATE, PROBE_STEPS = 6, 8
# A probe costs as much as an update, and the parts' overlap changes more slowly than they do.
UPDATES_A_PROBE = 2
# A fit whose log-likelihood is this near its optimum leads to the same decisions as the optimum.
CLOSE_ENOUGH = 0.02
# A jump becomes a step once the loss's gradient in it is this many times its chain's usual one.
STEP_FORCE = 2.5
# Each part's variance is shrunk towards its group's, which counts as this many degrees of freedom.
GROUP_FREEDOM = 0.75
# The weight of the earlier probes, beside 1 for the latest.
PROBE_MEMORY = 0.7
# Each part's overlap is shrunk towards that of all, which counts as this many degrees of freedom.
COMMON_OVERLAP = 1.0
# Bounds on a part's variance over a row's noise. The upper one keeps the problem well conditioned.
WEAKEST, STRONGEST = 1e-12, 1e4
# However many degrees of freedom a fit uses, this share of the observations counts as left over.
LEAST_RESIDUAL_SHARE = 0.25
# Two factors on the variance of draws from the prior, set by the coverage of simulated intervals.
# Curves are smoother than a random walk, so with 1 for the first, large tables got too wide bands.
# The second is for a variance that rests on few degrees of freedom, and may well be too low.
CHAIN_ROUGHNESS, DOUBT = 0.35, 2.0
# In squared standard errors: an effect of two goes unnoticed in half of all samples. In a wide
# table it is less, so that such effects use at most this share of the degrees of freedom.
WEAK_EFFECT, WEAK_SHARE = 4.0, 0.25


class Strengths:
    """Each part's variance over the dispersion, and the cap on the slope of its jumps' penalty.

    Rows with equal `row_keys` must have equal codes, or nearly so. The probes depend on the keys,
    and not on the order of the rows.
    """

    def __init__(
        self, problem: SmoothProblem, state: State, variances: np.ndarray, row_keys: np.ndarray
    ) -> None:
        # Of one observation, with no features.
        self.curvature = max(problem.mean_curvature(state), MIN_MASS)
        self.dispersion = _dispersion(problem, state, 0.0)
        # An exact fit has no noise left to measure by.
        self._least_dispersion = 1e-8 * self.dispersion
        self._largest_spread = _largest_spread(problem)
        self._key_ranks, self._n_probes = np.unique(row_keys, return_inverse=True)[1], 0
        self.variances, self._caps, self._probed = np.empty(0), np.empty(0), np.empty((2, 0))
        self._freedom = np.empty(0)  # each part's degrees of freedom, at the last update
        self.extend(problem, variances)

    def extend(self, problem: SmoothProblem, variances: np.ndarray) -> None:
        """Follow a problem that has further parts, whose variances start from these."""
        self.problem = problem
        self.variances = np.append(self.variances, variances)
        self._caps = np.append(self._caps, np.full(len(variances), NO_STEP))
        self._probed = np.hstack([self._probed, np.zeros((2, len(variances)))])
        self._freedom = np.append(self._freedom, np.zeros(len(variances)))
        self._shares = np.concatenate([part.variances for part in problem.parts])
        self._groups = np.unique([part.group for part in problem.parts], return_inverse=True)[1]
        self._is_free = np.array([part.group == FREE for part in problem.parts])

    def prior(self, alphas: float | np.ndarray = 1.0) -> Prior:
        """With each part's smooth penalty multiplied by its α."""
        sizes = self.problem.layout.sizes
        variances = np.where(self._is_free, STRONGEST / self.curvature, self.variances / alphas)
        caps = np.repeat(np.where(self._is_free, NO_STEP, self._caps), sizes)
        return Prior(self._shares * np.repeat(variances, sizes), caps / np.sqrt(self._shares))

    def draw(self, prior: Prior, n_outputs: int, rng: np.random.Generator) -> np.ndarray:
        """Coefficients from the prior's normal part. Those that are not shrunk are zero."""
        layout = self.problem.layout
        doubt = np.where(layout.kinds == CHAIN, CHAIN_ROUGHNESS, 1) + DOUBT / (1 + self._freedom)
        factors = np.repeat(doubt * ~self._is_free, layout.sizes)
        spreads = np.sqrt(self.dispersion * prior.variance * factors)
        coef = spreads * rng.standard_normal((n_outputs, len(spreads)))
        return coef - coef.mean(axis=0) if n_outputs > 1 else coef

    def allow_weak_effects(self) -> None:
        """Raise the variances that would rule out an effect which the rows cannot rule out."""
        problem, layout = self.problem, self.problem.layout
        n_observations, masses = problem.counts.sum(), problem.design.histogram(problem.counts)
        # A switch's variance is scaled for two equal sides, and a rare side is known less well.
        is_switch = (layout.kinds == CHAIN) & (layout.sizes == 2)
        share = masses[layout.cells[:, 0]] / n_observations
        balance = np.where(is_switch, np.maximum(4 * share * (1 - share), MIN_MASS), 1.0)
        size = min(WEAK_EFFECT, WEAK_SHARE * n_observations / len(self.variances))
        least = size / (self.curvature * n_observations * balance)
        self.variances = np.maximum(self.variances, np.minimum(least, STRONGEST / self.curvature))

    def learn(
        self, state: State, n_updates: int, check_time: Callable[[], None], probes: bool = True
    ) -> None:
        """Improve the fit and the strengths in turn. Without `probes`, the last one still holds."""
        for number in range(n_updates):
            check_time()
            # A tighter goal, or the variances would drift on coefficients that stand still.
            prior, goal = self.prior(), CLOSE_ENOUGH * self.dispersion / 10
            freedom = self.problem.improve(state, prior, STEPS_AN_UPDATE, goal)[1]
            if probes and number % UPDATES_A_PROBE == 0:
                self._kept = self._unshared(state, prior)
            self._update(state, prior, self.problem.layout.sums(freedom) * self._kept)

    def _update(self, state: State, prior: Prior, freedom: np.ndarray) -> None:
        layout, groups, n_outputs = self.problem.layout, self._groups, len(state.coef)
        # The classes' effects sum to zero.
        freedom = freedom * max(n_outputs - 1, 1) / n_outputs + 1e-30
        self._freedom = freedom
        self.dispersion = max(
            _dispersion(self.problem, state, freedom.sum()), self._least_dispersion
        )
        smooth = np.minimum((state.coef**2).sum(axis=0), (prior.cap * prior.variance) ** 2)
        squares = layout.sums(smooth / self._shares) / self.dispersion
        usual = np.exp(np.bincount(groups, np.log(self.variances)) / np.bincount(groups))
        usual *= np.bincount(groups, squares / self.variances) / np.bincount(groups, freedom)
        variances = (squares + GROUP_FREEDOM * usual[groups]) / (freedom + GROUP_FREEDOM)
        strongest = min(STRONGEST / self.curvature, self._largest_spread**2 / self.dispersion)
        self.variances = np.clip(variances, WEAKEST / self.curvature, strongest)
        forces = np.sqrt(self.dispersion * freedom / layout.sizes / self.variances)
        self._caps = np.where(layout.kinds == CHAIN, STEP_FORCE * forces, NO_STEP)

    def _unshared(self, state: State, prior: Prior) -> np.ndarray:
        """The share of its degrees of freedom that each part keeps beside correlated ones.

        Random signs are fitted by all parts together, and by each alone (Hutchinson's estimator).
        """
        problem, layout = self.problem, self.problem.layout
        curvatures = state.curvatures.mean(axis=0) + MIN_MASS * self.curvature
        # Rows with one key act as one row, which has their summed curvature.
        by_key, self._n_probes = np.bincount(self._key_ranks, curvatures), self._n_probes + 1
        signs = 2.0 * np.random.default_rng(self._n_probes).integers(2, size=len(by_key)) - 1
        noise = (signs / np.sqrt(by_key))[self._key_ranks]
        noise -= curvatures @ noise / curvatures.sum()
        ridge = prior.ridge_at(state.coef)
        together = State.at(
            np.zeros((1, len(ridge.cap))), np.zeros(1), np.zeros((1, len(curvatures)))
        )
        targets = Targets(Gaussian().for_kernels, noise[None], curvatures)
        limits = PROBE_STEPS, 5 * CLOSE_ENOUGH, problem.n_threads
        descend(problem.design, layout, targets, ridge, together, *limits)
        pull, alone = problem.pulled_back((curvatures * noise)[None])[0], np.empty_like(ridge.cap)
        masses = problem.histogram(curvatures) + MIN_MASS
        precondition(layout, factorise(layout, masses, ridge.variance), pull, alone)
        latest = [layout.sums(pull * together.coef[0]), layout.sums(pull * alone)]
        self._probed = kept, whole = PROBE_MEMORY * self._probed + latest
        common = kept.sum() / whole.sum() if whole.sum() > 1e-12 else 1.0
        return np.clip((kept + COMMON_OVERLAP * common) / (whole + COMMON_OVERLAP), 0.1, 1.2)


def _largest_spread(problem: SmoothProblem) -> float:
    """The largest standard deviation that a part's effect may be expected to have.

    With a log link, the likelihood of a run of zeros rises without end as their mean falls. But k
    rows above zero cannot show that means differ by much more than a factor of k.
    """
    y = problem.targets.y[0]
    if not (problem.loss.has_log_link and problem.loss.has_dispersion) or y.all():
        return np.inf
    return float(np.log1p(problem.counts @ (y > 0))) / 2


def _dispersion(problem: SmoothProblem, state: State, freedom: float) -> float:
    """The variance of a gradient over its curvature. Unequal weights add to it."""
    weights, counts, loss = problem.targets.weights, problem.counts, problem.loss
    noise = estimate_dispersion(loss, state.slopes[0], state.curvatures[0], weights, counts)
    if not loss.is_canonical:
        # Costs with many zeros are noisier than their slopes show, and the deviance does show it.
        noise = max(noise, 2 * problem.half_deviance(state) / weights.sum())
    if loss.has_dispersion:
        noise /= max(1 - freedom / counts.sum(), LEAST_RESIDUAL_SHARE)
    return float(noise * (weights @ (weights / counts)) / weights.sum())
