"""What the scheduler calls, and how often. Each task looks across all tenants."""

from datetime import timedelta

from beltlab.backups import deleting
from beltlab.estimates import damaged_models, lumps, regrouping, retention
from beltlab.jobs.kinds import every
from beltlab.jobs.names import JobName
from beltlab.jobs.queueing import enqueue_across_tenants
from beltlab.lab import abandoned_postings
from beltlab.products import batch_alerts, stored_verdicts
from beltlab.quality import camera_watch, storage_watch
from beltlab.reports import schedules
from beltlab.reports.mailing import unmailed_reports
from beltlab.thinning.rules import streams_being_thinned
from beltlab.training import automation, renewal


def ask_for_verdicts() -> None:
    enqueue_across_tenants(JobName.ASSESS, stored_verdicts.streams_with_unjudged_batches())


def ask_for_clearing() -> None:
    abandoned = abandoned_postings.find_abandoned()
    enqueue_across_tenants(JobName.CLEAR_POSTING, abandoned, unless_pending=True)


def ask_for_reviews() -> None:
    due = automation.statuses_with_settled_news()
    enqueue_across_tenants(JobName.REVIEW, due, beforehand=automation.clear_news)


def ask_after_live_models() -> None:
    enqueue_across_tenants(JobName.TRY_MODEL, damaged_models.versions_last_made_live())


def ask_after_damaged_models() -> None:
    enqueue_across_tenants(JobName.TRY_MODEL, damaged_models.versions_with_alert())


def ask_for_renewals() -> None:
    enqueue_across_tenants(JobName.RENEW_OUTLINES, renewal.streams_with_outlines())


def ask_for_regrouping() -> None:
    """Take up again one whose job has failed for good."""
    unfinished = regrouping.streams_being_regrouped()
    enqueue_across_tenants(JobName.REGROUP, unfinished, unless_pending=True)


def ask_for_retention() -> None:
    enqueue_across_tenants(JobName.RETAIN, retention.streams_with_rule())


def ask_for_thinning() -> None:
    enqueue_across_tenants(JobName.THIN, streams_being_thinned(), unless_pending=True)


def ask_for_reports() -> None:
    # Two jobs for one report would mail it twice.
    enqueue_across_tenants(JobName.ISSUE_REPORT, schedules.due_schedules(), unless_pending=True)
    enqueue_across_tenants(JobName.MAIL_REPORT, unmailed_reports(), unless_pending=True)


def ask_for_erasing() -> None:
    enqueue_across_tenants(JobName.ERASE, deleting.closed_organisations(), unless_pending=True)


every(timedelta(seconds=10), ask_for_reviews)
every(timedelta(seconds=30), camera_watch.alert_silent_cameras)
every(timedelta(seconds=30), ask_for_clearing)
every(timedelta(seconds=30), ask_after_damaged_models)
every(timedelta(minutes=1), lumps.end_quiet_alerts)
every(timedelta(minutes=1), ask_for_erasing)
every(timedelta(minutes=5), ask_for_retention)
every(timedelta(minutes=5), ask_for_reports)
every(timedelta(minutes=10), batch_alerts.end_old_alerts)
every(timedelta(minutes=10), storage_watch.watch_storage)
every(timedelta(hours=1), ask_for_verdicts)
every(timedelta(hours=1), ask_after_live_models)
every(timedelta(hours=1), ask_for_renewals)
every(timedelta(hours=1), ask_for_regrouping)
every(timedelta(hours=1), ask_for_thinning)
