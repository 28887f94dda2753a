"""Setting a stream up on a frame, connecting its agent, and watching it."""

import re
import shlex
import sys

from playwright.sync_api import expect

from tests.journeys.browsing import open_step, press
from tests.pictures import encoded, rubble

SIDE_PX = 400


def photo(seed):
    return encoded(rubble(seed, side=SIDE_PX).image)


def on_screen(page, x, y):
    """Find where the set-up page shows a pixel of the frame."""
    board = page.locator(".board svg").bounding_box()
    return board["x"] + board["width"] * x / SIDE_PX, board["y"] + board["height"] * y / SIDE_PX


def drag_a_region(page):
    page.mouse.move(*on_screen(page, 20, 30))
    page.mouse.down()
    page.mouse.move(*on_screen(page, 380, 330))
    page.mouse.up()
    expect(page.locator("#id_roi")).to_have_value("20,30,360,300")


def measure_the_scale(page):
    press(page, "Next")
    expect(page.get_by_label("Click two points")).to_be_checked()
    page.mouse.click(*on_screen(page, 50, 100))
    expect(page.locator(".board .scale")).to_have_attribute("d", re.compile("a"))  # A ring.
    page.mouse.click(*on_screen(page, 350, 100))
    page.get_by_label("They are apart").fill("180")
    page.get_by_label("They are apart").press("Enter")
    expect(page.locator("#id_mm_per_px")).to_have_value("0.6")

    # With a line camera's second scale, points down the image set that one alone.
    page.get_by_text("It is a line camera").click()
    page.locator("#id_mm_per_px_along").fill("1")
    for point in ((100, 50), (100, 250)):
        page.locator(".board").scroll_into_view_if_needed()
        page.mouse.click(*on_screen(page, *point))
    expect(page.locator("#id_mm_per_px_along")).to_have_value("0.9")
    expect(page.locator("#id_mm_per_px")).to_have_value("0.6")
    page.locator("#id_mm_per_px_along").fill("")


def start_the_agent_as_the_page_says(page, spawn, folder, home):
    page.get_by_role("link", name="Set-up", exact=True).click()
    page.get_by_role("button", name="command line").click()
    token_setting, _program, *arguments, _source = shlex.split(
        page.locator("#command").inner_text()
    )
    token = token_setting.split("=")[1]
    command = [sys.executable, "-P", "-m", "beltlab", *arguments, folder]
    spawn(*command, BELTLAB_TOKEN=token, BELTLAB_HOME=str(home))


def test_setting_a_stream_up_on_a_real_frame_and_watching_it(
    customer, page, screenshot, spawn, tmp_path
):
    provisioned, api = customer.provision("psd")
    stream_id = provisioned["stream"]
    customer.sign_in(page, "manager")
    fields = {"captured_at": "2026-03-02T08:00Z"}
    api.post(f"streams/{stream_id}/frames/", data=fields, files={"image": photo(1)})
    page.set_viewport_size({"width": 1280, "height": 1400})
    page.goto(f"{customer.url}/streams/{stream_id}/setup/")
    expect(page.locator("#trial")).to_contain_text("No scale")

    drag_a_region(page)
    measure_the_scale(page)
    expect(page.locator("#trial .value")).to_contain_text("D50")
    expect(page.locator("#trial .plot svg")).to_be_visible()
    screenshot("setup")
    open_step(page, "Belt")
    page.get_by_label("Belt speed").fill("1,5")
    page.get_by_role("button", name="Save", exact=True).click()

    folder = tmp_path / "camera"
    folder.mkdir()
    start_the_agent_as_the_page_says(page, spawn, folder, home=tmp_path / "plant-pc")
    page.get_by_role("link", name="Watch it live").click()
    live = page.locator("[data-live] > :first-child")
    expect(live).to_contain_text("Connected")
    for number, seed in enumerate([0, 1, 1, 1]):
        (folder / f"{number}.png").write_bytes(photo(seed))
        expect(live.get_by_role("link", name=f"{number}.png")).to_be_visible()
        if number == 0:
            live.locator(".trust a").focus()
    expect(live).to_contain_text("Camera is frozen")
    expect(live.locator(".trust a")).to_be_focused()
    expect(live.locator(".plot svg")).to_have_count(1)
    picture = live.locator(".view img")
    expect(picture).to_have_attribute("src", re.compile("live.jpg"))
    expect(picture).not_to_have_js_property("naturalWidth", 0)
    screenshot("live")
    see_why_the_page_is_old(page)


def see_why_the_page_is_old(page):
    alert = page.get_by_role("alert")
    # A refused request would be an error in the console.
    page.evaluate("() => { window.reach = fetch; fetch = () => Promise.reject(new TypeError()) }")
    expect(alert).to_contain_text("The server does not answer")
    expect(page.locator("[data-live]")).to_have_css("filter", "grayscale(1)")
    page.evaluate("() => { fetch = window.reach }")
    expect(alert).to_have_count(0)
    page.context.clear_cookies()
    expect(alert).to_contain_text("Your session has ended")
    alert.get_by_role("link", name="Sign in again").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
