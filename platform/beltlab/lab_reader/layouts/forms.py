"""What a form says around its table: 'Sample: A1', 'Dry mass | 10000 | g'."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass

from beltlab.lab_reader.cells import FIELDS, Cell, is_numeric
from beltlab.lab_reader.grids import Grid
from beltlab.lab_reader.vocabulary import SURE
from beltlab.lab_reader.words import Meaning, meaning, plain

_SYMBOLS = {"m 1": "mass", "m 2": "washed"}
"""As EN 933-1 names the dry masses before and after washing."""


@dataclass(frozen=True)
class Statement:
    label: Cell
    meaning: Meaning
    role: str
    values: list[Cell]
    """Several, if samples stand side by side."""

    def for_column(self, column: int) -> Cell:
        after = bisect_right(self.values, column, key=lambda cell: cell.column)
        return self.values[max(after - 1, 0)]


def role_of_label(text: str) -> str:
    found, words = meaning(text), plain(text)
    if found.role in ("", "mass", "net", "unit only") and re.match(r"M ?[12]\b", text):
        return _SYMBOLS[words[:3]]
    if found.role in ("mass", "net") or (found.role == "size" and found.unit in ("g", "kg")):
        washed = re.search(r"\bm 2\b", words)
        return "washed" if washed else "" if found.basis == "wet" or found.unit == "pct" else "mass"
    if found.role == "retained" and re.search(r"\b(total|sum|summe|somme|suma)\b", words):
        return "total"
    return found.role if found.role in (*FIELDS, "sample") and found.role != "burn" else ""


def statements(grid: Grid, rows: Iterable[int], left: int = 0) -> list[Statement]:
    """Those in the rows, from the column `left` on."""
    found, spanned = [], set(rows)
    for row in sorted(spanned):
        cells = [
            Cell(text, row, column)
            for column, text in enumerate(grid.rows[row])
            if text and column >= left
        ]
        for index, cell in enumerate(cells):
            for label, inline in _pairs(cell.text):
                if not (role := role_of_label(label)):
                    continue
                rest = map(cells.__getitem__, range(index + 1, len(cells)))
                values = [cell._replace(text=inline)] if inline else _following(rest)
                below = grid.at(row + 1, cell.column) if row + 1 in spanned else ""
                if not values and below and not _is_label(below):
                    values = [Cell(below, row + 1, cell.column)]
                if role in ("mass", "washed", "washed_out", "total"):
                    values = _with_unit(grid, [v for v in values if is_numeric(v.text)], row)
                if values:
                    named = [value._replace(heading=label) for value in values]
                    found.append(Statement(cell._replace(text=label), meaning(label), role, named))
    return found


def _pairs(text: str) -> list[tuple[str, str]]:
    """The labels in a cell, each with the value that shares the cell, if any."""
    if is_numeric(text) or len(text) > 300:
        return []
    if re.search(r"[^\d\s] ?[:=]|\d ?[:=] ", text):
        parts = re.split(r"\s{2,}(?=[^:]+:)|[;,|] +(?=[^:]+:)| [-\u2013] (?=[^:]+:)", text)
        pairs = [re.split(r"(?<=\D)[:=]|[:=](?= |$)", part, maxsplit=1) for part in parts]
        return [(pair[0].strip(), pair[1].strip()) for pair in pairs if len(pair) == 2]
    if not role_of_label(text) or meaning(text).role == "size":
        # 'Probe-Nr. B2' or 'Sieve analysis, sample A1': the code is the last word, with a digit.
        *before, code = text.split()
        for start in range(max(len(before) - 3, 0), len(before)):
            found = meaning(label := " ".join(before[start:]))
            if found.role == "sample" and found.rank < SURE and re.search(r"\d", code):
                return [(label, code)]
    return [(text, "")]


def _is_label(text: str) -> bool:
    return text.endswith(":") or bool(role_of_label(text) and not re.fullmatch(r"M\d", text))


def _following(cells: Iterable[Cell]) -> list[Cell]:
    """Up to the next label."""
    values: list[Cell] = []
    for cell in cells:
        if _is_label(cell.text) and cell.text != ":" and not is_numeric(cell.text):
            break
        if cell.text not in (":", "=") and (not values or meaning(cell.text).role != "unit only"):
            values.append(
                cell._replace(text=cell.text[1:].strip()) if cell.text[0] == ":" else cell
            )
    return values


def _with_unit(grid: Grid, values: list[Cell], row: int) -> list[Cell]:
    """A lone value takes the unit that stands beside it in the label's row."""
    if len(values) != 1 or not values[0].text[-1].isdigit():
        return values
    text, column = values[0].text, values[0].column
    beside = (grid.at(row, column + 1), grid.at(row, column - 1))
    unit = next((t.strip("[]()") for t in beside if meaning(t).role == "unit only"), "")
    return [values[0]._replace(text=type(text)(f"{text} {unit}".strip()))]


def fields_for(found: list[Statement], column: int | None = None) -> dict[str, Cell]:
    """For one column of samples that stand side by side or, without one, for the whole form."""
    fields = {}
    # The surest label wins: a dry mass over any other, and the one nearest to the table.
    for said in sorted(found, key=lambda s: (-s.meaning.rank, s.meaning.basis == "dry")):
        beyond = column is not None and said.label.column > column
        if not (beyond and said.role in fields):
            fields[said.role] = said.values[0] if column is None else said.for_column(column)
    return fields
