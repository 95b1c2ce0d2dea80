"""A card is checked as its reader would: from the printed table, and from counts of the rows."""

import itertools
import json
import math
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmark_binarsity import (
    BinarsityClassifier,
    BinarsityClassifierCV,
    BinarsityRegressor,
    adjust,
    load_model,
    scorecard,
)
from benchmark_binarsity.models.base import fitted_model, set_fitted

pytestmark = pytest.mark.filterwarnings("ignore:special_values lists -7")
PAIRS = [("age", "job"), ("debts", "age")]
FAMILIES = {
    "pairs": BinarsityClassifier(
        alpha=0.002, interactions=PAIRS, interaction_alpha=0.001, special_values={"age": [20, -7]}
    ),
    "small": BinarsityClassifierCV(max_jumps=10, interactions=PAIRS, cv=2),
    "smooth": BinarsityClassifierCV(smooth=True, cv=2),
}


@pytest.fixture(scope="module")
def loans():
    rng, n = np.random.default_rng(0), 800
    X = pd.DataFrame(
        {
            "age": rng.integers(2, 7, n) * 10.0,
            "job": rng.choice(["clerk", "cook", "nurse", None], n),
            "debts": np.where(rng.random(n) < 0.1, np.nan, rng.integers(0, 4, n)),
            "grade": pd.Categorical(rng.choice(list("abd"), n), list("abcd"), ordered=True),
            "branch": 1,
        },
        index=np.arange(n)[::-1],
    )
    risk = (X.age < 35) * (1 + 1.5 * (X.job == "cook")) + (X.debts > 1) * (2 - X.age / 30)
    risk += 0.8 * (X.grade == "d") - 1.5
    return X, 1 * (rng.random(n) < 1 / (1 + np.exp(-risk))), rng.uniform(0.5, 3, n)


@pytest.fixture(scope="module", params=FAMILIES)
def model(request, loans):
    X, y, weights = loans
    return FAMILIES[request.param].fit(X, y, sample_weight=weights)


@pytest.fixture(scope="module")
def applicants(loans):
    """Some rows have values that training never saw."""
    X = loans[0].head(60).copy()
    X.iloc[::5, 0], X.iloc[::7, 1], X.iloc[::4, 2], X.iloc[::6, 3] = np.nan, "pilot", 0.6, "c"
    X.iloc[1::9, 0] = -7
    return X


def is_in(value, line, suffix=""):
    if value in line["codes" + suffix]:
        return value == line["special" + suffix]
    if pd.isna(value):
        return line["region" + suffix] == "(missing)"
    if isinstance(levels := line["levels" + suffix], tuple):
        return value in levels
    return not isinstance(value, str) and line["lower" + suffix] < value <= line["upper" + suffix]


def holds(row, line):
    is_pair = pd.notna(line.get("feature_2"))
    return is_in(row[line["feature"]], line) and (
        not is_pair or is_in(row[line["feature_2"]], line, "_2")
    )


def lines_of(table):
    """The lines below the base points, each with the special codes of its features."""
    codes = table.reindex(columns=["feature", "special"]).dropna().groupby("feature")["special"]
    codes = codes.agg(set).to_dict()
    return [
        line | {f"codes{s}": codes.get(line.get(f"feature{s}"), ()) for s in ("", "_2")}
        for line in table.iloc[1:].to_dict("records")
    ]


def by_hand(table, X):
    terms = [list(own) for _, own in itertools.groupby(lines_of(table), lambda line: line["term"])]
    totals = []
    for row in X.to_dict("records"):
        totals.append(table["points"][0])
        for lines in terms:
            (line,) = [line for line in lines if holds(row, line)] or [
                line for line in lines if line["region"] in ("(unseen)", "(any other)")
            ]
            totals[-1] += line["points"]
    return totals


def test_a_reader_of_the_table_gets_the_same_points(model, applicants):
    card = scorecard(model, points=500, odds=10, pdo=40)
    points = card.points(applicants)
    assert points.tolist() == by_hand(card.table, applicants)
    assert points.index.equals(applicants.index)
    assert points.dtype == card.table["points"].dtype == np.int64
    assert "branch" not in set(card.table["term"])


def test_points_are_the_scaled_odds_to_within_the_bound(model, loans):
    card, chances = scorecard(model, points=500, odds=10, pdo=40), model.predict_proba(loans[0])
    exact = 500 + 40 * np.log2(chances[:, 0] / chances[:, 1] / 10)
    error = np.abs(card.points(loans[0]) - exact).max()
    assert error - 1e-9 <= card.rounding_error <= card.table["term"].nunique() / 2


@pytest.mark.parametrize("against", [0, 1])
def test_evidence_is_that_of_the_weighted_rows(model, loans, against):
    X, y, weights = loans
    rows, is_event = X.to_dict("records"), np.asarray(y == against)
    for line in lines_of(scorecard(model, against=against).table):
        inside = np.array([holds(row, line) for row in rows])
        bad, good = weights[inside & is_event].sum(), weights[inside & ~is_event].sum()
        assert (line["count"], line["events"]) == pytest.approx((good + bad, bad))
        if good and bad:
            good, bad = good / weights[~is_event].sum(), bad / weights[is_event].sum()
            woe = math.log(good / bad)
            assert (line["woe"], line["iv"]) == pytest.approx((woe, (good - bad) * woe))
        else:
            assert np.isnan(line["woe"]) == (not inside.any())


def test_a_region_of_one_class_gets_half_a_row_of_each():
    X, y = pd.DataFrame({"x": [0] * 30 + [1] * 70}), [1] * 50 + [0] * 50
    table = scorecard(BinarsityClassifier().fit(X, y)).table
    assert table["woe"][1:3].tolist() == pytest.approx(np.log([0.5 / 30.5, 50 / 20]))
    assert table["iv"].sum() == pytest.approx(0.6 * np.log(61) + 0.6 * np.log(2.5))


def test_reasons_are_what_changing_the_row_would_gain(model, loans, applicants):
    card, X = scorecard(model), loans[0]
    pairs = [term.split(" × ") for term in model.contributions(X.head(1)) if " × " in term]

    def ordinary(name):
        return X[name][~X[name].isin((model.special_values or {}).get(name, []))].dropna().unique()

    def gain(names):
        values = itertools.product(*map(ordinary, names))
        changed = [applicants.assign(**dict(zip(names, each, strict=True))) for each in values]
        totals = card.points(pd.concat(changed).astype({"job": object, "grade": object}))
        best = totals.to_numpy().reshape(len(changed), -1).max(axis=0)
        return best - card.points(applicants).to_numpy()

    losses = {name: gain([name]).clip(min=0) for name in X}
    for first, second in pairs:
        losses[f"{first} × {second}"] = gain([first, second]) - losses[first] - losses[second]
    reasons = card.reasons(applicants, n=8)
    for k, row in enumerate(reasons.to_numpy()):
        costly = [(term, lost[k]) for term, lost in losses.items() if lost[k] > 0]
        costly.sort(key=lambda each: -each[1])
        assert list(zip(row[::2], row[1::2], strict=True))[: len(costly)] == costly
        assert pd.isna(row[2 * len(costly) :: 2]).all()
        assert not row[2 * len(costly) + 1 :: 2].any()
    assert card.reasons(applicants).equals(reasons.iloc[:, :8])


def test_a_lucky_code_is_no_reason_for_the_others_and_no_base():
    X = pd.DataFrame({"x": np.repeat([1, 2, -7, np.nan], [100, 200, 400, 300])})
    y = np.arange(1000) % 10 < np.repeat([8, 5, 1, 2], [100, 200, 400, 300])
    model = BinarsityClassifier(alpha=1e-6, special_values=[-7]).fit(X, y)
    lost = scorecard(model).reasons(X.drop_duplicates(), n=1)["points_lost_1"]
    assert lost.tolist() == pytest.approx([40, 0, 0, 0], abs=1) and not lost[1:].any()
    assert model.effects()["odds_ratio"].tolist() == pytest.approx([4, 1, 1 / 9, 1 / 4], rel=0.01)
    plain = BinarsityClassifier(alpha=1e-6).fit(X.replace(-7, np.nan), y)
    assert plain.effects().query("is_base")["region"].tolist() == ["(missing)"]
    # With no ordinary value, the codes are all that there is to compare with.
    model.fit(X[300:], y[300:])
    lost = scorecard(model).reasons(X[300:].drop_duplicates(), n=1)["points_lost_1"]
    assert lost.tolist() == pytest.approx([0, 20 * np.log2(9 / 4)], abs=1)
    assert model.effects().query("is_base")["region"].tolist() == ["(special -7)"]


def test_a_pairs_base_is_its_largest_ordinary_cell(loans):
    X, y = loans[0].assign(age=loans[0]["age"].mask(np.arange(800) % 4 > 0, -7)), loans[1]
    settings = {"interactions": [("debts", "age")], "interaction_alpha": 1e-4}
    table = BinarsityClassifier(special_values={"age": [-7]}, **settings).fit(X, y).effects()
    cells = table.dropna(subset="feature_2")
    assert cells.loc[cells["count"].idxmax(), "special_2"] == -7
    assert cells["is_base"].idxmax() == cells.dropna(subset=["lower", "lower_2"])["count"].idxmax()


def test_a_pair_is_the_reason_when_neither_feature_alone_would_help():
    X = pd.DataFrame(list(itertools.product([0, 1], [0, 1])) * 100, columns=["a", "b"])
    y = np.arange(400) < np.where(X.a & X.b, 40, 200)
    settings = {"alpha": 1e-6, "interactions": [("a", "b")], "interaction_alpha": 1e-6}
    reasons = scorecard(BinarsityClassifier(**settings).fit(X, y)).reasons(X.head(4), n=1)
    assert reasons["reason_1"].fillna("").tolist() == ["a × b", "a", "b", ""]
    assert reasons["points_lost_1"].tolist() == pytest.approx([20 * np.log2(9)] * 3 + [0], abs=2)


def test_words_as_labels_cannot_reverse_the_card_in_silence(loans):
    X, y, _ = loans
    model = BinarsityClassifier(alpha=0.003).fit(X, np.where(y, "Bad", "Good"))
    with pytest.warns(UserWarning, match="More points mean less of 'Good'"):
        scorecard(model)
    expected = scorecard(BinarsityClassifier(alpha=0.003).fit(X, y)).points(X)
    assert scorecard(model, against="Bad").points(X).equals(expected)
    saved = {"scorecard": {"points": 700, "odds": 50, "pdo": 20, "against": "Bad"}}
    set_fitted(model, replace(fitted_model(model), source=saved))
    assert scorecard(model).points(X).equals(expected + 100)
    assert scorecard(model, points=600).points(X).equals(expected)


def test_class_weights_change_no_evidence_and_are_pointed_out(loans):
    X, y = loans[0][["grade"]], loans[1]
    plain = scorecard(BinarsityClassifier(alpha=1e-6).fit(X, y)).table
    with pytest.warns(UserWarning, match="class_weight"):
        card = scorecard(BinarsityClassifier(alpha=1e-6, class_weight={1: 5}).fit(X, y))
    np.testing.assert_allclose(card.table["woe"], plain["woe"])


@pytest.mark.filterwarnings("error")
def test_a_rebalanced_card_stands_for_the_data_again(loans):
    X, y, _ = loans
    model = adjust(BinarsityClassifier(class_weight="balanced").fit(X, y), None, X, y)
    assert not scorecard(model).has_class_weight


def test_a_file_without_totals_has_points_but_no_evidence(loans, tmp_path):
    X, y, _ = loans
    model, path = BinarsityClassifier().fit(X, y), tmp_path / "model.json"
    model.save(path)
    content = json.loads(path.read_text(), object_hook=lambda d: (d.pop("totals", None), d)[1])
    path.write_text(json.dumps(content))
    table = scorecard(load_model(path)).table
    assert table["points"].equals(scorecard(model).table["points"])
    assert table[["woe", "iv"]].isna().all(axis=None)


def test_a_card_checks_columns_and_outlives_its_estimator(loans):
    X, y, _ = loans
    model = BinarsityClassifier().fit(X, y)
    card = scorecard(model)
    before = card.points(X)
    model.fit(X[["age"]], y)
    assert pickle.loads(pickle.dumps(card)).points(X).equals(before)
    with pytest.raises(ValueError, match="feature names"):
        card.points(X.iloc[:, ::-1])


def test_what_has_no_card_is_refused(loans):
    X, y, weights = loans
    for model, message in [
        (BinarsityRegressor().fit(X, y), "not a classifier"),
        (BinarsityClassifier().fit(X, X.grade), "has 3"),
        (BinarsityClassifier().fit(X, y, offset=weights), "offset"),
        (BinarsityClassifier(), "not fitted"),
    ]:
        with pytest.raises(ValueError, match=message):
            scorecard(model)
    model = BinarsityClassifier().fit(X, y)
    for name, value in [("pdo", 0), ("odds", -1), ("points", np.nan), ("pdo", "2"), ("against", 2)]:
        with pytest.raises(ValueError, match=f"{name} must be"):
            scorecard(model, **{name: value})
