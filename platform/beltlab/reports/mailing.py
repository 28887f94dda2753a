"""Mails issued reports to those who wait for them."""

from datetime import timedelta

from django.conf import settings
from django.core.mail import EmailMessage
from django.db.models import Q, QuerySet
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from beltlab.accounts.language import mail_language_of
from beltlab.accounts.mail import compose_mail, send_now
from beltlab.accounts.models import Membership
from beltlab.jobs.kinds import Commit
from beltlab.languages.catalogue import speaking
from beltlab.reports.issuing import file_name
from beltlab.reports.models import Report

RETRIED_FOR = timedelta(days=2)


def readers(plant_id: int | None) -> list[str]:
    """List the addresses of those who may see the plant. Its reports go to nobody else."""
    members = Membership.objects.filter(Q(plant=None) | Q(plant=plant_id), user__is_active=True)
    return sorted(set(members.values_list("user__email", flat=True)))


def unmailed_reports() -> QuerySet[Report]:
    """Find the recent reports that somebody still waits for, in all tenants."""
    recent = Report.across_tenants.filter(issued_at__gt=timezone.now() - RETRIED_FOR)
    return recent.filter(unmailed__isnull=False)


def mail_report(report_ids: list[int]) -> Commit:
    """Send a report until the mail server refuses one address. The rest are tried again later."""
    (report_id,) = report_ids
    report = Report.objects.get(pk=report_id)
    unmailed = report.unmailed or ()
    waiting = [address for address in readers(report.plant_id) if address in unmailed]
    with report.pdf.open("rb") as file:
        pdf = file.read()

    while waiting:
        address = waiting.pop(0)
        if not send_now(_mail_with(report, pdf, address)):
            # To the back: one address that is always refused must not hold up the others.
            waiting.append(address)
            break

    def commit() -> None:
        Report.objects.filter(pk=report.pk).update(unmailed=waiting or None)

    return commit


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
