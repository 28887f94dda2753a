"""From the first visit to a sieve result beside its estimate."""

import re

from playwright.sync_api import expect

from tests.journeys.browsing import expect_outlines_and_curve, open_step, upload
from tests.pictures import encoded, rubble


def first_visit(server, page, check):
    """Create the owner, a plant and a stream of stones."""
    page.goto(server.start().url)
    page.get_by_label("Organisation").fill("Gravel Ltd")
    page.get_by_label("e-mail").fill("owner@example.org")
    page.get_by_label("Password").fill("a long enough phrase")
    page.get_by_role("button", name="Create the owner").click()
    page.get_by_label("Name").fill("Quarry")
    page.get_by_role("button", name="Add the plant").click()
    page.get_by_label("Name").fill("Crusher belt")
    page.get_by_label("Stones on a belt").check()
    check("new-stream")
    page.get_by_role("button", name="Add the stream").click()
    page.get_by_text("Set it up without a photo").click()
    open_step(page, "Scale")
    check("setup-without-photo")
    page.get_by_label("Scale, mm per pixel").fill("0,6")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_text("The set-up is saved")).to_be_visible()


def test_from_the_first_visit_to_a_sieve_result_beside_its_estimate(server, page, check):
    first_visit(server, page, check)
    upload(page, "Drop photos", "heap.png", encoded(rubble(1).image))
    page.get_by_label("Sample code").fill("A1")
    page.get_by_role("button", name="Estimate").click()
    expect_outlines_and_curve(page)

    page.get_by_role("link", name="Lab results").click()
    sheet = b"sample;sieve_mm;passing_pct\nA1;8;15,5\nA1;16;48\nA1;45;100\n"
    upload(page, "Drop the results", "sieve.csv", sheet)
    page.get_by_role("button", name="Read it").click()
    page.get_by_role("link", name="points apart").click()
    expect(page.get_by_role("row", name=re.compile(r"^8 .* 15\.5"))).to_be_visible()
    expect(page.locator(".plot svg").get_by_text("Lab", exact=True)).to_be_visible()

    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
