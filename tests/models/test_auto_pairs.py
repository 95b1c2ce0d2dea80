"""interactions="auto", and the mean of the folds' smooth models."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import KFold, PredefinedSplit, TimeSeriesSplit

from benchmark_binarsity import BinarsityClassifierCV, BinarsityRegressorCV, load_model
from benchmark_binarsity.models.fitting.smooth import averaging

AUTO = {"smooth": True, "interactions": "auto"}


def pairs_of(model):
    return [term for term in model.term_importances().index if "×" in term]


def test_the_number_of_pairs_follows_the_data(rng):
    X = rng.integers(0, 3, (2500, 9)) - 1.0
    additive, noise = X.sum(axis=1), rng.standard_normal(2500)
    products = sum(X[:, a] * X[:, b] for a, b in combinations(range(8), 2))
    model = BinarsityRegressorCV(**AUTO)
    found = pairs_of(model.fit(X, additive + products + noise))
    assert set(found[:28]) == {f"x{a} × x{b}" for a, b in combinations(range(8), 2)}
    assert len(pairs_of(model.fit(X, additive + X[:, 0] * X[:, 1] + noise))) <= 3
    assert pairs_of(model.fit(X, additive + noise)) == []


def test_where_the_folds_have_the_same_bins_it_is_their_mean(rng, monkeypatch):
    monkeypatch.setattr(averaging, "NEGLIGIBLE", 0.0)
    X = pd.DataFrame({"a": rng.integers(0, 6, 900), "b": rng.choice(list("uvw"), 900)})
    y = X["a"] * (X["b"] == "v") + rng.standard_normal(900)
    folds, means = list(KFold(4).split(X)), []
    real = averaging.mean_outputs

    def recording(binned, whole, models, noise):
        of_folds = np.mean([each.scores(X)[:, 0] for each in models], axis=0)
        means.append((whole.scores(X)[:, 0] + of_folds) / 2)
        assert [each.counts[:6].sum() for each in [whole, *models]] == [900] + [675] * 4
        return real(binned, whole, models, noise)

    monkeypatch.setattr("benchmark_binarsity.models.fitting.smooth.family.mean_outputs", recording)
    model = BinarsityRegressorCV(cv=folds, **AUTO).fit(X, y)
    assert_allclose(model.predict(X), means[0] - means[0].mean() + y.mean(), atol=1e-8)
    assert pairs_of(model) == ["a × b"]
    BinarsityRegressorCV(cv=2, **AUTO).fit(X, y)  # halves are too small to stand for the rows
    assert len(means) == 1


def test_the_mean_keeps_constraints_and_codes_and_is_saved(customers, tmp_path):
    X, y = customers
    X = X.assign(age=X["age"].mask(X.index % 15 == 0, -1))
    options = {"monotonic_cst": {"joined": -1}, "special_values": {"age": [-1]}}
    model = BinarsityClassifierCV(**AUTO, **options).fit(X, y)
    table = model.effects()
    assert (table.query("term == 'joined'")["effect"].diff().dropna() <= 0).all()
    code = table.query("term == 'age' and special == -1").iloc[0]
    assert code["fitted"] == pytest.approx(code["observed"], abs=0.02)
    assert "age × o'clock" in pairs_of(model)
    model.save(tmp_path / "m.json")
    assert_array_equal(load_model(tmp_path / "m.json").predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize("options", [{}, {"max_jumps": "auto"}])
def test_the_other_families_take_it_too(options, rng):
    X = rng.random((1500, 4))
    y = 3 * ((X[:, 0] > 0.5) & (X[:, 2] > 0.5)) + rng.standard_normal(1500)
    assert pairs_of(BinarsityRegressorCV(interactions="auto", **options).fit(X, y))[0] == "x0 × x2"


@pytest.mark.parametrize("noise", [0, 1])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_mean_has_the_observed_totals(n_classes, noise, rng):
    X = rng.random((300, 3))
    y = np.digitize(6 * X[:, 0] + noise * rng.logistic(size=300), [2, 5][: n_classes - 1])
    chances = BinarsityClassifierCV(**AUTO).fit(X, y).predict_proba(X)
    assert_allclose(chances.sum(axis=0), np.bincount(y), rtol=1e-8)


@pytest.mark.parametrize("seed", range(6))
def test_a_pair_that_separates_the_classes_is_kept(seed):
    X = np.random.default_rng(seed).random((800, 6)) < 0.12
    y = np.where(X[:, 0], 2, X[:, 1] ^ X[:, 2])  # no sum of main effects gives an exclusive or
    model = BinarsityClassifierCV(**AUTO).fit(X, y)
    assert "x1 × x2" in pairs_of(model)
    assert_array_equal(model.predict(X), y)


def test_rows_of_zero_weight_change_nothing(rng):
    X, weights = rng.standard_normal((400, 3)), np.repeat([0.0, 1.0], [40, 360])
    y = X[:, 0] + X[:, 1] * X[:, 2] + rng.standard_normal(400) + 50 * (weights == 0)
    with_them, without = (
        BinarsityRegressorCV(cv=PredefinedSplit(np.arange(400)[rows] % 5), **AUTO)
        .fit(X[rows], y[rows], weights[rows])
        .predict(X)
        for rows in (slice(None), slice(40, None))
    )
    assert_allclose(with_them, without, atol=1e-6)


def test_another_word_is_refused():
    with pytest.raises(ValueError, match="interactions, unless it is 'auto' or a list"):
        BinarsityRegressorCV(interactions="all").fit(np.eye(10), np.arange(10))


def test_a_level_that_one_group_has_keeps_its_whole_effect(rng):
    groups = rng.integers(0, 50, 2000)
    y = np.linspace(-5, 5, 50)[groups] + 0.3 * rng.standard_normal(2000)
    model = BinarsityRegressorCV(**AUTO).fit(
        pd.DataFrame({"site": groups.astype(str)}), y, groups=groups
    )
    assert_allclose(model.predict(pd.DataFrame({"site": ["0", "49"]})), [-5, 5], atol=0.25)


@pytest.mark.parametrize("cv", [TimeSeriesSplit(3, test_size=100), KFold(5)])
def test_folds_in_the_order_of_time_lose_no_late_change(cv, rng):
    X = np.arange(1000.0)[:, None]
    y = 5 * (X[:, 0] >= 900) + 0.3 * rng.standard_normal(1000)
    predicted = BinarsityRegressorCV(cv=cv, **AUTO).fit(X, y).predict([[100], [950]])
    assert_allclose(predicted, [0, 5], atol=0.4)


def test_rows_that_no_fold_trains_on_enter_the_model(rng):
    y = rng.standard_normal(1000) + 3 * (np.arange(1000) >= 900) * (x := rng.integers(0, 2, 1000))
    model = BinarsityRegressorCV(cv=TimeSeriesSplit(3, test_size=100), alphas=[1.0], **AUTO)
    assert np.diff(model.fit(x[:, None], y).predict([[0], [1]])) == pytest.approx(
        y[x == 1].mean() - y[x == 0].mean(), abs=0.08
    )


@pytest.mark.parametrize("options", [{"cuts": {"a": [0.5]}}, {"special_values": [0]}])
def test_an_unshrunk_effect_with_one_event_is_that_of_one_fit(options):
    X = pd.DataFrame({"a": (np.arange(1000) >= 20) * (1.0 + np.arange(1000) % 2)})
    y = (np.arange(1000) % 3 == 0) & (X["a"] > 0) | (np.arange(1000) == 0)
    mean, one = (
        BinarsityClassifierCV(smooth=True, interactions=pairs, **options)
        .fit(X, y)
        .predict_proba(X[:1])
        for pairs in ("auto", 0)
    )
    assert_allclose(mean, one, atol=1e-3)


def test_the_mean_is_exactly_monotone_and_flat_where_its_models_are(rng):
    X = pd.DataFrame({"a": rng.standard_normal(3000).round(1)})
    y = X["a"].abs() + 0.5 * rng.standard_normal(3000)
    model = BinarsityRegressorCV(monotonic_cst={"a": 1}, **AUTO).fit(X, y, rng.random(3000))
    steps = np.diff(model.predict(pd.DataFrame({"a": np.arange(-40, 41) / 10})))
    assert ((steps == 0) | (steps > 1e-12)).all()


def test_a_rare_level_within_one_group_keeps_its_whole_effect(rng):
    X = pd.DataFrame({"a": rng.standard_normal(4000), "rare": np.arange(4000) < 6})
    y = X["a"] + 6 * X["rare"] + 0.1 * rng.standard_normal(4000)
    model = BinarsityRegressorCV(**AUTO).fit(X, y, groups=np.arange(4000) // 40)
    assert (model.predict(X) - X["a"])[:6].mean() == pytest.approx(6, abs=0.2)
