import re
import shlex
import sys

from playwright.sync_api import expect

from tests.pictures import encoded, rubble


def test_setting_a_stream_up_on_a_real_frame_and_watching_it(server, page, look, spawn, tmp_path):
    made, api = server.start().provision("psd")
    server.sign_in(page, "manager")
    fields, files = (
        {"captured_at": "2026-03-02T08:00Z"},
        {"image": encoded(rubble(1, side=400).image)},
    )
    api.post(f"streams/{made['stream']}/frames/", data=fields, files=files)
    page.set_viewport_size({"width": 1280, "height": 1100})
    page.goto(f"{server.url}/streams/{made['stream']}/setup/")
    expect(page.locator("#trial")).to_contain_text("No scale")

    def at(x, y):
        shown = page.locator(".board svg").bounding_box()
        return shown["x"] + shown["width"] * x / 400, shown["y"] + shown["height"] * y / 400

    page.mouse.move(*at(20, 30))
    page.mouse.down()
    page.mouse.move(*at(380, 330))
    page.mouse.up()
    expect(page.get_by_label("Region", exact=False).last).to_have_value("20,30,360,300")
    page.get_by_label("Click two points").check()
    page.mouse.click(*at(50, 100))
    page.mouse.click(*at(350, 100))
    page.get_by_label("They are apart").fill("180")
    expect(page.locator("#id_mm_per_px")).to_have_value(re.compile(r"^0\.(6|59|60)"))
    expect(page.locator("#trial .value")).to_contain_text("D50")
    expect(page.locator("#trial .plot svg")).to_be_visible()
    look("setup")
    page.get_by_label("Belt speed").fill("1,5")
    page.get_by_role("button", name="Save", exact=True).click()

    page.get_by_role("link", name="Set-up").click()
    page.get_by_role("button", name="command line").click()
    token, _, *arguments, _ = shlex.split(page.locator("#command").inner_text())
    (folder := tmp_path / "camera").mkdir()
    environment = {"BELTLAB_TOKEN": token.split("=")[1], "BELTLAB_HOME": str(tmp_path / "plant-pc")}
    spawn(sys.executable, "-P", "-m", "beltlab", *arguments, folder, **environment)
    page.get_by_role("link", name="Watch it live").click()
    shown = page.locator("[data-live] > :first-child")
    expect(shown).to_contain_text("Connected")
    for number in range(4):
        (folder / f"{number}.png").write_bytes(encoded(rubble(min(number, 1), side=400).image))
        expect(shown.get_by_role("link", name=f"{number}.png")).to_be_visible()
    expect(shown).to_contain_text("Camera is frozen")
    expect(shown.locator(".plot svg")).to_have_count(2)
    assert shown.locator("img").evaluate(
        "image => image.src.includes('live.jpg') && image.naturalWidth"
    )
    look("live")
