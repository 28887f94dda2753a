"""Real photos, dropped into a stream's page."""

import re

from playwright.sync_api import expect

from tests.journeys.browsing import expect_outlines_and_curve


def test_real_photos_come_back_with_outlines_and_curves(customer, page, data):
    made, _api = customer.provision("psd", "--mm-per-px", "0.39")
    customer.sign_in(page, "lab")
    stream = f"{customer.url}/streams/{made['stream']}/"

    def send(photo):
        page.goto(f"{stream}#photos")
        page.get_by_label("Drop photos").set_input_files(data / "real" / photo)
        page.get_by_role("button", name="Estimate").click()

    send("pebbles/5_P1060351_2.jpg")
    expect_outlines_and_curve(page)

    send("cdw_belt/train000.jpg")  # From another camera, for which the scale does not hold.
    expect(page.locator(".value")).to_contain_text("Refused")
    expect(page.get_by_text(re.compile(r"\d+ x \d+")).first).to_be_visible()
