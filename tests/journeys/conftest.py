"""The product as users start it: real processes, a real database and a real browser."""

import os
import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.servers import Server
from tests.services import empty_site

expect.set_options(timeout=int(os.environ.get("BELTLAB_TEST_PATIENCE_MS", 90_000)))


@pytest.fixture
def server(tmp_path):
    """Not yet started."""
    with empty_site() as environment:
        yield (server := Server(tmp_path, environment))
        if server.process and server.process.poll() is None:
            server.stop()


@pytest.fixture
def page():
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        offline = [
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-quic",
        ]
        browser = playwright.chromium.launch(executable_path=chromium, args=offline)
        page, faults = browser.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on(
            "console", lambda said: said.type in ("error", "warning") and faults.append(said.text)
        )
        yield page
        browser.close()
    assert faults == []


@pytest.fixture
def look(page):
    """Keeps a picture of the page in the folder that BELTLAB_TEST_PICTURES names, if it does."""

    def keep(name):
        if folder := os.environ.get("BELTLAB_TEST_PICTURES"):
            page.wait_for_load_state("networkidle")
            page.screenshot(path=f"{folder}/{name}.png", full_page=True)

    return keep


@pytest.fixture
def check(page, look):
    """The page fits a phone and a desk, and axe finds no serious fault in it."""

    def examine(name, within="html"):
        for size, width in (("phone", 375), ("desk", 1280)):
            page.set_viewport_size({"width": width, "height": 720})
            expect(page.locator(".plot svg")).to_have_count(page.locator(".plot").count())
            expect(page.locator("html")).to_have_js_property("scrollWidth", width)
            look(f"{name}-{size}")
        faults = Axe().run(page, within).response["violations"]
        serious = [f for f in faults if f["impact"] in ("serious", "critical")]
        assert [(f["id"], f["nodes"][0]["html"][:200]) for f in serious] == [], name

    return examine
