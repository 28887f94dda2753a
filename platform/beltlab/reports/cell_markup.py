"""Cells as HTML. These are template filters, since a template's own loops are too slow for them."""

from collections.abc import Sequence

from django.utils.html import format_html, format_html_join

from beltlab.reports.cells import ReportCell
from beltlab.reports.documents import ReportTable


def cell(shown: ReportCell) -> str:
    """Mark up a verdict or a link. Plain text is left for the caller to escape."""
    if shown.style:
        return format_html('<span class="verdict {}">{}</span>', shown.style, shown.text)
    if shown.link:
        return format_html('<a href="{}">{}</a>', shown.link, shown.text)
    return shown.text


def table_row(cells: Sequence[ReportCell], table: ReportTable) -> str:
    """Mark up a row, whose first cell is its heading."""
    heading = cell(cells[0])
    styles = [column.style for column in table.columns[1:]]
    contents = [cell(shown) for shown in cells[1:]]
    data = format_html_join("", '<td class="{}">{}</td>', zip(styles, contents, strict=True))
    return format_html("<tr><th>{}</th>{}</tr>", heading, data)
