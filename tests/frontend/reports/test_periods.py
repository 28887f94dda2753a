"""The report on a period: its rows add up, and lead to their frames."""

import html
import re
from datetime import date, timedelta
from statistics import stdev

import pytest

from beltlab.accounts.models import Plant, Role
from beltlab.estimates.rollups import roll_up_batch
from beltlab.reports.figures import figure
from beltlab.streams.setups import change_setup, create_stream
from frontend.documents import FIRST_ROWS
from frontend.period_shortcuts import period_shortcuts
from tests.lumpy import answer_of, lumpy, run_batch, send_and_measure
from tests.pictures import face, rubble
from tests.plants import MONDAY, drain
from tests.reporting import (
    WEEK,
    batch_section,
    column_of,
    first_section,
    rows_of,
)


def test_a_periods_figure_is_the_sum_of_its_frames_and_leads_to_them(site):
    change_setup(site.belt, {"mm_per_px": 5, "belt_speed_m_s": 1.0})
    site.weigh(range(12))
    site.train()
    query = "starts_at=2026-03-02T00:00&ends_at=2026-03-09T00:00"
    flow = site.api().get(f"/api/v1/streams/{site.belt.pk}/flow/?{query}").json()
    interval_kg = [1000 * end for end in flow["tonnes_interval"]]
    browser = site.browser(Role.VIEWER)
    page = browser.get(f"/streams/{site.belt.pk}/report/?{WEEK}").text
    link, lead = re.search(r'class="lead"><a href="(.*?)">(.*?)<', page).groups()
    assert lead == f"{figure(1000 * flow['tonnes'], interval_kg, 'kg')}, from 12 frames."
    evidence = browser.get(html.unescape(link)).text
    assert evidence.count("thumbnail.jpg") == 12
    for kind in ("frames", "setups", "models", "against-lab"):
        assert browser.get(re.search(rf'href="(/{kind}/\d+/)"', evidence)[1]).status_code == 200


def test_shifts_regroup_the_past_and_must_not_overlap(sieved):
    browser = sieved.browser(Role.MANAGER)
    url = f"/plants/{sieved.plant.pk}/"
    assert "has no shifts" in browser.get(f"{url}?{WEEK}&by=shift").text
    fields = {
        "name": "Works",
        "time_zone": "Europe/Berlin",
        "0-name": "Day",
        "0-starts": "06:00",
        "0-ends": "18:00",
        "1-name": "Night",
        "1-starts": "18:00",
        "1-ends": "06:01",
    }
    assert "Night and Day overlap" in browser.post(f"{url}settings/", fields).text

    browser.post(f"{url}settings/", fields | {"1-ends": "06:00"})
    drain()
    section = first_section(sieved, f"streams/{sieved.crusher.pk}/report/?{WEEK}&by=shift")
    rows = rows_of(section, "periods")
    starts = {(row["From"].partition("T")[2], row["Shift"]) for row in rows}
    assert starts == {("06:00:00+01:00", "Day"), ("18:00:00+01:00", "Night")}
    assert sum(row["Frames"] for row in rows) == 12


def test_each_shift_in_all_and_the_charts_interpolate_sizes_as_the_plant_does(site):
    Plant.objects.update(linear_sizes=True)
    site.plant.shifts.create(name="All day", starts="00:00", ends="00:00")
    stream = create_stream(site.plant, "Wide sieves", ["psd"], mm_per_px=0.6, sieves_mm=[2, 63])
    site.send(rubble(0, 12).image, stream=stream)
    drain()

    path = f"streams/{stream.pk}/report/?{WEEK}&by=shift"
    section = first_section(site, path)
    (d50_mm,) = column_of(section, "periods", "D50, mm")
    assert d50_mm > 30
    assert column_of(section, "shifts", "D50, mm") == [d50_mm]
    assert f'"value":{d50_mm},"words"' in site.browser().get(f"/{path}").text


@pytest.mark.parametrize(
    "query",
    [
        "since=2026-03-02&until=2026-03-01",
        "since=2020-01-01&by=hour",
        "since=0001-01-01",
        "until=9999-12-31",
        "since=soon",
    ],
)
def test_a_period_that_cannot_be_is_refused_in_words(site, query):
    page = site.browser().get(f"/plants/{site.plant.pk}/?{query}")
    assert page.status_code == 400
    assert 'role="alert"' in page.text
    assert site.api().get(f"/api/v1/plants/{site.plant.pk}/report/?{query}").status_code == 400


def test_rows_add_up_to_a_period_or_a_batch_that_cuts_through_them(sieved):
    path = f"streams/{sieved.crusher.pk}/report/?since=2026-03-03&until=2026-03-04&by=week"
    section = first_section(sieved, path)
    assert section["lead"].endswith("from 6 frames.")
    assert column_of(section, "periods", "Frames") == [6]

    period = {"starts_at": MONDAY - timedelta(minutes=5), "ends_at": MONDAY + timedelta(minutes=5)}
    sieved.send(rubble(1, 20).image, at=MONDAY + timedelta(minutes=6), stream=sieved.crusher)
    drain()
    batch = sieved.crusher.batches.create(name="Short", **period)
    roll_up_batch(batch)
    section = batch_section(sieved, batch)
    assert section["lead"].endswith("from 1 frame.")
    assert column_of(section, "periods", "Frames") == [1]


def test_refused_frames_are_not_counted_in_and_sizes_beyond_the_sieves_are_named(site):
    stream = create_stream(site.plant, "Coarse", ["psd"], mm_per_px=0.6, sieves_mm=[45, 63])
    image = rubble(0, 12).image
    site.send(image, stream=stream)
    site.send(image // 60, at=MONDAY + timedelta(hours=1), stream=stream)
    drain()
    section = first_section(site, f"streams/{stream.pk}/report/?{WEEK}")
    assert section["lead"] == "D50 < 45 mm, from 1 frame."
    assert "Refused, and left out: 1 of 2 frames." in section["notes"]
    assert column_of(section, "periods", "D50, mm") == ["< 45"]


def test_a_report_page_shows_the_coarsest_sieves_too(site):
    quarry = create_stream(site.plant, "Quarry", ["psd"], mm_per_px=6.0)
    batch = run_batch(site, stream=quarry)
    frame = send_and_measure(site, lumpy(), stream=quarry)
    assert len(answer_of(frame).sieves_mm) > FIRST_ROWS
    assert "Show all" not in site.browser().get(f"/batches/{batch.pk}/").text


def test_shortcuts_keep_the_steps_as_far_as_a_report_can():
    wednesday = date(2026, 3, 11)
    shortcuts = {
        each.name: each for each in period_shortcuts(wednesday, wednesday, wednesday, "hour")
    }
    assert shortcuts["Last week"].query == f"{WEEK}&by=hour"
    assert "by=" not in shortcuts["A year"].query
    assert [name for name, each in shortcuts.items() if each.is_shown] == ["Today"]
    sunday = date(2026, 3, 15)
    assert WEEK in [each.query for each in period_shortcuts(sunday) if each.name == "Last week"]


def test_reports_in_different_steps_have_different_names(site):
    browser = site.browser()
    names = set()
    for step in ("day", "week"):
        download = browser.get(f"/plants/{site.plant.pk}/?{WEEK}&by={step}&format=xlsx")
        assert f"ours works, by {step}" in download["Content-Disposition"]
        names.add(download["Content-Disposition"])
    assert len(names) == 2


def test_a_melt_shows_how_its_faces_differ(site, cabinet):
    start = MONDAY + timedelta(days=1)
    frames = [
        site.send(face(copper_pct), at=start + timedelta(minutes=copper_pct), stream=cabinet)
        for copper_pct in (88, 96)
    ]
    drain()
    batch = cabinet.batches.create(name="Melt", starts_at=start, ends_at=start + timedelta(hours=2))
    roll_up_batch(batch)
    page = site.browser().get(f"/batches/{batch.pk}/").text
    lowest, highest = re.search(r"Its 2 faces read from ([\d.]+) ± .* to ([\d.]+) ±", page).groups()
    assert (float(lowest), float(highest)) == pytest.approx((88, 96), abs=1.5)
    assert all(f'"link":"/frames/{frame.pk}/"' in page for frame in frames)
    section = first_section(site, f"streams/{cabinet.pk}/report/?{WEEK}")
    spread = column_of(section, "batches", "Spread of the faces")[0]
    assert spread == pytest.approx(stdev([88, 96]), abs=1)
