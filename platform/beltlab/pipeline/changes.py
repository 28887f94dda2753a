"""What follows when people change a stream, a plant or a batch."""

from beltlab import events
from beltlab.estimates import lumps, regrouping, rollups, setting_aside
from beltlab.events import on
from beltlab.jobs.kinds import NO_WAIT, JobKind, define
from beltlab.jobs.models import Queue
from beltlab.jobs.names import JobName
from beltlab.jobs.queueing import drop_jobs, enqueue
from beltlab.lab import matching
from beltlab.pipeline.frames import judge_batches
from beltlab.pipeline.samples import compare_all_samples
from beltlab.products import misreadings, stored_verdicts

define(JobName.MATCH_AGAIN, JobKind(matching.match_again, priority=8))
define(JobName.REGROUP, JobKind(regrouping.regroup, priority=7, gathers_for=NO_WAIT))
define(
    JobName.FOLLOW_SCALE,
    JobKind(rollups.follow_scale, Queue.TRAIN, priority=8, gathers_for=NO_WAIT),
)
# Only a migration asks for this one.
define(JobName.WITHDRAW, JobKind(setting_aside.withdraw_frames, priority=3, batch_size=20))


@on(events.SetupChanged)
def follow_setup(event: events.SetupChanged) -> None:
    enqueue(JobName.CATCH_UP, [event.stream_id])
    enqueue(JobName.MATCH_AGAIN, [event.stream_id])
    enqueue(JobName.ASSESS, [event.stream_id])


@on(events.ScaleMoved)
def follow_scale(event: events.ScaleMoved) -> None:
    enqueue(JobName.FOLLOW_SCALE, [event.stream_id])


@on(events.CabinetChecked)
def follow_check(event: events.CabinetChecked) -> None:
    if event.concerns_frames:
        compare_all_samples(event.stream_id)
    enqueue(JobName.ASSESS, [event.stream_id])


@on(events.MatchingChanged)
def match_again(event: events.MatchingChanged) -> None:
    enqueue(JobName.MATCH_AGAIN, [event.stream_id])


@on(events.QuantityAdded)
def estimate_added_quantity(event: events.QuantityAdded) -> None:
    enqueue(JobName.CATCH_UP, [event.stream_id])


@on(events.StreamBroughtBack)
def watch_again(event: events.StreamBroughtBack) -> None:
    enqueue(JobName.ASSESS, [event.stream_id])


_JOBS_OF_AN_EMPTY_STREAM = (
    JobName.WATCH,
    JobName.ASSESS,
    JobName.ASSESS_NEWS,
    JobName.CATCH_UP,
    JobName.MATCH_AGAIN,
    JobName.REGROUP,
    JobName.FOLLOW_SCALE,
    JobName.LEARN_FROM_SCALE,
    JobName.RETAIN,
    JobName.MEASURE_AND_RETAIN,
    JobName.THIN,
    JobName.RENEW_OUTLINES,
)


@on(events.StreamDeleted)
def drop_jobs_of_stream(event: events.StreamDeleted) -> None:
    drop_jobs(JobName.REVIEW, event.status_ids)
    for name in _JOBS_OF_AN_EMPTY_STREAM:
        drop_jobs(name, [event.stream_id])


@on(events.CalendarChanged)
def regroup(event: events.CalendarChanged) -> None:
    enqueue(JobName.REGROUP, event.stream_ids)
    # A check of a cabinet holds for as long as its shift.
    for stream_id, batch_ids in stored_verdicts.batches_since_checks(event.stream_ids).items():
        enqueue(JobName.WATCH, [stream_id])
        judge_batches(stream_id, batch_ids)


@on(events.RegroupingAdvanced)
def regroup_further(event: events.RegroupingAdvanced) -> None:
    enqueue(JobName.REGROUP, [event.stream_id])


@on(events.BatchChanged)
def follow_batch(event: events.BatchChanged) -> None:
    enqueue(JobName.WATCH, [event.stream_id])
    judge_batches(event.stream_id, stored_verdicts.ended_among([event.batch_id]))
    enqueue(JobName.ASSESS, [event.stream_id])  # Another material has another model.


# A mended batch leaves to these what is too much for its request.
define(
    JobName.WITHDRAW_MISREAD,
    JobKind(misreadings.withdraw_later, priority=7, batch_size=misreadings.AT_A_TIME),
)
define(
    JobName.FOLLOW_LUMP,
    JobKind(lumps.follow_batches_later, priority=7, batch_size=lumps.LUMPS_AT_A_TIME),
)


@on(events.LumpsOutdated)
def follow_lumps(event: events.LumpsOutdated) -> None:
    enqueue(JobName.FOLLOW_LUMP, event.lump_ids, lane=event.stream_id)


@on(events.EstimatesMisread)
def withdraw_misread(event: events.EstimatesMisread) -> None:
    enqueue(JobName.WITHDRAW_MISREAD, event.estimate_ids, lane=event.stream_id)


@on(events.AutomationChanged)
def follow_automation(event: events.AutomationChanged) -> None:
    enqueue(JobName.ASSESS_NEWS, [event.stream_id])
    enqueue(JobName.RENEW_OUTLINES, [event.stream_id])
