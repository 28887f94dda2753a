"""What a file leaves open, the answers to it, and reading numbers under those answers."""

import math
import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import chain

from beltlab.lab_reader.cells import Cell, Table, is_numeric
from beltlab.lab_reader.grids import Typed, letters
from beltlab.lab_reader.results import Problem, Question, Rejected, Sheet, Unclear
from beltlab.lab_reader.words import meaning
from estimators.errors import BadInput
from estimators.files.decimals import AmbiguousNumber, NumberReader, beyond_doubt

OPTIONS: dict[str, dict[str, str]] = {
    "values": {
        "passing": "Percent passing each sieve",
        "retained": "Mass retained on each sieve",
        "retained_pct": "Percent retained on each sieve",
        "upper_edge": "Mass of each class, beside its upper edge: it passed that sieve",
        "cumulative": "Mass retained on each sieve and all coarser ones",
        "cumulative_pct": "Percent retained on each sieve and all coarser ones",
    },
    "size_unit": {
        "mm": "Millimetres",
        "um": "Micrometres",
        "mesh": "US mesh numbers",
        "in": "Inches",
    },
    "unit": {
        **{"g": "Grams", "kg": "Kilograms", "t": "Tonnes", "lb": "Pounds"},
        **{"pct": "Percent", "ppm": "ppm, or mg/kg", "ppb": "ppb"},
    },
    "decimal": {"point": "1.234 is a little over one", "comma": "1,234 is a little over one"},
    "dates": {"dmy": "The day comes first", "mdy": "The month comes first"},
    "time": {"tested": "The time of the test", "sampled": "The time of sampling"},
    "alike": {"different": "Different samples", "same": "One sample, spelt in two ways"},
}
FREE = ("sample", "sheet", "copper", "stream", "leave_out")
"""Answers that are a code, a name or a list of rows."""
BY_PLACE = ("cell", "label", "clock", "changed")
"""Answers whose key goes on, after a colon, with the cell, row or code that they are about."""
_TELLING = re.compile(r"0[.,]\d+|[\d.]+,\d\d?|[\d,]+,\d{3}\.\d+")
"""Numbers that show a sheet's decimal mark wherever they stand, being no date and no code."""


def check_answers(answers: Mapping[str, str]) -> None:
    for key, value in answers.items():
        if key in OPTIONS and value not in OPTIONS[key]:
            raise BadInput(f"'{key}' cannot be '{value}'. Choose from {', '.join(OPTIONS[key])}.")
        if key not in (*OPTIONS, *FREE) and not (":" in key and key.split(":")[0] in BY_PLACE):
            raise BadInput(f"There is no answer '{key}'. There are {', '.join([*OPTIONS, *FREE])}.")
    if not re.fullmatch(r"all|[\d, ]*", answers.get("leave_out", "")):
        raise BadInput("leave_out takes 'all' or row numbers, such as 7,9.")


def parse_answers(pairs: Iterable[str]) -> dict[str, str]:
    answers = {}
    for pair in pairs:
        key, equals, value = (part.strip() for part in pair.partition("="))
        if not equals:
            raise BadInput(f"'{pair}' is no answer. Write it like values=passing.")
        answers[key] = value
    check_answers(answers)
    return answers


def rows_to_leave_out(answers: Mapping[str, str]) -> set[str]:
    """Row numbers as text, or 'all'."""
    return set(re.findall(r"all|\d+", answers.get("leave_out", "")))


class Reader:
    """Reads one table. What the file states outright is never overridden by an answer."""

    def __init__(self, table: Table, answers: Mapping[str, str], sheet: Sheet) -> None:
        self.table, self.answers, self.sheet = table, answers, sheet

    def ask(self, key: str, text: str, options: Iterable[str] = (), evident: str = "") -> str:
        """The answer or, failing that, what is evident; either is shown with the result."""
        known = OPTIONS.get(key, {})
        question = Question(key, text, {o: known.get(o, o) for o in options or known})
        given = self.answers.get(key, "")
        answer = given if given in question.options else evident
        if not answer:
            raise Unclear(question)
        self.sheet.assumed.setdefault(key, (question, answer))
        return answer

    def note(self, text: str) -> None:
        if text not in self.sheet.notes and len(self.sheet.notes) < 20:
            self.sheet.notes.append(text)

    def problem(self, cell: Cell, message: str, blocks: bool = True) -> Problem:
        place = f"{letters(cell.column)}{cell.row}"
        return Problem(cell.row, cell.column_name, message, self.table.grid.name, place, blocks)

    def at(self, cell: Cell) -> "_Blame":
        """A context that turns a complaint into a problem that names the cell."""
        return _Blame(self, cell)

    def number(self, text: str, at_most: float = math.inf) -> float:
        try:
            is_exact = isinstance(text, Typed) and text[-1].isdigit()
            return float(text) if is_exact else self._numbers.read(text, at_most)
        except AmbiguousNumber as error:
            mark = self.ask("decimal", str(error))
            return error.readings["." if mark == "point" else ","]

    def amount(self, text: str, at_most: float = math.inf) -> tuple[float, str]:
        """The number, and the unit that follows it in the cell, if any."""
        if text[-1:].isdigit() or not (found := re.fullmatch(r"(.*\d[.,]?)\s*(\D+)", text)):
            return self.number(text, at_most), ""
        if meaning(found[2].lower()).role != "unit only":
            raise BadInput(f"'{text}' is no number.")
        return self.number(type(text)(found[1]), at_most), meaning(found[2].lower()).unit

    def amount_at(self, cell: Cell, at_most: float = math.inf) -> tuple[float, str]:
        """As `amount`, with a problem that names the cell."""
        if (value := beyond_doubt(cell.text)) is not None:
            return value, ""
        with self.at(cell) as text:
            return self.amount(text, at_most)

    def stated_unit(self, units: Iterable[str]) -> str:
        """The one that a title such as 'All values in %' names."""
        remarks = [text for text in self.table.title if not re.search(r"\d", text)]
        named = {meaning(text).unit for text in remarks if meaning(text).role != "ignore"}
        found = named & set(units)
        return found.pop() if len(found) == 1 else ""

    @cached_property
    def rows_to_leave_out(self) -> set[str]:
        return rows_to_leave_out(self.answers)

    @cached_property
    def _numbers(self) -> NumberReader:
        table = self.table
        keys = (entry.key.text for line in table.series for entry in line.entries)
        cells = chain(keys, (text for line in table.series for text in line.texts))
        around = [] if table.is_plain and table.grid.by_commas else table.grid.rows[:500]
        others = (t for row in around for t in row if _TELLING.fullmatch(t))
        texts = (
            re.sub(r"^[<>]\s*|\s*[^\d]+$", "", text)
            for text in chain(cells, others)
            if not isinstance(text, Typed) and len(text) < 50 and is_numeric(text)
        )
        return NumberReader(texts, table.grid.by_commas)


class _Blame:
    """Entered for every cell, for which `contextlib.contextmanager` is too slow."""

    __slots__ = ("_cell", "_reader")

    def __init__(self, reader: Reader, cell: Cell) -> None:
        self._reader, self._cell = reader, cell

    def __enter__(self) -> str:
        return self._cell.text

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if kind and isinstance(error, BadInput) and not isinstance(error, Unclear | Rejected):
            raise Rejected([self._reader.problem(self._cell, str(error))]) from None
