"""Draws a chart on the server, for a file that runs no scripts."""

import re
from typing import Any

from beltlab.languages.charts import with_locale
from beltlab.reports.charts.parts import Chart
from beltlab.reports.rendering import svg_of

WIDTH_PX = 440
HEIGHT_PX = 290
FONT = "Liberation Sans"
"""The one that vl-convert carries, and measures its labels in."""
_NOT_XML = re.compile(r"[\x00-\x1f\ufffe\uffff]")


def as_svg(chart: Chart) -> str:
    spec = _without_control_characters(with_locale(chart.spec))
    spec["width"] = WIDTH_PX
    spec["height"] = HEIGHT_PX
    spec["config"]["font"] = FONT
    return svg_of(spec)


def _without_control_characters(part: Any) -> Any:
    """Copy a spec. One such character, as pasted with a name, makes vl-convert end the process."""
    if isinstance(part, dict):
        return {key: _without_control_characters(value) for key, value in part.items()}
    if isinstance(part, list | tuple):
        return [_without_control_characters(item) for item in part]
    if isinstance(part, str):
        return _NOT_XML.sub(" ", part)
    return part
