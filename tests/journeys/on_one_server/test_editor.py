"""Correcting a real frame in the browser, by mouse, keyboard and touch."""

import re

from playwright.sync_api import expect


class Editor:
    def __init__(self, page):
        self.page = page
        self.window = page.locator("[data-part=window]")

    def place(self, across, down):
        box = self.window.bounding_box()
        return box["x"] + across * box["width"], box["y"] + down * box["height"]

    def settle(self):
        expect(self.page.locator("[aria-busy]")).to_have_count(0)

    def click(self, across, down):
        self.page.mouse.click(*self.place(across, down))
        self.settle()

    def use(self, tool, *clicks):
        self.page.get_by_role("radio", name=tool).check()
        self.window.scroll_into_view_if_needed()
        for click in clicks:
            self.click(*click)
        self.settle()

    def drag(self, *places):
        self.page.mouse.move(*self.place(*places[0]))
        self.page.mouse.down()
        for place in places[1:]:
            self.page.mouse.move(*self.place(*place), steps=3)
        self.page.mouse.up()
        self.settle()

    def touch(self, *steps):
        """Put fingers down at the first step's places, move them through the others, and lift."""
        devtools = self.page.context.new_cdp_session(self.page)
        for number, places in enumerate(steps):
            points = [dict(zip("xy", self.place(*place), strict=True)) for place in places]
            kind = "touchMove" if number else "touchStart"
            devtools.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        devtools.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        self.settle()

    def words_at(self, across, down):
        self.use("Look", (across, down))
        return self.page.locator("[data-part=words]").inner_text()

    def size_at(self, across, down):
        return float(re.fullmatch(r"Sieve size (.*) mm", self.words_at(across, down))[1])


def test_a_bad_frame_is_corrected(customer, page, data, pretrained, check):
    made, api = customer.provision("psd", "--mm-per-px", "0.8")
    photo = {"image": (data / "real/plant_ore/01_00000.jpg").read_bytes()}
    taken = {"captured_at": "2026-03-02T08:00:00Z"}
    frame = api.post(f"streams/{made['stream']}/frames/", data=taken, files=photo).json()
    customer.sign_in(page, "lab")
    page.goto(f"{customer.url}/frames/{frame['id']}/")
    expect(page.get_by_role("list", name="Legend")).to_contain_text("Fines")
    expect(page.locator("[data-part=scale]")).to_have_text("100 mm")
    check("frame")
    page.get_by_role("link", name="Correct the outlines").click()
    expect(page.locator("[data-ready]")).to_be_visible()
    editor = Editor(page)
    camera_d50 = page.locator("#curve .value").inner_text()

    # By mouse.
    editor.use("Draw")
    editor.drag((0.1, 0.1), (0.4, 0.1), (0.4, 0.5), (0.1, 0.5))
    whole_mm = editor.size_at(0.25, 0.2)
    expect(page.locator("#curve .value")).not_to_have_text(camera_d50)
    editor.use("Split", (0.2, 0.3), (0.3, 0.3))
    assert editor.size_at(0.25, 0.2) < 0.8 * whole_mm
    editor.use("Join", (0.25, 0.2), (0.25, 0.4))
    assert editor.size_at(0.25, 0.2) == whole_mm
    editor.use("Not stone", (0.25, 0.2))
    assert editor.words_at(0.25, 0.2) == "Marked as no stone"
    page.get_by_role("button", name="Undo").click()
    editor.use("Delete", (0.25, 0.2))
    assert editor.words_at(0.25, 0.2) == "Unexplained"
    editor.use("Delete", (0.25, 0.2))
    expect(page.get_by_text("There is no outlined stone there")).to_be_in_viewport()

    # An outline closes at its first corner, even if the picture has been zoomed since.
    editor.use("Draw", (0.6, 0.5), (0.7, 0.4), (0.7, 0.6))
    page.keyboard.press("+")
    editor.click(0.65, 0.5)
    expect(page.get_by_role("button", name="Close outline")).to_be_disabled()
    page.keyboard.press("0")

    # By keyboard: the cross starts in the middle, and SAM outlines what is under it.
    for key in ("F", "Enter"):
        page.keyboard.press(key)
    assert editor.words_at(0.5, 0.5) == "Fines"
    for key in ("a", "Enter"):
        page.keyboard.press(key)
    assert editor.size_at(0.5, 0.5) > 0

    # By touch: one finger draws, and two zoom.
    editor.use("Fines")
    editor.touch([(0.1, 0.1)], [(0.4, 0.1)], [(0.4, 0.5)], [(0.1, 0.5)])
    assert editor.words_at(0.25, 0.2) == "Fines"
    editor.touch([(0.45, 0.5), (0.55, 0.5)], [(0.3, 0.5), (0.7, 0.5)])
    expect(page.locator("[data-part=scale]")).to_have_text("20 mm")
    page.keyboard.press("b")
    expect(page.locator("[data-part=overlay]")).to_be_hidden()
    page.keyboard.press("b")
    check("editor")

    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("heading", name=re.compile("As corrected by lab@"))).to_be_visible()
    expect(page.get_by_text(camera_d50).first).to_be_visible()
    check("corrected frame")

    # Without SAM's weights, stones are drawn. A corner can be taken back by the button.
    def lack_weights(route):
        if route.request.post_data_json.get("prepare"):
            route.fulfill(json={"error": "SAM is not at hand."})
        else:
            route.continue_()

    page.route("**/edit/try/", lack_weights)
    page.get_by_role("link", name="Correct the outlines").click()
    page.get_by_role("link", name="Start again").click()
    expect(page.locator("[data-ready][data-withdrawn='1']")).to_be_visible()
    expect(page.get_by_role("radio", name="Add")).to_have_count(0)
    expect(page.get_by_text("draw missed stones")).to_be_visible()
    editor.use("Draw", (0.5, 0.5))
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_role("button", name="Undo")).to_be_disabled()

    # The keyboard's cross stays on the screen.
    page.keyboard.press("l")
    for _step in range(12):
        page.keyboard.press("Shift+ArrowDown")
    expect(page.locator("[data-part=cross]")).to_be_in_viewport()

    # Signing in again renews this cookie. The correction is then withdrawn.
    page.context.add_cookies([{"name": "csrftoken", "value": "n" * 32, "url": customer.url}])
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("listitem").filter(has_text="Revision 2")).to_contain_text(camera_d50)
