"""The t-boost solver beside the library itself, and its pacing against a made-up clock."""

import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from solving import fit, prepare, replayed, table

from benchmark_binarsity.data.dataset import Data
from benchmark_binarsity.plugins.budget import clock
from benchmark_binarsity.plugins.methods.table_boosting import TableBooster, _with_rounds
from benchmark_binarsity.plugins.tasks.model_size import count_regions

t_boost, polars = pytest.importorskip("t_boost"), pytest.importorskip("polars")
SOLVER = "prediction_t_boost"
pytestmark = pytest.mark.filterwarnings("ignore:t-boost converts")


def small(kind):
    data = table("count" if kind in ("gamma", "tweedie") else kind, 150)
    X = data.X.drop(columns="day").round(1)
    return replace(data, X=X, y=data.y + (kind == "gamma"), kind=kind)


@pytest.mark.parametrize(
    "kind", ["binary", "multiclass", "regression", "count", "gamma", "tweedie"]
)
def test_it_predicts_as_the_library_does(kind):
    data = small(kind)
    result, _ = fit(SOLVER, data, {"rounds": 20}, budget=1e-6)
    train = data.split(0)[0]
    X, new = (polars.from_pandas(each.X.astype({"town": "string"})) for each in (train, data))
    if data.has_classes:
        expected = t_boost.TBoostClassifier(20, n_jobs=1).fit(X, train.y).predict_proba(new)
    else:
        model = t_boost.TBoostRegressor(20, n_jobs=1, objective=data.family or "squared_error")
        rates = train.y / (1 if train.exposure is None else train.exposure)
        expected = model.fit(X, rates, sample_weight=train.exposure).predict(new)
    assert_allclose(result["model"].predict(data.X), expected, rtol=1e-5)


def test_with_no_budget_it_has_the_librarys_defaults_and_the_shared_seed_and_threads():
    data = small("binary")
    ours = TableBooster("binary", n_jobs=2, random_state=3).fit(data.X, data.y).model_
    assert ours.get_params() == t_boost.TBoostClassifier(seed=3, n_jobs=2).get_params()
    assert _with_rounds(np.inf) == {"n_trees": ours.n_trees, "learning_rate": ours.learning_rate}


def test_its_regions_are_the_cells_of_its_tables():
    X = pd.DataFrame({"age": np.arange(300) % 5, "idle": 1})
    assert count_regions(TableBooster("regression", 200, 0.3).fit(X, X["age"] ** 2)) == 5


@pytest.fixture
def now(monkeypatch):
    now = SimpleNamespace(seconds=0.0)
    monkeypatch.setattr(clock, "time", SimpleNamespace(process_time=lambda: now.seconds))
    return now


@pytest.mark.parametrize("needed", [100, 600, 3000])
@pytest.mark.parametrize("seconds", [3, 10, 30, 200])
def test_it_keeps_to_its_budget_and_says_when_that_cost_it(now, monkeypatch, seconds, needed):
    def timed_fit(self, X, y):
        """Early stopping ends it after `needed` rounds at the usual rate."""
        wanted = needed * 0.05 / self.learning_rate
        now.seconds += 0.5 + min(wanted, self.n_trees) / 100
        reason = "max_trees" if self.n_trees < wanted else "early_stopping"
        self.model_ = SimpleNamespace(stopping_reason_per_bag_=[reason])
        return self

    monkeypatch.setattr(TableBooster, "fit", timed_fit)
    monkeypatch.setattr(TableBooster, "predict", lambda self, X: np.zeros(len(X)))
    solver = prepare(SOLVER, small("regression"), budget=seconds)[1]
    solver.run_once(0)
    result = solver.get_result()
    is_whole = result["settings"]["learning_rate"] == 0.05 and (
        result["settings"]["n_trees"] >= needed
    )
    assert now.seconds <= 1.1 * seconds
    assert is_whole == (json.loads(result["limits"]) == [])
    assert is_whole or 0.5 + needed / 100 > seconds / 3


def test_a_fit_that_was_cut_short_is_replayed_exactly(now, monkeypatch):
    def slow_fit(self, X, y):
        now.seconds += self.n_trees / 25
        return usual_fit(self, X, y)

    usual_fit, data = TableBooster.fit, small("multiclass")
    monkeypatch.setattr(TableBooster, "fit", slow_fit)
    result, (row,) = fit(SOLVER, data, budget=2.5)
    assert "of 4,000 rounds" in row["note"]
    again = replayed(SOLVER, data, row, budget=2.5)["model"]
    assert_array_equal(again.predict(data.X), result["model"].predict(data.X))


def test_a_bad_number_of_rounds_is_refused():
    with pytest.raises(ValueError, match="rounds, unless it is 'budget'"):
        prepare(
            SOLVER,
            Data(pd.DataFrame({"x": range(30)}), np.arange(30.0), "regression"),
            {"rounds": 0},
        )
