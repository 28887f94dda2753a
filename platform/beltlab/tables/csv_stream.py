"""A table as a response that is written while it is sent."""

import codecs
import csv
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache

from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header
from msgspec.structs import astuple, fields

from beltlab.accounts.access import Access, Action
from beltlab.accounts.tenancy import tenant
from beltlab.tables.rows import Chunks, Table
from beltlab.tables.selection import Query

BROKEN_OFF = b'"INCOMPLETE: the server failed while it wrote this table. Fetch it again.'
"""Its quote never closes, so that a parser fails even where a proxy hides the broken transfer."""
TEXTS_REMEMBERED = 1000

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
    columns = fields(table.row)
    text_columns = [index for index, column in enumerate(columns) if column.type is str]
    guard = lru_cache(TEXTS_REMEMBERED)(guard)
    # Excel and Power BI know UTF-8 by its byte order mark.
    yield codecs.BOM_UTF8 + _lines([[column.name for column in columns]])
    try:
        for chunk in chunks:
            rows = [list(astuple(row)) for row in chunk]
            for cells in rows:
                for index in text_columns:
                    cells[index] = guard(cells[index])
            yield _lines(rows)
    except Exception:
        yield BROKEN_OFF
        raise


def _lines(rows: Iterable[Sequence[object]]) -> bytes:
    out = io.StringIO()
    csv.writer(out).writerows(rows)
    return out.getvalue().encode()
