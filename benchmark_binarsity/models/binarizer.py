"""The bins as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ..core.problem import check_weights
from .base import DEFAULT_BINS, TableEstimator, all_or_nothing
from .binning import Binning
from .regions import Region, describe


class Binarizer(TransformerMixin, TableEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """One-hot encode each feature's bins or levels, as a sparse matrix.

    A feature that had missing values in training ends with a column for them. Unseen levels,
    and missing values first met later, have no column: their block is all zeros.
    """

    def __init__(
        self,
        n_bins: int = DEFAULT_BINS,
        *,
        binning: str = "quantile",
        categorical_features: Any = None,
    ) -> None:
        self.n_bins = n_bins
        self.binning = binning
        self.categorical_features = categorical_features

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64"]
        return tags

    @all_or_nothing
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        table = self._read_for_fit(X)
        weights = check_weights(sample_weight, table.n_rows)
        if weights is not None:
            table, weights = table.take(np.flatnonzero(weights)), weights[weights > 0]
        self._binning = Binning.fit(table, weights, self.n_bins, self.binning, 1)
        self._counts = self._binning.encode(table).counts(weights)
        self.bin_edges_ = [None if f.has_levels else f.edges for f in self._binning.features]
        self.block_sizes_ = np.add.reduceat(self._counts > 0, self._binning.starts[:-1])
        self.counts_ = self._counts[self._counts > 0]
        return self

    def transform(self, X: Any) -> sparse.csr_matrix:
        return self._encode(X).one_hot()[:, self._counts > 0]

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self, "_binning")
        features = self._binning.features
        names = [f.name for f in features] if input_features is None else list(input_features)
        if len(names) != len(features):
            raise ValueError(f"input_features should have length equal to {len(features)}.")
        labels = [
            f"{name}: {describe(feature, Region(np.array([code])))}"
            for index, (name, feature) in enumerate(zip(names, features, strict=True))
            for code in np.flatnonzero(self._counts[self._binning.span(index)])
        ]
        return np.array(labels, dtype=object)
