"""Every table adds up to its report's total, and each shift is in one report."""

import json
import re
from datetime import date, datetime, time, timedelta
from itertools import pairwise

import pytest
from django.db import transaction
from django.utils import timezone
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from beltlab.estimates import totals
from beltlab.estimates.summaries import FlowSummary, PeriodSummary
from beltlab.pipeline.timetable import ask_for_reports
from beltlab.reports import schedules
from beltlab.reports.models import Report, Schedule
from beltlab.reports.production import STEPS, on_period, working_days
from beltlab.reports.stored_summaries import Addends, read_addends
from beltlab.struct_fields import as_stored
from tests.plants import MONDAY, drain
from tests.reporting import WEEK, first_section, pdf_text, rows_of
from tests.weighed_frames import at_second, weigh

SUNDAY = date(2026, 3, 29)
"""The clocks went forward. It ends at second 0."""
DAY_S = 86_400
ROUNDING_T = 0.00005
SHIFT_HOURS = [[(6, 14), (14, 22), (22, 6)], [(7, 16)], [(20, 8)], [(9, 9)], [(0, 12), (18, 0)]]

seconds = st.integers(-2 * DAY_S, 2 * DAY_S) | st.integers(-48, 48).map(lambda hour: 3600 * hour)


def add_shifts(plant, hours):
    for starts, ends in hours:
        plant.shifts.create(name=f"From {starts}", starts=time(starts), ends=time(ends))


def weigh_burst(stream, start, refuses=False):
    """Add five frames, two seconds apart, of which the third lies at `start`."""
    for number in range(5):
        mass_g = None if refuses and number == 0 else 900 + number
        weigh(stream, start + timedelta(seconds=2 * number - 4), mass_g)


def assert_adds_up(rows, total):
    assert sum(row["Frames"] for row in rows) == total.frames
    assert sum(row["Refused"] for row in rows) == total.refused
    tonnes = sum(row.get("Tonnes") or 0 for row in rows)
    total_t = total.flow.tonnes if total.flow else 0
    assert tonnes == pytest.approx(total_t, abs=ROUNDING_T * len(rows))


def rows_by_table(document):
    """Give the rows of each table of periods or batches."""
    section = {"tables": [table.as_json() for table in document.sections[0].tables]}
    return [rows_of(section, table["key"]) for table in section["tables"]]


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    bursts=st.lists(seconds, min_size=2, max_size=6, unique_by=lambda second: second // 20),
    batch_edges=st.lists(seconds, max_size=5, unique=True).map(sorted),
    hours=st.sampled_from(SHIFT_HOURS),
)
def test_rows_add_up_by_any_step_and_by_batch_and_days_add_up_too(site, bursts, batch_edges, hours):
    with transaction.atomic():
        plant = site.plant
        stream = plant.streams.get(pk=site.belt.pk)
        add_shifts(plant, hours)
        # The second batch follows the first at once, the third after a gap, and it may still run.
        edges = pairwise([*map(at_second, batch_edges), None])
        for number, (starts_at, ends_at) in enumerate(edges):
            if number != 2:
                stream.batches.create(name=f"B{number}", starts_at=starts_at, ends_at=ends_at)
        for second in bursts:
            weigh_burst(stream, at_second(second), refuses=second % 2)
        drain()

        for step in STEPS:
            shifts = list(plant.shifts.all()) if step == "shift" else []
            total = totals.total(stream, "mass", working_days(SUNDAY, SUNDAY, plant.zone, shifts))
            for rows in rows_by_table(on_period(plant, stream, SUNDAY, SUNDAY, step)):
                assert_adds_up(rows, total)

        rows_of_all_days = []
        for day in (SUNDAY + timedelta(days) for days in range(-3, 4)):
            tables = rows_by_table(on_period(plant, stream, day, day, "shift"))
            rows_of_all_days += tables[0] if tables else []
        starts = [row["From"] for row in rows_of_all_days if row["From"]]
        assert len(starts) == len(set(starts))
        all_time = (at_second(-9 * DAY_S), at_second(9 * DAY_S))
        assert_adds_up(rows_of_all_days, totals.total(stream, "mass", all_time))
        transaction.set_rollback(True)  # The fixture serves all the examples.


def test_a_week_by_shift_has_its_last_night_and_a_row_for_the_rest(site):
    add_shifts(site.plant, [(6, 14), (22, 6)])
    site.belt.batches.create(name="Job", starts_at=MONDAY - timedelta(1), ends_at=MONDAY)
    # In the night before, in the first shift, between the shifts, and in the last night.
    for day, hour in ((2, 3), (2, 7), (4, 18), (9, 3)):
        weigh_burst(site.belt, datetime(2026, 3, day, hour, tzinfo=site.plant.zone))
    drain()
    path = f"streams/{site.belt.pk}/report/?{WEEK}&by=shift"
    section = first_section(site, path)
    by_shift = [(row["Shift"], row["Frames"]) for row in rows_of(section, "periods")]
    by_batch = [(row["Batch"], row["Frames"]) for row in rows_of(section, "batches")]
    assert section["lead"].endswith("from 15 frames.")
    assert by_shift == [("From 22", 5), ("From 6", 5), ("Outside the shifts", 5)]
    in_all = [(row["Shift"], row["Frames"]) for row in rows_of(section, "shifts")]
    assert in_all == [("From 6", 5), ("From 22", 5), ("Outside the shifts", 5)]
    assert by_batch == [("Job", 5), ("Outside the batches", 10)]

    page = site.browser().get(f"/{path}").text
    assert "Its shifts run from 2 Mar 2026, 06:00 CET to 9 Mar 2026, 06:00 CET" in page
    assert "but judged whole: Job." in page
    totals_shown = re.findall(r"<tfoot><tr><th>Total</th>(.*?)</tr>", page)
    assert [">15<" in row for row in totals_shown] == [True] * 3


def test_a_named_shift_is_added_up_over_the_days_and_on_request_if_they_are_many(site, monkeypatch):
    add_shifts(site.plant, [(6, 14), (14, 22)])
    for day, hour in ((2, 7), (3, 7), (3, 15)):
        weigh_burst(site.belt, datetime(2026, 3, day, hour, tzinfo=site.plant.zone))
    drain()
    path = f"streams/{site.belt.pk}/report/?{WEEK}&by=shift"
    early, late = rows_of(first_section(site, path), "shifts")
    assert (early["Frames"], late["Frames"]) == (10, 5)
    assert early["kg/h"] == pytest.approx(late["kg/h"], rel=0.001)

    monkeypatch.setattr("beltlab.reports.shift_totals.MOST_SHIFTS_ADDED_AT_ONCE", 2)
    browser = site.browser()
    assert "<th>From 6</th>" not in browser.get(f"/{path}").text
    assert "<th>From 6</th>" in browser.get(f"/{path}&table=shifts-{site.belt.pk}-mass").text


def test_a_summary_adds_the_same_in_either_format():
    counts = {"frames": 5, "refused": 1, "covered_s": 8.0}
    flow = {"tonnes": 2.5, "tonnes_interval": None, "kg_per_h": 9.0, "seen_pct": 100.0}
    released = {**counts, "value": None, **flow}
    present = as_stored(PeriodSummary(**counts, flow=FlowSummary(**flow)))
    for stored in (released, present):
        assert read_addends(json.dumps(stored)) == Addends(5, 1, tonnes=2.5, scale_tonnes=0)


def test_a_daily_report_waits_for_its_night_shift_to_end(site, monkeypatch):
    add_shifts(site.plant, [(20, 8)])
    morning = datetime(2026, 3, 3, 6, 30, tzinfo=site.plant.zone)
    schedules.add_schedule(site.plant, "a manager", "day", "", [])
    Schedule.objects.update(due_at=morning)
    weigh_burst(site.belt, morning + timedelta(hours=1))
    drain()

    monkeypatch.setattr(timezone, "now", lambda: morning + timedelta(minutes=95))
    ask_for_reports()
    drain()
    assert not Report.objects.exists()

    monkeypatch.setattr(timezone, "now", lambda: morning + timedelta(hours=2))
    ask_for_reports()
    drain()
    pdf = site.browser().get(f"/reports/{Report.objects.get().pk}/pdf/")
    assert "from 5 frames" in pdf_text(pdf)
    assert Schedule.objects.get().due_at == morning + timedelta(days=1)
