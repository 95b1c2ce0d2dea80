"""The classifiers and regressors, each a set of parameters and a call to `fit_estimator`."""

from os import PathLike
from typing import Any, Self

from . import saving
from .base import BinarsityEstimator, set_fitted, store_parameters
from .parameters import DEFAULT_BINS
from .predicting import Classifier, Regressor
from .survival import BinarsitySurvival, BinarsitySurvivalCV
from .training import fit_estimator


class BinarsityClassifier(Classifier):
    """Logistic regression with a step function for each feature.

    Each feature is cut into bins, and a total-variation penalty fuses neighbouring bins.
    More than two classes are fitted one against the rest, with one α.

    Parameters
    ----------
    alpha : float or "auto", default="auto"
        The factor on the penalty: a larger one gives fewer jumps. "auto" needs no
        tuning. It is c·sd(y)/√n for n rows and p columns, with c = min(0.25·√(1 +
        50p/n), √(log(2p)/4)).
    n_bins : int, default=128
        The most bins that a feature gets, from 2 to 65,536.
    penalty_weights : {"uniform", "paper"}, default="uniform"
        "paper" weighs each jump by the root of the share of rows above it.
    solver : {"newton", "prox-gd", "fista", "svrg", "saga"}, default="newton"
        All reach the same optimum.
    tol : float, default=1e-4
        Stop once the duality gap is at most `tol` times half the mean deviance of the
        intercept alone.
    max_iter : int, default=None
        None is 300 for Newton, 5,000 epochs for SVRG and SAGA, and else 20,000.
        Stopping short raises a ConvergenceWarning.
    binning : {"quantile", "uniform"}, default="quantile"
        Bins of equal counts, or of equal widths.
    categorical_features : array-like, default=None
        Names, positions or a mask of columns to treat as categories, besides those that
        hold text or have a categorical type.
    cuts : dict, default=None
        Columns and their cut-points, such as {"age": [25, 40]}. Each gets exactly these,
        with no penalty. A value on a cut falls below it.
    special_values : dict or list, default=None
        Columns of numbers and their special codes, such as {"age": [-7, -8]}, or one list for
        all such columns. Each code gets an effect of its own, which is hardly shrunk, is free
        of any monotone constraint, and counts towards no limit on size.
    monotonic_cst : dict or array-like, default=None
        +1 for an effect that may only rise, −1 for one that may only fall, and 0 for a
        free one. It does not bind missing values, and needs at most two classes.
    interactions : int, "auto" or list of pairs, default=0
        How many pairs of features to find, or which to fit. Each gets a grid of
        effects. With "auto", the training rows decide how many. The CV estimators'
        smooth model is then usually averaged with its folds' models, and is the most accurate.
    interaction_alpha : float or "auto", default="auto"
        The factor on the penalty of the pairs. "auto" is 0.6·sd(y)/√n.
    class_weight : dict or "balanced", default=None
        As in scikit-learn. It weighs the loss, and not the bins or their counts.
    n_jobs : int, default=None
        Threads, over rows, classes or folds. The result does not depend on it.
    verbose : int, default=0
        Above 0, show progress bars.
    random_state : int or RandomState, default=None
        Seeds the folds, SVRG and SAGA. None acts as 0, so that fits repeat.

    Attributes
    ----------
    classes_ : ndarray
        The labels, sorted.
    coef_ : ndarray of shape (1 or n_classes, n_bins_in_all)
        The main effects, in the order of `Binarizer`'s columns. It is read-only.
    intercept_ : ndarray of shape (1 or n_classes,)
        The log-odds of a row with every effect at its average.
    alpha_, interaction_alpha_ : float
        The factors on the penalties, as used. The second is infinite with no pairs.
    binarsity_ : int
        The number of jumps, those in the pairs included. A step that all the classes of a
        smooth model share counts once.
    dual_gap_ : float
        A certified bound on the distance from the optimal objective.
    n_iter_ : int
        The solver's iterations.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of str
        Their names, if X had names that are all text.

    References
    ----------
    M. Z. Alaya, S. Bussy, S. Gaïffas and A. Guilloux. Binarsity: a penalization for one-hot
    encoded features in linear supervised learning. arXiv:1703.08619.

    Examples
    --------
    >>> import pandas as pd
    >>> from benchmark_binarsity import BinarsityClassifier
    >>> X = pd.DataFrame({"age": range(20, 80)})
    >>> model = BinarsityClassifier().fit(X, X["age"] > 50)
    >>> model.effects()["region"].tolist()
    ['≤ 50.5', '> 50.5']
    """

    def __init__(
        self,
        alpha: float | str = "auto",
        *,
        n_bins: int = DEFAULT_BINS,
        penalty_weights: str = "uniform",
        solver: str = "newton",
        tol: float = 1e-4,
        max_iter: int | None = None,
        binning: str = "quantile",
        categorical_features: Any = None,
        cuts: Any = None,
        special_values: Any = None,
        monotonic_cst: Any = None,
        interactions: Any = 0,
        interaction_alpha: float | str = "auto",
        class_weight: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        random_state: Any = None,
    ) -> None:
        store_parameters(self, locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None) -> Self:
        """Bin the columns, and fit their effects.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_rows, n_columns)
            Numbers, dates, text and categories, with or without missing values.
        y : array-like of shape (n_rows,)
            The labels: text, numbers or booleans, of up to 1,000 classes.
        sample_weight : array-like of shape (n_rows,), default=None
            A weight of 3 counts as three rows, also for the n in α.
        offset : float or array-like of shape (n_rows,), default=None
            A known part of each row's score, on the scale of the link. Prediction then
            needs one too.

        Returns
        -------
        self
            Fitted. A fit that fails leaves it as it was.

        Examples
        --------
        >>> import pandas as pd
        >>> from benchmark_binarsity import BinarsityClassifier
        >>> X = pd.DataFrame({"age": range(20, 80)})
        >>> BinarsityClassifier().fit(X, X["age"] > 50).classes_.tolist()
        [False, True]
        """
        fit_estimator(self, X, y, sample_weight=sample_weight, offset=offset)
        return self


class BinarsityRegressor(Regressor):
    """Least squares, Poisson, Gamma or Tweedie regression with a step function for each feature.

    Each feature is cut into bins, and a total-variation penalty fuses neighbouring bins.

    Parameters
    ----------
    alpha : float or "auto", default="auto"
        The factor on the penalty: a larger one gives fewer jumps. "auto" needs no
        tuning. It is c·sd(y)/√n for n rows and p columns, with c = min(0.25·√(1 +
        50p/n), √(log(2p)/4)).
    loss : {"squared_error", "poisson", "gamma", "tweedie"}, default="squared_error"
        "poisson" is for counts, "gamma" for costs above zero, and "tweedie" for costs
        with zeros. They have a log link, and `fit`, `predict` and `score` then take
        `exposure`. For the last two, sd(y) in α is divided by mean(y)^(power − 1).
    power : float, default=1.5
        For "tweedie", the variance goes as the mean to this power, between 1 and 2.
        Gamma's is 2.
    n_bins : int, default=128
        The most bins that a feature gets, from 2 to 65,536.
    penalty_weights : {"uniform", "paper"}, default="uniform"
        "paper" weighs each jump by the root of the share of rows above it.
    solver : {"newton", "prox-gd", "fista", "svrg", "saga"}, default="newton"
        All reach the same optimum.
    tol : float, default=1e-4
        Stop once the duality gap is at most `tol` times half the mean deviance of the
        intercept alone.
    max_iter : int, default=None
        None is 300 for Newton, 5,000 epochs for SVRG and SAGA, and else 20,000.
        Stopping short raises a ConvergenceWarning.
    binning : {"quantile", "uniform"}, default="quantile"
        Bins of equal counts, or of equal widths.
    categorical_features : array-like, default=None
        Names, positions or a mask of columns to treat as categories, besides those that
        hold text or have a categorical type.
    cuts : dict, default=None
        Columns and their cut-points, such as {"age": [25, 40]}. Each gets exactly these,
        with no penalty. A value on a cut falls below it.
    special_values : dict or list, default=None
        Columns of numbers and their special codes, such as {"age": [-7, -8]}, or one list for
        all such columns. Each code gets an effect of its own, which is hardly shrunk, is free
        of any monotone constraint, and counts towards no limit on size.
    monotonic_cst : dict or array-like, default=None
        +1 for an effect that may only rise, −1 for one that may only fall, and 0 for a
        free one. It does not bind missing values, and needs at most two classes.
    interactions : int, "auto" or list of pairs, default=0
        How many pairs of features to find, or which to fit. Each gets a grid of
        effects. With "auto", the training rows decide how many. The CV estimators'
        smooth model is then usually averaged with its folds' models, and is the most accurate.
    interaction_alpha : float or "auto", default="auto"
        The factor on the penalty of the pairs. "auto" is 0.6·sd(y)/√n.
    n_jobs : int, default=None
        Threads, over rows, classes or folds. The result does not depend on it.
    verbose : int, default=0
        Above 0, show progress bars.
    random_state : int or RandomState, default=None
        Seeds the folds, SVRG and SAGA. None acts as 0, so that fits repeat.

    Attributes
    ----------
    coef_ : ndarray of shape (n_bins_in_all,)
        The main effects, in the order of `Binarizer`'s columns. It is read-only.
    intercept_ : float
        The score of a row with every effect at its average.
    alpha_, interaction_alpha_ : float
        The factors on the penalties, as used. The second is infinite with no pairs.
    binarsity_ : int
        The number of jumps, those in the pairs included. A step that all the classes of a
        smooth model share counts once.
    dual_gap_ : float
        A certified bound on the distance from the optimal objective.
    n_iter_ : int
        The solver's iterations.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of str
        Their names, if X had names that are all text.

    References
    ----------
    M. Z. Alaya, S. Bussy, S. Gaïffas and A. Guilloux. Binarsity: a penalization for one-hot
    encoded features in linear supervised learning. arXiv:1703.08619.

    Examples
    --------
    >>> import pandas as pd
    >>> from benchmark_binarsity import BinarsityRegressor
    >>> X = pd.DataFrame({"age": range(20, 80)})
    >>> model = BinarsityRegressor().fit(X, 10 * (X["age"] > 50))
    >>> model.predict(pd.DataFrame({"age": [30, 70]})).round().tolist()
    [0.0, 10.0]
    """

    def __init__(
        self,
        alpha: float | str = "auto",
        *,
        loss: str = "squared_error",
        power: float = 1.5,
        n_bins: int = DEFAULT_BINS,
        penalty_weights: str = "uniform",
        solver: str = "newton",
        tol: float = 1e-4,
        max_iter: int | None = None,
        binning: str = "quantile",
        categorical_features: Any = None,
        cuts: Any = None,
        special_values: Any = None,
        monotonic_cst: Any = None,
        interactions: Any = 0,
        interaction_alpha: float | str = "auto",
        n_jobs: int | None = None,
        verbose: int = 0,
        random_state: Any = None,
    ) -> None:
        store_parameters(self, locals())

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, exposure: Any = None, *, offset: Any = None
    ) -> Self:
        """Bin the columns, and fit their effects.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_rows, n_columns)
            Numbers, dates, text and categories, with or without missing values.
        y : array-like of shape (n_rows,)
            The numbers, counts or costs to predict.
        sample_weight : array-like of shape (n_rows,), default=None
            A weight of 3 counts as three rows, also for the n in α.
        exposure : array-like of shape (n_rows,), default=None
            With a log link, what each y is a total over: a time at risk, or a number of
            claims. The fit is that of y / exposure, weighted by the exposure.
        offset : float or array-like of shape (n_rows,), default=None
            A known part of each row's score, on the scale of the link. Prediction then
            needs one too.

        Returns
        -------
        self
            Fitted. A fit that fails leaves it as it was.

        Examples
        --------
        >>> import pandas as pd
        >>> from benchmark_binarsity import BinarsityRegressor
        >>> X = pd.DataFrame({"age": range(20, 80)})
        >>> model = BinarsityRegressor(loss="poisson").fit(X, [4] * 60, exposure=[2] * 60)
        >>> model.predict(X.head(1)).round(3).tolist()
        [2.0]
        """
        fit_estimator(self, X, y, sample_weight=sample_weight, exposure=exposure, offset=offset)
        return self


class BinarsityClassifierCV(Classifier):
    """`BinarsityClassifier` with its penalties chosen by cross-validation.

    It fits one of three families: steps (the default), a small model (see `max_jumps`), or a
    smooth one (see `smooth`). A step model keeps its pairs only if they gain more than a
    standard error over the folds. A smooth model keeps them if they gain at all.

    Parameters
    ----------
    alphas : int or array-like, default=20
        The values of α to try, or the length of a grid from the one that flattens every
        feature down to 0.045·sd(y)/√n. A grid is walked with long strides at its top,
        and only until the score has peaked; if it is still rising at the end, up to six
        lower values follow.
    cv : int, splitter or list of splits, default=5
        A number gives shuffled folds, stratified for classes. Each fold finds its own
        bins and pairs; only the grid of α is set from all the rows.
    scoring : str or callable, default=None
        A scikit-learn scorer. None is minus the deviance. With exposure, a scorer gets
        rates, weighted by the exposure. For survival, the only name is "harrell_c".
    selection : {"best", "1se"}, default="best"
        "1se" takes the largest α, or the fewest jumps, within one standard error of the
        best score.
    smooth : bool, default=False
        Give each main effect and pair a smooth part beside its steps, which is usually
        more accurate. Each term's strength comes from the training rows; α and the
        pairs' α are then factors on the smooth penalties, tried from 1 outwards in
        threes. More than two classes are fitted jointly. `solver` and `penalty_weights`
        play no part, and `binarsity_` counts only the steps.
    max_jumps : int or "auto", default=None
        Ask for a small model: the best that a search finds with at most this many
        jumps, over all the classes, or for "auto" with those that the data supports.
        Levels are merged into groups, and each group beyond the first is a jump. α is
        then a ridge on the jumps, and `solver`, `max_iter` and `penalty_weights` play
        no part.
        A pair is then a few rectangles of two jumps each, and a monotone constraint holds
        for a feature and its pairs together.
    max_features : int, default=None
        Ask for a small model that uses at most this many features.
    max_regions : int, default=None
        Ask for a small model with at most this many regions a feature. Missing values
        count as one if they get an effect of their own.
    min_region_share : float, default=None
        Ask for a small model in which each region holds this share of the rows' weight.
    n_bins : int, default=128
        The most bins that a feature gets, from 2 to 65,536.
    penalty_weights : {"uniform", "paper"}, default="uniform"
        "paper" weighs each jump by the root of the share of rows above it.
    solver : {"newton", "prox-gd", "fista", "svrg", "saga"}, default="newton"
        All reach the same optimum.
    tol : float, default=1e-4
        Stop once the duality gap is at most `tol` times half the mean deviance of the
        intercept alone.
    max_iter : int, default=None
        None is 300 for Newton, 5,000 epochs for SVRG and SAGA, and else 20,000.
        Stopping short raises a ConvergenceWarning.
    binning : {"quantile", "uniform"}, default="quantile"
        Bins of equal counts, or of equal widths.
    categorical_features : array-like, default=None
        Names, positions or a mask of columns to treat as categories, besides those that
        hold text or have a categorical type.
    cuts : dict, default=None
        Columns and their cut-points, such as {"age": [25, 40]}. Each gets exactly these,
        with no penalty. A value on a cut falls below it.
    special_values : dict or list, default=None
        Columns of numbers and their special codes, such as {"age": [-7, -8]}, or one list for
        all such columns. Each code gets an effect of its own, which is hardly shrunk, is free
        of any monotone constraint, and counts towards no limit on size.
    monotonic_cst : dict or array-like, default=None
        +1 for an effect that may only rise, −1 for one that may only fall, and 0 for a
        free one. It does not bind missing values, and needs at most two classes.
    interactions : int, "auto" or list of pairs, default=0
        How many pairs of features to find, or which to fit. Each gets a grid of
        effects. With "auto", the training rows decide how many. The CV estimators'
        smooth model is then usually averaged with its folds' models, and is the most accurate.
    class_weight : dict or "balanced", default=None
        As in scikit-learn. It weighs the loss, and not the bins or their counts.
    n_jobs : int, default=None
        Threads, over rows, classes or folds. The result does not depend on it.
    verbose : int, default=0
        Above 0, show progress bars.
    random_state : int or RandomState, default=None
        Seeds the folds, SVRG and SAGA. None acts as 0, so that fits repeat.

    Attributes
    ----------
    classes_ : ndarray
        The labels, sorted.
    coef_ : ndarray of shape (1 or n_classes, n_bins_in_all)
        The main effects, in the order of `Binarizer`'s columns. It is read-only.
    intercept_ : ndarray of shape (1 or n_classes,)
        The log-odds of a row with every effect at its average.
    alpha_, interaction_alpha_ : float
        The factors on the penalties, as used. The second is infinite with no pairs.
    binarsity_ : int
        The number of jumps, those in the pairs included. A step that all the classes of a
        smooth model share counts once.
    dual_gap_ : float
        A certified bound on the distance from the optimal objective.
        For an average of models, it is the largest of their bounds.
    n_iter_ : int
        The solver's iterations.
    cv_results_ : dict of ndarray
        "alphas", "scores" (folds × alphas) and "jumps" along the path; with pairs, the
        same again with the prefix "interaction_". For a small model, also "sizes": the
        limit on the jumps at each point.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of str
        Their names, if X had names that are all text.

    References
    ----------
    M. Z. Alaya, S. Bussy, S. Gaïffas and A. Guilloux. Binarsity: a penalization for one-hot
    encoded features in linear supervised learning. arXiv:1703.08619.

    Examples
    --------
    >>> import pandas as pd
    >>> from benchmark_binarsity import BinarsityClassifierCV
    >>> X = pd.DataFrame({"age": range(20, 80)})
    >>> model = BinarsityClassifierCV(cv=3).fit(X, X["age"] > 50)
    >>> model.binarsity_, len(model.cv_results_["scores"])
    (1, 3)
    """

    def __init__(
        self,
        alphas: Any = 20,
        *,
        cv: Any = 5,
        scoring: Any = None,
        selection: str = "best",
        smooth: bool = False,
        max_jumps: int | str | None = None,
        max_features: int | None = None,
        max_regions: int | None = None,
        min_region_share: float | None = None,
        n_bins: int = DEFAULT_BINS,
        penalty_weights: str = "uniform",
        solver: str = "newton",
        tol: float = 1e-4,
        max_iter: int | None = None,
        binning: str = "quantile",
        categorical_features: Any = None,
        cuts: Any = None,
        special_values: Any = None,
        monotonic_cst: Any = None,
        interactions: Any = 0,
        class_weight: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        random_state: Any = None,
    ) -> None:
        store_parameters(self, locals())

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, *, offset: Any = None
    ) -> Self:
        """Choose the penalties on the folds, then fit on all the rows.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_rows, n_columns)
            Numbers, dates, text and categories, with or without missing values.
        y : array-like of shape (n_rows,)
            The labels: text, numbers or booleans, of up to 1,000 classes.
        sample_weight : array-like of shape (n_rows,), default=None
            Whole numbers on distinct rows are counts: the folds split them, as they would
            the expanded table. With any other weights, each row is one observation.
        groups : array-like of shape (n_rows,), default=None
            Rows of one group stay in one fold.
        offset : float or array-like of shape (n_rows,), default=None
            A known part of each row's score, on the scale of the link. Prediction then
            needs one too.

        Returns
        -------
        self
            Fitted. A fit that fails leaves it as it was.

        Examples
        --------
        >>> import pandas as pd
        >>> from benchmark_binarsity import BinarsityClassifierCV
        >>> X = pd.DataFrame({"age": range(20, 80)})
        >>> BinarsityClassifierCV().fit(X, X["age"] > 50).classes_.tolist()
        [False, True]
        """
        fit_estimator(self, X, y, sample_weight=sample_weight, groups=groups, offset=offset)
        return self


class BinarsityRegressorCV(Regressor):
    """`BinarsityRegressor` with its penalties chosen by cross-validation.

    It fits one of three families: steps (the default), a small model (see `max_jumps`), or a
    smooth one (see `smooth`). A step model keeps its pairs only if they gain more than a
    standard error over the folds. A smooth model keeps them if they gain at all.

    Parameters
    ----------
    alphas : int or array-like, default=20
        The values of α to try, or the length of a grid from the one that flattens every
        feature down to 0.045·sd(y)/√n. A grid is walked with long strides at its top,
        and only until the score has peaked; if it is still rising at the end, up to six
        lower values follow.
    cv : int, splitter or list of splits, default=5
        A number gives shuffled folds, stratified for classes. Each fold finds its own
        bins and pairs; only the grid of α is set from all the rows.
    scoring : str or callable, default=None
        A scikit-learn scorer. None is minus the deviance. With exposure, a scorer gets
        rates, weighted by the exposure. For survival, the only name is "harrell_c".
    selection : {"best", "1se"}, default="best"
        "1se" takes the largest α, or the fewest jumps, within one standard error of the
        best score.
    smooth : bool, default=False
        Give each main effect and pair a smooth part beside its steps, which is usually
        more accurate. Each term's strength comes from the training rows; α and the
        pairs' α are then factors on the smooth penalties, tried from 1 outwards in
        threes. More than two classes are fitted jointly. `solver` and `penalty_weights`
        play no part, and `binarsity_` counts only the steps.
    max_jumps : int or "auto", default=None
        Ask for a small model: the best that a search finds with at most this many
        jumps, over all the classes, or for "auto" with those that the data supports.
        Levels are merged into groups, and each group beyond the first is a jump. α is
        then a ridge on the jumps, and `solver`, `max_iter` and `penalty_weights` play
        no part.
        A pair is then a few rectangles of two jumps each, and a monotone constraint holds
        for a feature and its pairs together.
    max_features : int, default=None
        Ask for a small model that uses at most this many features.
    max_regions : int, default=None
        Ask for a small model with at most this many regions a feature. Missing values
        count as one if they get an effect of their own.
    min_region_share : float, default=None
        Ask for a small model in which each region holds this share of the rows' weight.
    loss : {"squared_error", "poisson", "gamma", "tweedie"}, default="squared_error"
        "poisson" is for counts, "gamma" for costs above zero, and "tweedie" for costs
        with zeros. They have a log link, and `fit`, `predict` and `score` then take
        `exposure`. For the last two, sd(y) in α is divided by mean(y)^(power − 1).
    power : float, default=1.5
        For "tweedie", the variance goes as the mean to this power, between 1 and 2.
        Gamma's is 2.
    n_bins : int, default=128
        The most bins that a feature gets, from 2 to 65,536.
    penalty_weights : {"uniform", "paper"}, default="uniform"
        "paper" weighs each jump by the root of the share of rows above it.
    solver : {"newton", "prox-gd", "fista", "svrg", "saga"}, default="newton"
        All reach the same optimum.
    tol : float, default=1e-4
        Stop once the duality gap is at most `tol` times half the mean deviance of the
        intercept alone.
    max_iter : int, default=None
        None is 300 for Newton, 5,000 epochs for SVRG and SAGA, and else 20,000.
        Stopping short raises a ConvergenceWarning.
    binning : {"quantile", "uniform"}, default="quantile"
        Bins of equal counts, or of equal widths.
    categorical_features : array-like, default=None
        Names, positions or a mask of columns to treat as categories, besides those that
        hold text or have a categorical type.
    cuts : dict, default=None
        Columns and their cut-points, such as {"age": [25, 40]}. Each gets exactly these,
        with no penalty. A value on a cut falls below it.
    special_values : dict or list, default=None
        Columns of numbers and their special codes, such as {"age": [-7, -8]}, or one list for
        all such columns. Each code gets an effect of its own, which is hardly shrunk, is free
        of any monotone constraint, and counts towards no limit on size.
    monotonic_cst : dict or array-like, default=None
        +1 for an effect that may only rise, −1 for one that may only fall, and 0 for a
        free one. It does not bind missing values, and needs at most two classes.
    interactions : int, "auto" or list of pairs, default=0
        How many pairs of features to find, or which to fit. Each gets a grid of
        effects. With "auto", the training rows decide how many. The CV estimators'
        smooth model is then usually averaged with its folds' models, and is the most accurate.
    n_jobs : int, default=None
        Threads, over rows, classes or folds. The result does not depend on it.
    verbose : int, default=0
        Above 0, show progress bars.
    random_state : int or RandomState, default=None
        Seeds the folds, SVRG and SAGA. None acts as 0, so that fits repeat.

    Attributes
    ----------
    coef_ : ndarray of shape (n_bins_in_all,)
        The main effects, in the order of `Binarizer`'s columns. It is read-only.
    intercept_ : float
        The score of a row with every effect at its average.
    alpha_, interaction_alpha_ : float
        The factors on the penalties, as used. The second is infinite with no pairs.
    binarsity_ : int
        The number of jumps, those in the pairs included. A step that all the classes of a
        smooth model share counts once.
    dual_gap_ : float
        A certified bound on the distance from the optimal objective.
        For an average of models, it is the largest of their bounds.
    n_iter_ : int
        The solver's iterations.
    cv_results_ : dict of ndarray
        "alphas", "scores" (folds × alphas) and "jumps" along the path; with pairs, the
        same again with the prefix "interaction_". For a small model, also "sizes": the
        limit on the jumps at each point.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of str
        Their names, if X had names that are all text.

    References
    ----------
    M. Z. Alaya, S. Bussy, S. Gaïffas and A. Guilloux. Binarsity: a penalization for one-hot
    encoded features in linear supervised learning. arXiv:1703.08619.

    Examples
    --------
    >>> import pandas as pd
    >>> from benchmark_binarsity import BinarsityRegressorCV
    >>> X = pd.DataFrame({"age": range(20, 80)})
    >>> model = BinarsityRegressorCV(max_jumps=1).fit(X, 10 * (X["age"] > 50))
    >>> model.effects()["region"].tolist()
    ['≤ 50.5', '> 50.5']
    """

    def __init__(
        self,
        alphas: Any = 20,
        *,
        cv: Any = 5,
        scoring: Any = None,
        selection: str = "best",
        smooth: bool = False,
        max_jumps: int | str | None = None,
        max_features: int | None = None,
        max_regions: int | None = None,
        min_region_share: float | None = None,
        loss: str = "squared_error",
        power: float = 1.5,
        n_bins: int = DEFAULT_BINS,
        penalty_weights: str = "uniform",
        solver: str = "newton",
        tol: float = 1e-4,
        max_iter: int | None = None,
        binning: str = "quantile",
        categorical_features: Any = None,
        cuts: Any = None,
        special_values: Any = None,
        monotonic_cst: Any = None,
        interactions: Any = 0,
        n_jobs: int | None = None,
        verbose: int = 0,
        random_state: Any = None,
    ) -> None:
        store_parameters(self, locals())

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        exposure: Any = None,
        groups: Any = None,
        *,
        offset: Any = None,
    ) -> Self:
        """Choose the penalties on the folds, then fit on all the rows.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_rows, n_columns)
            Numbers, dates, text and categories, with or without missing values.
        y : array-like of shape (n_rows,)
            The numbers, counts or costs to predict.
        sample_weight : array-like of shape (n_rows,), default=None
            Whole numbers on distinct rows are counts: the folds split them, as they would
            the expanded table. With any other weights, each row is one observation.
        exposure : array-like of shape (n_rows,), default=None
            With a log link, what each y is a total over: a time at risk, or a number of
            claims. The fit is that of y / exposure, weighted by the exposure.
        groups : array-like of shape (n_rows,), default=None
            Rows of one group stay in one fold.
        offset : float or array-like of shape (n_rows,), default=None
            A known part of each row's score, on the scale of the link. Prediction then
            needs one too.

        Returns
        -------
        self
            Fitted. A fit that fails leaves it as it was.

        Examples
        --------
        >>> import pandas as pd
        >>> from benchmark_binarsity import BinarsityRegressorCV
        >>> X = pd.DataFrame({"age": range(20, 80)})
        >>> model = BinarsityRegressorCV(loss="poisson").fit(X, [4] * 60, exposure=[2] * 60)
        >>> model.predict(X.head(1)).round(3).tolist()
        [2.0]
        """
        fit_estimator(
            self, X, y, sample_weight=sample_weight, exposure=exposure, groups=groups, offset=offset
        )
        return self


def load_model(path: str | PathLike[str]) -> BinarsityEstimator:
    """Read an estimator that `save` wrote. Loading runs nothing from the file.

    Parameters
    ----------
    path : str or path-like
        The JSON file.

    Returns
    -------
    estimator
        Fitted, and predicting exactly as the saved one did.

    Raises
    ------
    ValueError
        If the file is truncated, damaged, or of a newer format.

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
    classes = (
        BinarsityClassifier,
        BinarsityRegressor,
        BinarsitySurvival,
        BinarsityClassifierCV,
        BinarsityRegressorCV,
        BinarsitySurvivalCV,
    )
    return set_fitted(*saving.load(path, {cls.__name__: cls for cls in classes}))
