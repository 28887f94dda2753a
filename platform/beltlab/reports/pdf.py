"""A document as a PDF. Its text reaches the template as data, and so is never markup."""

import json
import re
from importlib.resources import files
from typing import Any

from django.utils.translation import gettext as _

from beltlab.reports.charts.parts import Chart
from beltlab.reports.documents import Document, Section, Table

MOST_ROWS = 200
FONT = "Liberation Sans"
"""The one that vl-convert carries, and measures its labels in."""
_NOT_XML = re.compile(r"[\x00-\x1f\ufffe\uffff]")


def as_pdf(document: Document, footer: str) -> bytes:
    import typst

    sections = [
        vars(section)
        | {"charts": [*map(_drawn, section.charts)], "tables": [*map(_set, section.tables)]}
        for section in document.sections or [Section(_("Nothing to report for this time."))]
    ]
    content = vars(document) | {
        "sections": sections,
        "footer": footer,
        "warning": _("Simulated data. It comes from a simulator, not from a plant.")
        * document.simulated,
    }
    template = files("beltlab.reports").joinpath("report.typ").read_bytes()
    return typst.compile(template, sys_inputs={"content": json.dumps(content)})


def _drawn(chart: Chart) -> dict[str, str]:
    import vl_convert

    spec = _printable(chart.spec) | {
        "width": 440,
        "height": 290,
        "config": chart.spec["config"] | {"font": FONT},
    }
    return {"title": chart.title, "svg": vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])}


def _printable(part: Any) -> Any:
    """A control character in a label, as pasted with a name, makes vl-convert end the process."""
    if isinstance(part, dict):
        return {key: _printable(value) for key, value in part.items()}
    if isinstance(part, list | tuple):
        return [*map(_printable, part)]
    return _NOT_XML.sub(" ", part) if isinstance(part, str) else part


def _set(table: Table) -> dict[str, Any]:
    more = _("The first {shown} of {count:,} rows. The workbook has them all.")
    more = more.format(shown=MOST_ROWS, count=len(table.items)) * (len(table.items) > MOST_ROWS)
    return {
        "title": table.title,
        "note": f"{table.note} {more}".strip(),
        "columns": [{"name": column.name, "look": column.look} for column in table.columns],
        "rows": [[[cell.text, cell.style] for cell in row] for row in table.rows(0, MOST_ROWS)],
    }
