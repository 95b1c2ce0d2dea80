"""Threads over rows. Numba's own pools are unsafe under fork and under concurrent callers."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import pairwise
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

# A shorter range of rows takes less time than handing it to a thread does.
MIN_RANGE_ROWS = 32_768
# Each range needs its own histograms, which then have to be added.
MAX_RANGES = 16

_blas_lock = threading.Lock()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Hold BLAS to one thread, for work whose matrices are too small to gain from more.

    The limit applies to the whole process, and threadpoolctl lets only the thread that set it
    restore it. So one caller at a time holds it, and the others leave it alone.
    """
    if not _blas_lock.acquire(blocking=False):
        yield
        return
    try:
        with _thread_pools().limit(limits=1, user_api="blas"):
            yield
    finally:
        _blas_lock.release()


@cache
def _thread_pools() -> ThreadpoolController:
    """Finding them takes 5 ms. NumPy's and SciPy's are loaded by the time that a fit starts."""
    return ThreadpoolController()


def row_ranges(n_rows: int) -> list[tuple[int, int]]:
    """Ranges that depend on the rows alone, so sums do not depend on the number of threads."""
    n_ranges = min(max(n_rows // MIN_RANGE_ROWS, 1), MAX_RANGES)
    return list(pairwise(n_rows * part // n_ranges for part in range(n_ranges + 1)))


def thread_map(
    function: Callable[[Item], Result], items: Sequence[Item], n_threads: int
) -> list[Result]:
    """The results in the order of the items. After a failure, no further item is begun.

    The caller is one of the workers. If it only waited, two new threads could share one core for
    most of a short pass.
    """
    if n_threads == 1 or len(items) <= 1:
        return [function(item) for item in items]
    waiting, results = deque(enumerate(items)), dict[int, Result]()

    def work() -> None:
        try:
            while True:
                try:
                    number, item = waiting.popleft()
                except IndexError:
                    return
                results[number] = function(item)
        finally:
            waiting.clear()

    n_others = min(n_threads, len(items)) - 1
    with ThreadPoolExecutor(n_others) as pool:
        others = [pool.submit(work) for _ in range(n_others)]
        work()
    for other in others:
        other.result()
    return [results[number] for number in range(len(items))]
