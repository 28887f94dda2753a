"""The cells of a workbook that are formatted as percentages.

A cell that shows 58.1 % holds 0.581, and calamine does not tell how a cell is shown.
"""

import io
import posixpath
import re
import string
import sys
from collections.abc import Iterator
from xml.etree import ElementTree
from xml.parsers import expat
from zipfile import ZipFile

from beltlab.lab_reader.addresses import column_of

ZIP, COMPOUND_FILE = b"PK\3\4", b"\xd0\xcf\x11\xe0"

Place = tuple[str, int, int]
"""A sheet's name, and a row and a column counted from 0."""


def is_ods(data: bytes) -> bool:
    return data.startswith(ZIP) and "content.xml" in ZipFile(io.BytesIO(data)).namelist()


def percentages(data: bytes) -> Iterator[Place]:
    if data.startswith(COMPOUND_FILE):
        return _xls_percentages(data)
    return _ods_percentages(data) if is_ods(data) else _xlsx_percentages(data)


def _scales(number_format: str) -> bool:
    return "%" in re.sub(r'"[^"]*"|[\\_].', "", number_format)


def _xlsx_percentages(data: bytes) -> Iterator[Place]:
    archive = ZipFile(io.BytesIO(data))
    if not (styles := _xlsx_percent_styles(archive)):
        return
    in_use = re.compile(rf"""\ss=["'](?:{"|".join(styles)})["']""".encode())
    for name, part in _xlsx_sheets(archive):
        if in_use.search(content := archive.read(part)):
            yield from ((name, *place) for place in _xlsx_cells(content, styles))


def _xlsx_part(archive: ZipFile, ending: str) -> Iterator[ElementTree.Element]:
    return (
        ElementTree.fromstring(archive.read(n)) for n in archive.namelist() if n.endswith(ending)
    )


def _xlsx_percent_styles(archive: ZipFile) -> set[str]:
    found = set()
    for styles in _xlsx_part(archive, "/styles.xml"):
        formats: dict[str | None, str] = {"9": "0%", "10": "0.00%"}
        for own in styles.iterfind("{*}numFmts/{*}numFmt"):
            formats[own.get("numFmtId")] = own.get("formatCode", "")
        used = (formats.get(xf.get("numFmtId"), "") for xf in styles.iterfind("{*}cellXfs/{*}xf"))
        found |= {str(index) for index, code in enumerate(used) if _scales(code)}
    return found


def _xlsx_sheets(archive: ZipFile) -> Iterator[tuple[str, str]]:
    """Each sheet's name, and its part in the archive."""
    links = (link for links in _xlsx_part(archive, "/workbook.xml.rels") for link in links)
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    for book in _xlsx_part(archive, "/workbook.xml"):
        for sheet in book.iterfind("{*}sheets/{*}sheet"):
            target = next(targets.get(v, "") for k, v in sheet.items() if k.endswith("}id"))
            if (part := posixpath.join("/xl", target).lstrip("/")) in archive.namelist():
                yield sheet.get("name", ""), part


def _xlsx_cells(content: bytes, styles: set[str]) -> list[tuple[int, int]]:
    """Those with one of the styles. A row or a cell without an address follows the last one."""
    places, row, column = [], -1, -1

    def enter(tag: str, given: dict[str, str]) -> None:
        nonlocal row, column
        if (tag := tag.rpartition(":")[2]) == "row":
            row, column = int(given.get("r", row + 2)) - 1, -1
        elif tag == "c":
            column = column_of(given["r"].rstrip(string.digits)) if "r" in given else column + 1
            if given.get("s") in styles:
                places.append((row, column))

    parser = expat.ParserCreate()
    parser.StartElementHandler = enter
    parser.Parse(content, True)
    return places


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
