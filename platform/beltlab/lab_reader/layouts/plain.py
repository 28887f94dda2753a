"""The three plain files. Their header leaves nothing open, so a code may look like anything."""

import re
from collections.abc import Iterator

from beltlab.lab_reader.cells import (
    MASSES,
    MEASURES,
    NO_CELL,
    SCALE,
    SIEVE,
    SPECTRO,
    Cell,
    Entry,
    Series,
    Table,
    is_value,
)
from beltlab.lab_reader.grids import Grid
from beltlab.lab_reader.layouts.across_values import Values
from beltlab.lab_reader.layouts.down import APART
from beltlab.lab_reader.layouts.down_start import LOOK_AHEAD
from beltlab.lab_reader.layouts.forms import fields_for, statements
from beltlab.lab_reader.layouts.plain_summaries import without_summaries
from beltlab.lab_reader.layouts.rows import cells_of, fault_of, field_headings
from beltlab.lab_reader.sizes import size_label
from beltlab.lab_reader.words import NOTHING, Meaning, is_copper, meaning

VALUES = {SIEVE: "passing_pct", SPECTRO: "copper_pct", SCALE: "mass_g"}
_MEAN = Meaning(mean=True)
_HEADINGS = ("sample", "content", "size", "element", *MASSES, *MEASURES)


def find_plain(grid: Grid, row: int, floor: int) -> list[Table]:
    """The tables whose header is this row."""
    if not (named := _named(grid, row)):
        return []
    headings = [Cell(text, row, column) for column, text in enumerate(grid.rows[row]) if text]
    kinds = _kinds(grid, named, headings)
    if not kinds:
        return []
    tops = [named[VALUES[kind]] for kind in kinds]
    if not (rows := list(_body(grid, named["sample"], tops))):
        return []
    body = _Body(grid, named["sample"], headings, floor)
    if kinds == [SIEVE]:
        lines = {SIEVE: body.sievings(rows, named["sieve_mm"], tops[0])}
    else:
        lines = {
            kind: body.tests(_rows_for(grid, rows, top, tops), kind, top)
            for kind, top in zip(kinds, tops, strict=True)
        }
    known = [cell for cell in headings if meaning(cell.text).role]
    return [
        Table(kind, grid, rows[-1] + 1, series, known, size_heading="sieve_mm", is_plain=True)
        for kind, series in lines.items()
        if series
    ]


def _named(grid: Grid, row: int) -> dict[str, Cell]:
    """The plain headings. None unless 'sample' is among them and each stands once."""
    names = ("sample", "sieve_mm", *VALUES.values())
    cells = [Cell(text, row, c) for c, text in enumerate(grid.rows[row]) if text.lower() in names]
    named = {cell.text.lower(): cell for cell in cells}
    return named if "sample" in named and len(named) == len(cells) else {}


def _kinds(grid: Grid, named: dict[str, Cell], headings: list[Cell]) -> list[str]:
    if "sieve_mm" in named and "passing_pct" in named:
        return [SIEVE]
    if any(_heads_sieves(grid, cell, named["sample"]) for cell in headings):
        return []  # Beside sieves, a mass is that of a class and not of the sample.
    has_other_copper = any(is_copper(meaning(cell.text)) for cell in headings)
    if has_other_copper and "copper_pct" not in named:
        return []
    return [kind for kind in (SPECTRO, SCALE) if VALUES[kind] in named]


def _heads_sieves(grid: Grid, heading: Cell, codes: Cell) -> bool:
    """A bare 'size' may be a bale's, unless samples have several rows."""
    said, first = meaning(heading.text), heading.row + 1
    if said.role != "size" or size_label(heading.text):
        return said.role in MEASURES or size_label(heading.text) is not None
    rows = range(first, min(first + LOOK_AHEAD, len(grid.rows)))
    samples = [grid.at(row, codes.column) for row in rows if grid.at(row, heading.column)]
    several = len(set(samples)) < len(samples) or "" in samples
    return size_label(grid.at(first, heading.column)) is not None and (several or bool(said.unit))


def _body(grid: Grid, codes: Cell, tops: list[Cell]) -> Iterator[int]:
    """The rows down to the next table's header, without empty ones and remarks."""
    header = grid.rows[codes.row]
    set_apart: list[int] = []
    for row in range(codes.row + 1, len(grid.rows)):
        cells = grid.rows[row]
        if not any(cells) or cells == header:
            continue
        if not any(is_value(grid.at(row, top.column)) for top in tops):
            filled = [text for text in cells if text]
            if _is_header(filled):
                return
            if _repeats_units(grid, row, tops) or _is_remark(cells, len(header)):
                continue
            if len(filled) == 1 and (set_apart or not any(grid.rows[row - 1])):
                set_apart.append(row)  # A signature, unless more results follow.
                continue
        yield from (*set_apart, row)
        set_apart.clear()


def _is_header(filled: list[str]) -> bool:
    roles = [meaning(text).role for text in filled if not is_value(text)]
    sizes = [text for text in filled if size_label(text)]
    headings = sum(role in _HEADINGS for role in roles)
    return headings > 1 or ("sample" in roles and len(sizes) > 2)


def _repeats_units(grid: Grid, row: int, tops: list[Cell]) -> bool:
    said = {top: meaning(grid.at(row, top.column)) for top in tops}
    return row == tops[0].row + 1 and all(
        (below.role, below.unit) == ("unit only", meaning(top.text).unit)
        for top, below in said.items()
    )


def _is_remark(cells: list[str], width: int) -> bool:
    """A sample without its value still has its separators, and is no sentence."""
    if any(cells[1:]):
        return False
    is_marked = re.search(r"^(# |```|---)|\w \w+\.$|:$", cells[0][:200])
    return bool(is_marked) or (len(cells) < width and len(cells[0].split()) > 2)


def _rows_for(grid: Grid, rows: list[int], top: Cell, tops: list[Cell]) -> list[int]:
    """Where copper and mass stand side by side, a row needs only one of them."""
    if len(tops) == 1:
        return rows
    return [
        row
        for row in rows
        if grid.at(row, top.column)
        or (top == tops[0] and not any(grid.at(row, other.column) for other in tops))
    ]


class _Body:
    def __init__(self, grid: Grid, codes: Cell, headings: list[Cell], floor: int) -> None:
        self._grid, self._codes, self._headings = grid, codes, headings
        self._fields = field_headings(c for c in headings if meaning(c.text).role not in MASSES)
        self._form = fields_for(statements(grid, range(floor, codes.row)))

    def tests(self, rows: list[int], kind: str, top: Cell) -> list[Series]:
        """A line for each burn or weighing."""
        grid, lines = self._grid, list[Series]()
        keys = [cell for cell in self._headings if cell == top or _goes_with(kind, cell)]
        values = Values(grid, kind, keys, top.row + 1)
        for row, whose_mean in without_summaries(grid, rows, self._codes, top):
            code, fields = self._code(row), self._form | cells_of(grid, row, self._fields)
            if whose_mean:
                code = code._replace(text=whose_mean)
            elif not code.text and lines and _is_later_burn(fields):
                code = lines[-1].sample
            measure, fault = _MEAN if whose_mean else NOTHING, fault_of(grid, row, top.row)
            lines.append(
                Series(code, values.entries(row), fields, measure, fault, values.others(row))
            )
        return [line for line in lines if kind == SPECTRO or not line.measure.mean]

    def sievings(self, rows: list[int], sizes: Cell, top: Cell) -> list[Series]:
        grid, passing = self._grid, meaning(top.text)
        found: dict[tuple[str, ...], Series] = {}
        line = None
        for row, _ in without_summaries(grid, rows, self._codes, top, sizes):
            key, value = (Cell(grid.at(row, c.column), row, c.column, c.text) for c in (sizes, top))
            code, own = self._code(row), cells_of(grid, row, self._fields)
            # A list may give the code and the date only in a sample's first row.
            goes_on = (
                line and not code.text and all(e.key.text != key.text for e in line.entries[:200])
            )
            if line is None or not goes_on:
                name = (code.text, *(own.get(role, NO_CELL).text for role in APART))
                line = found.setdefault(name, Series(code, [], self._form | own, passing))
            line.entries.append(Entry(key, value, "pct"))
            if fault := fault_of(grid, row, top.row):
                line.sample, line.fault = line.sample._replace(row=row), fault
        return list(found.values())

    def _code(self, row: int) -> Cell:
        codes = self._codes
        return Cell(self._grid.at(row, codes.column), row, codes.column, codes.text)


def _goes_with(kind: str, heading: Cell) -> bool:
    """Other elements are kept with the copper, and gross and tare are checked against the mass."""
    said = meaning(heading.text)
    if kind == SPECTRO:
        return said.role == "content" and not is_copper(said)
    return said.role in ("gross", "tare") and bool(said.unit)


def _is_later_burn(fields: dict[str, Cell]) -> bool:
    return re.fullmatch(r"[2-9]|1\d", fields.get("burn", NO_CELL).text) is not None
