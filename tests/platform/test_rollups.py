from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from django.db import transaction
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from beltlab.estimates import totals
from beltlab.estimates.models import Estimate, Span
from beltlab.estimates.rollups import mark_stale
from beltlab.frames.intake import described
from beltlab.streams import periods
from beltlab.streams.setups import change_setup
from estimators.mass.flow import stands_for
from estimators.psd.model import UNCALIBRATED
from estimators.values.answers import AmountAnswer, Refused
from tests.pictures import rubble
from tests.plants import MONDAY, drain

SUNDAY_MIDNIGHT = datetime(2026, 3, 29, 22, tzinfo=UTC)
"""In Berlin, at the end of the week in which the clocks went forward."""
ALL_TIME = SUNDAY_MIDNIGHT - timedelta(days=9), SUNDAY_MIDNIGHT + timedelta(days=9)


def weigh(stream, moment, mass_g):
    """A frame of 0.5 m of belt, as a model would have estimated it. None is a refusal."""
    frame = described(stream, moment, str(mass_g), 1, "", belt_speed_m_s=2.0)
    frame.save()
    if mass_g is None:
        answer = Refused(reason="too dark")
    else:
        answer = AmountAnswer(value=mass_g, unit="g", interval=(0, 2 * mass_g), length_mm=500)
    Estimate.objects.create(
        frame=frame,
        stream=stream,
        captured_at=moment,
        quantity="mass",
        setup=stream.current_setup,
        of_record=True,
        refused=mass_g is None,
        answer=answer,
    )
    mark_stale(stream, [moment])


seconds = st.one_of(st.integers(-70, 70), st.integers(-900, 900), st.integers(-(10**5), 10**5))
frames = st.lists(
    st.tuples(seconds, st.none() | st.integers(0, 99)), min_size=2, max_size=14, unique=True
)


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(frames, st.integers(1, 5))
def test_every_rollup_is_the_sum_of_its_frames_in_whatever_order_they_came(site, arrivals, every):
    with transaction.atomic():
        stream = site.plant.streams.get(pk=site.belt.pk)
        site.plant.shifts.create(name="Night", starts=time(22), ends=time(6))
        stream.batches.create(name="B", starts_at=SUNDAY_MIDNIGHT - timedelta(seconds=31))
        for number, (second, mass_g) in enumerate(arrivals):
            weigh(stream, SUNDAY_MIDNIGHT + timedelta(seconds=second), mass_g)
            if number % every == 0:
                drain()
        drain()
        times, masses = np.array(sorted(a for a in arrivals if a[1] is not None)).reshape(-1, 2).T
        tonnes = masses * stands_for(times.astype(float)) * 2 / 0.5 / 1e6 if len(times) else times

        def check(found, start, end):
            low, high = ((t - SUNDAY_MIDNIGHT).total_seconds() for t in (start, end))
            assert found.frames == sum(low <= second < high for second, _ in arrivals)
            assert (found.flow.tonnes if found.flow else 0) == pytest.approx(
                tonnes[(low <= times) & (times < high)].sum()
            )

        for row in stream.rollups.all():
            check(row.summary, row.starts_at, row.ends_at or ALL_TIME[1])
        for span in (Span.MINUTE, Span.HOUR, Span.DAY, Span.WEEK):
            assert sum(
                r.summary.frames for r in totals.series(stream, "mass", span, ALL_TIME)
            ) == len(arrivals)
        odd = SUNDAY_MIDNIGHT - timedelta(seconds=90_017), SUNDAY_MIDNIGHT + timedelta(seconds=23)
        check(totals.total(stream, "mass", odd), *odd)
        transaction.set_rollback(True)


def test_a_gap_stays_a_gap_and_sparse_frames_widen_the_interval(site):
    for second in (*range(0, 600, 10), *range(3000, 3600, 10)):
        weigh(site.belt, MONDAY + timedelta(seconds=second), 10 + second % 20)
    drain()
    period = {"starts_at": "2026-03-02T09:00", "ends_at": "2026-03-02T12:00"}
    url = f"/api/v1/streams/{site.belt.pk}/rollups/"
    (hour,) = site.api().get(url, period | {"span": "hour"}).json()["results"]
    assert (hour["coverage_pct"], hour["seen_pct"]) == pytest.approx((100 / 3, 2.5))
    assert hour["kg_per_h"] == pytest.approx(15 * 4 * 3.6)
    assert hour["tonnes_interval"][1] > 2 * hour["tonnes"]
    assert len(site.api().get(url, period | {"span": "minute"}).json()["results"]) == 20


def test_curves_are_added_by_mass_and_neither_a_repeat_nor_a_rerun_doubles_them(site):
    shots = [rubble(1, 35, depth_mm=9), rubble(2, 9, depth_mm=0.7), rubble(1, 35, depth_mm=9)]
    sent = [
        site.send(s.image, at=MONDAY + timedelta(seconds=n % 2), stream=site.crusher)
        for n, s in enumerate(shots)
    ]
    drain()
    change_setup(site.crusher, {"travel_time_s": 9}, whole_past=True)
    drain()
    day = site.crusher.rollups.get(span=Span.DAY).summary
    together = UNCALIBRATED.estimate([frame.features.get().load() for frame in sent[:2]])
    averaged = np.mean([frame.estimates.get(of_record=True).answer.value for frame in sent[:2]], 0)
    assert day.frames == 2
    assert day.curve.value == pytest.approx(together.value, abs=0.01)
    assert np.abs(averaged - day.curve.value).max() > 10


@given(
    st.sampled_from(["Europe/Berlin", "Asia/Kathmandu", "Australia/Lord_Howe", "America/Santiago"]),
    st.sampled_from(["2026-03-29", "2026-10-25", "2026-04-04", "2026-10-03", "2026-09-06"]),
    st.integers(0, 24 * 12),
)
def test_hours_tile_the_days_through_clock_changes(name, day, step):
    zone, moment = (
        ZoneInfo(name),
        datetime.fromisoformat(f"{day}T00:00Z") + timedelta(minutes=5 * step),
    )
    start, end = periods.hour_of(moment, zone)
    first, last = periods.day_of(moment, zone)
    assert first <= start <= moment < end <= last
    assert (
        periods.hour_of(start, zone)
        == periods.hour_of(end - timedelta(seconds=1), zone)
        == (start, end)
    )
