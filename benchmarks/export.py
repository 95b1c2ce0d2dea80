"""The time to score one row of a small model, by the exported module and by `predict`.

python benchmarks/export.py
"""

import timeit
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from benchmark_binarsity import BinarsityClassifierCV

N_ROWS = 5000


def table() -> tuple[pd.DataFrame, np.ndarray]:
    """Eight numeric columns and two of levels, all of which have an effect."""
    rng = np.random.default_rng(0)
    values, levels = rng.standard_normal((N_ROWS, 8)), rng.choice(list("abcde"), (2, N_ROWS))
    log_odds = np.tanh(2 * values).sum(axis=1) + 1.5 * (levels < "c").sum(axis=0) - 1
    X = pd.DataFrame(values).add_prefix("x").assign(region=levels[0], product=levels[1])
    return X, rng.logistic(size=N_ROWS) < log_odds


def microseconds(call: Callable[[], Any]) -> float:
    """The best of five runs, each of at least 0.2 s."""
    timer = timeit.Timer(call)
    n_calls, _ = timer.autorange()
    return 1e6 * min(timer.repeat(5, n_calls)) / n_calls


def main() -> None:
    X, y = table()
    model = BinarsityClassifierCV(max_jumps=20).fit(X, y)
    module: dict[str, Any] = {}
    exec(source := model.to_python(), module)
    rows = X.to_dict("records")
    error = np.abs([module["score"](row) for row in rows] - model.decision_function(X)).max()
    print(
        f"{model.binarsity_} jumps in {len(module['COLUMNS'])} columns, {len(source):,} characters"
    )
    print(f"largest error on {N_ROWS:,} rows: {error:.0e}")
    # The library gets its DataFrame ready-made, which a service would have to build.
    library = microseconds(partial(model.predict, X.head(1)))
    print(f"{'library predict':<22}{library:8.1f} µs")
    for name in ("score", "predict", "predict_proba"):
        own = microseconds(partial(module[name], rows[0]))
        print(f"{'module ' + name:<22}{own:8.1f} µs, {library / own:.0f} times faster")


if __name__ == "__main__":
    main()
