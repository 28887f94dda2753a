"""A sample's frames on one stream, together with what the lab found. Comparisons and training
both start from these."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from statistics import fmean

from django.db.models import Q, QuerySet

from beltlab.frames.models import Frame
from beltlab.lab.models import LabResult, Sample, SampleFrame, valid_results
from beltlab.lab.windows import frames_within
from beltlab.streams.models import Stream
from estimators.quantities import QUANTITIES
from estimators.sieving.curve import Curve, mean_curve


@dataclass(frozen=True)
class Pair:
    sample: Sample
    stream: Stream
    quantity: str
    frames: list[Frame]
    results: list[LabResult]

    @property
    def captured_at(self) -> datetime:
        return self.frames[0].captured_at

    @property
    def truth(self) -> float | Curve:
        """The mean of repeat tests."""
        truths = [
            result.truth(QUANTITIES[self.quantity], self.stream.mass_basis)
            for result in self.results
        ]
        curves = [truth for truth in truths if isinstance(truth, Curve)]
        return mean_curve(curves) if curves else fmean(t for t in truths if isinstance(t, float))


def samples_on(stream: Stream) -> QuerySet[Sample]:
    named = SampleFrame.objects.filter(frame__stream=stream).values("sample")
    return Sample.objects.filter(Q(pk__in=named) | Q(stream=stream))


def pairs_of(samples: QuerySet[Sample]) -> list[Pair]:
    results: dict[tuple[int, str], list[LabResult]] = defaultdict(list)
    for result in valid_results().filter(sample__in=samples):
        results[result.sample_id, result.kind].append(result)
    by_code = samples.filter(ends_at=None)
    links = SampleFrame.objects.filter(sample__in=by_code).select_related("sample", "frame")
    frames: dict[tuple[Sample, int], list[Frame]] = defaultdict(list)
    for link in links.order_by("frame__captured_at", "frame"):
        frames[link.sample, link.frame.stream_id].append(link.frame)
    for sample in samples.exclude(ends_at=None).distinct():
        if inside := frames_within(sample):
            frames[sample, inside[0].stream_id] = inside
    streams = Stream.objects.in_bulk({stream_id for _, stream_id in frames})
    for (_, stream_id), seen in frames.items():
        for frame in seen:
            frame.stream = streams[stream_id]
    pairs = []
    for (sample, stream_id), seen in frames.items():
        stream = streams[stream_id]
        for quantity in stream.measured:
            tested = results[sample.pk, quantity.lab_test]
            usable = [r for r in tested if r.truth(quantity, stream.mass_basis) is not None]
            if usable:
                pairs.append(Pair(sample, stream, quantity.name, seen, usable))
    return pairs
