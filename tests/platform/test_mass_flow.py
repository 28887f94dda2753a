from datetime import timedelta

import numpy as np
import pytest

from beltlab.frames.models import Frame
from beltlab.lab_reader.results import Rejected
from beltlab.quality.models import Comparison
from beltlab.streams.setups import change_setup
from tests.pictures import film
from tests.plants import MONDAY, drain

HEADER = "sample,starts_at,ends_at,mass_g\n"


@pytest.fixture
def belt(site):
    """Each frame shows 0.45 m, and 0.9 m pass each second."""
    change_setup(site.belt, {"mm_per_px": 3, "belt_speed_m_s": 0.9}, whole_past=True)
    change_setup(site.belt, {"travel_time_s": 30}, whole_past=True)
    site.belt = site.plant.streams.get(pk=site.belt.pk)
    return site


def at(seconds):
    return MONDAY + timedelta(seconds=seconds)


def bale(site, number, frames=4):
    """Send the first frames of a bale's four, and return its row for the lab file.

    There is a frame a second, so half the belt is seen. The scale is 30 s downstream.
    """
    shots = []
    for second in range(4):
        pieces = 1 + (number * 5 + second) % 7 + number % 6
        shots.append(film(10 * number + second, pieces=pieces))
    for second, shot in enumerate(shots[:frames]):
        site.send(shot.image, at=at(10 * number + second + 0.5))
    start = at(10 * number + 30).astimezone(site.plant.zone).replace(tzinfo=None)
    end = start + timedelta(seconds=4)
    return f"B{number},{start},{end},{2 * sum(shot.mass_g for shot in shots):.1f}\n"


def test_it_learns_from_scale_totals_where_no_frame_was_weighed(belt):
    belt.lab(HEADER + "".join(bale(belt, number) for number in range(24)))
    assert belt.train().message.endswith("is live.")
    frames = [belt.send(film(seed).image, at=at(seed)) for seed in range(900, 920)]
    drain()
    total = sum(frame.estimates.get().answer.value for frame in frames)
    assert total == pytest.approx(sum(film(seed).mass_g for seed in range(900, 920)), rel=0.12)
    assert Frame.objects.filter(pinned=True).count() == 96

    period = {"starts_at": at(899.5).isoformat(), "ends_at": at(939.5).isoformat()}
    flow = belt.api().get(f"/api/v1/streams/{belt.belt.pk}/flow/", period).json()
    assert flow["tonnes"] == pytest.approx(2 * total / 1e6)
    assert flow["kg_per_h"] == pytest.approx(2 * total / 1000 * 3600 / 20)
    assert flow["seen_pct"] == pytest.approx(25)
    assert flow["outage_pct"] == pytest.approx(50)
    assert flow["tonnes_interval"][0] < flow["tonnes"] < flow["tonnes_interval"][1]
    assert "kg/h" in belt.browser().get(f"/streams/{belt.belt.pk}/").text

    belt.lab(HEADER + bale(belt, 30, frames=0))
    bale(belt, 30, frames=1)
    drain()
    assert "cover only" in Comparison.objects.get(sample__code="B30").reason
    bale(belt, 30)
    drain()
    late = Comparison.objects.get(sample__code="B30")
    assert late.estimate == pytest.approx(late.lab, rel=0.35)


def test_overlapping_frames_of_one_sample_count_once(belt):
    belt.weigh(range(12))
    belt.train()
    frames = [belt.send(film(50 + n).image, "N", at(9000 + n / 4)) for n in range(3)]
    belt.lab("sample,mass_g\nN,40\n")
    drain()
    parts = [frame.estimates.get().answer.value for frame in frames]
    comparison = Comparison.objects.get(sample__code="N")
    assert comparison.estimate == pytest.approx(np.dot(parts, [1, 0.5, 0.5]), rel=1e-4)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("A,2026-03-02 09:00,2026-03-02 08:00,5", "end after"),
        ("A,2026-03-02,2026-03-03,5", "both its times"),
        (
            "A,2026-03-02 08:00,2026-03-02 09:00,5\nB,2026-03-02 08:59,2026-03-02 10:00,5",
            "overlaps",
        ),
    ],
)
def test_an_impossible_weighing_is_rejected_whole(belt, rows, message):
    with pytest.raises(Rejected, match=message):
        belt.lab(HEADER + rows)
    assert not belt.plant.samples.exists()


def test_without_the_belts_speed_there_are_no_tonnes(site):
    site.weigh(range(12))
    site.train()
    period = {"starts_at": at(0).isoformat(), "ends_at": at(999).isoformat()}
    answer = site.api().get(f"/api/v1/streams/{site.belt.pk}/flow/", period)
    assert answer.status_code == 400
    assert "belt's speed" in answer.json()["detail"]
