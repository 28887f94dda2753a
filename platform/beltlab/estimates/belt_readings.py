"""How a belt's readings are kept, a minute to a row, and read back as its signals."""

import math
import struct
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from beltlab.agent_messages import BeltReading
from beltlab.estimates.models import BeltMinute
from beltlab.streams.models import Stream
from beltlab.streams.periods import Period
from estimators.belt.signals import LONGEST_READING_S, NO_SIGNALS, BeltSignals, Reading

MICROSECOND = timedelta(microseconds=1)
REACH_OF_A_ROW = timedelta(seconds=60 + LONGEST_READING_S)
"""Its last reading ends within this of the minute's start."""

_PACKED = struct.Struct("<IIbdd")
"""Start and end in microseconds of the minute; running as 1, 0 or -1; speed and mass, or NaN."""
_RUNNING = {1: True, 0: False, -1: None}


def pack_readings(minute: datetime, readings: Sequence[BeltReading]) -> bytes:
    packed = []
    for reading in readings:
        start = (reading.starts_at - minute) // MICROSECOND
        end = (reading.ends_at - minute) // MICROSECOND
        running = -1 if reading.running is None else int(reading.running)
        speed_m_s = math.nan if reading.speed_m_s is None else reading.speed_m_s
        mass_kg = math.nan if reading.mass_kg is None else reading.mass_kg
        packed.append(_PACKED.pack(start, end, running, speed_m_s, mass_kg))
    return b"".join(packed)


def unpack_readings(minute: datetime, packed: bytes | memoryview) -> Iterator[BeltReading]:
    for start, end, running, speed_m_s, mass_kg in _PACKED.iter_unpack(packed):
        yield BeltReading(
            starts_at=minute + start * MICROSECOND,
            ends_at=minute + end * MICROSECOND,
            running=_RUNNING[running],
            speed_m_s=None if math.isnan(speed_m_s) else speed_m_s,
            mass_kg=None if math.isnan(mass_kg) else mass_kg,
        )


def readings_around(stream: Stream, period: Period) -> list[BeltReading]:
    """List in order the readings that overlap the period, and a few beside them."""
    start, end = period
    rows = BeltMinute.objects.filter(
        stream=stream, starts_at__gt=start - REACH_OF_A_ROW, starts_at__lt=end
    )
    readings: list[BeltReading] = []
    for minute, packed in rows.order_by("starts_at").values_list("starts_at", "readings"):
        readings += unpack_readings(minute, packed)
    return readings


def scale_after(stream: Stream, time: datetime) -> timedelta:
    """Tell how long after the camera the belt scale had the same material."""
    return timedelta(seconds=stream.setup_at(time).scale_travel_time_s or 0)


def signals_of(stream: Stream, period: Period, origin: datetime) -> BeltSignals:
    """Load all that the plant's signals say of the period, with times counted from `origin`."""
    if not stream.is_belt:
        return NO_SIGNALS
    start, end = period
    reach = timedelta(seconds=stream.longest_scale_travel_s)
    return BeltSignals(
        [
            Reading(
                start_s=(reading.starts_at - origin).total_seconds(),
                end_s=(reading.ends_at - origin).total_seconds(),
                running=reading.running,
                speed_m_s=reading.speed_m_s,
                mass_kg=reading.mass_kg,
                scale_after_s=scale_after(stream, reading.starts_at).total_seconds(),
            )
            for reading in readings_around(stream, (start - reach, end + reach))
        ]
    )
