"""The cells of an xlsx, xls or ods file.

A few bytes of workbook can declare billions of cells, and a library that runs out of memory takes
its process along. So a child process with little memory and time does the opening.
"""

import gc
import io
import re
import subprocess
import sys
from datetime import datetime, time
from typing import Any
from zipfile import BadZipFile, ZipFile

import msgspec

from beltlab.lab_reader.appearance import ods, xlsx
from beltlab.lab_reader.appearance.sheet import Appearance, NumberFormat, Place
from beltlab.lab_reader.memory_limit import limit_memory
from estimators.errors import BadInput

ZIP = b"PK\3\4"
COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
UNCOMPUTED = "#UNCOMPUTED"
"""The text of a formula that a script wrote and nothing has computed."""

MAX_CELLS = 8_000_000
MAX_UNPACKED_BYTES = 400 * 2**20
MEMORY_BYTES = 2 * 2**30
PATIENCE_S = 90
OUT_OF_MEMORY = re.compile(rb"MemoryError|limit exceeded|memory allocation of \d+ bytes failed")
"""The last is how Rust ends a process. On Windows its status does not show that."""
TOO_LARGE = (
    f"The file has more than {MAX_CELLS // 10**6} million cells, counting empty ones between used "
    "ones. Split it, or delete stray cells far from the table."
)
DAMAGED = "The file is no readable xlsx, xls or ods workbook, or it has a password. Save it again."


class Percentage(msgspec.Struct, array_like=True):
    pct: float


Cell = str | float | Percentage


class Sheet(msgspec.Struct):
    """A visible sheet. Rows and columns count from 0."""

    name: str
    rows: list[list[Cell]]
    hidden_rows: list[int]
    hidden_columns: list[int]


def is_workbook(data: bytes) -> bool:
    return data.startswith((ZIP, COMPOUND_FILE))


def sheets_of(data: bytes) -> list[Sheet]:
    if data.startswith(ZIP):
        _check_unpacked_size(data)
    command = [sys.executable, "-P", "-m", __name__]
    try:
        child = subprocess.run(command, input=data, capture_output=True, timeout=PATIENCE_S)
    except subprocess.TimeoutExpired:
        raise BadInput(TOO_LARGE) from None
    if child.returncode == 0:
        return msgspec.msgpack.decode(child.stdout, type=list[Sheet])
    if child.returncode < 0 or OUT_OF_MEMORY.search(child.stderr):
        raise BadInput(TOO_LARGE)
    raise BadInput(DAMAGED)


def _check_unpacked_size(data: bytes) -> None:
    try:
        parts = ZipFile(io.BytesIO(data)).infolist()
    except (BadZipFile, NotImplementedError, ValueError):
        raise BadInput(DAMAGED) from None
    if sum(part.file_size for part in parts) > MAX_UNPACKED_BYTES:
        raise BadInput(f"Unpacked, the workbook is over {MAX_UNPACKED_BYTES // 2**20} MB.")


def _read(data: bytes) -> list[Sheet]:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    knows_merges = not _is_ods(data)
    appearances = _appearances(data)
    sheets = []
    cells = 0
    for entry in book.sheets_metadata:
        if entry.visible != SheetVisibleEnum.Visible:
            continue
        stored = book.get_sheet_by_name(entry.name, load_merged_cells=knows_merges)
        appearance = appearances.get(entry.name, Appearance())
        # A formula without a result is no cell to calamine, so it can lie beyond the last one.
        corners = [stored.end or (-1, -1), *appearance.doubtful_formulas]
        height = 1 + max(row for row, _ in corners)
        width = 1 + max(column for _, column in corners)
        cells += height * width
        if cells > MAX_CELLS:
            raise MemoryError

        values = stored.to_python(skip_empty_area=False, preserve_errors=True)
        rows = _as_cells(values, height, width)
        _apply(appearance, rows)
        if knows_merges:
            _spread_merged_texts(stored.merged_cell_ranges, rows)
        hidden_rows = _numbers_below(height, appearance.hidden_rows)
        hidden_columns = _numbers_below(width, appearance.hidden_columns)
        sheets.append(Sheet(entry.name, rows, hidden_rows, hidden_columns))
    return sheets


def _is_ods(data: bytes) -> bool:
    return data.startswith(ZIP) and "content.xml" in ZipFile(io.BytesIO(data)).namelist()


def _appearances(data: bytes) -> dict[str, Appearance]:
    if data.startswith(COMPOUND_FILE):
        from beltlab.lab_reader.appearance import xls  # Only these files wait for xlrd to load.

        return dict(xls.appearances(data))
    archive = ZipFile(io.BytesIO(data))
    return dict(ods.appearances(archive) if _is_ods(data) else xlsx.appearances(archive))


def _as_cells(values: list[list[Any]], height: int, width: int) -> list[list[Cell]]:
    """Keep texts and numbers, spell out the rest, and fill the sheet up to its size."""
    kept = {str, float, int}
    rows = [[value if type(value) in kept else _spelled(value) for value in row] for row in values]
    rows += [[] for _ in range(height - len(rows))]
    for row in rows:
        if len(row) < width:
            row.extend([""] * (width - len(row)))
    return rows


def _spelled(value: Any) -> str:
    if isinstance(value, datetime | time):
        return value.isoformat(timespec="seconds" if value.second else "minutes").replace("T", " ")
    return str(getattr(value, "value", value))  # An error's value is its text, such as #DIV/0!.


def _apply(appearance: Appearance, rows: list[list[Cell]]) -> None:
    for row, column in appearance.doubtful_formulas:
        if rows[row][column] in appearance.stand_ins:
            rows[row][column] = UNCOMPUTED
    for (row, column), number_format in appearance.formats.items():
        # Empty cells beyond the last used one can have a format too.
        if row < len(rows) and column < len(rows[row]):
            rows[row][column] = _formatted(rows[row][column], number_format)


def _formatted(cell: Cell, number_format: NumberFormat) -> Cell:
    if isinstance(cell, str | Percentage):
        return cell
    if number_format.is_percentage:
        return Percentage(100 * cell)
    if cell < 0 or cell % 1:
        return cell  # It is no code, and the format would round it.
    return f"{number_format.prefix}{cell:0{number_format.digits}.0f}"


def _spread_merged_texts(merges: list[tuple[Place, Place]], rows: list[list[Cell]]) -> None:
    """Give a code that is merged over several rows to each of them."""
    for (top, left), (bottom, _) in merges:
        for row in rows[top + 1 : bottom + 1]:
            if left < len(row) and isinstance(rows[top][left], str):
                row[left] = rows[top][left]


def _numbers_below(limit: int, spans: list[range]) -> list[int]:
    return [number for span in spans for number in range(span.start, min(span.stop, limit))]


if __name__ == "__main__":
    limit_memory(MEMORY_BYTES)
    gc.disable()  # The process ends before there is anything to collect.
    sys.stdout.buffer.write(msgspec.msgpack.encode(_read(sys.stdin.buffer.read())))
