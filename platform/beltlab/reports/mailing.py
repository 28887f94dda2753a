"""Mails issued reports to those who wait for them."""

import logging
import smtplib
from datetime import timedelta
from enum import Enum, auto

from django.conf import settings
from django.core.mail import EmailMessage
from django.db.models import Q, QuerySet
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from beltlab.accounts.language import mail_language_of
from beltlab.accounts.mail import compose_mail
from beltlab.accounts.models import Membership
from beltlab.jobs.kinds import Commit
from beltlab.languages.catalogue import speaking
from beltlab.reports.issuing import file_name
from beltlab.reports.models import Report

log = logging.getLogger(__name__)

RETRIED_FOR = timedelta(days=2)
FIRST_PERMANENT_CODE = 500
"""Of SMTP's replies (RFC 5321, 4.2.1). A refusal below it asks to try again."""


class Outcome(Enum):
    TAKEN = auto()
    PUT_OFF = auto()
    REFUSED = auto()
    """These two are of one address. The others may still get the report."""
    SERVER_DOWN = auto()


def readers(plant_id: int | None) -> list[str]:
    """List the addresses of those who may see the plant. Its reports go to nobody else."""
    members = Membership.objects.filter(Q(plant=None) | Q(plant=plant_id), user__is_active=True)
    return sorted(set(members.values_list("user__email", flat=True)))


def unmailed_reports() -> QuerySet[Report]:
    """Find the recent reports that somebody still waits for, in all tenants."""
    recent = Report.across_tenants.filter(issued_at__gt=timezone.now() - RETRIED_FOR)
    return recent.filter(unmailed__isnull=False)


def mail_report(report_ids: list[int]) -> Commit:
    """Send a report to all who wait for it. Those whom it may yet reach are tried again later."""
    (report_id,) = report_ids
    report = Report.objects.get(pk=report_id)
    unmailed = report.unmailed or ()
    waiting = [address for address in readers(report.plant_id) if address in unmailed]
    refused = list(report.refused)
    with report.pdf.open("rb") as file:
        pdf = file.read()

    for address in list(waiting):
        outcome = _send(_mail_with(report, pdf, address))
        if outcome == Outcome.SERVER_DOWN:
            break
        if outcome == Outcome.REFUSED:
            refused.append(address)
        if outcome != Outcome.PUT_OFF:
            waiting.remove(address)

    def commit() -> None:
        Report.objects.filter(pk=report.pk).update(unmailed=waiting or None, refused=refused)

    return commit


def _send(mail: EmailMessage) -> Outcome:
    try:
        mail.send()
    except (OSError, ValueError) as error:
        log.warning("The mail server did not take a report: %r", error)
        return _outcome_of(error)
    return Outcome.TAKEN


def _outcome_of(error: Exception) -> Outcome:
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        code = max(code for code, _text in error.recipients.values())
    elif isinstance(error, smtplib.SMTPDataError):
        code = error.smtp_code
    elif isinstance(error, OSError):
        return Outcome.SERVER_DOWN
    else:
        return Outcome.REFUSED  # The address cannot be written into a mail.
    return Outcome.REFUSED if code >= FIRST_PERMANENT_CODE else Outcome.PUT_OFF


def _mail_with(report: Report, pdf: bytes, address: str) -> EmailMessage:
    link = ""
    if settings.PUBLIC_URL:
        link = settings.PUBLIC_URL + reverse("reports")
    subject = f"{report.title}: {report.subtitle}"
    with speaking(mail_language_of(address)):
        warning = _("Simulated data.") if report.organisation.simulated else ""
        mail = compose_mail(address, subject, warning, _("The report is attached."), link)
    mail.attach(file_name(report.title, report.subtitle, "pdf"), pdf, "application/pdf")
    return mail
