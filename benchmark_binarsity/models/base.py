"""What the estimators share. They are shells: all that a fit learns is in one `FittedModel`."""

import inspect
from collections.abc import Callable
from functools import wraps
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from ..core.checks import check_choice
from . import parameters, saving
from .columns.names import check_same_columns, column_names
from .columns.table import standardise
from .fitted.adjustment import Adjustment
from .fitted.model import FittedModel
from .fitted.python_module import module_source
from .fitted.sql import DIALECTS
from .fitting.family import SearchResults
from .fitting.targets import check_offset

# Work folders hold copies of the tasks, which import `check_choice` from here.
__all__ = ["check_choice"]


def all_or_nothing(fit: Callable[..., Any]) -> Callable[..., Any]:
    """A fit that fails leaves the estimator as it was."""

    @wraps(fit)
    def guarded(estimator: BaseEstimator, *arguments: Any, **options: Any) -> Any:
        before = vars(estimator).copy()
        try:
            return fit(estimator, *arguments, **options)
        except BaseException:
            estimator.__dict__ = before
            raise

    return guarded


def store_parameters(estimator: Any, arguments: dict[str, Any]) -> None:
    """For a constructor, which passes its `locals()`."""
    vars(estimator).update({name: value for name, value in arguments.items() if name != "self"})


def checked_input(estimator: Any, X: Any) -> Any:
    """X in a standard container, once its columns are known to be those of the fit."""
    standard = standardise(X)
    validate_data(estimator, X, skip_check_array=True, reset=False)
    binning = estimator._model.binning if hasattr(estimator, "_model") else estimator._binning
    if column_names(X) is not None:  # A sparse matrix can be too wide to list them at each call.
        check_same_columns(X, [feature.name for feature in binning.features])
    return standard


class BinarsityEstimator(BaseEstimator):
    _model: FittedModel
    # The offset of a fold's held-out rows. It is set only on the copy that a scorer gets.
    _default_offset: np.ndarray | None = None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Parameters that are newer than the pickle take their defaults.
        classes = [cls for cls in type(self).__mro__[::-1] if issubclass(cls, BinarsityEstimator)]
        signature = [each for cls in classes for each in inspect.signature(cls).parameters.values()]
        defaults = {each.name: each.default for each in signature if each.default is not each.empty}
        super().__setstate__(saving.upgraded_pickle(defaults | state))

    # These two are read-only, since predictions come from the fitted model and not from them.
    @property
    def coef_(self) -> np.ndarray:
        model = fitted_model(self)
        return _read_only(model, [output.effects[model.counts > 0] for output in model.outputs])

    @property
    def intercept_(self) -> Any:
        model = fitted_model(self)
        return _read_only(model, [output.intercept for output in model.outputs])

    @property
    def adjustments_(self) -> tuple[Adjustment, ...]:
        """A record of each call of `adjust` that led to this model, the earliest first."""
        return fitted_model(self).adjustments

    def effects(self) -> pd.DataFrame:
        """The whole model as a table.

        Each feature's effects average zero over the training rows. Each term's base is its
        region with the most exposure, or else the most weight. In a model with special values,
        it holds neither those nor missing values. `adjust` keeps the bases, does not
        centre the effects again, and takes `observed` and `fitted` over the rows that it is given.

        Returns
        -------
        DataFrame
            A row for each fused interval, group of levels, missing value and cell of a
            pair, with the columns `term`, `region`, `effect`, `count`, `feature`, `lower`,
            `upper` and `levels`. Those of a pair's second feature end in `_2`. Bounds of
            dates are in seconds. With `special_values`, each code has a row, and its value is in
            `special`. With more than two classes, `class` comes first. `count` is
            the training rows' weight, and `exposure`, where the fit had it, their exposure.
            `observed` and `fitted` are their mean target and prediction, for a unit of
            exposure. `is_base` marks each term's base, and against it stands `relativity`
            for a log link, `odds_ratio` for classes, `hazard_ratio` for survival, or else
            `difference`. `attrs["base"]` is the mean, the odds or the relative hazard of a row
            with every term at its base. For survival, `observed` and `fitted` are events a row.

        Examples
        --------
        >>> import pandas as pd
        >>> from benchmark_binarsity import BinarsityClassifier
        >>> X = pd.DataFrame({"age": range(20, 80)})
        >>> model = BinarsityClassifier().fit(X, X["age"] > 50)
        >>> model.effects()[["region", "count"]].values.tolist()
        [['≤ 50.5', 31.0], ['> 50.5', 29.0]]
        """
        return fitted_model(self).effects()

    def contributions(self, X: Any, *, offset: Any = None) -> pd.DataFrame:
        """Each row's score, term by term.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_rows, n_columns)
            The same columns as in `fit`.
        offset : float or array-like of shape (n_rows,), default=None
            Added to each row's score. A model that was fitted with one needs it.

        Returns
        -------
        DataFrame
            A column for the intercept, each feature, each pair and any offset. A row sums
            to its log-odds, mean, log rate or log relative hazard. With more than two
            classes, the columns are grouped by class.

        Examples
        --------
        >>> import pandas as pd
        >>> from benchmark_binarsity import BinarsityClassifier
        >>> X = pd.DataFrame({"age": range(20, 80)})
        >>> model = BinarsityClassifier().fit(X, X["age"] > 50)
        >>> list(model.contributions(X))
        ['(intercept)', 'age']
        """
        model = fitted_model(self)
        table = model.contributions(checked_input(self, X), parameters.n_threads(self))
        if (offset := checked_offset(model, offset, len(table))) is not None:
            table.insert(table.shape[1], "(offset)", offset, allow_duplicates=True)
        return table

    def regions(self, X: Any) -> pd.DataFrame:
        """Each row's region in each term.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_rows, n_columns)
            The same columns as in `fit`.

        Returns
        -------
        DataFrame
            A categorical column for each feature and each pair, with the regions named as in
            `effects()`. A pair's two regions are joined by " × ". A level that no training row
            had is "(unseen)". With more than two classes, the columns are grouped by class.

        Examples
        --------
        >>> import pandas as pd
        >>> from benchmark_binarsity import BinarsityClassifier
        >>> X = pd.DataFrame({"age": range(20, 80)})
        >>> model = BinarsityClassifier().fit(X, X["age"] > 50)
        >>> model.regions(X.iloc[[0, -1]])["age"].tolist()
        ['≤ 50.5', '> 50.5']
        """
        return fitted_model(self).regions(checked_input(self, X), parameters.n_threads(self))

    def term_importances(self) -> pd.Series:
        """The terms, by their mean absolute contribution to the training rows' scores.

        It needs no rows, since the model records how much training weight each region had.

        Returns
        -------
        Series
            A value for each feature and each pair, the largest first, on the scale of the link.
            A feature with no effect has 0. With more than two classes, it is the mean over them.

        Examples
        --------
        >>> import pandas as pd
        >>> from benchmark_binarsity import BinarsityRegressor
        >>> X = pd.DataFrame({"day": [1, 2] * 30, "age": range(20, 80)})
        >>> model = BinarsityRegressor(alpha=0.001).fit(X, 10 * (X["age"] >= 50))
        >>> model.term_importances().round().to_dict()
        {'age': 5.0, 'day': 0.0}
        """
        return fitted_model(self).term_importances()

    def to_sql(
        self, table: str | None = None, *, dialect: str | None = None
    ) -> str | dict[Any, str]:
        """The score as an SQL expression.

        Parameters
        ----------
        table : str, default=None
            Qualifies the columns' names.
        dialect : {"sqlite", "duckdb", "postgresql"}, default=None
            With one, time zones, spellings of dates, durations and NaN are read as Python
            reads them. None is standard SQL, which takes dates in UTC and knows no NaN.

        Returns
        -------
        str or dict
            The log-odds, the mean, the log rate or the log relative hazard. With more than two
            classes, a dictionary with an expression for each. A comment at its start says if
            an offset, or the log of the exposure, is still to be added.

        Examples
        --------
        >>> import pandas as pd
        >>> from benchmark_binarsity import BinarsityClassifier
        >>> X = pd.DataFrame({"age": range(20, 80)})
        >>> model = BinarsityClassifier().fit(X, X["age"] > 50)
        >>> 'WHEN "people"."age" <= 50.5e0 THEN' in model.to_sql("people")
        True
        """
        check_choice(dialect, "dialect", [None, *DIALECTS])
        return fitted_model(self).to_sql(table, dialect)

    def to_python(self) -> str:
        """The source of a module that scores one row at a time, with only the standard library.

        Returns
        -------
        str
            To be saved as UTF-8. Its `score(row)` takes a dict and gives the log-odds, the mean,
            the log rate or the log relative hazard; with more than two classes, a dictionary with
            a score for each. It also has this estimator's `predict`, and any `predict_proba` or
            `predict_survival`, for one row. Its tables come first, and can be read term by term.

        Examples
        --------
        >>> import pandas as pd
        >>> from benchmark_binarsity import BinarsityClassifier
        >>> X = pd.DataFrame({"age": range(20, 80)})
        >>> source = BinarsityClassifier().fit(X, X["age"] > 50).to_python()
        >>> exec(source, module := {})
        >>> module["score"]({"age": 64}) > 0, module["predict"]({"age": 30})
        (True, False)
        """
        return module_source(fitted_model(self))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model as JSON, for `load_model`.

        A failure leaves an earlier file whole. A subclass is saved as the public class that it
        extends, without parameters of its own.

        Parameters
        ----------
        path : str or path-like
            The file, in a folder that exists.

        Examples
        --------
        >>> import tempfile
        >>> import pandas as pd
        >>> from benchmark_binarsity import BinarsityClassifier, load_model
        >>> X = pd.DataFrame({"age": range(20, 80)})
        >>> model = BinarsityClassifier().fit(X, X["age"] > 50)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     model.save(f"{folder}/model.json")
        ...     load_model(f"{folder}/model.json").predict(X.tail(1)).tolist()
        [True]
        """
        saving.save(self, fitted_model(self), path)

    def _scores(self, X: Any, offset: Any) -> np.ndarray:
        model = fitted_model(self)
        scores = model.scores(checked_input(self, X), parameters.n_threads(self))
        offset = checked_offset(
            model, self._default_offset if offset is None else offset, len(scores)
        )
        return scores if offset is None else scores + offset[:, None]


def _read_only(model: FittedModel, of_each_output: list[Any]) -> Any:
    """As scikit-learn shapes them: a regressor's have no axis for the outputs."""
    values = np.array(of_each_output)
    values.flags.writeable = False
    return values[0] if model.classes is None else values


def checked_offset(model: FittedModel, offset: Any, n_rows: int) -> np.ndarray | None:
    if offset is None and model.needs_offset:
        raise ValueError("This model was fitted with an offset: pass offset=, or 0 for none.")
    return None if offset is None else check_offset(offset, n_rows, len(model.outputs))


def fitted_model(estimator: Any) -> FittedModel:
    check_is_fitted(estimator, "_model")
    return estimator._model


def set_fitted(estimator: Any, model: FittedModel, results: SearchResults | None = None) -> Any:
    """Put the model in the estimator, with scikit-learn's attributes, and return the estimator."""
    estimator._model, outputs = model, model.outputs
    if model.classes is not None:
        estimator.classes_ = model.classes
    if model.baseline is not None:
        estimator.follow_up_ = model.baseline.follow_up
    estimator.alpha_, estimator.interaction_alpha_ = model.alpha, model.pair_alpha
    estimator.dual_gap_ = max(output.gap for output in outputs)
    estimator.n_iter_ = max(output.n_iter for output in outputs)
    estimator.binarsity_ = model.n_jumps
    if results:
        estimator.cv_results_ = results
    return estimator
