"""What each plant uses, month by month in its own time zone."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime

from dateutil.relativedelta import relativedelta
from django.db.models import BigIntegerField, Count, Q, Sum
from django.db.models.fields.json import KT
from django.db.models.functions import Cast

from beltlab.accounts.models import Plant
from beltlab.estimates import totals
from beltlab.estimates.models import Rollup, Span
from beltlab.lab.models import SAMPLE_BY_SCALE, LabResult
from beltlab.streams.calendars import still_regrouping
from beltlab.streams.models import Stream
from beltlab.streams.periods import days_from
from estimators.quantities import QUANTITIES

MONTH = relativedelta(months=1)
DAY = relativedelta(days=1)


@dataclass(frozen=True)
class Usage:
    plant: Plant
    month: date
    frames: int
    lab_results: int
    streams: int
    """Today, like `stored_bytes`: neither has a history."""
    stored_bytes: int


def usage_in(month: date, plants: Sequence[Plant]) -> list[Usage]:
    """Count each plant's usage in the month that starts on this day."""
    if not plants:
        return []
    streams = list(Stream.objects.filter(plant__in=plants).only("plant", "stored_bytes"))
    frames_by_stream = _frames_by_stream(month, plants, [stream.pk for stream in streams])
    results_by_plant = _lab_results_by_plant(month, plants)
    usages = []
    for plant in plants:
        own_streams = [stream for stream in streams if stream.plant_id == plant.pk]
        usage = Usage(
            plant=plant,
            month=month,
            frames=sum(frames_by_stream[stream.pk] for stream in own_streams),
            lab_results=results_by_plant.get(plant.pk, 0),
            streams=len(own_streams),
            stored_bytes=sum(stream.stored_bytes for stream in own_streams),
        )
        usages.append(usage)
    return usages


def _lab_results_by_plant(month: date, plants: Sequence[Plant]) -> dict[int, int]:
    """Count the results that were entered. A correction is no further result."""
    in_month = _in_month(month, plants, plant_field="sample__plant", time_field="created_at")
    first_revisions = LabResult.objects.filter(in_month, replaces=None).exclude(SAMPLE_BY_SCALE)
    return dict(first_revisions.values_list("sample__plant").annotate(Count("pk")))


def _frames_by_stream(month: date, plants: Sequence[Plant], stream_ids: list[int]) -> Counter[int]:
    """Count frames from the days' roll-ups, which is much quicker than from the frames."""
    utc_start = datetime(month.year, month.month, 1, tzinfo=UTC)
    days = Rollup.objects.filter(
        _in_month(month, plants, plant_field="stream__plant", time_field="starts_at"),
        span=Span.DAY,
        # These follow from the above, but spell out the index.
        stream__in=stream_ids,
        quantity__in=list(QUANTITIES),
        starts_at__range=(utc_start - DAY, utc_start + MONTH + DAY),
    )
    total = Sum(Cast(KT("summary__frames"), BigIntegerField()))
    sums = days.values_list("stream", "quantity").annotate(frames=total)
    frames = Counter[int]()
    for stream_id, _quantity, count in sums:
        # A frame is in the roll-ups of each of its quantities, and counts once.
        frames[stream_id] = max(frames[stream_id], count or 0)
    for stream in Stream.objects.filter(pk__in=still_regrouping(stream_ids, since=utc_start - DAY)):
        # Some of its days are still those of another time zone.
        period = days_from(month, month + MONTH - DAY, stream.plant.zone)
        counts = [totals.total(stream, quantity, period).frames for quantity in stream.quantities]
        frames[stream.pk] = max(counts)
    return frames


def _in_month(month: date, plants: Sequence[Plant], plant_field: str, time_field: str) -> Q:
    """Match the rows of these plants whose time is in the month, by their own plant's clock."""
    in_any_zone = Q()
    for zone in {plant.zone for plant in plants}:
        start = datetime(month.year, month.month, 1, tzinfo=zone)
        lookups = {
            f"{plant_field}__in": [plant.pk for plant in plants if plant.zone == zone],
            f"{time_field}__gte": start,
            f"{time_field}__lt": start + MONTH,
        }
        in_any_zone |= Q(**lookups)
    return in_any_zone
