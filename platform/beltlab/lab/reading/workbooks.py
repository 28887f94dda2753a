"""The cells of an xlsx, xls or ods file.

A few bytes of workbook can declare billions of cells, and a library that runs out of memory takes
its process along. So a child process with little memory and time does the opening.
"""

import io
import json
import re
import resource
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, time
from typing import Any
from zipfile import BadZipFile, ZipFile

from estimators.errors import BadInput

ZIP, COMPOUND_FILE = b"PK\3\4", b"\xd0\xcf\x11\xe0"
MAX_CELLS = 8_000_000
MAX_UNPACKED_BYTES = 400 * 2**20
MEMORY_BYTES = 2 * 2**30
PATIENCE_S = 90
TOO_LARGE = (
    f"The file has more than {MAX_CELLS // 10**6} million cells, counting empty ones between used "
    "ones. Split it, or delete stray cells far from the table."
)
DAMAGED = "The file is no readable xlsx, xls or ods workbook, or it has a password. Save it again."

Place = tuple[str, int, int]
"""A sheet's name, and a row and a column counted from 0."""


def is_workbook(data: bytes) -> bool:
    return data.startswith((ZIP, COMPOUND_FILE))


def sheets_of(data: bytes) -> dict[str, list[list[str | float | list[float]]]]:
    """Each visible sheet's rows. A number that is shown as a percentage comes inside a list."""
    if data.startswith(ZIP):
        try:
            unpacked = sum(part.file_size for part in ZipFile(io.BytesIO(data)).infolist())
        except (BadZipFile, NotImplementedError, ValueError):
            raise BadInput(DAMAGED) from None
        if unpacked > MAX_UNPACKED_BYTES:
            raise BadInput(f"Unpacked, the workbook is over {MAX_UNPACKED_BYTES // 2**20} MB.")
    command = [sys.executable, "-P", "-m", __name__]
    try:
        child = subprocess.run(command, input=data, capture_output=True, timeout=PATIENCE_S)
    except subprocess.TimeoutExpired:
        raise BadInput(TOO_LARGE) from None
    if child.returncode:
        too_large = child.returncode < 0 or re.search(rb"MemoryError|limit exceeded", child.stderr)
        raise BadInput(TOO_LARGE if too_large else DAMAGED)
    return dict(json.loads(child.stdout))


def _read(data: bytes) -> dict[str, list[list[Any]]]:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    book, merges = CalamineWorkbook.from_filelike(io.BytesIO(data)), not _is_ods(data)
    sheets: dict[str, list[list[Any]]] = {}
    cells = 0
    for name in [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]:
        sheet = book.get_sheet_by_name(name, load_merged_cells=merges)
        if (cells := cells + (sheet.total_height + 1) * (sheet.total_width + 1)) > MAX_CELLS:
            raise MemoryError
        found = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        rows = sheets[name] = [[_shown(value) for value in row] for row in found]
        # A code that is merged over several rows belongs to each of them.
        for (top, left), (bottom, _) in sheet.merged_cell_ranges if merges else ():
            for row in rows[top + 1 : bottom + 1]:
                if left < len(row) and isinstance(rows[top][left], str):
                    row[left] = rows[top][left]
    for name, row_index, column in _percentages(data):
        with suppress(KeyError, IndexError):
            if not isinstance(value := sheets[name][row_index][column], str):
                sheets[name][row_index][column] = [100 * value]
    return sheets


def _shown(value: Any) -> str | float:
    if type(value) in (str, float, int):
        return value
    if isinstance(value, datetime | time):
        return value.isoformat(timespec="seconds" if value.second else "minutes").replace("T", " ")
    return str(getattr(value, "value", value))


def _is_ods(data: bytes) -> bool:
    return data.startswith(ZIP) and "content.xml" in ZipFile(io.BytesIO(data)).namelist()


def _percentages(data: bytes) -> Iterator[Place]:
    """A cell that shows 58.1 % holds 0.581, and calamine does not tell how a cell is shown."""
    if data.startswith(COMPOUND_FILE):
        return _xls_percentages(data)
    return _ods_percentages(data) if _is_ods(data) else _xlsx_percentages(data)


def _scales(number_format: str) -> bool:
    return "%" in re.sub(r'"[^"]*"|[\\_].', "", number_format)


def _xlsx_percentages(data: bytes) -> Iterator[Place]:
    archive = ZipFile(io.BytesIO(data))
    styles = b"".join(archive.read(n) for n in archive.namelist() if n.endswith("styles.xml"))
    if not re.search(rb'numFmtId="(9|10)"|formatCode="[^"]*%', styles):
        return
    import openpyxl

    for sheet in openpyxl.load_workbook(io.BytesIO(data), read_only=True).worksheets:
        sheet.reset_dimensions()
        for row in sheet.iter_rows():
            for cell in row:
                if cell.value is not None and _scales(cell.number_format):
                    yield sheet.title, cell.row - 1, cell.column - 1


def _xls_percentages(data: bytes) -> Iterator[Place]:
    import xlrd

    book = xlrd.open_workbook(file_contents=data, formatting_info=True, logfile=sys.stderr)
    scaled = [_scales(book.format_map[xf.format_key].format_str or "") for xf in book.xf_list]
    for sheet in book.sheets():
        for row in range(sheet.nrows):
            for column, cell in enumerate(sheet.row(row)):
                if cell.ctype == xlrd.XL_CELL_NUMBER and scaled[cell.xf_index]:
                    yield sheet.name, row, column


def _ods_percentages(data: bytes) -> Iterator[Place]:
    from xml.etree import ElementTree

    content = ZipFile(io.BytesIO(data)).read("content.xml")
    if b'value-type="percentage"' not in content:
        return
    table, office = (
        f"{{urn:oasis:names:tc:opendocument:xmlns:{n}:1.0}}" for n in ("table", "office")
    )
    for sheet in ElementTree.fromstring(content).iter(f"{table}table"):
        top = 0
        for row in sheet.iter(f"{table}table-row"):
            height, left = int(row.get(f"{table}number-rows-repeated", 1)), 0
            for cell in row:
                width = int(cell.get(f"{table}number-columns-repeated", 1))
                if cell.get(f"{office}value-type") == "percentage":
                    for offset in range(height * width):
                        name = sheet.get(f"{table}name", "")
                        yield name, top + offset // width, left + offset % width
                left += width
            top += height


if __name__ == "__main__":
    with suppress(ValueError, OSError):  # macOS has no such limit.
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    sys.modules["numpy"] = None  # type: ignore[assignment]  # openpyxl would load it for nothing.
    sys.stdout.write(json.dumps(_read(sys.stdin.buffer.read())))
