"""Issuing a report, which freezes it."""

import re
from collections.abc import Sequence

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from beltlab import spreadsheets
from beltlab.accounts.audit import audit
from beltlab.accounts.models import Plant
from beltlab.events import ReportAwaitsMailing, announce
from beltlab.reports.documents import Document
from beltlab.reports.models import Report
from beltlab.reports.pdf import as_pdf
from beltlab.streams import attachments

FORMATS = ("pdf", *spreadsheets.FORMATS)


def file_name(title: str, subtitle: str, extension: str, table: str = "") -> str:
    """In any script, without what some file system refuses, and within 255 bytes."""
    name = re.sub(r'[<>:"/\\|?*\x00-\x1f]', "-", ", ".join(filter(None, [title, table, subtitle])))
    short = " ".join(name.split()).encode()[:200].decode(errors="ignore")
    return f"{short}.{extension}"


def as_file(document: Document, extension: str, table: str = "") -> bytes:
    """As it stands now, without being issued."""
    if extension != "pdf":
        return document.as_file(extension, table)
    footer = _("Beltlab. Not issued: as it stood on {time:%-d %b %Y, %H:%M} UTC.")
    return as_pdf(document, footer.format(time=timezone.now()))


def frozen(document: Document, plant: Plant | None, by: str) -> Report:
    """The slow part of issuing. It stores the files, and leaves the row to `publish`."""
    now = timezone.now()
    footer = _("Beltlab. Issued by {by} on {time:%-d %b %Y, %H:%M} UTC.").format(by=by, time=now)
    return Report(
        plant=plant,
        title=document.title,
        subtitle=document.subtitle,
        issued_by=by,
        issued_at=now,
        pdf=attachments.store(as_pdf(document, footer), "reports", ".pdf"),
        workbook=attachments.store(document.as_file("xlsx"), "reports", ".xlsx"),
    )


@transaction.atomic
def publish(report: Report, recipients: Sequence[str] = ()) -> Report:
    report.unmailed = list(recipients) or None
    report.save()
    audit(
        report.issued_by, f"Issued the report '{report.title}: {report.subtitle}'.", report.plant_id
    )
    if recipients:
        announce(ReportAwaitsMailing(report.pk))
    return report
