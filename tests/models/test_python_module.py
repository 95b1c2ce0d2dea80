"""The module that `to_python` writes scores each row as the library does."""

import ast
import json
import subprocess
import sys
import unicodedata
import warnings
from collections import defaultdict
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from benchmark_binarsity import (
    BinarsityClassifier,
    BinarsityClassifierCV,
    BinarsityRegressor,
    BinarsityRegressorCV,
    BinarsitySurvival,
    BinarsitySurvivalCV,
)
from benchmark_binarsity.core.losses import LOSSES
from benchmark_binarsity.models.base import fitted_model

CLOSE = {"rtol": 1e-12, "atol": 1e-12}
START = pd.Timestamp("2024-03-30", tz="Europe/Paris")
PAIRS = [("age", "town"), ("grade", "share")]
FAMILIES = {
    "steps": {"alphas": [0.003]},
    "pairs": {"alphas": [0.003], "interactions": PAIRS},
    "small": {"max_jumps": 14, "interactions": PAIRS[:1]},
    "smooth": {"alphas": [0.01], "smooth": True, "interactions": PAIRS[:1]},
}
TARGETS = [*(name for name in LOSSES if name != "softmax"), "classes"]
# A module depends on its loss only through the link, so Poisson stands for Gamma and Tweedie.
CASES = [
    (target, family)
    for target in TARGETS
    for family in FAMILIES
    if family == "steps" or target not in ("gamma", "tweedie")
]


def exported(model):
    exec(model.to_python(), names := {})
    return SimpleNamespace(**names)


def table(rng, n, is_new=False):
    """Every kind of column. New rows also have unseen levels, stand-ins and infinities."""
    grades = rng.choice([0, 2, 3] + [1, 4] * is_new, n)
    X = pd.DataFrame(
        {
            "age": pd.array(rng.choice([*range(18, 40), -8, -8, -8], n), "Int64"),
            "share": rng.choice([0.1, 0.3, 0.5, 0.7, 0.2] + [np.inf, -np.inf] * is_new, n).astype(
                "f4"
            ),
            "town": rng.choice(["Ayr", "Bath", "01"] + ["York"] * is_new, n),
            "code": pd.Categorical(rng.choice([1.5, 2, 7] + [9] * is_new, n)),
            "grade": pd.Categorical.from_codes(grades, list("edcba"), ordered=True),
            "member": pd.array(rng.random(n) < 0.5, "boolean"),
            "joined": START + pd.to_timedelta(rng.integers(0, 48, n), "h"),
            "wait": pd.to_timedelta(rng.integers(-5, 20, n) * 250, "ms"),
        }
    )
    return X.mask(rng.random(X.shape) < 0.08).assign(empty="text" if is_new else np.nan)


def signal(rng, X):
    flags = [X["age"] > 30, X["share"] > 0.4, X["town"] == "Ayr", X["code"] == 2, X["member"]]
    flags += [X["grade"] > "d", X["joined"] > START + timedelta(1), X["wait"] > timedelta(0, 2)]
    flags = np.array([flag.to_numpy(float, na_value=-1) for flag in flags])
    # The pairs are strong, so that every family keeps one even on so few rows.
    pairs = 5 * (flags[0] == flags[2]) + 2 * (flags[1] == flags[5])
    return rng.choice([-0.7, 0.7], 8) @ flags + pairs


def fit(rng, target, family):
    """The model, and whether it had an offset."""
    X = table(rng, n := 300)
    truth, extra = signal(rng, X), {}
    truth -= truth.mean()
    options = {"cv": 2, "n_bins": 6, "tol": 1e-2, "cuts": {"share": [0.3]}, **FAMILIES[family]}
    options["special_values"] = {"age": [-8, 25], "share": [0.2]}
    if target == "cox":
        times = rng.exponential(np.exp(-truth)).round(2) + 0.01
        y = pd.DataFrame({"event": times < 3, "time": times.clip(max=3)})
        return BinarsitySurvivalCV(**options).fit(X, y), False
    if target != "classes" and family in ("pairs", "small"):
        extra["offset"] = rng.normal(0, 0.1, n)
    if target in ("logistic", "classes"):
        y = np.digitize(truth + rng.logistic(size=n), [0] if target == "logistic" else [-1, 1])
        model = BinarsityClassifierCV(**options).fit(X, np.array(["b", "c", "a"])[y], **extra)
        return model, bool(extra)
    y = rng.poisson(np.exp(truth / 2)) + 0.5 * (target == "gamma")
    exposure = rng.uniform(0.5, 2, n) if LOSSES[target].has_log_link else None
    model = BinarsityRegressorCV(loss=LOSSES[target].regressor_name, **options)
    return model.fit(X, y, exposure=exposure, **extra), bool(extra)


@pytest.mark.parametrize(("target", "family"), CASES)
def test_every_family_and_loss_predicts_as_the_library_does(target, family):
    rng = np.random.default_rng(list(f"{target} {family}".encode()))
    model, has_offset = fit(rng, target, family)
    module, X = exported(model), table(rng, 100, is_new=True)
    rows, given = X.to_dict("records"), {"offset": 0.25} if has_offset else {}
    assert module.COLUMNS
    assert any(output.pairs for output in fitted_model(model).outputs) == (family != "steps")

    def results(function, *arguments):
        found = [function(row, *arguments, **given) for row in rows]
        if not isinstance(found[0], dict):
            return found
        return [[each[label] for label in model.classes_] for each in found]

    if target in ("logistic", "classes"):
        assert_allclose(results(module.score), model.decision_function(X, **given), **CLOSE)
        assert_allclose(results(module.predict_proba), model.predict_proba(X, **given), **CLOSE)
        assert results(module.predict) == model.predict(X, **given).tolist()
        return
    means = model.predict(X, **given)
    assert_allclose(results(module.predict), means, **CLOSE)
    has_log_link = target != "cox" and LOSSES[target].has_log_link
    assert_allclose(results(module.score), np.log(means) if has_log_link else means, **CLOSE)
    if has_log_link:
        totals = model.predict(X, np.full(len(X), 0.4), **given)
        assert_allclose(results(module.predict, 0.4), totals, **CLOSE)
    if target == "cox":
        for at in [0, *fitted_model(model).baseline.times[[0, 9]], 0.555, 3]:
            expected = model.predict_survival(X, at)[:, 0]
            assert_allclose(results(module.predict_survival, at), expected, **CLOSE)


DAYS = pd.to_datetime(["2024-01-01", "2024-01-02", "2024-01-03"])
FINE = DAYS.as_unit("ns") + pd.to_timedelta([0, 1000, 1001], "ns")
WAITS = pd.to_timedelta([-3600 * 10**9, 0, 1500, 500_000_000, 86_400 * 10**9], "ns")
COLUMNS = {
    "numbers": [-1, 0, 0.1, 0.3, 1, 2.5, 1e20],
    "special values": [-1, 0, 0.05, 0.1, 0.3, 1, 2.5],
    "only special values": [0.1, 1, 2],
    "dates": DAYS,
    "zoned dates": DAYS.tz_localize("Asia/Tokyo"),
    "durations": WAITS,
    "flags": [True, False],
    "words": ["yes", "no", "nan", ""],
    "codes": ["01", "1", "1.10"],
    "numbers as text": ["0", "1.0", "2.5", "0.1", "0.0001", "1e-05", "9007199254740993", "other"],
    "flags as text": ["True", "true", "FALSE"],
    "numeric levels": pd.Categorical([0, 1, 0.1, 2.5, 1e-5, 1234567.5, 1e20]),
    "float32 levels": pd.Categorical(np.float32([0.1, 0.3])),
    "long codes": pd.Categorical([2**53, 2**53 + 1]),
    "days as text": ["2024-01-01", "2024-01-02"],
    "dates as levels": pd.Categorical(FINE),
    "zoned levels": pd.Categorical(DAYS.tz_localize("Asia/Tokyo")),
    "durations as levels": pd.Categorical(WAITS),
    "times of day": [time(9), time(17, 30)],
    "bands": pd.cut([1, 5], [0, 2, 9]),
    "ranks": pd.Categorical([1, 3], [0, 1, 2, 3], ordered=True),
}
OPTIONS = {
    "numbers": {"cuts": {"x": [-0.5, 0.1, 0.3, 2]}},
    "special values": {"cuts": {"x": [0.1]}, "special_values": {"x": [0, 0.1, 1]}},
    "only special values": {"special_values": {"x": [0.1, 1, 2]}},
}
VALUES = [
    *[None, np.nan, np.float32("nan"), pd.NA, pd.NaT, np.datetime64("NaT", "s"), Decimal("NaN")],
    *[0, -0.0, 1, 2, 2.5, 0.1, 0.3, 0.05, 1e-4, 1e-5, 1e20, 2**53 + 1, 1234567.51, np.inf, -np.inf],
    *[True, False, np.True_, np.int8(1), np.uint64(2**53 + 1), Decimal("2.50"), Decimal(1)],
    *np.float32([0.1, 0.3, 1e-4, 1e-5, 2.5]),
    *["0", "-0.0", "1", "1.0", "01", "1.10", "2.5", "+2.50", "0.1", "1e20", " 1", "inf", "nan", ""],
    *["True", "TRUE", "false", "yes", "Yes", np.str_("no"), b"yes", "9007199254740993", "(0, 2]"],
    *["2024-01-01", "2024-01-02 00:00:00", "09:00:00", time(17, 30), pd.Interval(2, 9)],
    *[date(2024, 1, 2), datetime(2024, 1, 1, 12), datetime(2024, 1, 1, 12, 0, 0, 1)],
    *[datetime(2024, 1, 1, 15, tzinfo=UTC), pd.Period("2024-01-03"), np.datetime64("2024-01-02")],
    datetime(2024, 1, 2, tzinfo=timezone(timedelta(hours=9))),
    *[*FINE, *FINE.to_numpy(), *DAYS.tz_localize("Asia/Tokyo"), *WAITS, *WAITS.to_numpy()],
    *[timedelta(hours=-1), timedelta(seconds=0.5), np.timedelta64(1, "D"), [1], {"a": 1}],
]


def outcome(function, row):
    """The score and the warnings, or None for a refusal."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            score = np.ravel(function(row))[0]
        except (TypeError, ValueError):
            return None
    messages = [str(each.message) for each in caught]
    # The module refuses a number that is unlike every level, even where the library only warns.
    return None if any("counts as unseen" in text for text in messages) else (score, messages)


@pytest.mark.parametrize("kind", COLUMNS)
def test_each_value_is_scored_or_refused_as_the_library_does(kind):
    column = pd.Series(COLUMNS[kind])
    X = pd.DataFrame({"x": column.reindex([*range(len(column) + 1)] * 3)})
    model = BinarsityRegressor(alpha=1e-6, **OPTIONS.get(kind, {})).fit(X, np.sqrt(X.index + 1))
    score = exported(model).score
    assert len({score({"x": value}) for value in [*column, None]}) > min(len(column), 4)
    for value in VALUES:
        expected = outcome(lambda row: model.predict(pd.DataFrame([row])), {"x": value})
        if kind == "codes" and isinstance(value, Decimal) and value == 1:
            expected = None  # It could be "01" or "1". The library refuses only the other types.
        assert outcome(score, {"x": value}) == expected, repr(value)


@pytest.fixture(scope="module")
def tariff():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({101: rng.integers(18, 80, 200), 102: rng.choice(["a", "b"], 200), 103: 1.0})
    y = rng.poisson(1 + 2 * (X[101] > 50) + 2 * (X[102] == "a"))
    return BinarsityRegressor(loss="poisson").fit(X, y, offset=np.zeros(200))


def test_a_row_needs_the_columns_in_use_under_their_names_as_text(tariff):
    score = exported(tariff).score
    expected = np.log(tariff.predict(pd.DataFrame({101: [60], 102: "a", 103: 1.0}), offset=0))
    for row in [{101: 60, 102: "a"}, {"102": "a", "id": 7, "101": 60}]:
        assert_allclose(score(row, offset=0), expected, **CLOSE)


@pytest.mark.parametrize(
    ("row", "options", "error", "message"),
    [
        ({"101": 60}, {}, KeyError, "no column '102'"),
        (defaultdict(float, {"102": "a"}), {}, KeyError, "no column '101'"),
        ([60, "a"], {}, TypeError, "must be a dict, not list"),
        ({"101": "60", "102": "a"}, {}, TypeError, "'101' takes a number, but holds the text '60'"),
        ({"101": np.ones(1), "102": "a"}, {}, TypeError, "'101' takes a number"),
        ({"101": 60, "102": 1}, {}, TypeError, "'102' had levels such as 'a'.* int 1"),
        ({"101": 60, "102": ["a"]}, {}, TypeError, "'102' takes one level"),
        ({"101": 60, "102": "a"}, {"offset": None}, ValueError, "fitted with an offset"),
        ({"101": 60, "102": "a"}, {"offset": np.nan}, ValueError, "offset must be a finite"),
        ({"101": 60, "102": "a"}, {"exposure": -1}, ValueError, "exposure cannot be negative"),
        ({"101": 60, "102": "a"}, {"exposure": np.nan}, ValueError, "exposure cannot be negative"),
    ],
)
def test_bad_input_gets_an_error_that_names_its_cause(tariff, row, options, error, message):
    with pytest.raises(error, match=message):
        exported(tariff).predict(row, **{"offset": 0} | options)


def test_a_model_with_no_terms_gives_survival_only_within_its_follow_up():
    y = pd.DataFrame({"event": [True, True, False] * 5, "time": np.linspace(1, 10, 15)})
    model = BinarsitySurvival().fit(X := np.zeros((15, 1)), y)
    survival = exported(model).predict_survival
    assert_allclose(survival({}, 10), model.predict_survival(X, 10)[0], **CLOSE)
    for at in (-1, 10.5, np.nan):
        with pytest.raises(ValueError, match="between 0 and the follow-up, 10"):
            survival({}, at)


ODD_TEXT = [
    "# -*- coding: utf-7 -*-",
    "'''\"\"\"\nraise SystemExit(3)\n#",
    'it\'s "so"\\',
    "\r\x0c\x1a\x85\u2028 {0} %s \\N{DASH}",
    "\u202eright\u2066 to left\u200f",
    "é 漢 🙂 " * 30,
]


def test_users_text_stays_text_and_the_module_runs_with_no_packages(tmp_path, rng):
    X = pd.DataFrame({name: rng.choice(ODD_TEXT, 300) for name in ODD_TEXT})
    y = X[ODD_TEXT[0]].where(rng.random(300) < 0.5, X[ODD_TEXT[1]])
    model = BinarsityClassifier(alpha=0.002, interactions=[tuple(ODD_TEXT[1:3])]).fit(X, y)
    source = model.to_python()
    assert {each for each in source if unicodedata.category(each)[0] in "CZ"} == {" ", "\n"}
    texts = {node.value for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Constant)}
    assert set(ODD_TEXT) <= texts
    (tmp_path / "model.py").write_bytes(source.encode())
    program = (
        "import json, runpy, sys; score = runpy.run_path('model.py')['score'];"
        "print(json.dumps([score(row) for row in json.load(sys.stdin)]))"
    )
    printed = subprocess.check_output(
        [sys.executable, "-I", "-S", "-c", program],
        input=json.dumps(X.to_dict("records")).encode(),
        cwd=tmp_path,
    )
    scores = pd.DataFrame(json.loads(printed))
    assert list(scores) == list(model.classes_)
    assert_allclose(scores, model.decision_function(X), **CLOSE)


@pytest.mark.parametrize("labels", [[False, True], [3, 10, 2**60], [1.0, 2.0, 5.0]])
def test_classes_keep_their_type(labels):
    X = pd.DataFrame({"x": np.arange(60) % len(labels)})
    predict = exported(BinarsityClassifier().fit(X, np.array(labels)[X["x"]])).predict
    assert [repr(predict({"x": x})) for x in range(len(labels))] == list(map(repr, labels))
