"""From an estimator and its training rows to a fitted model, and from that to its refits."""

import copy
from dataclasses import dataclass, field, replace
from typing import Any

from . import parameters
from .assessment.survival.proportional import warn_if_not_proportional
from .base import all_or_nothing, fitted_model, set_fitted
from .fitted.model import FittedModel
from .fitting.family import SearchResults
from .fitting.folds import Folds, OutOfFold
from .fitting.given_cuts import check_regions, warn_of_closed_cuts
from .fitting.paths import Choice
from .fitting.progress import progress
from .fitting.rows import Rows
from .fitting.special_values import warn_of_absent_codes
from .fitting.steps import Steps
from .fitting.totals import with_totals
from .fitting.training import Binned
from .scoring import fold_scorer


@dataclass(frozen=True)
class Training:
    model: FittedModel
    results: SearchResults = field(default_factory=dict)
    out_of_fold: OutOfFold | None = None


@all_or_nothing
def fit_estimator(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    exposure: Any = None,
    offset: Any = None,
    **options: Any,
) -> Training:
    """What every estimator's `fit` does. The further options are those of `train`."""
    rows = parameters.training_rows(estimator, X, y, sample_weight, exposure, offset)
    training = train(estimator, rows, X, **options)
    set_fitted(estimator, training.model, training.results)
    return training


def train(
    estimator: Any,
    rows: Rows,
    X: Any = None,
    groups: Any = None,
    choice: Choice | None = None,
    out_of_fold: bool = False,
    with_folds: bool = False,
) -> Training:
    """The model that the estimator's parameters ask for.

    A given `choice` takes the place of cross-validation. `with_folds` then still fits the folds,
    for a model that is averaged with theirs. With `out_of_fold`, the result also has the held-out
    rows' scores at the chosen settings.
    """
    family = parameters.family(estimator)
    rows = family.prepare(rows)
    settings = parameters.fit_settings(estimator, rows)
    if choice is None and not hasattr(estimator, "cv"):
        choice = parameters.given_choice(estimator)
    binned, results = Binned(rows, settings), SearchResults()
    held_out = model = None
    check_regions(binned)
    warn_of_absent_codes(binned)
    if choice is None or with_folds:
        scorer = fold_scorer(estimator, X)
        search = parameters.search_settings(estimator, rows, settings, groups, scorer)
        with progress("cross-validating", settings.verbose) as tick:
            folds = Folds(rows, settings, replace(search, keeps_fold_models=out_of_fold), tick)
            if choice is None:
                choice, results = family.search(binned, folds)
        held_out = folds.out_of_fold(choice) if out_of_fold else None
        settings.deadline.on_chosen(choice)
        model = family.of_folds(binned, folds, choice)
        del folds  # the final fit needs their memory
    model = with_totals(
        model or family.fit(binned, choice), binned.rows, binned.codes, settings.n_threads
    )
    family.warn_of_shortcomings(model, binned)
    warn_of_closed_cuts(model, settings.directions)
    if model.baseline is not None:
        warn_if_not_proportional(model, rows, binned.codes, groups)
    recorded = parameters.model_parameters(vars(estimator))
    model = replace(model, family=family.name, parameters=recorded)
    return Training(model, results, held_out)


def as_fitted(estimator: Any) -> Any:
    """A copy of a fitted estimator, with the parameters that it had at its fit."""
    other = copy.copy(estimator)
    vars(other).update(fitted_model(estimator).parameters or {})
    return other


def refit(estimator: Any, rows: Rows) -> FittedModel:
    """The estimator's model on other rows, with new bins and cuts but the same α and size."""
    model, estimator = fitted_model(estimator), as_fitted(estimator)
    family = Steps() if model.family == Steps.name else parameters.family(estimator)
    rows = family.prepare(rows)
    settings = replace(parameters.fit_settings(estimator, rows), n_threads=1, verbose=False)
    return family.fit(Binned(rows, settings), Choice(model.alpha, model.pair_alpha, model.n_jumps))
