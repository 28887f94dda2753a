from dataclasses import replace
from functools import partial

from beltlab.estimates.recording import estimate_frames, outdated_frames, record
from beltlab.frames.models import Frame
from beltlab.jobs.kinds import KINDS, Commit, Kind, enqueue
from beltlab.jobs.models import Queue
from beltlab.streams.models import Stream


def estimate(frame_ids: list[int]) -> Commit:
    frames = Frame.objects.filter(pk__in=frame_ids).prefetch_related("stream").order_by("pk")
    return estimate_frames(list(frames))


def show_failure(frame_id: int) -> None:
    for frame in Frame.objects.filter(pk=frame_id):
        record(frame.stream_id, [frame], None)


def catch_up(stream_ids: list[int]) -> Commit:
    return partial(enqueue, "estimate again", outdated_frames(Stream.objects.get(pk=stream_ids[0])))


KINDS["estimate"] = Kind(estimate, batch=32, give_up=show_failure)
KINDS["outline"] = replace(KINDS["estimate"], queue=Queue.GPU, batch=8)
KINDS["estimate again"] = replace(KINDS["estimate"], priority=9, batch=16)
KINDS["catch up"] = Kind(catch_up, priority=8)
