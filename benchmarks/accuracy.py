"""Default estimators side by side on the six binary sets and freMTPL2, on one thread.

    python benchmarks/accuracy.py [--methods ...] [--sets ...] [--splits 3]

Each result is saved in outputs/accuracy/, so that EBM, which takes most of an hour, can be
measured apart. The tables show everything saved there. The score is the test AUC, or the
test deviance for freMTPL2. Seconds are processor time.
"""

import argparse
import json
import time
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.metrics import mean_poisson_deviance, roc_auc_score
from threadpoolctl import threadpool_limits

import benchmark_binarsity
from benchmark_binarsity.data.catalogue import load_tabular
from benchmark_binarsity.data.dataset import Data

SIX_SETS = ["churn", "default", "adult", "bank", "higgs", "covertype"]
METHODS = ["binarsity", "binarsity-pairs", "lightgbm", "lightgbm-additive", "ebm-additive", "ebm"]
RESULTS = Path("outputs/accuracy")
# EBM's default 14 bags take far more than ten minutes a fit here.
EBM_BAGS = {"covertype": 2}


def make_model(method: str, name: str, train: Data) -> Any:
    """The model, or None where it is not part of the comparison."""
    counts = train.kind == "count"
    if method.startswith("binarsity"):
        pairs = 20 if method == "binarsity-pairs" else 0
        if counts:
            return benchmark_binarsity.BinarsityRegressorCV(loss="poisson", interactions=pairs)
        return benchmark_binarsity.BinarsityClassifierCV(interactions=pairs)
    if method == "lightgbm" and not counts:
        return LGBMClassifier(n_jobs=1, verbose=-1)
    if method.startswith("lightgbm") and counts:
        alone = [[column] for column in range(train.X.shape[1])]
        limits: Any = {"interaction_constraints": alone, "n_estimators": 500}
        options = limits if method == "lightgbm-additive" else {}
        return LGBMRegressor(objective="poisson", n_jobs=1, verbose=-1, **options)
    if method.startswith("ebm") and not counts:
        from interpret.glassbox import ExplainableBoostingClassifier

        options = {"interactions": 0} if method == "ebm-additive" else {}
        return ExplainableBoostingClassifier(outer_bags=EBM_BAGS.get(name, 14), n_jobs=1, **options)
    return None


def count_regions(model: Any) -> int | None:
    """Intervals and rectangles, once neighbours with the same effect are merged."""
    if hasattr(model, "effects"):
        return len(model.effects())
    if not hasattr(model, "term_scores_"):
        return None
    regions = 0
    for scores in model.term_scores_:
        table = scores[(slice(1, -1),) * scores.ndim]  # the ends hold missing and unseen values
        cuts = [
            np.diff(np.moveaxis(table, axis, 0).reshape(size, -1), axis=0).any(axis=1).sum()
            for axis, size in enumerate(table.shape)
        ]
        regions += int(np.prod(np.add(cuts, 1)))
    return regions


def measure(model: Any, train: Data, test: Data) -> dict[str, Any]:
    start = time.process_time()
    if train.exposure is None:
        model.fit(train.X, train.y)
    elif hasattr(model, "effects"):
        model.fit(train.X, train.y, exposure=train.exposure)
    else:
        model.fit(train.X, train.y / train.exposure, sample_weight=train.exposure)
    seconds = time.process_time() - start
    if test.exposure is None:
        score = roc_auc_score(test.y, model.predict_proba(test.X)[:, 1])
    else:
        score = mean_poisson_deviance(test.y, model.predict(test.X) * test.exposure)
    return {"score": score, "seconds": seconds, "regions": count_regions(model)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="*", default=METHODS, choices=METHODS)
    parser.add_argument("--sets", nargs="*", default=[*SIX_SETS, "fremtpl2"])
    parser.add_argument("--splits", type=int, default=3)
    options = parser.parse_args()
    RESULTS.mkdir(parents=True, exist_ok=True)
    for name in options.sets:
        data = load_tabular(name, "continuous" if name in SIX_SETS else "all")
        # Methods take turns on each split, so that a change in the machine's speed meets them all.
        for split, method in product(range(options.splits), options.methods):
            model = make_model(method, name, data)
            if model is None:
                continue
            if method.startswith("binarsity"):
                measure(model, *data.subsample(3000, 0).split(0))  # loads the kernels
            row = {"set": name, "method": method, "split": split}
            row |= measure(model, *data.split(split))
            (RESULTS / f"{name}-{method}-{split}.json").write_text(json.dumps(row))
            print(row, flush=True)
    rows = pd.DataFrame(json.loads(path.read_text()) for path in RESULTS.glob("*.json"))
    for column, digits in [("score", 4), ("seconds", 2), ("regions", 0)]:
        table = rows.pivot_table(index="method", columns="set", values=column)
        table["mean of six"] = table.reindex(columns=SIX_SETS).mean(axis=1, skipna=False)
        print(f"\n{column}\n{table.round(digits).to_string()}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
