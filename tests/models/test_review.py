"""A review's numbers, against scikit-learn, SciPy, the bootstrap and plain pandas."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn import metrics
from sklearn.dummy import DummyRegressor
from sklearn.exceptions import NotFittedError

from benchmark_binarsity import (
    BinarsityClassifier,
    BinarsityClassifierCV,
    BinarsityRegressor,
    BinarsityRegressorCV,
    adjust,
    review,
)
from benchmark_binarsity.models.assessment.held_out import held_out_review
from benchmark_binarsity.models.training import fit_estimator

POWERS = {"poisson": 1, "tweedie": 1.5, "gamma": 2}
ENDS = ["model_low", "model_high"]
FAMILIES = {
    "steps": {},
    "small": {"max_jumps": 4},
    "smooth": {"smooth": True, "interactions": [("x", "town")]},
}


def draw(kind, seed, n=800, strength=1.0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"x": rng.normal(size=n), "town": rng.choice(list("abc"), n)})
    X["noise"] = rng.random(n)
    score = strength * (np.sign(X["x"]) + 0.3 * X["x"] + (X["town"] == "a")).to_numpy()
    latent, counts = score + rng.logistic(size=n), rng.poisson(np.exp(0.5 * score))
    targets = {
        "binary": np.where(latent > 1, "yes", "no"),
        "classes": np.array(["low", "mid", "high"])[np.digitize(latent, [-0.5, 1.5])],
        "squared_error": latent,
        "poisson": counts,
        "tweedie": rng.gamma(2 * counts, 5),
        "gamma": rng.gamma(2, np.exp(0.5 * score)),
    }
    return X, targets[kind], rng.uniform(0.2, 3, n)


def estimator(kind, family=None):
    options = {"n_bins": 8} | ({} if family is None else {"cv": 3, **FAMILIES[family]})
    if kind in ("binary", "classes"):
        return (BinarsityClassifierCV if family else BinarsityClassifier)(**options)
    options |= {"power": 1.5} if kind == "tweedie" else {}
    return (BinarsityRegressorCV if family else BinarsityRegressor)(loss=kind, **options)


def fitted(kind, family=None, **arguments):
    return estimator(kind, family).fit(*draw(kind, 0)[:2], **arguments)


def kinds(result):
    return [finding.kind for finding in result.warnings]


def width(result):
    return result.scores["model_high"] - result.scores["model_low"]


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("kind", ["binary", "classes"])
def test_scores_of_classes_equal_scikit_learns(kind, family):
    _, y_train, w_train = draw(kind, 0)
    model, (X, y, w) = fitted(kind, family, sample_weight=w_train), draw(kind, 1)
    result = review(model, X, y, sample_weight=w)
    is_class = y[:, None] == model.classes_
    prior = np.average(y_train[:, None] == model.classes_, axis=0, weights=w_train)
    for who, p in [("model", model.predict_proba(X)), ("constant", np.tile(prior, (len(y), 1)))]:
        expected = {
            "log_loss": metrics.log_loss(y, p, sample_weight=w),
            "brier": np.average(np.square(p - is_class).sum(axis=1), weights=w),
            "accuracy": np.average(model.classes_[p.argmax(axis=1)] == y, weights=w),
            "auc": metrics.roc_auc_score(is_class, p, sample_weight=w),
        }
        if kind == "binary":
            expected["brier"] /= 2
            expected["auc"] = metrics.roc_auc_score(is_class[:, 1], p[:, 1], sample_weight=w)
        expected["gini"] = 2 * expected["auc"] - 1
        assert_allclose(result.scores.loc[list(expected), who], list(expected.values()), atol=1e-9)
    own, constant = result.scores.loc["log_loss", ["model", "constant"]]
    assert_allclose(result.scores.loc["explained", "model"], 1 - own / constant)
    assert result.has_learned and set(result.regions["term"]) >= {"x"}


def test_ks_is_scipys_and_the_aucs_error_is_delongs():
    model, (X, y, _) = fitted("binary"), draw("binary", 1, n=2000)
    scores, p = review(model, X, y).scores, model.predict_proba(X)[:, 1]
    high, low = p[y == "yes"], p[y == "no"]
    assert_allclose(scores.loc["ks", "model"], stats.ks_2samp(high, low).statistic)
    wins = np.heaviside(high[:, None] - low, 0.5)
    error = np.sqrt(wins.mean(axis=1).var() / len(high) + wins.mean(axis=0).var() / len(low))
    assert_allclose(np.diff(scores.loc["auc", ENDS]), 2 * 1.96 * error, rtol=0.01)


def test_ks_of_several_classes_is_the_mean_of_each_against_the_rest():
    model, (X, y, _) = fitted("classes"), draw("classes", 1)
    each = [
        stats.ks_2samp(p[y == label], p[y != label], alternative="less", method="asymp").statistic
        for label, p in zip(model.classes_, model.predict_proba(X).T, strict=True)
    ]
    assert_allclose(review(model, X, y).scores.loc["ks", "model"], np.mean(each))


def test_least_squares_has_a_gini_only_for_a_target_that_is_never_negative():
    model, (X, y, _) = fitted("squared_error"), draw("squared_error", 1)
    assert "gini" not in review(model, X, y).scores.index
    # For a target of zeros and ones, the Lorenz curve's Gini follows from the AUC.
    expected = (2 * metrics.roc_auc_score(y > 0, model.predict(X)) - 1) * np.mean(y <= 0)
    assert_allclose(review(model, X, 1.0 * (y > 0)).scores.loc["gini", "model"], expected)


@pytest.mark.parametrize("family", FAMILIES)
def test_scores_of_least_squares_equal_scikit_learns(family):
    model, (X, y, w) = fitted("squared_error", family), draw("squared_error", 1)
    scores = review(model, X, y, sample_weight=w).scores
    constant = np.full(len(y), draw("squared_error", 0)[1].mean())
    oracles = {"rmse": metrics.root_mean_squared_error, "mae": metrics.mean_absolute_error}
    for name, oracle in oracles.items():
        expected = [oracle(y, each, sample_weight=w) for each in (model.predict(X), constant)]
        assert_allclose(scores.loc[name, ["model", "constant"]], expected)


@pytest.mark.parametrize("loss", POWERS)
def test_rates_are_scored_by_exposure_and_gini_is_the_lorenz_curves(loss):
    _, y_train, years_train = draw(loss, 0)
    model, (X, y, years) = fitted(loss, exposure=years_train), draw(loss, 1)
    w = draw(loss, 2)[2]
    result = review(model, X, y, exposure=years, sample_weight=w)
    rates = model.predict(X, exposure=np.ones(len(y)))
    for who, each in [("model", rates), ("constant", [y_train.sum() / years_train.sum()] * len(y))]:
        options = {"sample_weight": w * years, "power": POWERS[loss]}
        expected = metrics.mean_tweedie_deviance(y / years, each, **options)
        assert_allclose(result.scores.loc["deviance", who], expected)
    curve = pd.DataFrame({"size": w * years, "total": w * y}).groupby(rates).sum().cumsum()
    area = metrics.auc(*np.vstack([[0, 0], curve / curve.iloc[-1]]).T)
    assert_allclose(result.scores.loc["gini", "model"], 1 - 2 * area)
    groups = result.calibration
    means = groups["share"] @ groups[["observed", "expected"]]
    assert_allclose(means * (w @ years), [w @ y, w @ (rates * years)])


@pytest.mark.parametrize("kind", ["classes", "squared_error", *POWERS])
def test_intervals_are_as_wide_as_the_bootstraps(kind, rng):
    model, (X, y, w) = fitted(kind), draw(kind, 1, n=1500)
    resamples = w * rng.multinomial(len(y), np.full(len(y), 1 / len(y)), size=1000)
    constant = draw(kind, 0)[1]
    if kind == "classes":
        is_class = y[:, None] == model.classes_
        priors = (constant[:, None] == model.classes_).mean(axis=0)
        own, plain = -np.log(model.predict_proba(X)[is_class]), -np.log(is_class @ priors)
        name, values = "log_loss", resamples @ own / resamples.sum(axis=1)
    else:
        own, plain = (unit_deviance(kind, y, m) for m in (model.predict(X), constant.mean()))
        name, values = "deviance", resamples @ own / resamples.sum(axis=1)
        name, values = ("rmse", np.sqrt(values)) if kind == "squared_error" else (name, values)
    errors = [values.std(), (resamples @ own / (resamples @ plain)).std()]
    widths = width(review(model, X, y, sample_weight=w))[[name, "explained"]]
    assert_allclose(widths, 2 * 1.96 * np.array(errors), rtol=0.1)


def unit_deviance(kind, y, mean):
    if kind == "tweedie":
        return 4 * np.square(np.sqrt(y) - np.sqrt(mean)) / np.sqrt(mean)
    if kind == "poisson":
        return 2 * (stats.poisson.logpmf(y, y) - stats.poisson.logpmf(y, mean))
    if kind == "gamma":
        return 2 * (stats.expon.logpdf(y, scale=y) - stats.expon.logpdf(y, scale=mean))
    return np.square(y - mean)


@pytest.mark.parametrize("kind", ["binary", "classes", "squared_error", "poisson"])
def test_copies_of_a_row_in_one_group_add_no_certainty(kind):
    model, (X, y, _) = fitted(kind), draw(kind, 1, n=400)
    once, copies = review(model, X, y), np.repeat(np.arange(len(y)), 4)
    grouped = review(model, X.iloc[copies], y[copies], groups=copies)
    assert_allclose(grouped.scores, once.scores, atol=1e-9)
    ends = ["observed_low", "observed_high"]
    assert_allclose(grouped.regions[ends], once.regions[ends])
    assert_allclose(width(review(model, X.iloc[copies], y[copies])), width(once) / 2, rtol=0.1)


def test_counted_rows_are_reviewed_as_the_rows_that_they_count():
    X, y, _ = draw("binary", 1, n=3000)
    table = X.assign(x=X["x"].round(), noise=X["noise"].round(), y=y)
    counted, model = table.value_counts().reset_index(), fitted("binary")
    whole = review(model, table[X.columns], y)
    result = review(model, counted[X.columns], counted["y"], sample_weight=counted["count"])
    assert result.n_observations == 3000
    for name in ("scores", "calibration", "lift", "drift"):
        assert_allclose(getattr(result, name), getattr(whole, name), atol=1e-9)


def test_cells_of_events_get_the_exact_poisson_interval():
    X, years = pd.DataFrame({"town": list("abc")}), np.array([100.0, 200, 50])
    model = BinarsityRegressor(1e-6, loss="poisson").fit(X, [10, 60, 40], exposure=years)
    events = np.array([12, 55, 47])
    regions = review(model, X, events, exposure=years).regions.sort_values("region")
    assert_allclose(regions["observed_low"], stats.chi2.ppf(0.025, 2 * events) / 2 / years)
    assert_allclose(regions["observed_high"], stats.chi2.ppf(0.975, 2 * events + 2) / 2 / years)


def test_weights_have_no_scale_and_zero_drops_a_row():
    model, (X, y, w) = fitted("binary"), draw("binary", 1)
    scaled = review(model, X, y, sample_weight=1e6 * w * (np.arange(len(y)) < 500))
    assert_allclose(scaled.scores, review(model, X[:500], y[:500], sample_weight=w[:500]).scores)


def test_the_offset_is_in_the_models_and_the_constants_predictions():
    X, y, offset = draw("squared_error", 0)
    model = estimator("squared_error").fit(X, y + 10 * offset, offset=10 * offset)
    X, y, offset = draw("squared_error", 1)
    scores = review(model, X, y + 10 * offset, offset=10 * offset).scores
    own = model.predict(X, offset=0.0)
    expected = [np.sqrt(np.mean(np.square(y - each))) for each in (own, own.mean())]
    assert_allclose(scores.loc["rmse", ["model", "constant"]], expected)


@pytest.mark.parametrize("kind", ["binary", "classes"])
def test_regions_calibration_and_lift_are_grouped_means(kind):
    model, (X, y, _) = fitted(kind, "small"), draw(kind, 1)
    result, label = review(model, X, y), model.classes_[-1]
    regions, calibration, lift = (
        table[table["class"] == label] if kind == "classes" else table
        for table in (result.regions, result.calibration, result.lift)
    )
    rows = pd.DataFrame({"expected": model.predict_proba(X)[:, -1], "observed": y == label})
    names = model.regions(X)
    names = names[label] if kind == "classes" else names
    assert len(regions) > 1
    for term, table in regions.groupby("term"):
        means = rows.groupby(names[term].astype(str)).mean()
        assert_allclose(table[list(rows)], means.loc[table["region"]])
    ranked = rows.sort_values("expected")
    groups = np.repeat(np.arange(len(calibration)), calibration["count"].astype(int))
    assert_allclose(calibration[list(rows)], ranked.groupby(groups).mean())
    for share, captured, ratio in lift[["share", "captured", "lift"]].to_numpy():
        top = ranked["observed"].tail(round(share * len(y)))
        assert_allclose([captured, ratio * share], top.sum() / rows["observed"].sum())


@pytest.mark.parametrize("kind", ["binary", "poisson"])
def test_a_true_model_seldom_shows_a_gap_in_a_small_region(kind, rng):
    model = estimator(kind).set_params(alpha=1e-4, n_bins=20)
    model.fit(*draw(kind, 0, n=3000, strength=4)[:2])
    X, tables = draw(kind, 1, n=300)[0], []
    for _ in range(12):
        if kind == "binary":
            y = np.where(rng.random(len(X)) < model.predict_proba(X)[:, 1], "yes", "no")
        else:
            y = rng.poisson(model.predict(X))
        tables.append(review(model, X, y).regions)
    regions = pd.concat(tables)
    is_gap = regions.eval("expected < observed_low or expected > observed_high")
    assert len(regions) > 400 and is_gap.mean() < 0.07


def test_psi_is_the_textbooks_and_needs_no_target():
    def towns(counts):
        return pd.DataFrame({"town": np.repeat(list("abc"), counts), "n": np.arange(1000) % 5})

    X = towns([500, 300, 200])
    model = BinarsityClassifier().fit(X, X["town"] == "a")
    result, old, new = review(model, towns([200, 300, 500])), [0.5, 0.3, 0.2], [0.2, 0.3, 0.5]
    expected = stats.entropy(old, new) + stats.entropy(new, old)
    assert_allclose(result.drift["psi"][["town", "n"]], [expected, 0], atol=1e-12)
    assert [(each.kind, each.subject) for each in result.warnings] == [("drift", "town")]
    assert result.scores is None and result.has_learned is None
    weights = X["town"].map({"a": 0.4, "b": 1, "c": 2.5})
    assert_allclose(review(model, X, sample_weight=weights).drift.loc["town", "psi"], expected)


def test_few_rows_from_the_training_population_seldom_drift():
    model = fitted("binary")
    drifts = pd.concat(review(model, draw("binary", seed, n=60)[0]).drift for seed in range(1, 31))
    assert (drifts["psi"] > 0.1).mean() > 0.25  # the conventional limit alone would cry wolf
    assert (drifts["psi"] > drifts["psi_by_chance"]).mean() < 0.12


def test_unseen_levels_and_new_missing_values_are_counted():
    X = draw("binary", 1)[0]
    X.loc[:79, "town"], X.loc[:39, "x"] = "new", np.nan
    found = {(each.kind, each.subject): each.value for each in review(fitted("binary"), X).warnings}
    assert found["unseen_levels", "town"] == pytest.approx(0.1)
    assert found["new_missing_values", "x"] == pytest.approx(0.05)


def test_each_warning_comes_when_it_should():
    model, (X, y, _) = fitted("gamma"), draw("gamma", 1)
    assert kinds(review(model, X, y)) == []
    assert kinds(review(model, *draw("gamma", 0)[:2])) == ["training_rows"]
    assert "nothing_learned" in kinds(review(model, X, y[::-1]))
    assert "few_observations" in kinds(review(model, X[:20], y[:20]))
    assert "nearly_perfect" in kinds(review(model, X, model.predict(X)))
    (bias,) = (each for each in review(model, X, 1.5 * y).warnings if each.kind == "biased")
    assert bias.value == pytest.approx(1.5 * y.sum() / model.predict(X).sum())


def test_class_weights_do_not_hide_what_was_learned():
    model = BinarsityClassifier(class_weight={"no": 1, "yes": 20}).fit(*draw("binary", 0)[:2])
    result = review(model, *draw("binary", 1)[:2])
    assert result.scores.loc["explained", "model"] < 0 and result.has_learned
    assert "class_weights" in kinds(result)
    rebalanced = adjust(model, None, *draw("binary", 0)[:2])
    assert "class_weights" not in kinds(review(rebalanced, *draw("binary", 1)[:2]))


@pytest.mark.parametrize(
    ("kind", "y"),
    [("binary", "no"), ("classes", "mid"), ("poisson", 0), ("tweedie", 0), ("squared_error", 0)],
)
@pytest.mark.parametrize("n", [1, 40])
def test_a_target_with_one_value_is_reviewed_quietly(kind, y, n):
    model = fitted(kind)
    with warnings.catch_warnings(action="error"):
        result = review(model, draw(kind, 1, n)[0], [y] * n)
    assert np.isfinite(result.scores["model"].iloc[1])
    assert result.scores["model"].reindex(["auc", "gini"]).isna().all()


@pytest.mark.parametrize(
    ("kind", "arguments", "message"),
    [
        ("binary", {"y": ["yes", "no", "maybe"]}, "'maybe', which is not one"),
        ("binary", {"y": ["yes", "no", None]}, "missing in 1 of"),
        ("binary", {"y": ["yes", "no"]}, "inconsistent lengths"),
        ("binary", {"level": 95}, "level"),
        ("binary", {"groups": [1, 2]}, "one value a row"),
        ("binary", {"groups": np.ma.array([1, 2, 3], mask=[0, 0, 1])}, "missing"),
        ("squared_error", {"y": [1, 2, "x"]}, "must be numbers"),
        ("squared_error", {"y": [1, 2, np.inf]}, "finite"),
        ("squared_error", {"y": np.ma.array([1, 2, 3], mask=[0, 0, 1])}, "missing in 1 of"),
        ("poisson", {"y": [1, 2, -1]}, "negative"),
        ("poisson", {"y": [1, 2, 1], "exposure": [1, 1, 0]}, "exposure is zero"),
    ],
)
def test_bad_input_is_refused_with_its_cause(kind, arguments, message):
    with pytest.raises(ValueError, match=message):
        review(fitted(kind), draw(kind, 1, n=3)[0], **arguments)


def test_a_review_needs_our_fitted_model_and_its_exposure():
    X, y, years = draw("poisson", 0)
    with pytest.raises(TypeError, match="binarsity estimator"):
        review(DummyRegressor().fit(X, y), X, y)
    with pytest.raises(NotFittedError):
        review(BinarsityRegressor(), X, y)
    with pytest.raises(ValueError, match="pass exposure="):
        review(fitted("poisson", exposure=years), X, y)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("strength", [0, 1])
def test_held_out_rows_tell_a_signal_from_noise(family, strength):
    model, (X, y, _) = estimator("binary", family), draw("binary", 0, strength=strength)
    held_out = fit_estimator(model, X, y, out_of_fold=True).out_of_fold
    result = held_out_review(model, held_out)
    assert result.has_learned == bool(strength)
    expected = metrics.log_loss(y[held_out.positions], 1 / (1 + np.exp(-held_out.scores[:, 0])))
    assert_allclose(result.scores.loc["log_loss", "model"], expected)


def test_a_ks_of_zero_is_not_certain_unless_the_predictions_are_constant():
    X = np.repeat([[0], [1]], 50, axis=0)
    model = BinarsityClassifier().fit(X, X[:, 0])
    y = np.concatenate([np.arange(50) < 26, np.arange(50) < 24]).astype(int)
    ks = review(model, X, y).scores.loc["ks"]
    # Two shares of a half, from 50 rows each, differ by chance with a standard error of 0.1.
    assert ks["model"] == 0 and ks["model_high"] == pytest.approx(0.2, abs=0.02)
    assert ks["constant_high"] == 0


@pytest.mark.parametrize(
    ("z", "expected"), [(1.5, {"nothing_learned"}), (1.8, {"weak_evidence"}), (2.2, set())]
)
def test_a_gain_whose_interval_just_includes_zero_is_called_weak(z, expected, rng):
    X = pd.DataFrame({"x": np.tile([-1.0, 1.0], 2000)})
    model = BinarsityRegressor(cuts={"x": [0]}).fit(X, X["x"])
    # A row gains 2·x·y − 1 over the constant, so these rows' gains have this z-score.
    noise = stats.zscore(rng.standard_normal(len(X)))
    y = X["x"] * (0.5 + 20 * (noise + z / np.sqrt(len(X))))
    assert set(kinds(review(model, X, y))) & {"nothing_learned", "weak_evidence"} == expected
