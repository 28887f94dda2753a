"""What a belt did during a shift, minute by minute."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from enum import StrEnum
from typing import NamedTuple

from beltlab.estimates.summaries import PeriodSummary
from beltlab.streams.periods import MINUTE, Period


class BeltState(StrEnum):
    """Each value is also a CSS class."""

    RUNNING = "running"
    EMPTY = "empty"
    STOPPED = "stopped"
    NOT_MEASURED = "not-measured"
    NO_CAMERA = "no-camera"


class RolledUp(NamedTuple):
    starts_at: datetime
    ends_at: datetime
    summary: PeriodSummary


class BeltSpell(NamedTuple):
    state: BeltState
    starts_at: datetime
    ends_at: datetime


def belt_state_in(minute: PeriodSummary | None) -> BeltState:
    """Name what the belt did for most of the time that the minute's frames stand for."""
    if minute is None or not minute.covered_s + minute.unmeasured_s:
        return BeltState.NO_CAMERA
    seconds = {
        BeltState.RUNNING: minute.covered_s - minute.stopped_s - minute.empty_s,
        BeltState.EMPTY: minute.empty_s,
        BeltState.STOPPED: minute.stopped_s,
        BeltState.NOT_MEASURED: minute.unmeasured_s,
    }
    return max(seconds, key=lambda state: seconds[state])


def is_gap_after(rollup: RolledUp, time: datetime) -> bool:
    """Tell whether a minute or more went unseen between the roll-up and that time.

    A slow camera leaves minutes without a frame, so its frames stand for more than their own.
    """
    stands_for = timedelta(seconds=rollup.summary.covered_s + rollup.summary.unmeasured_s)
    seen_until = max(rollup.ends_at, rollup.starts_at + stands_for)
    return time - seen_until >= MINUTE


def belt_spells(minutes: Iterable[RolledUp], period: Period) -> list[BeltSpell]:
    """Divide the period by its minutes, which come in order."""
    start, end = period
    spells = [BeltSpell(BeltState.NO_CAMERA, start, start)]

    def go_on(state: BeltState, until: datetime) -> None:
        last = spells[-1]
        if until <= last.ends_at:
            return
        if state == last.state:
            spells[-1] = last._replace(ends_at=until)
        else:
            spells.append(BeltSpell(state, last.ends_at, until))

    def bridge(before: RolledUp | None, until: datetime) -> None:
        is_seen = before is not None and not is_gap_after(before, until)
        go_on(spells[-1].state if is_seen else BeltState.NO_CAMERA, until)

    before = None
    for minute in minutes:
        if not minute.summary.frames and not minute.summary.stopped_s:
            continue  # It has only tonnes.
        bridge(before, minute.starts_at)
        go_on(belt_state_in(minute.summary), min(minute.ends_at, end))
        before = minute
    bridge(before, end)
    return [spell for spell in spells if spell.ends_at > spell.starts_at]
