"""Reports, products and verdicts: the same numbers everywhere, and old ones that never change."""

import csv
import html
import io
import re
from datetime import datetime, time, timedelta
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st
from pypdf import PdfReader
from python_calamine import CalamineWorkbook

from beltlab.accounts.members import add_member
from beltlab.accounts.models import Membership, Plant, Role
from beltlab.alerts.models import Alert
from beltlab.quality.verdicts import judge, state_of
from beltlab.quality.watching import listen_for_silence, watch_storage
from beltlab.reports import documents, schedules
from beltlab.reports.models import Report, Schedule
from beltlab.streams.models import Batch, Product
from beltlab.streams.setups import change_setup, create_stream
from estimators.limits import PRESETS, Limit, checked
from estimators.simulation.faces import FACE
from estimators.simulation.rubble import sieve
from tests.pictures import face, film, rubble
from tests.plants import MONDAY, drain
from tests.receivers import mail_server

WEEK = "since=2026-03-02&until=2026-03-08"


def body(answer):
    return b"".join(answer.streaming_content)


def pdf_text(answer):
    return " ".join(
        " ".join(page.extract_text() for page in PdfReader(io.BytesIO(body(answer))).pages).split()
    )


@pytest.fixture
def sieved(site):
    rows = ["sample,sieve_mm,passing_pct"]
    for seed in range(12):
        frame = rubble(seed, 12 + seed)
        site.send(frame.image, f"S{seed}", MONDAY + timedelta(hours=7 * seed), site.crusher)
        rows += [
            f"S{seed},{size},{p:.1f}"
            for size, p in zip([4, 8, 16, 45], sieve([frame], [4, 8, 16, 45]), strict=True)
        ]
    site.lab("\n".join(rows))
    drain()
    return site


@pytest.fixture
def cabinet(site):
    stream = create_stream(site.plant, "Cabinet", ["copper"], roi=FACE)
    for content in range(84, 100):
        site.send(face(content), f"C{content}", MONDAY + timedelta(minutes=content), stream)
    site.lab(
        "sample,copper_pct\n" + "\n".join(f"C{c},{c + 0.3 * (-1) ** c}" for c in range(84, 100))
    )
    site.train(stream)
    return stream


@pytest.mark.parametrize(
    "page, path",
    [
        ("plants/{}/?" + WEEK, "plants/{}/report/?" + WEEK),
        ("against-lab/?plant={}", "agreement/?plant={}"),
    ],
)
def test_page_api_export_and_pdf_show_the_same_numbers(sieved, page, path):
    browser, url = sieved.browser(Role.VIEWER), "/" + page.format(sieved.plant.pk)
    sections = sieved.api().get("/api/v1/" + path.format(sieved.plant.pk)).json()["sections"]
    shown, printed = (
        html.unescape(browser.get(url).text),
        pdf_text(browser.get(f"{url}&format=pdf")),
    )
    book = CalamineWorkbook.from_filelike(io.BytesIO(body(browser.get(f"{url}&format=xlsx"))))
    compared = 0
    for section in sections:
        assert section["lead"] in shown and section["lead"] in printed
        for table in section["tables"]:
            cells = [
                c
                for row in table["rows"]
                for cell in row
                for c in (cell if isinstance(cell, list) else [cell])
            ]
            numbers = [cell for cell in cells if isinstance(cell, int | float)]
            sheet = book.get_sheet_by_name(table["key"], load_merged_cells=False).to_python()
            assert [c for row in sheet for c in row if isinstance(c, int | float)] == numbers
            text = body(browser.get(f"{url}&format=csv&table={table['key']}")).decode("utf-8-sig")
            assert [
                float(c)
                for row in csv.reader(io.StringIO(text))
                for c in row
                if re.fullmatch(r"-?[\d.]+", c)
            ] == numbers
            for where in (shown, printed):
                assert {abs(n) for n in numbers} <= set(
                    map(float, re.findall(r"\d+(?:\.\d+)?", where))
                )
            compared += len(numbers)
    assert compared > 60


def test_a_periods_figure_is_the_sum_of_its_frames_and_leads_to_them(site):
    change_setup(site.belt, {"mm_per_px": 5, "belt_speed_m_s": 1.0})
    site.weigh(range(12))
    site.train()
    query = "starts_at=2026-03-02T00:00&ends_at=2026-03-09T00:00"
    tonnes = site.api().get(f"/api/v1/streams/{site.belt.pk}/flow/?{query}").json()["tonnes"]
    browser = site.browser(Role.VIEWER)
    page = browser.get(f"/streams/{site.belt.pk}/report/?{WEEK}").text
    link, lead = re.search(r'class="lead"><a href="(.*?)">(.*?)<', page).groups()
    assert lead.startswith(f"{1000 * tonnes:.1f} kg (90 % interval")
    evidence = browser.get(html.unescape(link)).text
    assert evidence.count("thumbnail.jpg") == 12
    for kind in ("frames", "setups", "models", "against-lab"):
        assert browser.get(re.search(rf'href="(/{kind}/\d+/)"', evidence)[1]).status_code == 200


def test_shifts_regroup_the_past_and_must_not_overlap(sieved):
    browser, url = sieved.browser(Role.MANAGER), f"/plants/{sieved.plant.pk}/"
    assert "has no shifts" in browser.get(f"{url}?{WEEK}&by=shift").text
    fields = {
        "name": "Works",
        "time_zone": "Europe/Berlin",
        "0-name": "Day",
        "0-starts": "06:00",
        "0-ends": "18:00",
    }
    fields |= {"1-name": "Night", "1-starts": "18:00", "1-ends": "06:01"}
    assert "Night and Day overlap" in browser.post(f"{url}settings/", fields).text
    browser.post(f"{url}settings/", fields | {"1-ends": "06:00"})
    drain()
    table = (
        sieved.api()
        .get(f"/api/v1/streams/{sieved.crusher.pk}/report/?{WEEK}&by=shift")
        .json()["sections"][0]["tables"][0]
    )
    assert {row[0][11:] for row in table["rows"]} == {"06:00:00+01:00", "18:00:00+01:00"}
    assert sum(row[table["columns"].index("Frames")] for row in table["rows"]) == 12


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
    assert page.status_code == 400 and 'role="alert"' in page.text
    assert site.api().get(f"/api/v1/plants/{site.plant.pk}/report/?{query}").status_code == 400


def test_a_batch_is_judged_and_keeps_its_verdict_when_the_limits_change(site, cabinet):
    manager = site.browser(Role.MANAGER)
    manager.post("/products/new/?quantity=copper", {"name": "Birch", "0-low_pct": "94,0"})
    product = Product.objects.get()

    def melt(content):
        manager.post(
            f"/streams/{cabinet.pk}/batches/start/",
            {"product": product.pk, "name": f"Melt {content}"},
        )
        site.send(face(content), at=timezone.now(), stream=cabinet)
        drain()
        return Batch.objects.latest("pk")

    for content, verdict in (
        (97.1, "In limits"),
        (94.01, "Too close to call: sample now"),
        (90.1, "Out of limits"),
    ):
        batch = melt(content)
        assert verdict in manager.get("/").text
    site.send(face(90.2), at=timezone.now(), stream=cabinet)
    drain()
    assert Alert.objects.get().path == f"/batches/{batch.pk}/"
    manager.post(f"/products/{product.pk}/", {"0-low_pct": "85"})
    manager.post(f"/batches/{batch.pk}/end/")
    later = melt(90.3)
    assert "Out of limits" in manager.get(f"/batches/{batch.pk}/").text
    assert "In limits" in manager.get(f"/batches/{later.pk}/").text and Alert.objects.get().ended_at


CURVE = {
    "sieves_mm": [2, 8, 32],
    "value": [10, 40, 100],
    "inferred": [True, False, False],
    "interval": [[5, 15], [36, 44], [99.7, 100]],
}


@pytest.mark.parametrize(
    ("limit", "state"),
    [
        ((8, 30, 50), "in"),
        ((8, 40, 50), "close"),
        ((8, 45, 50), "out"),
        ((2, 50, 60), "unseen"),
        ((1, 0, 5), "unseen"),
        ((16, 60, 80), "in"),
        ((63, 100, 100), "in"),
    ],
)
def test_a_verdict_goes_by_sieve_and_allows_for_the_interval(limit, state):
    assert state_of(judge([Limit(*limit)], CURVE)) == state
    assert state_of(judge([Limit(*limit)], CURVE | {"interval": None})) in (
        "unseen",
        "uncalibrated",
    )


def test_every_preset_can_be_saved_as_it_is_offered(site):
    manager = site.browser(Role.MANAGER)
    for name, (limits, _) in PRESETS.items():
        page = manager.get("/products/new/", {"preset": name}).text
        fields = {
            k: html.unescape(v)
            for k, v in re.findall(r'<input type="text" name="(.*?)" value="(.*?)"', page)
        }
        manager.post("/products/new/", fields, query_params={"preset": name})
        assert Product.objects.get(name=name).versions.get().limits == checked(limits)


def test_an_issued_report_stays_as_it_was_and_users_text_stays_text(sieved):
    name = '#panic("x") *$ <b>=1'
    Plant.objects.update(name=name)
    manager, url = sieved.browser(Role.MANAGER), f"/against-lab/?plant={sieved.plant.pk}"
    manager.post(url)
    issued = f"/reports/{Report.objects.get().pk}/pdf/"
    before = pdf_text(manager.get(issued))
    sieved.lab("sample,sieve_mm,passing_pct\nS1,8,1\nS1,16,2", changed="correction", reason="test")
    drain()
    lead = sieved.api().get("/api/v1/agreement/").json()["sections"][0]["lead"]
    assert name in before and lead not in before and pdf_text(manager.get(issued)) == before


def test_a_scheduled_report_is_issued_once_and_mailed_to_those_who_may_still_see_it(site, settings):
    site.send(film(1).image)
    drain()
    for name in ("stays", "leaves"):
        add_member(f"{name}@example.org", Role.VIEWER, site.plant)
    manager, fields = site.browser(Role.MANAGER), {"plant": site.plant.pk, "every": "week"}
    assert "No mail server is set" in (
        page := manager.post("/reports/", fields | {"recipients": "x@example.org"}).text
    )
    assert "has no role in this plant" in page
    manager.post("/reports/", fields | {"recipients": "Stays@example.org; leaves@example.org"})
    Membership.objects.filter(user__email="leaves@example.org").delete()
    Schedule.objects.update(due_at=MONDAY + timedelta(7))
    with mail_server(settings) as inbox:
        schedules.ask_for_reports()
        schedules.ask_for_reports()
        drain()
    report = Report.objects.get()
    assert report.subtitle.startswith("2 Mar 2026 to 8 Mar 2026") and report.unmailed is None
    assert [mail["To"] for mail in inbox] == ["stays@example.org"]
    assert next(inbox[0].iter_attachments()).get_content() == report.pdf.read()
    assert Schedule.objects.get().due_at == datetime(2026, 3, 16, 6, 30, tzinfo=site.plant.zone)


@given(
    st.datetimes(datetime(2025, 1, 1), datetime(2028, 1, 1), timezones=st.just(ZoneInfo("UTC"))),  # noqa: DTZ001
    st.sampled_from(["Europe/Berlin", "Australia/Lord_Howe", "America/Sao_Paulo"]),
    st.sampled_from([("day", 1), ("week", 7), ("month", 31)]),
)
def test_the_next_report_is_due_on_the_next_such_morning(now, zone, every):
    due = schedules.next_after(now, every[0], Plant(time_zone=zone)).astimezone(ZoneInfo(zone))
    assert now < due <= now + timedelta(days=every[1], hours=1) and due.time() == time(6, 30)
    assert {"day": True, "week": due.weekday() == 0, "month": due.day == 1}[every[0]]


@given(st.floats(-1e7, 1e7))
def test_a_cells_text_and_its_value_are_the_same_number(value):
    cell = documents.amount(value)
    assert float(cell.text.replace(",", "").replace("\N{MINUS SIGN}", "-")) == cell.value
    assert np.isclose(cell.value, value, rtol=0.05, atol=0.005)


def test_a_silent_camera_comes_first_and_alerts_once_until_it_speaks_again(site):
    for second in range(8):
        site.send(film(second).image, at=timezone.now() - timedelta(minutes=10, seconds=second))
    drain()
    listen_for_silence()
    listen_for_silence()
    first = site.api().get("/api/v1/overview/").json()["sections"][0]["tables"][0]["rows"][0]
    assert "Camera is silent" in first and Alert.objects.get().kind == "silent"
    site.send(film(9).image, at=timezone.now())
    drain()
    assert Alert.objects.get().ended_at


def test_a_filling_disk_alerts_once(site, monkeypatch):
    for free in (1, 1, 900):
        storage = SimpleNamespace(disk=lambda free=free: (free, 1000))
        monkeypatch.setattr("beltlab.quality.watching.default_storage", storage)
        watch_storage()
        assert bool(Alert.objects.get(kind="storage").ended_at) == (free == 900)
