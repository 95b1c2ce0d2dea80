"""The one-hot matrix as an operator: products are table look-ups, transposes are histograms."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .jit import kernel
from .threads import row_ranges, thread_map

MAX_NARROW_SIZE = 256
# Rows handled at once: their scores and derivatives stay in the first-level cache.
TILE_ROWS = 1024


class Design(NamedTuple):
    """A block of bin codes for each feature. Block j has coefficients starts[j]:starts[j + 1]."""

    narrow: np.ndarray  # uint8, blocks × rows
    wide: np.ndarray  # for blocks with more than 256 codes: uint16, or uint32 if one needs it
    slots: np.ndarray  # block j is narrow[slots[j]], or wide[~slots[j]] if that is negative
    starts: np.ndarray

    @classmethod
    def empty(cls, sizes: Sequence[int] | np.ndarray, n_rows: int) -> "Design":
        is_wide = np.asarray(sizes) > MAX_NARROW_SIZE
        # A pass over many rows waits on memory, so it gains from shorter codes.
        wide_type = np.uint16 if np.max(sizes, initial=0) <= 2**16 else np.uint32
        return cls(
            np.empty((np.count_nonzero(~is_wide), n_rows), np.uint8),
            np.empty((np.count_nonzero(is_wide), n_rows), wide_type),
            np.where(is_wide, -is_wide.cumsum(dtype=int), np.cumsum(~is_wide) - 1),
            block_starts(sizes),
        )

    @classmethod
    def from_columns(cls, columns: Sequence[np.ndarray], sizes: Sequence[int]) -> "Design":
        design = cls.empty(sizes, len(columns[0]))
        for block, codes in enumerate(columns):
            design.column(block)[:] = codes
        return design

    @property
    def n_rows(self) -> int:
        return int(self.narrow.shape[1])

    @property
    def n_blocks(self) -> int:
        return len(self.slots)

    @property
    def n_coefs(self) -> int:
        return int(self.starts[-1])

    @property
    def sizes(self) -> np.ndarray:
        return self.starts[1:] - self.starts[:-1]

    def column(self, block: int) -> np.ndarray:
        slot = self.slots[block]
        return self.narrow[slot] if slot >= 0 else self.wide[~slot]

    def take(self, rows: np.ndarray) -> "Design":
        return self._replace(narrow=self.narrow.take(rows, 1), wide=self.wide.take(rows, 1))

    def one_hot(self) -> sparse.csr_matrix:
        """The matrix itself, for tools that need one."""
        columns = np.empty((self.n_rows, self.n_blocks), np.int32)
        for block in range(self.n_blocks):
            columns[:, block] = self.column(block) + self.starts[block]
        row_starts = np.arange(0, columns.size + 1, self.n_blocks)
        shape = self.n_rows, self.n_coefs
        return sparse.csr_matrix((np.ones(columns.size), columns.ravel(), row_starts), shape)

    def scores(self, coef: np.ndarray, intercept: float) -> np.ndarray:
        scores = np.empty(self.n_rows)
        _all_scores(self, coef, float(intercept), scores)
        return scores

    def histogram(self, values: np.ndarray, first: int = 0) -> np.ndarray:
        """The sum in each bin of the values of the rows from `first` on."""
        totals = np.zeros(self.n_coefs, np.result_type(values, float))
        for start in range(0, len(values), 16 * TILE_ROWS):
            add_histograms(self, values[start : start + 16 * TILE_ROWS], first + start, totals)
        return totals

    def counts(self, weights: np.ndarray | None, n_threads: int = 1) -> np.ndarray:
        def count(span: tuple[int, int]) -> np.ndarray:
            values = np.ones(span[1] - span[0]) if weights is None else weights[slice(*span)]
            return self.histogram(values, span[0])

        return np.sum(thread_map(count, row_ranges(self.n_rows), n_threads), axis=0)


def block_starts(sizes: Sequence[int] | np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(sizes)]).astype(np.int64)


def block_means(values: np.ndarray, weights: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Weighted means, which for a flat block are exactly its value."""
    first = values[starts[:-1]]
    centred = values - np.repeat(first, np.diff(starts))
    sums = np.add.reduceat(centred * weights, starts[:-1])
    return first + sums / np.add.reduceat(weights, starts[:-1])


@kernel()
def varying_blocks(starts: np.ndarray, coef: np.ndarray) -> tuple[np.ndarray, float]:
    """The blocks that need a look-up, and what the flat ones add to every score."""
    blocks = np.empty(len(starts) - 1, np.int64)
    n_varying, constant = 0, 0.0
    for block in range(len(starts) - 1):
        for k in range(starts[block] + 1, starts[block + 1]):
            if coef[k] != coef[k - 1]:
                blocks[n_varying] = block
                n_varying += 1
                break
        else:
            constant += coef[starts[block]]
    return blocks[:n_varying], constant


@kernel(inline=True)
def _four_narrow(slots: np.ndarray, a: int, b: int, c: int, d: int) -> bool:
    return slots[a] >= 0 and slots[b] >= 0 and slots[c] >= 0 and slots[d] >= 0


@kernel()
def fill_scores(
    design: Design,
    blocks: np.ndarray,
    coef: np.ndarray,
    intercept: float,
    first: int,
    scores: np.ndarray,
) -> None:
    """Scores of the rows from `first` on. Adding four blocks at once saves memory traffic."""
    narrow, wide, slots, starts = design
    n = len(scores)
    for i in range(n):
        scores[i] = intercept
    done = 0
    while done < len(blocks):
        a = blocks[done]
        table = coef[starts[a] :]
        if done + 4 <= len(blocks):
            b, c, d = blocks[done + 1], blocks[done + 2], blocks[done + 3]
            if _four_narrow(slots, a, b, c, d):
                codes_a, codes_b = narrow[slots[a], first:], narrow[slots[b], first:]
                codes_c, codes_d = narrow[slots[c], first:], narrow[slots[d], first:]
                bins_b, bins_c, bins_d = coef[starts[b] :], coef[starts[c] :], coef[starts[d] :]
                for i in range(n):
                    first_two = table[codes_a[i]] + bins_b[codes_b[i]]
                    scores[i] += first_two + (bins_c[codes_c[i]] + bins_d[codes_d[i]])
                done += 4
                continue
        if slots[a] >= 0:
            codes = narrow[slots[a], first:]
            for i in range(n):
                scores[i] += table[codes[i]]
        else:
            wide_codes = wide[~slots[a], first:]
            for i in range(n):
                scores[i] += table[wide_codes[i]]
        done += 1


@kernel()
def add_histograms(design: Design, values: np.ndarray, first: int, totals: np.ndarray) -> None:
    """Add the values of the rows from `first` on to their bins.

    It interleaves four blocks. With one, consecutive rows in the same bin would stall the
    processor, since each addition needs the result of the last.
    """
    narrow, wide, slots, starts = design
    n = len(values)
    a = 0
    while a < len(slots):
        bins = totals[starts[a] :]
        if a + 4 <= len(slots) and _four_narrow(slots, a, a + 1, a + 2, a + 3):
            codes_a, codes_b = narrow[slots[a], first:], narrow[slots[a + 1], first:]
            codes_c, codes_d = narrow[slots[a + 2], first:], narrow[slots[a + 3], first:]
            bins_b, bins_c = totals[starts[a + 1] :], totals[starts[a + 2] :]
            bins_d = totals[starts[a + 3] :]
            for i in range(n):
                value = values[i]
                bins[codes_a[i]] += value
                bins_b[codes_b[i]] += value
                bins_c[codes_c[i]] += value
                bins_d[codes_d[i]] += value
            a += 4
            continue
        if slots[a] >= 0:
            codes = narrow[slots[a], first:]
            for i in range(n):
                bins[codes[i]] += values[i]
        else:
            wide_codes = wide[~slots[a], first:]
            for i in range(n):
                bins[wide_codes[i]] += values[i]
        a += 1


@kernel()
def _all_scores(design: Design, coef: np.ndarray, intercept: float, scores: np.ndarray) -> None:
    blocks, constant = varying_blocks(design.starts, coef)
    for first in range(0, len(scores), TILE_ROWS):
        tile = scores[first : first + TILE_ROWS]
        fill_scores(design, blocks, coef, intercept + constant, first, tile)
