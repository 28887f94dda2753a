"""Tables with a row for each sieve, element or mass: forms, samples side by side, and lists."""

from collections.abc import Iterator
from dataclasses import replace

from beltlab.lab_reader.cells import (
    FIELDS,
    MEASURES,
    NO_CELL,
    SCALE,
    SIEVE,
    Cell,
    Entry,
    Series,
    Table,
    is_numeric,
)
from beltlab.lab_reader.grids import Grid
from beltlab.lab_reader.layouts import down_columns
from beltlab.lab_reader.layouts.down_columns import Column
from beltlab.lab_reader.layouts.down_extent import extent
from beltlab.lab_reader.layouts.down_start import Start, starts_in
from beltlab.lab_reader.layouts.forms import Statement, fields_for, role_of_label, statements
from beltlab.lab_reader.layouts.rows import cells_of, fault_of, sign_column, unit_beside, value_at
from beltlab.lab_reader.summaries import is_numbered, is_summary, whose_mean
from beltlab.lab_reader.words import Meaning, meaning

APART = ("sampled", "date", "test", "burn")
"""Rows of one sample that differ in one of these belong to different lines."""


def find_down(grid: Grid, row: int, floor: int, kinds: tuple[str, ...]) -> list[Table]:
    """The tables whose first sieve, element or mass stands in this row."""
    return [table for start in starts_in(grid, row, floor, kinds) if (table := _table(start))]


def _table(start: Start) -> Table | None:
    grid, header = start.grid, down_columns.header_rows(start)
    columns = down_columns.columns_of(start, header)
    codes = down_columns.column_of_codes(start, columns)
    columns = [column for column in columns if column is not codes]
    rows, footer = extent(start, is_list=codes is not None)
    is_last = footer.stop == len(grid.rows)
    if start.kind == SCALE or meaning(grid.at(start.header, start.key)).role in ("sample", *FIELDS):
        header = []  # It is also a line of the form.
    # A sample that is named below the table may be the next table's.
    said = [s for s in statements(grid, footer) if is_last or s.role != "sample"]
    said += statements(
        grid,
        (
            row
            for row in range(start.floor, start.header if codes else start.first)
            if row not in header
        ),
    )
    values = down_columns.value_columns(start, columns, rows, codes is not None, said)
    if not values or not _stands_alone(start, values, said):
        return None

    if not codes:
        # A form may also have its masses in a box beside the table.
        said += statements(grid, rows[:100], left=max(column.index for column in values) + 1)
    fields = down_columns.field_columns(columns, values, codes is not None)
    values = [column for column in values if column.top not in fields.values()]
    tops = (
        grid.at(row, c)
        for row in header
        for c in range(start.key, start.key + 1 + start.has_two_edges)
    )
    key_heading = " ".join(dict.fromkeys(filter(None, tops)))
    series: list[Series] = []
    for column, form in zip(values, down_columns.forms_for(start, values, said), strict=True):
        series += _Lines(start, column, codes, fields, key_heading).read(rows, form)
    cells = (
        Cell(text, row, column) for row in header for column, text in enumerate(grid.rows[row])
    )
    known = [cell for cell in cells if meaning(cell.text).role not in ("", "content")]
    around = [*grid.rows[start.floor : start.header], [grid.at(start.header, start.key)]]
    around += [grid.rows[row] for row in footer[:5] if is_last]
    totals = [s.label.row for s in said if s.role in ("total", "washed_out")]
    ends_before = footer.stop if is_last else max(rows[-1], *totals, 0) + 1
    return Table(
        start.kind,
        grid,
        ends_before,
        series,
        known,
        [t for r in around for t in r if t],
        key_heading,
    )


def _stands_alone(start: Start, values: list[Column], said: list[Statement]) -> bool:
    """Below a first table, figures on the same sieves may be differences or a chart's."""
    corner = meaning(start.grid.at(start.header, start.key)).role
    headed = corner in ("size", "element", "unit only") or any(c.said.role for c in values)
    named = any(s.role == "sample" for s in said) or all(column.name for column in values)
    return start.floor == 0 or headed or named


class _Lines:
    """Goes down one column of values, and starts a new line for each sample or burn."""

    def __init__(
        self,
        start: Start,
        column: Column,
        codes: Column | None,
        fields: dict[str, Cell],
        key_heading: str,
    ) -> None:
        self._start, self._column = start, column
        self._fields, self._key_heading = fields, key_heading
        self._codes = codes and codes.top
        self._found: dict[tuple[str, ...], Series] = {}
        self._line: Series | None = None

    def read(self, rows: list[int], form: dict[str, Cell]) -> Iterator[Series]:
        start, grid = self._start, self._start.grid
        top, signs = self._column.top, sign_column(grid, start.header, self._column.index)
        for row in rows:
            key = Cell(start.key_in(row), row, start.key, self._key_heading)
            value = value_at(grid, row, top, signs)
            if not start.is_key(row):
                if not self._codes and (stated := statements(grid, [row])):
                    form = self._with_statements(form, stated)
                    continue
                if self._line and (role := role_of_label(key.text)) and is_numeric(value.text):
                    self._line.fields[role] = value._replace(heading=key.text)
                if start.kind != SIEVE or meaning(key.text).role or not is_numeric(value.text):
                    continue
            own = cells_of(grid, row, self._fields)
            if line := self._line_for(key, form, own):
                line.entries.append(Entry(key, value, self._unit(key, value, own)))
                if self._codes and (fault := fault_of(grid, row, start.header)):
                    line.sample, line.fault = line.sample._replace(row=row), fault
        yield from self._found.values()

    def _with_statements(self, form: dict[str, Cell], stated: list[Statement]) -> dict[str, Cell]:
        """A sample's name heads the rows below it. Its total belongs to those above."""
        if "sample" in (fields := fields_for(stated)):
            self._line = None
            return fields
        if self._line is None:
            return form | fields
        self._line.fields |= fields_for(stated, self._column.index)
        return form

    def _line_for(self, key: Cell, form: dict[str, Cell], own: dict[str, Cell]) -> Series | None:
        code, line, top = form.get("sample", NO_CELL), self._line, self._codes
        if top:
            code = Cell(self._start.grid.at(key.row, top.column), key.row, top.column, top.text)
            if not is_numbered(code.text) and (
                whose_mean(code.text) is not None or is_summary(code.text)
            ):
                return None
            # A list may give the code and the date only in a sample's first row.
            if line and not code.text and all(e.key.text != key.text for e in line.entries[:200]):
                code, own = line.sample, {r: c for r, c in line.fields.items() if r in APART} | own
        name = (code.text, *(own[role].text if role in own else "" for role in APART))
        line = self._found.get(name)
        if line and self._start.kind != SIEVE and key.text == line.entries[0].key.text:
            self._found[(*name, str(key.row))], line = line, None  # The next burn begins.
        self._line = self._found[name] = line or Series(code, [], form | own, self._measure(key))
        return self._line

    def _measure(self, key: Cell) -> Meaning:
        """In a list of 'Passing 4 mm' and its like, the key says what the values are."""
        measure, of_key = self._column.measure, meaning(key.text).role
        tells = self._start.kind == SIEVE and of_key in MEASURES and measure.role not in MEASURES
        return replace(measure, role=of_key) if tells else measure

    def _unit(self, key: Cell, value: Cell, own: dict[str, Cell]) -> str:
        if "unit" in own:
            return meaning(own["unit"].text).unit or own["unit"].text
        of_key = meaning(key.text).unit if self._start.kind != SIEVE else ""
        return (
            of_key
            or self._column.measure.unit
            or unit_beside(self._start.grid, key.row, value.column)
        )
