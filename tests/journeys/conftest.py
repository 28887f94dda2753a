"""The product as users start it: real processes, a real database and a real browser."""

import os
import shutil

import pytest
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
