"""A belt that stops, a camera that freezes and frames that are refused, from photos to tonnes."""

from datetime import timedelta

import numpy as np
import pytest
from django.utils import timezone

from beltlab.estimates.models import Span
from beltlab.products.limits import Limit
from beltlab.quality.live import latest_values
from beltlab.quality.models import Comparison
from beltlab.streams.setups import change_setup
from estimators.simulation.bad_days import with_noise
from estimators.simulation.moving_belt import MM_PER_PX, MovingBelt
from tests.belt_signals import START, at, get
from tests.lumpy import run_batch
from tests.pictures import rubble
from tests.plants import MONDAY, drain

SPEED_M_S = 0.3
SHARES = ("running_pct", "stopped_pct", "not_measured_pct", "no_camera_pct")


@pytest.fixture
def belt(site):
    """A moving belt, over a stream that has learnt from other stretches of film."""
    change_setup(site.belt, {"mm_per_px": MM_PER_PX, "belt_speed_m_s": 1}, whole_past=True)
    site.belt = site.plant.streams.get(pk=site.belt.pk)
    rows = ["sample,mass_g"]
    for number in range(20):
        stretch = MovingBelt(np.random.default_rng(number), 1, pieces_a_view=2 + number % 8)
        site.send(stretch.frame_at(0), f"S{number}", MONDAY + timedelta(minutes=number))
        rows.append(f"S{number},{stretch.mass_g}")
    site.lab("\n".join(rows))
    assert site.train().message.endswith("is live.")
    return MovingBelt(np.random.default_rng(99), views=5, pieces_a_view=5)


def flow_in(site, seconds):
    return get(site, site.belt, "flow", 0, seconds)


def grams_of(frames):
    return [frame.estimates.get().answer.value for frame in frames]


def test_a_standstill_adds_nothing_and_the_frames_give_speed_and_direction(site, belt):
    frames = []
    for second in np.arange(0.25, 60, 0.5):
        image = belt.frame_at(SPEED_M_S * min(second, 20), quarter_turns=1)
        frames.append(site.send(image, at=at(second)))
    drain()
    flow = flow_in(site, 120)
    views = SPEED_M_S * 20 / 0.6
    assert 1e6 * flow["tonnes"] == pytest.approx(views * np.mean(grams_of(frames[:40])), rel=0.05)
    assert 1e6 * flow["tonnes"] == pytest.approx(2 * belt.mass_g, rel=0.2)
    assert [flow[name] for name in SHARES] == pytest.approx([100 / 6, 100 / 3, 0, 50], abs=1)
    assert flow["belt_speed_m_s"] == pytest.approx(SPEED_M_S, rel=0.02)
    assert flow["belt_direction_deg"] == pytest.approx(90, abs=2)
    assert "stopped" in site.browser().get(f"/streams/{site.belt.pk}/").text


def test_a_frozen_camera_is_an_outage(site, belt):
    image = belt.frame_at(0)
    for second in range(30):
        site.send(image, at=at(second + 0.5))
    drain()
    minute = site.belt.rollups.get(span=Span.MINUTE, starts_at=START).summary
    assert minute.covered_s == 0
    assert minute.flow is None
    assert "frozen" in flow_in(site, 30)["detail"]


def test_refused_frames_are_time_that_was_not_measured(site, belt):
    for second in range(30):
        image = belt.frame_at(second)
        if second % 3 == 0:
            image = image // 40
        site.send(image, at=at(second + 0.5))
    drain()
    flow = flow_in(site, 30)
    assert [flow[name] for name in SHARES] == pytest.approx([200 / 3, 0, 100 / 3, 0], abs=0.1)
    assert flow["outage_pct"] == pytest.approx(100 / 3, abs=0.1)
    assert flow["tonnes_interval"] is None
    (latest,) = latest_values(site.belt)
    assert latest.kg_per_h is None


def test_stones_that_stand_count_once_in_the_curve_and_in_a_sample(site):
    rng = np.random.default_rng(0)
    coarse = rubble(1, 35, depth_mm=9).image
    fine = rubble(2, 9).image
    images = [coarse, *(with_noise(fine, rng, 2) for _ in range(6))]
    for second, image in enumerate(images):
        site.send(image, "stood", at(second), site.crusher)
    for second, image in enumerate(images[:2]):
        site.send(image, "ran", at(3600 + second), site.crusher)
    site.lab("sample,sieve_mm,passing_pct\nstood,8,20\nstood,16,50\nran,8,20\nran,16,50")
    drain()
    stood, ran = site.crusher.rollups.filter(span=Span.HOUR).order_by("starts_at")
    assert stood.summary.curve.value == ran.summary.curve.value
    assert stood.summary.stopped_s == pytest.approx(5.5)
    stood, ran = Comparison.objects.order_by("captured_at")
    assert stood.estimate == ran.estimate


def test_a_long_standstill_leaves_the_verdict_on_the_last_material(site):
    run_batch(site, [Limit(8, 30, 50)], largest_mm=None)
    rng = np.random.default_rng(0)
    load = rubble(2, 9).image
    stopped_at = timezone.now() - timedelta(minutes=20)
    for minutes in range(0, 21, 5):
        image = with_noise(load, rng, 2)
        site.send(image, at=stopped_at + timedelta(minutes=minutes), stream=site.crusher)
    drain()
    verdict = site.crusher.statuses.get().verdict
    assert (verdict.state, verdict.at) == ("uncalibrated", stopped_at)
