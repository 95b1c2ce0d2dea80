"""How large a fitted model is: in bytes, and in regions that a reader would have to go through."""

import pickle
from typing import Any

import cloudpickle
import numpy as np
from sklearn.dummy import DummyClassifier, DummyRegressor


class _ByteCounter:
    """A file that keeps nothing, since a forest for each of many labels may not fit twice."""

    total = 0

    def write(self, chunk: Any) -> None:
        self.total += memoryview(chunk).nbytes


def pickled_bytes(model: Any) -> float:
    counter = _ByteCounter()
    try:
        # Unlike pickle, cloudpickle can save a class that a plugin file defines.
        cloudpickle.dump(model, counter, pickle.DEFAULT_PROTOCOL)
    except (pickle.PicklingError, AttributeError, TypeError):
        return np.nan
    return counter.total


def count_regions(estimator: Any) -> float:
    """The pieces on which a model's terms are constant, or NaN for one that has no such pieces.

    They are a tree's leaves, and a step function's intervals, groups of levels and cells of
    pairs. A feature with no effect has none. Any estimator may give its own count, as `regions_`.
    """
    if hasattr(estimator, "regions_"):
        return float(estimator.regions_)
    if isinstance(estimator, DummyClassifier | DummyRegressor):
        return 1.0
    if hasattr(estimator, "effects"):
        return _table_regions(estimator.effects())
    if hasattr(estimator, "term_scores_"):
        return _ebm_regions(estimator)
    if hasattr(estimator, "term_tables"):
        if (tables := estimator.term_tables()) is None:
            return np.nan
        return float(max(sum(_cells(table, table.ndim) for table in tables), 1))
    if hasattr(estimator, "booster_"):
        return _lightgbm_leaves(estimator.booster_)
    if hasattr(estimator, "get_tree_leaf_counts"):
        return float(estimator.get_tree_leaf_counts().sum())
    if hasattr(estimator, "tree_"):
        return float(estimator.tree_.n_leaves)
    members = getattr(estimator, "members_", getattr(estimator, "estimators_", None))
    if members is None:
        return np.nan
    members = members.ravel() if isinstance(members, np.ndarray) else members
    return float(sum(map(count_regions, members)))


def _table_regions(effects: Any) -> float:
    keys = [name for name in ("class", "term") if name in effects]
    # Missing values have a line even where they only share another region's effect.
    is_shared = (effects["region"] == "(missing)") & effects.duplicated([*keys, "effect"])
    terms = effects[~is_shared].groupby(keys)["effect"]
    return float(max(terms.size()[terms.nunique() > 1].sum(), 1))


def _ebm_regions(ebm: Any) -> float:
    n_cells = sum(
        _cells(scores[(slice(1, -1),) * len(features)], len(features))  # ends: missing and unseen
        for features, scores in zip(ebm.term_features_, ebm.term_scores_, strict=True)
    )
    return float(max(np.size(ebm.intercept_) * n_cells, 1))


def _cells(table: np.ndarray, n_features: int) -> int:
    """Once equal neighbouring rows and columns are merged. A constant table has none."""
    sides = [
        1 + np.diff(np.moveaxis(table, axis, 0), axis=0).any(tuple(range(1, table.ndim))).sum()
        for axis in range(n_features)
    ]
    return int(np.prod(sides)) if np.prod(sides) > 1 else 0


def _lightgbm_leaves(booster: Any) -> float:
    """Of the trees that predict, which end at the best round."""
    n_rounds = booster.best_iteration or booster.current_iteration()
    n_splits = booster.feature_importance("split", iteration=n_rounds).sum()
    return float(n_splits + n_rounds * booster.num_model_per_iteration())
