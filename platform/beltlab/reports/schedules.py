"""Reports that issue themselves, and go out by mail."""

from collections.abc import Sequence
from datetime import date, datetime, time, timedelta

from dateutil.relativedelta import MO, relativedelta
from django.conf import settings
from django.db import transaction
from django.db.models import Q, QuerySet
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from beltlab.accounts.access import Access
from beltlab.accounts.audit import audit
from beltlab.accounts.mail import letter, send_now
from beltlab.accounts.models import Membership, Plant, Role
from beltlab.jobs.kinds import Commit
from beltlab.reports.issuing import file_name, frozen, publish
from beltlab.reports.models import Report, Schedule
from beltlab.reports.production import on_period
from beltlab.reports.validation import Selection, against_lab
from beltlab.streams.periods import at

MORNING = time(6, 30)
"""By the plant's clock: after a night shift that ends at six."""
ZONES_APART = timedelta(hours=14)
MAILS_FOR = timedelta(days=2)
_LENGTH = {
    "day": relativedelta(days=1),
    "week": relativedelta(weeks=1),
    "month": relativedelta(months=1),
}
_BACK_TO_START = {
    "day": relativedelta(),
    "week": relativedelta(weekday=MO(-1)),
    "month": relativedelta(day=1),
}


def readers(plant_id: int | None) -> list[str]:
    """A report goes only to people who may see the plant."""
    members = Membership.objects.filter(Q(plant=None) | Q(plant=plant_id), user__is_active=True)
    return sorted(set(members.values_list("user__email", flat=True)))


@transaction.atomic
def add_schedule(
    plant: Plant, by: str, every: str, against_lab: str, recipients: Sequence[str]
) -> None:
    """A plant has each report once. Whoever schedules it again adds to its recipients."""
    plant.lock()
    first = {"made_by": by, "due_at": next_after(timezone.now(), every, plant)}
    schedule = Schedule.objects.get_or_create(
        first, plant=plant, every=every, against_lab=against_lab
    )[0]
    schedule.recipients = sorted({*schedule.recipients, *recipients})
    schedule.save(update_fields=["recipients"])
    audit(
        by, f"Scheduled a report every {every}, for {', '.join(recipients) or 'nobody'}.", plant.pk
    )


@transaction.atomic
def remove_schedule(schedule: Schedule, by: str) -> None:
    schedule.delete()
    audit(by, f"Stopped a report that was issued every {schedule.every}.", schedule.plant_id)


def next_after(moment: datetime, every: str, plant: Plant) -> datetime:
    start: date = moment.astimezone(plant.zone).date() + _BACK_TO_START[every]
    mornings = (at(day, MORNING, plant.zone) for day in (start, start + _LENGTH[every]))
    return next(morning for morning in mornings if morning > moment)


def due_schedules() -> QuerySet[Schedule]:
    """Find them in all tenants."""
    return Schedule.across_tenants.filter(due_at__lte=timezone.now())


def unmailed_reports() -> QuerySet[Report]:
    """Find them in all tenants."""
    recent = Report.across_tenants.filter(issued_at__gt=timezone.now() - MAILS_FOR)
    return recent.filter(unmailed__isnull=False)


def issue_due(schedule_ids: list[int]) -> Commit:
    """After an outage, each report that was missed follows in its turn."""
    due = Schedule.objects.filter(pk=schedule_ids[0], due_at__lte=timezone.now())
    if not (schedule := due.select_related("plant").first()):
        return lambda: None
    plant, every = schedule.plant, schedule.every
    unchanged = due.filter(due_at=schedule.due_at)
    # These differ only if the plant's time zone has changed since.
    morning = next_after(schedule.due_at - ZONES_APART, every, plant)
    if morning > timezone.now():
        return lambda: unchanged.update(due_at=morning)
    day = morning.astimezone(plant.zone).date()
    since, until = day - _LENGTH[every], day - timedelta(1)
    if schedule.against_lab:
        viewer = Access(plant.organisation, [Membership(role=Role.VIEWER, plant=plant)], "")
        document = against_lab(
            viewer, Selection(schedule.against_lab, plant, since=since, until=until)
        )
    else:
        document = on_period(
            plant, None, since, until, "shift" * (every == "day" and plant.shifts.exists())
        )
    report = frozen(
        document, plant, _("the schedule of {name}").format(name=schedule.made_by)[:255]
    )

    def commit() -> None:
        if unchanged.update(due_at=next_after(morning, every, plant)):
            publish(report, schedule.recipients if settings.MAIL_IS_SET else ())

    return commit


def mail_report(report_ids: list[int]) -> Commit:
    """Whoever the mail server did not take it for is tried again later."""
    report = Report.objects.get(pk=report_ids[0])
    waiting = [email for email in readers(report.plant_id) if email in (report.unmailed or ())]
    link = settings.PUBLIC_URL and f"{settings.PUBLIC_URL}{reverse('reports')}"
    with report.pdf.open("rb") as file:
        pdf = file.read()
    while waiting:
        simulated = _("Simulated data.") * report.organisation.simulated
        message = letter(
            waiting[0],
            f"{report.title}: {report.subtitle}",
            simulated,
            _("The report is attached."),
            link,
        )
        message.attach(file_name(report.title, report.subtitle, "pdf"), pdf, "application/pdf")
        if not send_now(message):
            break
        waiting.pop(0)
    # One address that is always refused must not hold up the others.
    return lambda: Report.objects.filter(pk=report.pk).update(
        unmailed=waiting[1:] + waiting[:1] or None
    )
