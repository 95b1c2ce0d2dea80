"""The figures of docs/multilabel.md.

    python benchmarks/labels.py [recall] [promises] [mapie] [speed] [scale] [--sets NAME ...]

`recall` and `speed` need BINARSITY_DATA and the napkinxc extra, and `mapie` needs MAPIE.
Everything runs on one thread. Run `scale` first or alone, since it reports the peak memory.
"""

import argparse
import resource
import time
import warnings
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, special, stats
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

from benchmark_binarsity.data.dataset import Data
from benchmark_binarsity.data.multilabel_sets import load_multilabel
from benchmark_binarsity.multilabel import (
    FPControlClassifier,
    KernelLabelModel,
    ThresholdClassifier,
    TopKClassifier,
)
from benchmark_binarsity.multilabel.metrics import count_errors
from benchmark_binarsity.plugins.methods.baselines import LogisticModel
from benchmark_binarsity.plugins.methods.encoding import make_encoder
from benchmark_binarsity.plugins.methods.label_tree import LabelTree

# In the order of their number of labels. The kernel model was developed on every other one.
SETS = [
    "emotions", "scene", "yeast", "genbase", "medical", "enron", "bibtex", "cal500", "corel5k",
    "delicious",
]  # fmt: skip
HALVES = {"development": SETS[::2], "held out": SETS[1::2], "all": SETS}
N_SPLITS = 3


def estimators(data: Data) -> dict[str, Any]:
    """The logistic model is the benchmark's, which scales dense features and penalises them."""
    logistic = LogisticModel().get_estimator(data)
    if not sparse.issparse(data.X):
        logistic = make_pipeline(make_encoder(LogisticModel.encoding, data.X), logistic)
    # Of 10, 3 and 1, C=3 is the best on the development sets.
    peers = {"napkinXC": LabelTree(), "napkinXC, C=3": LabelTree(C=3.0)}
    return {"logistic": logistic, **peers, "kernel": KernelLabelModel()}


def recall_at_one_false_positive(priority: np.ndarray, truth: np.ndarray) -> float:
    """One point of the test rows' curve: labels enter by priority until that many are wrong."""
    is_true = truth.ravel()[np.argsort(-priority, axis=None, kind="stable")] == 1
    return float(is_true[np.cumsum(~is_true) <= len(truth)].sum() / truth.sum())


def cumulative_cost(proba: np.ndarray) -> np.ndarray:
    """The smallest β at which the paper's rule keeps each label."""
    order, costs = np.argsort(-proba, axis=1, kind="stable"), np.empty_like(proba)
    np.put_along_axis(costs, order, np.cumsum(1 - np.take_along_axis(proba, order, 1), 1), 1)
    return costs


def score_split(train: Data, test: Data, seed: int) -> dict[tuple[str, str], float]:
    truth, scores = test.y.toarray(), {}
    for name, model in estimators(train).items():
        proba = TopKClassifier(model, k=1).fit(train.X, train.y).predict_proba(test.X)
        calibrated: Any = ThresholdClassifier(model, beta=1, random_state=seed)
        if name == "logistic":
            scores["recall", "paper"] = recall_at_one_false_positive(-cumulative_cost(proba), truth)
            calibrated = FPControlClassifier(model, beta=1, calibrate=True, random_state=seed)
        scores["recall", name] = recall_at_one_false_positive(proba, truth)
        scores["precision at 1", name] = truth[range(len(truth)), proba.argmax(axis=1)].mean()
        with warnings.catch_warnings(action="ignore"):  # of too few rows, which gives no labels
            chosen = calibrated.fit(train.X, train.y).predict(test.X)
        found, wrong, _ = count_errors(truth, chosen)
        scores["calibrated recall", name] = found.sum() / truth.sum()
        scores["calibrated false positives", name] = wrong.mean()
    return scores


def recall(sets: list[str]) -> None:
    """Means over the benchmark's first splits. "paper" is its rule over logistic models."""
    means = {}
    for name in sets:
        data = load_multilabel(name)
        splits = [score_split(*data.split(seed), seed) for seed in range(N_SPLITS)]
        means[name] = pd.DataFrame(splits).mean()
    table = pd.DataFrame(means).T
    table.columns = pd.MultiIndex.from_tuples(table.columns)
    for measure in table.columns.unique(0):
        print(f"\n{measure}\n{table[measure].to_string(float_format='%.4f')}")
    for measure in ("recall", "calibrated recall"):
        ratios = table[measure].rdiv(table[measure, "kernel"], axis=0).drop(columns="kernel")
        print(f"\nThe kernel model's {measure} over the others', in geometric mean")
        for half, names in HALVES.items():
            print(half, ratios.filter(names, axis=0).apply(stats.gmean).round(3).to_dict())


def overconfident(rng: np.random.Generator, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Scores that triple noisy log-odds, and 20 labels. MAPIE needs a label in each row."""
    log_odds = rng.normal(-2.5, 1.5, (2 * n_rows, 20)) + rng.normal(0, 0.7, (2 * n_rows, 1))
    labels = 1 * (rng.random(log_odds.shape) < special.expit(log_odds))
    scores = special.expit(3 * (log_odds + rng.normal(0, 0.5, log_odds.shape)) + 3)
    rows = np.flatnonzero(labels.any(axis=1))[:n_rows]
    return scores[rows], labels[rows]


def our_rule(scores: np.ndarray, labels: np.ndarray, **promise: Any) -> Callable[[Any], Any]:
    return ThresholdClassifier("precomputed", **promise).fit(scores, labels).predict


PROMISES = {
    "budget": partial(our_rule, beta=1),
    "budget, 0.9": partial(our_rule, beta=1, confidence=0.9),
    "recall": partial(our_rule, recall=0.8),
    "recall, 0.9": partial(our_rule, recall=0.8, confidence=0.9),
}


def mapie_rule(scores: np.ndarray, labels: np.ndarray, **options: Any) -> Callable[[Any], Any]:
    from mapie.risk_control import MultiLabelClassificationController

    # Its default thresholds are hundredths, which are too coarse for scores this close to 0. It
    # also rounds its bound on the risk to this grid, so one value lies just below that risk.
    finer = [*special.expit(np.linspace(-8, -3, 51)), 0.1999]
    grid = np.union1d(np.arange(100) / 100, finer)
    rule = MultiLabelClassificationController(
        lambda X: X, target_level=0.8, predict_params=grid, **options
    ).calibrate(scores, labels)
    # The same as its `predict`, which would first apply every threshold of the grid.
    return lambda X: rule.best_predict_param[0] < X


def simulate(rules: dict[str, Any], sizes: list[int], n_fits: int) -> None:
    """All the rules get the same rows. Each fit is judged on 20,000 new ones."""
    rng, lines = np.random.default_rng(2024), []
    for n_rows, _ in product(sizes, range(n_fits)):
        calibration, (new, truth) = overconfident(rng, n_rows), overconfident(rng, 20_000)
        for name, fit in rules.items():
            chosen = fit(*calibration)(new)
            size, found = chosen.sum(axis=1), (chosen * truth).sum(axis=1)
            wrong, share = (size - found).mean(), (found / truth.sum(axis=1)).mean()
            has_held = wrong <= 1 if name.startswith("budget") else share >= 0.8
            lines.append([n_rows, name, wrong, share, size.mean(), has_held])
    columns = ["rows", "promise", "false positives", "recall", "labels a row", "held"]
    table = pd.DataFrame(lines, columns=columns).groupby(columns[:2], sort=False)
    print(table.mean().round(4).to_string(), "\nStandard errors", table.sem().round(4), sep="\n")


def promises() -> None:
    simulate(PROMISES, [100, 1000], 1000)


def mapie() -> None:
    """MAPIE takes seconds for each fit, so there are fewer of them."""
    rules = {name: rule for name, rule in PROMISES.items() if name.startswith("recall")}
    rules["recall, MAPIE's CRC"] = partial(mapie_rule, method="crc")
    rules["recall, 0.9, MAPIE's RCPS"] = partial(
        mapie_rule, method="rcps", confidence_level=0.9, rcps_bound="wsr"
    )
    simulate(rules, [100, 1000], 40)


def speed() -> None:
    """The best of three fits on delicious, in seconds of processor time."""
    train = load_multilabel("delicious").split(0)[0]
    for name, model in estimators(train).items():
        times = []
        for _ in range(3):
            start = time.process_time()
            TopKClassifier(model, k=1).fit(train.X, train.y)
            times.append(time.process_time() - start)
        print(f"{name}: {min(times):.1f} s")


def tagged_documents(n_rows: int, n_labels: int, n_words: int = 100_000) -> tuple[Any, Any]:
    """Up to 4 labels and 80 words a row, both by Zipf's law. A fifth of the words suit a label."""
    rng = np.random.default_rng(0)

    def zipf(size: int, shape: tuple[int, int]) -> np.ndarray:
        weights = 1 / (np.arange(size) + 10)
        return rng.choice(size, shape, p=weights / weights.sum())

    def matrix(columns: np.ndarray, width: int) -> sparse.csr_array:
        rows = np.repeat(np.arange(n_rows), columns.shape[1])
        return sparse.csr_array((np.ones(columns.size), (rows, columns.ravel())), (n_rows, width))

    labels, topics = zipf(n_labels, (n_rows, 4)), rng.integers(n_words, size=(n_labels, 30))
    own = topics[np.repeat(labels, 4, axis=1), rng.integers(30, size=(n_rows, 16))]
    words = np.hstack([own, zipf(n_words, (n_rows, 64))])
    return matrix(words, n_words), matrix(labels, n_labels) > 0


def scale(n_rows: int = 100_000) -> None:
    """Fits 100,000 sparse rows with 10,000 labels, and tags as many new ones."""
    X, Y = tagged_documents(2 * n_rows, 10_000)
    model = KernelLabelModel(verbose=True)
    rule = ThresholdClassifier(model, beta=1, calibration_size=5000, random_state=0)
    start = time.process_time()
    rule.fit(X[:n_rows], Y[:n_rows])
    middle = time.process_time()
    found, wrong, missed = count_errors(Y[n_rows:], rule.predict(X[n_rows:]))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9  # KiB on Linux
    print(
        f"Fit {middle - start:.0f} s, tagging {time.process_time() - middle:.0f} s, {peak:.2f} GB"
    )
    print(f"Recall {found.sum() / (found + missed).sum():.3f}, false positives {wrong.mean():.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts", nargs="+", choices=["recall", "promises", "mapie", "speed", "scale"]
    )
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    options = parser.parse_args()
    parts: dict[str, Callable[[], None]] = {"promises": promises, "speed": speed, "scale": scale}
    parts |= {"mapie": mapie, "recall": partial(recall, options.sets)}
    with threadpool_limits(1):
        for part in options.parts:
            parts[part]()


if __name__ == "__main__":
    main()
