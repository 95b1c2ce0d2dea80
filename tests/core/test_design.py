import numpy as np
import pytest
from numpy.testing import assert_array_equal

from benchmark_binarsity.core.design import Design


@pytest.mark.parametrize("size", [256, 257, 2**16, 2**16 + 1])
def test_the_last_code_fits_in_its_block(size):
    design = Design.from_columns([np.array([0, size - 1, size - 1])], [size])
    assert_array_equal(design.scores(np.arange(size, dtype=float), 0), [0, size - 1, size - 1])
    assert design.counts(None)[-1] == 2
