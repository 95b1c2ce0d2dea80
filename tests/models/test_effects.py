from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from benchmark_binarsity import (
    BinarsityClassifier,
    BinarsityClassifierCV,
    BinarsityRegressor,
    load_model,
)


@pytest.fixture
def X(rng, monkeypatch):
    monkeypatch.setattr("benchmark_binarsity.models.fitting.totals.ROWS_AT_ONCE", 400)
    X = pd.DataFrame({"age": rng.integers(0, 6, 900), "area": rng.choice(list("abc"), 900)})
    return X.assign(age=X["age"].mask(rng.random(900) < 0.1))


def rows_of(line, X):
    inside = pd.Series(True, X.index)
    for suffix in ("", "_2"):
        if isinstance(name := line.get("feature" + suffix), str):
            if line["region" + suffix] == "(missing)":
                inside &= X[name].isna()
            elif levels := line["levels" + suffix]:
                inside &= X[name].isin(levels)
            else:
                inside &= X[name].between(line["lower" + suffix], line["upper" + suffix], "right")
    return inside.to_numpy()


def test_a_tariff_is_its_base_times_its_relativities(X, rng):
    exposure, weights = rng.uniform(0.1, 2, 900), rng.integers(0, 3, 900)
    y = rng.poisson(exposure * (1 + (X["age"] > 2) * (1 + 3 * (X["area"] == "a"))))
    model = BinarsityRegressor(loss="poisson", interactions=1).fit(X, y, weights, exposure)
    table = model.effects()
    rates, fitted = np.full(900, table.attrs["base"]), model.predict(X, exposure)
    assert table["term"].nunique() == 3
    for line in table.to_dict("records"):
        inside = rows_of(line, X)
        rates[inside] *= line["relativity"]
        size = weights[inside] @ exposure[inside]
        assert line["exposure"] == pytest.approx(size)
        assert line["observed"] == pytest.approx(weights[inside] @ y[inside] / size)
        assert line["fitted"] == pytest.approx(weights[inside] @ fitted[inside] / size)
    assert_allclose(rates, model.predict(X))
    bases = table[table["is_base"]].set_index("term")
    assert bases["exposure"].sort_index().equals(table.groupby("term")["exposure"].max())
    assert (bases["relativity"] == 1).all()
    assert "add LN(exposure)" in model.to_sql()


def test_with_no_penalty_one_features_odds_ratios_are_those_of_its_counts(X, rng):
    y = rng.random(900) < X["area"].map({"a": 0.2, "b": 0.5, "c": 0.7})
    table = BinarsityClassifier(0, tol=1e-9).fit(X[["area"]], y).effects().set_index("region")
    odds = y.groupby(X["area"]).mean() / (~y).groupby(X["area"]).mean()
    assert_allclose(table["odds_ratio"], (odds / odds[X["area"].mode()[0]])[table.index])
    assert "exposure" not in table


@pytest.mark.parametrize(("smooth", "column"), [(False, "odds_ratio"), (True, "difference")])
def test_each_classs_fitted_share_is_its_mean_probability(smooth, column, X, rng):
    y = (X["age"].fillna(0).astype(int) + rng.integers(0, 2, 900)) % 3
    model = BinarsityClassifierCV(cv=2, smooth=smooth).fit(X, y)
    table, proba = model.effects(), model.predict_proba(X)
    assert table.columns[-1] == column
    assert list(table.attrs["base"]) == [0, 1, 2]
    for line in table.to_dict("records"):
        inside = rows_of(line, X)
        assert line["fitted"] == pytest.approx(proba[inside, line["class"]].mean())
        assert line["observed"] == pytest.approx((y[inside] == line["class"]).mean())


def test_a_file_with_no_totals_still_has_its_ratios(tmp_path):
    model = load_model(Path(__file__).with_name("version-1.json"))
    table = model.effects()
    assert table[["observed", "fitted"]].isna().all(axis=None)
    assert (table.loc[table["is_base"], "odds_ratio"] == 1).all()
    model.save(tmp_path / "again.json")
    assert load_model(tmp_path / "again.json").effects().equals(table)
