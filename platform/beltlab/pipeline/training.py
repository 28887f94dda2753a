"""What follows news from the lab: a review, a training run, and a version that goes live."""

from datetime import timedelta

from beltlab import events
from beltlab.estimates import damaged_models, recording
from beltlab.events import on
from beltlab.jobs.kinds import NO_WAIT, JobKind, define
from beltlab.jobs.models import Queue
from beltlab.jobs.names import JobName
from beltlab.jobs.queueing import enqueue
from beltlab.pipeline.samples import compare_all_samples
from beltlab.training import automation, renewal, replaying, reprocessing, scale_samples, train_job
from estimators.psd.quantity import PSD

# 1. Once the news has settled, a review may start a training run. So may a person.

define(JobName.REVIEW, JobKind(automation.review, Queue.TRAIN, priority=7, gathers_for=NO_WAIT))
define(JobName.TRAIN, JobKind(train_job.train, Queue.TRAIN, give_up=train_job.show_failure))


# A mass stream with a belt scale takes samples by itself, which then go the way of `samples.py`.
# To tell an empty belt it may measure frames, so it keeps off the queue of live ones.
define(
    JobName.LEARN_FROM_SCALE,
    JobKind(
        scale_samples.learn_from_scale, Queue.TRAIN, priority=7, gathers_for=timedelta(seconds=20)
    ),
)


@on(events.ScaleAwaitsLook)
def learn_from_scale(event: events.ScaleAwaitsLook) -> None:
    enqueue(JobName.LEARN_FROM_SCALE, [event.stream_id])


@on(events.RunQueued)
def train(event: events.RunQueued) -> None:
    enqueue(JobName.TRAIN, [event.run_id])


# 2. The run's version goes live if it is the first. Or else it is the challenger, and is replayed.

define(
    JobName.END_RUN,
    JobKind(train_job.end_once_compared, priority=4, give_up=train_job.show_failure),
)
define(JobName.CATCH_UP, JobKind(recording.catch_up, priority=8))
define(JobName.CATCH_UP_ON_ALL, JobKind(recording.catch_up_on_all, Queue.TRAIN, priority=8))
define(JobName.REPLAY, JobKind(replaying.replay, Queue.TRAIN, priority=6))
define(
    JobName.REPROCESS,
    JobKind(reprocessing.reprocess, Queue.TRAIN, priority=9, give_up=reprocessing.show_failure),
)


@on(events.RunWentLive)
def compare_and_end_run(event: events.RunWentLive) -> None:
    compare_all_samples(event.stream_id)
    enqueue(JobName.END_RUN, [event.run_id])


@on(events.VersionDeployed)
def follow_deployment(event: events.VersionDeployed) -> None:
    if event.is_live:
        enqueue(JobName.CATCH_UP, [event.stream_id])
    enqueue(JobName.ASSESS, [event.stream_id])


@on(events.LongPastOutdated)
def catch_up_on_all(event: events.LongPastOutdated) -> None:
    enqueue(JobName.CATCH_UP_ON_ALL, [event.stream_id])


@on(events.ChallengerNamed)
def replay_challenger(event: events.ChallengerNamed) -> None:
    enqueue(JobName.REPLAY, [event.version_id])


@on(events.VersionPromoted)
def follow_promotion(event: events.VersionPromoted) -> None:
    if event.is_first:
        compare_all_samples(event.stream_id)
    go_on_renewing(event)


@on(events.ReprocessingDue)
def reprocess(event: events.ReprocessingDue) -> None:
    enqueue(JobName.REPROCESS, [event.reprocessing_id], lane=event.stream_id)


# Live models' files are tried, a damaged one often. Once it is gone, its frames are caught up.
define(JobName.TRY_MODEL, JobKind(damaged_models.try_model, gathers_for=NO_WAIT))
define(JobName.RESTORE_CURVES, JobKind(damaged_models.restore_curves, Queue.TRAIN, priority=8))


@on(events.DamagedModelGone)
def make_up_for_damaged_model(event: events.DamagedModelGone) -> None:
    enqueue(JobName.RESTORE_CURVES, [event.version_id], lane=event.stream_id)
    enqueue(JobName.CATCH_UP, [event.stream_id])
    compare_all_samples(event.stream_id)
    enqueue(JobName.ASSESS, [event.stream_id])


# 3. A stream of stones is brought to better outlines, one step a job.

define(JobName.RENEW_OUTLINES, JobKind(renewal.renew, Queue.TRAIN, priority=9, gathers_for=NO_WAIT))


def renew_outlines(event: events.OutlineWeightsChanged | events.RenewalAdvanced) -> None:
    enqueue(JobName.RENEW_OUTLINES, [event.stream_id])


def go_on_renewing(event: events.RunEnded | events.ReplayEnded | events.VersionPromoted) -> None:
    if event.quantity == PSD.name:
        enqueue(JobName.RENEW_OUTLINES, [event.stream_id])


on(events.OutlineWeightsChanged)(renew_outlines)
on(events.RenewalAdvanced)(renew_outlines)
on(events.RunEnded)(go_on_renewing)
on(events.ReplayEnded)(go_on_renewing)
