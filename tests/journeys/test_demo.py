"""Each role's day in the demo. One test, because filling the demo takes longer than all of them."""

import io
import re

from playwright.sync_api import expect
from pypdf import PdfReader

from tests.journeys.browsing import upload
from tests.pictures import encoded, face


class Visit:
    """A stay in the demo, signed in with one role."""

    def __init__(self, server, page, role):
        self.server = server
        self.page = page
        page.context.clear_cookies()
        page.goto(server.url)
        expect(page.get_by_text("Simulated data.")).to_be_visible()
        page.get_by_label("Email").fill(f"{role}@demo.example")
        password = re.search(rf"{role}@\S+ +(\S+)", server.log.read_text())[1]
        page.get_by_label("Password").fill(password)
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", name="Plants")).to_be_visible()

    def follow(self, name, within=None):
        self._use((within or self.page).get_by_role("link", name=name).first)

    def press(self, name):
        self._use(self.page.get_by_role("button", name=name).first)

    def row(self, plant):
        """Go to the overview, and find the plant's row."""
        self.page.goto(self.server.url)
        return self.page.get_by_role("row").filter(has_text=plant)

    def sees(self, text):
        expect(self.page.get_by_text(text).first).to_be_visible()

    def _use(self, control):
        """Activate a link or a button by keyboard."""
        with self.page.expect_navigation():
            control.press("Enter")


def viewer(visit, page, check):
    drifting = page.locator(".urgent", has_text="Copper Lakes")
    expect(drifting).to_contain_text("Drifting from the lab")
    expect(page.locator("tr:not(.urgent) ~ .urgent")).to_have_count(0)
    expect(page.get_by_role("link", name="Agrees with the lab")).to_have_count(4)
    # Its last loads are heavier than any that its model learnt from, and read too light.
    expect(page.locator(".urgent", has_text="Film South")).to_contain_text("Drifting from the lab")
    check("overview")
    visit.follow(re.compile("^D50"), visit.row("Rubble North"))
    check("evidence")
    evidence = page.url
    visit.follow("D50")
    check("frame")
    visit.follow("Single particles")
    check("particles")
    for link, name in (("Set-up of", "setup"), ("Version 1", "model")):
        page.goto(evidence)
        visit.follow(link)
        check(name)
    for plant in ("Film West", "Copper East", "Rubble North"):
        visit.follow(plant, visit.row(plant))
        check(plant.split()[0].lower())
    legend = page.locator(".plot svg").first.get_by_text(re.compile("^(Camera|Lab|Limits)$"))
    expect(legend).to_have_count(3)
    expect(page.get_by_role("button", name="Issue this report")).to_have_count(0)
    for quantity, charts in (("mass", 3), ("copper", 3), ("psd", 4)):
        page.goto(f"{visit.server.url}/against-lab/?quantity={quantity}")
        expect(page.locator(".plot svg")).to_have_count(charts)
        expect(page.locator(".lead").first).to_contain_text("nineteen times in twenty")
    check("agreement")
    visit.sees("agrees with itself within")
    visit.follow("S056")
    check("comparison")
    with page.expect_download() as sheet:
        page.get_by_role("link", name="simulated-week-4.csv").click()
    assert "S056,8," in sheet.value.path().read_text()


def manager(visit, page, check):
    visit.follow("Products")
    check("products")
    visit.follow("Base course 0/45")
    check("product")
    visit.press("Save")
    visit.follow("Crusher belt", visit.row("Rubble North"))
    check("stream")
    page.get_by_label("Product").select_option(label="Base course 0/45")
    visit.press("Start the next")
    visit.sees("Base course 0/45, version 1")
    visit.press("End the batch")
    visit.sees("Nothing to judge")
    visit.follow("Rubble North")
    page.get_by_label("Steps").select_option("shift")
    visit.press("Show")
    assert "by=shift" in page.url
    visit.follow("Stockpile")
    check("batch")
    lead = page.locator(".lead").inner_text()
    visit.press("Issue this report")
    page.get_by_label("Plant").select_option(label="Rubble North")
    visit.press("Schedule it")
    visit.sees("Every day; next on")
    check("reports")
    with page.expect_download() as report:
        page.get_by_role("link", name="PDF").click()
    pdf = PdfReader(io.BytesIO(report.value.path().read_bytes()))
    text = pdf.pages[0].extract_text()
    assert lead in text
    assert "Simulated data" in text
    visit.follow("Shredder belt", visit.row("Film West"))
    for link in ("Over time", "Set-up", "Live"):
        visit.follow(link)
        check(link.lower().replace(" ", "-"))
    visit.follow("Film West")
    visit.follow("Settings")
    check("settings")


def lab(visit, page, check):
    visit.follow("Lab results")
    check("lab")
    visit.follow("Furnace cabinet", visit.row("Copper East"))
    visit.follow("Furnace floor")
    page.get_by_label("Target grade").select_option("ISRI Birch/Cliff")
    visit.press("Set the target")
    for content, verdict in ((97.0, "Within ISRI"), (88.0, "Outside ISRI")):
        upload(page, "Take or drop", "face.png", encoded(face(content, "speckle")))
        expect(page.locator("main .verdict").first).to_contain_text(verdict)
        shown_pct = float(page.locator(".value").inner_text().split()[0])
        assert abs(shown_pct - content) < 1
        expect(page.locator(".picture img + img")).not_to_have_js_property("naturalWidth", 0)
    check("furnace")
    # Typed limits take the grade's place, and judge the next photo without a press of their own.
    page.get_by_label("At most").fill("90%")
    expect(page.locator("#result .verdict")).to_be_hidden()
    upload(page, "Take or drop", "face.png", encoded(face(96.0, "speckle")))
    expect(page.locator("#result .verdict")).to_contain_text("Outside the limits")


def data_scientist(visit, page, check):
    visit.follow("Models")
    first = page.locator("#result_list tbody tr").first
    expect(first).to_contain_text("Drifting from the lab")
    check("admin-streams", "#result_list")
    visit.follow("Copper Lakes", first)
    check("admin-stream", ".belt")
    visit.follow("Choose dates, recipe and samples")
    check("admin-add", "#content-main input")
    visit.press("Save")
    page.get_by_label("Leave out S020").check()
    check("admin-draft", ".belt")
    visit.press("Start training")
    visit.follow("Open version 2")
    visit.sees("Replayed forward in time, the challenger wins")
    check("admin-model", ".belt")
    visit.press("Promote version 2")
    visit.sees("Version 2 is live")
    visit.press("Roll back to version 1")
    visit.sees("Version 1 is live again")
    visit.follow("Promotions")
    expect(page.locator("#result_list tbody tr").first).to_contain_text("Rolled back to")
    check("admin-promotions", "#result_list")


def test_each_role_does_its_work_in_the_demo(server, page, check):
    server.start("demo")
    viewer(Visit(server, page, "viewer"), page, check)
    manager(Visit(server, page, "manager"), page, check)
    lab(Visit(server, page, "lab"), page, check)
    data_scientist(Visit(server, page, "data-scientist"), page, check)
    assert "ERROR" not in server.log.read_text()
    assert not (server.log.parent / "home" / "beltlab.sqlite3").exists()
