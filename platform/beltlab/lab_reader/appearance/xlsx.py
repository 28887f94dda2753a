"""The appearance of an xlsx file's sheets."""

import posixpath
import re
import string
from collections.abc import Iterator
from itertools import product
from xml.etree import ElementTree
from xml.parsers import expat
from zipfile import ZipFile

from beltlab.lab_reader.addresses import column_of
from beltlab.lab_reader.appearance.sheet import Appearance, NumberFormat, Place, parse_format

BUILT_IN_FORMATS = {"9": "0%", "10": "0.00%"}
TRUE = ("1", "true")
XLSXWRITER_CALC_ID = "124519"
"""Also that of Excel 2007, which saves the order in which it computed the formulas."""

_HIDDEN_ROW = re.compile(rb"""<row [^>]*h(?:idden=.[1t]|t=.0["'])[^>]*>""")


def appearances(archive: ZipFile) -> Iterator[tuple[str, Appearance]]:
    """Give each sheet's name and appearance."""
    formats = _formats_by_style(archive)
    was_computed = _was_computed(archive)
    for name, part in _sheet_parts(archive):
        yield name, _SheetScanner(formats, was_computed).scan(archive.read(part))


class _SheetScanner:
    """One pass over a sheet's XML. A row or a cell without an address follows the last one."""

    def __init__(self, formats: dict[str, NumberFormat], was_computed: bool) -> None:
        self._formats = formats
        self._was_computed = was_computed
        self._sheet = Appearance(stand_ins=("",) if was_computed else ("", 0))
        self._row = self._column = -1
        self._cell: dict[str, str] = {}

    def scan(self, content: bytes) -> Appearance:
        parser = expat.ParserCreate()
        parser.StartElementHandler = self._enter
        head, _, body = content.partition(b"<sheetData>")
        hidden_rows = _HIDDEN_ROW.findall(body)
        are_numbered = all(b" r=" in tag for tag in hidden_rows)
        if body and are_numbered and not self._has_cells_of_note(body):
            # Parsing the cells would double the time. The head declares the columns.
            parser.Parse(head + b"".join(hidden_rows), False)
        else:
            parser.Parse(content, True)
        return self._sheet

    def _has_cells_of_note(self, body: bytes) -> bool:
        """Search the bytes for a formula in doubt, and for a style whose format matters."""
        formula = rb"</f>(?!<v>[^<])" if self._was_computed else rb"</f>"
        if re.search(formula, body):
            return True
        style = f"s=.(?:{'|'.join(self._formats)})[\"']".encode()
        return bool(self._formats and re.search(style, body))

    def _enter(self, tag: str, attributes: dict[str, str]) -> None:
        if ":" in tag:
            tag = tag.rpartition(":")[2]
        if tag == "c":
            self._cell = attributes
            self._column += 1
            if "r" in attributes:
                self._column = column_of(attributes["r"].rstrip(string.digits))
            if attributes.get("s") in self._formats:
                self._sheet.formats[self._row, self._column] = self._formats[attributes["s"]]
        elif tag == "row":
            self._row = int(attributes["r"]) - 1 if "r" in attributes else self._row + 1
            self._column = -1
            if attributes.get("hidden") in TRUE or attributes.get("ht") == "0":
                self._sheet.hidden_rows.append(range(self._row, self._row + 1))
        elif tag == "f":
            self._enter_formula(attributes)
        elif tag == "col" and (attributes.get("hidden") in TRUE or attributes.get("width") == "0"):
            columns = range(int(attributes["min"]) - 1, int(attributes["max"]))
            self._sheet.hidden_columns.append(columns)

    def _enter_formula(self, attributes: dict[str, str]) -> None:
        if self._was_computed and self._cell.get("t") == "str":
            return  # An empty text is a result, as of IF(A2="", "", ...).
        if attributes.get("t") == "array" and not self._was_computed:
            # Only the first cell of an array holds the formula, but all hold a stand-in.
            self._sheet.doubtful_formulas += _places_in(attributes["ref"])
        else:
            self._sheet.doubtful_formulas.append((self._row, self._column))


def _places_in(area: str) -> Iterator[Place]:
    """List the cells of `B2:C9`, or of `B2`."""
    rows = [int(number) - 1 for number in re.findall(r"\d+", area)]
    columns = [column_of(name) for name in re.findall("[A-Z]+", area)]
    return product(range(rows[0], rows[-1] + 1), range(columns[0], columns[-1] + 1))


def _was_computed(archive: ZipFile) -> bool:
    """Tell a spreadsheet's file from a script's, which leaves the formulas to whoever opens it."""
    has_order = any(name.endswith("/calcChain.xml") for name in archive.namelist())
    for settings in _elements(archive, "/workbook.xml", "{*}calcPr"):
        if settings.get("fullCalcOnLoad") in TRUE:
            return False
        if settings.get("calcId") == XLSXWRITER_CALC_ID and not has_order:
            return False
    return True


def _formats_by_style(archive: ZipFile) -> dict[str, NumberFormat]:
    codes = dict(BUILT_IN_FORMATS)
    for own in _elements(archive, "/styles.xml", "{*}numFmts/{*}numFmt"):
        codes[own.get("numFmtId", "")] = own.get("formatCode", "")
    formats = {}
    for index, style in enumerate(_elements(archive, "/styles.xml", "{*}cellXfs/{*}xf")):
        number_format = parse_format(codes.get(style.get("numFmtId", ""), ""))
        if number_format:
            formats[str(index)] = number_format
    return formats


def _sheet_parts(archive: ZipFile) -> Iterator[tuple[str, str]]:
    """Give each sheet's name, and its part in the archive."""
    links = _elements(archive, "/workbook.xml.rels", "*")
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    for sheet in _elements(archive, "/workbook.xml", "{*}sheets/{*}sheet"):
        link_id = next(value for key, value in sheet.items() if key.endswith("}id"))
        part = posixpath.join("/xl", targets.get(link_id, "")).lstrip("/")
        if part in archive.namelist():
            yield sheet.get("name", ""), part


def _elements(archive: ZipFile, part_ending: str, path: str) -> Iterator[ElementTree.Element]:
    for name in archive.namelist():
        if name.endswith(part_ending):
            yield from ElementTree.fromstring(archive.read(name)).iterfind(path)
