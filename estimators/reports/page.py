"""The parts of a report. Each takes plain values and gives HTML, with all text escaped."""

import base64
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any

import cv2

from estimators.values.arrays import Image

BLUE = "#1565a8"
STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2630; max-width: 60rem; margin: 2rem auto;
       padding: 0 1rem; }
h2 { margin-top: 2rem; font-size: 1.2rem; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; margin: .5rem 0; }
th, td { padding: .25rem .8rem; border-bottom: 1px solid #dde2e7; text-align: right; }
th:first-child, td:first-child { text-align: left; }
img, svg { max-width: 100%; height: auto; margin: .5rem 1rem 0 0; }
"""


def document(title: str, parts: Iterable[str]) -> bytes:
    head = f'<meta charset="utf-8"><title>{escape(title)}</title><style>{STYLE}</style>'
    body = "\n".join([f"<h1>{escape(title)}</h1>", *parts])
    return f'<!doctype html><html lang="en">{head}<body>{body}</body></html>'.encode()


def heading(text: str) -> str:
    return f"<h2>{escape(text)}</h2>"


def paragraph(text: object) -> str:
    return f"<p>{escape(str(text))}</p>"


def table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    def line(tag: str, cells: Sequence[object]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(_text(cell))}</{tag}>" for cell in cells) + "</tr>"

    return f"<table>{line('th', header)}{''.join(line('td', row) for row in rows)}</table>"


def picture(image: Image, description: str) -> str:
    data = base64.b64encode(cv2.imencode(".png", image[..., ::-1])[1].tobytes()).decode()
    return f'<img alt="{escape(description)}" src="data:image/png;base64,{data}">'


def parity(title: str, unit: str, series: Mapping[str, Iterable[tuple[float, float]]]) -> str:
    """Estimated against actual, from (actual, estimated) pairs."""
    values = [
        {"set": name, "actual": float(actual), "estimated": float(estimated)}
        for name, pairs in series.items()
        for actual, estimated in pairs
    ]
    numbers = [value[side] for value in values for side in ("actual", "estimated")]
    ends = [{"actual": end, "estimated": end} for end in (min(numbers), max(numbers))]  # type: ignore[type-var]
    axes = {
        axis: {"field": side, "type": "quantitative", "scale": {"zero": False}}
        | {"title": f"{side.capitalize()}, {unit}"}
        for axis, side in (("x", "actual"), ("y", "estimated"))
    }
    sets = {"field": "set", "title": None, "legend": {"orient": "top"} if len(series) > 1 else None}
    dots = {"color": sets | {"scale": {"range": [BLUE, "#7b3fa0"]}}, "shape": sets}
    layers = [
        {"data": {"values": ends}, "mark": {"type": "line", "color": "#7a838c", "strokeWidth": 1}},
        {"data": {"values": values}, "mark": {"type": "point", "filled": True}, "encoding": dots},
    ]
    return _plot({"title": title, "height": 280, "encoding": axes, "layer": layers})


def bars(title: str, values: Mapping[str, float]) -> str:
    rows = [{"name": name, "value": float(value)} for name, value in values.items()]
    encoding = {
        "y": {"field": "name", "type": "nominal", "sort": None, "title": None},
        "x": {"field": "value", "type": "quantitative", "title": title},
    }
    mark = {"type": "bar", "color": BLUE}
    return _plot({"data": {"values": rows}, "mark": mark, "encoding": encoding})


def _plot(spec: dict[str, Any]) -> str:
    import vl_convert

    return vl_convert.vegalite_to_svg({"width": 280, **spec})


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return (
            "\N{EN DASH}"
            if cell != cell
            else f"{cell:,.0f}"
            if abs(cell) >= 1000
            else f"{cell:.3g}"
        )
    return str(cell)
