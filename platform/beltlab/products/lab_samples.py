"""The lab's samples of a stream, placed in time and held against a product's limits.

A sample needs only a time and a valid result: no usable frame, and no model.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from math import isnan, nan
from statistics import fmean
from typing import NamedTuple

import numpy as np
from django.db.models import Count, F, Max, Q, QuerySet

from beltlab.frames.capture import MOST_AHEAD
from beltlab.frames.models import Frame
from beltlab.lab.matching import SAME_SAMPLE_WITHIN
from beltlab.lab.models import BY_SCALE, LabResult, Sample, SampleFrame, valid_results
from beltlab.products.limits import Limit
from beltlab.quality.agreement import points_of
from beltlab.quality.models import Comparison
from beltlab.streams.models import Stream
from estimators.quantity import Quantity
from estimators.values.answers import Interval


class PlacedSample(NamedTuple):
    sample_id: int
    code: str
    at: datetime
    """When the camera saw it, or would have."""
    until: datetime
    """The time of its last photo, if it has any by its code. Or else the same."""


@dataclass(frozen=True)
class LabSample:
    placed: PlacedSample
    quantity: Quantity
    results: list[LabResult]
    """The valid ones. Several are repeat tests, and are averaged."""
    comparison: Comparison | None

    def found_pct(self, limit: Limit) -> Interval | None:
        """Give the least and the most that the lab found. They differ for a "below" result."""
        ranges = [self._range_in(result, limit) for result in self.results]
        known = [each for each in ranges if each]
        if not known:
            return None
        return fmean(low for low, _high in known), fmean(high for _low, high in known)

    def meets(self, limit: Limit) -> bool | None:
        """Tell whether the sample is within the limit. None if the lab's test does not say."""
        found_pct = self.found_pct(limit)
        return limit.holds(found_pct) if found_pct else None

    def camera_interval(self, limit: Limit) -> Interval | None:
        """Give what the camera read of the sample, where the limit applies."""
        points = points_of(self.comparison) if self.comparison else []
        intervals = [point.interval for point in points if point.interval]
        if not intervals:
            return None
        lows, highs = zip(*intervals, strict=True)
        if limit.sieve_mm is None:
            return lows[0], highs[0]
        wanted = np.log(limit.sieve_mm)
        known = np.log([point.sieve_mm or nan for point in points])
        if not known[0] <= wanted <= known[-1]:
            return None
        return float(np.interp(wanted, known, lows)), float(np.interp(wanted, known, highs))

    @property
    def is_archived(self) -> bool:
        """Whether it came with an archive of the plant's past."""
        if self.comparison and self.comparison.archived:
            return True
        return all(result.source and result.source.archive_id for result in self.results)

    def _range_in(self, result: LabResult, limit: Limit) -> Interval | None:
        if limit.sieve_mm is None:
            return _content_pct(result, self.quantity.lab_element)
        if result.curve is None:
            return None
        passing_pct = float(result.curve.passing_at([limit.sieve_mm])[0])
        if not isnan(passing_pct):
            return passing_pct, passing_pct
        # Beyond the lab's sieves, the nearest of them still bounds what passes.
        if limit.sieve_mm < result.curve.sieves_mm[0]:
            return 0, result.curve.passing_pct[0]
        return result.curve.passing_pct[-1], 100


def _content_pct(result: LabResult, element: str) -> Interval | None:
    content_pct = result.elements_pct.get(element)
    if content_pct is not None:
        return content_pct, content_pct
    below_pct = result.below_pct.get(element)
    if below_pct is not None:
        return 0, below_pct
    return None


def samples_during(
    stream: Stream, quantity: Quantity, start: datetime, end: datetime
) -> list[PlacedSample]:
    """List the samples of the stream's material in a period, the oldest first."""
    by_code = Q(ends_at=None, starts_at__gte=start, starts_at__lt=end)
    by_window = Q(stream=stream, starts_at__lt=end, ends_at__gt=start)
    by_time_alone = Q(starts_at=None, sampled_at__gte=start, sampled_at__lt=end)
    samples = Sample.objects.filter(by_code | by_window | by_time_alone, plant=stream.plant_id)
    samples = samples.exclude(purpose=Sample.Purpose.CHECK_STANDARD).exclude(BY_SCALE)

    # As a condition on the samples, PostgreSQL may answer this by reading all the stream's frames.
    photos_here = Count("links", filter=Q(links__frame__stream=stream))
    last_photo_at = Max("links__frame__captured_at")

    placed = []
    for sample in samples.annotate(photos_here=photos_here, last_photo_at=last_photo_at):
        is_by_code = sample.starts_at and not sample.ends_at
        if is_by_code and not sample.photos_here:
            continue
        at = time_of(sample)
        if at is None or not start <= at < end:
            continue
        if sample.starts_at or _is_only_stream_for(stream, quantity):
            placed.append(PlacedSample(sample.pk, sample.code, at, sample.last_photo_at or at))
    return sorted(placed, key=lambda each: (each.at, each.sample_id))


def samples_of_frames_set_aside(
    stream: Stream, start: datetime, end: datetime
) -> list[PlacedSample]:
    """List a period's samples that have no time but that of a photo which is set aside."""
    frames = _coded_and_set_aside().filter(
        stream=stream, captured_at__gte=start, captured_at__lt=end
    )
    zone = stream.plant.zone
    placed = {}
    for code, at in frames.order_by("captured_at").values_list("sample_code", "captured_at"):
        namesakes = Sample.objects.filter(plant=stream.plant_id, code=code)
        near = (at - SAME_SAMPLE_WITHIN, at + SAME_SAMPLE_WITHIN)
        if namesakes.filter(starts_at__range=near).exists():
            continue  # The photo's sample has others.
        of_that_day = Q(sampled_on=None) | Q(sampled_on=at.astimezone(zone).date())
        timeless = namesakes.filter(of_that_day, starts_at=None, sampled_at=None)
        for sample in timeless.exclude(purpose=Sample.Purpose.CHECK_STANDARD):
            placed[sample.pk] = PlacedSample(sample.pk, code, at, at)
    return list(placed.values())


def _coded_and_set_aside() -> QuerySet[Frame]:
    """Find the frames that are set aside, name a sample, and were not dated ahead."""
    frames = Frame.including_set_aside.filter(set_aside_at__isnull=False).exclude(sample_code="")
    return frames.filter(captured_at__lte=F("received_at") + MOST_AHEAD)


def time_of(sample: Sample) -> datetime | None:
    """Give the middle of its window, or the time of its first photo, or that of its taking."""
    if sample.starts_at and sample.ends_at:
        return sample.starts_at + (sample.ends_at - sample.starts_at) / 2
    return sample.starts_at or sample.sampled_at


def _is_only_stream_for(stream: Stream, quantity: Quantity) -> bool:
    """Tell whether a sample that names no stream can only be of this one."""
    others = Stream.objects.filter(plant=stream.plant_id).exclude(pk=stream.pk)
    return not any(other.is_tested_by(quantity.lab_test) for other in others)


def with_results(
    stream: Stream, quantity: Quantity, placed: Sequence[PlacedSample]
) -> list[LabSample]:
    """Keep those that have a valid result for the quantity."""
    ids = [each.sample_id for each in placed]
    results = defaultdict(list)
    valid = valid_results().filter(sample__in=ids, kind=quantity.lab_test)
    for result in valid.select_related("source"):
        results[result.sample_id].append(result)
    compared = stream.comparisons.filter(sample__in=list(results), quantity=quantity.name)
    comparisons = {comparison.sample_id: comparison for comparison in compared}
    return [
        LabSample(each, quantity, results[each.sample_id], comparisons.get(each.sample_id))
        for each in placed
        if each.sample_id in results
    ]


def earliest_by_stream(sample_ids: Collection[int]) -> dict[int, datetime]:
    """Give the time of the first of these samples on each stream that they may be of."""
    samples = Sample.objects.filter(pk__in=sample_ids)
    stream_ids = defaultdict(set)
    links = SampleFrame.objects.filter(sample__in=samples)
    for sample_id, stream_id in links.values_list("sample", "frame__stream").distinct():
        stream_ids[sample_id].add(stream_id)
    of_plants = list(Stream.objects.filter(plant__in=samples.values("plant")))

    earliest: dict[int, datetime] = {}
    for sample in samples:
        at = time_of(sample)
        if at is None:
            continue
        own_ids = {sample.stream_id} if sample.stream_id else stream_ids[sample.pk]
        if not own_ids:
            own_ids = {stream.pk for stream in of_plants if stream.plant_id == sample.plant_id}
        for stream_id in own_ids:
            earliest[stream_id] = min(at, earliest.get(stream_id, at))

    timeless = samples.filter(starts_at=None, sampled_at=None)
    set_aside = _coded_and_set_aside().filter(
        stream__in=of_plants, sample_code__in=timeless.values("code")
    )
    for stream_id, at in set_aside.values_list("stream", "captured_at"):
        earliest[stream_id] = min(at, earliest.get(stream_id, at))
    return earliest
