"""Reports that issue themselves each day, week or month."""

from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from dateutil.relativedelta import MO, relativedelta
from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from beltlab.accounts.access import Access
from beltlab.accounts.audit import audit
from beltlab.accounts.models import Membership, Plant, Role
from beltlab.estimates.models import Span
from beltlab.estimates.totals import StillRegrouping
from beltlab.jobs.kinds import Commit, nothing_to_commit
from beltlab.languages.catalogue import ENGLISH, speaking
from beltlab.reports.documents import Document
from beltlab.reports.issuing import freeze, publish
from beltlab.reports.models import Report, Schedule
from beltlab.reports.production import on_period, working_days
from beltlab.reports.validation import Selection, against_lab
from beltlab.streams.periods import local_to_utc
from beltlab.streams.quantities import label_of
from estimators.errors import BadInput

MORNING = time(6, 30)
"""By the plant's clock: after a night shift that ends at six."""
AFTER_LAST_SHIFT = timedelta(minutes=30)
"""A report by shift waits this long for the frames of a night shift that ends later."""
ZONES_APART = timedelta(hours=14)
"""How far a change of the plant's time zone may move a morning back."""


class Recurrence(NamedTuple):
    length: relativedelta
    back_to_start: relativedelta
    """Leads from any day to the first of its week or month."""


RECURRENCES: dict[str, Recurrence] = {
    Schedule.Every.DAY: Recurrence(relativedelta(days=1), relativedelta()),
    Schedule.Every.WEEK: Recurrence(relativedelta(weeks=1), relativedelta(weekday=MO(-1))),
    Schedule.Every.MONTH: Recurrence(relativedelta(months=1), relativedelta(day=1)),
}


@transaction.atomic
def add_schedule(
    plant: Plant,
    by: str,
    every: str,
    against_lab: str,
    recipients: Sequence[str],
    language: str = ENGLISH,
) -> None:
    """Schedule a report. A plant has each once a language, so a second call adds recipients."""
    if against_lab and not any(against_lab in each.quantities for each in plant.streams.all()):
        message = _("No stream of {plant} measures this: {quantity}. Choose another report.")
        raise BadInput(message.format(plant=plant, quantity=label_of(against_lab)))
    plant.lock()
    schedule, _is_new = Schedule.objects.get_or_create(
        plant=plant,
        every=every,
        against_lab=against_lab,
        language=language,
        defaults={"made_by": by, "due_at": next_due_after(timezone.now(), every, plant)},
    )
    schedule.recipients = sorted({*schedule.recipients, *recipients})
    schedule.save(update_fields=["recipients"])
    addresses = ", ".join(recipients) or "nobody"
    audit(by, f"Scheduled a report every {every}, for {addresses}.", plant.pk)


@transaction.atomic
def remove_schedule(schedule: Schedule, by: str) -> None:
    schedule.delete()
    audit(by, f"Stopped a report that was issued every {schedule.every}.", schedule.plant_id)


def next_due_after(moment: datetime, every: str, plant: Plant) -> datetime:
    """Find the next morning that starts a day, a week or a month."""
    recurrence = RECURRENCES[every]
    first_day = moment.astimezone(plant.zone).date() + recurrence.back_to_start
    morning = local_to_utc(first_day, MORNING, plant.zone)
    if morning > moment:
        return morning
    return local_to_utc(first_day + recurrence.length, MORNING, plant.zone)


def due_schedules() -> QuerySet[Schedule]:
    """Find the schedules that are due, in all tenants."""
    return Schedule.across_tenants.filter(due_at__lte=timezone.now())


def issue_due(schedule_ids: list[int]) -> Commit:
    """Issue a schedule's next report. After an outage, each that was missed follows in its turn."""
    (schedule_id,) = schedule_ids
    due = Schedule.objects.filter(pk=schedule_id, due_at__lte=timezone.now())
    schedule = due.select_related("plant").first()
    if schedule is None:
        return nothing_to_commit
    # By the time of the commit, another job may have issued this report.
    unchanged = due.filter(due_at=schedule.due_at)

    # This differs from `due_at` only if the plant's time zone has changed since.
    morning = next_due_after(schedule.due_at - ZONES_APART, schedule.every, schedule.plant)
    if morning > timezone.now():
        return lambda: unchanged.update(due_at=morning)

    due_on = morning.astimezone(schedule.plant.zone).date()
    if _waits_for_night_shift(schedule, due_on):
        return nothing_to_commit  # It stays due, so the scheduler asks again.
    try:
        with speaking(schedule.language):
            report = _freeze_report(schedule, due_on)
    except StillRegrouping:
        return nothing_to_commit  # It stays due too.

    def commit() -> None:
        if unchanged.update(due_at=next_due_after(morning, schedule.every, schedule.plant)):
            recipients = schedule.recipients if settings.MAIL_IS_SET else ()
            publish(report, recipients)

    return commit


def _is_by_shift(schedule: Schedule) -> bool:
    is_daily = schedule.every == Schedule.Every.DAY
    return is_daily and not schedule.against_lab and schedule.plant.shifts.exists()


def _waits_for_night_shift(schedule: Schedule, due_on: date) -> bool:
    if not _is_by_shift(schedule):
        return False
    plant = schedule.plant
    day = due_on - timedelta(days=1)
    _start, end = working_days(day, day, plant.zone, list(plant.shifts.all()))
    return timezone.now() < end + AFTER_LAST_SHIFT


def _freeze_report(schedule: Schedule, due_on: date) -> Report:
    since = due_on - RECURRENCES[schedule.every].length
    until = due_on - timedelta(days=1)
    issued_by = _("the schedule of {name}").format(name=schedule.made_by)
    longest = Report._meta.get_field("issued_by").max_length
    return freeze(_document_of(schedule, since, until), schedule.plant, issued_by[:longest])


def _document_of(schedule: Schedule, since: date, until: date) -> Document:
    plant = schedule.plant
    if schedule.against_lab:
        viewer = Access(plant.organisation, [Membership(role=Role.VIEWER, plant=plant)], "")
        return against_lab(viewer, Selection(schedule.against_lab, plant, since=since, until=until))
    if _is_by_shift(schedule):
        return on_period(plant, None, since, until, by=Span.SHIFT)
    return on_period(plant, None, since, until)
