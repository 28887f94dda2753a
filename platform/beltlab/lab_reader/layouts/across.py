"""Tables with a row for each sample or burn, and a column for each sieve, element or mass."""

import re
from collections.abc import Iterator
from dataclasses import replace

from beltlab.lab_reader.cells import (
    FIELDS,
    MEASURES,
    NO_CELL,
    SIEVE,
    Cell,
    Series,
    Table,
    is_numeric,
    is_value,
)
from beltlab.lab_reader.grids import Grid
from beltlab.lab_reader.layouts.across_header import Header, header_at
from beltlab.lab_reader.layouts.across_values import Values
from beltlab.lab_reader.layouts.forms import fields_for, role_of_label, statements
from beltlab.lab_reader.layouts.rows import cells_of, fault_of, field_headings, starts_a_table
from beltlab.lab_reader.summaries import continues_a_summary, is_numbered, is_summary, whose_mean
from beltlab.lab_reader.vocabulary import FREE_TEXT
from beltlab.lab_reader.words import meaning, plain

SAMPLED_ROWS = 200
SAMPLED_COLUMNS = 1000
MOST_BURNS = 20


def find_across(grid: Grid, row: int, floor: int) -> list[Table]:
    """The tables whose header is this row."""
    header = header_at(grid, row, floor)
    if header is None or not (rows := list(_body(grid, header))):
        return []
    borrows = any(
        cell.text and cell.text == grid.at(row - 1, cell.column) for cell in header.labels
    )
    form = fields_for(statements(grid, range(floor, row - borrows)))
    lines = list(_Rows(grid, header, rows, form))
    title = [text for above in grid.rows[floor:row] for text in above if text]
    corner = [cell.text for cell in header.labels if meaning(cell.text).role == "size"]
    sizes = " ".join(corner or (t for t in title[-3:] if re.search(r"\b(mm|um)\b", plain(t))))
    known = [cell for cell in header.headings if meaning(cell.text).role]
    return [
        Table(kind, grid, rows[-1] + 1, [s for k, s in lines if k == kind], known, title, sizes)
        for kind in dict.fromkeys(block.kind for block in header.blocks)
    ]


def _body(grid: Grid, header: Header) -> Iterator[int]:
    """The rows down to the next table's header, without empty ones and remarks."""
    keyed, begun = [key.column for key in header.keys], False
    waiting: list[int] = []
    for row in range(header.first_below, len(grid.rows)):
        if not any(cells := grid.rows[row]):
            continue
        texts = [cells[column] for column in keyed if column < len(cells)]
        valued, label = any(map(is_value, texts)), next(text for text in cells if text)
        # A sample's code has a digit far more often than a heading has.
        suspect = not valued or (
            label.replace(" ", "").rstrip(":").isalpha() and _may_be_heading(grid, header, row)
        )
        if cells == grid.rows[header.row] or (suspect and starts_a_table(cells)):
            return
        set_apart = begun and not any(grid.rows[row - 1])
        if valued or any(map(is_numeric, cells[1:])) or (any(texts) and not set_apart):
            yield from (*waiting, row)
            waiting, begun = [], True
        elif _is_code(label) and not set_apart:
            yield row
        elif _is_code(label) or any(texts) or role_of_label(label.split(":")[0]) == "sample":
            waiting.append(row)


def _may_be_heading(grid: Grid, header: Header, row: int) -> bool:
    """Of a row with a value. Among its like, 'Lot | 12' is only a sample called Lot."""
    if header.blocks[0].kind == SIEVE or not any(grid.rows[row - 1]):
        return True
    below = grid.rows[row + 1] if row + 1 < len(grid.rows) else []
    is_stated = any(text.endswith(":") for text in grid.rows[row])
    return is_stated or (any(below) and not any(map(is_value, below)))


def _is_code(text: str) -> bool:
    """As opposed to a remark."""
    remark = len(text.split()) > 2 or re.search(r"^[#*-]|[:.]$|: ", text)
    return not remark and (len(text) < 5 or bool(re.search(r"\d", text)))


def _column_of_codes(grid: Grid, header: Header, rows: list[int]) -> Cell | None:
    """By its heading or, failing that, the first one with words that are no date or unit."""
    filled = {
        cell: [text for row in rows[:SAMPLED_ROWS] if (text := grid.at(row, cell.column))]
        for cell in header.labels[:SAMPLED_COLUMNS]
    }
    named = [cell for cell in filled if meaning(cell.text).role == "sample"]
    if most := max((len(filled[cell]) for cell in named), default=0):
        return min(named, key=lambda cell: (2 * len(filled[cell]) < most, meaning(cell.text).rank))
    if any("reading" in plain(cell.text) for cell in filled):
        return None
    for cell, texts in filled.items():
        role = meaning(cell.text).role
        if cell.column > header.keys[0].column or role in FIELDS or all(map(is_numeric, texts)):
            continue
        words = [text for text in texts if not is_numeric(text) and not _says_how(text)]
        varies = not cell.text or len(set(texts)) > 1 or len(texts) == 1
        if words and varies and role in ("", "size", "unit only", "element", *MEASURES):
            return cell
    has_burns = any(meaning(cell.text).role == "burn" for cell in filled)
    return named[0] if named and not has_burns else None


def _says_how(text: str) -> bool:
    """Whether a row's label says what its values are, and not whose."""
    return meaning(text).role in (*MEASURES, "mass", "burn", "mean", "value") or is_summary(text)


class _Rows:
    """Goes down the rows, minding whose they are and whether a summary has begun."""

    def __init__(self, grid: Grid, header: Header, rows: list[int], form: dict[str, Cell]) -> None:
        self._grid, self._header, self._rows, self._form = grid, header, rows, form
        codes = _column_of_codes(grid, header, rows)
        doubtful = codes and "sample" in form and meaning(codes.text).role != "sample"
        self._codes = None if doubtful else codes
        self._fields = field_headings(header.labels)
        self._keys = header.keys
        self._worded = [c.column for c in header.labels if c.column < self._keys[0].column][:12]
        self._worded += [codes.column] if codes and codes.column not in self._worded else []
        free = {c.column for c in header.labels if c != codes and FREE_TEXT.search(plain(c.text))}
        self._worded_beside_a_code = [column for column in self._worded if column not in free]
        self._values = [(b, Values(grid, b.kind, b.keys, rows[0])) for b in header.blocks]
        self._previous, self._in_summary = NO_CELL, False

    def __iter__(self) -> Iterator[tuple[str, Series]]:
        grid = self._grid
        for row in self._rows:
            is_blank = not any(grid.at(row, key.column) for key in self._keys)
            if is_blank and (stated := fields_for(statements(grid, [row]))):
                self._form = self._form | stated
                continue
            own, words = cells_of(grid, row, self._fields), self._words(row)
            if code := self._code(row, own, words):
                self._previous = code
                made = list(self._lines(row, code, self._form | own, words))
                yield from [m for m in made if any(e.value.text for e in m[1].entries)] or made[:1]

    def _lines(
        self, row: int, code: Cell, fields: dict[str, Cell], words: list[str]
    ) -> Iterator[tuple[str, Series]]:
        fault = fault_of(self._grid, row, self._header.row)
        said = next((m for m in map(meaning, words) if m.role in (*MEASURES, "mass")), None)
        for block, values in self._values:
            measure = said if said and block.kind == SIEVE else block.measure
            measure = replace(measure, mean=True) if self._in_summary else measure
            yield (
                block.kind,
                Series(code, values.entries(row), fields, measure, fault, values.others(row)),
            )

    def _code(self, row: int, own: dict[str, Cell], words: list[str]) -> Cell | None:
        """None for a summary, unless it is one sample's mean."""
        top = self._codes
        code = Cell(self._grid.at(row, top.column), row, top.column, top.text) if top else NO_CELL
        burn = own.get("burn", NO_CELL)
        # Below a mean, whatever has words in place of a burn's number is no further burn.
        goes_on = self._in_summary and (
            any(map(continues_a_summary, words))
            or bool(words and not code.text and not burn.text[-1:].isdigit())
        )
        goes_on = goes_on and not any(meaning(text).role == "value" for text in words)
        means = {text: whose for text in words if (whose := whose_mean(text)) is not None}
        # Beside a code, only the plainest words count: an alloy or a method may be called anything.
        labels = [text for text in words if code.text in ("", text) or len(text) < 12]
        goes_on |= top is None and any(meaning(text).role == "ignore" for text in labels)
        self._in_summary = goes_on or bool(means) or any(map(is_summary, labels))
        if not self._in_summary:
            return code if code.text else self._implied(code, burn, words)
        if not means or top is None:
            return self._form.get("sample") if means else None
        whose = means.get(code.text, code.text)
        return code._replace(text=whose) if whose else None

    def _words(self, row: int) -> list[str]:
        """The labels that may say what kind of row it is."""
        has_code = self._codes and self._grid.at(row, self._codes.column)
        columns = self._worded_beside_a_code if has_code else self._worded
        return [text for c in columns if (text := self._grid.at(row, c)) and not is_numbered(text)]

    def _implied(self, empty: Cell, burn: Cell, words: list[str]) -> Cell:
        """The code of a row that gives none."""
        stated = self._form.get("sample")
        if stated and (not empty.row or self._previous in (NO_CELL, stated)):
            return stated
        if "reading" in plain(burn.heading):
            return burn._replace(text=f"Reading {burn.text}")
        later_burn = burn.text.isdecimal() and 1 < int(burn.text[:9]) <= MOST_BURNS
        other_measure = any(meaning(text).role in MEASURES for text in words)
        return self._previous if self._previous.text and (later_burn or other_measure) else empty
