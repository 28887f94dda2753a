"""The cells of an xlsx, xls or ods file.

A few bytes of workbook can declare billions of cells, and a library that runs out of memory takes
its process along. So a child process with little memory and time does the opening.
"""

import gc
import io
import json
import re
import resource
import subprocess
import sys
from contextlib import suppress
from datetime import datetime, time
from typing import Any
from zipfile import BadZipFile, ZipFile

from beltlab.lab_reader.percentages import COMPOUND_FILE, ZIP, is_ods, percentages
from estimators.errors import BadInput

AS_THEY_ARE = {str, float, int}
MAX_CELLS = 8_000_000
MAX_UNPACKED_BYTES = 400 * 2**20
MEMORY_BYTES = 2 * 2**30
PATIENCE_S = 90
TOO_LARGE = (
    f"The file has more than {MAX_CELLS // 10**6} million cells, counting empty ones between used "
    "ones. Split it, or delete stray cells far from the table."
)
DAMAGED = "The file is no readable xlsx, xls or ods workbook, or it has a password. Save it again."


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

    book, merges = CalamineWorkbook.from_filelike(io.BytesIO(data)), not is_ods(data)
    sheets: dict[str, list[list[Any]]] = {}
    cells = 0
    for name in [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]:
        sheet = book.get_sheet_by_name(name, load_merged_cells=merges)
        if (cells := cells + (sheet.total_height + 1) * (sheet.total_width + 1)) > MAX_CELLS:
            raise MemoryError
        found = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        rows = sheets[name] = [
            [v if type(v) in AS_THEY_ARE else _shown(v) for v in row] for row in found
        ]
        # A code that is merged over several rows belongs to each of them.
        for (top, left), (bottom, _) in sheet.merged_cell_ranges if merges else ():
            for row in rows[top + 1 : bottom + 1]:
                if left < len(row) and isinstance(rows[top][left], str):
                    row[left] = rows[top][left]
    for name, row_index, column in percentages(data):
        with suppress(KeyError, IndexError):
            if not isinstance(value := sheets[name][row_index][column], str):
                sheets[name][row_index][column] = [100 * value]
    return sheets


def _shown(value: Any) -> str:
    if isinstance(value, datetime | time):
        return value.isoformat(timespec="seconds" if value.second else "minutes").replace("T", " ")
    return str(getattr(value, "value", value))


if __name__ == "__main__":
    with suppress(ValueError, OSError):  # macOS has no such limit.
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    gc.disable()  # The process ends before there is anything to collect.
    sys.stdout.write(json.dumps(_read(sys.stdin.buffer.read())))
