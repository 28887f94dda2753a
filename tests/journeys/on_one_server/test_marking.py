"""Marking a frame in the browser: a camera at a slant, and hand-held photos of a stockpile."""

import re

import numpy as np
from playwright.sync_api import expect

from estimators.imaging.marked import polygon_text
from tests.journeys.browsing import PATIENCE_MS, follow, open_step, press
from tests.pictures import encoded, rubble

SIDE_PX = 320


def send(api, stream_id, seed, **fields):
    fields["captured_at"] = f"2026-03-02T08:0{seed}Z"
    files = {"image": (f"{seed}.png", encoded(rubble(seed).image))}
    return api.post(f"streams/{stream_id}/frames/", data=fields, files=files).json()["id"]


def place_of(page, x, y):
    """Find a pixel of the frame, from the corner of the board."""
    zoom = page.locator(".board").bounding_box()["width"] / SIDE_PX
    return {"x": x * zoom, "y": y * zoom}


def click(page, *points):
    for point in points:
        page.locator(".board").click(position=place_of(page, *point))


def mark_a_slanted_camera(customer, page, check):
    made, api = customer.provision("psd")
    send(api, made["stream"], 1)
    customer.sign_in(page, "manager")
    page.goto(f"{customer.url}/streams/{made['stream']}/setup/")
    open_step(page, "Scale")
    page.get_by_text("looks at a slant").click()
    page.get_by_label("four corners").check()
    click(page, (40, 20), (310, 300), (280, 20), (10, 300))
    page.get_by_label("They are apart").fill("160")
    page.get_by_label("Second to third").fill("180,5")
    expect(page.locator("#trial")).to_contain_text("sides cross")
    click(page, (40, 20), (280, 20), (310, 300), (10, 300))
    open_step(page, "Region")
    page.get_by_label("round a polygon").check()
    click(page, (160, 10), (310, 160), (160, 310), (10, 160), (20, 20))
    press(page, "Take back a point")
    expect(page.locator("#trial .value")).to_contain_text("D50")
    check("slanted-camera")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_text("The set-up is saved")).to_be_visible()

    saved = api.get(f"streams/{made['stream']}/viewpoint/").json()
    assert np.allclose(saved["polygon"], [[160, 10], [310, 160], [160, 310], [10, 160]], atol=3)
    assert saved["rectangle"]["length_mm"] == 180.5
    follow(page, "Set-up")
    expect(page.locator("#id_polygon")).to_have_value(polygon_text(saved["polygon"]))


def mark_two_photos_of_a_stockpile(customer, page, check):
    made, api = customer.provision("psd", "--kind", "stockpile", stream="pile")
    first, second = (send(api, made["stream"], seed, sample="S1") for seed in (1, 2))
    page.goto(f"{customer.url}/frames/{first}/")
    follow(page, "Mark a ball or a ruler")

    # By keyboard. The cross starts in the middle, and a step is 6 pixels.
    page.get_by_label("Its size").fill("22,2")
    page.locator(".board").focus()
    for key in ("Enter", *["ArrowRight"] * 6, "Enter", "Backspace", "Shift+ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_label("Balls or rulers")).to_have_value("ball 160,160 197,160 22.2")
    check("own-scale")
    page.get_by_role("button", name="Save and estimate").press("Enter")
    expect(page).to_have_url(re.compile(f"/frames/{second}/scale/"))

    # By touch, on a phone, with the size that was used before.
    context = page.context.browser.new_context(
        has_touch=True,
        viewport={"width": 375, "height": 720},
        storage_state=page.context.storage_state(),
    )
    phone = context.new_page()
    phone.set_default_timeout(PATIENCE_MS)
    phone.goto(page.url)
    phone.get_by_label("Zoom").select_option("2")
    for point in ((100, 50), (136, 50), (100, 250), (148, 250)):
        phone.locator(".board").tap(position=place_of(phone, *point))
    press(phone, "Save and estimate")
    expect(phone.locator("main")).to_contain_text("marked by manager@")
    expect(phone.locator("main")).to_contain_text("D50")
    far, near = api.get(f"frames/{second}/scale/").json()["known_objects"]
    assert np.allclose(far["ends"], [[100, 50], [136, 50]], atol=3)
    assert near["size_mm"] == 22.2


def test_marking_by_mouse_keyboard_and_touch(customer, page, check):
    mark_a_slanted_camera(customer, page, check)
    mark_two_photos_of_a_stockpile(customer, page, check)
