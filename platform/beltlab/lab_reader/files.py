"""Any lab file, read into results and problems."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from beltlab.frames.codes import CODE_LENGTH, tidy_code
from beltlab.lab_reader.asking import Reader, check_answers
from beltlab.lab_reader.assays import Assays
from beltlab.lab_reader.cells import SCALE, SIEVE, Cell, Series, Table, is_numeric
from beltlab.lab_reader.circumstances import Circumstances
from beltlab.lab_reader.collector import collector_paused
from beltlab.lab_reader.grids import Grid, read_grids
from beltlab.lab_reader.layouts.finding import find_tables, with_pointing
from beltlab.lab_reader.results import Problem, Reading, Rejected, Sheet, UnknownLayout
from beltlab.lab_reader.sievings import Sievings
from beltlab.lab_reader.weighings import read_weighing
from estimators.errors import BadInput

UNNAMED = "Unnamed"
COMPARED = 50
"""How many of a sample's earlier results a result may be a copy of."""
Interpret = Callable[[Reader, list[Series]], dict[str, Any]]


@collector_paused()
def read_lab_file(data: bytes, answers: Mapping[str, str] | None = None) -> Sheet:
    """Raises `Unclear` where the file leaves open what its numbers mean."""
    return read_tables(tables_of(read_grids(data), answers or {}), answers or {})


def read_typed(rows: list[list[str]]) -> Reading:
    """One test that was typed into a form, so that it is held to the same rules as a file."""
    sheet = read_tables(find_tables([Grid("", [[], *rows], by_commas=True)]), {})
    if problems := [problem for problem in sheet.problems if problem.blocks]:
        raise Rejected(problems)
    return sheet.results[0]


@collector_paused()
def tables_of(grids: list[Grid], answers: Mapping[str, str]) -> list[Table]:
    check_answers(answers)
    name = answers.get("sheet")
    if name and not (grids := [grid for grid in grids if grid.name == name]):
        raise BadInput(f"The file has no sheet '{name}'.")
    if not any(any(row) for grid in grids for row in grid.rows):
        raise BadInput("The file is empty.")
    return find_tables([with_pointing(grid, answers) for grid in grids])


@collector_paused()
def read_tables(tables: list[Table], answers: Mapping[str, str]) -> Sheet:
    """A test with a problem gives no result, unless the rows with problems are left out."""
    if not tables:
        raise UnknownLayout
    sheet = Sheet()
    joined = _joined(tables)
    for table in joined:
        reader = Reader(table, answers, sheet)
        interpret: Interpret = read_weighing
        if table.kind != SCALE:
            interpret = Sievings(reader) if table.kind == SIEVE else Assays(reader)
        for known, lines in _tests(reader, len(joined) > 1):
            _read_test(reader, interpret, known, lines)
    sheet.results = _without_copies(sheet.results)
    if len({table.grid.name for table in tables}) == 1:
        sheet.problems = [replace(problem, sheet="") for problem in sheet.problems]
    sheet.problems.sort(key=lambda problem: (problem.sheet, problem.row or 0))
    sheet.notes += _unread(tables)
    if not sheet.results and not sheet.problems:
        raise BadInput("There is no result below the header.")
    return sheet


def _unread(tables: list[Table]) -> list[str]:
    """Summaries and limits, as a rule. If not, the user can see that something is missing."""
    notes = []
    for name, grid in {table.grid.name: table.grid for table in tables}.items():
        lines = [line for table in tables if table.grid.name == name for line in table.series]
        read = {cell.row for line in lines for entry in line.entries for cell in entry[:2]}
        read |= {cell.row for line in lines for cell in line.fields.values()}
        below = range(min(read), len(grid.rows))
        if rows := [r for r in below if r not in read and any(map(is_numeric, grid.rows[r]))]:
            listed = ", ".join(map(str, rows[:25])) + ", \N{HORIZONTAL ELLIPSIS}" * (len(rows) > 25)
            notes.append(f"These rows{name and f' of {name}'} are not taken for results: {listed}.")
    return notes


def _joined(tables: list[Table]) -> list[Table]:
    """A header that is repeated, as on each printed page, starts no new table."""
    joined: dict[tuple[Any, ...], Table] = {}
    for table in tables:
        headings = tuple(cell.text for cell in table.headings)
        titled = any(re.search(r"%|ppm|kg|\bg\b", text) for text in table.title)
        key = (
            table.kind,
            table.grid.name,
            headings,
            table.size_heading,
            titled and tuple(table.title),
        )
        if key in joined:
            joined[key].series += table.series
        else:
            joined[key] = replace(table, series=list(table.series))
    return list(joined.values())


def _tests(reader: Reader, among_others: bool) -> list[tuple[dict[str, Any], list[Series]]]:
    """The lines of each test, with what is known of it besides its result."""
    circumstances, spelling = Circumstances(reader), _spellings(reader)
    tests: dict[tuple[Any, ...], tuple[dict[str, Any], list[Series]]] = {}
    doubtful = set()
    for line in reader.table.series:
        code = (
            tidy_code(line.sample.text)
            if line.sample.row
            else _nameless(reader, line, among_others)
        )
        code = spelling.get(code, code)
        try:
            with reader.at(line.sample):
                if line.fault or not code:
                    raise BadInput(line.fault or "The row names no sample.")
                if len(code) > CODE_LENGTH or "\0" in code:
                    raise BadInput(f"A sample's code may have {CODE_LENGTH} printable characters.")
            known = circumstances.of(line)
        except Rejected as error:
            if not _leave_out(reader, error.problems[0]):
                doubtful.add(code)
            continue
        # A sample's burns follow each other by minutes, so only a scale's times tell tests apart.
        taken = known.get("taken")
        key = (
            code,
            known.get("sampled_on"),
            known.get("test"),
            taken and taken.until,
            "invalid" in known,
        )
        tests.setdefault(key, ({"sample": code, **known}, []))[1].append(line)
    return [test for key, test in tests.items() if key[0] not in doubtful]


def _nameless(reader: Reader, line: Series, among_others: bool) -> str:
    """Rows without codes are one sample's burns only if they are numbered as such."""
    key, value, _ = line.entries[0]
    apart = key.row != value.row and key.column == value.column and "burn" not in line.fields
    apart &= sum(other.measure == line.measure for other in reader.table.series[:9]) > 1
    if among_others and not apart and (name := reader.table.grid.name):
        return name
    if code := tidy_code(reader.answers.get("sample", "")):
        return code
    reader.note("The file names no sample. Give its code with the answer 'sample'.")
    return f"{UNNAMED} {value.row}" if apart else UNNAMED


def _spellings(reader: Reader) -> dict[str, str]:
    """Long names that differ by one missing letter are one sample only if the user says so."""
    codes = dict.fromkeys(tidy_code(line.sample.text) for line in reader.table.series[:2000])
    alike = {
        shorter: code
        for code in codes
        for word in re.finditer(r"[^\W\d_]{9,30}", code[:CODE_LENGTH])
        for index in range(word.start() + 1, word.end() - 1)
        if (shorter := code[:index] + code[index + 1 :]) in codes
    }
    if not alike:
        return {}
    text = "'{}' and '{}' differ by one letter.".format(*next(iter(alike.items())))
    return alike if reader.ask("alike", text, evident="different") == "same" else {}


def _read_test(
    reader: Reader, interpret: Interpret, known: dict[str, Any], lines: list[Series]
) -> None:
    cell = next((entry.value for line in lines for entry in line.entries), lines[0].sample)
    while lines:
        try:
            values = interpret(reader, lines)
        except Rejected as error:
            problem = error.problems[0]
            if not _leave_out(reader, problem) or reader.answers["leave_out"] == "all":
                return
            lines = _without(lines, problem, reader.table.kind)
            continue
        reading = Reading(kind=reader.table.kind, row=cell.row, **(known | values))
        reader.sheet.results.append(reading)
        if "invalid" in values:
            message = f"'{reading.sample}' is kept as an invalid test: {reading.invalid}."
            reader.sheet.problems.append(reader.problem(cell, message, blocks=False))
        return


def _leave_out(reader: Reader, problem: Problem) -> bool:
    """Files the problem as left out on purpose, or as open."""
    wanted = not reader.rows_to_leave_out.isdisjoint(("all", str(problem.row)))
    (reader.sheet.left_out if wanted else reader.sheet.problems).append(problem)
    return wanted


def _without(lines: list[Series], problem: Problem, kind: str) -> list[Series]:
    """A burn or a curve's point can be done without. A sieve's mass cannot: it is in each sum."""

    def is_blamed(cell: Cell) -> bool:
        return cell.row == problem.row

    if kind == SIEVE and any(line.measure.role != "passing" for line in lines):
        return []
    if not any(is_blamed(entry.value) for line in lines for entry in line.entries):
        return []
    kept = [
        replace(line, entries=[e for e in line.entries if not is_blamed(e.value)]) for line in lines
    ]
    return [line for line in kept if line.entries]


def _without_copies(results: list[Reading]) -> list[Reading]:
    """A workbook may repeat its results on a second sheet, for a chart or a summary."""
    seen: dict[tuple[Any, ...], list[Reading]] = defaultdict(list)
    kept = []
    for reading in results:
        earlier = seen[
            reading.sample,
            reading.kind,
            reading.sampled_on,
            reading.test,
            reading.taken,
            reading.invalid,
        ]
        if not any(_agree(reading, other) for other in earlier[-COMPARED:]):
            earlier.append(reading)
            kept.append(reading)
    return kept


def _agree(one: Reading, other: Reading) -> bool:
    """But for rounding."""
    if one.curve and other.curve:
        pairs = zip(one.curve.passing_pct, other.curve.passing_pct, strict=False)
        return one.curve.sieves_mm == other.curve.sieves_mm and all(
            abs(a - b) <= 0.5 for a, b in pairs
        )
    a, b = (r.elements_pct.get("Cu") or r.mass_g or 0 for r in (one, other))
    return abs(a - b) <= 2e-4 * max(a, b)
