from datetime import timedelta
from functools import partial

from beltlab.accounts.models import Plant
from beltlab.jobs.kinds import KINDS, Commit, Kind, enqueue
from beltlab.lab.matching import match_frames
from beltlab.lab.models import Sample
from beltlab.lab.pairs import samples_on
from beltlab.lab.windows import move_windows
from beltlab.quality.comparing import compare
from beltlab.streams.models import Stream


def compare_samples(sample_ids: list[int]) -> Commit:
    return partial(compare, Sample.objects.filter(pk__in=sample_ids))


def compare_frames(frame_ids: list[int]) -> Commit:
    def commit() -> None:
        for plant in Plant.objects.filter(streams__frames__in=frame_ids).distinct().order_by("pk"):
            match_frames(plant, frame_ids)
        compare(Sample.objects.filter(links__frame__in=frame_ids))

    return commit


def match_again(stream_ids: list[int]) -> Commit:
    """After a change of the travel time, or of what a stream's masses mean."""

    def commit() -> None:
        stream = Stream.objects.get(pk=stream_ids[0])
        stream.plant.lock()
        move_windows(stream)
        enqueue("compare", samples_on(stream).values_list("pk", flat=True))

    return commit


KINDS["match again"] = Kind(match_again, priority=8)
KINDS["compare"] = Kind(compare_samples, priority=3, batch=200)
KINDS["compare window"] = Kind(
    compare_samples, priority=4, batch=200, gathers_for=timedelta(seconds=2)
)
KINDS["compare frame"] = Kind(compare_frames, priority=3, batch=200)
