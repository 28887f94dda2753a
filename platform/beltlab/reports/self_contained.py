"""A document as one HTML file, with its styles, charts and pictures inside.

`beltlab train` uses this without a site, so it has a template engine of its own and needs no apps.
"""

import base64
from pathlib import Path

import cv2
from django.template import Context, Engine, Library
from django.utils.safestring import mark_safe

from beltlab.reports.cell_markup import table_row
from beltlab.reports.charts.parts import Chart
from beltlab.reports.charts.svg import as_svg
from beltlab.reports.documents import Document
from estimators.values.arrays import Image

TEMPLATES = Path(__file__).parent / "templates"

register = Library()
register.filter(table_row)


def as_html(document: Document) -> bytes:
    """Lay out the title and each section's notes, charts, pictures and tables."""
    engine = Engine(dirs=[str(TEMPLATES)], builtins=[__name__])
    template = engine.get_template("reports/self_contained.html")
    return template.render(Context({"document": document})).encode()


@register.filter
def inline_svg(chart: Chart) -> str:
    # Vega escapes the labels.
    return mark_safe(as_svg(chart))


@register.filter
def data_url(image: Image) -> str:
    _is_encoded, png = cv2.imencode(".png", cv2.cvtColor(image, cv2.COLOR_RGB2BGR))
    return "data:image/png;base64," + base64.b64encode(png.tobytes()).decode()
