"""Finding out which character separates the cells of a text, and splitting the text at it."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

SEPARATORS = ",;\t|"
SNIFFED_ROWS = 300

_SEPARATING_COMMA = re.compile(r"[^\d\s],\S|\d,[^\d\s]")
"""A comma that is neither a decimal comma nor part of a sentence."""


def split_rows(text: str, separator: str) -> Iterator[list[str]]:
    """Give each row's cells. An unreadable row raises `csv.Error`."""
    return csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)


def guess_separator(text: str) -> str:
    """Find the separator that splits most of the first rows, or a space if none splits any.

    Commas also stand in numbers and titles, so any other separator needs less support.
    """
    rows_by_separator = {separator: _rows_split_by(text, separator) for separator in SEPARATORS}
    comma_rows = rows_by_separator[","]
    # A tie goes to the first of these.
    other = max("\t;|", key=lambda separator: len(rows_by_separator[separator]))
    other_rows = rows_by_separator[other]

    if len(other_rows) > len(comma_rows):
        return other
    if len(other_rows) > len(comma_rows) / 2 and not _mostly_joined_by_commas(other_rows):
        return other
    if comma_rows:
        return ","
    return " "


def _rows_split_by(text: str, separator: str) -> list[list[str]]:
    """List those of the first rows that the separator splits into several cells."""
    rows = []
    # Under a wrong separator, a wide row is one cell that is too long for `csv`.
    with suppress(csv.Error):
        for row in islice(split_rows(text, separator), SNIFFED_ROWS):
            if len(row) > 1:
                rows.append(row)
    return rows


def _mostly_joined_by_commas(rows: list[list[str]]) -> bool:
    joined = 0
    for row in rows:
        if any(_SEPARATING_COMMA.search(cell) for cell in row):
            joined += 1
    return joined > len(rows) / 2
