"""The smooth solver's passes over the rows.

Called from a kernel, each is one plain pass. Called from Python, it shares ranges of rows among
threads. So one solver serves both a small table, whose iteration is quicker than a call from
Python, and a large one.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload

from ...core.design import Design, add_histograms, fill_scores
from ...core.jit import kernel
from ...core.losses import KernelLoss, fill_joint_derivatives
from ...core.losses.cox import COX
from ...core.threads import row_ranges, thread_map

# So many rows' scores stay in the second-level cache while every block is added to them.
ROWS_AT_ONCE = 16_384


class Targets(NamedTuple):
    loss: KernelLoss
    y: np.ndarray  # outputs × rows
    weights: np.ndarray


class State(NamedTuple):
    """A fit, which kernels change in place. Each array has a row for each output."""

    coef: np.ndarray
    intercept: np.ndarray
    scores: np.ndarray  # any offset included
    slopes: np.ndarray
    curvatures: np.ndarray

    @classmethod
    def at(cls, coef: np.ndarray, intercept: np.ndarray, scores: np.ndarray) -> "State":
        """The derivatives are left for `derive` to fill."""
        return cls(coef, intercept, scores, np.empty_like(scores), np.empty_like(scores))

    def copy(self) -> "State":
        return State(*(values.copy() for values in self))


def _in_kernels(plain: Callable[..., Any]) -> Callable[[Any], Any]:
    """Have kernels call `plain` in place of the decorated function."""

    def decorate(function: Any) -> Any:
        overload(function, strict=False)(lambda *_: plain.py_func)  # type: ignore[attr-defined]
        return function

    return decorate


@kernel()
def _histogram(design: Design, values: np.ndarray, totals: np.ndarray, n_threads: int) -> None:
    add_histograms(design, values, 0, totals)


@_in_kernels(_histogram)
def histogram(design: Design, values: np.ndarray, totals: np.ndarray, n_threads: int) -> None:
    """Add each row's value to its cells."""

    def of_range(span: tuple[int, int]) -> np.ndarray:
        return design.histogram(values[slice(*span)], span[0])

    totals += sum(thread_map(of_range, row_ranges(design.n_rows), n_threads))


@kernel()
def _look_up(
    design: Design, tables: np.ndarray, shift: float, scores: np.ndarray, n_threads: int
) -> None:
    fill_scores(design, np.arange(len(design.slots)), tables, shift, 0, scores)


@_in_kernels(_look_up)
def look_up(
    design: Design, tables: np.ndarray, shift: float, scores: np.ndarray, n_threads: int
) -> None:
    """Write each row's sum of its cells' values and `shift`."""
    blocks = np.arange(design.n_blocks)

    def of_range(span: tuple[int, int]) -> None:
        for first in range(*span, ROWS_AT_ONCE):
            own = scores[first : min(first + ROWS_AT_ONCE, span[1])]
            fill_scores(design, blocks, tables, shift, first, own)

    thread_map(of_range, row_ranges(design.n_rows), n_threads)


@kernel(reorder=True)
def _derive(targets: Targets, state: State, n_threads: int) -> tuple[float, float]:
    loss, y, weights = targets
    return fill_joint_derivatives(loss, y, state.scores, weights, state.slopes, state.curvatures)


@_in_kernels(_derive)
def derive(targets: Targets, state: State, n_threads: int = 1) -> tuple[float, float]:
    """Write the rows' derivatives; return the summed loss and Pearson's χ²."""
    loss, y, weights = targets
    # Cox's rows depend on each other, and a range of several outputs is not contiguous.
    if loss[0] == COX or len(y) > 1 or len(spans := row_ranges(len(weights))) == 1:
        return fill_joint_derivatives(loss, y, state.scores, weights, *state[3:])

    def of_range(span: tuple[int, int]) -> tuple[float, float]:
        rows = slice(*span)
        scores, slopes, curvatures = (values[:, rows] for values in state[2:])
        return fill_joint_derivatives(loss, y[:, rows], scores, weights[rows], slopes, curvatures)

    total, pearson = np.sum(thread_map(of_range, spans, n_threads), axis=0)
    return total, pearson
