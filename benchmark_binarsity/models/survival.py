"""The estimators of a time to an event, under Cox's proportional hazards."""

from typing import Any, Self

import numpy as np
from sklearn.utils import Tags, check_consistent_length

from ..core.problem import check_weights
from ..core.survival_metrics import harrell_c
from .base import BinarsityEstimator, fitted_model, store_parameters
from .columns.survival_target import survival_target
from .parameters import DEFAULT_BINS
from .training import fit_estimator


class SurvivalEstimator(BinarsityEstimator):
    # The stochastic solvers need a loss that has a separate term for each row.
    solver = "newton"

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def predict(self, X: Any) -> np.ndarray:
        """The log relative hazard. A higher one means an earlier event.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_rows, n_columns)
            The same columns as in `fit`.

        Returns
        -------
        ndarray of shape (n_rows,)
            The sum of the row's effects. It averages 0 over the training rows.

        Examples
        --------
        >>> import numpy as np, pandas as pd
        >>> from benchmark_binarsity import BinarsitySurvival
        >>> X = pd.DataFrame({"age": [40, 70] * 100})
        >>> days = np.random.default_rng(0).exponential(np.where(X["age"] > 50, 30, 90))
        >>> y = pd.DataFrame({"event": days < 180, "time": days.clip(max=180)})
        >>> (BinarsitySurvival().fit(X, y).predict(X.head(2)) > 0).tolist()
        [False, True]
        """
        return self._scores(X, None)[:, 0]

    def predict_survival(self, X: Any, times: Any) -> np.ndarray:
        """The probability that a row has had no event by each time.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_rows, n_columns)
            The same columns as in `fit`.
        times : float or array-like of shape (n_times,)
            In the unit of the training times, from 0 to `follow_up_`.

        Returns
        -------
        ndarray of shape (n_rows, n_times)
            From Breslow's baseline hazard. An event at exactly that time counts as having
            happened.

        Examples
        --------
        >>> import numpy as np, pandas as pd
        >>> from benchmark_binarsity import BinarsitySurvival
        >>> X = pd.DataFrame({"age": [40, 70] * 100})
        >>> days = np.random.default_rng(0).exponential(np.where(X["age"] > 50, 30, 90))
        >>> y = pd.DataFrame({"event": days < 180, "time": days.clip(max=180)})
        >>> model = BinarsitySurvival().fit(X, y)
        >>> model.predict_survival(X.head(2), [0, 60]).round(1).tolist()
        [[1.0, 0.6], [1.0, 0.2]]
        """
        baseline = fitted_model(self).baseline
        assert baseline is not None
        return baseline.survival(self.predict(X), times)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Harrell's concordance index.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_rows, n_columns)
            The same columns as in `fit`.
        y : structured array or DataFrame with two columns
            The event flags and the times, as in `fit`.
        sample_weight : array-like of shape (n_rows,), default=None
            The rows' weights in the score.

        Returns
        -------
        float
            Among the pairs of rows whose order is known, the share in which the earlier event
            has the higher hazard. Equal hazards count as half, so chance gives 0.5.

        Examples
        --------
        >>> import numpy as np, pandas as pd
        >>> from benchmark_binarsity import BinarsitySurvival
        >>> X = pd.DataFrame({"age": [40, 70] * 100})
        >>> days = np.random.default_rng(0).exponential(np.where(X["age"] > 50, 30, 90))
        >>> y = pd.DataFrame({"event": days < 180, "time": days.clip(max=180)})
        >>> round(BinarsitySurvival().fit(X, y).score(X, y), 1)
        0.6
        """
        scores, y = self.predict(X), survival_target(y)
        check_consistent_length(scores, y["time"])
        return harrell_c(y["event"], y["time"], scores, check_weights(sample_weight, len(y)))


class BinarsitySurvival(SurvivalEstimator):
    """Cox regression with a step function for each feature, for right-censored times.

    It minimises the negative partial log-likelihood, with Breslow's rule for ties, plus the
    total-variation penalty. In α, sd(y) is the root of the share of rows that have an event.
    Delayed entry, competing risks and features that change over time are not supported.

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
    follow_up_ : float
        The longest training time, past which survival is unknown.
    coef_ : ndarray of shape (n_bins_in_all,)
        The main effects, in the order of `Binarizer`'s columns. It is read-only.
    intercept_ : float
        It is 0, since the baseline hazard takes its place.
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
    S. Bussy, M. Z. Alaya, A.-S. Jannot and A. Guilloux. Binacox: automatic cut-point detection
    in high-dimensional Cox model with applications in genetics. arXiv:1807.09813.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from benchmark_binarsity import BinarsitySurvival
    >>> X = pd.DataFrame({"age": [40, 70] * 100})
    >>> days = np.random.default_rng(0).exponential(np.where(X["age"] > 50, 30, 90))
    >>> y = pd.DataFrame({"event": days < 180, "time": days.clip(max=180)})
    >>> model = BinarsitySurvival(cuts={"age": [50]}).fit(X, y)
    >>> model.effects()["hazard_ratio"].round().tolist()
    [1.0, 4.0]
    """

    def __init__(
        self,
        alpha: float | str = "auto",
        *,
        n_bins: int = DEFAULT_BINS,
        penalty_weights: str = "uniform",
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

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Bin the columns, and fit their effects and the baseline hazard.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_rows, n_columns)
            Numbers, dates, text and categories, as they were at the start of follow-up.
        y : structured array or DataFrame with two columns
            Whether the event was seen (1/0, true/false or yes/no), and the time to it or to
            the end of follow-up, in either order. At least 10 rows must have an event.
        sample_weight : array-like of shape (n_rows,), default=None
            A weight of 3 counts as three rows, also for the n in α.

        Returns
        -------
        self
            Fitted. A fit that fails leaves it as it was.

        Examples
        --------
        >>> import numpy as np, pandas as pd
        >>> from benchmark_binarsity import BinarsitySurvival
        >>> X = pd.DataFrame({"age": [40, 70] * 100})
        >>> days = np.random.default_rng(0).exponential(np.where(X["age"] > 50, 30, 90))
        >>> y = pd.DataFrame({"event": days < 180, "time": days.clip(max=180)})
        >>> BinarsitySurvival().fit(X, y).follow_up_
        180.0
        """
        fit_estimator(self, X, y, sample_weight=sample_weight)
        return self


class BinarsitySurvivalCV(SurvivalEstimator):
    """`BinarsitySurvival` with its penalties chosen by cross-validation.

    It fits one of three families: steps (the default), a small model (see `max_jumps`), or a
    smooth one (see `smooth`). The folds share the events evenly. By default, each is scored by
    the partial likelihood of its held-out rows. A function given as `scoring` gets a model
    whose baseline hazard comes from the fold's training rows alone.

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
    follow_up_ : float
        The longest training time, past which survival is unknown.
    coef_ : ndarray of shape (n_bins_in_all,)
        The main effects, in the order of `Binarizer`'s columns. It is read-only.
    intercept_ : float
        It is 0, since the baseline hazard takes its place.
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

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from benchmark_binarsity import BinarsitySurvivalCV
    >>> X = pd.DataFrame({"age": [40, 70] * 100})
    >>> days = np.random.default_rng(0).exponential(np.where(X["age"] > 50, 30, 90))
    >>> y = pd.DataFrame({"event": days < 180, "time": days.clip(max=180)})
    >>> BinarsitySurvivalCV(max_jumps="auto").fit(X, y).effects()["region"].tolist()
    ['≤ 55', '> 55']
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

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose the penalties on the folds, then fit on all the rows.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_rows, n_columns)
            Numbers, dates, text and categories, as they were at the start of follow-up.
        y : structured array or DataFrame with two columns
            Whether the event was seen (1/0, true/false or yes/no), and the time to it or to
            the end of follow-up, in either order. At least 10 rows must have an event.
        sample_weight : array-like of shape (n_rows,), default=None
            Whole numbers on distinct rows are counts: the folds split them, as they would
            the expanded table. With any other weights, each row is one observation.
        groups : array-like of shape (n_rows,), default=None
            Rows of one group stay in one fold.

        Returns
        -------
        self
            Fitted. A fit that fails leaves it as it was.

        Examples
        --------
        >>> import numpy as np, pandas as pd
        >>> from benchmark_binarsity import BinarsitySurvivalCV
        >>> X = pd.DataFrame({"age": [40, 70] * 100})
        >>> days = np.random.default_rng(0).exponential(np.where(X["age"] > 50, 30, 90))
        >>> y = pd.DataFrame({"event": days < 180, "time": days.clip(max=180)})
        >>> BinarsitySurvivalCV(smooth=True).fit(X, y).predict(X).shape
        (200,)
        """
        fit_estimator(self, X, y, sample_weight=sample_weight, groups=groups)
        return self
