"""What a person does with a report's first chart over time, and its tables."""

import re

from playwright.sync_api import expect

from tests.journeys.browsing import unfold


def explore_history(page):
    """Unfold a table, zoom by keyboard and by a drag, and click through to some frames."""
    table = page.locator(".report table").first
    expect(table).to_be_hidden()
    unfold(page, "By day")
    expect(table.locator("tfoot")).to_contain_text("Total")
    expect(table).to_be_visible()

    chart = page.locator(".report .plot:has(.zoom)").first
    # Not the newest, which may have begun a moment ago.
    day = chart.locator(".periods_marks path").nth(3)
    whole_px = day.bounding_box()["width"]
    show_all = chart.get_by_role("button", name="Show it all")
    chart.get_by_role("button", name="Zoom in").press("Enter")
    expect(show_all).to_be_visible()
    assert day.bounding_box()["width"] > 1.8 * whole_px
    show_all.click()
    expect(show_all).to_be_hidden()

    chart.scroll_into_view_if_needed()
    box = day.bounding_box()
    page.mouse.move(box["x"] - whole_px, box["y"] + 3)
    page.mouse.down()
    page.mouse.move(box["x"] + 2 * whole_px, box["y"] + 3, steps=3)
    page.mouse.up()
    expect(show_all).to_be_visible()
    assert day.bounding_box()["width"] > 2 * whole_px
    these_days = chart.get_by_role("link", name="Only these days")
    expect(these_days).to_have_attribute("href", re.compile(r"since=[\d-]{10}&until=[\d-]{10}$"))

    above_the_dots = {"x": whole_px, "y": 2}
    day.hover(position=above_the_dots)
    expect(page.locator("#vg-tooltip-element")).to_contain_text(re.compile(r"Camera\s*\d"))
    expect(page.locator("#vg-tooltip-element .value").first).to_have_css("font-size", "12.8px")
    with page.expect_navigation():
        day.click(position=above_the_dots)
    expect(page.locator(".gallery img").first).to_be_visible()
