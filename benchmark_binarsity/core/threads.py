"""Threads over rows. Numba's own pools are unsafe under fork and under concurrent callers."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

MIN_RANGE_ROWS = 32_768
MAX_RANGES = 16


def row_ranges(n_rows: int) -> list[tuple[int, int]]:
    """Ranges that depend on the rows alone, so sums do not depend on the number of threads."""
    n_ranges = min(max(n_rows // MIN_RANGE_ROWS, 1), MAX_RANGES)
    return list(pairwise(n_rows * part // n_ranges for part in range(n_ranges + 1)))


def thread_map(
    function: Callable[[Item], Result], items: Sequence[Item], n_threads: int
) -> list[Result]:
    if n_threads == 1 or len(items) <= 1:
        return [function(item) for item in items]
    with ThreadPoolExecutor(min(n_threads, len(items))) as pool:
        return list(pool.map(function, items))
