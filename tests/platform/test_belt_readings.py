"""Readings of a belt's own signals: taking them in, and what they do to time and travel."""

from datetime import timedelta

import pytest
from django.utils import timezone

from beltlab.accounts.models import Role
from beltlab.estimates.models import Estimate
from beltlab.estimates.rollups import mark_stale
from beltlab.frames.intake import new_frame
from beltlab.streams.setups import change_setup, create_stream
from estimators.values.answers import AmountAnswer
from tests.belt_signals import at, get, post, readings, total
from tests.plants import drain


def weigh(stream, seconds, mass_g=1000):
    """Add frames of 0.5 m of belt, which say nothing of its speed."""
    answer = AmountAnswer(value=mass_g, unit="g", interval=(0, 2 * mass_g), length_mm=500)
    for second in seconds:
        frame = new_frame(stream, at(second), sha256=str(second), size_bytes=1, name="")
        frame.save()
        Estimate.of(frame, "mass", None, stream.current_setup, answer, of_record=True).save()
    mark_stale(stream, [at(second) for second in seconds])


def test_a_repeat_counts_once_and_a_minute_is_one_small_row(site):
    device = site.api(Role.DEVICE, site.plant)
    first = post(site, site.crusher, readings(0, 90, 360), device)
    assert (first.status_code, first.json()) == (201, {"stored": 18})
    assert post(site, site.crusher, readings(0, 90, 360), device).status_code == 200
    assert post(site, site.crusher, readings(60, 120, 360) * 2, device).json() == {"stored": 6}
    drain()
    assert [len(row.readings) for row in site.crusher.belt_minutes.all()] == [300, 300]
    assert total(site, site.crusher, 0, 120)["scale_tonnes"] == pytest.approx(12)


@pytest.mark.parametrize(
    ("bad", "words"),
    [
        (readings(100, 105, speed_m_s=90), "Check its unit"),
        (readings(100, 105, mass_kg=4e8), "running total"),
        (readings(100, 105, mass_kg=-5000), "no belt carries"),
        (readings(100, 105, mass_kg="nan"), ""),
        (readings(100, 161, every=61), "within 60 s"),
        (readings(105, 100, every=-5), "end after it starts"),
        (readings(58, 63), "overlaps"),
        (readings(55, 60, 100), "overlaps"),
        (readings(0, 5005), "1000"),
        ([{"starts_at": "2026-03-02T10:00"}], "ends_at"),
    ],
)
def test_nonsense_is_refused_and_nothing_of_its_request_is_stored(site, bad, words):
    post(site, site.crusher, readings(55, 60, 360))
    response = post(site, site.crusher, readings(200, 205, 360) + bad)
    assert response.status_code == 400
    assert words in response.text
    assert site.crusher.belt_minutes.count() == 1


def test_the_future_another_tenant_and_a_bench_take_no_readings(site, outsider):
    soon = timezone.now() + timedelta(hours=1)
    ahead = {"starts_at": soon, "ends_at": soon + timedelta(seconds=5)}
    assert "future" in post(site, site.crusher, [ahead]).text
    assert post(site, outsider.crusher, readings(0, 5)).status_code == 404
    bench = create_stream(site.plant, "Bench", ["mass"], kind="bench")
    assert "no belt" in post(site, bench, readings(0, 5)).text


def test_time_without_readings_is_a_gap_and_tonnes_need_no_camera(site):
    post(site, site.crusher, readings(30, 90, 360) + readings(120, 180, running=True))
    drain()
    flow = get(site, site.crusher, "flow", 0, 240)
    assert flow["source"] == "belt scale"
    assert (flow["tonnes"], flow["t_per_h"]) == pytest.approx((6, 360))
    assert (flow["scale_coverage_pct"], flow["not_sized_tonnes"]) == pytest.approx((25, 6))
    assert "scale_tonnes" not in total(site, site.crusher, 120, 240)
    assert total(site, site.crusher, 32, 41)["scale_tonnes"] == pytest.approx(0.9)


def test_a_corrected_travel_time_moves_the_tonnes_to_when_the_camera_had_them(site):
    post(site, site.crusher, readings(300, 360, 360))
    drain()
    for travel_s, minutes in ((270, [0, 1]), (-60, [6]), (None, [5])):
        change_setup(site.crusher, {"scale_travel_time_s": travel_s}, whole_past=True)
        drain()
        rows = get(site, site.crusher, "rollups", -600, 900, span="minute")["results"]
        assert [row["starts_at"][14:16] for row in rows] == [f"{each:02}" for each in minutes]
        assert total(site, site.crusher, -3600, 3600)["scale_tonnes"] == pytest.approx(6)


@pytest.mark.parametrize("readings_first", [True, False])
def test_running_and_speed_give_the_travel_whichever_arrives_first(site, readings_first):
    change_setup(site.belt, {"belt_speed_m_s": 9}, whole_past=True)
    site.belt.refresh_from_db()
    sent = readings(0, 45, running=True, speed_m_s=2) + readings(45, 90, running=False)
    sent += readings(90, 120, speed_m_s=1) + readings(120, 240, speed_m_s=0)
    steps = [lambda: post(site, site.belt, sent), lambda: weigh(site.belt, range(2, 120, 4))]
    for step in steps if readings_first else steps[::-1]:
        step()
        drain()
    flow = get(site, site.belt, "flow", 0, 240)
    travelled_m = 45 * 2 + 30 * 1
    assert flow["source"] == "camera"
    assert flow["tonnes"] == pytest.approx(travelled_m / 0.5 / 1000)
    assert flow["kg_per_h"] == pytest.approx(3600)
    assert (flow["running_pct"], flow["stopped_pct"]) == pytest.approx((31.25, 68.75))
    assert flow["no_camera_pct"] == pytest.approx(0)
