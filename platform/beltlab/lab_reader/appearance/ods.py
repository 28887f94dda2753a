"""The appearance of an ods file's sheets."""

import re
from collections.abc import Iterable, Iterator
from itertools import product
from xml.etree.ElementTree import Element, fromstring
from zipfile import ZipFile

from beltlab.lab_reader.appearance.sheet import PERCENTAGE, Appearance, NumberFormat, code_format

TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"

_SPREADSHEETS = re.compile("Office|Gnumeric|Calligra")
_SHOWN_CODE = re.compile(r"(\D.*?)??(\d+)")
_OF_NOTE = (
    rb"value-type=.percentage",
    rb"visibility=.(?:collapse|filter)",
    rb"value=.\d+(?:\.0)?[\"'][^>]*><text:p>(?:0\d|\D)",
)


def appearances(archive: ZipFile) -> Iterator[tuple[str, Appearance]]:
    """Give each sheet's name and appearance, unless a quick search finds nothing of note."""
    content = archive.read("content.xml")
    doubts_formulas = b":formula=" in content and not _was_computed(archive)
    if not doubts_formulas and not any(re.search(pattern, content) for pattern in _OF_NOTE):
        return
    for table in fromstring(content).iter(f"{TABLE}table"):
        yield table.get(f"{TABLE}name", ""), _appearance(table, doubts_formulas)


def _appearance(table: Element, doubts_formulas: bool) -> Appearance:
    sheet = Appearance()
    for column, columns in _with_spans(table.iter(f"{TABLE}table-column"), "columns"):
        if _is_hidden(column):
            sheet.hidden_columns.append(columns)
    for row, rows in _with_spans(table.iter(f"{TABLE}table-row"), "rows"):
        if _is_hidden(row):
            sheet.hidden_rows.append(rows)
        for cell, columns in _with_spans(row, "columns"):
            number_format = _format_of(cell)
            if number_format:
                sheet.formats |= dict.fromkeys(product(rows, columns), number_format)
            if doubts_formulas and cell.get(f"{TABLE}formula"):
                sheet.doubtful_formulas += product(rows, columns)
    return sheet


def _with_spans(elements: Iterable[Element], direction: str) -> Iterator[tuple[Element, range]]:
    """Pair each element with the rows or columns that it stands for."""
    repeats = f"{TABLE}number-{direction}-repeated"
    start = 0
    for element in elements:
        span = range(start, start + int(element.get(repeats, 1)))
        yield element, span
        start = span.stop


def _is_hidden(element: Element) -> bool:
    return element.get(f"{TABLE}visibility") in ("collapse", "filter")


def _format_of(cell: Element) -> NumberFormat | None:
    """Tell a number's format by its type, and by the text that is saved beside it."""
    kind = cell.get(f"{OFFICE}value-type")
    if kind == "percentage":
        return PERCENTAGE
    if kind != "float" or len(cell) == 0:
        return None
    shown = cell[-1].text or ""  # A comment comes first.
    found = _SHOWN_CODE.fullmatch(shown)
    stored = cell.get(f"{OFFICE}value", "nan")
    if found is None or shown == stored or float(found[2]) != float(stored):
        return None
    return code_format(prefix=found[1] or "", digits=len(found[2]))


def _was_computed(archive: ZipFile) -> bool:
    """Tell whether a spreadsheet saved the file, and not a script."""
    if "meta.xml" not in archive.namelist():
        return False
    generator = fromstring(archive.read("meta.xml")).findtext(".//{*}generator", "")
    return bool(_SPREADSHEETS.search(generator))
