"""How far the belt travelled, for any timing of its frames. The belts are simulated."""

from functools import cache

import cv2
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from estimators.belt.shifts import shift_between
from estimators.belt.travel import BeltFrame, travel_of
from estimators.files.images import read_image
from estimators.simulation.bad_days import compressed, lit, with_noise
from estimators.simulation.moving_belt import MovingBelt
from estimators.values.thumbnails import Thumbnail
from tests.pictures import film

VIEW_M = 0.6


def unseen(times_s, speeds_m_s):
    """Frames of 1 m that come with their speed, and without a thumbnail."""
    speeds_m_s = np.broadcast_to(speeds_m_s, len(times_s))
    return [
        BeltFrame(time_s=time_s, region_m=(1, 1), sent_speed_m_s=speed_m_s)
        for time_s, speed_m_s in zip(times_s, speeds_m_s, strict=True)
    ]


def views_in(travels):
    return sum(travel.views for travel in travels)


def seconds_in(travels):
    return sum(travel.running_s + travel.stopped_s for travel in travels)


@pytest.mark.parametrize("every_s", [0.25, 0.5, 2])
def test_the_same_belt_weighs_the_same_at_any_frame_rate(every_s):
    travels = travel_of(unseen(np.arange(every_s / 2, 60, every_s), 2), period_s=60)
    assert views_in(travels) == pytest.approx(120)
    assert seconds_in(travels) == pytest.approx(60)


def test_an_outage_and_a_stopped_belt_add_nothing():
    times_s = np.concatenate([np.arange(0.5, 20), np.arange(40.5, 60)])
    travels = travel_of(unseen(times_s, np.where(times_s < 10, 0, 1.0)), period_s=60)
    assert views_in(travels) == pytest.approx(30)
    assert seconds_in(travels) == pytest.approx(40)


@given(st.lists(st.floats(0, 100), min_size=2, max_size=30))
def test_frames_never_stand_for_more_than_the_period(times_s):
    travels = travel_of(unseen(np.sort(times_s), 1), period_s=100)
    assert min(travel.views for travel in travels) >= 0
    assert seconds_in(travels) <= 100 + 1e-9


def test_a_photo_a_day_stands_for_no_belt():
    travels = travel_of(unseen(86400.0 * np.arange(14), 1), period_s=13 * 86400)
    assert seconds_in(travels) == 0


@cache
def belt():
    return MovingBelt(np.random.default_rng(0), views=7, pieces_a_view=5)


def steady(rng, seconds):
    times_s = np.arange(0, seconds, 1 / rng.choice([0.7, 2, 5]))
    return times_s, times_s


def in_bursts(rng, seconds):
    within_s = 0.04 * np.arange(rng.choice([3, 8]))
    times_s = (np.arange(0, seconds, rng.choice([1, 2.3]))[:, None] + within_s).ravel()
    return times_s, times_s


def at_random(rng, seconds):
    times_s = np.sort(rng.uniform(0, seconds, 3 * seconds))
    return times_s, times_s


def stamped_to_the_second(rng, seconds):
    """As the agent parts them: by a microsecond."""
    times_s = np.arange(0.01, seconds, 1 / 3)
    return times_s, np.floor(times_s) + 1e-6 * (np.arange(len(times_s)) % 3)


# Two of its frames lie under a millisecond apart, and are still not stamped to the second.
@example(timing=at_random, speed_m_s=1.0, quarter_turns=0, seed=253)
@settings(max_examples=12)
@given(
    timing=st.sampled_from([steady, in_bursts, at_random, stamped_to_the_second]),
    speed_m_s=st.floats(0.2, 2.5),
    quarter_turns=st.integers(0, 3),
    seed=st.integers(0, 999),
)
def test_the_travel_is_within_5_percent_for_any_timing_and_a_standstill_adds_nothing(
    timing, speed_m_s, quarter_turns, seed
):
    true_times_s, stamps_s = timing(np.random.default_rng(seed), 90)
    running_s = true_times_s - np.clip(true_times_s - 30, 0, 25)
    frames = []
    for stamp_s, so_far_s in zip(stamps_s, running_s, strict=True):
        image = belt().frame_at(speed_m_s * so_far_s, quarter_turns)
        frame = BeltFrame(
            time_s=stamp_s,
            thumbnail=Thumbnail.of(image),
            region_m=(VIEW_M, VIEW_M),
            setup_speed_m_s=speed_m_s,
        )
        frames.append(frame)
    travels = travel_of(frames, period_s=90)
    assert VIEW_M * views_in(travels) == pytest.approx(65 * speed_m_s, rel=0.05)
    assert sum(travel.stopped_s for travel in travels) == pytest.approx(
        25, abs=2 * 2.3
    )  # A wait at each end.
    assert seconds_in(travels) == pytest.approx(90, abs=1.5)


@pytest.mark.parametrize("degrees", [0, 35, 90, 200, 270])
def test_real_rock_is_followed_whichever_way_it_runs(data, degrees):
    heap = read_image(sorted((data / "real/blasted_full").glob("*.jpg"))[0])
    right_px = round(120 * np.sin(np.radians(degrees)))
    down_px = round(120 * np.cos(np.radians(degrees)))
    earlier = heap[500:1100, 500:1300]
    later = heap[500 - down_px : 1100 - down_px, 500 - right_px : 1300 - right_px]
    shift = shift_between(Thumbnail.of(earlier), Thumbnail.of(later))
    assert 800 * shift.right == pytest.approx(right_px, abs=3)
    assert 600 * shift.down == pytest.approx(down_px, abs=3)


def test_a_real_belt_stands_only_when_it_shows_the_same_load(data):
    rng = np.random.default_rng(0)
    photos = [read_image(path) for path in sorted((data / "real/plant_ore").glob("*.jpg"))[:20]]
    frames = []
    for photo in photos:
        again = compressed(lit(with_noise(photo, rng, 8), 1.04), 70)
        for image in (photo, again):
            frames.append(BeltFrame(time_s=len(frames), thumbnail=Thumbnail.of(image)))
    assert [travel.new_share for travel in travel_of(frames)] == [1, 0] * 20


def test_fixed_rails_and_bolts_do_not_make_a_running_belt_stand():
    frames = []
    for seed in range(30):
        image = film(seed, pieces=1 + seed % 3).image.copy()
        image[:, :30] = 200
        for row in range(10, 150, 33):
            cv2.circle(image, (15, row), 5, (10, 10, 10), -1)
        frame = BeltFrame(
            time_s=seed, thumbnail=Thumbnail.of(image), region_m=(1, 1), setup_speed_m_s=2
        )
        frames.append(frame)
    assert views_in(travel_of(frames)) == pytest.approx(60, rel=0.05)


def test_a_belt_that_runs_sideways_shows_the_regions_width():
    frames = [
        BeltFrame(time_s=second, region_m=(2, 1), setup_speed_m_s=3, setup_direction_deg=90)
        for second in range(10)
    ]
    assert views_in(travel_of(frames)) == pytest.approx(15)


def seen(time_s, image, speed_m_s=1, sha256=""):
    """A frame of the moving belt. Without an image, it is one that the gate has refused."""
    return BeltFrame(
        time_s=time_s,
        sha256=sha256,
        thumbnail=None if image is None else Thumbnail.of(image),
        region_m=(VIEW_M, VIEW_M),
        setup_speed_m_s=speed_m_s,
    )


@pytest.mark.parametrize("speed_m_s", [0, 1])
@pytest.mark.parametrize("every", [2, 3])
def test_a_stop_is_seen_across_refused_frames_which_stay_unmeasured(every, speed_m_s):
    images = [
        None if second % every else belt().frame_at(speed_m_s * second) for second in range(13)
    ]
    travels = travel_of([seen(second, image) for second, image in enumerate(images)])
    measured = travels[::every]
    assert VIEW_M * views_in(measured) == pytest.approx(speed_m_s * len(measured))
    assert {travel.new_share for travel in measured[1:]} == {speed_m_s}
    assert travels[1].running_s == 1


@pytest.mark.parametrize("speed_m_s", [0.3, 2])
@pytest.mark.parametrize("copies", [2, 3])
def test_a_camera_that_sends_each_image_again_changes_neither_travel_nor_time(copies, speed_m_s):
    frames = []
    for number in range(60):
        image = belt().frame_at(speed_m_s * number / 2)
        for copy in range(copies):
            frames.append(seen((number + copy / copies) / 2, image, speed_m_s, str(number)))
    travels = travel_of(frames)
    assert VIEW_M * views_in(travels) == pytest.approx(30 * speed_m_s, rel=0.05)
    assert seconds_in(travels) == pytest.approx(30, rel=0.05)


@pytest.mark.parametrize("shake_px", [0.5, 1.5])
def test_a_belt_stands_under_a_camera_that_shakes(shake_px):
    rng = np.random.default_rng(0)
    frames = []
    for second in range(60):
        image = belt().frame_at(second - np.clip(second - 15, 0, 30))
        moved = np.column_stack([np.eye(2), rng.normal(0, shake_px, 2)])
        image = cv2.warpAffine(image, moved, image.shape[:2], borderMode=cv2.BORDER_REFLECT)
        frames.append(seen(second, image))
    travels = travel_of(frames)
    assert VIEW_M * views_in(travels) == pytest.approx(30, rel=0.05)
    assert sum(travel.stopped_s for travel in travels) == pytest.approx(30, abs=1.5)


def test_a_belt_that_creeps_runs():
    travels = travel_of([seen(second, belt().frame_at(0.01 * second)) for second in range(30)])
    assert VIEW_M * views_in(travels) == pytest.approx(0.3, rel=0.05)
