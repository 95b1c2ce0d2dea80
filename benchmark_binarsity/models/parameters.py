"""From an estimator's parameters, checked, to the settings that the fitting functions take."""

from collections.abc import Iterator, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from sklearn import model_selection
from sklearn.base import is_classifier
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data

from ..core.checks import check_choice, check_number
from ..core.losses import LOSSES, Loss
from ..core.penalty_rules import PENALTY_WEIGHTS, PenaltyRule
from ..optim.driver import OPTIMIZERS
from .columns.survival_target import is_survival
from .columns.table import Table, one_a_column, read_training_table, select_columns, standardise
from .fitting.aggregation import warn_if_ambiguous, warn_if_held_out_whole, with_aggregation
from .fitting.deadline import current_deadline
from .fitting.family import Family
from .fitting.folds import Scorer, SearchSettings
from .fitting.given_cuts import read_cuts
from .fitting.paths import Choice
from .fitting.rows import FitSettings, Rows
from .fitting.small.family import Small
from .fitting.small.limits import SizeLimits
from .fitting.smooth.family import Smooth
from .fitting.special_values import read_special_values
from .fitting.splits import Split, split_observations
from .fitting.steps import Steps
from .fitting.targets import check_events, class_rows, number_rows, survival_rows, with_offset
from .splitters import PLAIN_SPLITTERS, SPLITTERS

DEFAULT_BINS = 128
MAX_BINS = 65_536
# With fewer, dealing out an aggregated table's observations could leave a fold empty.
OBSERVATIONS_A_FOLD = 20
SIZE_LIMITS = ("max_jumps", "max_features", "max_regions", "min_region_share")
# The parameters that shape a model once its α are chosen. A fitted model records them.
MODEL_PARAMETERS = (
    "n_bins", "binning", "categorical_features", "cuts", "monotonic_cst", "interactions", "loss",
    "power", "class_weight", "penalty_weights", "solver", "tol", "max_iter", "smooth", *SIZE_LIMITS,
    "special_values",
)  # fmt: skip
REGRESSION_LOSSES = {cls.regressor_name: cls for cls in LOSSES.values() if cls.regressor_name}


def model_parameters(attributes: dict[str, Any]) -> dict[str, Any]:
    return {name: attributes[name] for name in MODEL_PARAMETERS if name in attributes}


def family(estimator: Any) -> Family:
    """The model family that the estimator's parameters ask for."""
    is_smooth = getattr(estimator, "smooth", False)
    check_choice(is_smooth, "smooth", [False, True])
    if (limits := size_limits(estimator)) is not None:
        return Small(limits)
    return Smooth() if is_smooth else Steps()


def read_for_fit(estimator: Any, X: Any) -> Table:
    """X as columns. It also sets scikit-learn's record of their number and names."""
    check_number(estimator.n_bins, "n_bins", Integral, 2, MAX_BINS)
    check_choice(estimator.binning, "binning", ["quantile", "uniform"])
    for name, value in estimator.get_params(deep=False).items():
        if isinstance(value, Iterator) and name != "cv":
            raise ValueError(f"{name} is an iterator, which gets used up: pass a list.")
    table = read_training_table(standardise(X), estimator.categorical_features)
    validate_data(estimator, X, skip_check_array=True)
    return table


def training_rows(
    estimator: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    exposure: Any = None,
    offset: Any = None,
) -> Rows:
    table = read_for_fit(estimator, X)
    if hasattr(estimator, "predict_survival"):
        rows = with_aggregation(survival_rows(table, y, sample_weight))
        check_events(rows)
        return rows
    if is_classifier(estimator):
        rows = class_rows(table, y, sample_weight, estimator.class_weight)
    else:
        loss = regression_loss(estimator.loss, estimator.power)
        rows = number_rows(table, y, loss, sample_weight, exposure)
    return with_aggregation(with_offset(rows, offset))


def regression_loss(name: str, power: Any) -> Loss:
    check_choice(name, "loss", list(REGRESSION_LOSSES))
    return REGRESSION_LOSSES[name].with_power(power)


def n_threads(estimator: Any) -> int:
    return effective_n_jobs(estimator.n_jobs or 1)


def fit_settings(estimator: Any, rows: Rows) -> FitSettings:
    penalty = estimator.penalty_weights
    if not isinstance(penalty, PenaltyRule):
        check_choice(penalty, "penalty_weights", list(PENALTY_WEIGHTS))
        penalty = PENALTY_WEIGHTS[penalty]
    check_choice(estimator.solver, "solver", list(OPTIMIZERS))
    check_number(estimator.tol, "tol", Real, 0)
    if estimator.max_iter is not None:
        check_number(estimator.max_iter, "max_iter", Integral, 1)
    directions = _directions(estimator.monotonic_cst, rows.table)
    if directions.any() and rows.classes is not None and len(rows.classes) > 2:
        raise ValueError(
            "monotonic_cst needs two classes: the probabilities of more cannot all rise."
        )
    # Only a small model's rectangles can keep to a constraint.
    kept_from_pairs = (directions != 0) & (size_limits(estimator) is None)
    are_pairs_auto = isinstance(estimator.interactions, str) and estimator.interactions == "auto"
    wanted = family(estimator).most_pairs if are_pairs_auto else estimator.interactions
    rng = check_random_state(0 if estimator.random_state is None else estimator.random_state)
    return FitSettings(
        n_bins=estimator.n_bins,
        binning=estimator.binning,
        penalty=penalty,
        directions=directions,
        pairs=_pairs(wanted, rows.table, kept_from_pairs),
        solver=estimator.solver,
        tol=estimator.tol,
        max_iter=estimator.max_iter,
        seed=int(rng.randint(2**31 - 1)),
        n_threads=n_threads(estimator),
        verbose=estimator.verbose > 0,
        cuts=read_cuts(estimator.cuts, rows),
        special=read_special_values(estimator.special_values, rows.table),
        deadline=current_deadline(),
        are_pairs_auto=are_pairs_auto,
    )


def given_choice(estimator: Any) -> Choice:
    """The two α of an estimator that does not cross-validate."""
    alphas: list[Any] = []
    for name in ("alpha", "interaction_alpha"):
        if (value := getattr(estimator, name)) != "auto":
            check_number(value, f"{name}, unless it is 'auto',", Real, 0)
        alphas.append(None if value == "auto" else float(value))
    if alphas[0] == np.inf:
        raise ValueError("alpha must be finite.")
    return Choice(*alphas)


def search_settings(
    estimator: Any, rows: Rows, settings: FitSettings, groups: Any, scorer: Scorer
) -> SearchSettings:
    check_choice(estimator.selection, "selection", ["best", "1se"])
    warn_if_ambiguous(rows)
    if groups is None and isinstance(estimator.cv, PLAIN_SPLITTERS):
        warn_if_held_out_whole(rows)
    splits = _splits(estimator.cv, rows, groups, settings.seed)
    if rows.loss.needs_all_rows and all(len(split.held_out) < 2 for split in splits):
        raise ValueError(
            "A survival model is scored by how it orders the held-out rows, so cv cannot hold out "
            "one row at a time. Use fewer folds."
        )
    is_1se, has_groups = estimator.selection == "1se", groups is not None
    return SearchSettings(_alphas(estimator.alphas), splits, scorer, is_1se, has_groups)


def size_limits(estimator: Any) -> SizeLimits | None:
    """None unless a small model is asked for."""
    given: dict[str, Any] = {name: getattr(estimator, name, None) for name in SIZE_LIMITS}
    given = {name: value for name, value in given.items() if value is not None}
    if not given:
        return None
    if estimator.smooth:
        raise ValueError(
            f"{' and '.join(given)} can only limit a model of steps alone: set smooth=False."
        )
    is_auto = isinstance(estimator.max_jumps, str) and estimator.max_jumps == "auto"
    if is_auto:
        del given["max_jumps"]
    for name, value in given.items():
        kind, high = (Real, 1) if name == "min_region_share" else (Integral, np.inf)
        label = f"{name}, unless it is 'auto'," if name == "max_jumps" else name
        check_number(value, label, kind, 1 if name == "max_regions" else 0, high)
    limits = SizeLimits(is_auto=is_auto, **given)
    allow_no_jump = {
        "max_features": limits.max_features == 0,
        "max_regions": limits.max_regions == 1,
        "min_region_share": limits.min_region_share > 0.5,
    }
    if limits.max_jumps and (names := [name for name, is_so in allow_no_jump.items() if is_so]):
        settings = " and ".join(f"{name}={given[name]}" for name in names)
        raise ValueError(
            f"No jump is possible with {settings}, though max_jumps={estimator.max_jumps!r} asks "
            "for some: a jump parts one feature into two regions. Loosen that, or set max_jumps=0."
        )
    return limits


def _alphas(given: Any) -> int | np.ndarray:
    if not np.iterable(given):
        check_number(given, "alphas, unless it is a list,", Integral, 2)
        return int(given)
    alphas = np.unique(np.asarray(given, float))[::-1]
    if not len(alphas) or not np.isfinite(alphas).all() or alphas[-1] < 0:
        raise ValueError("alphas must list finite numbers of at least 0.")
    return alphas


def _splits(cv: Any, rows: Rows, groups: Any, seed: int) -> list[Split]:
    splitter = 5 if cv is None else cv
    labels = rows.y["event"] if is_survival(rows.y) else rows.y
    if isinstance(splitter, Integral):
        check_number(splitter, "cv, unless it is a splitter,", Integral, 2)
        n_folds = int(splitter)
        has_enough = rows.n_observations >= OBSERVATIONS_A_FOLD * n_folds
        if rows.aggregation and groups is None and has_enough:
            return split_observations(rows, n_folds, seed)
        # Shuffled, since tables often come sorted by date, place or outcome.
        has_strata = rows.classes is not None
        if is_survival(rows.y):
            has_strata = np.bincount(labels, minlength=2).min() >= n_folds
        make = SPLITTERS[has_strata, groups is not None]
        splitter = make(splitter, shuffle=True, random_state=seed)
    numbers = np.arange(rows.table.n_rows)
    splits = model_selection.check_cv(splitter).split(numbers, labels, groups)
    if folds := [Split(numbers[train], numbers[held_out]) for train, held_out in splits]:
        return folds
    raise ValueError("cv gives no split. If it is a generator, it has been used up.")


def _directions(wanted: Any, table: Table) -> np.ndarray:
    names = table.names
    directions = np.zeros(len(names), np.int64)
    if wanted is None:
        return directions
    if not isinstance(wanted, Mapping):
        wanted = dict(zip(names, one_a_column(wanted, names, "monotonic_cst"), strict=True))
    indices = select_columns(wanted, names, "monotonic_cst")
    for index, direction in zip(indices, wanted.values(), strict=True):
        check_choice(direction, f"monotonic_cst for {names[index]!r}", [-1, 0, 1])
        if direction and table.kinds[index] == "levels":
            raise ValueError(f"monotonic_cst names {names[index]!r}, whose levels have no order.")
        directions[index] = direction
    return directions


def _pairs(wanted: Any, table: Table, is_refused: np.ndarray) -> int | list[tuple[int, int]]:
    if isinstance(wanted, str) or not np.iterable(wanted):
        check_number(wanted, "interactions, unless it is 'auto' or a list,", Integral, 0)
        return int(wanted)
    pairs: dict[frozenset[int], tuple[int, int]] = {}
    for pair in wanted:
        indices = select_columns(pair if np.iterable(pair) else [], table.names, "interactions")
        if len(indices) != 2 or indices[0] == indices[1]:
            raise ValueError(f"interactions must list pairs of two columns, not {pair!r}.")
        if is_refused[indices].any():
            raise ValueError(
                f"The pair {pair!r} includes a feature in monotonic_cst, and could break that "
                "constraint. Drop the pair or the constraint, or ask for a small model with "
                "max_jumps, whose pairs keep to it."
            )
        pairs.setdefault(frozenset(indices), (indices[0], indices[1]))
    return list(pairs.values())
