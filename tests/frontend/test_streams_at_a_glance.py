"""The overview's cards and a stream's page: one state, honest figures, and the shift's timeline."""

import re
from datetime import timedelta

import pytest
from django.core.files.base import ContentFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from beltlab.accounts.models import Plant, Role
from beltlab.estimates.models import Estimate
from beltlab.estimates.recording import NO_MODEL
from beltlab.estimates.summaries import PeriodSummary
from beltlab.frames.models import CameraLink
from beltlab.products.verdict_values import LimitState, LumpFound, Verdict
from beltlab.quality.findings import Trust
from beltlab.quality.models import StreamStatus
from beltlab.reports.charts.sparks import spark_of
from beltlab.reports.overview import OverviewRow
from beltlab.reports.shift_timeline import RolledUp, belt_spells
from beltlab.reports.stream_cards import stream_cards
from beltlab.reports.stream_state import state_of
from beltlab.reports.trends import CameraValue, LabValue, LimitBand, Trend
from beltlab.streams.models import Batch, Stream
from beltlab.streams.setups import create_stream
from estimators.values.answers import AmountAnswer, Refused
from tests.lumpy import fine, send_and_measure
from tests.pictures import encoded, face, film
from tests.plants import MONDAY, drain
from tests.reporting import product_of
from tests.weighed_frames import weigh

SECOND = timedelta(seconds=1)
MINUTE = timedelta(minutes=1)
HOUR = timedelta(hours=1)
POLL = {"Shown-State": "none"}
ANSWER = AmountAnswer(value=95, unit="% Cu", interval=(94, 96))
LUMP = LumpFound(size_mm=140, limit_mm=63, frame_id=7)


def minute_with(covered_s=60, **seconds):
    return PeriodSummary(frames=20, refused=0, covered_s=covered_s, **seconds)


def state_with(
    verdict=None,
    age=SECOND,
    frame_age=None,
    kind="belt",
    answer=ANSWER,
    minute=None,
    cabinet_due_in=None,
    **found,
):
    """Give the state of a trusted stream whose camera is fine, but for what is named."""
    now = timezone.now()
    stream = Stream(pk=1, plant=Plant(time_zone="UTC"), kind=kind)
    usual = {"trust": Trust.AGREES, "checked_at": now, "health": "fine"}
    status = StreamStatus(stream=stream, quantity="copper", **usual | found)
    status.usual_wait = 3 * SECOND if kind == "belt" else None
    if cabinet_due_in:
        status.cabinet_due_at = now + cabinet_due_in
    if verdict:
        status.batch = Batch(pk=1)
        status.verdict = Verdict(at=now - age, **verdict)
    latest = Estimate(frame_id=1, captured_at=now - age, answer=answer)
    last_at = now - (frame_age or age)
    row = OverviewRow(
        stream, "copper", status, last_at, latest, None, None, minute or minute_with()
    )
    state = state_of(row)
    return state.tone, state.badge.words, state.step and state.step.words


IN = {"state": LimitState.IN}
DARK = Refused(reason="too dark")


@pytest.mark.parametrize(
    ("given", "tone", "words", "step"),
    [
        ({}, "good", "Running", None),
        ({"verdict": IN}, "good", "In limits", None),
        ({"verdict": IN, "answer": DARK}, "good", "In limits", None),
        ({"verdict": IN | {"lump": LUMP}, "health": "dark"}, "bad", "Out of", "See the lump"),
        ({"verdict": {"state": LimitState.OUT}}, "bad", "Out of limits", "See the batch"),
        ({"verdict": {"state": LimitState.CLOSE}}, "warn", "Too close", "Take a sample"),
        ({"verdict": IN, "age": HOUR}, "bad", "silent", "Check the camera"),
        ({"verdict": IN, "health": "frozen"}, "bad", "frozen", "Check the camera"),
        ({"verdict": IN, "age": HOUR, "frame_age": SECOND}, "warn", "behind", None),
        ({"verdict": IN, "trust": Trust.DRIFTING}, "bad", "Drifting", "See the samples"),
        ({"verdict": IN, "odd_trait": "colour"}, "bad", "changed", "Take a sample"),
        ({"verdict": IN, "checked_at": MONDAY - 9999 * HOUR}, "open", "days", "Take a sample"),
        ({"verdict": IN, "minute": minute_with(stopped_s=50)}, "open", "Belt stopped", None),
        ({"verdict": IN, "minute": minute_with(empty_s=50)}, "open", "Belt is empty", None),
        (
            {"verdict": IN, "answer": DARK, "minute": minute_with(10, unmeasured_s=50)},
            "warn",
            "Not measured",
            "See the frame",
        ),
        ({"trust": Trust.UNTRAINED}, "open", "calibrated", "Take a sample"),
        (
            {"kind": "cabinet", "trust": Trust.UNTRAINED, "answer": Refused(reason=NO_MODEL)},
            "open",
            "calibrated",
            "Take a sample",
        ),
        (
            {"kind": "cabinet", "trust": Trust.UNTRAINED, "answer": DARK},
            "warn",
            "Not measured",
            "See the frame",
        ),
        ({"trust": Trust.UNCHECKED}, "open", "checked", "Take a sample"),
        ({"kind": "cabinet", "verdict": IN, "cabinet_due_in": HOUR}, "good", "In limits", None),
        ({"kind": "cabinet", "verdict": IN, "age": 9 * HOUR}, "open", "In limits", "Add photos"),
        (
            {"kind": "cabinet", "verdict": IN, "age": HOUR, "frame_age": 5 * MINUTE},
            "warn",
            "behind",
            None,
        ),
        ({"kind": "cabinet", "age": 9 * HOUR}, "open", "No recent photo", "Add photos"),
        ({"kind": "cabinet", "verdict": IN, "answer": DARK}, "warn", "Not meas", "See the frame"),
        ({"kind": "cabinet", "verdict": IN, "cabinet_failed": True}, "bad", "order", "See why"),
        (
            {"kind": "cabinet", "verdict": IN, "cabinet_due_in": -HOUR},
            "warn",
            "due",
            "Check the cabinet",
        ),
    ],
)
def test_a_stream_has_one_state_and_nothing_old_or_untrusted_is_green(given, tone, words, step):
    shown_tone, shown_words, shown_step = state_with(**given)
    assert (shown_tone, shown_step) == (tone, step)
    assert words in shown_words


def test_a_more_pressing_state_does_not_hide_a_cabinet_that_is_due(site):
    cabinet = create_stream(site.plant, "Cabinet", ["copper"])
    due = {"trust": Trust.DRIFTING, "cabinet_due_at": timezone.now() - HOUR}
    StreamStatus.objects.update_or_create(due, stream=cabinet, quantity="copper")
    page = site.browser().get("/?find=cabinet").text
    assert "Drifting from the lab" in page
    assert "Cabinet check is due" in page


def test_no_content_is_rounded_across_its_batchs_limit(site):
    cabinet = create_stream(site.plant, "Cabinet", ["copper"])
    batch = cabinet.batches.create(product=product_of([None, 96, 100]), starts_at=MONDAY - HOUR)
    site.send(face(95), stream=cabinet)
    drain()
    cabinet.statuses.update(batch=batch)
    Estimate.objects.update(answer=AmountAnswer(value=95.7, unit="% Cu", interval=(94.2, 97.2)))
    browser = site.browser()
    for path in ("/", f"/streams/{cabinet.pk}/", f"/streams/{cabinet.pk}/frames/"):
        text = text_of(browser.get(path))
        assert "95.7 ± 1.5 % Cu" in text
        assert "96 ± 2" not in text


def spells_of(summaries_by_minute, minutes):
    rollups = [
        RolledUp(MONDAY + number * MINUTE, MONDAY + (number + 1) * MINUTE, summary)
        for number, summary in summaries_by_minute.items()
    ]
    spells = belt_spells(rollups, (MONDAY, MONDAY + minutes * MINUTE))
    return [(spell.state, (spell.ends_at - MONDAY) / MINUTE) for spell in spells]


def test_the_timeline_tells_a_stop_from_refusals_and_from_an_outage():
    minutes = {
        2: minute_with(),
        3: minute_with(stopped_s=10),
        4: minute_with(stopped_s=60),
        5: minute_with(0, unmeasured_s=60),
        6: minute_with(0),  # A frozen camera.
        9: minute_with(),
    }
    assert spells_of(minutes, 12) == [
        ("no-camera", 2),
        ("running", 4),
        ("stopped", 5),
        ("not-measured", 6),
        ("no-camera", 9),
        ("running", 10),
        ("no-camera", 12),
    ]


def test_a_slow_cameras_minutes_without_a_frame_are_no_outage():
    minutes = {number: minute_with(180) for number in (0, 3, 6, 20)}
    assert spells_of(minutes, 22) == [("running", 7), ("no-camera", 20), ("running", 22)]


def test_a_trend_breaks_at_a_gap_and_puts_the_lab_and_the_limits_on_its_scale():
    def hour(number, value, follows_gap=False):
        return CameraValue(MONDAY + number * HOUR, MONDAY + (number + 1) * HOUR, value, follows_gap)

    end = MONDAY + 10 * HOUR
    camera = [hour(0, 10), hour(1, 20), hour(8, 20, follows_gap=True)]
    limits = [LimitBand(MONDAY + 5 * HOUR, end, 10, None)]
    spark = spark_of(Trend((MONDAY, end), camera, [LabValue(MONDAY + 5 * HOUR, 15)], limits))
    assert spark.line == "M5.00 88.46L15.00 11.54M85.00 11.54"
    assert spark.lab == [("50.00", "50.00")]
    assert spark.limits == [("50.00", "0.00", "50.00", "88.46")]


def stream_film(stream, frames=12):
    """Let 100 g a frame pass, at four views a second: 1,440 kg/h."""
    now = timezone.now()
    for steps_back in range(frames):
        weigh(stream, now - 5 * steps_back * SECOND, 100 + steps_back / 1000)
    stream.frames.update(time_source="sender")
    drain()


def text_of(response):
    return " ".join(re.sub(r"<[^>]*>", " ", response.text).split())


def test_a_mass_belt_reads_in_kg_an_hour_or_says_what_it_lacks(site):
    browser = site.browser()
    site.send(film(1).image)
    drain()
    assert "No kg/h yet" in browser.get(f"/streams/{site.belt.pk}/").text

    stream_film(site.belt)
    (card,) = stream_cards(Stream.objects.filter(pk=site.belt.pk))
    assert card.row.is_live
    assert card.reading.minutes.flow.kg_per_h == pytest.approx(1440, rel=0.01)
    assert card.reading.figure.unit == "kg/h"
    for path in ("/", f"/streams/{site.belt.pk}/"):
        text = text_of(browser.get(path))
        assert str(card.reading.figure) in text
        assert "g a frame" not in text
    assert re.search(r"Running \d+ % Stopped 0 % Not measured 0 % No camera \d+ %", text)


def test_a_frozen_or_retired_belt_does_not_read_as_live(site):
    browser = site.browser()
    stream_film(site.belt)
    assert "stamp live" in browser.get("/").text
    site.belt.statuses.update(health="frozen")
    overview = browser.get("/").text
    assert "stamp live" not in overview
    assert "reading past" in overview

    browser.post(f"/streams/{site.belt.pk}/retire/")
    page = browser.get(f"/streams/{site.belt.pk}/").text
    assert '<span class="verdict open">Retired</span>' in page
    assert "Check the camera" not in page


def test_a_plants_cards_keep_themselves_current(site):
    browser = site.browser()
    url = f"/plants/{site.plant.pk}/"
    assert "data-live" in browser.get(url).text
    stream_film(site.belt)
    renewed = browser.get(url, headers=POLL).text
    assert renewed.strip().startswith('<div class="stream-cards"')
    assert "stamp live" in renewed


def test_an_older_tab_neither_starts_the_next_batch_nor_seems_to_end_it(site):
    def form_of_new_tab():
        return {"fingerprint": re.search(r'"fingerprint" value="(\w+)"', browser.get(url).text)[1]}

    browser = site.browser()
    url = f"/streams/{site.belt.pk}/"
    browser.post(f"{url}batches/start/", form_of_new_tab() | {"name": "First"})
    first = Batch.objects.get()
    older = form_of_new_tab()
    browser.post(f"{url}batches/start/", form_of_new_tab() | {"name": "Second"})
    for address in (f"{url}batches/start/", f"/batches/{first.pk}/end/"):
        answer = browser.post(address, older | {"name": "Third"}, follow=True)
        assert "Nothing was saved" in answer.text
    assert Batch.objects.get(ends_at=None).name == "Second"


def test_many_streams_take_no_more_queries_and_can_be_searched(site):
    def queries_and_page(query=""):
        browser.get(f"/{query}")  # The first visit may note that someone is watching.
        with CaptureQueriesContext(connection) as captured:
            page = browser.get(f"/{query}").text
        return len(captured), page

    browser = site.browser()
    stream_film(site.belt)
    far = Plant.objects.create(name="Far")
    for number in range(25):
        create_stream(far, f"Line {number}", ["psd"])
    stream_film(create_stream(far, "Film 0", ["mass"]))
    few, _page = queries_and_page()
    for number in (1, 2):
        stream_film(create_stream(far, f"Film {number}", ["mass"]))
    silent = create_stream(far, "Zed", ["mass"])
    for seconds in range(8):
        weigh(silent, MONDAY + seconds * SECOND, 100 + seconds)
    silent.frames.update(time_source="sender")
    drain()

    many, page = queries_and_page()
    assert many == few
    assert page.count("<article") == 24
    assert re.search(r'id="stream-(\d+)"', page)[1] == str(silent.pk)
    assert "One stream needs attention" in page
    assert browser.get("/?page=2").text.count("<article") == 7
    assert browser.get("/?find=far+SILENT").text.count("<article") == 1
    assert browser.get(f"/?plant={site.plant.pk}").text.count("<article") == 2
    assert "No stream matches" in browser.get("/?trend=y&page=z").text
    wall = browser.get("/?wall", headers=POLL).text
    assert wall.count("<article") == 12
    assert sum(int(count) for count in re.findall(r"(\d+) \N{MULTIPLICATION SIGN}", wall)) == 19


def test_a_next_step_is_a_link_only_for_those_who_may_take_it(site):
    link = f'href="/streams/{site.belt.pk}/#photos"'
    assert link in site.browser(Role.LAB).get("/").text
    assert link not in site.browser(Role.VIEWER).get("/").text


def test_dropped_photos_get_their_results_without_a_reload(site):
    browser = site.browser()
    url = f"/streams/{site.belt.pk}/"
    photos = [ContentFile(encoded(film(seed).image), f"{seed}.png") for seed in range(8)]
    page = browser.post(url, {"photos": photos}, follow=True)
    assert text_of(page).count("Waiting") == 8
    drain()
    shown = re.search(r'data-state="(.*?)"', page.text)[1]
    renewed = browser.get(url, headers={"Shown-State": shown})
    assert "<html" not in renewed.text
    assert renewed.text.count("thumbnail.jpg") == 8
    assert "Waiting" not in text_of(renewed)


def test_a_cards_picture_is_a_workers_drawing_or_the_bare_photo(site, monkeypatch):
    def picture():
        with monkeypatch.context() as patched:
            patched.delattr("estimators.psd.estimator.outline_region")
            return browser.get(f"/streams/{site.crusher.pk}/card.jpg").content

    browser = site.browser()
    send_and_measure(site, fine(), ago=HOUR)
    bare = picture()
    assert bare.startswith(b"\xff\xd8")
    assert browser.get(f"/streams/{site.crusher.pk}/live/", follow=True).status_code == 200
    frame = send_and_measure(site, fine())
    assert CameraLink.objects.get().picture_of == frame
    assert picture() not in (bare, b"")
