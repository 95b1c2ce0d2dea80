"""Each tuned baseline beside its own library's defaults, on the kinds of table that trip them up.

    python benchmarks/baselines.py [--methods ...] [--tables ...] [--splits 5] [--budget 30]

The defaults get what their manuals advise: scaled or one-hot columns where the library needs
them. Without --budget, this checks the set-up and not the pacing. A cell is the mean test AUC
or RMSE, ours / the defaults'; ! marks a loss by more than the report's margin.
"""

import argparse
import contextlib
import io
import warnings
from collections.abc import Callable
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
import pygam
from sklearn import calibration, compose, datasets, ensemble, linear_model, metrics, svm
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits

from benchmark_binarsity.data.catalogue import load_tabular
from benchmark_binarsity.data.dataset import Data
from benchmark_binarsity.data.simulate import simulate_additive
from benchmark_binarsity.plugins.budget.clock import Budget
from benchmark_binarsity.plugins.methods.protocol import Fitted, PredictionProblem
from benchmark_binarsity.plugins.methods.scores import auc
from benchmark_binarsity.plugins.methods.table_boosting import TableBoosting
from benchmark_binarsity.plugins.tasks.multilabel import ESTIMATORS
from benchmark_binarsity.plugins.tasks.prediction import fit_within_budget

METHODS = ["lasso", "svm", "gam", "random-forest", "gradient-boosting"]
EXTRAS = {"t-boost": TableBoosting}  # only if --methods names them


def levels_table(n_rows: int, n_levels: int) -> Data:
    """The signal lies in one category, beside three columns of noise."""
    rng = np.random.default_rng(0)
    codes = rng.integers(0, n_levels, n_rows)
    X = pd.DataFrame(rng.random((n_rows, 3))).add_prefix("x").assign(level=pd.Categorical(codes))
    effects = rng.permutation(np.linspace(-2.5, 2.5, n_levels))
    return Data(X, 1 * (rng.logistic(size=n_rows) < effects[codes]), "binary")


def digits() -> Data:
    X, y = datasets.load_digits(return_X_y=True, as_frame=True)
    return Data(X, y.to_numpy(), "multiclass").subsample(600, 0)


TABLES: dict[str, Callable[[], Data]] = {
    "60 rows of diabetes": lambda: load_tabular("diabetes", max_rows=60),
    "100 rows of breast cancer": lambda: load_tabular("breast-cancer", max_rows=100),
    "150 rows, 8 levels": lambda: levels_table(150, 8),
    "3,000 rows, 200 levels": lambda: levels_table(3000, 200),
    "tied: Adult's numbers": lambda: load_tabular("adult", "continuous", 4000),
    "mixed: Churn": lambda: load_tabular("churn", max_rows=2000),
    "deep: Covertype": lambda: load_tabular("covertype", "continuous", 4000),
    "skewed: California": lambda: load_tabular("california", max_rows=2000),
    "wide: 200 × 150": lambda: simulate_additive(200, 150, "regression", n_active=3),
    "ten classes: digits": digits,
}


class DefaultGam:
    """pyGAM's own models: a spline for each number, and a factor for each category."""

    def fit(self, X: pd.DataFrame, y: np.ndarray, has_classes: bool) -> "DefaultGam":
        terms = [
            pygam.f(k) if dtype == "category" else pygam.s(k) for k, dtype in enumerate(X.dtypes)
        ]
        model = pygam.LogisticGAM if has_classes else pygam.LinearGAM
        codes = self._codes(X)
        self.low, self.high = codes.min(axis=0), codes.max(axis=0)
        with contextlib.redirect_stdout(io.StringIO()):
            self.gam = model(pygam.terms.TermList(*terms)).fit(codes, y)
        return self

    def _codes(self, X: pd.DataFrame) -> np.ndarray:
        return X.apply(lambda c: c.cat.codes if c.dtype == "category" else c).to_numpy(float)

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self.gam.predict_mu(self._codes(X).clip(self.low, self.high))


def default_t_boost(train: Data, test: Data, seed: int) -> np.ndarray:
    import polars
    import t_boost

    def as_polars(X: pd.DataFrame) -> Any:
        levels = dict.fromkeys(X.select_dtypes("category"), "string")
        return polars.from_pandas(X.astype(levels).rename(columns=str))

    make = t_boost.TBoostClassifier if train.has_classes else t_boost.TBoostRegressor
    model = make(seed=seed, n_jobs=1).fit(as_polars(train.X), train.y)
    return (model.predict_proba if train.has_classes else model.predict)(as_polars(test.X))


def default_predictions(method: str, train: Data, test: Data, split: int) -> np.ndarray:
    if method == "t-boost":
        return default_t_boost(train, test, split)
    if method == "gam":
        return DefaultGam().fit(train.X, train.y, train.has_classes).predict(test.X)
    pairs: dict[str, tuple[Any, Any]] = {
        "lasso": (
            linear_model.LogisticRegression(l1_ratio=1, solver="saga", max_iter=500),
            linear_model.LassoCV(),
        ),
        "svm": (
            calibration.CalibratedClassifierCV(svm.SVC(), ensemble=False),
            compose.TransformedTargetRegressor(svm.SVR(), transformer=StandardScaler()),
        ),
        "random-forest": (ensemble.RandomForestClassifier(), ensemble.RandomForestRegressor()),
        "gradient-boosting": (
            lightgbm.LGBMClassifier(verbose=-1),
            lightgbm.LGBMRegressor(verbose=-1),
        ),
    }
    model = pairs[method][0 if train.has_classes else 1]
    X, X_test = (each.X.set_axis(range(each.X.shape[1]), axis=1) for each in (train, test))
    if method != "gradient-boosting":
        is_category = (X.dtypes == "category").to_numpy()
        encoder = compose.make_column_transformer(
            (make_pipeline(SimpleImputer(), StandardScaler()), ~is_category),
            (OneHotEncoder(handle_unknown="ignore", sparse_output=False), is_category),
        )
        model = make_pipeline(encoder, model)
    np.random.seed(0)  # the defaults draw from NumPy's global generator
    model.fit(X, train.y)
    return model.predict_proba(X_test) if train.has_classes else model.predict(X_test)


def our_predictions(method: str, train: Data, test: Data, split: int, budget: float) -> np.ndarray:
    problem = PredictionProblem(train, budget=budget, seed=split)
    ours = {**ESTIMATORS, **EXTRAS}[method]()
    model: Fitted = fit_within_budget(ours, problem, Budget(budget))["model"]
    return model.predict(test.X)


def score(test: Data, predicted: np.ndarray) -> float:
    if test.has_classes:
        return auc(test.y, predicted, np.arange(test.n_classes))
    return metrics.root_mean_squared_error(test.y, predicted)


def cell(method: str, data: Data, n_splits: int, budget: float) -> str:
    if method == "gam" and data.kind == "multiclass":
        return "no default"
    scores = []
    for split in range(n_splits):
        train, test = data.split(split)
        try:
            default = score(test, default_predictions(method, train, test, split))
        except (ValueError, pygam.utils.OptimizationError):  # pyGAM diverges, or meets a new level
            default = np.nan
        scores.append((score(test, our_predictions(method, train, test, split, budget)), default))
    ours, default = np.mean(scores, axis=0)
    loses = ours < default - 0.01 if data.has_classes else ours > 1.01 * default
    return f"{ours:.4g} / {'fails' if np.isnan(default) else f'{default:.4g}'}{' !' * bool(loses)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="*", default=METHODS, choices=[*METHODS, *EXTRAS])
    parser.add_argument("--tables", nargs="*", default=list(TABLES), choices=list(TABLES))
    parser.add_argument("--splits", type=int, default=5)
    parser.add_argument("--budget", type=float, default=np.inf, help="for our set-up, in seconds")
    options = parser.parse_args()
    print("| Table |", " | ".join(options.methods), "|")
    for name in options.tables:
        data = TABLES[name]()
        cells = [cell(method, data, options.splits, options.budget) for method in options.methods]
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        main()
