"""The pages' charts, as pictures for a notebook."""

from collections.abc import Sequence

from beltlab.library.notebook.markup import picture, printable
from beltlab.reports.charts.curves import SieveRow, grading
from beltlab.reports.charts.parts import (
    CAMERA_COLOUR,
    Chart,
    Spec,
    layered_chart,
    number_axis,
    sieve_axis,
)
from beltlab.reports.charts.svg import as_svg
from estimators.sieving.curve import Curve
from estimators.values.answers import CurveAnswer

MOST_NAMED_CURVES = 5
"""There are only so many kinds of dash."""


def chart_picture(chart: Chart) -> str:
    return picture(as_svg(chart).encode(), "image/svg+xml", chart.title)


def curve_picture(answer: CurveAnswer) -> str:
    """Draw one curve with its interval."""
    rows = []
    for index, passing_pct in enumerate(answer.value or ()):
        interval = answer.interval[index] if answer.interval else None
        rows.append(
            SieveRow(answer.sieves_mm[index], passing_pct, interval, answer.inferred[index])
        )
    return chart_picture(grading(rows))


def camera_curves_picture(curves: Sequence[tuple[str, Curve]]) -> str:
    """Draw several curves, each given with its name. A few get a legend."""
    values = []
    for number, (name, curve) in enumerate(curves):
        for sieve_mm, passing in zip(curve.sieves_mm, curve.passing_pct, strict=True):
            values.append(
                {"curve": number, "name": printable(name), "sieve_mm": sieve_mm, "passing": passing}
            )
    y = number_axis("passing", "Passing by mass, %", scale={"domain": [0, 100]})
    encoding: Spec = {"y": y, "detail": {"field": "curve"}}
    mark = {"type": "line", "color": CAMERA_COLOUR, "opacity": 0.35}
    if len(curves) <= MOST_NAMED_CURVES:
        legend = {"labelLimit": 400, "columns": 1}
        encoding["strokeDash"] = {"field": "name", "type": "nominal", "legend": legend}
        mark["opacity"] = 1
    x = sieve_axis([sieve_mm for _name, curve in curves for sieve_mm in curve.sieves_mm])
    layers = [{"mark": mark, "encoding": encoding}]
    return chart_picture(layered_chart("Grading curves", values, layers, x=x))
