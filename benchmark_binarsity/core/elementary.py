"""exp and log1p as polynomials, since calls to the C library stop a loop from vectorising."""

import math
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from .jit import kernel

MAX_EXPONENT = 700.0
_LN2 = math.log(2)
_EXP_TERMS = tuple(1 / math.factorial(power) for power in range(12, -1, -1))
_ATANH_TERMS = tuple(2 / power for power in range(31, 0, -2))


@intrinsic
def _float_from_bits(typing_context: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(types.float64))

    return types.float64(types.int64), generate


@kernel(reorder=True, inline=True)
def exp(x: float) -> float:
    """e^x, with x clipped to ±700 so that it neither overflows nor vanishes."""
    x = min(max(x, -MAX_EXPONENT), MAX_EXPONENT)
    doublings = np.rint(x * (1 / _LN2))
    rest = x - doublings * _LN2
    series = 0.0
    for term in _EXP_TERMS:
        series = series * rest + term
    return series * _float_from_bits((np.int64(np.int32(doublings)) + 1023) << 52)


@kernel(reorder=True, inline=True)
def log1p(x: float) -> float:
    """log(1 + x) for x in [0, 1], as 2·atanh(x / (2 + x))."""
    ratio = x / (2 + x)
    square = ratio * ratio
    series = 0.0
    for term in _ATANH_TERMS:
        series = series * square + term
    return ratio * series
