"""Samples that are a stretch of time on a belt, such as a bale between two weighings."""

from collections.abc import Collection
from datetime import datetime, timedelta

import numpy as np
from django.db.models import QuerySet

from beltlab.accounts.models import Plant
from beltlab.frames.intake import in_utc
from beltlab.frames.models import Frame
from beltlab.lab.models import Sample
from beltlab.lab.reading.results import Window
from beltlab.streams.models import QuantityName, Stream
from estimators.errors import BadInput

MOST_FRAMES = 1000
"""Of a longer window, this many evenly spread frames stand for all."""


def locate(plant: Plant, window: Window) -> tuple[Stream, datetime, datetime]:
    """The stream, and when its camera saw what reached the scale during the window."""
    belts = [s for s in plant.streams.all() if s.adds_up and QuantityName.MASS in s.quantities]
    named = [belt for belt in belts if window.stream.lower() in ("", belt.name.lower())]
    if len(named) != 1:
        choices = ", ".join(map(str, belts)) or "this plant has none"
        raise BadInput(f"Name the belt that measures mass in a column 'stream': {choices}.")
    stream = named[0]
    starts_at, ends_at = in_utc(window.starts_at, plant), in_utc(window.ends_at, plant)
    if ends_at <= starts_at:
        raise BadInput("The weighing must end after it starts.")
    travel = timedelta(seconds=stream.setup_at(starts_at).travel_time_s or 0)
    return stream, starts_at - travel, ends_at - travel


def frames_within(sample: Sample) -> list[Frame]:
    inside = Frame.objects.filter(
        stream=sample.stream_id, captured_at__gte=sample.starts_at, captured_at__lt=sample.ends_at
    )
    ids = list(inside.order_by("captured_at", "pk").values_list("pk", flat=True))
    spread = np.linspace(0, len(ids) - 1, min(len(ids), MOST_FRAMES)).round().astype(int)
    chosen = Frame.objects.filter(pk__in=[ids[index] for index in spread])
    return list(chosen.order_by("captured_at", "pk"))


def windows_around(stream: Stream, times: Collection[datetime]) -> QuerySet[Sample]:
    return Sample.objects.filter(stream=stream, starts_at__lte=max(times), ends_at__gt=min(times))


def pin_frames(sample: Sample) -> None:
    window = (sample.starts_at, sample.ends_at)
    inside = Frame.objects.filter(stream=sample.stream_id, captured_at__range=window)
    inside.filter(pinned=False).update(pinned=True)
