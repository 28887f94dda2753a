"""What each plant uses, month by month in its own time zone."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime

from dateutil.relativedelta import relativedelta
from django.db.models import BigIntegerField, Count, Q, Sum
from django.db.models.fields.json import KT
from django.db.models.functions import Cast

from beltlab.accounts.models import Plant
from beltlab.estimates.models import Rollup, Span
from beltlab.lab.models import LabResult
from beltlab.streams.models import Stream
from estimators.quantities import QUANTITIES

MONTH = relativedelta(months=1)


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
    """`month` is its first day."""
    if not plants:
        return []
    streams = list(
        Stream.objects.filter(plant__in=plants).values_list("pk", "plant", "stored_bytes")
    )
    frames = _frames(month, plants, [pk for pk, _, _ in streams])
    first_revisions = LabResult.objects.filter(
        _during(month, plants, "sample__plant", "created_at"), replaces=None
    )
    results = dict(first_revisions.values_list("sample__plant").annotate(Count("pk")))
    used = []
    for plant in plants:
        own = {pk: size for pk, plant_id, size in streams if plant_id == plant.pk}
        counted = sum(frames[pk] for pk in own), results.get(plant.pk, 0)
        used.append(Usage(plant, month, *counted, len(own), sum(own.values())))
    return used


def _frames(month: date, plants: Sequence[Plant], stream_ids: list[int]) -> Counter[int]:
    """By stream. A frame is in the roll-ups of each of its quantities, and counts once."""
    start = datetime.fromisoformat(f"{month}T00:00Z")
    days = Rollup.objects.filter(
        _during(month, plants, "stream__plant", "starts_at"),
        # These follow from the above, but spell out the index.
        stream__in=stream_ids,
        quantity__in=list(QUANTITIES),
        span=Span.DAY,
        starts_at__range=(start - relativedelta(days=1), start + relativedelta(months=1, days=1)),
    )
    total = Sum(Cast(KT("summary__frames"), BigIntegerField()))
    frames = Counter[int]()
    for pk, _, count in days.values_list("stream", "quantity").annotate(frames=total):
        frames[pk] = max(frames[pk], count or 0)
    return frames


def _during(month: date, plants: Sequence[Plant], to_plant: str, time: str) -> Q:
    anywhere = Q()
    for zone in {plant.zone for plant in plants}:
        start = datetime(month.year, month.month, 1, tzinfo=zone)
        there = [plant.pk for plant in plants if plant.zone == zone]
        anywhere |= Q(
            **{f"{to_plant}__in": there, f"{time}__gte": start, f"{time}__lt": start + MONTH}
        )
    return anywhere
