"""A change of time zone or shifts is followed in steps, and no total is wrong in between."""

import random
from datetime import time
from importlib import import_module

import pytest
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from beltlab.estimates import totals
from beltlab.estimates.models import Estimate, Span
from beltlab.jobs.models import Job
from beltlab.jobs.queueing import skip_waits
from beltlab.jobs.worker import Worker
from beltlab.pipeline.timetable import ask_for_regrouping
from beltlab.reports.overview import overview_rows
from beltlab.streams.models import Shift, Stream
from beltlab.streams.periods import day_of, hour_of, shift_of, week_of
from beltlab.streams.plants import change_plant
from frontend.usage import _frames_by_stream
from tests.plants import drain
from tests.weighed_frames import ALL_TIME, WeighedBelt, at_second, weigh

DAY_S = 86400
DAY_AND_NIGHT = [(time(6), time(18, 20)), (time(18, 20), time(6))]


def move(site, time_zone, hours=()):
    shifts = [Shift(name=str(starts), starts=starts, ends=ends) for starts, ends in hours]
    change_plant(site.plant, {"time_zone": time_zone}, shifts, by="the test")
    site.plant.refresh_from_db()


def step():
    skip_waits()
    return Worker().step()


def weighed_belt(site, seconds):
    belt = WeighedBelt(site.belt)
    for second in seconds:
        belt.weigh(second, 10)
        belt.weigh(second + 1, 20)
    drain()
    return belt


def assert_grouped_by_the_plants_calendar(site, belt):
    belt.assert_rollups_are_right()
    zone = site.plant.zone
    shifts = list(site.plant.shifts.all())
    rollups = site.belt.rollups.all()
    minutes = list(rollups.filter(span=Span.MINUTE).values_list("starts_at", flat=True))
    worked = [shift_of(minute, zone, shifts) for minute in minutes]
    expected = {
        Span.HOUR: {hour_of(minute, zone) for minute in minutes},
        Span.DAY: {day_of(minute, zone) for minute in minutes},
        Span.WEEK: {week_of(minute, zone) for minute in minutes},
        Span.SHIFT: {each.period for each in worked if each},
    }
    for span, periods in expected.items():
        assert set(rollups.filter(span=span).values_list("starts_at", "ends_at")) == periods


@pytest.mark.parametrize("seed", range(3))
def test_totals_are_right_at_every_step_with_late_frames_and_further_changes(site, seed):
    chance = random.Random(seed)
    seconds = chance.sample(range(-8 * DAY_S, 8 * DAY_S, 10), 20)
    zones = chance.sample(["Asia/Kathmandu", "America/St_Johns", "Australia/Lord_Howe", "UTC"], 3)
    belt = weighed_belt(site, seconds[:14])
    late_seconds = seconds[14:]

    move(site, zones.pop(), DAY_AND_NIGHT)
    steps = 0
    while step():
        steps += 1
        if not site.belt.stale_minutes.exists():
            start, end = sorted(chance.sample(range(-9 * DAY_S, 9 * DAY_S), 2))
            for period in (ALL_TIME, (at_second(start), at_second(end))):
                belt.assert_summary_is_right(totals.total(site.belt, "mass", period), *period)
        if late_seconds and steps % 4 == 0:
            belt.weigh(late_seconds.pop(), 30)
        if zones and steps % 11 == 0:
            move(site, zones.pop(), DAY_AND_NIGHT)

    assert not zones
    drain()
    assert_grouped_by_the_plants_calendar(site, belt)


def test_other_shifts_are_built_without_any_frame(site):
    belt = weighed_belt(site, [-DAY_S, 0, 7 * 3600])
    Estimate.objects.all().delete()
    move(site, "Europe/Berlin", DAY_AND_NIGHT)
    drain()
    assert_grouped_by_the_plants_calendar(site, belt)


def test_rows_that_are_not_regrouped_yet_are_refused_and_never_shown_in_part(site):
    weighed_belt(site, [-5 * DAY_S, 0])
    batch = site.belt.batches.create(name="B", starts_at=at_second(-60), ends_at=at_second(60))
    move(site, "Asia/Tokyo")
    api = site.api()
    browser = site.browser()
    rollups = f"/api/v1/streams/{site.belt.pk}/rollups/?since=2026-03-20&until=2026-03-31"
    pages = [f"/batches/{batch.pk}/", f"/plants/{site.plant.pk}/?since=2026-03-20&until=2026-03-31"]

    refusal = api.get(f"{rollups}&span=day")
    assert (refusal.status_code, refusal["Retry-After"]) == (503, "10")
    assert api.get(rollups).json()["results"][0]["frames"] == 4
    for page in pages:
        assert "Try again in a moment" in browser.get(page).text

    drain()
    assert [day["frames"] for day in api.get(f"{rollups}&span=day").json()["results"]] == [2, 2]
    for page in pages:
        assert browser.get(page).status_code == 200


def test_today_and_the_months_usage_are_right_before_the_first_step(site, monkeypatch):
    now = timezone.now()
    weigh(site.belt, now, 10)
    drain()
    monkeypatch.setattr(timezone, "now", lambda: now)  # Or its day may end meanwhile.
    move(site, "Pacific/Kiritimati")
    month = now.astimezone(site.plant.zone).date().replace(day=1)

    (row,) = overview_rows(Stream.objects.filter(pk=site.belt.pk))
    assert row.today.frames == 1
    assert _frames_by_stream(month, [site.plant], [site.belt.pk])[site.belt.pk] == 1
    assert site.browser().get(f"/streams/{site.belt.pk}/").status_code == 200


def test_a_regrouping_whose_job_was_lost_is_taken_up_again(site):
    belt = weighed_belt(site, [0])
    move(site, "Asia/Tokyo")
    Job.objects.all().delete()
    ask_for_regrouping()
    drain()
    assert_grouped_by_the_plants_calendar(site, belt)


def test_a_change_that_the_release_had_queued_is_finished(site):
    belt = weighed_belt(site, [-2 * DAY_S, 0])
    move(site, "Asia/Kolkata")
    site.belt.old_calendars.all().delete()

    migration = import_module("beltlab.streams.migrations.0010_old_calendars")
    migration.take_over_regroupings(MigrationLoader(connection).project_state().apps, None)

    belt.assert_summary_is_right(totals.total(site.belt, "mass", ALL_TIME), *ALL_TIME)
    drain()
    assert_grouped_by_the_plants_calendar(site, belt)
