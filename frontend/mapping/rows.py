"""What a table makes of one of its rows, and changing that. A use is one of `ROW_LABELS`."""

from contextlib import suppress

from msgspec.structs import replace

from beltlab.lab_reader.applying.rows import NAMING_ROLES, result_rows
from beltlab.lab_reader.mapping import VALUE_ROLES, Role, Table
from beltlab.lab_reader.results import Unclear
from beltlab.lab_reader.views import View

ROWS_OF_CONTEXT = 40
"""Whether a row is a summary depends on those above it."""


def use_of_row(table: Table, view: View, row: int) -> str:
    if row in table.header_rows:
        return "sizes" if row == table.size_row else "heading"
    if table.last_row and row > table.last_row:
        return "end"
    if row < table.first_row:
        return "skip"
    said = table.row_words.get(_word_of(table, view, row))
    if said == "skip" or not _is_result(table, view, row):
        return "skip"
    return "pan" if said == "pan" else "result"


def _is_result(table: Table, view: View, row: int) -> bool:
    if not table.columns_with(*VALUE_ROLES):
        return any(view.row(row))
    above = replace(table, first_row=max(table.first_row, row - ROWS_OF_CONTEXT), last_row=row)
    with suppress(Unclear):
        return row in result_rows(above, view)
    return True


def with_row(table: Table, view: View, row: int, use: str) -> Table:
    """Make a row what was chosen for it."""
    if use == use_of_row(table, view, row):
        return table
    was_heading = row in table.header_rows
    header_rows = set(table.header_rows) - {row}
    size_row = None if table.size_row == row else table.size_row
    first_row = table.first_row
    last_row = table.last_row
    row_words = dict(table.row_words)
    word = _word_of(table, view, row)

    if use in ("heading", "sizes"):
        if row > first_row and not view.is_across:
            header_rows = set()  # What was taken for the header was a title.
            size_row = None
        header_rows.add(row)
        size_row = row if use == "sizes" else size_row
        first_row = max(first_row, row + 1) if row <= first_row or not view.is_across else first_row
    elif use == "end":
        last_row = max(row - 1, first_row)
    elif use == "skip" and not was_heading and word and not (row == first_row and word.isdigit()):
        row_words[word] = "skip"
    elif use == "skip" and row == first_row:
        first_row += 1
    elif use != "skip":
        first_row = min(first_row, row)
        last_row = None if last_row and row > last_row else last_row
        if use == "pan":
            sizes = table.columns_with(Role.SIZE)
            row_words[view.at(row, sizes[0].number) if sizes else word] = "pan"
        elif word and table.first_row <= row <= (table.last_row or row) and not was_heading:
            row_words[word] = "result"
    return replace(
        table,
        header_rows=tuple(sorted(header_rows)),
        size_row=size_row,
        first_row=first_row,
        last_row=last_row,
        row_words=row_words,
    )


def _word_of(table: Table, view: View, row: int) -> str:
    """Give the text by which rows of this kind are known. A code comes last."""
    naming = sorted(table.columns_with(*NAMING_ROLES), key=lambda each: each.role == Role.SAMPLE)
    texts = [view.at(row, column.number) for column in naming]
    if not naming and row > table.first_row:
        texts = list(view.row(row))  # Rows may be chosen before columns.
    known = [text for text in texts if text in table.row_words]
    return next(iter(known or filter(None, texts)), "")
