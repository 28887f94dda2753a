"""A table in the making: its header and rows, and the roles that have been guessed so far."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from msgspec.structs import replace

from beltlab.lab_reader.answers import OPTIONS
from beltlab.lab_reader.grids import letters
from beltlab.lab_reader.language.forms import titles_above
from beltlab.lab_reader.language.values import is_value, says_below_limit
from beltlab.lab_reader.language.words import Meaning, meaning
from beltlab.lab_reader.mapping import VALUE_ROLES, Column, Role, Table
from beltlab.lab_reader.views import View

SAMPLED_ROWS = 80


class Doubt(NamedTuple):
    text: str
    key: str = ""
    """Of the answer that settles it."""


@dataclass
class Draft:
    view: View
    table: Table
    rows: list[int]
    """Those that seem to be results."""
    is_named: bool = True
    """Words say what kind of table it is, and not only the look of its numbers."""
    code_evidence: int = 0
    """From 0 for no code, to 3 for a column that plainly holds several."""
    skipped_rows: list[int] = field(default_factory=list)
    first_column: int = 1
    """Of its values."""
    doubts: list[Doubt] = field(default_factory=list)

    def set(self, **fields: Any) -> None:
        self.table = replace(self.table, **fields)

    def assume(self, key: str, value: str, text: str) -> None:
        self.set(**{key: value}, assumed=(*self.table.assumed, key))
        words = OPTIONS[key][value].lower()
        self.doubt(f"{text} Assumed: {words} ({key}={value}).", key)

    def doubt(self, text: str, key: str = "") -> None:
        self.doubts.append(Doubt(text, key))

    def give(self, column: int, role: Role, unit: str = "") -> None:
        self.set(columns=(*self.table.columns, Column(column, role, unit)))

    def skip(self, column: int, text: str) -> None:
        self.set(row_words={**self.table.row_words, text: "skip"})
        self.skipped_rows += [row for row in self.rows if self.view.at(row, column) == text]
        self.rows = [row for row in self.rows if self.view.at(row, column) != text]

    @cached_property
    def width(self) -> int:
        rows = [*self.table.header_rows, *self.rows[:SAMPLED_ROWS]]
        return max((len(self.view.row(row)) for row in rows), default=0)

    @property
    def free_columns(self) -> list[int]:
        taken = {column.number for column in self.table.columns}
        return [column for column in range(1, self.width + 1) if column not in taken]

    @property
    def value_columns(self) -> list[int]:
        return [column.number for column in self.table.columns_with(*VALUE_ROLES)]

    def texts(self, column: int) -> list[str]:
        texts = [self.view.at(row, column) for row in self.rows[:SAMPLED_ROWS]]
        return [text for text in texts if text]

    def holds_values(self, column: int) -> bool:
        texts = self.texts(column)
        values = [text for text in texts if is_value(text) or says_below_limit(text)]
        return bool(values) and 2 * len(values) >= len(texts)

    def heading(self, column: int) -> str:
        """Join its texts. One that is written once over several columns belongs to each."""
        parts = []
        header_rows = self.table.header_rows
        for index, row in enumerate(header_rows):
            lower_rows = header_rows[index + 1 :]
            left = column
            while not self.view.at(row, left) and any(self.view.at(r, left) for r in lower_rows):
                left -= 1
            text = self.view.at(row, left)
            if left == column or meaning(text).topic != "sample":
                parts.append(text)
        return " ".join(dict.fromkeys(filter(None, parts)))

    def said(self, column: int) -> Meaning:
        parts = [meaning(self.view.at(row, column)) for row in self.table.header_rows]
        whole = meaning(self.heading(column))
        if whole.topic and not any(part.topic == "sample" for part in parts[-1:]):
            return whole
        return next(
            (part for part in reversed(parts) if part.topic and part.topic != "unit only"), whole
        )

    def name(self, column: int) -> str:
        place = f"row {column}" if self.view.is_across else f"column {letters(column - 1)}"
        heading = self.heading(column)[:40]
        return f"{place} ('{heading}')" if heading else place

    @property
    def titles(self) -> list[Meaning]:
        if self.view.is_across:
            top = min((column.number for column in self.table.columns), default=self.first_column)
        else:
            top = min((*self.table.header_rows, self.table.first_row))
        return titles_above(self.view.grid, top)
