"""The product as users start it: real processes, a real database and a real browser."""

import os
import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.journeys.browsing import PATIENCE_MS
from tests.servers import Server
from tests.services import empty_site

expect.set_options(timeout=PATIENCE_MS)

HIDE_TAB = "Object.defineProperty(document, 'hidden', { value: true, configurable: true }).hidden"
SHOW_TAB = "delete document.hidden"


@pytest.fixture
def server(tmp_path):
    """A server of an empty site, which the test starts."""
    with empty_site() as environment:
        server = Server(tmp_path, environment)
        yield server
        if server.is_running:
            server.stop()


@pytest.fixture
def page():
    """A page in Chromium. An error or a warning in its console fails the test."""
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    if not chromium:
        if os.environ.get("CI"):
            pytest.fail("Chromium is not on the PATH")
        pytest.skip("Chromium is not on the PATH")
    faults = []

    def note_if_fault(message):
        if message.type in ("error", "warning"):
            faults.append(f"{message.text} {message.location['url']}")

    with sync_playwright() as playwright:
        offline = [
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-quic",
        ]
        browser = playwright.chromium.launch(executable_path=chromium, args=offline)
        page = browser.new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", note_if_fault)
        yield page
        browser.close()
    assert faults == []


@pytest.fixture
def screenshot(page):
    """A function that keeps a picture of the page, if BELTLAB_TEST_PICTURES names a folder."""

    def keep(name):
        folder = os.environ.get("BELTLAB_TEST_PICTURES")
        if folder:
            page.wait_for_load_state("networkidle")
            page.screenshot(path=f"{folder}/{name}.png", full_page=True)

    return keep


@pytest.fixture
def check(page, screenshot):
    """A function that asserts that the page fits a phone and a desk, and passes axe's checks."""

    def examine(name):
        page.wait_for_load_state()
        # A live page holds still while its tab is hidden, so nothing changes under axe.
        page.evaluate(HIDE_TAB)
        for size, width in (("phone", 375), ("desk", 1280)):
            page.set_viewport_size({"width": width, "height": 720})
            expect(page.locator(".plot:not(:has(svg)), .plot.drawing")).to_have_count(0)
            expect(page.locator("html")).to_have_js_property("scrollWidth", width)
            screenshot(f"{name}-{size}")
        serious = []
        for violation in Axe().run(page).response["violations"]:
            if violation["impact"] in ("serious", "critical"):
                serious.append((violation["id"], violation["nodes"][0]["html"][:200]))
        assert serious == [], name
        page.evaluate(SHOW_TAB)

    return examine
