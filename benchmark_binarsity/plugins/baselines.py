"""The baselines under the shared protocol. docs/prediction.md lists their search spaces.

Row limits are rough costs on one core, as formulas, so that every machine fits the same rows.
"""

import time
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import ensemble, linear_model, svm
from sklearn.compose import TransformedTargetRegressor
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import StandardScaler

from ..data.dataset import Data
from .protocol import Fitted, Method, PredictionProblem, as_rates
from .wrappers import Deadline, Gam, GamClassifier, Platt, splines_a_feature

EBM_BAGS = 14


def _n_models(data: Data) -> int:
    return int(data.y.max()) + 1 if data.kind == "multiclass" else 1


def _stored_columns(data: Data) -> float:
    return data.X.nnz / len(data) + 1 if sparse.issparse(data.X) else data.X.shape[1]


def _per_class(data: Data, estimator: Any) -> Any:
    return OneVsRestClassifier(estimator) if data.kind == "multiclass" else estimator


def _per_class_name(data: Data, name: str) -> str:
    return f"estimator__{name}" if data.kind == "multiclass" else name


class Logistic(Method):
    """The multi-label task's default. Standardised dense features call for a stronger penalty."""

    def get_estimator(self, data: Data) -> Any:
        is_wide = not sparse.issparse(data.X) and data.X.shape[1] > 20
        return linear_model.LogisticRegression(C=0.03 if is_wide else 1.0, max_iter=1000)


class Lasso(Method):
    def get_estimator(self, data: Data) -> Any:
        if data.has_classes:
            # liblinear penalises the intercept, unless its column is large.
            options = {"l1_ratio": 1, "solver": "liblinear", "intercept_scaling": 30, "tol": 1e-3}
            return _per_class(data, linear_model.LogisticRegression(**options))
        if data.kind == "regression":
            return linear_model.Lasso(precompute=True, max_iter=5000)
        from glum import GeneralizedLinearRegressor

        return GeneralizedLinearRegressor(family="poisson", l1_ratio=1)

    def get_search_space(self, data: Data) -> Any:
        # Multiples of the noise level sd(y) / √n, which is where the best penalty tends to lie.
        multiples = np.array([0.5, 0.05, 2, 0.15, 1, 0.01, 5, 12])
        if data.has_classes:
            strengths = multiples * 0.4 * np.sqrt(len(data))
            return [{_per_class_name(data, "C"): [1 / strength]} for strength in strengths]
        noise = np.std(data.y) / np.sqrt(len(data))
        noise /= 1 if data.exposure is None else data.exposure.mean()
        return [{"alpha": [multiple * noise]} for multiple in multiples]

    def max_rows(self, data: Data, budget: float) -> float:
        return budget * 2e5 / _stored_columns(data) / _n_models(data)


class Svm(Method):
    def get_estimator(self, data: Data) -> Any:
        if data.has_classes:
            # Unweighted, the hinge gives up on a rare class, and its scores rank poorly.
            return svm.SVC(class_weight="balanced", cache_size=1000, max_iter=2_000_000)
        regressor = svm.SVR(cache_size=1000, max_iter=2_000_000)
        scaled = TransformedTargetRegressor(regressor, transformer=StandardScaler())
        return scaled if data.kind == "regression" else None

    def get_search_space(self, data: Data) -> Any:
        prefix, width = "" if data.has_classes else "regressor__", 1 / data.X.shape[1]
        return {f"{prefix}C": [1, 10, 0.1], f"{prefix}gamma": ["scale", width / 4, width * 4]}

    def max_rows(self, data: Data, budget: float) -> float:
        return 1100 * np.sqrt(budget / max(_stored_columns(data) / 30, 1))

    def _final_estimator(self, problem: PredictionProblem, settings: dict[str, Any]) -> Any:
        estimator = self._configured(problem, settings)
        return Platt(estimator) if problem.train.has_classes else estimator


class SplineGam(Method):
    # pyGAM spaces its knots evenly, which suits ranks and not skewed values.
    encoding = "ranks"

    def get_estimator(self, data: Data) -> Any:
        if data.has_classes:
            return None if sparse.issparse(data.X) else _per_class(data, GamClassifier("binomial"))
        return Gam("poisson" if data.kind == "count" else "normal")

    def get_search_space(self, data: Data) -> Any:
        return [{_per_class_name(data, "lam"): [lam]} for lam in (10.0, 0.3, 300.0, 0.01)]

    def max_rows(self, data: Data, budget: float) -> float:
        n_features = data.X.shape[1]
        sizes = np.full(n_features, splines_a_feature(n_features))
        if hasattr(data.X, "nunique"):
            sizes = np.minimum(data.X.head(2000).nunique(), sizes)
        return budget * 2.5e7 / (sizes.sum() + 50) ** 2 / _n_models(data)


class RandomForest(Method):
    """Tuned with 50 trees; the final forest has 300."""

    encoding = "one-hot"

    def get_estimator(self, data: Data) -> Any:
        if data.has_classes:
            return ensemble.RandomForestClassifier(50)
        criterion = "poisson" if data.kind == "count" else "squared_error"
        return ensemble.RandomForestRegressor(50, criterion=criterion)

    def get_search_space(self, data: Data) -> Any:
        # A Poisson leaf needs several events, or its rate is zero.
        scale = max(round(1 / data.y.mean()), 1) if data.kind == "count" else 1
        leaves = [size * scale for size in (5, 1, 20)]
        return {"min_samples_leaf": leaves, "max_features": ["sqrt", 0.5]}

    def max_rows(self, data: Data, budget: float) -> float:
        return budget * 4000 / np.sqrt(data.X.shape[1])

    def _final_estimator(self, problem: PredictionProblem, settings: dict[str, Any]) -> Any:
        return self._configured(problem, settings).set_params(n_estimators=300)


class GradientBoosting(Method):
    """LightGBM. Each fold stops early; the final fit grows the folds' mean number of trees."""

    encoding = "native"
    _learns_in_folds = True

    def get_estimator(self, data: Data) -> Any:
        import lightgbm

        options: dict[str, Any] = {"learning_rate": 0.05, "verbose": -1, "force_col_wise": True}
        if data.has_classes:
            return lightgbm.LGBMClassifier(**options)
        return lightgbm.LGBMRegressor(
            objective="poisson" if data.kind == "count" else "l2", **options
        )

    def get_search_space(self, data: Data) -> Any:
        shapes = [(31, 20, 1.0), (7, 20, 0.7), (127, 20, 0.7), (15, 100, 0.7), (3, 5, 0.5)]
        return [
            {"num_leaves": [leaves], "min_child_samples": [rows], "colsample_bytree": [share]}
            for leaves, rows, share in shapes
        ]

    def max_rows(self, data: Data, budget: float) -> float:
        return budget * 1e5 / _stored_columns(data) / _n_models(data)

    def _fit_fold(
        self, problem: PredictionProblem, settings: dict[str, Any], train: Data, held_out: Data
    ) -> tuple[float, dict[str, float]]:
        import lightgbm

        if train.has_classes:  # LightGBM cannot evaluate a class that it has not seen
            held_out = held_out.take(np.flatnonzero(np.isin(held_out.y, train.y)))
        (y, options), (y_held_out, weights) = as_rates(train), as_rates(held_out)
        estimator = self._configured(problem, settings | {"n_estimators": 2000}).fit(
            train.X,
            y,
            eval_set=[(held_out.X, y_held_out)],
            eval_sample_weight=list(weights.values()) or None,
            callbacks=[lightgbm.early_stopping(50, verbose=False)],
            **options,
        )
        return self._score(estimator, held_out), {"n_estimators": estimator.best_iteration_}

    def _final_estimator(self, problem: PredictionProblem, settings: dict[str, Any]) -> Any:
        n_trees = max(round(settings.get("n_estimators", 100)), 1)
        return self._configured(problem, settings | {"n_estimators": n_trees})


class Ebm(Method):
    """Its makers' defaults, with as many of the 14 bags as one timed bag says the budget allows."""

    encoding = "native"

    def get_estimator(self, data: Data) -> Any:
        from interpret import glassbox

        pairs = getattr(self, "interactions", "default")
        options: dict[str, Any] = {} if pairs == "default" else {"interactions": pairs}
        if data.has_classes:
            return glassbox.ExplainableBoostingClassifier(**options)
        objective = "poisson_deviance" if data.kind == "count" else "rmse"
        return glassbox.ExplainableBoostingRegressor(objective=objective, **options)

    def max_rows(self, data: Data, budget: float) -> float:
        return budget * 5000 / max(data.X.shape[1], 10) / _n_models(data)

    def _tune(self, problem: PredictionProblem, notes: list[str]) -> dict[str, Any]:
        self._notes = notes
        return {}

    def _fit_final(self, problem: PredictionProblem, settings: dict[str, Any]) -> Fitted:
        start, first_deadline = time.time(), Deadline(problem.budget)
        one_bag = super()._fit_final(problem, {"outer_bags": 1, "callback": first_deadline})
        if first_deadline.has_passed():
            self._notes.append("the time budget stopped its one bag early")
            return one_bag
        n_bags = int(min(problem.budget / (time.time() - start) - 1, EBM_BAGS))
        model = one_bag
        if n_bags > 1:
            # Bags differ widely in length. A stop would leave the later ones untrained.
            deadline = Deadline(1.5 * problem.budget)
            bagged = super()._fit_final(problem, {"outer_bags": n_bags, "callback": deadline})
            model, n_bags = (one_bag, 1) if deadline.has_passed() else (bagged, n_bags)
        if n_bags < EBM_BAGS:
            self._notes.append(f"the time budget allowed {max(n_bags, 1)} of {EBM_BAGS} bags")
        return model
