import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from commands import binarsity
from playwright.sync_api import sync_playwright

HOSTILE = "</script><b>"
# What Benchopt's dashboard asks of CDNs, and the npm builds that stand in.
SCRIPTS = {
    "plotly-2.12.1.min.js": "plotly.js-dist-min/plotly.min.js",
    "gridjs.umd.js": "gridjs/dist/gridjs.umd.js",
    "mermaid.min.css": "gridjs/dist/theme/mermaid.min.css",
    "anime.min.js": "animejs/anime.min.js",
}
pytestmark = [
    pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH"),
    pytest.mark.xdist_group("browser"),
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """All three tasks, on a table whose path, column and level are all hostile."""
    folder, rng = tmp_path_factory.mktemp("pages"), np.random.default_rng(0)
    table = pd.DataFrame({HOSTILE: rng.random(400), "town": rng.choice([HOSTILE, "b", "c"], 400)})
    table["y"] = rng.logistic(size=400) < 5 * table[HOSTILE] - 3 + 2 * (table["town"] == HOSTILE)
    (path := folder / f"{HOSTILE}.csv").parent.mkdir()
    table.assign(**{HOSTILE + "2": 0}).to_csv(path, index=False)
    config = {
        "dataset": [
            {"file": {"path": str(path), "target": "y", "drop": HOSTILE + "2"}},
            "simulated-multilabel",
        ],
        "solver": ["newton", "fista", "binarsity", "lasso", "fp-control"],
        "n-repetitions": 2,
    }
    (folder / "run.yml").write_text(yaml.safe_dump(config))
    binarsity("run", "run.yml", "--output", ".", cwd=folder)
    binarsity(
        "compare", path, "-t", "y", "-m", "binarsity", "--splits", 1, "--output", "own", cwd=folder
    )
    return folder


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-quic"]
        )
        page = browser.new_context(offline=True).new_page()
        errors = []
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(str(error)))
        yield page
        browser.close()
    assert not errors


def test_report_offline(folder, page):
    page.goto((folder / "report.html").as_uri())
    for figure in page.locator(".figure").all():
        assert figure.locator(".js-line, .point").count() > 0
    assert page.locator(".figure").count() == 8
    assert page.locator("h2").all_inner_texts()[:3] == ["Prediction", "Optimisation", "Multi-label"]
    assert HOSTILE in page.locator(".gtitle").all_text_contents()
    assert HOSTILE in page.locator(".ytick").all_text_contents()
    assert page.locator("b").count() == 0

    page.goto((folder / "own" / "report.html").as_uri())
    assert page.inner_text("h1") == "Which method for script><b>.csv?"
    assert f"numbers: {HOSTILE}" in page.inner_text("main")
    assert page.locator("b").count() == 0


def test_dashboard_with_local_scripts(folder, page):
    if "BINARSITY_NODE_MODULES" not in os.environ:
        pytest.skip("BINARSITY_NODE_MODULES is not set")

    def serve(route):
        name = SCRIPTS.get(route.request.url.rsplit("/", 1)[-1])
        route.fulfill(
            body=Path(os.environ["BINARSITY_NODE_MODULES"], name).read_bytes() if name else ""
        )

    page.route(lambda url: url.startswith("https:"), serve)
    page.goto(next(folder.glob("outputs/*_results.html")).as_uri())
    assert page.locator(".js-line").count() == 2, "it opens on the two solvers' convergence"
    assert "＜/script＞＜b＞" in page.locator(".gtitle").text_content()
    for tab, has_data in [
        ("Score against time", True),
        ("Multi-label", True),
        ("Growing data", False),
    ]:
        page.locator("span.view", has_text=tab).click()
        assert (page.locator(".point").count() > 0) == has_data
    page.locator("span.view", has_text="Leaderboard").click()
    page.locator("td", has_text="lasso").wait_for()
