"""A few named values, side by side."""

from collections.abc import Mapping

from beltlab.reports.charts.parts import CAMERA_COLOUR, Chart, layered_chart, number_axis


def bars(title: str, values_by_name: Mapping[str, float]) -> Chart:
    """Draw a lying bar for each value, in the order given. The title says what they measure."""
    values = [{"name": name, "value": float(value)} for name, value in values_by_name.items()]
    layer = {"mark": {"type": "bar", "color": CAMERA_COLOUR}}
    names = {"field": "name", "type": "nominal", "sort": None, "title": None}
    return layered_chart(title, values, [layer], x=number_axis("value", title), y=names)
