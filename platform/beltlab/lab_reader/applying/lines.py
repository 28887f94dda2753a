"""A table's rows of results, each cell with its role. Nothing is taken for a number yet."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from beltlab.lab_reader.applying.form_cells import FormCells
from beltlab.lab_reader.applying.locating import Placed
from beltlab.lab_reader.applying.rows import result_rows
from beltlab.lab_reader.language.dates import is_clock, written_to_s
from beltlab.lab_reader.language.sizes import size_label
from beltlab.lab_reader.language.summaries import is_summary, whose_mean
from beltlab.lab_reader.mapping import VALUE_ROLES, Column, Role, Table
from beltlab.lab_reader.views import NO_CELL, Cell, View

NO_FACTS = (*VALUE_ROLES, Role.IGNORE, Role.OTHER_ELEMENT)
CIRCUMSTANCES = {Role.SAMPLED, Role.STARTS, Role.ENDS, Role.TEST}
"""A row that has none of these goes on with the test before it, if its code is the same."""


class Value(NamedTuple):
    role: Role
    cell: Cell
    key: Cell
    """Its sieve, or the name of its element."""


@dataclass(slots=True)
class Line:
    code: Cell
    values: list[Value]
    facts: dict[Role, Cell]
    """What else is said of it, in its own row or in the form around it."""
    is_mean: bool
    overflows: bool
    """It has more cells than the header, so some may stand in the wrong column."""
    texts: Sequence[str]
    other_elements: list[Column]
    """There may be millions of their cells, so these stay in the row's `texts`."""


class _Section(NamedTuple):
    """Rows between which no header and no form's code stands."""

    block: Table
    rows: list[int]


def lines_of(placed: Placed, skipped_rows: Collection[int]) -> list[Line]:
    form_cells = FormCells(placed)
    code_rows = {cell.row for cell in form_cells.found.get(Role.SAMPLE, ())}
    breaks = code_rows & form_cells.label_rows
    sections = []
    for block in placed.blocks:
        previous = None
        for row in result_rows(block, placed.view):
            if row in form_cells.label_rows or row in skipped_rows:
                continue
            if previous is None or not breaks.isdisjoint(range(previous, row)):
                sections.append(_Section(block, []))
            sections[-1].rows.append(row)
            previous = row
    if not sections:
        return []

    lines: list[Line] = []
    forms = form_cells.for_sections([section.rows for section in sections])
    for section, form in zip(sections, forms, strict=True):
        maker = _LineMaker(section.block, placed.view, form)
        for row in section.rows:
            lines.append(maker.line_at(row, lines[-1] if lines else None))
    return lines


class _LineMaker:
    def __init__(self, block: Table, view: View, form: dict[Role, Cell]) -> None:
        self._block = block
        self._view = view
        self._form = {role: cell for role, cell in form.items() if cell.text}
        self._values = [(column, column.name) for column in block.columns_with(*VALUE_ROLES)]
        self._facts = [(each, each.name) for each in block.columns if each.role not in NO_FACTS]
        self._roles_of_one_row = {Role.QUALIFIER, Role.BURN, Role.LABEL}
        if not block.columns_with(Role.SIZE):
            self._roles_of_one_row.add(Role.STATUS)
        self._last_code: Cell | None = None
        self._looked_until = block.first_row
        self._other_elements = block.columns_with(Role.OTHER_ELEMENT)
        self._after_header = block.columns[-1].number + 1
        header_width = max((len(view.row(row)) for row in block.header_rows), default=0)
        self._may_split_numbers = view.grid.by_commas and header_width == self._after_header - 1

    def line_at(self, row: int, previous: Line | None) -> Line:
        facts = self._facts_at(row)
        code = facts.pop(Role.SAMPLE, NO_CELL)
        key = facts.pop(Role.SIZE, None) or facts.pop(Role.ELEMENT, None)
        if key and not key.text:
            key = self._pan_beside(key) or key
        facts = {role: cell for role, cell in facts.items() if cell.text}
        names = [facts[role].text for role in (Role.BURN, Role.LABEL) if role in facts]
        is_mean = any(whose_mean(name) is not None for name in names)

        owner = whose_mean(code.text)
        if owner:
            code = code._replace(text=owner)
            is_mean = True
        if not code.text and self._block.codes_carry_down:
            code = self._code_above(row) or code
        if previous and previous.facts and code.row and code.text == previous.code.text:
            facts = self._carried_down(previous, code, facts) | facts
        if self._form:
            facts = self._form | facts
            form_code = facts.pop(Role.SAMPLE, code)
            code = code if code.text else form_code

        values = self._values_at(row, key)
        texts = self._view.rows[row]
        return Line(code, values, facts, is_mean, self._overflows(row), texts, self._other_elements)

    def _carried_down(self, previous: Line, code: Cell, own: dict[Role, Cell]) -> dict[Role, Cell]:
        """What holds for a whole test is often written only in its first row."""
        if code == previous.code:
            roles = previous.facts.keys() - self._roles_of_one_row
        elif own.keys().isdisjoint(CIRCUMSTANCES):
            roles = previous.facts.keys() & CIRCUMSTANCES
        else:
            return {}
        return {role: previous.facts[role] for role in roles}

    def _pan_beside(self, size: Cell) -> Cell | None:
        """The pan has no opening, so a form names it in the column of the sieves' numbers."""
        for column in (size.column - 1, size.column + 1):
            text = self._view.grid.at(size.row, column)
            label = size_label(text)
            if label and label.is_pan and len(text) > 1:
                return size._replace(text=text)
        return None

    def _code_above(self, row: int) -> Cell | None:
        """Find the last code, which may stand in a row that is no result."""
        for above in range(self._looked_until, row):
            code = self._facts_at(above).get(Role.SAMPLE, NO_CELL)
            if code.text and not is_summary(code.text):
                self._last_code = code
        self._looked_until = row
        return self._last_code

    def _facts_at(self, row: int) -> dict[Role, Cell]:
        facts: dict[Role, Cell] = {}
        for column, name in self._facts:
            cell = self._view.cell(row, column.number, name, column.unit)
            earlier = facts.get(column.role)
            facts[column.role] = _joined(earlier, cell, column.role) if earlier else cell
        return facts

    def _values_at(self, row: int, key_of_row: Cell | None) -> list[Value]:
        values = []
        for column, name in self._values:
            cell = self._view.cell(row, column.number, name, column.unit)
            if self._block.size_row:
                key = self._view.cell(self._block.size_row, column.number)
            elif key_of_row and column.role not in (Role.COPPER, Role.CUO, Role.CU2O):
                key = key_of_row
            else:
                key = Cell(name, cell.row, cell.column)
            values.append(Value(column.role, cell, key))
        return values

    def _overflows(self, row: int) -> bool:
        if self._view.is_across or len(self._view.rows[row]) < self._after_header:
            return False
        beyond = self._view.at(row, self._after_header)
        return bool(beyond) and (
            self._block.strict or (self._may_split_numbers and beyond.isdigit())
        )


def _joined(first: Cell, second: Cell, role: Role) -> Cell:
    """Make one cell of two with the same role: a day and its time, or the parts of a code."""
    if not (first.text and second.text):
        return first if first.text else second
    if role == Role.SAMPLE:
        return first._replace(text=f"{first.text} {second.text}")
    day, other = (second, first) if is_clock(first.text) else (first, second)
    if is_clock(other.text) and not written_to_s(day.text):
        return day._replace(text=f"{day.text} {other.text}")
    is_more_exact = written_to_s(other.text) and not is_clock(other.text)
    return other if is_more_exact else day
