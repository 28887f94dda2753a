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


def belt_spells(
    minutes: Iterable[tuple[datetime, PeriodSummary]], period: Period, usual_wait: timedelta
) -> list[BeltSpell]:
    """Divide the period by its minutes' starts and summaries, which come in order.

    A slow camera leaves minutes without a frame, for which the frame before them stands.
    """
    start, end = period
    spells = [BeltSpell(BeltState.NO_CAMERA, start, start)]

    def go_on(state: BeltState, until: datetime) -> None:
        last = spells[-1]
        if state == last.state:
            spells[-1] = last._replace(ends_at=until)
        else:
            spells.append(BeltSpell(state, last.ends_at, until))

    def bridge(until: datetime) -> None:
        last = spells[-1]
        is_outage = until - last.ends_at >= usual_wait + MINUTE
        go_on(BeltState.NO_CAMERA if is_outage else last.state, until)

    for starts_at, minute in minutes:
        bridge(starts_at)
        go_on(belt_state_in(minute), min(starts_at + MINUTE, end))
    bridge(end)
    return [spell for spell in spells if spell.ends_at > spell.starts_at]
