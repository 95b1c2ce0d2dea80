"""`read_table` beside `pandas.read_csv` on clean files, in processor time on one thread.

    python benchmarks/reading.py

The memory figure needs Linux.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmark_binarsity.data import read_table

PEAK = """
import sys, pathlib
from benchmark_binarsity.data import read_table
def level(field):
    return int(pathlib.Path("/proc/self/status").read_text().split(field)[1].split()[0]) * 1024
before = level("VmRSS:")
read_table(sys.argv[1])
print(level("VmHWM:") - before)
"""


def table(n_rows: int, n_columns: int) -> pd.DataFrame:
    """Of each fifteen columns, eight are measurements, three counts, three levels and one dates."""
    rng, columns = np.random.default_rng(0), {}
    for number in range(n_columns):
        values: Any = rng.normal(50, 20, n_rows).round(4)
        if number % 15 == 14:
            values = pd.Timestamp("2020-01-01") + pd.to_timedelta(
                rng.integers(2000, size=n_rows), "D"
            )
        elif number % 15 > 10:
            values = rng.choice(["north", "south", "east", "west", "New York"], n_rows)
        elif number % 15 > 7:
            values = rng.poisson(30, n_rows)
        columns[f"c{number}"] = values
    return pd.DataFrame(columns)


def seconds(read: Callable[[Path], Any], path: Path) -> float:
    start = time.process_time()
    read(path)
    return time.process_time() - start


def main(path: Path) -> None:
    tables = {"long": table(200_000, 15), "wide": table(400, 2000)}
    tables["wide, numbers alone"] = pd.DataFrame(
        np.random.default_rng(0).random((400, 2000)).round(6)
    ).add_prefix("c")
    for name, frame in tables.items():
        frame.to_csv(path, index=False)
        ours, theirs = np.min(
            [[seconds(f, path) for f in (read_table, pd.read_csv)] for _ in range(5)], 0
        )
        print(f"{name}, {frame.shape}: {ours:.3f} s, pandas {theirs:.3f} s, {ours / theirs:.2f}x")
    header, body = tables["long"].to_csv(index=False).split("\n", 1)
    path.write_text(f"{header}\n" + body * round(200e6 / len(body)))
    size, peak = (
        path.stat().st_size,
        int(subprocess.check_output([sys.executable, "-c", PEAK, path])),
    )
    print(
        f"{size / 1e6:.0f} MB: {seconds(read_table, path):.1f} s, peak {peak / size:.2f}x its size"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder, "table.csv"))
