"""What each belt scale reads now. This needs no frame, so it goes on while a camera is down."""

from collections import defaultdict
from collections.abc import Collection
from datetime import timedelta

from django.utils import timezone

from beltlab.agent_messages import BeltReading
from beltlab.estimates.belt_readings import REACH_OF_A_ROW, unpack_readings
from beltlab.estimates.models import BeltMinute

RATE_OVER = timedelta(minutes=1)
READING_LASTS = timedelta(seconds=90)
"""A scale whose last reading is older has no rate."""


def t_per_h_now(stream_ids: Collection[int]) -> dict[int, float]:
    """Give the rate over each stream's last minute of readings, in one query."""
    fresh_since = timezone.now() - READING_LASTS
    rows = BeltMinute.objects.filter(
        stream__in=stream_ids, starts_at__gt=fresh_since - RATE_OVER - REACH_OF_A_ROW
    )
    weighed: dict[int, list[BeltReading]] = defaultdict(list)
    for stream_id, minute, packed in rows.values_list("stream", "starts_at", "readings"):
        readings = unpack_readings(minute, packed)
        weighed[stream_id] += [reading for reading in readings if reading.mass_kg is not None]
    rates = {}
    for stream_id, own in weighed.items():
        until = max((reading.ends_at for reading in own), default=fresh_since)
        if until > fresh_since:
            last = [reading for reading in own if reading.ends_at > until - RATE_OVER]
            mass_kg = sum(reading.mass_kg or 0 for reading in last)
            seconds = sum((each.ends_at - each.starts_at).total_seconds() for each in last)
            rates[stream_id] = mass_kg / 1000 / (seconds / 3600)
    return rates
