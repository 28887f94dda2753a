"""What follows a frame, in order: its estimate, the roll-ups, the camera's check and the verdict.

If the frame belongs to a sample, `samples.py` goes on from its estimate.
"""

from dataclasses import replace
from datetime import timedelta

from beltlab import events
from beltlab.estimates import cabinet, recording, rollups
from beltlab.events import Urgency, on
from beltlab.frames.image_sizes import stored_pixels
from beltlab.jobs.kinds import NO_WAIT, JobKind, define, in_one_commit
from beltlab.jobs.models import Queue
from beltlab.jobs.names import JobName
from beltlab.jobs.queueing import enqueue
from beltlab.products import running_batch, stored_verdicts
from beltlab.quality import camera_watch
from estimators.compute.threads import THREADS

# 1. A frame arrives (`frames/intake.py`). It is measured, and gets its estimate.

# A live frame waits for the batch that is under way, so the less urgent a batch, the shorter.
# OUTLINE is the same work as ESTIMATE, for frames of stones, which are slow and want a GPU. The
# AGAIN kinds wait longest, so they also take archives. Lanes let a tenant's streams take turns.
_ESTIMATE = JobKind(
    recording.estimate_frames,
    batch_size=32,
    give_up=recording.record_failure,
    pixels_of=stored_pixels,
)
_OUTLINE = replace(_ESTIMATE, queue=Queue.GPU, batch_size=max(4, 2 * THREADS))
define(JobName.ESTIMATE, replace(_ESTIMATE, newest_first=True))
define(JobName.ESTIMATE_LATE, replace(_ESTIMATE, priority=6))
define(JobName.ESTIMATE_AGAIN, replace(_ESTIMATE, priority=9, batch_size=16))
define(JobName.OUTLINE, replace(_OUTLINE, newest_first=True))
define(JobName.OUTLINE_LATE, replace(_OUTLINE, priority=6))
define(JobName.OUTLINE_AGAIN, replace(_OUTLINE, priority=9, batch_size=2))

_ESTIMATE_JOBS = {
    Urgency.LIVE: JobName.ESTIMATE,
    Urgency.LATE: JobName.ESTIMATE_LATE,
    Urgency.ARCHIVE: JobName.ESTIMATE_AGAIN,
}
_OUTLINE_JOBS = {
    Urgency.LIVE: JobName.OUTLINE,
    Urgency.LATE: JobName.OUTLINE_LATE,
    Urgency.ARCHIVE: JobName.OUTLINE_AGAIN,
}


@on(events.FramesArrived)
def estimate_new_frames(event: events.FramesArrived) -> None:
    if event.needs_outlining:
        enqueue(_OUTLINE_JOBS[event.urgency], event.frame_ids, lane=event.stream_id)
    else:
        enqueue(_ESTIMATE_JOBS[event.urgency], event.frame_ids, lane=event.stream_id)


@on(events.EstimatesOutdated)
def estimate_frames_again(event: events.EstimatesOutdated) -> None:
    if event.needs_outlining:
        enqueue(JobName.OUTLINE_AGAIN, event.frame_ids, lane=event.stream_id)
    else:
        enqueue(JobName.ESTIMATE_AGAIN, event.frame_ids, lane=event.stream_id)


# 2. The estimate marks its minute stale, which is then added up: to hours, shifts, days, batches.

define(JobName.ROLL_UP, JobKind(rollups.roll_up, priority=4, gathers_for=timedelta(seconds=4)))
define(JobName.ROLL_UP_MORE, JobKind(rollups.roll_up, priority=7, gathers_for=NO_WAIT))


@on(events.MinutesMarkedStale)
def roll_up_stale_minutes(event: events.MinutesMarkedStale) -> None:
    enqueue(JobName.ROLL_UP, [event.stream_id])


# 3. With new roll-ups, the camera is checked and the running batch is judged. Both raise alerts.

_watch = in_one_commit(
    camera_watch.check_camera, cabinet.watch_cabinet, running_batch.judge_running_batch
)
define(JobName.WATCH, JobKind(_watch, priority=4, gathers_for=timedelta(seconds=5)))

# A batch that has ended is judged again whenever its frames, its samples or its trust change.
_JUDGE = JobKind(stored_verdicts.judge_ended_batches, batch_size=20)
define(JobName.JUDGE, replace(_JUDGE, priority=4, gathers_for=timedelta(seconds=5)))
define(JobName.JUDGE_LATER, replace(_JUDGE, priority=8, gathers_for=timedelta(seconds=5)))


def judge_batches(stream_id: int, newest_first: list[int]) -> None:
    """Ask for the newest at once. A year of batches must not hold up live frames."""
    enqueue(JobName.JUDGE, newest_first[: _JUDGE.batch_size], lane=stream_id)
    enqueue(JobName.JUDGE_LATER, newest_first[_JUDGE.batch_size :], lane=stream_id)


@on(events.RollupsUpdated)
def watch_after_rollups(event: events.RollupsUpdated) -> None:
    enqueue(JobName.WATCH, [event.stream_id])
    judge_batches(event.stream_id, stored_verdicts.ended_among(event.batch_ids))
    if event.has_more_stale:
        enqueue(JobName.ROLL_UP_MORE, [event.stream_id])
