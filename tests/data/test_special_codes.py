import numpy as np
import pandas as pd
import pytest

from benchmark_binarsity.data.special_codes import find_special_codes


@pytest.mark.parametrize(
    ("ordinary", "codes"),
    [
        (range(8), [-9]),
        (range(80), [-9, -8, -7]),
        (range(1, 300), [-1]),
        (range(12), [96, 98]),
        (np.linspace(-30, 30, 200), [-999.9]),
        (range(-500, 0), [365243]),
        (range(18, 90), [-2, 999]),
    ],
)
def test_codes_are_found(ordinary, codes, rng):
    values = np.concatenate([rng.choice(ordinary, 1000), np.repeat(codes, 30), [np.nan, np.inf]])
    assert find_special_codes(pd.DataFrame({"x": values, "text": "-9"})) == {"x": codes}


def test_ordinary_columns_raise_no_alarm(rng):
    n = 2000
    X = pd.DataFrame(
        {
            "rating": rng.integers(-1, 2, n),
            "months late": rng.integers(-2, 9, n),
            "by fives": 5 * rng.integers(-2, 30, n),
            "change": rng.poisson(3, n) ** 2 - 1 + rng.poisson(2, n),
            "heavy tail": rng.pareto(0.7, n).round(),
            "one outlier": np.append(rng.integers(0, 9, n - 1), 999),
            "none or much": np.where(rng.random(n) < 0.5, 0, rng.integers(1900, 2000, n)),
            "capped": rng.integers(0, 150, n).clip(max=99),
            "empty": np.nan,
        }
    )
    assert find_special_codes(X) == {}


def test_a_code_is_found_in_any_type_of_number(rng):
    values = pd.Series([*rng.integers(0, 20, 500), 99, 99, 99, None])
    X = pd.DataFrame({kind: values.astype(kind) for kind in ("UInt8", "Int64", "float32")})
    X["float32"] = values.replace(99, 99.9).astype("float32")
    assert find_special_codes(X) == {"UInt8": [99], "Int64": [99], "float32": [99.9]}
