"""A sample's frames on one stream, together with what the lab found.

Comparisons and training both start from these pairs.
"""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from statistics import fmean

from django.db.models import Q, QuerySet

from beltlab.frames.models import Frame
from beltlab.lab.models import LabResult, Sample, SampleFrame, valid_results
from beltlab.lab.windows import frames_in_window
from beltlab.streams.models import Stream
from estimators.quantities import QUANTITIES
from estimators.sieving.curve import Curve, mean_curve


@dataclass(frozen=True)
class Pair:
    sample: Sample
    stream: Stream
    quantity: str
    frames: list[Frame]
    """At least one, in order of capture."""
    results: list[LabResult]
    """At least one. Several are repeat tests."""

    @property
    def captured_at(self) -> datetime:
        return self.frames[0].captured_at

    @property
    def truth(self) -> float | Curve:
        """The mean of the results."""
        quantity = QUANTITIES[self.quantity]
        truths = [result.truth(quantity, self.stream.mass_basis) for result in self.results]
        if quantity.is_curve:
            return mean_curve([truth for truth in truths if isinstance(truth, Curve)])
        return fmean(truth for truth in truths if isinstance(truth, float))


def samples_on(stream: Stream) -> QuerySet[Sample]:
    """Find the samples that have a window on the stream, or a linked frame of it."""
    linked = SampleFrame.objects.filter(frame__stream=stream).values("sample")
    return Sample.objects.filter(Q(pk__in=linked) | Q(stream=stream))


def pairs_of(samples: QuerySet[Sample]) -> list[Pair]:
    """Make a pair for each sample, stream and quantity that has both frames and a result."""
    results_by_sample_and_kind = defaultdict(list)
    for result in valid_results().filter(sample__in=samples):
        results_by_sample_and_kind[result.sample_id, result.kind].append(result)
    frames_by_sample_and_stream = _frames_by_sample_and_stream(samples)
    stream_ids = {stream_id for _sample, stream_id in frames_by_sample_and_stream}
    streams = Stream.objects.in_bulk(stream_ids)

    pairs = []
    for (sample, stream_id), frames in frames_by_sample_and_stream.items():
        stream = streams[stream_id]
        for frame in frames:
            frame.stream = stream  # One object, so that its set-ups are read once.
        for quantity in stream.measured:
            usable = [
                result
                for result in results_by_sample_and_kind[sample.pk, quantity.lab_test]
                if result.truth(quantity, stream.mass_basis) is not None
            ]
            if usable:
                pairs.append(Pair(sample, stream, quantity.name, frames, usable))
    return pairs


def _frames_by_sample_and_stream(
    samples: QuerySet[Sample],
) -> dict[tuple[Sample, int], list[Frame]]:
    frames = defaultdict(list)
    without_window = samples.filter(ends_at=None)
    links = SampleFrame.objects.filter(sample__in=without_window).select_related("sample", "frame")
    for link in links.order_by("frame__captured_at", "frame"):
        frames[link.sample, link.frame.stream_id].append(link.frame)
    for sample in samples.exclude(ends_at=None).distinct():
        inside = frames_in_window(sample)
        if inside:
            frames[sample, inside[0].stream_id] = inside
    return frames
