"""A report as a file: as it stands now, or issued, which freezes it."""

import re
from collections.abc import Sequence

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from beltlab import spreadsheets
from beltlab.accounts.audit import audit
from beltlab.accounts.models import Plant
from beltlab.events import ReportAwaitsMailing, announce
from beltlab.languages.catalogue import active_language
from beltlab.languages.dates import minute_with_zone
from beltlab.reports.documents import Document
from beltlab.reports.models import Report
from beltlab.reports.pdf import as_pdf
from beltlab.streams import attachments

FORMATS = ("pdf", *spreadsheets.FORMATS)
MOST_STEM_BYTES = 200
"""File systems take 255 for a whole name."""
_REFUSED_IN_FILE_NAMES = re.compile(r'[<>:"/\\|?*\x00-\x1f]')


def file_name(title: str, subtitle: str, extension: str, table_key: str = "") -> str:
    """Make a name that keeps letters of any script, and that every file system takes."""
    stem = ", ".join(part for part in (title, table_key, subtitle) if part)
    stem = _REFUSED_IN_FILE_NAMES.sub("-", stem)
    stem = " ".join(stem.split())
    # The cut may fall inside a letter, which is then dropped.
    stem = stem.encode()[:MOST_STEM_BYTES].decode(errors="ignore")
    return f"{stem}.{extension}"


def as_file(document: Document, extension: str, table_key: str = "") -> bytes:
    """Write the document as it stands now, without issuing it. A PDF always has all tables."""
    if extension != "pdf":
        return document.as_spreadsheet(extension, table_key)
    footer = _("Beltlab. Not issued: as it stood on {time}.")
    return as_pdf(document, footer.format(time=minute_with_zone(timezone.now())))


def freeze(document: Document, plant: Plant | None, by: str) -> Report:
    """Store the document's files, which is the slow part of issuing. `publish` saves the row."""
    now = timezone.now()
    footer = _("Beltlab. Issued by {by} on {time}.").format(by=by, time=minute_with_zone(now))
    return Report(
        plant=plant,
        title=document.title,
        subtitle=document.subtitle,
        issued_by=by,
        issued_at=now,
        language=active_language(),
        pdf=attachments.store(as_pdf(document, footer), "reports", ".pdf"),
        workbook=attachments.store(document.as_spreadsheet("xlsx"), "reports", ".xlsx"),
    )


@transaction.atomic
def publish(report: Report, recipients: Sequence[str] = ()) -> None:
    """Save a frozen report, and have it mailed."""
    report.unmailed = list(recipients) or None
    report.save()
    what = f"Issued the report '{report.title}: {report.subtitle}'."
    audit(report.issued_by, what, report.plant_id)
    if recipients:
        announce(ReportAwaitsMailing(report.pk))
