"""One probability model for each label."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from scipy import sparse, special
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.utils import _safe_indexing
from threadpoolctl import threadpool_limits

from ..core.threads import thread_map
from ..models.base import BinarsityEstimator
from ..models.search import CrossValidated
from ..models.targets import Classifying
from ..models.training import AdditiveFit, Binned, Rows, auto_alpha

_CHUNK_CELLS = 2_000_000


def default_estimator() -> LogisticRegression:
    return LogisticRegression(max_iter=1000)


class PerLabel:
    def __init__(self, estimator: Any, X: Any, Y: sparse.csr_array, n_jobs: int | None) -> None:
        if not hasattr(estimator, "predict_proba"):
            raise TypeError(
                f"{type(estimator).__name__} has no predict_proba: "
                "wrap it in CalibratedClassifierCV."
            )
        columns = Y.tocsc()
        self.shares = columns.sum(axis=0) / Y.shape[0]
        # A label that is always or never on has nothing to learn, and most estimators refuse it.
        self.varying = np.flatnonzero((self.shares > 0) & (self.shares < 1))

        def target(position: int) -> np.ndarray:
            return columns[:, [self.varying[position]]].toarray().ravel()

        self.shared, self.estimators = None, []
        if len(self.varying) and _can_share_bins(estimator):
            self.shared = clone(estimator).set_params(n_jobs=n_jobs or estimator.n_jobs)
            _fit_binning_once(self.shared, X, len(self.varying), target)
            return
        # One label is too small a job for BLAS's threads.
        with threadpool_limits(1, user_api="blas"):
            self.estimators = Parallel(effective_n_jobs(n_jobs or 1))(
                delayed(clone(estimator).fit)(X, target(k)) for k in range(len(self.varying))
            )

    def chunks(self, X: Any) -> Iterator[np.ndarray]:
        """The rows' probabilities, a bounded number at a time."""
        n_rows, step = X.shape[0], max(_CHUNK_CELLS // len(self.shares), 1)
        for start in range(0, max(n_rows, 1), step):
            rows = X if step >= n_rows else _safe_indexing(X, slice(start, start + step))
            proba = np.tile(self.shares, (rows.shape[0], 1))
            if self.shared is not None:
                proba[:, self.varying] = special.expit(self.shared._scores(rows))
            for label, estimator in zip(self.varying, self.estimators, strict=False):
                proba[:, label] = estimator.predict_proba(rows)[:, 1]
            yield proba


def _can_share_bins(estimator: Any) -> bool:
    """Class weights and scorers are about one label at a time."""
    is_binarsity = isinstance(estimator, Classifying)
    return is_binarsity and not estimator.class_weight and not getattr(estimator, "scoring", None)


def _fit_binning_once(model: BinarsityEstimator, X: Any, n_labels: int, target: Any) -> None:
    rows = Rows(model._read_for_fit(X), n_labels, target)
    if isinstance(model, CrossValidated) or model.alpha != "auto" or model.interactions:
        # The labels share one α. The splitter sees the rows alone: no class can stratify them.
        model._fit_rows(rows, X, np.zeros((rows.table.n_rows, 1)))
        return
    binned = Binned(rows, model._settings(rows.table))

    def fit_label(label: int) -> Any:
        return AdditiveFit(binned, label).fit(
            auto_alpha(binned, rows.noise_level(model._loss, label))
        )

    models = thread_map(fit_label, range(n_labels), model._n_threads)
    model._adopt(binned.binning, binned.counts, models)
