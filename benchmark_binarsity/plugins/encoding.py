"""Preprocessing for the methods that cannot take a table as it comes."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    OneHotEncoder,
    QuantileTransformer,
    StandardScaler,
)

ENCODINGS = ("raw", "native", "one-hot", "scaled", "ranks")
MAX_LEVELS = 64


def make_encoder(encoding: str, X: Any) -> Any:
    """An unfitted transformer. Only X's column types are looked at."""
    if encoding not in ENCODINGS:
        raise ValueError(f"encoding must be one of {ENCODINGS}, not {encoding!r}.")
    if encoding == "raw":
        return FunctionTransformer()
    if encoding == "native" or sparse.issparse(X):
        return FunctionTransformer(_plain_columns)
    is_category = np.zeros(X.shape[1], bool)
    if isinstance(X, pd.DataFrame):
        is_category = np.array([not _is_quantity(dtype) for dtype in X.dtypes])
    numbers: Any = "passthrough"
    if encoding != "one-hot":
        ranks = QuantileTransformer(n_quantiles=min(200, X.shape[0]), random_state=0)
        imputer = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
        numbers = make_pipeline(imputer, StandardScaler() if encoding == "scaled" else ranks)
    levels = OneHotEncoder(
        max_categories=MAX_LEVELS, handle_unknown="infrequent_if_exist", sparse_output=False
    )
    columns = [("numbers", numbers, ~is_category), ("levels", levels, is_category)]
    return make_pipeline(FunctionTransformer(_plain_columns), ColumnTransformer(columns))


def _is_quantity(dtype: Any) -> bool:
    return dtype.kind in "biufmM"


def _plain_columns(X: Any) -> Any:
    """Floats and categories, under names that no library objects to."""
    if not isinstance(X, pd.DataFrame):
        return X.astype(float, copy=False)

    def plain(column: pd.Series) -> pd.Series:
        if not _is_quantity(column.dtype):
            return column.astype("category")
        if column.dtype.kind in "mM":
            return (column.dt.as_unit("s").astype("int64") / 86_400).where(column.notna())
        return column.astype(float).clip(-1e30, 1e30)  # most libraries refuse infinity

    return pd.DataFrame({f"x{k}": plain(column) for k, (_, column) in enumerate(X.items())})
