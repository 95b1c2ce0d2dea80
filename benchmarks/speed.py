"""The estimators' speed and memory beside LightGBM and tick, in one run with equal threads.

    python benchmarks/speed.py [six million smooth shapes rules calibration wide start ...]

Its other sections are "survival" and "higgs".
"six" and "shapes" need BINARSITY_DATA; "six" needs the tick extra, and "rules" the xcolumns one.
"""

import gzip
import io
import os
import runpy
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from lightgbm import LGBMClassifier
from scipy import sparse
from sklearn.metrics import log_loss
from threadpoolctl import threadpool_limits

from benchmark_binarsity import (
    BinarsityClassifier,
    BinarsityClassifierCV,
    BinarsityRegressor,
    BinarsityRegressorCV,
    BinarsitySurvival,
    BinarsitySurvivalCV,
)
from benchmark_binarsity.data.catalogue import load_tabular, read_events
from benchmark_binarsity.data.simulate import additive_arrays
from benchmark_binarsity.models.columns.survival_target import outcomes
from benchmark_binarsity.models.fitting.targets import class_rows
from benchmark_binarsity.models.fitting.training import Binned
from benchmark_binarsity.models.parameters import fit_settings, read_for_fit
from benchmark_binarsity.multilabel import FPControlClassifier, fp_control, top_k
from benchmark_binarsity.multilabel.metrics import count_errors

ROOT = Path(__file__).parent.parent
SIX_SETS = ["churn", "default", "adult", "bank", "covertype", "higgs"]


def timed(function: Callable[[], Any], repeats: int = 5) -> float:
    """The median, so that a first call that compiles does not count."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def lightgbm() -> LGBMClassifier:
    return LGBMClassifier(n_jobs=1, verbose=-1)


def smooth_problem(X: Any, y: np.ndarray) -> tuple[Any, Any]:
    model = BinarsityClassifier()
    rows = class_rows(read_for_fit(model, X), y)
    binned = Binned(rows, fit_settings(model, rows))
    return binned.problem(0), binned.penalty


def six() -> None:
    """`fit` from a DataFrame, certified to 1e-6, against tick's solver alone reaching 1e-6."""
    objective = runpy.run_path(str(ROOT / "objective.py"))["Objective"].get_instance()
    tick = runpy.run_path(str(ROOT / "solvers" / "optimization_tick.py"))["Solver"].get_instance()
    ratios = []
    for name in SIX_SETS:
        data = load_tabular(name, "continuous")
        objective.set_data(**vars(data))
        problem = objective.get_objective()["problem"]
        next(tick.iterate(problem))
        iterates, theirs, error = tick.iterate(problem), 0.0, np.inf
        while error > 1e-6:
            start = time.perf_counter()
            coef, intercept = next(iterates)
            theirs += time.perf_counter() - start
            error = objective.evaluate_result(coef=coef, intercept=intercept)[0]["suboptimality"]
        model = BinarsityClassifier(problem.alpha, n_bins=50, tol=5e-7)
        ours = timed(partial(model.fit, data.X, data.y))
        ratios.append(theirs / ours)
        print(f"{name}: fit {ours * 1000:.1f} ms, tick {theirs:.2f} s, {ratios[-1]:.0f}x")
    print(f"geometric mean: {np.exp(np.mean(np.log(ratios))):.0f}x")


def million() -> None:
    X, y = additive_arrays(1_000_000, 28, "binary")
    model, peer = BinarsityClassifier(), lightgbm()
    fit, peer_fit = timed(lambda: model.fit(X, y)), timed(lambda: peer.fit(X, y), 1)
    print(f"fit {fit:.2f} s, LightGBM {peer_fit:.1f} s, {peer_fit / fit:.0f}x")
    search = timed(lambda: BinarsityClassifierCV(20, cv=5).fit(X, y), 1)
    print(f"cross-validation {search:.1f} s, {search / peer_fit:.2f} of one LightGBM fit")
    ours, theirs = timed(lambda: model.predict_proba(X)), timed(lambda: peer.predict_proba(X), 1)
    print(f"predict_proba {ours:.2f} s, LightGBM {theirs:.1f} s, {theirs / ours:.0f}x")
    two = timed(lambda: BinarsityClassifier(n_jobs=2).fit(X, y))
    print(f"two threads {two:.2f} s, {fit / two:.2f}x one")
    problem, _ = smooth_problem(X, y)
    coef = np.random.default_rng(0).normal(0, 0.1, problem.design.n_coefs)
    one_pass, read = timed(lambda: problem.evaluate(coef, 0)), timed(problem.design.narrow.max)
    print(f"one pass {one_pass * 1000:.0f} ms: the fit is {fit / one_pass:.0f} of them")
    print(f"one read of the codes {read * 1000:.1f} ms: the fit is {fit / read:.0f} of them")


def paired_arrays(n_rows: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The additive table's 28 columns, with six effects of their own and 20 ever weaker pairs."""
    X, rng = additive_arrays(n_rows, 28, "binary", seed=seed)[0], np.random.default_rng(seed)
    score = np.sin(2 * X[:, 0]) + (X[:, 3] > 0.5) + X[:, 6] / 2 - abs(X[:, 9]) + X[:, 12] ** 2 / 3
    score += abs(X[:, 15]) < 0.5
    for rank, (a, b) in enumerate(rng.choice(28, (20, 2))):
        score += np.tanh(X[:, a]) * np.tanh(X[:, b] + 0.3) / (1 + rank / 2)
    return X, rng.logistic(size=n_rows) < score


def smooth() -> None:
    """The smooth model with 20 pairs, tuning included, and its log loss on 200,000 new rows."""
    model = BinarsityClassifierCV(smooth=True, interactions=20)
    model.fit(*paired_arrays(70_000, 0))  # compiles
    for n_rows, has_pairs in product((100_000, 1_000_000), (True, False)):
        size = n_rows + 200_000
        X, y = paired_arrays(size, 7) if has_pairs else additive_arrays(size, 28, "binary", seed=7)
        line = [f"{n_rows:,} rows, {'with pairs' if has_pairs else 'additive'}"]
        two = BinarsityClassifierCV(smooth=True, interactions=20, n_jobs=2)
        models: dict[str, Any] = {"LightGBM": lightgbm(), "ours": model, "two threads": two}
        for name, each in models.items():
            seconds = timed(partial(each.fit, X[:n_rows], y[:n_rows]), 3)
            loss = log_loss(y[n_rows:], each.predict_proba(X[n_rows:]))
            line.append(f"{name} {seconds:.1f} s, {loss:.4f}")
        print("; ".join(line), flush=True)


def shapes() -> None:
    churn = load_tabular("churn", "continuous")
    tall = additive_arrays(1_000_000, 28, "binary")
    cases: dict[str, Any] = {
        "Churn's near-duplicate columns": (churn.X, churn.y, None),
        "Churn at 1e-4 alpha_max": (churn.X, churn.y, 1e-4),
        "2,000 x 2,000": (*additive_arrays(2000, 2000, "binary"), None),
        "2,000 x 2,000 at 1e-2 alpha_max": (*additive_arrays(2000, 2000, "binary"), 1e-2),
        "1M x 28, 1% positives": (*additive_arrays(10**6, 28, "binary", positive_share=0.01), None),
        "1M x 28 at 1e-4 alpha_max": (*tall, 1e-4),
    }
    for name, (X, y, ratio) in cases.items():
        problem, penalty = smooth_problem(X, y)
        model = BinarsityClassifier(ratio * problem.alpha_max(penalty) if ratio else "auto")
        ours, theirs = timed(partial(model.fit, X, y), 3), timed(partial(lightgbm().fit, X, y), 1)
        print(f"{name}: {ours:.3f} s, LightGBM {theirs:.2f} s, {theirs / ours:.1f}x")


def rules() -> None:
    from xcolumns.weighted_prediction import predict_top_k

    rng = np.random.default_rng(0)
    for name, proba in [
        ("sparse labels", 1 / (1 + np.exp(rng.normal(7, 2.5, (50_000, 1000))))),
        ("uniform scores", rng.random((50_000, 1000))),
    ]:
        ours, theirs = timed(partial(top_k, proba, 5)), timed(partial(predict_top_k, proba, 5))
        budgeted, size = timed(partial(fp_control, proba, 2)), fp_control(proba, 2).sum(1).mean()
        print(
            f"{name}: top_k {ours * 1000:.0f} ms, "
            f"xCOLUMNs {theirs * 1000:.0f} ms, {theirs / ours:.1f}x"
        )
        print(
            f"  fp_control {budgeted * 1000:.0f} ms, {budgeted / ours:.2f} of top_k, "
            f"{size:.0f} labels a row"
        )


def calibration() -> None:
    """Precomputed scores of 1,000,000 rows and 100,000 labels, with 20 stored in each row."""
    rng, shape = np.random.default_rng(0), (1_000_000, 100_000)

    def scored() -> tuple[Any, Any]:
        labels = (rng.integers(5000, size=(shape[0], 20)) + 5000 * np.arange(20)).astype(np.int32)
        values, starts = (
            rng.random(labels.size) ** 4,
            np.arange(0, labels.size + 1, 20, dtype=np.int32),
        )
        proba = sparse.csr_matrix((values, labels.ravel(), starts), shape)
        is_true = rng.random(labels.size) < 0.7 * values  # it is overconfident
        truth = sparse.csr_matrix((is_true, proba.indices.copy(), starts.copy()), shape)
        truth.eliminate_zeros()
        return proba, truth

    proba, truth = scored()
    model = FPControlClassifier("precomputed", beta=1, k=20, calibrate=True, random_state=0)
    seconds = timed(lambda: model.fit(proba, truth), 2)
    memory = added_memory(lambda: model.fit(proba, truth))
    proba, truth = scored()
    wrong = count_errors(truth, model.predict(proba))[1].mean()
    print(
        f"fit {seconds:.1f} s, {memory:.2f} GB above the input; predict "
        f"{timed(lambda: model.predict(proba), 2):.1f} s, {wrong:.3f} false positives on new rows"
    )


def wide() -> None:
    """Sparse input, with 1% of the cells stored."""
    for n_rows, n_columns in [(100, 10_000), (500, 50_000)]:
        X = sparse.random(n_rows, n_columns, 0.01, "csr", random_state=0)
        y = np.asarray(X[:, :200].sum(axis=1)).ravel() > 0.9
        model = BinarsityClassifierCV() if n_rows == 100 else BinarsityClassifier()
        name = type(model).__name__
        fit, one = timed(partial(model.fit, X, y), 2), timed(partial(model.predict_proba, X[:1]))
        print(f"{n_rows} x {n_columns}: {name} {fit:.1f} s, one row {one * 1000:.1f} ms")


def start() -> None:
    code = (
        "from benchmark_binarsity import BinarsityClassifier; from sklearn import datasets; "
        "BinarsityClassifier().fit(*datasets.load_breast_cancer(return_X_y=True))"
    )
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        run = partial(subprocess.run, [sys.executable, "-c", code], check=True, env=environment)
        print(f"first process {timed(run, 1):.1f} s, later ones {timed(run, 3):.2f} s")


def added_memory(function: Callable[[], Any]) -> float:
    """The peak of resident memory above its level before, in GB. Linux only."""

    def level(field: str) -> float:
        return int(Path("/proc/self/status").read_text().split(field)[1].split()[0]) * 1024 / 1e9

    Path("/proc/self/clear_refs").write_text("5")
    before = level("VmRSS:")
    function()
    return level("VmHWM:") - before


def survival() -> None:
    """Cox's loss beside Poisson's, whose target is the event and whose exposure is the time."""
    pairs = {"no tuning": (BinarsitySurvival(), BinarsityRegressor(loss="poisson"))}
    families: dict[str, dict[str, Any]] = {
        "steps": {},
        "10 jumps": {"max_jumps": 10},
        "smooth": {"smooth": True},
    }
    for name, options in families.items():
        pairs[name] = (
            BinarsitySurvivalCV(**options),
            BinarsityRegressorCV(loss="poisson", **options),
        )
    for n_rows, strength in product((1000, 10_000, 100_000, 1_000_000), (1, 3)):
        rng = np.random.default_rng(1)
        X = rng.standard_normal((n_rows, 20)) + 0.5 * rng.standard_normal((n_rows, 1))
        scores = 0.5 * X[:, 0] + 0.8 * (X[:, 1] > 0) + 0.5 * np.sin(2 * X[:, 2]) - 0.4 * X[:, 3]
        times = rng.exponential(np.exp(-strength * (scores - scores.mean())))
        ends = rng.exponential(2.5, n_rows)
        y = outcomes(times <= ends, np.minimum(times, ends))
        repeats, cells = 3 if n_rows < 10**6 else 1, []
        for name, (cox, poisson) in pairs.items():
            ours = timed(partial(cox.fit, X, y), repeats)
            theirs = timed(partial(poisson.fit, X, y["event"], exposure=y["time"]), repeats)
            cells.append(f"{name} {ours:.3f} s, {ours / theirs:.1f}x")
        print(f"{n_rows} rows, C = {cox.score(X, y):.2f}:", "; ".join(cells), flush=True)


def higgs() -> None:
    """Simulated data of HIGGS's size."""
    X, y = additive_arrays(11_000_000, 28, "binary")
    tenth = timed(lambda: BinarsityClassifier().fit(X[: 10**6], y[: 10**6]))
    memory = added_memory(lambda: BinarsityClassifier().fit(X, y))
    whole = timed(lambda: BinarsityClassifier().fit(X, y), 3)
    print(
        f"fit {whole:.1f} s, {whole / tenth:.1f}x a million rows, {memory:.2f} GB above the input"
    )
    np.savetxt(text := io.BytesIO(), np.column_stack([y[:10_000], X[:10_000]]), delimiter=",")
    member = gzip.compress(text.getvalue(), 1)
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "HIGGS.csv.gz")).write_bytes(member * 1100)
        begin, memory = time.perf_counter(), added_memory(lambda: read_events(path, None))
    print(
        f"reading its file {time.perf_counter() - begin:.0f} s, "
        f"{memory * 1e9 / X.nbytes:.2f}x the array"
    )


if __name__ == "__main__":
    sections = {
        each.__name__: each
        for each in (six, million, smooth, shapes, rules, calibration, wide, start, survival, higgs)
    }
    with threadpool_limits(1):
        for section in sys.argv[1:] or sections:
            print(f"== {section}", flush=True)
            sections[section]()
