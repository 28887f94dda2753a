"""All background work on one page: each kind of job, and the events that set it off.

Read each section from the top. `define` names the function that does a kind of job, `@on` says
which jobs an event of `events.py` asks for, and `every` is what the scheduler calls. A lower
priority goes first; 5 is the default. `jobs/kinds.py` explains the other options.
"""

from dataclasses import replace
from datetime import timedelta
from functools import partial

from beltlab import events
from beltlab.alerts import attempts, calling, mailing
from beltlab.backups import deleting
from beltlab.estimates import (
    cabinet,
    damaged_models,
    lumps,
    recording,
    regrouping,
    retention,
    rollups,
    setting_aside,
)
from beltlab.events import Urgency, on
from beltlab.frames.image_sizes import stored_pixels
from beltlab.jobs.kinds import JobKind, define, every, in_one_commit
from beltlab.jobs.models import Queue
from beltlab.jobs.names import JobName
from beltlab.jobs.queueing import drop_jobs, enqueue, enqueue_across_tenants, unpack
from beltlab.lab import abandoned_postings, matching
from beltlab.lab.pairs import samples_on
from beltlab.products import batch_alerts, misreadings, running_batch, stored_verdicts
from beltlab.quality import camera_watch, comparing, storage_watch, trust
from beltlab.reports import schedules
from beltlab.reports.mailing import mail_report, unmailed_reports
from beltlab.streams.models import Stream
from beltlab.thinning import thin_job
from beltlab.thinning.rules import streams_being_thinned
from beltlab.training import (
    automation,
    renewal,
    replaying,
    reprocessing,
    scale_samples,
    train_job,
)
from estimators.compute.threads import THREADS
from estimators.psd.quantity import PSD

NO_WAIT = timedelta(0)
"""As `gathers_for`: start at once, but never queue the same subject twice."""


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


def ask_for_verdicts() -> None:
    enqueue_across_tenants(JobName.ASSESS, stored_verdicts.streams_with_unjudged_batches())


@on(events.RollupsUpdated)
def watch_after_rollups(event: events.RollupsUpdated) -> None:
    enqueue(JobName.WATCH, [event.stream_id])
    judge_batches(event.stream_id, stored_verdicts.ended_among(event.batch_ids))
    if event.has_more_stale:
        enqueue(JobName.ROLL_UP_MORE, [event.stream_id])


every(timedelta(seconds=30), camera_watch.alert_silent_cameras)
every(timedelta(minutes=1), lumps.end_quiet_alerts)
every(timedelta(minutes=10), batch_alerts.end_old_alerts)
every(timedelta(hours=1), ask_for_verdicts)
every(timedelta(minutes=10), storage_watch.watch_storage)


# 4. A sample's frames are compared with the lab, whichever of the two arrives last.

_COMPARE = JobKind(comparing.compare_samples, priority=3, batch_size=200)
define(JobName.COMPARE, _COMPARE)
define(JobName.COMPARE_WINDOW, replace(_COMPARE, priority=4, gathers_for=timedelta(seconds=2)))
define(JobName.COMPARE_FRAME, replace(_COMPARE, work=comparing.compare_coded_frames))
_measure_and_compare = partial(comparing.compare_samples, may_measure=True)
define(
    JobName.MEASURE_SAMPLE,
    JobKind(_measure_and_compare, Queue.TRAIN, priority=6, gathers_for=NO_WAIT),
)


@on(events.EstimatesRecorded)
def compare_samples_of_frames(event: events.EstimatesRecorded) -> None:
    enqueue(JobName.COMPARE_WINDOW, event.window_sample_ids)
    enqueue(JobName.COMPARE_FRAME, event.coded_frame_ids)


@on(events.ReadingsArrived)
def compare_samples_of_readings(event: events.ReadingsArrived) -> None:
    enqueue(JobName.COMPARE_WINDOW, event.window_sample_ids)


@on(events.SamplesChanged)
def compare_changed_samples(event: events.SamplesChanged) -> None:
    """A lab file ends here (`lab/importing.py`), and so do corrections."""
    enqueue(JobName.COMPARE, event.sample_ids)


# A large import or undo (`lab/posting.py`) has its samples compared after live frames.
# What a killed one has left is cleared away.
define(JobName.COMPARE_LATER, replace(_COMPARE, priority=7, batch_size=100))
define(JobName.CLEAR_POSTING, JobKind(abandoned_postings.clear_abandoned, priority=8))


@on(events.ManySamplesChanged)
def compare_samples_later(event: events.ManySamplesChanged) -> None:
    enqueue(JobName.COMPARE_LATER, event.sample_ids)


@on(events.PostingAbandoned)
def go_on_clearing(event: events.PostingAbandoned) -> None:
    enqueue(JobName.CLEAR_POSTING, [event.posting_id])


def ask_for_clearing() -> None:
    abandoned = abandoned_postings.find_abandoned()
    enqueue_across_tenants(JobName.CLEAR_POSTING, abandoned, unless_pending=True)


every(timedelta(seconds=30), ask_for_clearing)


# 5. New comparisons decide the stream's trust, and are news for training.

_assess_news = partial(trust.assess_trust, is_news=True)
define(JobName.ASSESS, JobKind(trust.assess_trust, priority=4, gathers_for=NO_WAIT))
define(JobName.ASSESS_NEWS, JobKind(_assess_news, priority=4, gathers_for=timedelta(seconds=1)))


@on(events.SamplesCompared)
def assess_after_comparisons(event: events.SamplesCompared) -> None:
    enqueue(JobName.MEASURE_SAMPLE, event.unmeasured_sample_ids)
    enqueue(JobName.ASSESS_NEWS, event.stream_ids)
    for stream_id, batch_ids in stored_verdicts.batches_resting_on(event.sample_ids).items():
        enqueue(JobName.WATCH, [stream_id])
        judge_batches(stream_id, batch_ids)


@on(events.TrustAssessed)
def watch_after_assessing(event: events.TrustAssessed) -> None:
    enqueue(JobName.WATCH, [event.stream_id])
    judge_batches(event.stream_id, stored_verdicts.due_after_assessing(event.stream_id))


# 6. Once the news has settled, a review may start a training run. So may a person.

define(JobName.REVIEW, JobKind(automation.review, Queue.TRAIN, priority=7, gathers_for=NO_WAIT))
define(JobName.TRAIN, JobKind(train_job.train, Queue.TRAIN, give_up=train_job.show_failure))


def ask_for_reviews() -> None:
    due = automation.statuses_with_settled_news()
    enqueue_across_tenants(JobName.REVIEW, due, beforehand=automation.clear_news)


every(timedelta(seconds=10), ask_for_reviews)


# A mass stream with a belt scale takes samples by itself, which then go the way of section 4.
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


# 7. The run's version goes live if it is the first. Or else it is the challenger, and is replayed.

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


def compare_all_samples(stream_id: int) -> None:
    samples = samples_on(Stream(pk=stream_id))
    enqueue(JobName.COMPARE, samples.values_list("pk", flat=True))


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


def ask_after_live_models() -> None:
    enqueue_across_tenants(JobName.TRY_MODEL, damaged_models.versions_last_made_live())


def ask_after_damaged_models() -> None:
    enqueue_across_tenants(JobName.TRY_MODEL, damaged_models.versions_with_alert())


every(timedelta(hours=1), ask_after_live_models)
every(timedelta(seconds=30), ask_after_damaged_models)


@on(events.DamagedModelGone)
def make_up_for_damaged_model(event: events.DamagedModelGone) -> None:
    enqueue(JobName.RESTORE_CURVES, [event.version_id], lane=event.stream_id)
    enqueue(JobName.CATCH_UP, [event.stream_id])
    compare_all_samples(event.stream_id)
    enqueue(JobName.ASSESS, [event.stream_id])


# 8. A stream of stones is brought to better outlines, one step a job.

define(JobName.RENEW_OUTLINES, JobKind(renewal.renew, Queue.TRAIN, priority=9, gathers_for=NO_WAIT))


def ask_for_renewals() -> None:
    enqueue_across_tenants(JobName.RENEW_OUTLINES, renewal.streams_with_outlines())


every(timedelta(hours=1), ask_for_renewals)


def renew_outlines(event: events.OutlineWeightsChanged | events.RenewalAdvanced) -> None:
    enqueue(JobName.RENEW_OUTLINES, [event.stream_id])


def go_on_renewing(event: events.RunEnded | events.ReplayEnded | events.VersionPromoted) -> None:
    if event.quantity == PSD.name:
        enqueue(JobName.RENEW_OUTLINES, [event.stream_id])


on(events.OutlineWeightsChanged)(renew_outlines)
on(events.RenewalAdvanced)(renew_outlines)
on(events.RunEnded)(go_on_renewing)
on(events.ReplayEnded)(go_on_renewing)


# 9. People change a stream or a plant.

define(JobName.MATCH_AGAIN, JobKind(matching.match_again, priority=8))
define(JobName.REGROUP, JobKind(regrouping.regroup, priority=7, gathers_for=NO_WAIT))
define(
    JobName.FOLLOW_SCALE,
    JobKind(rollups.follow_scale, Queue.TRAIN, priority=8, gathers_for=NO_WAIT),
)
define(JobName.RETAIN, JobKind(retention.remove_old_images, priority=4, gathers_for=NO_WAIT))
_measure_and_retain = partial(retention.remove_old_images, may_measure=True)
define(
    JobName.MEASURE_AND_RETAIN,
    JobKind(_measure_and_retain, Queue.TRAIN, priority=9, gathers_for=NO_WAIT),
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


def ask_for_regrouping() -> None:
    """Take up again one whose job has failed for good."""
    unfinished = regrouping.streams_being_regrouped()
    enqueue_across_tenants(JobName.REGROUP, unfinished, unless_pending=True)


every(timedelta(hours=1), ask_for_regrouping)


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


@on(events.RetentionDue)
def remove_old_images(event: events.RetentionDue) -> None:
    enqueue(JobName.RETAIN, [event.stream_id])


@on(events.OldImagesUnmeasured)
def measure_old_images(event: events.OldImagesUnmeasured) -> None:
    enqueue(JobName.MEASURE_AND_RETAIN, [event.stream_id])


def ask_for_retention() -> None:
    enqueue_across_tenants(JobName.RETAIN, retention.streams_with_rule())


every(timedelta(minutes=5), ask_for_retention)


# Off the queue of live frames, and with a pause between its steps in which others can write.
define(
    JobName.THIN,
    JobKind(thin_job.thin, Queue.TRAIN, priority=9, gathers_for=timedelta(seconds=0.1)),
)


@on(events.ThinningDue)
def thin_old_frames(event: events.ThinningDue) -> None:
    enqueue(JobName.THIN, [event.stream_id])


def ask_for_thinning() -> None:
    enqueue_across_tenants(JobName.THIN, streams_being_thinned(), unless_pending=True)


every(timedelta(hours=1), ask_for_thinning)


# 10. Alerts and reports go out.

# A first attempt must not wait behind a training run, so it takes turns with the streams. A
# receiver that has failed once moves to the other queue, where it holds up no estimate.
_MAIL = JobKind(mailing.mail_alerts, batch_size=25, give_up=attempts.record_failure)
_CALL = replace(_MAIL, work=calling.call_webhooks)
define(JobName.MAIL_ALERT, _MAIL)
define(JobName.CALL_WEBHOOK, _CALL)
define(JobName.MAIL_ALERT_LATER, replace(_MAIL, queue=Queue.TRAIN, priority=4))
define(JobName.CALL_WEBHOOK_LATER, replace(_CALL, queue=Queue.TRAIN, priority=4))
define(JobName.ISSUE_REPORT, JobKind(schedules.issue_due, priority=7))
define(JobName.MAIL_REPORT, JobKind(mail_report, priority=7))


@on(events.DeliveriesCreated)
def deliver(event: events.DeliveriesCreated) -> None:
    if event.by_webhook:
        enqueue(JobName.CALL_WEBHOOK, event.delivery_ids)
    else:
        enqueue(JobName.MAIL_ALERT, event.delivery_ids)


@on(events.DeliveriesPostponed)
def deliver_later(event: events.DeliveriesPostponed) -> None:
    if event.by_webhook:
        enqueue(JobName.CALL_WEBHOOK_LATER, event.delivery_ids, not_before=event.until)
    else:
        enqueue(JobName.MAIL_ALERT_LATER, event.delivery_ids, not_before=event.until)


@on(events.ReportAwaitsMailing)
def mail_issued_report(event: events.ReportAwaitsMailing) -> None:
    enqueue(JobName.MAIL_REPORT, [event.report_id])


def ask_for_reports() -> None:
    # Two jobs for one report would mail it twice.
    enqueue_across_tenants(JobName.ISSUE_REPORT, schedules.due_schedules(), unless_pending=True)
    enqueue_across_tenants(JobName.MAIL_REPORT, unmailed_reports(), unless_pending=True)


every(timedelta(minutes=5), ask_for_reports)


# 11. Very many jobs are written a list at a time, and a large organisation is deleted in steps.

define(JobName.UNPACK, JobKind(unpack, priority=7))
define(JobName.ERASE, JobKind(deleting.erase_further, Queue.TRAIN, priority=9))


@on(events.ErasingAdvanced)
def erase_further(event: events.ErasingAdvanced) -> None:
    enqueue(JobName.ERASE, [event.organisation_id])


def ask_for_erasing() -> None:
    enqueue_across_tenants(JobName.ERASE, deleting.closed_organisations(), unless_pending=True)


every(timedelta(minutes=1), ask_for_erasing)
