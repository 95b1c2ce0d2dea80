"""Each dialect on its own database, in a session whose time zone is not UTC."""

import os
import sqlite3

import duckdb
import numpy as np
import pandas as pd
import psycopg
import pytest
from numpy.testing import assert_allclose

from benchmark_binarsity import (
    BinarsityClassifier,
    BinarsityRegressor,
    BinarsityRegressorCV,
    load_model,
)
from benchmark_binarsity.models.fitted import sql

ZONE = "America/New_York"
SQLITE_TYPES = {"TIMESTAMPTZ": "TEXT", "TIMESTAMP": "TEXT", "DATE": "TEXT", "INTERVAL": "REAL"}


def connect(dialect):
    if dialect == "sqlite":
        return sqlite3.connect(":memory:")
    if dialect == "postgresql" and not os.environ.get("BINARSITY_POSTGRES"):
        pytest.skip("BINARSITY_POSTGRES names no server")
    database = (
        duckdb.connect()
        if dialect == "duckdb"
        else psycopg.connect(os.environ["BINARSITY_POSTGRES"])
    )
    database.execute(f"SET TIME ZONE '{ZONE}'")
    return database


def as_stored(value, dialect):
    if value is None or value is pd.NaT or value is pd.NA:
        return None
    if isinstance(value, pd.Timestamp):
        return value.isoformat()  # with a T, and any offset
    if isinstance(value, pd.Timedelta):
        return value.total_seconds() if dialect == "sqlite" else value.to_pytimedelta()
    return value  # NaN stays NaN


@pytest.fixture(params=["sqlite", "duckdb", "postgresql"])
def scored(request):
    dialect, database = request.param, connect(request.param)

    def score(model, X, types, is_standard=False):
        types = [SQLITE_TYPES.get(each, each) if dialect == "sqlite" else each for each in types]
        names = ['"' + name.replace('"', '""') + '"' for name in X]
        columns = ", ".join(map(" ".join, zip(names, types, strict=True)))
        database.execute("DROP TABLE IF EXISTS t")
        database.execute(f"CREATE TEMPORARY TABLE t (number INTEGER, {columns})")
        marks = ", ".join(["%s" if dialect == "postgresql" else "?"] * (1 + len(types)))
        for row in X.astype(object).itertuples():
            database.execute(
                f"INSERT INTO t VALUES ({marks})", [as_stored(v, dialect) for v in row]
            )
        expression = model.to_sql("t", dialect=None if is_standard else dialect)
        found = database.execute(f"SELECT {expression} FROM t ORDER BY number").fetchall()
        assert is_standard or isinstance(found[0][0], float)
        return np.array(found, float)[:, 0]

    yield score
    database.close()


def test_every_kind_of_column_with_pairs_and_strangers(scored, customers):
    X, y = customers
    X = X.replace({"o'clock": {"é": "é\\' OR 1=1 --"}})
    model = BinarsityClassifier(interactions=6, interaction_alpha=2e-3).fit(X, y)
    X = X.head(150).astype({"age": float, "member": "boolean"})
    X.loc[:9, "o'clock"], X.loc[5:19, ["age", "joined", "member"]] = "unseen", None
    stored = X.astype({"o'clock": object, "grade": object})
    stored[["o'clock", "grade"]] = stored[["o'clock", "grade"]].where(X.notna(), None)
    types = ["DOUBLE PRECISION", "DOUBLE PRECISION", "TEXT", "BOOLEAN", "TIMESTAMP", "TEXT"]
    assert_allclose(scored(model, stored, types), model.decision_function(X), atol=1e-12)


def test_instants_do_not_move_with_the_sessions_time_zone(scored):
    X = pd.DataFrame({"at": pd.date_range("2024-03-09", periods=60, freq="h", tz="Asia/Tokyo")})
    cuts = {"at": list(X["at"][[7, 20, 41]])}  # rows lie exactly on them
    model = BinarsityRegressor(cuts=cuts).fit(X, np.arange(60))
    assert_allclose(scored(model, X, ["TIMESTAMPTZ"]), model.predict(X))


def test_days_and_durations(scored, rng):
    X = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=40)})
    X["wait"] = pd.to_timedelta(rng.permutation(40) * 7, "h")
    model = BinarsityRegressor(1e-3).fit(X, rng.standard_normal(40))
    stored = X.assign(day=X["day"].dt.strftime("%Y-%m-%d"))
    assert_allclose(scored(model, stored, ["DATE", "INTERVAL"]), model.predict(X))


@pytest.mark.parametrize("trained", [np.float32, np.float64])
@pytest.mark.parametrize("stored", ["REAL", "DOUBLE PRECISION"])
def test_levels_that_are_fractions_in_either_precision(scored, trained, stored):
    X = pd.DataFrame({"rate": [0.1, 0.2, 3.0, np.nan] * 5})
    model = BinarsityRegressor(1e-3, categorical_features=["rate"])
    model.fit(X.astype(trained), [1, 2, 4, 8] * 5)
    assert_allclose(scored(model, X, [stored]), model.predict(X))


@pytest.mark.parametrize(
    ("trained", "later", "types"),
    [
        (["1", "2", "3"], [1.0, 2.0, 3.0, 4.0], ["DOUBLE PRECISION", "REAL", "NUMERIC(5, 2)"]),
        (["1", "2", "3"], [1, 2, 3, 4], ["INTEGER"]),
        (["1.0", "2.5", "-3.0"], [1, 2.5, -3, np.nan], ["DOUBLE PRECISION", "NUMERIC(5, 2)"]),
        (["1.1", "v", "7"], ["1.10", "1.1", "7.0", "07", "V"], ["TEXT"]),
        ([1, 2, 10], ["1", "2.0", "10", "100"], ["TEXT"]),
        ([10**15, 10**16, 2], [1e15, 1e16, 2.0], ["DOUBLE PRECISION"]),
        ([1e-5, 0.1, 0], [1e-5, 0.1, -0.0], ["DOUBLE PRECISION", "REAL"]),
        ([True, False, True], [1, 0], ["INTEGER", "DOUBLE PRECISION"]),
        ([True, False, True], ["true", "FALSE", "1"], ["TEXT"]),
        ([1, 0, 1], [True, False], ["BOOLEAN"]),
        ([True, False, "unknown"], [True, False], ["BOOLEAN"]),
        (list(pd.date_range("2024-01-01", periods=3)), ["2024-01-02", "2024-02-01"], ["DATE"]),
    ],
)
def test_levels_match_across_types_as_in_python(scored, trained, later, types):
    model = BinarsityRegressor(1e-3, categorical_features=["v"])
    model.fit(pd.DataFrame({"v": [*trained, None] * 5}, dtype=object), [1, 2, 4, 8] * 5)
    X = pd.DataFrame({"v": [*later, None]}, dtype=object)
    for kind in types:
        rows = X.dropna() if "NUMERIC" in kind else X
        assert_allclose(scored(model, rows, [kind]), model.predict(rows), err_msg=kind)


@pytest.mark.parametrize("stored", ["BOOLEAN", "TEXT"])
def test_a_flag_that_was_learned_as_numbers(scored, stored):
    model = BinarsityRegressor(1e-3).fit(pd.DataFrame({"v": [1, 0] * 5}), [1, 4] * 5)
    X = pd.DataFrame({"v": [True, False, None] if stored == "BOOLEAN" else ["True", "0", None]})
    assert_allclose(
        scored(model, X.astype(object).where(X.notna(), None), [stored]), model.predict(X)
    )


@pytest.mark.parametrize("is_standard", [False, True])
@pytest.mark.parametrize("trained", [np.float32, np.float64])
def test_a_float32_on_a_given_cut_is_below_it(scored, trained, is_standard, tmp_path):
    X, y = pd.DataFrame({"ltv": np.arange(1, 21) / 10}), np.arange(20)
    BinarsityRegressor(cuts={"ltv": X["ltv"][:-1]}).fit(X.astype(trained), y).save(tmp_path / "m")
    model = load_model(tmp_path / "m")
    for dtype, kind in [(np.float32, "REAL"), (np.float64, "DOUBLE PRECISION")]:
        assert_allclose(model.predict(X.astype(dtype)), y, atol=0.01)
        assert_allclose(scored(model, X.astype(dtype), [kind], is_standard), y, atol=0.01)


@pytest.mark.parametrize("options", [{"smooth": True}, {"max_jumps": 12}])
@pytest.mark.parametrize("stored", ["REAL", "DOUBLE PRECISION"])
def test_special_values_alone_and_in_pairs(scored, options, stored, rng):
    X = pd.DataFrame({"a": rng.integers(0, 40, 600) * 1.0, "b": rng.integers(0, 2, 600) * 1.0})
    y = X["a"] / 10 + 3 * X["b"] * (X["a"] > 20)
    for first, code in enumerate([-8, 12, -99.9, np.nan]):
        X.loc[first::20, "a"], X.loc[first + 10 :: 20, "b"] = code, code
        y[first::10] = first * 5
    model = BinarsityRegressorCV(special_values=[-8, 12, -99.9], interactions=1, cv=2, **options)
    assert "a × b" in model.fit(X, y).term_importances()
    assert_allclose(scored(model, X[:40], [stored] * 2), model.predict(X[:40]), atol=1e-12)


def test_a_smooth_model_with_pairs_and_many_levels(scored, rng):
    X = pd.DataFrame(rng.normal(size=(600, 2)), columns=["a", "b"])
    X["town"], X["later"] = rng.choice(list('abcdefghijkl"\\é'), len(X)), np.nan
    y = X["a"] * (1 + X["b"]) + X["town"].map(ord) % 7 * (1 + X["a"]) + rng.normal(size=len(X))
    pairs = [("a", "b"), ("town", "a"), ("b", "later")]
    model = BinarsityRegressorCV(3, smooth=True, interactions=pairs, cv=2).fit(X, y)
    X = X.head(60).astype({"town": object}).assign(later="text")
    X.loc[:5, "a"], X.loc[4:7, "town"], X.loc[8:9, "town"] = np.nan, None, "unseen"
    X.loc[10:11, "b"] = -np.inf, np.inf
    types = ["DOUBLE PRECISION", "DOUBLE PRECISION", "TEXT", "TEXT"]
    assert_allclose(scored(model, X, types), model.predict(X), atol=1e-12)
    # PostgreSQL compiles each branch, so their number must not grow with the bins.
    assert model.to_sql(dialect="postgresql").count(" WHEN ") < 30 < len(model.effects()) / 10


def test_a_long_expression_says_what_to_set(monkeypatch):
    model = BinarsityRegressor(1e-3).fit([[0], [1], [2]], [0, 1, 2])
    assert "jit" not in model.to_sql()
    monkeypatch.setattr(sql, "MANY_BRANCHES", 1)
    assert "SET jit = off" in model.to_sql()
    assert "SET jit = off" in model.to_sql(dialect="postgresql")


@pytest.mark.parametrize("is_standard", [False, True])
@pytest.mark.parametrize("right", [False, True])
def test_bands_score_raw_values_as_well_as_their_labels(scored, is_standard, right):
    ages = pd.DataFrame({"age": np.arange(10, 70, 2.5)})
    X = pd.DataFrame({"age": pd.cut(ages["age"], [20, 30, 45.5, np.inf], right=right)})
    model = BinarsityRegressor(1e-3).fit(X, ages["age"])
    labels = X.astype(object).map(lambda band: None if pd.isna(band) else str(band)).astype(object)
    for stored, kind in [(ages, "DOUBLE PRECISION"), (labels.where(X.notna(), None), "TEXT")]:
        assert_allclose(scored(model, stored, [kind], is_standard), model.predict(X))


def test_an_unknown_dialect_is_refused():
    with pytest.raises(ValueError, match="dialect must be one of"):
        BinarsityRegressor().fit([[0], [1]], [0, 1]).to_sql(dialect="oracle")


@pytest.mark.parametrize("stored", ["TEXT", "INTEGER", "DOUBLE PRECISION", "NUMERIC(5, 2)"])
def test_standard_sql_finds_levels_of_digits_in_a_column_of_numbers(scored, stored):
    model = BinarsityRegressor(1e-3).fit(pd.DataFrame({"v": list("012") * 5}), [1, 2, 8] * 5)
    X = pd.DataFrame({"v": list("0123") if stored == "TEXT" else [0, 1, 2, 3]})
    assert_allclose(scored(model, X, [stored], is_standard=True), model.predict(X))


def test_standard_sql_finds_levels_of_digits_in_a_value_with_no_declared_type():
    model = BinarsityRegressor(1e-3).fit(pd.DataFrame({"v": list("012") * 5}), [1, 2, 8] * 5)
    query = f"SELECT {model.to_sql()} FROM (SELECT 2.0 AS v)"
    assert_allclose(connect("sqlite").execute(query).fetchone(), 8, atol=0.1)
