"""A scorecard beside optbinning's, and a tariff with a pair beside the additive one.

    python benchmarks/filing.py [heloc] [tariff]

It needs BINARSITY_DATA and optbinning. It runs on one thread, and seconds are processor time.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import mean_poisson_deviance, roc_auc_score
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

from benchmark_binarsity import BinarsityClassifierCV, BinarsityRegressorCV
from benchmark_binarsity.data.catalogue import load_tabular
from benchmark_binarsity.data.dataset import Data
from benchmark_binarsity.data.suite import load_suite
from benchmark_binarsity.models.fitting import folds
from benchmark_binarsity.models.fitting.small import fit
from benchmark_binarsity.plugins.methods.binned_methods import AtSettings

CODES = [-9, -8, -7]
MAX_REGIONS, MIN_SHARE, FEW_FEATURES = 5, 0.05, 8
# A code's rate on fewer rows is mostly noise.
COMMON_CODE = 100


def _directions(X: pd.DataFrame, y: np.ndarray) -> dict[str, int]:
    """Both methods get the signs of the training rows' rank correlations, without the codes."""
    signs = np.sign(X.mask(X.isin(CODES)).corrwith(pd.Series(y, X.index), method="spearman"))
    return signs.astype(int).to_dict()


def _optbinning(directions: dict[str, int], n_features: int | None) -> Any:
    from optbinning import BinningProcess

    trends = {1: "ascending", -1: "descending"}
    binning = BinningProcess(
        list(directions),
        max_n_bins=MAX_REGIONS,
        min_bin_size=MIN_SHARE,
        special_codes={str(code): [code] for code in CODES},
        selection_criteria=n_features and {"iv": {"strategy": "highest", "top": n_features}},
        binning_fit_params={name: {"monotonic_trend": trends[s]} for name, s in directions.items()},
        # By default, it would give every code a weight of evidence of zero.
        binning_transform_params={name: {"metric_special": "empirical"} for name in directions},
    )
    return make_pipeline(binning, LogisticRegression())


def _ours(
    X: pd.DataFrame, y: np.ndarray, directions: dict[str, int], n_features: int | None
) -> Any:
    """Codes can bring in a column beyond `max_features`, so such columns get none in a refit."""
    limits: dict[str, Any] = {
        "max_regions": MAX_REGIONS,
        "min_region_share": MIN_SHARE,
        "max_features": n_features,
    }
    model = BinarsityClassifierCV(special_values=CODES, monotonic_cst=directions, **limits)
    table = model.fit(X, y).effects()
    if n_features and table.query("effect != 0")["term"].nunique() > n_features:
        used = table["term"][np.isfinite(table["upper"])].unique()
        rules = {name: directions[name] for name in used}
        keep = ColumnTransformer([("kept", "passthrough", used)], verbose_feature_names_out=False)
        model.set_params(monotonic_cst=rules)
        return make_pipeline(keep.set_output(transform="pandas"), model).fit(X, y)
    return model


def _code_gaps(X: pd.DataFrame, residuals: np.ndarray) -> pd.Series:
    """The distance from the observed to the fitted rate, for each column's common codes."""
    rows = [X[name] == code for name in X for code in CODES]
    return pd.Series([abs(residuals[own].mean()) for own in rows if own.sum() >= COMMON_CODE])


def heloc() -> pd.DataFrame:
    """The mean of nine splits. Gaps are on the training rows, in all columns, used or not."""
    data, lines = load_suite("heloc"), []
    X, y = data.X, np.unique(data.y, return_inverse=True)[1]
    for train, test in RepeatedStratifiedKFold(n_splits=3, n_repeats=3, random_state=1).split(X, y):
        rows, directions = (X.iloc[train], y[train]), _directions(X.iloc[train], y[train])
        for n_features in (None, FEW_FEATURES):
            for who in ("ours", "optbinning"):
                start = time.process_time()
                if who == "ours":
                    model = _ours(*rows, directions, n_features)
                else:
                    model = _optbinning(directions, n_features).fit(*rows)
                seconds = time.process_time() - start
                gaps = _code_gaps(rows[0], rows[1] - model.predict_proba(rows[0])[:, 1])
                lines.append({
                    "columns": n_features or X.shape[1],
                    "method": who,
                    "AUC": roc_auc_score(y[test], model.predict_proba(X.iloc[test])[:, 1]),
                    "median gap": gaps.median(),
                    "largest gap": gaps.max(),
                    "seconds": seconds,
                })  # fmt: skip
    table = pd.DataFrame(lines)
    table["wins"] = table["AUC"] == table.groupby(table.index // 2)["AUC"].transform("max")
    by_method = table.groupby(["columns", "method"])
    return by_method.mean().join(by_method["AUC"].agg(["min", "max"]))


def _with_size(model: Any, size: int, train: Data) -> Any:
    """A search on all the rows that goes on to this size, where the usual one stops short of it."""
    with (
        mock.patch.object(folds, "SAMPLE_ROWS", len(train)),
        mock.patch.object(fit, "SEARCH_TOL", 1e-6),
    ):
        return (
            AtSettings(model, model.alpha_, size=size).fit(train.X, train.y, train.exposure).fitted_
        )


def tariff() -> pd.DataFrame:
    """Test deviance on five splits of the French motor claims."""
    data, lines = load_tabular("fremtpl2"), []
    for split in range(5):
        train, test = data.split(split)
        additive = BinarsityRegressorCV(
            loss="poisson", max_jumps=40, monotonic_cst={"BonusMalus": 1}
        )
        paired = clone(additive).set_params(interactions=[("DrivAge", "BonusMalus")])
        for name, model in {
            "paired": paired,
            "additive": additive,
            "additive, same size": None,
        }.items():
            start = time.process_time()
            if model is None:
                model = _with_size(additive, paired.binarsity_, train)
            else:
                model.fit(train.X, train.y, exposure=train.exposure)
            seconds = time.process_time() - start
            deviance = mean_poisson_deviance(test.y, model.predict(test.X) * test.exposure)
            lines.append([name, split, 100 * deviance, model.binarsity_, seconds])
    table = pd.DataFrame(lines, columns=["tariff", "split", "deviance x 100", "jumps", "seconds"])
    by_split = table.pivot_table("deviance x 100", "tariff", "split")
    return table.drop(columns="split").groupby("tariff").mean().join(by_split)


SECTIONS: dict[str, Callable[[], pd.DataFrame]] = {"heloc": heloc, "tariff": tariff}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", default=list(SECTIONS))
    for name in parser.parse_args().sections:
        print(f"\n{name}\n{SECTIONS[name]().round(4).to_string()}", flush=True)


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "special_values lists")
    with threadpool_limits(1):
        main()
