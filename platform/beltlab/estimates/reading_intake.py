"""Taking in a belt's readings: all of a request, or none of it."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime
from itertools import pairwise

from django.db import transaction
from django.utils import timezone

from beltlab.agent_messages import BeltReading
from beltlab.estimates.belt_readings import (
    MICROSECOND,
    pack_readings,
    scale_after,
    unpack_readings,
)
from beltlab.estimates.models import BeltMinute
from beltlab.estimates.rollups import mark_stale
from beltlab.events import ReadingsArrived, announce
from beltlab.frames.capture import check_capture_time
from beltlab.lab.windows import windows_around
from beltlab.streams.models import Stream
from beltlab.streams.models.setup_version import MAX_SPEED_M_S
from beltlab.streams.periods import MINUTE, start_of_minute
from beltlab.streams.thinned import check_not_closed
from estimators.belt.signals import LONGEST_READING_S
from estimators.errors import BadInput

MOST_A_MINUTE = 600
MOST_KG_A_SECOND = 14_000
"""50,000 t/h, which is more than any conveyor carries."""
LEAST_KG_A_SECOND = -140
"""A scale drifts a little below zero. Much less is a counter that was reset."""
LEAST_JUDGED_S = 5.0
"""A counter moves in steps, and a shorter reading may hold a whole one."""


@transaction.atomic
def receive_readings(stream: Stream, readings: Sequence[BeltReading]) -> int:
    """Store those that are new, and count them. Their times are in UTC."""
    if not stream.is_belt:
        raise BadInput(f"{stream} is no belt, so it takes no belt readings.")
    now = timezone.now()
    for reading in readings:
        _check(reading, now)
    stream.lock()
    stream.check_not_retired()

    stored = _stored_near(stream, readings)
    new = set(readings) - stored
    if new:
        check_not_closed(stream, min(reading.starts_at for reading in new))
    in_order = sorted(stored | new, key=lambda reading: reading.starts_at)
    _check_no_overlap(in_order)
    _store(stream, in_order, {start_of_minute(reading.starts_at) for reading in new})
    mark_stale(stream, [time for reading in new for time in _times_changed_by(stream, reading)])
    if new:
        times = [time for reading in new for time in (reading.starts_at, reading.ends_at)]
        announce(ReadingsArrived(list(windows_around(stream, times).values_list("pk", flat=True))))
    return len(new)


def _check(reading: BeltReading, now: datetime) -> None:
    check_capture_time(reading.starts_at, now)
    check_capture_time(reading.ends_at, now)
    seconds = (reading.ends_at - reading.starts_at).total_seconds()
    if not 0 < seconds <= LONGEST_READING_S:
        raise BadInput(
            f"{_named(reading)} lasts {seconds:g} s. "
            f"It must end after it starts, and within {LONGEST_READING_S:g} s."
        )
    if reading.speed_m_s is not None and not 0 <= reading.speed_m_s <= MAX_SPEED_M_S:
        raise BadInput(
            f"{_named(reading)} has a speed of {reading.speed_m_s:g} m/s, "
            f"which is not between 0 and {MAX_SPEED_M_S}. Check its unit."
        )
    kg_a_second = (reading.mass_kg or 0) / max(seconds, LEAST_JUDGED_S)
    if not LEAST_KG_A_SECOND <= kg_a_second <= MOST_KG_A_SECOND:
        raise BadInput(
            f"{_named(reading)} has {reading.mass_kg:g} kg in {seconds:g} s, which no belt "
            "carries. Send what passed in that time, and not the scale's running total."
        )


def _named(reading: BeltReading) -> str:
    return f"The reading that starts at {reading.starts_at.isoformat()}"


def _stored_near(stream: Stream, readings: Sequence[BeltReading]) -> set[BeltReading]:
    """Load those of the readings' minutes, and of the minutes beside these."""
    own_minutes = {start_of_minute(reading.starts_at) for reading in readings}
    minutes = {minute + step * MINUTE for minute in own_minutes for step in (-1, 0, 1)}
    rows = stream.belt_minutes.filter(starts_at__in=minutes)
    stored: set[BeltReading] = set()
    for minute, packed in rows.values_list("starts_at", "readings"):
        stored.update(unpack_readings(minute, packed))
    return stored


def _check_no_overlap(in_order: Sequence[BeltReading]) -> None:
    for earlier, later in pairwise(in_order):
        if later.starts_at < earlier.ends_at:
            raise BadInput(
                f"{_named(later)} overlaps another, which ends at {earlier.ends_at.isoformat()}, "
                "so tonnes would count twice. Let only one program send a stream's readings."
            )


def _store(stream: Stream, in_order: Sequence[BeltReading], minutes: Collection[datetime]) -> None:
    """Write those minutes anew."""
    by_minute = defaultdict(list)
    for reading in in_order:
        by_minute[start_of_minute(reading.starts_at)].append(reading)
    rows = []
    for minute in sorted(minutes):
        if len(by_minute[minute]) > MOST_A_MINUTE:
            raise BadInput(
                f"The minute from {minute.isoformat()} has over {MOST_A_MINUTE} readings. "
                "Send one for about every 5 s."
            )
        packed = pack_readings(minute, by_minute[minute])
        rows.append(BeltMinute(stream=stream, starts_at=minute, readings=packed))
    BeltMinute.objects.bulk_create(
        rows,
        update_conflicts=True,
        unique_fields=["stream", "starts_at"],
        update_fields=["readings"],
    )


def _times_changed_by(stream: Stream, reading: BeltReading) -> list[datetime]:
    """Give its first and last moment, and those at which the camera had what it weighed."""
    own_times = [reading.starts_at, reading.ends_at - MICROSECOND]
    later_by = scale_after(stream, reading.starts_at)
    return own_times + [time - later_by for time in own_times]
