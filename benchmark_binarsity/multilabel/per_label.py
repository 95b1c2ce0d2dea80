"""One probability model for each label."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from scipy import sparse, special
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.utils import _safe_indexing

from ..core.losses import Logistic
from ..core.threads import one_blas_thread, thread_map
from ..models import parameters
from ..models.base import checked_input, fitted_model, set_fitted
from ..models.fitted.model import FittedModel
from ..models.fitted.output import Output
from ..models.fitting.rows import Rows
from ..models.fitting.steps import auto_alpha
from ..models.fitting.totals import with_totals
from ..models.fitting.training import AdditiveFit, Binned
from ..models.predicting import Classifier
from ..models.training import train

CHUNK_CELLS = 2_000_000
# With more labels × bins than this, only the effects that are not zero are kept.
MAX_DENSE_EFFECTS = 2_000_000
# Log-odds whose probability is exactly 0 or 1, and which JSON and SQL can still write.
_CERTAIN = 750.0
_OFF_AND_ON = np.array([0, 1], np.int8)


class SparseOutput(Output):
    """Stores only the effects that are not zero, and fills in the others when asked."""

    @property
    def effects(self) -> np.ndarray:
        return vars(self)["stored"].toarray()[0]

    @effects.setter
    def effects(self, values: np.ndarray) -> None:
        vars(self)["stored"] = sparse.csr_array(values[None])


def default_estimator() -> LogisticRegression:
    return LogisticRegression(max_iter=1000)


def fit_labels(estimator: Any, X: Any, Y: sparse.csr_array, n_jobs: int | None) -> list[Any]:
    """A fitted estimator for each label. One that is always or never on gets a constant."""
    if not hasattr(estimator, "predict_proba"):
        raise TypeError(
            f"{type(estimator).__name__} has no predict_proba: wrap it in CalibratedClassifierCV."
        )
    columns = Y.tocsc()
    shares = columns.sum(axis=0) / Y.shape[0]
    varying = np.flatnonzero((shares > 0) & (shares < 1))

    def target(position: int) -> np.ndarray:
        return columns[:, [varying[position]]].toarray().ravel()

    if len(varying) and _can_share_bins(estimator):
        shell = clone(estimator).set_params(n_jobs=n_jobs or estimator.n_jobs)
        fitted = _fit_binning_once(shell, X, len(varying), target)
    else:
        # Some steps of a pipeline, such as TargetEncoder, cannot take one-byte integers.
        with one_blas_thread():
            fitted = Parallel(effective_n_jobs(n_jobs or 1))(
                delayed(clone(estimator).fit)(X, target(k).astype(int)) for k in range(len(varying))
            )
    return with_constants(fitted, varying, shares)


def with_constants(fitted: list[Any], varying: np.ndarray, shares: np.ndarray) -> list[Any]:
    by_label = dict(zip(varying, fitted, strict=True))
    like = fitted[0] if fitted else None
    return [by_label[k] if k in by_label else _constant(like, s) for k, s in enumerate(shares)]


def _constant(like: Any, share: float) -> Any:
    if not isinstance(like, Classifier):
        return DummyClassifier().fit(np.zeros((2, 1)), _OFF_AND_ON, [1 - share, share])
    model = fitted_model(like)
    output = type(model.outputs[0])(_CERTAIN if share else -_CERTAIN, np.zeros(len(model.counts)))
    return set_fitted(copy.copy(like), replace(model, outputs=(output,)))


def row_chunks(X: Any, n_labels: int) -> Iterator[Any]:
    """The rows, so many at a time that their probabilities take a bounded memory."""
    n_rows, step = X.shape[0], max(CHUNK_CELLS // n_labels, 1)
    for start in range(0, max(n_rows, 1), step):
        yield X if step >= n_rows else _safe_indexing(X, slice(start, start + step))


def probabilities(estimators: list[Any], X: Any) -> Iterator[np.ndarray]:
    """Rows × labels, a bounded number of rows at a time."""
    first, joint = estimators[0], _joint_model(estimators)
    for rows in row_chunks(X, len(estimators)):
        if joint is None:
            yield np.column_stack([each.predict_proba(rows)[:, 1] for each in estimators])
        else:
            yield special.expit(
                joint.scores(checked_input(first, rows), parameters.n_threads(first))
            )


def _joint_model(estimators: list[Any]) -> FittedModel | None:
    """All the labels as one model, if they share their bins, so that rows are encoded once."""
    if not all(isinstance(each, Classifier) for each in estimators):
        return None
    models = [fitted_model(each) for each in estimators]
    if any(model.binning is not models[0].binning for model in models):
        return None
    return replace(models[0], outputs=tuple(model.outputs[0] for model in models))


def _can_share_bins(estimator: Any) -> bool:
    """Class weights, scorers and a smooth part's strengths are about one label at a time."""
    own = (getattr(estimator, name, None) for name in ("class_weight", "scoring", "smooth"))
    return isinstance(estimator, Classifier) and not any(own)


def _fit_binning_once(shell: Any, X: Any, n_labels: int, target: Callable[[int], Any]) -> list[Any]:
    table = parameters.read_for_fit(shell, X)
    # With no classes, the splitter sees the rows alone: no one label could stratify them.
    rows = Rows(table, Logistic(), n_labels, target, np.zeros((table.n_rows, 1)))
    if getattr(shell, "alpha", None) != "auto" or shell.interactions:
        training = train(shell, rows)  # the labels share one α
        return one_for_each_output(shell, training.model, training.results)
    binned = Binned(rows, parameters.fit_settings(shell, rows))

    is_large = n_labels * binned.binning.starts[-1] > MAX_DENSE_EFFECTS

    def fit_label(label: int) -> tuple[Output, float]:
        alpha = auto_alpha(binned, rows.noise_level([label]))
        output = AdditiveFit(binned, label).fit(alpha)
        return SparseOutput(**vars(output)) if is_large else output, alpha

    outputs, alphas = zip(
        *thread_map(fit_label, range(n_labels), binned.settings.n_threads), strict=True
    )
    model = binned.model(outputs)
    if not is_large:  # The totals are three more numbers for each label and bin, and never zero.
        model = with_totals(model, binned.rows, binned.codes)
    return [
        one_for_each_output(shell, replace(model, outputs=(output,), alpha=alpha))[0]
        for output, alpha in zip(model.outputs, alphas, strict=True)
    ]


def one_for_each_output(shell: Any, model: FittedModel, paths: Any = None) -> list[Any]:
    return [
        set_fitted(copy.copy(shell), replace(model, outputs=(output,), classes=_OFF_AND_ON), paths)
        for output in model.outputs
    ]


class PerLabel:
    """How the first release pickled the labels' estimators. It exists only to read those."""

    def upgraded(self) -> list[Any]:
        old = vars(self)
        shared, fitted = old["shared"], old["estimators"]
        if shared is not None:
            fitted = one_for_each_output(shared, fitted_model(shared))
        return with_constants(fitted, old["varying"], old["shares"])
