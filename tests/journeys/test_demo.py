"""Each role's day in the demo. One test, because filling the demo takes longer than all of them."""

import io
import re
import sqlite3
from contextlib import closing

from playwright.sync_api import expect
from pypdf import PdfReader

from tests.journeys.browsing import unfold, upload
from tests.journeys.history import explore_history
from tests.pictures import encoded, face

TWO_SCREENS_PX = 1600
TRAINING_MS = 300_000
RELOAD_EVERY_MS = 2000
BOTTOM_OF = "element => element.getBoundingClientRect().bottom + scrollY"
BELTS = ("Film West", "Film South", "Rubble North", "Rubble Coast")
AT_MOST_200_WORDS = re.compile(r"^\s*(\S+\s+){0,199}\S+\s*$")


class Visit:
    """A stay in the demo, signed in with one role."""

    def __init__(self, server, page, role):
        self.server = server
        self.page = page
        # The last role's page may still be loading its pictures.
        page.goto("about:blank")
        page.context.clear_cookies()
        page.goto(server.url)
        expect(page.get_by_text("Simulated data.")).to_be_visible()
        page.get_by_label("Email").fill(f"{role}@demo.example")
        password = re.search(rf"{role}@\S+ +(\S+)", server.log.read_text())[1]
        page.get_by_label("Password").fill(password)
        page.keyboard.press("Enter")
        expect(page).to_have_title("Plants · Beltlab")

    def follow(self, name, within=None):
        self._use((within or self.page).get_by_role("link", name=name).first)

    def press(self, name):
        self._use(self.page.get_by_role("button", name=name).first)

    def row(self, plant):
        """Go to the overview, and find the plant's card."""
        self.page.goto(self.server.url)
        return self.page.get_by_role("article").filter(has_text=plant)

    def sees(self, text):
        expect(self.page.get_by_text(text).first).to_be_visible()

    def reloads_until(self, *links):
        def are_there():
            if all(self.page.get_by_role("link", name=name).count() for name in links):
                return True
            self.page.wait_for_timeout(RELOAD_EVERY_MS)
            self.page.reload()
            return False

        self.server.until(are_there)

    def _use(self, control):
        """Activate a link or a button by keyboard."""
        with self.page.expect_navigation():
            control.press("Enter")


def viewer(visit, page, check):
    drifting = page.locator(".urgent", has_text="Copper Lakes")
    expect(drifting).to_contain_text("Drifting from the lab")
    expect(page.locator("article:not(.urgent) ~ .urgent")).to_have_count(0)
    expect(page.locator(".stream-card img")).to_have_count(6)
    # While a busy machine is behind, the page says so in further words.
    expect(page.locator("body")).to_have_text(AT_MOST_200_WORDS, use_inner_text=True)
    check("overview")
    visit.follow("Wall mode")
    expect(page.get_by_role("navigation")).to_have_count(0)
    check("wall")
    expect(page.locator("html")).to_have_js_property("scrollHeight", page.viewport_size["height"])
    visit.follow("Crusher belt", visit.row("Rubble North"))
    visit.follow(re.compile("^(This shift|7 days)$"))
    # The shift may have begun a moment ago.
    visit.reloads_until("D50", "Set-up of", "Version 1")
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
        assert page.evaluate("document.documentElement.scrollHeight") <= TWO_SCREENS_PX
    grading = page.locator(".report .plot", has_text="Grading curve")
    expect(grading.get_by_text(re.compile("^(Camera|Lab|Limits)$"))).to_have_count(3)
    expect(page.get_by_role("button", name="Issue this report")).to_have_count(0)
    explore_history(page)
    page.goto(f"{visit.server.url}/against-lab/")
    check("all-against-lab")
    expect(page.locator(".plot svg")).to_have_count(3)
    expect(page.locator(".sites li")).to_have_count(6)
    assert page.locator(".quantities").evaluate(BOTTOM_OF) <= TWO_SCREENS_PX / 2
    for quantity, charts in (("mass", 3), ("copper", 3), ("psd", 4)):
        page.goto(f"{visit.server.url}/against-lab/?quantity={quantity}")
        expect(page.locator(".plot svg")).to_have_count(charts)
        expect(page.locator(".lead").first).to_contain_text("is seldom more than")
    check("agreement")
    unfold(page, "How this is known")
    visit.sees("seldom differ by more than")
    unfold(page, "Samples")
    samples = page.locator("details[open] tbody")
    code = samples.get_by_role("link", name=re.compile(r"^S\d+$")).first.inner_text()
    visit.follow(code, samples)
    check("comparison")
    with page.expect_download() as sheet:
        page.get_by_role("link", name=re.compile(r"^simulated-.*\.csv$")).click()
    assert f"{code},8," in sheet.value.path().read_text()


def manager(visit, page, check):
    visit.follow("Products")
    check("products")
    visit.follow("Base course 0/45")
    check("product")
    visit.press("Save")
    visit.follow("Crusher belt", visit.row("Rubble North"))
    check("stream")
    page.get_by_text("Next batch").press("Enter")
    page.get_by_label("Product").select_option(label="Base course 0/45")
    visit.press("Start the next")
    visit.sees("Base course 0/45, version 1")
    page.get_by_text("Next batch").press("Enter")
    visit.press("End the batch")
    # Its verdict depends on whether a frame came in its few seconds.
    expect(page.get_by_role("link", name="Correct this batch")).to_be_visible()
    expect(page.get_by_role("button", name="End the batch")).to_have_count(0)
    expect(page.get_by_text("still running")).to_have_count(0)
    visit.follow("Rubble North")
    unfold(page, "Dates and steps")
    page.get_by_label("Steps").select_option("shift")
    visit.press("Show")
    assert "by=shift" in page.url
    # The oldest, since the figures of the last hours change while those fill in.
    visit.follow(page.get_by_role("link", name="Stockpile").last.inner_text())
    check("batch")
    lead = page.locator(".lead").inner_text()
    visit.press("Issue this report")
    page.get_by_label("Plant").select_option(label="Rubble North")
    visit.press("Schedule it")
    visit.sees("Every day; next on")
    expect(page.get_by_role("button", name="Stop this report")).to_be_hidden()
    unfold(page, "Stop")
    expect(page.get_by_role("button", name="Stop this report")).to_be_visible()
    check("reports")
    with page.expect_download() as report:
        page.get_by_role("link", name="PDF").click()
    pdf = PdfReader(io.BytesIO(report.value.path().read_bytes()))
    text = pdf.pages[0].extract_text()
    assert lead in text
    assert "Simulated data" in text
    visit.follow("Shredder belt", visit.row("Film West"))
    for link in ("History", "Set-up", "Now", "Earlier frames"):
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
    for content, verdict in ((97.0, "Within ISRI"), (91.0, "Outside ISRI")):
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
    first = page.locator("main tbody tr").first
    expect(first).to_contain_text("Drifting from the lab")
    check("admin-streams")
    visit.follow("Copper Lakes", first)
    check("admin-stream")
    visit.follow("Choose dates, recipe and samples")
    check("admin-add")
    visit.press("Next")
    page.get_by_label("Leave out S020").check()
    check("admin-draft")
    visit.press("Start training")
    expect(page.get_by_role("link", name="Open version 2")).to_be_visible(timeout=TRAINING_MS)
    visit.follow("Open version 2")
    visit.sees("Replayed forward in time, the challenger wins")
    check("admin-model")
    visit.press("Promote version 2")
    visit.sees("Version 2 is live")
    visit.press("Roll back to version 1")
    visit.sees("Version 1 is live again")
    visit.follow("Promotions")
    expect(page.locator("main tbody tr").first).to_contain_text("Rolled back to")
    check("admin-promotions")


def stored(server, query):
    """Ask the demo's database, and give the rows."""
    path = server.log.parent / "home" / "simulated-demo" / "beltlab.sqlite3"
    with closing(sqlite3.connect(path, timeout=60)) as database:
        return database.execute(query).fetchall()


def by_plant(server, value, table, condition="true"):
    query = f"""
        SELECT plant.name, {value} FROM {table}
        JOIN streams_stream AS stream ON stream.id = stream_id
        JOIN accounts_plant AS plant ON plant.id = stream.plant_id
        WHERE {condition} GROUP BY plant.name"""
    return dict(stored(server, query))


def has_a_story_to_tell(server):
    """Check what the real workers have made of the simulated frames."""
    trust = by_plant(server, "trust", "quality_streamstatus")
    assert trust.pop("Copper Lakes") == "drifting"
    assert list(trust.values()) == ["agrees"] * 5
    assert list(by_plant(server, "count(*)", "estimates_lump")) == ["Rubble Coast"]
    minutes = ("estimates_rollup", "span = 'minute'")
    stopped_s = by_plant(server, "sum(summary ->> 'stopped_s')", *minutes)
    assert min(stopped_s["Film South"], stopped_s["Film West"], stopped_s["Rubble Coast"]) >= 180
    kg_per_h = by_plant(server, "avg(summary ->> '$.flow.kg_per_h')", *minutes)
    assert 100 < kg_per_h["Film West"] < 1000
    server.until(lambda: verdicts(server)["Rubble North"] in ("close", "out"))
    server.until(lambda: verdicts(server)["Copper East"] == "in")


def verdicts(server):
    return by_plant(server, "verdict ->> 'state'", "quality_streamstatus")


def has_streamed_without_false_alerts(server, estimates_at_first):
    def have_all_belts_gone_on():
        latest = by_plant(server, "max(captured_at)", "estimates_estimate")
        return all(latest[plant] > estimates_at_first[plant] for plant in BELTS)

    server.until(have_all_belts_gone_on)
    # The machine's own disk may well be full.
    alerts = stored(server, "SELECT kind FROM alerts_alert WHERE kind != 'storage'")
    assert {kind for (kind,) in alerts} <= {"lump", "drift", "limits"}
    assert len(alerts) <= 8


def test_each_role_does_its_work_in_the_demo(server, page, check):
    server.start("demo")
    has_a_story_to_tell(server)
    estimates_at_first = by_plant(server, "max(captured_at)", "estimates_estimate")
    viewer(Visit(server, page, "viewer"), page, check)
    manager(Visit(server, page, "manager"), page, check)
    lab(Visit(server, page, "lab"), page, check)
    data_scientist(Visit(server, page, "data-scientist"), page, check)
    has_streamed_without_false_alerts(server, estimates_at_first)
    assert "ERROR" not in server.log.read_text()
    assert not (server.log.parent / "home" / "beltlab.sqlite3").exists()
