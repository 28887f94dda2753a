"""The pieces of a result's HTML. Each function escapes the text that it is given."""

import base64
from collections.abc import Iterable, Sequence
from html import escape

MOST_ROWS = 20
PICTURE_WIDTH_PX = 460


def block(title: str, pieces: Iterable[str]) -> str:
    """Put pieces of HTML under a title."""
    return f"<div>{heading(title)}{''.join(pieces)}</div>"


def heading(text: str) -> str:
    return f"<p><strong>{_as_text(text)}</strong></p>"


def paragraph(text: str) -> str:
    return f"<p>{_as_text(text)}</p>"


def paragraphs(texts: Sequence[str]) -> str:
    """Show the first few, and say how many more there are."""
    shown = "".join(paragraph(text) for text in texts[:MOST_ROWS])
    return shown + _more(len(texts))


def table(header: Sequence[object], rows: Sequence[Sequence[object]]) -> str:
    """Show the first few rows, and say how many more there are."""
    body = "".join(_table_row("td", row) for row in rows[:MOST_ROWS])
    markup = f"<table><thead>{_table_row('th', header)}</thead><tbody>{body}</tbody></table>"
    return markup + _more(len(rows))


def picture(data: bytes, media_type: str, description: str) -> str:
    source = f"data:{media_type};base64,{base64.b64encode(data).decode()}"
    style = "display:inline-block;vertical-align:top;max-width:100%;margin:0 1em .5em 0"
    return (
        f'<img alt="{escape(printable(description))}" width="{PICTURE_WIDTH_PX}" '
        f'style="{style}" src="{source}">'
    )


def _table_row(tag: str, values: Sequence[object]) -> str:
    cells = [f'<{tag} style="text-align:left">{_as_text(_cell(v))}</{tag}>' for v in values]
    return f"<tr>{''.join(cells)}</tr>"


def _cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, float):
        return f"{value:g}"
    return str(value)


def _more(count: int) -> str:
    if count <= MOST_ROWS:
        return ""
    return paragraph(f"And {count - MOST_ROWS:,} more.")


def _as_text(text: str) -> str:
    # A notebook would set what stands between two dollar signs in one element as a formula.
    return escape(printable(text)).replace("$", "<span>$</span>")


def printable(text: str) -> str:
    """Replace the bytes of a file's name that are no UTF-8."""
    return text.encode(errors="replace").decode()
