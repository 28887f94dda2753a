from datetime import time, timedelta

import numpy as np
import pytest
from django.db import transaction
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from beltlab.estimates import totals
from beltlab.estimates.models import Span
from beltlab.streams.setups import change_setup
from estimators.psd.model import UNCALIBRATED
from tests.pictures import rubble
from tests.plants import MONDAY, drain
from tests.weighed_frames import WeighedBelt, at_second, weigh

seconds = st.one_of(st.integers(-70, 70), st.integers(-900, 900), st.integers(-(10**5), 10**5))
masses_g = st.none() | st.integers(0, 99)
frames = st.lists(st.tuples(seconds, masses_g), min_size=2, max_size=14, unique=True)


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(frames, st.integers(1, 5))
def test_every_rollup_is_the_sum_of_its_frames_in_whatever_order_they_came(site, arrivals, every):
    with transaction.atomic():
        stream = site.plant.streams.get(pk=site.belt.pk)
        site.plant.shifts.create(name="Night", starts=time(22), ends=time(6))
        stream.batches.create(name="B", starts_at=at_second(-31))
        belt = WeighedBelt(stream)
        for number, (second, mass_g) in enumerate(arrivals):
            belt.weigh(second, mass_g)
            if number % every == 0:
                drain()
        drain()

        belt.assert_rollups_are_right()
        odd_period = (at_second(-90_017), at_second(23))
        belt.assert_summary_is_right(totals.total(stream, "mass", odd_period), *odd_period)
        transaction.set_rollback(True)  # The fixture serves all the examples.


def test_a_gap_stays_a_gap_and_sparse_frames_widen_the_interval(site):
    for second in (*range(0, 600, 10), *range(3000, 3600, 10)):
        weigh(site.belt, MONDAY + timedelta(seconds=second), 10 + second % 20)
    drain()
    period = {"starts_at": "2026-03-02T09:00", "ends_at": "2026-03-02T12:00"}
    url = f"/api/v1/streams/{site.belt.pk}/rollups/"
    (hour,) = site.api().get(url, period | {"span": "hour"}).json()["results"]
    minutes = site.api().get(url, period | {"span": "minute"}).json()["results"]

    assert hour["coverage_pct"] == pytest.approx(100 / 3)
    assert hour["seen_pct"] == pytest.approx(2.5)
    assert hour["kg_per_h"] == pytest.approx(15 * 4 * 3.6)
    assert hour["tonnes_interval"][1] > 2 * hour["tonnes"]
    assert len(minutes) == 20


def test_curves_are_added_by_mass_and_neither_a_repeat_nor_a_rerun_doubles_them(site):
    coarse = rubble(1, 35, depth_mm=9).image
    fine = rubble(2, 9, depth_mm=0.7).image
    sent = [
        site.send(coarse, at=MONDAY, stream=site.crusher),
        site.send(fine, at=MONDAY + timedelta(seconds=1), stream=site.crusher),
    ]
    site.send(coarse, at=MONDAY, stream=site.crusher)
    drain()
    change_setup(site.crusher, {"travel_time_s": 9}, whole_past=True)
    drain()

    day = site.crusher.rollups.get(span=Span.DAY).summary
    together = UNCALIBRATED.estimate([frame.features.get().load() for frame in sent])
    curves = [frame.estimates.get(of_record=True).answer.value for frame in sent]
    averaged = np.mean(curves, axis=0)
    assert day.frames == 2
    assert day.curve.value == pytest.approx(together.value, abs=0.01)
    assert np.abs(averaged - day.curve.value).max() > 10
