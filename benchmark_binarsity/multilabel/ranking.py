"""The kernels: each row's leading labels, by one scan and a small heap."""

import numpy as np

from ..core.jit import kernel

# A sum of costs that equals the budget up to rounding is within it.
ROUNDING = {np.dtype(np.float64): 1e-12, np.dtype(np.float32): 1e-7}
_RUN = 32


@kernel(inline=True)
def _ranks_lower(value: float, label: int, other_value: float, other_label: int) -> bool:
    return value < other_value or (value == other_value and label > other_label)


@kernel()
def _push(values: np.ndarray, labels: np.ndarray, size: int, value: float, label: int) -> None:
    """Add to a heap of `size` entries, whose root ranks lowest."""
    node = size
    while node and _ranks_lower(value, label, values[(node - 1) // 2], labels[(node - 1) // 2]):
        values[node], labels[node] = values[(node - 1) // 2], labels[(node - 1) // 2]
        node = (node - 1) // 2
    values[node], labels[node] = value, label


@kernel()
def _pop(values: np.ndarray, labels: np.ndarray, size: int) -> None:
    """Move the root to just past the end of the shortened heap."""
    size -= 1
    value, label = values[size], labels[size]
    values[size], labels[size] = values[0], labels[0]
    node, child = 0, 1
    while child < size:
        if child + 1 < size:
            child += _ranks_lower(
                values[child + 1], labels[child + 1], values[child], labels[child]
            )
        if not _ranks_lower(values[child], labels[child], value, label):
            break
        values[node], labels[node] = values[child], labels[child]
        node, child = child, 2 * child + 1
    if size:
        values[node], labels[node] = value, label


@kernel(inline=True)
def _count_above(run: np.ndarray, floor: float) -> int:
    """Values above the floor, and those that are no probability. This loop vectorises."""
    count = 0
    for k in range(_RUN):
        count += not ((run[k] <= floor) & (run[k] >= 0))
    return count


@kernel()
def _lead(
    row: np.ndarray,
    cap: int,
    budget: float,
    rounding: float,
    values: np.ndarray,
    labels: np.ndarray,
) -> tuple[int, float]:
    """Heap the longest prefix of the sorted row within `cap` labels and `budget` of cost.

    Returns its size, or −1 if the row holds something that is no probability, and its cost.
    A label that has failed once fails for good, and so does any that ranks below it.
    """
    size, cost, floor = 0, 0.0, -1.0
    for start in range(0, len(row), _RUN):
        run = row[start : start + _RUN]
        if len(run) == _RUN and not _count_above(run, floor):
            continue
        for k in range(len(run)):
            value = run[k]
            if value <= floor and value >= 0:
                continue
            if not 0 <= value <= 1:
                return -1, 0.0
            _push(values, labels, size, value, start + k)
            size += 1
            cost += 1.0 - value
            while size > cap or (size and cost > budget + size * rounding):
                floor = values[0]
                cost -= 1.0 - floor
                _pop(values, labels, size)
                size -= 1
            if size == cap:
                floor = values[0] if size else 1.0
    return size, cost


@kernel()
def select_dense(
    proba: np.ndarray, cap: int, budget: float, rounding: float, chosen: np.ndarray
) -> int:
    """Mark each row's labels in `chosen`. Returns the first invalid row, or −1."""
    values, labels = np.empty(cap + 1), np.empty(cap + 1, np.int64)
    for i in range(len(proba)):
        size, _ = _lead(proba[i], cap, budget, rounding, values, labels)
        if size < 0:
            return i
        for position in range(size):
            chosen[i, labels[position]] = 1
    return -1


@kernel()
def select_sparse(
    data: np.ndarray,
    indices: np.ndarray,
    indptr: np.ndarray,
    cap: int,
    budget: float,
    rounding: float,
) -> tuple[np.ndarray, np.ndarray, int]:
    """The chosen labels' indices and row starts, from sorted rows that store no zero."""
    values, labels = np.empty(cap + 1), np.empty(cap + 1, np.int64)
    starts = np.zeros(len(indptr), np.int64)
    chosen = [np.int32(0) for _ in range(0)]
    for i in range(len(indptr) - 1):
        stored = indices[indptr[i] : indptr[i + 1]]
        size, cost = _lead(data[indptr[i] : indptr[i + 1]], cap, budget, rounding, values, labels)
        if size < 0:
            return np.empty(0, np.int32), starts, i
        for position in range(size):
            chosen.append(np.int32(stored[labels[position]]))
        # Once every stored label is in, the zeros follow, lowest index first, at a cost of 1.
        label = passed = 0
        is_open = size == len(stored)
        while is_open and size < cap and cost + 1 <= budget + (size + 1) * rounding:
            if passed < len(stored) and stored[passed] == label:
                passed += 1
            else:
                chosen.append(np.int32(label))
                size, cost = size + 1, cost + 1
            label += 1
        starts[i + 1] = len(chosen)
    return np.array(chosen, np.int32), starts, -1


@kernel()
def leading_labels(proba: np.ndarray, cap: int) -> np.ndarray:
    """Each row's first `cap` labels, best first. The rows must be valid probabilities."""
    values, labels = np.empty(cap + 1), np.empty(cap + 1, np.int64)
    leading = np.empty((len(proba), cap), np.int32)
    for i in range(len(proba)):
        size, _ = _lead(proba[i], cap, np.inf, 0.0, values, labels)
        for remaining in range(size, 0, -1):
            _pop(values, labels, remaining)
        for position in range(cap):
            leading[i, position] = labels[position]
    return leading
