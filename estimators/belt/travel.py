"""How far the belt travelled in the time that each frame stands for.

Travel is counted in views: 1 is the length of belt that a frame shows, whichever way it runs. So

    mass carried = sum over the frames of  frame's mass * views travelled

Take frames that show 1 m of a belt that runs at 2 m/s. At a frame a second, each counts twice,
since half the belt is never photographed. At four a second each counts a half, since they overlap.

For each wait between two frames, the first of these that is known gives the travel:

1. None, if the frames are identical (the camera is frozen) or show the same load in its place,
   also across frames that could not be measured, or to a camera that shakes.
2. The shift between them, if they overlap.
3. The speed that was sent with them, or else the plant's signal of it.
4. The speed of the frames nearby that overlap.
5. The speed in the set-up.

The first two are seen on the load itself, so they hold against the plant's signals, which come
from a motor or a pulley. From the third on, a belt travels only while those say that it runs.
Time in which the frames contradict the signals is counted as disputed.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from estimators.belt.likely_shifts import likely_shifts
from estimators.belt.shifts import Shift, shift_between
from estimators.belt.signals import NO_SIGNALS, BeltSignals, Stretch
from estimators.belt.waits import NEARBY_WAITS, SHORTEST_OUTAGE_S, count_waits, runs_of
from estimators.values.arrays import Floats
from estimators.values.thumbnails import Thumbnail

STANDING_VIEWS = (0.0008, 0.004)
STANDING_VIEWS_A_SECOND = 0.015
"""A belt stands if it is slower than this, or has moved less than the first of the two above.

It never stands if it has moved more than the second.
"""
SHAKE_VIEWS = 0.05
SHAKE_REACH = 4
SHAKE_PROGRESS = 0.6
"""Shifts below the first are the camera's shaking if they lead nowhere.

That is, with so many on each side, they cover less than this share of their summed lengths.
"""
MOST_COPIES = 5
"""A camera that is asked faster than it takes images sends each up to so many times."""
SPEEDS_AGREE_WITHIN = 0.2
"""A heap's top is nearer to the camera than the belt is, and so seems a little faster."""


@dataclass(frozen=True, kw_only=True)
class BeltFrame:
    """What a frame says of the belt."""

    time_s: float
    sha256: str = ""
    thumbnail: Thumbnail | None = None
    region_m: tuple[float, float] | None = None
    """The region's width and height on the belt."""
    sent_speed_m_s: float | None = None
    setup_speed_m_s: float | None = None
    setup_direction_deg: float = 0
    """0 is down the image, and 90 is to the right."""


class BeltState(Enum):
    RUNNING = auto()
    STOPPED = auto()
    FROZEN = auto()
    """The camera repeats its image, so nothing is known of the belt."""


class FrameTravel(NamedTuple):
    """What the belt did in the time that one frame stands for."""

    running_s: float
    stopped_s: float
    views: float | None
    """None if the belt ran, and its speed or the scale is not known."""
    new_share: float
    """How much of the frame the one before it did not show: 0 for a repeat, 1 if not known."""
    shift: Shift | None
    """Since the frame before, if the two overlap and the belt ran."""
    shift_s: float
    """The wait in which it made that shift."""
    stretch: Stretch = Stretch(0, 0)
    """From the middle of the wait before it to the middle of the wait after it."""
    running_stretch: Stretch | None = None
    """The same without a side on which the belt never ran."""
    disputed_s: float = 0.0
    """The time in which the frames contradict the plant's signals."""


class _HalfWait(NamedTuple):
    running_s: float = 0.0
    stopped_s: float = 0.0
    views: float | None = 0.0
    disputed_s: float = 0.0


@dataclass
class _Wait:
    seconds: float
    state: BeltState = BeltState.RUNNING
    was_seen: bool = False
    """Whether the frames on both sides could be compared."""
    is_shaken: bool = False
    """Whether the belt stood, though the image moved."""
    is_within_stop: bool = False
    """Whether it was not seen, but the nearest frames that can be compared show the belt stand."""
    shift: Shift | None = None
    small_shift: Shift | None = None
    """One that may be the camera's, whether the belt stood or ran."""
    likely_shift: Shift | None = None
    """What the frames nearby say it was."""
    direction: Shift | None = None
    """Any shift along the way in which those show the belt running."""


def travel_of(
    frames: Sequence[BeltFrame], period_s: float | None = None, signals: BeltSignals = NO_SIGNALS
) -> list[FrameTravel]:
    """Work out each frame's travel. The frames are in order; a period, if given, starts at 0."""
    times_s = _times_of_images(frames)
    travels = []
    for run in runs_of(times_s):
        start_s = 0.0 if period_s and run.start == 0 else None
        end_s = period_s if run.stop == len(frames) else None
        counted = count_waits(times_s[run], start_s, end_s)
        waits = [_Wait(seconds) for seconds in counted.seconds.tolist()]
        for number, (earlier, later) in enumerate(pairwise(frames[run]), 1):
            _compare(earlier, later, waits[number], counted.is_unbroken[number])
        _find_shaking(waits)
        _look_again_after_shaking(frames[run], waits)
        _look_across_blind_frames(frames[run], waits)
        _add_likely_shifts(waits)
        timed = zip(frames[run], times_s[run].tolist(), strict=True)
        for (frame, time_s), (before, after) in zip(timed, pairwise(waits), strict=True):
            travels.append(_travel_of_frame(frame, time_s, before, after, signals))
    return travels


def _times_of_images(frames: Sequence[BeltFrame]) -> Floats:
    """Give each frame's time. A copy shows the belt at its original's, unless the camera froze."""
    times_s = []
    for sha256, identical in groupby(frames, key=lambda frame: frame.sha256):
        stated_s = [frame.time_s for frame in identical]
        is_brief = len(stated_s) <= MOST_COPIES and stated_s[-1] - stated_s[0] < SHORTEST_OUTAGE_S
        if sha256 and is_brief:
            stated_s = [stated_s[0]] * len(stated_s)
        times_s += stated_s
    return np.array(times_s)


def _compare(earlier: BeltFrame, later: BeltFrame, wait: _Wait, is_unbroken: bool) -> None:
    """Note in the wait what its two frames show."""
    if earlier.sha256 and earlier.sha256 == later.sha256:
        wait.state = BeltState.FROZEN
        wait.was_seen = True
        return
    if earlier.thumbnail is None or later.thumbnail is None:
        return
    shift = shift_between(earlier.thumbnail, later.thumbnail)
    if shift and shift.views < SHAKE_VIEWS:
        wait.small_shift = shift
    if _is_standing(shift, later.time_s - earlier.time_s):
        wait.state = BeltState.STOPPED
        wait.was_seen = True
    elif is_unbroken:
        wait.shift = shift
        wait.was_seen = True


def _is_standing(shift: Shift | None, seconds: float) -> bool:
    least, most = STANDING_VIEWS
    standing_below = min(max(STANDING_VIEWS_A_SECOND * seconds, least), most)
    return shift is not None and shift.views < standing_below


def _find_shaking(waits: Sequence[_Wait]) -> None:
    """Let the belt stand where its load only moves to and fro."""
    for number, wait in enumerate(waits):
        if wait.small_shift is None or wait.state != BeltState.RUNNING:
            continue
        around = waits[max(number - SHAKE_REACH, 0) : number + SHAKE_REACH + 1]
        shifts = np.array([each.small_shift for each in around if each.small_shift])
        progress = np.linalg.norm(shifts.sum(axis=0))
        if progress < SHAKE_PROGRESS * np.linalg.norm(shifts, axis=1).sum():
            wait.state = BeltState.STOPPED
            wait.was_seen = True
            wait.is_shaken = True
            wait.shift = None


def _look_again_after_shaking(frames: Sequence[BeltFrame], waits: Sequence[_Wait]) -> None:
    """Hold a frame that misses the one before it against others of the same standing load."""
    for number, frame in enumerate(frames):
        wait = waits[number]
        if frame.thumbnail is None or wait.state != BeltState.RUNNING or wait.shift:
            continue
        first = max(number - SHAKE_REACH, 0)
        if not any(each.is_shaken for each in waits[first:number]):
            continue
        for earlier in reversed(range(first, number - 1)):
            thumbnail = frames[earlier].thumbnail
            if thumbnail is None or waits[earlier + 1].state != BeltState.STOPPED:
                break
            shift = shift_between(thumbnail, frame.thumbnail)
            if shift and shift.views < SHAKE_VIEWS:
                wait.state = BeltState.STOPPED
                break


def _look_across_blind_frames(frames: Sequence[BeltFrame], waits: Sequence[_Wait]) -> None:
    """Compare the frames on both sides of those that have no thumbnail."""
    seeing = [(number, frame.thumbnail) for number, frame in enumerate(frames) if frame.thumbnail]
    for (first, earlier), (last, later) in pairwise(seeing):
        if not 1 < last - first <= NEARBY_WAITS:
            continue
        seconds = frames[last].time_s - frames[first].time_s
        if _is_standing(shift_between(earlier, later), seconds):
            for wait in waits[first + 1 : last + 1]:
                wait.is_within_stop = True


def _add_likely_shifts(waits: list[_Wait]) -> None:
    """Hold each wait against those nearby, and drop the shifts that have matched by chance."""
    if not any(wait.shift for wait in waits):
        return
    running = [wait.was_seen and wait.state == BeltState.RUNNING for wait in waits]
    all_likely = likely_shifts([w.shift for w in waits], [w.seconds for w in waits], running)
    for number, (wait, likely) in enumerate(zip(waits, all_likely, strict=True)):
        wait.likely_shift = likely.shift
        wait.direction = likely.direction
        beside = waits[max(number - 1, 0) : number + 2]
        may_have_stopped = any(each.state == BeltState.STOPPED for each in beside)
        if wait.shift and not likely.allows(wait.shift, may_have_stopped):
            wait.shift = None


def _travel_of_frame(
    frame: BeltFrame, time_s: float, before: _Wait, after: _Wait, signals: BeltSignals
) -> FrameTravel:
    start_s = time_s - before.seconds / 2
    end_s = time_s + after.seconds / 2
    wait_before = Stretch(time_s - before.seconds, time_s)
    wait_after = Stretch(time_s, time_s + after.seconds)
    first = _half_wait(frame, before, after, Stretch(start_s, time_s), wait_before, signals)
    second = _half_wait(frame, after, before, Stretch(time_s, end_s), wait_after, signals)

    views = None
    if first.views is not None and second.views is not None:
        views = first.views + second.views
    running_stretch = None
    if first.running_s or second.running_s:
        running_stretch = Stretch(
            start_s if first.running_s else time_s, end_s if second.running_s else time_s
        )
    return FrameTravel(
        running_s=first.running_s + second.running_s,
        stopped_s=first.stopped_s + second.stopped_s,
        views=views,
        new_share=_new_share(frame, before, signals.is_stopped_throughout(wait_before)),
        shift=before.shift,
        shift_s=before.seconds if before.shift else 0,
        stretch=Stretch(start_s, end_s),
        running_stretch=running_stretch,
        disputed_s=first.disputed_s + second.disputed_s,
    )


def _half_wait(
    frame: BeltFrame, wait: _Wait, other: _Wait, half: Stretch, whole: Stretch, signals: BeltSignals
) -> _HalfWait:
    """Divide the time on one side of a frame, and give its travel."""
    seconds = wait.seconds / 2
    state = _state_in(wait, other, frame)
    signalled = signals.stopped_s.during(half)
    if state == BeltState.FROZEN:
        return _HalfWait(stopped_s=signalled.amount)
    if state == BeltState.STOPPED:
        return _HalfWait(stopped_s=seconds, disputed_s=signalled.seconds - signalled.amount)

    is_said_to_stand = signals.is_stopped_throughout(whole)
    if wait.shift:
        is_disputed = is_said_to_stand or _is_other_speed(frame, wait, signals.speed_m_s(whole))
        return _HalfWait(seconds, 0.0, wait.shift.views / 2, seconds if is_disputed else 0.0)
    if signals.is_stopped_throughout(half):
        # The frames differ, which steam or a lamp can do to a belt that stands.
        is_disputed = is_said_to_stand and wait.was_seen
        return _HalfWait(stopped_s=seconds, disputed_s=seconds if is_disputed else 0.0)
    running_s = seconds - signalled.amount
    views = _views_in(wait, frame, signals.speed_m_s(half))
    if views and seconds:
        views *= running_s / seconds
    return _HalfWait(running_s, signalled.amount, None if views is None else views / 2)


def _is_other_speed(frame: BeltFrame, wait: _Wait, signalled_m_s: float | None) -> bool:
    assert wait.shift
    if signalled_m_s is None or frame.region_m is None:
        return False
    seen_m_s = wait.shift.views * length_in_view_m(frame, wait.shift) / wait.seconds
    return not math.isclose(seen_m_s, signalled_m_s, rel_tol=SPEEDS_AGREE_WITHIN)


def _state_in(wait: _Wait, other: _Wait, frame: BeltFrame) -> BeltState:
    """Give the state on one side of a frame. Where that was not seen, the other side's holds."""
    # A blind frame stays unmeasured: a load may have passed between two views of an empty belt.
    if frame.thumbnail and not wait.was_seen and (wait.is_within_stop or other.is_within_stop):
        return BeltState.STOPPED
    state = wait.state if wait.was_seen else other.state
    if state == BeltState.RUNNING and wait.shift is None and frame.sent_speed_m_s == 0:
        return BeltState.STOPPED
    return state


def _new_share(frame: BeltFrame, before: _Wait, is_said_to_stand: bool) -> float:
    if before.state != BeltState.RUNNING:
        return 0.0
    if before.is_within_stop and frame.thumbnail:
        return 0.0
    if before.shift:
        return before.shift.views
    if frame.sent_speed_m_s == 0 or is_said_to_stand:
        return 0.0
    return 1.0


def _views_in(wait: _Wait, frame: BeltFrame, signalled_m_s: float | None) -> float | None:
    """Give the travel in a wait whose frames do not overlap, had the belt run for all of it."""
    speed_m_s = frame.sent_speed_m_s
    if speed_m_s is None:
        speed_m_s = signalled_m_s
    if speed_m_s is None and wait.likely_shift:
        return wait.likely_shift.views
    if speed_m_s is None:
        speed_m_s = frame.setup_speed_m_s
    if speed_m_s is None or frame.region_m is None:
        return None
    return speed_m_s * wait.seconds / length_in_view_m(frame, wait.direction)


def length_in_view_m(frame: BeltFrame, shift: Shift | None) -> float:
    """Give the length of belt in the region: along the shift, or else as the set-up has it."""
    assert frame.region_m
    width_m, height_m = frame.region_m
    if shift and shift.views:
        return math.hypot(shift.right * width_m, shift.down * height_m) / shift.views
    direction = math.radians(frame.setup_direction_deg)
    views_a_metre = max(abs(math.sin(direction)) / width_m, abs(math.cos(direction)) / height_m)
    return 1 / views_a_metre
