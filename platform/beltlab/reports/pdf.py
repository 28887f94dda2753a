"""A document as a PDF. Its text reaches `report.typ` as data, and so is never markup."""

import json
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

from django.utils.translation import gettext as _

from beltlab.languages.catalogue import active_language, machine_translation_note
from beltlab.languages.numbers import written
from beltlab.reports.cells import ReportCell
from beltlab.reports.charts.svg import as_svg
from beltlab.reports.documents import Document, ReportTable, Section
from beltlab.reports.rendering import pdf_of

MOST_ROWS = 200


def as_pdf(document: Document, footer: str) -> bytes:
    warning = ""
    if document.simulated:
        warning = _("Simulated data. It comes from a simulator, not from a plant.")
    sections = document.sections or [Section(_("Nothing to report for this time."))]
    content = {
        "title": document.title,
        "subtitle": document.subtitle,
        "warning": warning,
        "footer": f"{footer} {machine_translation_note()}".strip(),
        "language": active_language().partition("-")[0],
        "sections": [_section_json(section) for section in sections],
    }
    template = files("beltlab.reports").joinpath("report.typ").read_bytes()
    return pdf_of(template, {"content": json.dumps(content)})


def _section_json(section: Section) -> dict[str, Any]:
    return {
        "title": section.title,
        "lead": section.lead,
        "verdicts": [{"style": badge.style, "words": badge.words} for badge in section.verdicts],
        "scope": section.scope,
        "facts": [{"label": fact.label, "text": fact.text} for fact in section.facts],
        "notes": [note.text for note in section.main_notes],
        "details": [note.text for note in section.details],
        "charts": [{"title": chart.title, "svg": as_svg(chart)} for chart in section.charts],
        "tables": [_table_json(table.for_people()) for table in section.tables],
    }


def _table_json(table: ReportTable) -> dict[str, Any]:
    note = table.note
    if len(table.items) > MOST_ROWS:
        is_cut = _("The first {shown} of {count} rows. The workbook has them all.")
        note += " " + is_cut.format(shown=MOST_ROWS, count=written(len(table.items), ","))
    return {
        "title": table.title,
        "note": note.strip(),
        "columns": [{"name": column.name, "style": column.style} for column in table.columns],
        "rows": [_row_json(row) for row in table.rows(MOST_ROWS)],
        "total": _row_json(table.total),
    }


def _row_json(row: Sequence[ReportCell]) -> list[dict[str, Any]]:
    return [{"text": cell.text, "style": cell.style} for cell in row]
