"""Effects set by hand, the refit around them, and rebalancing."""

import json
import pickle
from dataclasses import replace

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special
from sklearn.metrics import log_loss, mean_tweedie_deviance

from benchmark_binarsity import (
    BinarsityClassifier,
    BinarsityClassifierCV,
    BinarsityRegressor,
    BinarsityRegressorCV,
    BinarsitySurvival,
    adjust,
    cut_stability,
    cut_tests,
    effect_intervals,
    load_model,
    review,
)
from benchmark_binarsity.models.base import fitted_model, set_fitted
from benchmark_binarsity.models.fitted.output import PairEffect

N = 1500
CUTS = {"age": [25, 40, 60], "power": [3, 6]}


def policies(seed):
    rng = np.random.default_rng(seed)
    age = rng.integers(18, 80, N)
    X = pd.DataFrame(
        {
            "age": age,
            "power": np.clip(9 - age // 10 + rng.integers(-3, 4, N), 1, 9),
            "area": rng.choice(list("abcde"), N, p=[0.3, 0.25, 0.2, 0.15, 0.1]),
            "miles": np.where(rng.random(N) < 0.15, np.nan, rng.integers(0, 4, N)),
        }
    )
    score = 0.7 * (age <= 25) + 0.3 * (age <= 40) + 0.08 * X["power"] + 0.6 * (X["area"] == "e")
    score = (score + 0.5 * X["miles"].isna()).to_numpy()
    return X, score, rng.uniform(0.2, 1, N), rng


X, SCORE, YEARS, RNG = policies(0)
CLAIMS = RNG.poisson(np.exp(SCORE) * YEARS)
COSTS = RNG.gamma(2, np.exp(SCORE))
WEIGHTS = RNG.uniform(0, 2, N) * (RNG.random(N) > 0.05)
IS_BAD = RNG.random(N) < special.expit(SCORE - 1.5)
GRADES = np.array(["low", "mid", "top"])[np.digitize(SCORE + RNG.normal(0, 0.5, N), [0.5, 1.3])]
TIMES = np.column_stack([RNG.random(N) < 0.8, RNG.exponential(np.exp(-SCORE))])
SMALL = {"max_jumps": 6, "cv": 2, "n_bins": 16}
SMOOTH = {"smooth": True, "cv": 2, "alphas": [1.0], "n_bins": 16}
CASES = {
    "gamma": (BinarsityRegressor(loss="gamma"), COSTS, {"sample_weight": WEIGHTS}),
    "tweedie": (BinarsityRegressor(loss="tweedie"), COSTS * CLAIMS, {"exposure": YEARS}),
    "binary": (BinarsityClassifier(class_weight="balanced"), IS_BAD, {"offset": YEARS}),
    "classes": (BinarsityClassifier(), GRADES, {"sample_weight": WEIGHTS}),
    "softmax": (BinarsityClassifierCV(**SMOOTH), GRADES, {}),
    "small": (BinarsityRegressorCV(loss="poisson", **SMALL), CLAIMS, {}),
    "pairs": (
        BinarsityRegressor(interactions=[("power", "miles")], interaction_alpha=0.002),
        COSTS,
        {},
    ),
    "survival": (BinarsitySurvival(), TIMES, {}),
}


@pytest.fixture(scope="module", params=CASES)
def case(request):
    estimator, y, arguments = CASES[request.param]
    return estimator.fit(X, y, **arguments), y, arguments


@pytest.fixture(scope="module")
def tariff():
    model = BinarsityRegressor(loss="poisson", cuts=CUTS, alpha=0.02, tol=1e-12)
    return model.fit(X, CLAIMS, exposure=YEARS)


def adjusted(model, changes, **options):
    return adjust(model, changes, X, CLAIMS, exposure=YEARS, **options)


def lines(model, term, column="relativity"):
    return model.effects().query("term == @term").set_index("region")[column]


def edited(model, region, table=None, **cells):
    table = (model.effects() if table is None else table).astype(object)
    for column, value in cells.items():
        table.loc[table["region"] == region, column] = value
    return table


def scores(model):
    return fitted_model(model).scores(X)


def with_first_line_moved(model):
    table, name = model.effects(), fitted_model(model).loss.comparison
    line = table.index[(table["term"] == "age") & ~table["is_base"]][0]
    table.loc[line, name] = 1.375
    return table, line, name


@pytest.mark.parametrize("refit", [False, True])
def test_the_typed_number_is_shown_and_the_totals_agree(case, refit):
    model, y, arguments = case
    before, (table, line, name) = scores(model), with_first_line_moved(model)
    new = adjust(model, table, X, y, refit=refit, **arguments)
    assert new.effects().loc[line, name] == pytest.approx(1.375, rel=1e-13)
    assert np.array_equal(scores(model), before) and not model.adjustments_
    weights = arguments.get("sample_weight", np.ones(N))
    extra = {key: value for key, value in arguments.items() if key != "sample_weight"}
    if hasattr(new, "classes_"):
        fitted, observed = new.predict_proba(X, **extra), y[:, None] == new.classes_
    elif hasattr(new, "predict_survival"):
        fitted, observed = -np.log(new.predict_survival(X, y[:, 1]).diagonal()), y[:, 0]
    else:
        fitted, observed = new.predict(X, **extra), y
    assert weights @ fitted == pytest.approx(weights @ observed, rel=1e-9)
    shown = new.effects().query("term == 'age'")
    sizes = shown.get("exposure", shown["count"])
    assert sizes @ shown["fitted"] == pytest.approx(sizes @ shown["observed"], rel=1e-9)


def test_a_refit_with_nothing_moved_gives_the_model_back(case):
    model, y, arguments = case
    table, line, name = with_first_line_moved(model)
    moved = adjust(model, table, X, y, refit=True, **arguments)
    assert not np.allclose(scores(moved), scores(model), atol=1e-3)
    back = model.effects().loc[[line]].filter(["class", "term", "region", name])
    restored = adjust(moved, back, X, y, refit=True, **arguments)
    plain = adjust(model, None, X, y, refit=True, **arguments)
    assert scores(restored) == pytest.approx(scores(plain), abs=1e-5)
    assert np.array_equal(plain.coef_, model.coef_)


@pytest.mark.parametrize("case", ["classes", "pairs", "survival"], indirect=True)
def test_the_record_accumulates_and_survives_saving(case, tmp_path):
    model, y, arguments = case
    first = adjust(model, with_first_line_moved(model)[0], X, y, **arguments)
    first.save(tmp_path / "model.json")
    for other in (load_model(tmp_path / "model.json"), pickle.loads(pickle.dumps(first))):
        assert other.adjustments_ == first.adjustments_
        pd.testing.assert_frame_equal(other.effects(), first.effects())
    # The second call refits around the first one's edit.
    second = adjust(load_model(tmp_path / "model.json"), None, X, y, refit=True, **arguments)
    at_once = adjust(model, with_first_line_moved(model)[0], X, y, refit=True, **arguments)
    assert scores(second) == pytest.approx(scores(at_once), abs=1e-5)
    assert [(len(a.changes), a.refitted) for a in second.adjustments_] == [(1, False), (0, True)]


def test_the_record_has_the_change_and_its_cost(tariff):
    new = adjusted(tariff, {"age": {"≤ 25": 1.5}})
    (record,), old = new.adjustments_, lines(tariff, "age")["≤ 25"]
    (change,) = record.changes
    assert (change.term, change.region, change.label, change.before) == ("age", "≤ 25", None, old)
    assert change.after == pytest.approx(1.5)
    assert change.effect_after == lines(new, "age", "effect")["≤ 25"]
    for model, deviance in (tariff, record.deviance_before), (new, record.deviance_after):
        expected = mean_tweedie_deviance(CLAIMS, model.predict(X, YEARS), power=1)
        assert deviance == pytest.approx(expected / YEARS.mean())
    factors = np.exp(record.shifts[0]) * np.where(X["age"] <= 25, 1.5 / old, 1)
    assert new.predict(X) == pytest.approx(tariff.predict(X) * factors) and record.n_rows == N


@pytest.mark.parametrize("loss", ["poisson", "gamma", "tweedie"])
def test_the_deviance_is_that_of_a_review(loss):
    arguments = {"exposure": YEARS, "sample_weight": WEIGHTS}
    new = adjust(
        BinarsityRegressor(loss=loss).fit(X, COSTS, **arguments), None, X, COSTS, **arguments
    )
    expected = review(new, X, COSTS, **arguments).scores.loc["deviance", "model"]
    assert new.adjustments_[0].deviance_after == pytest.approx(expected)


def test_a_refit_adds_no_jump_and_no_column_to_a_small_model():
    rng = np.random.default_rng(3)
    table = pd.DataFrame(rng.integers(0, 8, (N, 4)), columns=list("abcd")).astype(float)
    table["b"] = (table["a"] + table["b"]) // 2
    y = 2.0 * (table["a"] > 5) + 2 * (table["b"] > 5) + rng.normal(0, 0.3, N)
    table = table.mask((rng.random((N, 4)) < 0.1) & table.isin([2, 3]))
    table.loc[::9, "d"] = -8
    limits = {"max_features": 2, "max_jumps": 2, "special_values": {"d": [-8]}, "cv": 2}
    model = BinarsityRegressorCV(**limits).fit(table, y)
    new = adjust(model, {"a": {"> 5.5": 1.0}}, table, y, refit=True)
    assert new.effects().query("effect != 0")["term"].unique().tolist() == ["a", "b"]
    for name in "ab":
        assert lines(new, name, "difference")[["≤ 5.5", "(missing)"]].tolist() == [0, 0]
    assert lines(new, "b", "difference")["> 5.5"] > lines(model, "b", "difference")["> 5.5"] + 0.1
    assert new.binarsity_ == 2 == adjust(new, {"b": {"(missing)": 1.0}}, table, y).binarsity_ - 1


def test_a_refit_gives_the_overlap_of_two_rectangles_no_step_of_its_own():
    rng = np.random.default_rng(4)
    table = pd.DataFrame(rng.integers(0, 4, (N, 2)), columns=["a", "b"])
    inside = np.column_stack([(table.a > 0) & (table.b > 1), (table.a > 1) & (table.b > 0)])
    table["c"] = 1 * (rng.random(N) < 0.2 + 0.6 * inside.all(axis=1))
    y = inside @ [3, 5] + 2 * table["c"] + rng.normal(0, 0.1, N)
    model = BinarsityRegressorCV(max_jumps=5, interactions=[("a", "b")], cv=2).fit(table, y)
    line = model.effects().query("term == 'c' and not is_base").iloc[0]
    new = adjust(model, {"c": {line["region"]: 0.1}}, table, y, refit=True)
    for each in (model, new):
        pair, steps = each.contributions(table)["a × b"], np.column_stack([np.ones(N), inside])
        assert pair.nunique() == 4 and np.linalg.lstsq(steps, pair)[1] < 1e-12


def test_the_deviance_of_classes_is_twice_the_log_loss():
    for y in (IS_BAD, GRADES):
        new = adjust(BinarsityClassifier(class_weight="balanced").fit(X, y), None, X, y)
        expected = 2 * log_loss(y, new.predict_proba(X))
        assert new.adjustments_[0].deviance_after == pytest.approx(expected)


def test_rebalancing_on_other_rows_keeps_the_regions_and_their_bases(tariff):
    rows = (X["age"] <= 40).to_numpy()
    others = X[rows].replace({"area": {"a": "new"}})
    new = adjust(tariff, None, others, 2 * CLAIMS[rows], exposure=YEARS[rows])
    assert new.predict(others, YEARS[rows]).sum() == pytest.approx(2 * CLAIMS[rows].sum())
    kept = ["region", "effect", "count", "is_base", "relativity"]
    pd.testing.assert_frame_equal(new.effects()[kept], tariff.effects()[kept])
    assert lines(new, "age", "exposure").sum() == pytest.approx(YEARS[rows].sum())
    findings = review(new, X, CLAIMS, exposure=YEARS).warnings
    assert "training_rows" in [each.kind for each in findings]
    with pytest.raises(ValueError, match="needs the rows that the model was fitted on"):
        adjust(tariff, None, others, CLAIMS[rows], exposure=YEARS[rows], refit=True)


def test_a_refit_solves_the_penalised_problem_with_the_edit_held():
    model = BinarsityRegressor(loss="poisson", alpha=0.03, n_bins=8, tol=1e-13)
    table = model.fit(X[["age", "power"]], CLAIMS).effects()
    line = table.index[0]
    table.loc[line, "relativity"] *= 0.98  # so little that no step changes its sign
    new = adjust(model, table, X[["age", "power"]], CLAIMS, refit=True)
    columns = model.regions(X[["age", "power"]])
    age, power = (cp.Variable((table["term"] == name).sum()) for name in columns)
    score = age[columns["age"].cat.codes.to_numpy()] + power[columns["power"].cat.codes.to_numpy()]
    loss = cp.sum(cp.exp(score) - cp.multiply(CLAIMS, score)) / N
    held = age[0] - age[table["is_base"].idxmax()] == np.log(table.loc[line, "relativity"])
    cp.Problem(cp.Minimize(loss + 0.03 * (cp.tv(age) + cp.tv(power))), [held]).solve()
    assert np.log(new.predict(X[["age", "power"]])) == pytest.approx(score.value, abs=1e-4)
    assert np.abs(lines(new, "power") / lines(model, "power") - 1).max() > 1e-3


@pytest.mark.parametrize("seed", range(3))
def test_a_refit_keeps_the_whole_effect_monotone_at_the_least_cost(seed):
    X, score, _, rng = policies(seed)
    X, y = X[["age", "power"]], score + rng.normal(0, 0.3, N)
    cuts = {"age": [25, 40], "power": [2, 4, 6, 8]}
    model = BinarsityRegressor(cuts=cuts, monotonic_cst={"power": 1}, tol=1e-14).fit(X, y)
    # Older drivers gain less with power, by a pair that is not centred.
    steps, fitted = np.diff(lines(model, "power", "effect")), fitted_model(model)
    assert len(steps) == 4
    grid = np.zeros((3, 3))
    grid[1, 1] = -steps[1] / 2
    cells = np.array([0, 0, 1, 2]), np.array([0, 0, 1, 1, 1, 2])
    output = replace(fitted.outputs[0], pairs=[PairEffect((0, 1), cells, grid, np.ones((3, 3)))])
    set_fitted(model, replace(fitted, outputs=(output,)))
    young = lines(model, "age", "difference").iloc[0] + rng.uniform(1, 2)
    new = adjust(model, {"age": {"≤ 25": young}}, X, y, refit=True)
    a, p = (np.searchsorted(cuts[name], X[name]) for name in cuts)
    age, power = cp.Variable(3), cp.Variable(5)
    score = age[a] + power[p] + grid[cells[0][a], cells[1][p]]
    rising = [cp.diff(power + grid[row, cells[1][:5]]) >= 0 for row in (0, 1)]
    # For least squares, the penalty's tangent makes the model's own predictions the target.
    goal = cp.Minimize(cp.sum_squares(score - model.predict(X)))
    cp.Problem(goal, [*rising, age[0] - age[2] == young]).solve(cp.CLARABEL)
    assert rising[1].dual_value[1] > 1 and not new.adjustments_[0].broken_constraints
    assert new.predict(X) == pytest.approx(score.value + np.mean(y - score.value), abs=1e-5)
    # The own effect still rises here, but not with the pair.
    below = lines(model, "power", "effect")["(2, 4]"]
    with pytest.warns(UserWarning, match="monotone constraint on 'power'"):
        broken = adjust(model, {"power": {"(4, 6]": {"effect": below + steps[1] / 4}}}, X, y)
    assert broken.adjustments_[0].broken_constraints == ("power",)


def test_a_refit_of_a_gamma_glm_is_that_glm_with_an_offset():
    model = BinarsityRegressor(loss="gamma", cuts=CUTS, tol=1e-14).fit(X[[*CUTS]], COSTS)
    new = adjust(model, {"age": {"≤ 25": 1.1}}, X[[*CUTS]], COSTS, refit=True)
    dummies = pd.get_dummies(model.regions(X[[*CUTS]]), dtype=float)
    offset = np.log(1.1) * dummies.pop("age_≤ 25").to_numpy()
    matrix = dummies.filter(regex=r"power_[^(]*$|power_\(3|age_\(25|age_> 60").to_numpy()
    assert lines(model, "age")["(40, 60]"] == 1
    found = optimize.root(
        lambda coef: matrix.T @ (COSTS * np.exp(-offset - matrix @ coef) - 1), np.zeros(5)
    )
    means = np.exp(offset + matrix @ found.x)
    assert new.predict(X[[*CUTS]]) == pytest.approx(means * COSTS.sum() / means.sum(), rel=1e-5)


def test_a_refit_mends_a_constraint_where_it_can():
    model = BinarsityRegressor(loss="poisson", cuts=CUTS, monotonic_cst={"age": -1})
    model.fit(X, CLAIMS, exposure=YEARS)
    with pytest.warns(UserWarning, match="monotone constraint on 'age'"):
        adjusted(model, {"age": {"≤ 25": 1.01}})
    mended = lines(adjusted(model, {"age": {"≤ 25": 1.01}}, refit=True), "age")
    assert mended[["≤ 25", "(25, 60]"]].tolist() == pytest.approx([1.01, 1])
    with pytest.warns(UserWarning, match="monotone constraint on 'age'"):
        assert lines(adjusted(model, {"age": {"≤ 25": 0.9}}, refit=True), "age").iloc[0] < 1


def test_an_effect_is_shown_as_typed_even_on_the_base_line(tariff):
    table = edited(tariff, "(40, 60]", edited(tariff, "≤ 25", relativity=1.5), effect=-0.5)
    for refit in (False, True):
        new = adjusted(tariff, table, refit=refit)
        assert lines(new, "age", "effect")["(40, 60]"] == -0.5
        assert lines(new, "age")["≤ 25"] == pytest.approx(1.5)


def test_of_two_edits_that_agree_the_typed_one_is_taken(tariff):
    base = lines(tariff, "age", "effect")["(40, 60]"]
    table = edited(tariff, "≤ 25", effect=0.3, relativity=round(np.exp(0.3 - base), 5))
    assert lines(adjusted(tariff, table), "age", "effect")["≤ 25"] == 0.3


def test_merged_regions_leave_the_base_where_it_was(tariff):
    new = adjusted(tariff, {"age": {"≤ 25": 1.4, "(25, 40]": 1.4}})
    assert lines(new, "age", "count").idxmax() == "≤ 40"
    assert lines(new, "age")[["≤ 40", "(40, 60]"]].tolist() == pytest.approx([1.4, 1])
    assert new.binarsity_ == tariff.binarsity_ - 1
    copied = float(f"{lines(tariff, 'age')['(25, 40]']:.10g}")
    assert "≤ 40" in lines(adjusted(tariff, edited(tariff, "≤ 25", relativity=copied)), "age")


def test_one_level_of_a_group_and_missing_values(tariff):
    assert lines(tariff, "area")["a, b, c, d"] == 1
    changes = {"area": {"a": 0.8, "b": 0.8, "c": 0.8}, "miles": {"(missing)": 1.25}}
    new = adjusted(tariff, changes)
    assert lines(new, "area")[["a, b, c", "d"]].tolist() == pytest.approx([0.8, 1])
    assert lines(new, "miles")["(missing)"] == pytest.approx(1.25)
    table = tariff.effects()
    added = table.query("region == 'a, b, c, d'").assign(region="b", relativity=0.9)
    shown = lines(adjusted(tariff, pd.concat([added, table])), "area")
    assert shown[["b", "a, c, d"]].tolist() == pytest.approx([0.9, 1])


def test_a_special_value_is_set_alone_and_outside_the_constraint():
    coded = X.fillna(-8)
    options = {"special_values": {"miles": [-8]}, "monotonic_cst": {"miles": 1}}
    model = BinarsityRegressor(loss="poisson", **options).fit(coded, CLAIMS)
    for name, refit in [("(special -8)", False), (-8, True)]:
        new = adjust(model, {"miles": {name: 0.5}}, coded, CLAIMS, refit=refit)
        assert lines(new, "miles")["(special -8)"] == pytest.approx(0.5)
        assert new.adjustments_[0].changes[0].region == "(special -8)"
    with pytest.raises(ValueError, match="'special' has -7"):
        adjust(model, edited(model, "(special -8)", special=-7), coded, CLAIMS)


def test_a_refit_keeps_a_smooth_curve_smooth():
    table = X.assign(speed=X["age"] + np.random.default_rng(1).normal(0, 20, N))
    y = SCORE + table["speed"] / 100 + np.random.default_rng(2).normal(0, 0.3, N)
    model = BinarsityRegressorCV(**SMOOTH | {"n_bins": 96}).fit(table, y)
    new = adjust(model, {"area": {"e": -1.0}}, table, y, refit=True)
    change = (lines(new, "speed", "effect") - lines(model, "speed", "effect")).to_numpy()
    # Bin by bin, the changes would be independent, and this ratio would be √2.
    assert len(change) > 50 and np.diff(change).std() / change.std() < 0.8


def test_a_cell_of_a_pair_changes_only_its_rows():
    model = CASES["pairs"][0].fit(X, COSTS)
    line = model.effects().query("term == 'power × miles' and not is_base and count > 0").iloc[0]
    cell = line["region"], line["region_2"]
    new = adjust(model, {"power × miles": {cell: line["difference"] + 2}}, X, COSTS)
    is_inside = model.regions(X)["power × miles"] == " × ".join(cell)
    assert new.predict(X) - model.predict(X) == pytest.approx(2 * (is_inside - is_inside.mean()))


@pytest.mark.parametrize("style", ["%.3f", "%.5f", "%.4g", "%.10g"])
@pytest.mark.filterwarnings("ignore:The table rounds")
def test_a_whole_table_that_is_sorted_and_finely_rounded_has_no_other_edits(tariff, style):
    table = tariff.effects().sample(frac=1, random_state=0)
    numbers = table.select_dtypes(float).columns
    table[numbers] = table[numbers].map(lambda value: float(style % value))
    new = adjusted(tariff, edited(tariff, "≤ 25", table, relativity=1.5))
    assert [(c.region, round(c.after, 9)) for c in new.adjustments_[0].changes] == [("≤ 25", 1.5)]


def test_rounding_on_purpose(tariff):
    old = lines(tariff, "age")
    one = adjusted(tariff, edited(tariff, "≤ 25", relativity=old.round(2)["≤ 25"]))
    assert lines(one, "age")["≤ 25"] == pytest.approx(old.round(2)["≤ 25"], rel=1e-12)
    table = tariff.effects().round({"relativity": 2, "effect": 2})
    with pytest.raises(ValueError, match=r"cannot be told from an edit in '.*' of .*--exact"):
        adjusted(tariff, table)
    exact = lines(adjusted(tariff, table, exact=True), "age")
    assert exact.tolist() == pytest.approx(old.round(2).tolist(), rel=1e-12)
    table, value = tariff.effects().round({"relativity": 4, "effect": 4}), old.round(4).iloc[1]
    with pytest.warns(UserWarning, match="exact=True"):
        copied = adjusted(tariff, edited(tariff, "≤ 25", table, relativity=value))
    assert lines(copied, "age")["≤ 40"] == pytest.approx(value, rel=1e-12)


@pytest.mark.parametrize("column", ["relativity", "effect"])
@pytest.mark.parametrize("other_decimals", [None, 4, 15])
def test_round_numbers_in_a_part_of_the_table_are_edits(tariff, column, other_decimals):
    table = tariff.effects().query("region in ['≤ 25', '(25, 40]']")
    typed = table[column].round(1).tolist()
    table = table[["term", "region", *["effect", "relativity"] * bool(other_decimals)]]
    new = adjusted(tariff, table.round(other_decimals or 0).assign(**{column: typed}))
    assert lines(new, "age", column).tolist()[:2] == pytest.approx(typed, rel=1e-12)


def test_a_table_with_no_edit_says_so(tariff):
    for table in (tariff.effects(), tariff.effects().head(0)):
        with pytest.warns(UserWarning, match="The table has no edit"):
            assert not adjusted(tariff, table).adjustments_[0].changes


@pytest.mark.parametrize(
    ("region", "cells", "message"),
    [
        ("≤ 25", {"relativity": 0}, "must be above 0"),
        ("≤ 25", {"relativity": -1.2}, "must be above 0"),
        ("≤ 25", {"relativity": np.inf}, "must be finite"),
        ("≤ 25", {"relativity": "high"}, "must be a number, not 'high'"),
        ("≤ 25", {"relativity": None, "effect": None}, "must be a number"),
        ("≤ 25", {"relativity": None}, "relativity of '≤ 25' of 'age' is empty"),
        ("≤ 25", {"effect": " "}, "effect of '≤ 25' of 'age' is empty"),
        ("≤ 25", {"effect": 150}, "too extreme"),
        ("≤ 25", {"relativity": 1.5, "effect": 0.9}, "contradict"),
        ("(40, 60]", {"relativity": 1.1}, "is the term's base"),
        ("≤ 25", {"upper": 27}, "'upper' has 27 .* fit again with cuts"),
        ("≤ 25", {"region": "≤ 27"}, "no region '≤ 27'.* fit again with cuts"),
        ("≤ 25", {"term": "years"}, "no term 'years'"),
        ("≤ 25", {"fitted": 0.123}, "'fitted' has 0.123"),
        ("≤ 25", {"is_base": True}, "'is_base' has True"),
        ("e", {"levels": "d; e"}, "set one level apart"),
    ],
)
def test_a_doubtful_table_is_refused(tariff, region, cells, message):
    table = tariff.effects().astype(object)
    table.loc[table["region"] == region, list(cells)] = list(cells.values())
    with pytest.raises(ValueError, match=message):
        adjusted(tariff, table)


def test_other_bad_input_is_refused(tariff):
    other = BinarsityRegressor(loss="poisson", cuts=CUTS).fit(X, CLAIMS + 1, exposure=YEARS)
    twice = pd.DataFrame({"term": "age", "region": "≤ 25", "relativity": [1.3, 1.4]})
    for changes, message in [
        (other.effects().query("term == 'age'"), "this model's own"),
        (tariff.effects().rename(columns={"relativity": "odds_ratio"}), "'odds_ratio'"),
        (tariff.effects()[["term", "effect"]], "needs the columns"),
        (twice, "set twice"),
        ({"age": {"(missing)": 1.2}}, "Only values that the training rows had"),
        ({"age": 1.2}, "needs {region: value}"),
        ({"age": {"≤ 25": {"points": 3}}}, "give 'relativity' or 'effect'"),
        ("effects.csv", "a str was given"),
    ]:
        with pytest.raises(ValueError, match=message):
            adjusted(tariff, changes)
    with pytest.raises(ValueError, match="Pass the exposure"):
        adjust(tariff, None, X, CLAIMS)
    with pytest.raises(ValueError, match="All counts are zero"):
        adjust(tariff, None, X, 0 * CLAIMS, exposure=YEARS)
    with pytest.raises(ValueError, match="each of the model's classes"):
        adjust(BinarsityClassifier().fit(X, GRADES), None, X, np.where(IS_BAD, "low", "top"))


@pytest.mark.parametrize("function", [effect_intervals, cut_tests, cut_stability])
def test_what_refits_a_model_refuses_an_adjusted_one(function):
    model = BinarsityRegressor(cuts=CUTS).fit(X[[*CUTS]], COSTS)
    new = adjust(model, {"age": {"≤ 25": 1.0}}, X[[*CUTS]], COSTS)
    with pytest.raises(ValueError, match="was adjusted"):
        function(new, X[[*CUTS]], COSTS)
    assert not new.fit(X[[*CUTS]], COSTS).adjustments_


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: content["bases"][0].pop(),
        lambda content: content.pop("unadjusted"),
        lambda content: content["adjustments"][0].update(deviance_after="low"),
        lambda content: content["adjustments"][0]["changes"][0].update(codes=[99]),
    ],
)
def test_a_damaged_record_is_refused(tariff, tmp_path, damage):
    adjusted(tariff, {"age": {"≤ 25": 1.5}}).save(path := tmp_path / "model.json")
    content = json.loads(path.read_text())
    damage(content)
    path.write_text(json.dumps(content))
    with pytest.raises(ValueError, match="damaged model file"):
        load_model(path)
