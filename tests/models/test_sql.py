"""Each dialect on its own database, in a session whose time zone is not UTC."""

import os
import sqlite3

import duckdb
import numpy as np
import pandas as pd
import psycopg
import pytest
from numpy.testing import assert_allclose

from benchmark_binarsity import BinarsityClassifier, BinarsityRegressor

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
        sql = model.to_sql("t", dialect=None if is_standard else dialect)
        found = database.execute(f"SELECT {sql} FROM t ORDER BY number").fetchall()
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
