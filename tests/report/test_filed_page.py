"""Special values, rectangles, points and hand edits on the model's page, and what it files."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose

from benchmark_binarsity import adjust, scorecard
from benchmark_binarsity.cli import fitting, main, model_outputs
from benchmark_binarsity.report.model_page.page import model_page

HOSTILE = "</script><b>"
CODES = {"score": [-9, -8, -7]}  # no row has −9
pytestmark = pytest.mark.xdist_group("browser")


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fitted(table, options, folder):
    """The estimator, the record and the provenance that `fit` makes its page from."""
    given, estimator = [], fitting._estimator

    def with_codes(*arguments):
        return estimator(*arguments).set_params(special_values=CODES)

    table.to_csv(folder / "rows.csv", index=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setattr(fitting, "_estimator", with_codes)
        patch.setattr(
            model_outputs, "model_page", lambda *own: given.extend(own) or model_page(*own)
        )
        command = shlex.split(f"fit rows.csv -t y --folds 2 --n-bins 16 {options}")
        result = CliRunner().invoke(main, command, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return given[:3]


def write(*parts):
    Path("model.html").write_text(model_page(*parts).html, encoding="utf-8")


def applicants(n, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": rng.integers(18, 80, n),
            "score": np.where(rng.random(n) < 0.2, rng.choice([-8, -7], n), rng.integers(1, 40, n)),
            "debt": np.where(rng.random(n) < 0.1, np.nan, rng.normal(size=n).round(3)),
            "town": rng.choice(["Lyon", "Paris", HOSTILE], n),
        }
    )
    link = X["score"].replace({-8: 80, -7: -40}) / 30 + (X["debt"].fillna(1) > 0) - 1.2
    link += (X["town"] == HOSTILE) - 2.5 * ((X["age"] < 40) & X["score"].between(0, 15))
    return X, link.to_numpy(), rng


def new_rows(X):
    """Training rows, then each code, values beside them, and values that training never had."""
    rows = X.head(16).astype({"age": float, "score": float, "town": object}).copy()
    rows.loc[:6, "score"] = -9, -8, -7, -7.5, -100, np.nan, 15.5
    rows.loc[5:8, "age"] = 20, 39.5, np.nan, 39.7
    rows.loc[9:10, "town"] = ["Oslo", None]
    rows.loc[11, "debt"] = np.nan
    return rows


def loans(options, folder):
    X, link, rng = applicants(2500, 1)
    y = 1 * (rng.logistic(size=len(X)) < link)
    return fitted(X.assign(y=y), f"--points --pdo 40 --pair age score {options}", folder)


@pytest.fixture(scope="module")
def card_fit(tmp_path_factory):
    return loans("--max-jumps 8 --increasing score", tmp_path_factory.mktemp("card"))


@pytest.fixture(scope="module")
def tariff_fit(tmp_path_factory):
    X, link, rng = applicants(3000, 2)
    for k in range(12):
        X[f"rating factor {k}"] = rng.integers(4, size=len(X))
        link = link + 0.2 * X[f"rating factor {k}"]
    X["county"] = [f"The county of number {k}" for k in rng.integers(40, size=len(X))]
    years = rng.uniform(0.5, 1, len(X))
    y = rng.poisson(years * np.exp(link / 2 + X["county"].str[-1].astype(int) / 10))
    options = "--loss poisson --exposure years --max-jumps 40 --increasing score --pair age score"
    folder = tmp_path_factory.mktemp("tariff")
    return fitted(X.assign(y=y, years=years), f"{options} --no-intervals", folder)


def type_and_read(page, rows):
    """For each row, the calculator's prediction, its points, and its reasons."""
    entries = rows.astype(object).map(lambda value: "" if pd.isna(value) else str(value))
    entries["town"] = entries["town"].replace(
        {"": "(missing)", "Oslo": "(a level not seen in training)"}
    )
    script = """(rows) => rows.map((row) => {
        for (const field of document.querySelectorAll("#build-up :is(input, select)")) {
            const entry = row[field.ariaLabel];
            const option = [...(field.options ?? [])].find((each) => each.text === entry);
            field.value = option?.value ?? entry;
            field.dispatchEvent(new Event("input", { bubbles: true }));
        }
        const reasons = [...document.querySelectorAll("#reasons strong")];
        return [
            +document.querySelector("#prediction [data-value]").dataset.value,
            +document.querySelector("#prediction .points").textContent,
            reasons.map((each) => [each.textContent, +each.dataset.lost]),
        ];
    })"""
    return zip(*page.evaluate(script, entries.to_dict("records")), strict=True)


@pytest.mark.parametrize("family", ["small", "--pair score town", "--smooth"])
def test_a_typed_row_gets_pythons_probability_points_and_reasons(family, card_fit, show, tmp_path):
    parts = card_fit if family == "small" else loans(f"{family} --no-intervals", tmp_path)
    write(*parts)
    model, rows, page = parts[0], new_rows(parts[1].data.X), show(390)
    probabilities, points, reasons = type_and_read(page, rows)
    card = scorecard(model)
    assert_allclose(probabilities, model.predict_proba(rows)[:, 1], rtol=1e-9)
    assert list(points) == card.points(rows).tolist()
    expected = card.reasons(rows).to_numpy().reshape(len(rows), 4, 2).tolist()
    assert list(reasons) == [[each for each in row if each[1]] for row in expected]
    assert any("×" in name for row in reasons for name, _ in row)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert not re.search("NaN|undefined|null", page.inner_html("main"))
    assert page.locator("b").count() == 0


def test_special_values_stand_apart_from_the_trend(card_fit, show):
    write(*card_fit)
    model, page = card_fit[0], show()
    page.click("#term-list a >> text=/^score$/")
    ratios = model.effects().query("term == 'score'").set_index("region")["odds_ratio"]
    said = page.inner_text("#term .sentence")
    assert said.startswith("As score increases, this term raises")
    assert "code" not in said.split("Special values")[0]
    assert f"×{ratios['(special -8)']:.2f} for the code -8" in said
    assert {"-8", "-7"} <= set(page.locator("#term svg text").all_text_contents())
    assert "a missing value or the code -9" in page.inner_text("#term .other")
    lines = scorecard(model).table.query("term == 'score' and count > 0")
    cells = [page.locator(f"#term td:nth-child({k})").all_inner_texts() for k in (4, 5)]
    assert_allclose(
        [list(map(number, own)) for own in cells], lines[["points", "woe"]].T, atol=0.005
    )
    assert f"information value {lines['iv'].sum():.3f}" in page.inner_text("#term .standing")
    scores = card_fit[1].data.X["score"]
    median = scores[scores > 0].quantile(0.5, "lower")
    assert page.input_value("#build-up [aria-label=score]") == f"{median:.0f}"
    assert "its pairs together" in page.inner_text(".facts")


@pytest.mark.parametrize(("step", "verb"), [(-5, "lowers"), (5, "raises")])
def test_a_rectangle_is_said_to_go_only_its_own_way(step, verb, show, tmp_path):
    X, _, rng = applicants(1500, 3)
    X = X[["age", "score"]].assign(age=X["age"] // 10)
    y = step * ((X["age"] > 3) & (X["score"] > 30)) + rng.normal(0, 0.1, len(X))
    options = "--max-jumps 4 --pair age score --n-bins 64 --no-intervals"
    write(*fitted(X.assign(y=y), options, tmp_path))
    said = show().evaluate("page.terms.find((term) => term.is_pair).sentences[0]")
    where = "age is 4 or more and score is 31 or more"
    found = re.search(rf"this pair {verb} the prediction of y where {where} \((\S+)\)\.$", said)
    assert_allclose(number(found[1]), step, atol=0.1)


def number(text):
    return float(re.sub("[†×, ]", "", text).replace("−", "-"))


def holds(name, value):
    """Whether a printed name takes in an ordinary value, by the paper's own rules."""
    if isinstance(value, str):
        return value in name.split(", ")
    if name.startswith("("):
        return False
    ends = [float(end) for end in re.findall(r"-?[\d.]*\d", name)]
    if "over" in name or "up to" in name or not ends:
        return ("over" not in name or value > ends[0]) and (
            "up to" not in name or value <= ends[-1]
        )
    whole = np.ceil(value - 0.5)
    return ("less" in name or whole >= ends[0]) and ("more" in name or whole <= ends[-1])


def place(names, column, value):
    """The one line that a value takes, if any."""
    if pd.isna(value) or value in CODES.get(column, []):
        own = "(missing)" if pd.isna(value) else f"(special {value:g})"
        found = [k for k, name in enumerate(names) if own in name]
    else:
        found = [k for k, name in enumerate(names) if holds(name, value)]
        found = found or [k for k, name in enumerate(names) if "(any other level)" in name]
    assert len(found) <= 1
    return found[0] if found else None


def by_hand(page, rows):
    """For each row, the start and one number from each table of the filed section."""
    tables = page.locator(".filed").evaluate_all("""(tables) => tables.map((table) => {
        const texts = (node, css) => [...node.querySelectorAll(css)].map((e) => e.textContent);
        const cells = [...table.querySelectorAll("tbody tr")].map((line) => texts(line, "td"));
        const parts = ["h4", ".headings th", "tbody th > :first-child", "p"];
        return [...parts.map((css) => texts(table, css)), cells];
    })""")
    found = np.full((len(rows), 1 + len(tables)), number(page.inner_text("#filing .start strong")))
    for k, ([title], headings, names, notes, cells) in enumerate(tables, 1):
        for position, row in rows.iterrows():
            if " × " in title:
                down, across = re.fullmatch("(.*) ↓ (.*) →", headings[0]).groups()
                i, j = place(names, down, row[down]), place(headings[1:], across, row[across])
                other = re.search(r"not listed: (\S+)\.", notes[0])[1]
                found[position, k] = number(other if None in (i, j) else cells[i][j])
            else:
                found[position, k] = number(cells[place(names, title, row[title])][0])
    return found


def printed_for_filing(page):
    """The text of each sheet."""
    if not shutil.which("pdftotext"):
        pytest.skip("pdftotext is not on PATH")
    page.evaluate("window.print = () => { window.wasPrinted = true }; null")
    page.click("#print-filing")
    assert page.evaluate("window.wasPrinted")
    page.pdf(path="model.pdf", prefer_css_page_size=True)
    return subprocess.check_output(["pdftotext", "model.pdf", "-"], text=True).split("\f")[:-1]


def test_a_card_is_scored_by_hand_from_what_is_filed(card_fit, show):
    write(*card_fit)
    rows, page = new_rows(card_fit[1].data.X), show()
    assert by_hand(page, rows).sum(axis=1).tolist() == scorecard(card_fit[0]).points(rows).tolist()
    (sheet,) = printed_for_filing(page)
    assert "600 points means odds of 50 to 1 against “1”, and every 40" in " ".join(sheet.split())


@pytest.mark.filterwarnings("ignore:The effects that were set by hand break")
def test_a_tariff_of_forty_jumps_is_scored_by_hand_from_two_pages(tariff_fit, show):
    model, record, provenance = tariff_fit
    assert model.binarsity_ >= 38
    cells = model.effects().query("term == 'age × score' and count > 0").sort_values("is_base")
    cell, *_, base = zip(cells["region"], cells["region_2"], strict=True)
    # With an effect in its base cell, the pair is no longer ×1 for values that it does not list.
    changes = {"age × score": {cell: 0.75, base: {"effect": 0.1}}, "town": {HOSTILE: 1.25}}
    X = record.data.X
    edited = adjust(model, changes, X, record.data.y, exposure=record.data.exposure)
    for each in (model, edited):
        write(each, record, provenance)
        rows, page = new_rows(X), show()
        expected = each.predict(rows, exposure=np.ones(len(rows)))
        assert_allclose(by_hand(page, rows).prod(axis=1), expected, rtol=5e-4)
    marked = page.locator("#filing td.edited").all_inner_texts()
    assert sorted(marked) == ["† ×0.75000", "† ×1.0000", "† ×1.2500"]
    sheets = printed_for_filing(page)
    assert len(sheets) <= 2
    text = "".join("".join(sheets).split())
    assert all(words in text for words in ("Baserate", "ratingfactor11", "Handedits", "SHA-256"))
    assert "Tryarow" not in text


def test_an_adjusted_model_lists_its_edits_and_has_none_of_the_fits_evidence(card_fit, show):
    model, record, provenance = card_fit
    X, y = record.data.X, record.data.y
    write(*card_fit)
    evidence = ["the AUC", "% interval", "p < 0.001", "Calibration", "cannot fall as score"]
    assert all(words in seen(show()) for words in evidence)
    top = model.effects().query("term == 'score' and upper == inf").iloc[0]
    # The last region is made to fall, or if it is the base, the first to rise.
    first = model.effects().query("term == 'score'").iloc[0]
    line, ratio = (first, 50.0) if top["is_base"] else (top, 0.02)
    with pytest.warns(UserWarning, match="monotone"):
        edited = adjust(model, {"score": {line["region"]: ratio}}, X, y)
    write(edited, record, provenance)
    page = show()
    text = seen(page)
    assert not any(words in text for words in evidence)
    assert "break the monotone constraint on score" in page.inner_text("#summary")
    term, region, before, after = page.locator("#edits td").all_inner_texts()
    assert (term, region) == ("score", line["region"])
    assert_allclose([number(before), number(after)], [line["odds_ratio"], ratio], rtol=1e-4)
    losses = [-np.log(m.predict_proba(X)[np.arange(len(y)), y]).mean() for m in (model, edited)]
    assert f"{losses[1] / losses[0] - 1:.2%} worse" in page.inner_text("#edits")
    marked = page.locator("#printed-terms tr:has(.tag.edited) td:nth-child(2)").all_text_contents()
    assert list(map(number, marked)) == [ratio]
    rows = new_rows(X)
    probabilities, points, _ = type_and_read(page, rows)
    assert_allclose(probabilities, edited.predict_proba(rows)[:, 1], rtol=1e-9)
    assert list(points) == by_hand(page, rows).sum(axis=1).tolist()


def seen(page):
    """All the page's text, with every term's."""
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    return page.text_content("main")
