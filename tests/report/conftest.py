"""A browser for the tests of the model's page."""

import shutil
from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("chromium is not on PATH")
    # Imported here, so that the other tests of this folder run without it.
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-quic"]
        )


@pytest.fixture(scope="module")
def tab(browser):
    return browser.new_context(offline=True).new_page()


@pytest.fixture
def show(tab):
    """Opens the page that was written last. Any error in its scripts fails the test."""
    errors = []
    tab.on("console", lambda message: message.type == "error" and errors.append(message.text))
    tab.on("pageerror", lambda error: errors.append(str(error)))

    def opened(width=1280):
        tab.set_viewport_size({"width": width, "height": 800})
        tab.goto(Path("model.html").resolve().as_uri())
        return tab

    yield opened
    assert not errors
