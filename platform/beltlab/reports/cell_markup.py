"""Cells as HTML, written in Python since a template's own loops are too slow for them."""

from collections.abc import Sequence
from html import escape

from django.utils.safestring import mark_safe

from beltlab.reports.cells import ReportCell
from beltlab.reports.documents import ReportTable


def cell(shown: ReportCell) -> str:
    """Escape the text, and mark up a verdict or a link."""
    markup = escape(shown.text)
    if shown.style:
        markup = f'<span class="verdict {shown.style}">{markup}</span>'
    elif shown.link:
        markup = f'<a href="{escape(shown.link)}">{markup}</a>'
    return mark_safe(markup)


def table_row(cells: Sequence[ReportCell], table: ReportTable) -> str:
    """Mark up a row, whose first cell is its heading."""
    markup = f"<tr><th>{cell(cells[0])}</th>"
    for column, shown in zip(table.columns[1:], cells[1:], strict=True):
        markup += f'<td class="{column.style}">{cell(shown)}</td>'
    return mark_safe(f"{markup}</tr>")
