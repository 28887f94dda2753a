from datetime import timedelta
from functools import partial

from beltlab.accounts.models import Plant
from beltlab.jobs.kinds import CHORES, KINDS, Commit, Kind, enqueue
from beltlab.jobs.models import Queue
from beltlab.lab.matching import match_frames
from beltlab.lab.models import Sample
from beltlab.lab.pairs import samples_on
from beltlab.lab.windows import move_windows
from beltlab.quality.comparing import compare, measure_sample
from beltlab.quality.trust import assess
from beltlab.quality.watching import listen_for_silence, watch, watch_storage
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


def _locked(stream_id: int) -> Stream:
    Stream(pk=stream_id).lock()
    return Stream.objects.select_related("plant").get(pk=stream_id)


def assess_stream(stream_ids: list[int], is_news: bool = False) -> Commit:
    def commit() -> None:
        stream = _locked(stream_ids[0])
        for quantity in stream.quantities:
            assess(stream, quantity, is_news)
        enqueue("watch", stream_ids)

    return commit


def watch_stream(stream_ids: list[int]) -> Commit:
    return lambda: watch(_locked(stream_ids[0]))


CHORES[listen_for_silence] = timedelta(seconds=30)
CHORES[watch_storage] = timedelta(minutes=10)
KINDS["assess"] = Kind(assess_stream, priority=4, gathers_for=timedelta(0))
KINDS["assess news"] = Kind(
    partial(assess_stream, is_news=True), priority=4, gathers_for=timedelta(seconds=1)
)
KINDS["watch"] = Kind(watch_stream, priority=4, gathers_for=timedelta(seconds=5))
KINDS["match again"] = Kind(match_again, priority=8)
KINDS["compare"] = Kind(compare_samples, priority=3, batch=200)
KINDS["compare window"] = Kind(
    compare_samples, priority=4, batch=200, gathers_for=timedelta(seconds=2)
)
KINDS["measure sample"] = Kind(measure_sample, Queue.TRAIN, priority=6, gathers_for=timedelta(0))
KINDS["compare frame"] = Kind(compare_frames, priority=3, batch=200)
