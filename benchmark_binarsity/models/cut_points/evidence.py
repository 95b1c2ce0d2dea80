"""The likelihood-ratio tests of one output's cuts, and the comparison of steps with curves."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from . import search
from .likelihood import Inflation, Likelihood
from .refits import Refit, Refits
from .terms import TermColumns

# A straight line is rejected at this level.
LINE_LEVEL = 0.05
# In the AIC, the place of a searched cut counts as this many parameters: that is how much the best
# of many places near a true step gains by chance.
PARAMETERS_A_PLACE = 3
# A feature is in doubt unless one of its cuts has a p-value this small. It is far below the usual
# level, which two cuts of noise can reach by propping each other up.
FIRM = 0.001
# Cuts with no, one and two searched neighbours are three families, whose false findings add up.
# The last two pay this factor, so that a feature's only cut keeps the classical p-value.
NEIGHBOUR_FACTOR = 4


@dataclass(frozen=True)
class ShapeEvidence:
    p_line: float
    aic_gain: float

    @property
    def verdict(self) -> str:
        if self.p_line > LINE_LEVEL:
            return "line"
        return "threshold" if self.aic_gain > 0 else "curve"


@dataclass(frozen=True)
class CutEvidence:
    is_given: bool
    p_naive: float
    p_value: float
    shape: ShapeEvidence | None = None


class Evidence:
    """Every test is adjusted for the other features: for their steps, and for their trends.

    Steps follow a trend only coarsely. What they leave would pass for an effect of any feature
    that is correlated with it. Terms with no cut to test come last.
    """

    def __init__(
        self, likelihood: Likelihood, terms: list[TermColumns], level: float, n_searches: int
    ) -> None:
        self._terms, self._n_searches = terms, n_searches
        self._refits = refits = Refits(likelihood, terms, level)
        with_lines = _with(refits.model.is_used, *(curve[:1] for curve in refits.curves))
        of_lines = refits.expected_gain(with_lines)
        # A trend is a line, unless the AIC prefers the whole curve. Few rows could not bear more.
        curves = [
            curve
            for curve in refits.curves
            if refits.expected_gain(_with(with_lines, curve)) - of_lines > len(curve) - 1
        ]
        self._adjusted = refits.fit(_with(with_lines, *curves), refits.model)

    def of_cuts(self) -> list[CutEvidence]:
        """The search picks cuts of noise that prop each other up, if their features are correlated.

        So a searched cut is tested again without the features that are in doubt, and it gets the
        larger of its two p-values.
        """
        refits, numbers = self._refits, range(sum(bool(term.cuts) for term in self._terms))
        found, shapes = [], []
        for number in numbers:
            steps = self._with_steps_alone(number, self._adjusted.is_used)
            found.append(self._tests(number, steps))
            shapes.append(self._shape(number, steps))
        doubtful = [
            k for k in numbers if all(not c.is_given and c.p_value > FIRM for c in found[k])
        ]
        results = []
        for number, term in zip(numbers, self._terms, strict=False):
            again = found[number]
            if others := [
                np.append(refits.steps[k], refits.curves[k]) for k in doubtful if k != number
            ]:
                is_used = _without(self._adjusted.is_used, np.concatenate(others))
                again = self._tests(number, self._with_steps_alone(number, is_used))
            for position, (first, second) in enumerate(zip(found[number], again, strict=True)):
                p_value = first.p_value if first.is_given else max(first.p_value, second.p_value)
                shape = shapes[number] if position < term.n_places else None
                results.append(replace(first, p_value=p_value, shape=shape))
        return results

    def _with_steps_alone(self, number: int, is_used: np.ndarray) -> Refit:
        return self._refits.fit(_without(is_used, self._refits.curves[number]), self._adjusted)

    def _tests(self, number: int, steps: Refit) -> list[CutEvidence]:
        refits, term, found = self._refits, self._terms[number], []
        for position, column in enumerate(refits.steps[number][: len(term.cuts)]):
            merged = refits.fit(_without(steps.is_used, column), steps)
            p_naive = _p_value(2 * (merged.loss - steps.loss), 1, self._inflations(steps, column))
            is_given = term.cuts[position].is_given(term.feature)
            p_value = p_naive if is_given else self._after_search(p_naive, term, position)
            found.append(CutEvidence(is_given, p_naive, p_value))
        return found

    def _after_search(self, p_value: float, term: TermColumns, position: int) -> float:
        if not term.feature.is_ordered:
            n_levels = int(np.count_nonzero(np.bincount(term.codes)))
            p_value = search.over_groupings(p_value, n_levels, len(term.cuts) + 1)
        elif position < term.n_places:
            curvatures = self._refits.model.derivatives.curvatures
            masses = np.bincount(term.codes, curvatures)[: term.n_bins]
            n_searched_ends = (position > 0) + (position < term.n_places - 1)
            p_value = search.over_places(p_value, masses.clip(1e-9 * masses.sum()), n_searched_ends)
            p_value = search.best_of(p_value, NEIGHBOUR_FACTOR if n_searched_ends else 1)
        return search.best_of(p_value, self._n_searches)

    def _shape(self, number: int, steps: Refit) -> ShapeEvidence | None:
        refits, term = self._refits, self._terms[number]
        curve, places = refits.curves[number], refits.steps[number][: term.n_places]
        if not len(curve) or not len(places):
            return None
        both = refits.fit(_with(steps.is_used, curve[:1]), self._adjusted)
        line = refits.fit(_without(both.is_used, places), both)
        smooth = refits.fit(_with(line.is_used, curve), self._adjusted)
        # Rao and Scott's correction: the mean of the steps' inflations.
        inflations = [
            Inflation(
                float(np.mean([each.ratio for each in kind])),
                sum(each.degrees_of_freedom for each in kind) / len(kind),
            )
            for kind in zip(*(self._inflations(both, column) for column in places), strict=True)
        ]
        p_line = _p_value(2 * (line.loss - both.loss), len(places), inflations)
        of_steps = float(len(places))
        if not term.feature.has_given_cuts:
            n_sets = min(special.comb(term.n_bins - 1, len(places)), np.finfo(float).max)
            p_line = search.best_of(p_line, n_sets)
            # Among few bins, the best place gains less than it does among many.
            of_steps += min(PARAMETERS_A_PLACE * len(places), np.log(n_sets))
        deviance = 2 * (smooth.loss - steps.loss) / max(each.ratio for each in inflations)
        return ShapeEvidence(p_line, deviance + 2 * (len(curve) - of_steps))

    def _inflations(self, fit: Refit, column: int) -> list[Inflation]:
        n_parameters = int(np.count_nonzero(fit.is_used))
        found = fit.derivatives.inflations(self._refits.contrast(fit.is_used, column), n_parameters)
        least = self._refits.roundoff
        return [Inflation(max(least, each.ratio), each.degrees_of_freedom) for each in found]


def _p_value(deviance: float, n_columns: int, inflations: list[Inflation]) -> float:
    """Of an F test, or a χ² test, under whichever estimate of the variance is less favourable."""

    def under(inflation: Inflation) -> float:
        statistic = max(deviance, 0.0) / inflation.ratio
        if np.isinf(inflation.degrees_of_freedom):
            return special.chdtrc(n_columns, statistic)
        return special.fdtrc(n_columns, inflation.degrees_of_freedom, statistic / n_columns)

    return float(max(map(under, inflations)))


def _with(is_used: np.ndarray, *columns: np.ndarray) -> np.ndarray:
    is_used = is_used.copy()
    for each in columns:
        is_used[each] = True
    return is_used


def _without(is_used: np.ndarray, columns: np.ndarray | int) -> np.ndarray:
    is_used = is_used.copy()
    is_used[columns] = False
    return is_used
