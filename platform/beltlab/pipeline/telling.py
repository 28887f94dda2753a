"""Sending alerts and reports."""

from dataclasses import replace

from beltlab import events
from beltlab.alerts import attempts, calling, mailing
from beltlab.events import on
from beltlab.jobs.kinds import JobKind, define
from beltlab.jobs.models import Queue
from beltlab.jobs.names import JobName
from beltlab.jobs.queueing import enqueue
from beltlab.reports import schedules
from beltlab.reports.mailing import mail_report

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
