"""What a person does in the browser."""

import os
import re

from playwright.sync_api import expect

PATIENCE_MS = int(os.environ.get("BELTLAB_TEST_PATIENCE_MS", 90_000))


def upload(page, label, name, data):
    file = {"name": name, "mimeType": "image/png", "buffer": data}
    # A field may send its file at once, but only after the page's scripts have started.
    page.wait_for_load_state()
    page.get_by_label(label).set_input_files(file)


def press(page, name):
    page.get_by_role("button", name=name).first.click()
    page.wait_for_load_state()


def follow(page, name):
    page.get_by_role("link", name=name).first.click()
    page.wait_for_load_state()


def unfold(page, name):
    page.locator("summary").filter(has_text=re.compile(rf"^\s*{name}\s*$")).first.press("Enter")


def open_step(page, title):
    """Open a step of a stream's set-up."""
    page.locator(".setup-step > summary", has_text=title).click()


def expect_outlines_and_curve(page):
    expect(page.locator(".value")).to_contain_text("D50")
    expect(page.locator(".plot svg .mark-line").last).to_be_visible()
    expect(page.get_by_role("list", name="Legend")).to_contain_text(re.compile(r"\d+ to [\d.]+ mm"))
    expect(page.locator(".picture img + img")).not_to_have_js_property("naturalWidth", 0)
