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
from beltlab.estimates.rollups import roll_up_batch
from beltlab.estimates.summaries import CurveSummary, PeriodSummary
from beltlab.pipeline import ask_for_reports
from beltlab.products import batches
from beltlab.products.limits import Limit, checked
from beltlab.products.presets import PRESETS
from beltlab.products.verdict_wording import verdict_in_words
from beltlab.products.verdicts import judge, state_of, verdict_on
from beltlab.quality.agreement import AgreementSummary
from beltlab.quality.camera_watch import alert_silent_cameras
from beltlab.quality.models import Comparison, StreamStatus
from beltlab.quality.storage_watch import watch_storage
from beltlab.reports import documents, schedules
from beltlab.reports.charts.errors import parity
from beltlab.reports.issuing import as_file, file_name
from beltlab.reports.models import Report, Schedule
from beltlab.reports.wording import tonnes
from beltlab.streams.models import Batch, Product
from beltlab.streams.setups import change_setup, create_stream
from estimators.sieving.curve import Curve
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
    assert {(row[0][11:13], row[1]) for row in table["rows"]} == {("06", "Day"), ("18", "Night")}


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


def curve_summary(sieves_mm=(2, 8, 32), interval=((5, 15), (36, 44), (99.7, 100))):
    curve = CurveSummary(
        sieves_mm=sieves_mm,
        value=[10, 40, 100],
        inferred=[True, False, False],
        interval=interval,
        spread=[],
        particles=100,
        **Curve(sieves_mm, (10, 40, 100)).d_sizes(),
    )
    return PeriodSummary(frames=1, refused=0, covered_s=0, curve=curve)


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
    assert state_of(judge([Limit(*limit)], curve_summary())) == state
    assert state_of(judge([Limit(*limit)], curve_summary(interval=None))) in (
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


def test_an_issued_report_stays_as_it_was_and_users_text_stays_text(sieved, monkeypatch):
    name = '#panic("x") *$ <b>=1'
    Plant.objects.update(name=name)
    manager, url = sieved.browser(Role.MANAGER), f"/against-lab/?plant={sieved.plant.pk}"
    manager.post(url)
    with monkeypatch.context() as slow_machine:
        slow_machine.setattr("beltlab.double_clicks.DOUBLE_CLICK", timedelta(hours=1))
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
        ask_for_reports()
        ask_for_reports()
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
    alert_silent_cameras()
    alert_silent_cameras()
    first = site.api().get("/api/v1/overview/").json()["sections"][0]["tables"][0]["rows"][0]
    assert "Camera is silent" in first and Alert.objects.get().kind == "silent"
    site.send(film(9).image, at=timezone.now())
    drain()
    assert Alert.objects.get().ended_at


def test_a_filling_disk_alerts_once(site, monkeypatch):
    for free in (1, 1, 900):
        storage = SimpleNamespace(disk=lambda free=free: (free, 1000))
        monkeypatch.setattr("beltlab.quality.storage_watch.default_storage", storage)
        watch_storage()
        assert bool(Alert.objects.get(kind="storage").ended_at) == (free == 900)


def product_of(*bands, quantity="copper", name="Birch"):
    product = Product.objects.create(name=name, quantity=quantity)
    return product.versions.create(number=1, bands=bands)


def first_section(site, path):
    return site.api().get(f"/api/v1/{path}").json()["sections"][0]


def column(table, name):
    return [row[table["columns"].index(name)] for row in table["rows"]]


@pytest.mark.parametrize(
    ("limit", "interval", "holds"),
    [
        ((0.063, 0, 1.7), (1.5, 1.6), True),
        ((0.063, 0, 1.2), (1.3, 1.4), False),
        ((8, 30, 50), (29.6, 50.4), True),
        ((None, 94, 100), (93.96, 95), True),
        ((None, 99.95, 100), (99.91, 99.94), False),
    ],
)
def test_an_interval_is_rounded_as_its_limit_is_written(limit, interval, holds):
    assert Limit(*limit).holds(interval) is holds


def test_rows_add_up_to_a_period_or_a_batch_that_cuts_through_them(sieved):
    path = f"streams/{sieved.crusher.pk}/report/?since=2026-03-03&until=2026-03-04&by=week"
    section = first_section(sieved, path)
    assert section["lead"].endswith("from 6 frames.")
    assert column(section["tables"][0], "Frames") == [6]
    period = {"starts_at": MONDAY - timedelta(minutes=5), "ends_at": MONDAY + timedelta(minutes=5)}
    sieved.send(rubble(1, 20).image, at=MONDAY + timedelta(minutes=6), stream=sieved.crusher)
    drain()
    roll_up_batch(batch := sieved.crusher.batches.create(name="Short", **period))
    section = first_section(sieved, f"batches/{batch.pk}/report/")
    assert section["lead"].endswith("from 1 frame.")
    assert column(section["tables"][0], "Frames") == [1]


def test_refused_frames_are_not_counted_in_and_sizes_beyond_the_sieves_are_named(site):
    stream = create_stream(site.plant, "Coarse", ["psd"], mm_per_px=0.6, sieves_mm=[45, 63])
    image = rubble(0, 12).image
    site.send(image, stream=stream)
    site.send(image // 60, at=MONDAY + timedelta(hours=1), stream=stream)
    drain()
    section = first_section(site, f"streams/{stream.pk}/report/?{WEEK}")
    assert section["lead"] == "D50 < 45 mm, from 1 frame."
    assert "Refused, and left out: 1 of 2 frames." in section["notes"]
    assert column(section["tables"][0], "D50, mm") == ["< 45"]


def test_only_a_sample_of_the_same_product_speaks_for_the_sieves_that_no_camera_sees(sieved):
    fines = product_of([2, 0, 5], [4, 0, 100], [8, 30, 50], quantity="psd")
    other = product_of([8, 0, 100], quantity="psd", name="Other")
    curve = curve_summary(sieves_mm=(4, 8, 32))
    first, second = (
        sieved.crusher.batches.create(
            product=fines, starts_at=MONDAY + timedelta(day), ends_at=MONDAY + timedelta(day + 1)
        )
        for day in (0, 10)
    )

    def said(batch):
        style, _, note = verdict_in_words(verdict_on(batch, curve))
        return style, note

    unconfirmed = "good", "The lab has not confirmed the others."
    assert said(first) == unconfirmed
    for passing, own, later in (
        (4, *[("good", "The lab last confirmed the others on 2 Mar 2026.")] * 2),
        (
            6,
            ("bad", "Found by the lab on 2 Mar 2026, on a sieve that the camera does not measure."),
            unconfirmed,
        ),
    ):
        sieving = f"sample,sieve_mm,passing_pct\nS0,2,{passing}\nS0,8,40"
        sieved.lab(sieving, changed="correction", reason="test")
        drain()
        assert (said(first), said(second)) == (own, later)
    Batch.objects.filter(pk=first.pk).update(product=other)
    assert said(second) == unconfirmed


def test_a_running_batch_shows_both_verdicts_and_an_old_one_says_its_age(site, cabinet):
    start, browser = timezone.now() - timedelta(hours=3), site.browser()
    batch = cabinet.batches.create(
        name="Melt", product=product_of([None, 92, 100]), starts_at=start
    )
    for minutes, content in ((1, 98.1), (2, 98.2), (60, 89.1)):
        site.send(face(content), at=start + timedelta(minutes=minutes), stream=cabinet)
    drain()
    page = browser.get(Alert.objects.get().path).text
    assert "The whole batch: In limits" in page and "Its latest frames: Out of limits" in page
    frame = site.send(face(97.3), at=start + timedelta(minutes=90), stream=cabinet)
    drain()
    assert "In limits" in (page := browser.get("/").text) and "As of " in page
    StreamStatus.objects.filter(stream=cabinet).update(usual_wait=timedelta(seconds=1))
    assert "In limits" not in (page := browser.get("/").text) and "No recent verdict" in page

    brass = product_of([None, 57, 59], name="Brass").product
    following = batches.start_batch(cabinet, "the test", product=brass)
    assert Batch.objects.get(pk=batch.pk).ends_at == following.starts_at
    assert "Within Birch" in browser.get(f"/streams/{cabinet.pk}/furnace/?frame={frame.pk}").text


def test_labs_that_share_no_sieve_have_too_few_samples():
    rows = [Comparison(sieves_mm=[size], lab=[40], estimate=[41]) for size in (4, 4, 4.75, 4.75)]
    assert AgreementSummary.of("psd", rows).sentence == "Too few samples to judge: 2 of 3."


def test_the_hour_that_the_clocks_repeat_names_its_zone():
    first, zone = datetime(2026, 10, 25, tzinfo=ZoneInfo("UTC")), ZoneInfo("Europe/Berlin")
    shown = [documents.moment(first + timedelta(hours=n), zone).text[13:] for n in range(3)]
    assert shown == ["02:00 CEST", "02:00 CET", "03:00"]


@given(st.floats(1, 1e6))
def test_tonnes_read_the_same_in_a_sentence_and_in_a_table(value):
    assert tonnes(value) == f"{documents.in_tonnes(value).text} t"
    assert np.isclose(documents.in_tonnes(value).value, value, rtol=0.005)


def test_a_second_manager_joins_a_schedule_and_it_follows_the_plants_clock(site):
    for email in ("a@example.org", "b@example.org"):
        schedules.add_schedule(site.plant, email, "week", "psd", [email])
    assert Schedule.objects.get().recipients == ["a@example.org", "b@example.org"]
    Schedule.objects.update(due_at=datetime(2026, 3, 9, 6, 30, tzinfo=site.plant.zone))
    Plant.objects.update(time_zone="America/Chicago")
    ask_for_reports()
    drain()
    report = Report.objects.get()
    assert report.subtitle == "ours works, 2 Mar 2026 to 8 Mar 2026"
    assert "Nothing to report" in pdf_text(site.browser().get(f"/reports/{report.pk}/pdf/"))


def test_any_name_makes_a_chart_a_pdf_and_a_file_name():
    name = 'Łódź <Завод> & "工厂" \x0b\x01/' + "铜" * 90
    points = [{"plant": p, "sample": p, "link": "", "camera": 1, "lab": 2} for p in (name, "B")]
    section = documents.Section(name, charts=[parity(points, "g")])
    pdf = as_file(documents.Document(name, "", False, [section]), "pdf")
    assert "Łódź <Завод>" in PdfReader(io.BytesIO(pdf)).pages[0].extract_text()
    assert (file := file_name(name, "", "pdf")).startswith("Łódź -Завод- & -工厂- ---铜")
    assert len(file.encode()) < 255


def test_limits_samples_and_particles_can_be_downloaded(sieved):
    product_of([None, 99.95, 100])
    browser, comparison = sieved.browser(Role.VIEWER), Comparison.objects.earliest("pk")
    for path, start in (
        ("/products/", "Birch,1,,99.95,100"),
        (f"/against-lab/{comparison.pk}/", "4,"),
        (f"/frames/{sieved.crusher.frames.earliest('pk').pk}/particles/", ""),
    ):
        assert "format=csv" in browser.get(path).text
        assert body(browser.get(f"{path}?format=csv")).decode().splitlines()[1].startswith(start)
