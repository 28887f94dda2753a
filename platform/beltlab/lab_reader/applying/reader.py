"""The reader: a file's cells and a mapping in, results and problems out.

`locating.py` finds the tables, `lines.py` their rows of results, and the lines of each test go to
`sievings.py`, `weighings.py` or `assays.py`. A test with a problem gives no result.
"""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from beltlab.lab_reader.answers import Answers, question, rows_to_leave_out
from beltlab.lab_reader.applying.amounts import Amounts, CellProblem
from beltlab.lab_reader.applying.assays import has_copper, read_assay
from beltlab.lab_reader.applying.circumstances import Circumstances, can_be_one_sample
from beltlab.lab_reader.applying.codes import Codes
from beltlab.lab_reader.applying.leftovers import unread_rows, without_copies
from beltlab.lab_reader.applying.lines import Line, lines_of
from beltlab.lab_reader.applying.locating import Placed, locate
from beltlab.lab_reader.applying.sievings import SievingReader
from beltlab.lab_reader.applying.weighings import read_weighing
from beltlab.lab_reader.collector import only_young_collections
from beltlab.lab_reader.grids import Grid, letters
from beltlab.lab_reader.mapping import (
    ASSAY_ROLES,
    SIEVE_ROLES,
    VALUE_ROLES,
    WEIGHING_ROLES,
    Mapping,
    Role,
    Table,
)
from beltlab.lab_reader.results import Problem, Reading, Sheet, Unclear
from beltlab.lab_reader.views import Cell
from estimators.errors import BadInput

ReadTest = Callable[[Amounts, list[Line]], dict[str, Any]]


class OtherLayout(BadInput):
    def __init__(self) -> None:
        super().__init__("The file does not have the headings of this mapping.")


@dataclass(slots=True)
class _Test:
    fields: dict[str, Any]
    """Of its `Reading`, but for the result."""
    lines: list[Line]


@only_young_collections()
def apply_mapping(mapping: Mapping, grids: list[Grid], answers: Answers) -> Sheet:
    """Read the file. Raises `Unclear` for what neither it nor the mapping says."""
    for table in mapping.tables:
        _check_is_complete(table)
    all_placed = locate(mapping, grids)
    if not all_placed:
        raise OtherLayout
    sheet = Sheet()
    read_rows: dict[str, set[int]] = defaultdict(set)
    for placed in all_placed:
        lines = _lines_in_view(placed, answers, sheet)
        _TableReader(mapping, placed, lines, answers, sheet).read()
        read_rows[placed.view.grid.name].update(_rows_of(placed, lines))

    if len(all_placed) > 1:
        sheet.results = without_copies(sheet.results)
    if len(read_rows) == 1:
        sheet.problems = [replace(problem, sheet="") for problem in sheet.problems]
    sheet.problems.sort(key=lambda problem: (problem.sheet, problem.row or 0))
    sheet.notes += unread_rows(grids, read_rows)
    if not sheet.results and not sheet.problems and not sheet.left_out:
        raise BadInput("There is no result below the header.")
    return sheet


def _check_is_complete(table: Table) -> None:
    if not table.columns_with(*VALUE_ROLES):
        raise BadInput("Say which columns hold the results.")
    if table.columns_with(*SIEVE_ROLES) and not table.has_sizes:
        raise BadInput("Say which column, or which header row, holds the sieve sizes.")
    if table.has_sizes and table.columns_with(*ASSAY_ROLES):
        raise BadInput("A table holds either sieves or contents. Make two tables of it.")
    if table.columns_with(Role.CONTENT) and not table.columns_with(Role.ELEMENT):
        raise BadInput("Say which column names the elements.")
    if len({column.number for column in table.columns}) < len(table.columns):
        raise BadInput("A column can have only one role.")
    for role in (Role.SIZE, Role.ELEMENT, Role.UNIT, Role.STATUS, Role.DRY_MASS):
        if len(table.columns_with(role)) > 1:
            raise BadInput(f"Only one column can be '{role}'.")


def _lines_in_view(placed: Placed, answers: Answers, sheet: Sheet) -> list[Line]:
    """Give the table's lines. Those that the workbook hides count only if the sender says so."""
    grid = placed.view.grid
    hidden_rows = set(grid.hidden_rows)
    if placed.view.is_across:
        hidden_rows = {column + 1 for column in grid.hidden_columns}
    lines = lines_of(placed, skipped_rows=())
    in_view = lines_of(placed, hidden_rows) if hidden_rows else lines
    if len(in_view) == len(lines):
        return lines
    asked = question("hidden", f"The workbook hides {len(lines) - len(in_view)} of its results.")
    if "hidden" not in answers:
        raise Unclear(asked)
    sheet.assumed["hidden"] = (asked, answers["hidden"])
    return lines if answers["hidden"] == "read" else in_view


def _rows_of(placed: Placed, lines: list[Line]) -> set[int]:
    """Collect the rows of the sheet that were used."""
    rows = {value.cell.row for line in lines for value in line.values}
    for line in lines:
        rows.update(cell.row for cell in line.facts.values())
    for block in placed.blocks:
        used = [column.number for column in block.columns if column.role != Role.IGNORE]
        rows.update(used if placed.view.is_across else block.header_rows)
    return rows


class _TableReader:
    """Reads one table of one sheet, and adds what it finds to `sheet`."""

    def __init__(
        self, mapping: Mapping, placed: Placed, lines: list[Line], answers: Answers, sheet: Sheet
    ) -> None:
        self._table = placed.table
        self._sheet_name = placed.view.grid.name
        self._lines = lines
        self._sheet = sheet
        self._leave_out = rows_to_leave_out(answers)
        self._amounts = Amounts(mapping, placed.table, placed.view.grid, lines)
        self._codes = Codes(placed, lines, answers, sheet)
        self._circumstances = Circumstances(mapping, lines)

    def read(self) -> None:
        tests = self._tests()
        if self._table.has_sizes:
            sievings = SievingReader(self._amounts, self._lines)
            for test in tests:
                self._read_test("sieve", sievings.read, test)
        elif not self._table.columns_with(*ASSAY_ROLES):
            for test in tests:
                self._read_test("scale", read_weighing, test)
        elif not self._table.columns_with(*WEIGHING_ROLES):
            with_copper = [test for test in tests if has_copper(self._amounts, test.lines)]
            if len(with_copper) < len(tests):
                count = len(tests) - len(with_copper)
                self._sheet.notes.append(f"Samples that have no copper result: {count}.")
            for test in with_copper:
                self._read_test("spectro", read_assay, test)
        else:
            for test in tests:
                self._read_test("scale", read_weighing, _only(test, WEIGHING_ROLES))
                self._read_test("spectro", read_assay, _only(test, ASSAY_ROLES))

    def _tests(self) -> list[_Test]:
        tests: dict[tuple[Any, ...], _Test] = {}
        codes_with_problems = set()
        rows_so_far: Counter[str] = Counter()
        for line in self._lines:
            code = self._codes.of(line)
            try:
                self._codes.check(code, line)
                fields = self._circumstances.of(line)
            except CellProblem as error:
                if not self._file(error):
                    codes_with_problems.add(code)
                continue
            if self._table.rows_are_tests and not line.is_mean:
                rows_so_far[code] += 1
                fields.setdefault("test", str(rows_so_far[code]))
            elif self._table.rows_are_tests and rows_so_far[code]:
                continue
            # A sample's burns follow each other by minutes, so only a period tells tests apart.
            taken = fields.get("taken")
            until = taken.until if taken else None
            key = (code, fields.get("sampled_on"), fields.get("test"), until, "invalid" in fields)
            test = tests.get(key)
            if test is None:
                tests[key] = _Test({"sample": code, **fields}, [line])
            elif not fields or fields.items() <= test.fields.items():
                test.lines.append(line)
            elif can_be_one_sample(test.fields, fields):
                test.fields = fields | test.fields
                test.lines.append(line)
            elif not self._file(_other_sample(test, line)):
                codes_with_problems.add(code)
        return [test for key, test in tests.items() if key[0] not in codes_with_problems]

    def _read_test(self, kind: str, read: ReadTest, test: _Test) -> None:
        lines = test.lines
        while lines:
            try:
                # A mean beside its repeats is not averaged in again.
                result = read(self._amounts, [line for line in lines if not line.is_mean] or lines)
            except CellProblem as error:
                if not self._file(error) or "all" in self._leave_out:
                    return
                lines = self._without_row(lines, error.cell.row)
                continue
            first = lines[0].values[0].cell
            reading = Reading(kind=kind, row=first.row, **(test.fields | result))
            self._sheet.results.append(reading)
            if "invalid" in result:
                message = f"'{reading.sample}' is kept as an invalid test: {reading.invalid}."
                self._sheet.problems.append(replace(self._problem(first, message), blocks=False))
            return

    def _file(self, error: CellProblem) -> bool:
        """Note the problem, and tell whether the sender has left its row out on purpose."""
        problem = self._problem(error.cell, str(error))
        is_left_out = "all" in self._leave_out or str(problem.row) in self._leave_out
        if is_left_out:
            self._sheet.left_out.append(problem)
        else:
            self._sheet.problems.append(problem)
        return is_left_out

    def _problem(self, cell: Cell, message: str) -> Problem:
        column = cell.heading or letters(cell.column)
        return Problem(cell.row, column, message, self._sheet_name, cell.address)

    def _without_row(self, lines: list[Line], row: int) -> list[Line]:
        """A burn or a curve's point can be done without. A sieve's mass is in every sum."""
        values = [value for line in lines for value in line.values]
        roles = {self._table.values if v.role == Role.SIEVE_VALUE else v.role for v in values}
        is_dispensable = not self._table.has_sizes or roles == {Role.PASSING}
        if not is_dispensable or all(value.cell.row != row for value in values):
            return []
        kept = []
        for line in lines:
            others = [value for value in line.values if value.cell.row != row]
            if others:
                kept.append(replace(line, values=others))
        return kept


def _other_sample(test: _Test, line: Line) -> CellProblem:
    first_row = test.lines[0].values[0].cell.row
    message = f"Row {first_row} gives this code another belt or time. Give each sample its own."
    return CellProblem(line.values[0].cell, message)


def _only(test: _Test, roles: tuple[Role, ...]) -> _Test:
    """Take one kind of test from a table that has two. A row need not have both."""
    lines = []
    for line in test.lines:
        values = [value for value in line.values if value.role in roles]
        if any(value.cell.text for value in values):
            lines.append(replace(line, values=values))
    return _Test(test.fields, lines)
