"""Which of a table's rows are results, and which are remarks, totals or limits."""

import re
from collections.abc import Iterator

from beltlab.lab_reader.answers import question
from beltlab.lab_reader.language import summaries
from beltlab.lab_reader.language.sizes import size_label
from beltlab.lab_reader.language.values import is_value
from beltlab.lab_reader.language.words import meaning
from beltlab.lab_reader.mapping import VALUE_ROLES, Role, Table
from beltlab.lab_reader.results import Unclear
from beltlab.lab_reader.views import View

NAMING_ROLES = (Role.SAMPLE, Role.SIZE, Role.ELEMENT, Role.UNIT, Role.BURN, Role.LABEL)
"""`Table.row_words` are looked for in these columns."""
_AFTER_A_SUMMARY = re.compile(r"std|s|n|r", re.IGNORECASE)
_OTHER_SEPARATOR = re.compile(r"[;,|\t]\d|^\S*\d\S* +[\d.,]+$")
"""A row that was typed with the wrong separator is one cell, but no remark."""


def result_rows(block: Table, view: View) -> Iterator[int]:
    sorter = _RowSorter(block, view)
    assert block.last_row is not None
    for row in range(block.first_row, block.last_row + 1):
        if row not in block.header_rows and sorter.is_result(row):
            yield row


class _RowSorter:
    """Is asked about a block's rows from the top down."""

    def __init__(self, block: Table, view: View) -> None:
        self._block = block
        self._view = view
        self._naming = block.columns_with(*NAMING_ROLES)
        self._value_columns = [column.number for column in block.columns_with(*VALUE_ROLES)]
        self._size_columns = [column.number for column in block.columns_with(Role.SIZE)]
        self._has_had_summary = False
        self._ordinary_texts: set[str] = set()
        """Codes and sizes come again and again, and need only one look."""

    def is_result(self, row: int) -> bool:
        if self._is_remark(row):
            return False
        for column in self._naming:
            text = self._view.at(row, column.number)
            if text in self._ordinary_texts:
                continue
            use = self._block.row_words.get(text)
            if use == "skip":
                return False
            if use or not text or column.role in (Role.ELEMENT, Role.UNIT):
                continue
            if self._is_summary(text, column.role, row):
                self._has_had_summary = True
                return False
            if column.role == Role.LABEL and summaries.whose_mean(text) is None:
                asked = f"What are the rows that say '{text}'?"
                raise Unclear(question(f"row:{text}", asked, among=("result", "skip")))
            if text[-1].isdigit():
                self._ordinary_texts.add(text)
        return True

    def _is_remark(self, row: int) -> bool:
        if self._view.at(row, self._value_columns[0]).replace(".", "").isdigit():
            return False
        texts = [self._view.at(row, column) for column in self._value_columns]
        cells = self._view.row(row)
        filled = sum(map(bool, cells))
        if filled == 0:
            return True
        if self._block.strict:
            stands_apart = len(cells) == 1 or not any(self._view.row(row - 1))
            return filled == 1 and stands_apart and not _OTHER_SEPARATOR.search("".join(cells))
        if any(map(is_value, texts)):
            return False
        if self._size_columns:
            size = self._view.at(row, self._size_columns[0])
            # Below another header, the sizes or the values may mean something else.
            is_a_header = any(texts) and meaning(size).topic == "size" and len(set(cells)) > 1
            return not (size_label(size) or is_a_header)
        # A title that is merged over the table says the same in each cell.
        if len(set(cells) - {""}) == 1:
            return True
        return not any(texts) and not any(self._view.at(row, c.number) for c in self._naming)

    def _is_summary(self, text: str, role: Role, row: int) -> bool:
        if summaries.is_statistic(text):
            return True
        if summaries.whose_mean(text) == "":
            return role in (Role.SAMPLE, Role.SIZE)  # Otherwise it is one sample's own mean.
        if self._has_had_summary and _AFTER_A_SUMMARY.fullmatch(text):
            return not self._block.strict or role != Role.SAMPLE
        if not summaries.is_limit_or_extreme(text):
            return False
        if self._block.strict and role == Role.SAMPLE:
            return self._has_had_summary or self._repeats_a_value(row)
        return True

    def _repeats_a_value(self, row: int) -> bool:
        """Tell a real maximum from a sample that is called Max."""
        column = self._value_columns[0]
        earlier = [self._view.at(above, column) for above in range(self._block.first_row, row)]
        return len(earlier) > 1 and self._view.at(row, column) in earlier
