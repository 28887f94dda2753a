"""A table as a response that is written while it is sent."""

import re
from collections.abc import Callable, Iterator, Sequence

import msgspec
from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header
from msgspec.structs import astuple, fields

from beltlab.accounts.access import Access, Action
from beltlab.accounts.tenancy import tenant
from beltlab.tables.rows import Chunks, Row, Table
from beltlab.tables.selection import Query

BROKEN_OFF = b'"INCOMPLETE: the server failed while it wrote this table. Fetch it again.'
"""Its quote never closes, so that a parser fails even where a proxy hides the broken transfer."""
LINE_END = b"\r\n"
_NEEDS_QUOTES = re.compile(r'[,"\r\n]')

TextGuard = Callable[[str], str]
"""Makes a text safe for the program that is to read it. See `spreadsheets.py`."""


def table_response(
    table: Table, access: Access, query: Query, guard: TextGuard
) -> StreamingHttpResponse:
    """Answer with the table. Whatever is wrong with the query is raised before a byte is sent."""
    access.require_anywhere(Action.VIEW)
    chunks = _inside_tenant(access.organisation.pk, table.read(access, query))
    headers = {
        "Content-Disposition": content_disposition_header(True, f"{table.name}.csv"),
        "Cache-Control": "no-store",
    }
    return StreamingHttpResponse(
        _as_csv(table, chunks, guard), content_type="text/csv; charset=utf-8", headers=headers
    )


def _inside_tenant(organisation_id: int, chunks: Chunks) -> Chunks:
    """Enter the tenant for each chunk: the request has left it, and others share the thread."""
    while True:
        with tenant(organisation_id):
            chunk = next(chunks, None)
        if chunk is None:
            return
        yield chunk


def _as_csv(table: Table, chunks: Chunks, guard: TextGuard) -> Iterator[bytes]:
    header = ",".join(table.row.__struct_fields__)
    # Excel and Power BI know UTF-8 by its byte order mark.
    yield header.encode("utf-8-sig") + LINE_END
    is_text = [column.type is str for column in fields(table.row)]
    try:
        for chunk in chunks:
            yield _lines(chunk, is_text, guard)
    except Exception:
        yield BROKEN_OFF
        raise


def _lines(rows: Sequence[Row], is_text: Sequence[bool], guard: TextGuard) -> bytes:
    """Write the rows column by column, which is several times as quick as the module `csv`."""
    columns = []
    for index, values in enumerate(zip(*map(astuple, rows), strict=True)):
        if is_text[index]:
            columns.append(_text_cells(values, guard))
        else:
            columns.append(_plain_cells(values))
    return b"".join([b",".join(cells) + LINE_END for cells in zip(*columns, strict=True)])


def _text_cells(texts: Sequence[str], guard: TextGuard) -> list[bytes]:
    cells_by_text = {text: _quoted(guard(text)).encode() for text in set(texts)}
    return [cells_by_text[text] for text in texts]


def _quoted(text: str) -> str:
    if not _NEEDS_QUOTES.search(text):
        return text
    return '"' + text.replace('"', '""') + '"'


def _plain_cells(values: Sequence[object]) -> list[bytes]:
    """Write numbers, flags, days and times as JSON does. None of them holds a comma."""
    listed = msgspec.json.encode(values).translate(None, delete=b'[]"')
    return listed.replace(b"null", b"").split(b",")
