"""The page of `binarsity fit`, as a browser shows it."""

import hashlib
import html
import itertools
import re
import shlex
import shutil
import subprocess
import warnings
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning
from statsmodels.duration.survfunc import SurvfuncRight

from benchmark_binarsity import cut_tests, load_model
from benchmark_binarsity.cli import fitting, main
from benchmark_binarsity.report.model_page import page as assembly
from benchmark_binarsity.report.model_page.pictures import effect_ticks
from benchmark_binarsity.report.model_page.sentences import directions, plateau

HOSTILE = "</script><b>"
TOWNS = ["Paris, TX", "Paris", HOSTILE]
pytestmark = pytest.mark.xdist_group("browser")


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def X(rng):
    n = 900
    return pd.DataFrame(
        {
            "age": rng.integers(18, 80, n),
            HOSTILE: np.where(rng.random(n) < 0.1, np.nan, rng.normal(size=n)),
            "town": rng.choice(TOWNS, n),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(300, size=n), "D"),
        }
    )


@pytest.fixture
def signal(X):
    is_old, is_texan = X["age"] > 50, X["town"] == TOWNS[0]
    score = 1.0 * is_old + is_texan + 2 * is_old * is_texan + X[HOSTILE].fillna(2)
    return (score + 1.5 * (X["day"] > "2024-06-01") - 2).to_numpy()


def fit(table, options=""):
    table.to_csv("rows.csv", index=False)
    command = f"fit rows.csv -t y --folds 2 --n-bins 16 {options}"
    result = CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    text = Path("model.html").read_text(encoding="utf-8")
    # The command prints each warning that the page shows, once.
    printed = re.findall("^Warning: (.*)", result.stderr, re.MULTILINE)
    shown = re.findall(r'<p class="notice \w+"><strong>(.*?)</strong>(.*?)</p>', text)
    assert printed == [html.unescape(title + rest) for title, rest in shown]
    return text


def notices(text):
    return re.findall(r'<p class="notice \w+"><strong>(.*?)</strong>', text)


def classes(signal, rng, names):
    return np.asarray(pd.qcut(signal + rng.logistic(size=len(signal)), len(names), names))


def type_row(page, row):
    """Fills the fields as a reader would, in one call since each call is slow."""
    entries = {name: "" if pd.isna(value) else str(value) for name, value in row.items()}
    names = {"": "(missing)", "Oslo": "(a level not seen in training)", TOWNS[0]: '"Paris, TX"'}
    entries["town"] = names.get(entries["town"], entries["town"])
    script = """(fields, entries) => fields.forEach((field) => {
        const entry = entries[field.ariaLabel];
        if (field.options) [...field.options].find((each) => each.text === entry).selected = true;
        else field.value = entry;
        field.dispatchEvent(new Event("input", { bubbles: true }));
    })"""
    page.locator("#build-up :is(input, select)").evaluate_all(script, entries)


def numbers(page, selector):
    return page.locator(selector).evaluate_all("cells => cells.map((cell) => +cell.dataset.value)")


def numbers_as_printed(page, selector):
    text = " ".join(page.locator(selector).all_text_contents())
    return np.array(re.findall(r"\d+\.\d+", text), float)


def awkward_rows(X, model):
    """Training rows, and rows on a cut, out of range, missing and unseen."""
    rows = X.head(8).astype({"age": float}).copy()
    cuts = model.effects().query("term == @HOSTILE")["upper"]
    rows.loc[0, HOSTILE] = cuts[np.isfinite(cuts)].iloc[0]
    rows.loc[1, HOSTILE] = np.nextafter(rows.loc[0, HOSTILE], np.inf)
    rows.loc[2, ["age", HOSTILE]] = 1e9, -np.inf
    rows.loc[3, "town"] = "Oslo"
    rows.loc[4] = np.nan, np.nan, None, pd.NaT
    rows.loc[5, "day"] = pd.Timestamp("2024-06-02 18:30:05")
    return rows


FAMILIES = ["--pair age town", "--max-jumps 12", "--smooth --pair age town"]


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("target", ["number", "count", "two", "three"])
def test_a_typed_row_gets_pythons_prediction(X, signal, rng, show, family, target):
    further, options = {}, f"{family} --no-intervals"
    if target == "count":
        further = {"exposure": rng.uniform(1, 2, len(X)), "offset": rng.normal(0, 0.2, len(X))}
        y = rng.poisson(further["exposure"] * np.exp(signal / 2 + further["offset"]))
        options += " --loss poisson --exposure exposure --offset offset"
    elif target == "number":
        y = signal + rng.normal(size=len(X))
    else:
        y = classes(2 * signal, rng, ["a", HOSTILE, "c"][: 2 + (target == "three")])
    fit(X.assign(y=y, **further), options)
    model, page = load_model("model.json"), show()
    assert ("age × town" in page.inner_text("#build-up")) == ("--pair" in family)
    rows = awkward_rows(X, model)
    further = {role: values[: len(rows)] for role, values in further.items()}
    shown = []
    for _, row in rows.assign(**further).iterrows():
        type_row(page, row)
        holder = "#rescaling" if target == "three" else "#prediction"
        shown.append(numbers(page, f"{holder} [data-value]"))
    if target in ("number", "count"):
        expected = model.predict(rows, **further)[:, None]
    else:
        expected = model.predict_proba(rows)[:, target == "two" :]
    assert_allclose(shown, expected, rtol=1e-9)
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    drawings = page.inner_html("#printed-terms")
    assert "<svg" in drawings
    assert not re.search("NaN|undefined|null", drawings)
    assert page.locator("b").count() == 0


def test_three_classes_scored_by_hand_from_the_printed_tables(X, signal, rng, show):
    fit(
        X[["town"]].assign(y=classes(signal + 2 * (X["town"] == "Paris"), rng, list("abc"))),
        "--max-jumps 6",
    )
    page = show()
    assert "odds ÷ (1 + odds) for every class, and divide each by their sum" in page.inner_text(
        "main"
    )
    page.pdf(path="model.pdf", prefer_css_page_size=True)
    odds = numbers_as_printed(page, "#rescaling td:nth-child(2)")
    for section in page.locator("#printed-terms .term").all():
        label = re.search("“(.)”", section.locator("h3").text_content())[1]
        line = section.locator("tbody tr", has_text=HOSTILE)
        odds["abc".index(label)] *= float(line.locator("td").nth(1).text_content()[1:])
    shares = odds / (1 + odds)
    expected = load_model("model.json").predict_proba(pd.DataFrame({"town": [HOSTILE]}))[0]
    assert_allclose(shares / shares.sum(), expected, atol=1e-3)
    odds = numbers_as_printed(page, "#rescaling td:nth-child(2)")
    odds *= numbers_as_printed(page, "#printed-terms .other")
    shares = odds / (1 + odds)
    expected = load_model("model.json").predict_proba(pd.DataFrame({"town": ["Oslo"]}))[0]
    assert_allclose(shares / shares.sum(), expected, atol=1e-3)
    assert page.locator("#printed-terms td", has_text='"Paris, TX"').count() > 0
    if shutil.which("pdftotext"):
        text = subprocess.check_output(["pdftotext", "-bbox-layout", "model.pdf", "-"], text=True)
        assert re.search(r'<page width="59[45]\.\d+" height="84[12]\.', text), "A4"
        assert max(map(float, re.findall(r'xMax="([\d.]+)"', text))) < 595 - 36
        assert text.count(">Observed</word>") >= page.locator("#printed-terms table").count() > 1


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="pdftotext is not on PATH")
def test_no_term_is_split_between_printed_pages(rng, show):
    X = pd.DataFrame(rng.normal(size=(900, 8))).add_prefix("x")
    fit(X.assign(y=(X > 0).sum(axis=1) + rng.random(len(X))), "--max-jumps 8 --no-intervals")
    show().pdf(path="model.pdf", prefer_css_page_size=True)
    sheets = subprocess.check_output(["pdftotext", "model.pdf", "-"], text=True).split("\f")
    starts, ends = ([each.count(words) for each in sheets] for words in ("of 8 ·", "the rows lie"))
    assert starts == ends
    assert 0 < starts[0] < sum(starts) == 8


def test_terms_one_at_a_time_on_a_phone(X, signal, rng, show):
    X.loc[:5, "town"] = "rare"
    y = signal + 9 * (X["town"] == "rare") + rng.normal(size=len(X))
    fit(X.assign(y=y), "--smooth --pair age town --effects effects.csv")
    page, effects = show(390), pd.read_csv("effects.csv").set_index(["term", "region"])
    names = [
        text.split(" ", 1)[1] for text in page.locator("#term-choice option").all_inner_texts()
    ]
    assert names == load_model("model.json").term_importances().index.tolist()
    columns = [
        page.locator(f"#build-up {part} tr:first-child > :last-child").bounding_box()["x"]
        for part in ("thead", "tbody")
    ]
    assert columns[0] == columns[1], "a heading stands above its numbers"
    for name in names:
        assert page.locator("#term h3").all_inner_texts() == [name]
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        assert page.locator("#term svg :is(.band, .whisker, .clear)").count() > 0
        assert ("It also acts through" in page.inner_text("#term")) == (name in ("age", "town"))
        if name != names[-1]:
            page.click("#next")
    page.select_option("#term-choice", index=names.index("age"))
    assert "As age increases, this term raises the prediction of y" in page.inner_text("#term")
    page.click("#term .related a")
    assert page.inner_text("#term h3") == "age × town"
    assert re.search(r"where age is \d+ or more and town is “Paris, TX”", page.inner_text("#term"))
    page.click("#term .related a >> text=town")
    assert page.locator("#term tr:has(.tag) td:first-child").all_inner_texts() == ["rare thin"]
    assert "only where the data is thin" in page.inner_text("#term .sentence")
    page.locator("#term .target").first.hover()
    shown = re.findall(r"\+([\d.]+)", page.inner_text("#term .readout"))
    expected = effects.loc[("town", "rare"), ["effect", "effect_low", "effect_high"]]
    assert_allclose(np.array(shown, float), expected.to_numpy(float).ravel(), atol=0.051)


def test_a_value_that_could_be_misread_gives_no_prediction(X, signal, show):
    fit(X.assign(y=signal), "--no-intervals --example-rows 3")
    page = show()
    for name, entry in [("age", "1,5"), ("day", "2024-02-30"), ("day", "02/10/2024")]:
        page.select_option("#row-choice", index=1)
        assert len(numbers(page, "#prediction [data-value]")) == 1
        page.fill(f"#build-up [aria-label={name}]", entry)
        assert page.inner_text("#prediction").startswith("No prediction")


def test_training_rows_are_there_only_if_asked_for(X, signal, show):
    def held(text):
        return [k for k, value in X[HOSTILE].dropna().items() if f"{value:.12f}"[:-1] in text]

    X[HOSTILE] = X[HOSTILE].fillna(2.0).round(13)
    X = X[X[HOSTILE] != 2]
    table = X.assign(y=signal[X.index])
    # The typical row has the column's median.
    assert len(held(fit(table, "--no-intervals"))) == 1
    rows = X.loc[held(fit(table, "--no-intervals --example-rows 3"))]
    assert len(rows) == 4
    page, expected = show(), load_model("model.json").predict(rows)
    for index in (1, 2, 3):
        page.select_option("#row-choice", index=index)
        assert np.isclose(expected, numbers(page, "#prediction [data-value]")).any()


def test_a_bin_of_one_row_does_not_give_its_target_away(rng, show):
    X = pd.DataFrame({"many": rng.integers(40, size=3000), "few": rng.integers(4, size=3000)})
    X[X == 2] = 1
    X.iloc[0] = 2
    fit(X.assign(y=X.sum(axis=1) + rng.normal(size=3000)), "--smooth --n-bins 128 --no-intervals")
    many, few = show().evaluate("page.terms.map((term) => term.shapes[0].table)")
    for table in (many, few):
        assert (table["counts"][2], table["observed"][2]) == (1, None)
        assert table["observed"][3] > 0
    assert (many["thin"][2], few["thin"][2]) == (False, True)


def test_a_shuffled_target_says_that_nothing_was_learned(X, signal, rng, show):
    y = classes(signal, rng, ["no", "yes"])
    options = "--smooth --interactions 2 --no-intervals"
    assert notices(fit(X.assign(y=y), options)) == []
    assert "Nothing was learned." in notices(fit(X.assign(y=rng.permutation(y)), options))
    page = show()
    assert page.locator(".picture:visible, .ranked:visible").count() == 0
    page.click("#anyway a")
    assert page.locator(".picture:visible").count() == 1


def test_a_step_at_a_given_whole_number_is_drawn_beyond_that_number(X, signal, show):
    fit(X[["age"]].assign(y=signal + 3 * (X["age"] > 30)), "--cuts age=30,50 --no-intervals")
    shape = show().evaluate("page.terms[0].shapes[0]")
    assert shape["table"]["names"] == ["30 or less", "31 to 50", "51 or more"]
    assert shape["bounds"][1:-1] == [30.5, 50.5]


def test_a_model_with_no_terms_says_so(X, signal):
    text = fit(X.assign(y=signal + 10), "--max-jumps 0")
    assert notices(text) == ["Nothing was learned."]
    assert f"For every row, the prediction of y is {signal.mean() + 10:.1f}." in text


def test_warnings_come_first(X, signal, rng, monkeypatch):
    table = X.assign(y=signal + rng.normal(size=len(X)))
    assert notices(fit(table.assign(copy=2 * table["y"]), "--no-intervals")) == [
        "copy may leak the target."
    ]
    twins = table.assign(born=2024 - X["age"] + rng.integers(2, size=len(X)))
    (notice,) = notices(fit(twins, "--smooth --no-intervals"))
    assert re.fullmatch("(age and born|born and age) stand in for each other.", notice)
    for weights in (rng.uniform(1, 2, len(X)), rng.integers(1, 9, len(X))):
        text = fit(table.assign(w=weights), "--weight w --no-intervals")
        assert notices(text) == ["w was taken as sampling weights."]
    text = fit(X.assign(y=classes(2 * signal, rng, list("abc"))), "--max-jumps 1 --no-intervals")
    assert "The fit gave a warning.</strong> max_jumps=1 counts the jumps of all 3" in text
    costs = X.assign(y=np.exp(signal) * rng.gamma(2, size=len(X)))
    text = fit(costs, "--loss gamma --max-jumps 2 --no-intervals")
    assert notices(text) == ["The totals differ."]
    assert f"by {costs['y'].sum() / load_model('model.json').predict(X).sum():.4f}" in text

    estimator = fitting._estimator
    monkeypatch.setattr(
        fitting, "_estimator", lambda *given: estimator(*given).set_params(max_iter=1, tol=1e-14)
    )
    text = fit(X.assign(y=classes(signal, rng, ["no", "yes"])), "--no-intervals")
    assert notices(text) == ["The fit did not converge."]


def test_the_record(X, signal):
    text = fit(X.assign(y=signal), "--no-intervals --effects 'my effects.csv'")
    assert "effect_low" not in pd.read_csv("my effects.csv")
    assert (
        "binarsity fit rows.csv -t y --folds 2 --n-bins 16 --no-intervals --effects &#39;my" in text
    )
    assert f"benchmark_binarsity {version('benchmark_binarsity')}" in text
    for name in ("rows.csv", "model.json"):
        assert hashlib.sha256(Path(name).read_bytes()).hexdigest() in text


def test_terms_that_are_not_drawn_still_count(X, signal, show, monkeypatch):
    monkeypatch.setattr(assembly, "MOST_BYTES", 1)
    monkeypatch.setattr(assembly, "LEAST_PICTURE_BYTES", 1)
    assert "The 1 most important of 4 terms" in fit(X.assign(y=signal), "--no-intervals")
    type_row(page := show(), X.iloc[0])
    assert_allclose(
        numbers(page, "#prediction [data-value]"), load_model("model.json").predict(X[:1])
    )


def test_twenty_pairs_on_thirty_columns_take_under_8_mb(rng):
    X = pd.DataFrame(rng.normal(size=(1000, 30))).add_prefix("x")
    pairs = list(itertools.pairwise(X))[:20]
    y = np.sin(X).sum(axis=1) + sum(X[first] * X[second] for first, second in pairs)
    options = " ".join(f"--pair {first} {second}" for first, second in pairs)
    text = fit(X.assign(y=y), f"--smooth --n-bins 128 --no-intervals {options}")
    assert "30 of 30 columns, and 20 pairs" in text
    assert '"n_drawn": 50' in text
    assert len(text.encode()) < 8e6


@pytest.mark.parametrize(("low", "high"), [(-0.01, 0.02), (-0.7, 0.5), (-3, 1), (-40, 25)])
def test_a_ratios_tick_is_where_its_label_says(low, high):
    places, labels = zip(*effect_ticks(low, high, is_ratio=True), strict=True)
    assert 3 <= len(places) <= 9
    assert_allclose(np.exp(places), [float(label[1:].replace(",", "")) for label in labels])


def test_a_pairs_peak_takes_in_its_high_neighbours_but_no_other_level_or_missing_value():
    effects = np.array([[-1, 2, 3, 1.6, 2.9], [-1, 2, 2, 2, 2]])
    counts, is_read = np.ones((2, 5)), np.ones((2, 5), bool)
    assert plateau(effects, counts, is_read, [0, 4]) == [range(1), range(1, 4)]
    assert plateau(effects, counts, is_read, [2, 4]) == [range(2), range(1, 4)]
    is_read[0, 2] = False
    assert plateau(effects, counts, is_read, [0, 4]) == [range(1), range(4, 5)]


def test_a_wiggle_is_not_a_turn():
    assert directions(np.array([0, 1, 0.9, 2]), 0.5) == (1,)
    assert directions(np.array([0, 2, 1.8, 1.6, 1.4]), 0.5) == (1, -1)


def test_example_rows_bring_their_exposure_and_offset(X, signal, rng, show):
    further = {"exposure": rng.uniform(1, 2, len(X)), "offset": rng.normal(0, 0.2, len(X))}
    y = rng.poisson(further["exposure"] * np.exp(signal / 2 + further["offset"]))
    roles = "--loss poisson --exposure exposure --offset offset"
    fit(X.assign(y=y, **further), f"{roles} --no-intervals --example-rows 1000")
    page = show()
    page.select_option("#row-choice", "Training example 7")
    expected = load_model("model.json").predict(X, **further)[6]
    assert_allclose(numbers(page, "#prediction [data-value]"), [expected], rtol=1e-9)


def test_with_several_classes_a_terms_size_is_called_the_mean_that_it_is(X, signal, rng, show):
    fit(X.assign(y=classes(2 * signal, rng, ["a", "b", "c"])), "--no-intervals")
    size = np.exp(load_model("model.json").term_importances().iloc[0])
    assert f"×{size:.2f}, averaged over the classes" in show().inner_text("#term .standing")


@pytest.mark.parametrize("has_twin", [False, True])
def test_a_term_that_takes_a_left_out_columns_effect_says_so(has_twin, rng):
    a = rng.random(3000) < 0.5
    b = a ^ (rng.random(3000) < (0.1 if has_twin else 0.5))
    table = pd.DataFrame({"a": 1 * a, "b": 1 * b, "y": 2 * a + b + rng.standard_normal(3000)})
    assert ("It may stand in for another column." in fit(table, "--max-jumps 1")) == has_twin


def followed(X, signal, rng):
    time, end = rng.exponential(100 * np.exp(-signal / 2)), rng.uniform(50, 400, len(X))
    return X.assign(y=np.minimum(time, end).round(4), died=1 * (time < end))


def test_a_survival_page_has_pythons_survival_and_statsmodels_curves(X, signal, rng, show):
    table = followed(X, signal, rng)
    text = fit(table, "--event died --max-jumps 6 --no-intervals")
    model, page = load_model("model.json"), show(390)
    assert not notices(text) and "Harrell’s C" in page.inner_text("#summary")
    assert not any(str(time) in text for time in table["y"] if len(str(time)) > 6)
    type_row(page, X.iloc[3])
    times = [float(each.split()[1]) for each in page.locator("#survival th").all_inner_texts()]
    assert_allclose(numbers(page, "#prediction strong"), np.exp(model.predict(X.iloc[[3]])))
    assert_allclose(numbers(page, "#survival td"), model.predict_survival(X.iloc[[3]], times)[0])

    term = next(each for each in page.evaluate("page.terms") if each["name"] == "age")
    curves, groups = term["curves"], table.groupby(model.regions(X)["age"], observed=True)
    assert len(curves["regions"]) == len(groups) > 1
    for region, (_, rows) in zip(curves["regions"], groups, strict=True):
        own = SurvfuncRight(rows["y"], rows["died"])
        grid = np.linspace(0, curves["end"], curves["n_steps"] + 1)[: len(region["survival"])]
        expected = np.append(1, own.surv_prob)[own.surv_times.searchsorted(grid, "right")]
        assert_allclose(region["survival"], expected, atol=1e-4)
        assert region["at_risk"] == [(rows["y"] >= time).sum() for time, _ in curves["ticks"]]
    assert page.locator("#term .curves svg").count() == 1
    assert "Hazard ratio" in page.inner_text("#term table")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_survival_times_of_noise_say_that_nothing_was_learned(X, rng):
    text = fit(followed(X, np.zeros(len(X)), rng), "--event died --no-intervals")
    assert notices(text) == ["Nothing was learned."]


@pytest.mark.parametrize("target", ["number", "three", "survival"])
def test_a_small_models_cuts_have_their_tests(X, rng, show, target):
    X = X[["age", "town"]].assign(dose=rng.random(len(X)).round(3))
    signal = (3 * (X["age"] > 50) + 3 * X["dose"] + 2 * (X["town"] == HOSTILE)).to_numpy()
    table = {
        "number": X.assign(y=signal + rng.normal(size=len(X))),
        "three": X.assign(y=classes(signal, rng, ["low", "mid", "top"])),
        "survival": followed(X, signal - 3, rng),
    }[target]
    table.to_csv("rows.csv", index=False)
    flags = "--max-jumps 4 --folds 2 --no-intervals" + " --event died" * (target == "survival")
    said = CliRunner().invoke(main, shlex.split(f"fit rows.csv -t y {flags}")).stdout
    y = table[["died", "y"]] if target == "survival" else table["y"]
    tests = cut_tests(load_model("model.json"), X, y)
    printed = [line for line in said.splitlines() if re.search(r"   (at|between) ", line)]
    assert len(printed) == len(tests)
    for line, cut in zip(printed, tests.itertuples(), strict=True):
        p_value = re.search(r"   (< )?(\d\.\d+)   ", line)
        assert line.startswith(cut.term)
        assert line.endswith("a threshold") == (cut.shape == "threshold")
        assert cut.p_value < 0.001 if p_value[1] else abs(float(p_value[2]) - cut.p_value) < 0.006
    page = show()
    texts = {each["name"]: each["cut_texts"][0] for each in page.evaluate("page.terms")}
    assert "at 50.5 (p < 0.001)" in texts["age"] and "a true threshold" in texts["age"]
    assert page.inner_text("#term .cuts") == next(iter(texts.values()))
    assert target == "three" or "no threshold has been shown" in texts["dose"]


def test_cuts_whose_tests_fail_have_no_p_values_and_the_model_is_kept(X, signal, monkeypatch):
    def failing(*arguments, **options):
        warnings.warn("A refit stopped short.", ConvergenceWarning, stacklevel=1)

    monkeypatch.setattr(fitting, "cut_tests", failing)
    text = fit(X.assign(y=signal), "--max-jumps 2 --no-intervals")
    assert "The cuts have no p-values. A refit" in text and "did not converge" not in text
