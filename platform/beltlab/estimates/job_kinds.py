from dataclasses import replace
from datetime import timedelta
from functools import partial

from beltlab.estimates import lumps, retention, rolling
from beltlab.estimates.recording import estimate_frames, outdated_frames, record
from beltlab.frames.intake import ask_for_estimates
from beltlab.frames.models import Frame
from beltlab.jobs.kinds import CHORES, KINDS, Commit, Kind
from beltlab.jobs.models import Queue
from beltlab.streams.models import Stream
from estimators.pipeline import THREADS


def estimate(frame_ids: list[int]) -> Commit:
    frames = Frame.objects.filter(pk__in=frame_ids).prefetch_related("stream").order_by("pk")
    return estimate_frames(list(frames))


def show_failure(frame_id: int) -> None:
    for frame in Frame.objects.filter(pk=frame_id):
        record(frame.stream_id, [frame], None)


def catch_up(stream_ids: list[int]) -> Commit:
    stream = Stream.objects.get(pk=stream_ids[0])
    return partial(ask_for_estimates, stream, outdated_frames(stream), "again")


# A live frame waits for the batch that is under way, so the less urgent a batch, the shorter.
_LIGHT = Kind(estimate, batch=32, give_up=show_failure)
_HEAVY = replace(_LIGHT, queue=Queue.GPU, batch=max(4, 2 * THREADS))
KINDS["estimate"] = replace(_LIGHT, newest_first=True)
KINDS["outline"] = replace(_HEAVY, newest_first=True)
KINDS["estimate late"] = replace(_LIGHT, priority=6)
KINDS["outline late"] = replace(_HEAVY, priority=6)
KINDS["estimate again"] = replace(_LIGHT, priority=9, batch=16)
KINDS["outline again"] = replace(_HEAVY, priority=9, batch=2)
KINDS["catch up"] = Kind(catch_up, priority=8)
KINDS["roll up"] = Kind(rolling.roll_up, priority=4, gathers_for=timedelta(seconds=4))
KINDS["roll up more"] = Kind(rolling.roll_up, priority=7, gathers_for=timedelta(0))
KINDS["regroup"] = Kind(rolling.regroup, priority=4, gathers_for=timedelta(0))
KINDS["retain"] = Kind(retention.retain, priority=4, gathers_for=timedelta(0))
CHORES[retention.ask_for_retention] = timedelta(minutes=5)
CHORES[lumps.end_quiet_alerts] = timedelta(minutes=1)
