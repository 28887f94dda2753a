"""The columns beside a column of sieves, elements or masses: whose values each holds, and which."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from beltlab.lab_reader.cells import (
    FIELDS,
    MASSES,
    MEASURES,
    NO_CELL,
    SCALE,
    SIEVE,
    SPECTRO,
    Cell,
    is_value,
)
from beltlab.lab_reader.layouts.down_start import LOOK_AHEAD, Start
from beltlab.lab_reader.layouts.forms import Statement, fields_for, role_of_label
from beltlab.lab_reader.summaries import is_summary
from beltlab.lab_reader.vocabulary import SURE
from beltlab.lab_reader.words import LONGEST_HEADING, Meaning, meaning, plain

VALUES = {
    SIEVE: (*MEASURES, *MASSES, "value", "unit only"),
    SPECTRO: ("value", "mean", "burn", "unit only"),
    SCALE: ("value", "mass", "unit only"),
}
"""The roles of the headings under which values stand."""
_NUMBERED = re.compile(r"#?\d\d?\.?")


@dataclass(frozen=True)
class Column:
    index: int
    row: int
    texts: tuple[str, ...]
    """Its headings, from the top down."""

    @property
    def top(self) -> Cell:
        return Cell(" ".join(self.texts), self.row, self.index)

    @cached_property
    def said(self) -> Meaning:
        whole, parts = meaning(self.top.text), [meaning(text) for text in self.texts]
        own = [p for p in parts if p.role == "sample" or (p.role in FIELDS and not whole.role)]
        return own[-1] if own else whole

    @property
    def is_replicate(self) -> bool:
        return any(_NUMBERED.fullmatch(t) or meaning(t).role == "burn" for t in self.texts)

    @property
    def numbers_the_rows(self) -> bool:
        """A bare 'Test' or 'Run' does, where 'Run 2' heads values."""
        return self.said.role == "burn" and not re.search(r"\d", self.top.text)

    @cached_property
    def name(self) -> str:
        """The code in its heading, if there is one beside the words for its values."""
        for text in (whole[:LONGEST_HEADING] for whole in self.texts):
            label, colon, code = text.partition(":")
            role = meaning(text).role
            if colon and meaning(label).role == "sample":
                return code.strip()
            if role in ("", "content") and not _NUMBERED.fullmatch(text):
                last = re.fullmatch(r"(.+?)\s*[(\[]([^)\]]*)[)\]]", text)
                return last[1] if last and meaning(last[2]).role == "unit only" else text
            if role in (*MEASURES, "mass", "value"):
                words = re.split(r"\s+|(?=[(\[])", text)
                rest = " ".join(w for w in words if w and meaning(w).role not in VALUES[SIEVE])
                is_spare = meaning(text.replace(rest, "")).role == role
                if is_spare and re.search(r"[A-Za-z]-?\d|^\d+ ", rest):
                    return rest.strip(" -:,/_")
        return ""

    @cached_property
    def measure(self) -> Meaning:
        """A code such as 'Soil A (100g)' must not pass for a unit."""
        return meaning(self.top.text.replace(self.name, " ")) if self.name else self.said


def header_rows(start: Start) -> list[int]:
    """Those near the header that are no title and no line of a form."""
    grid, key = start.grid, start.key
    corner = grid.at(start.header, key)

    def belongs(row: int) -> bool:
        cells, own = grid.rows[row], grid.at(row, key)
        if row == start.header:
            is_line = start.kind == SCALE and own and not meaning(grid.at(row, key + 1)).role
            return meaning(own).role == "sample" or not is_line
        if row > start.header:
            return any(cells) and (
                own == corner or len(own) < 4 or meaning(own).role in ("unit only", "size", "unit")
            )
        stated = any(text.endswith(":") or ": " in text for text in cells)
        roles = [role_of_label(text) for text in cells]
        labelled = stated or any(roles[: key + 1]) or {"sample", "sampled", "date"} & set(roles)
        return not labelled and own in ("", corner) and any(cells[key + 1 :])

    return [row for row in range(max(start.header - 1, start.floor), start.first) if belongs(row)]


def columns_of(start: Start, rows: list[int]) -> list[Column]:
    grid = start.grid
    spanning, columns = dict.fromkeys(rows, ""), []
    for index in range(max(map(len, grid.rows[start.header : start.first + 20])))[start.span]:
        texts = []
        for row in rows:
            own, lower = grid.at(row, index), [r for r in rows if r > row]
            if own:
                # A merged heading spans the columns to its right, until a higher one ends.
                spanning |= dict.fromkeys(lower, "") | {row: own * (index > start.key)}
            texts.append(own or spanning[row] * any(grid.at(r, index) for r in lower))
        if index not in start.key_columns:
            columns.append(Column(index, start.header, tuple(filter(None, dict.fromkeys(texts)))))
    return columns


def column_of_codes(start: Start, columns: list[Column]) -> Column | None:
    """In a long list: by its heading, or because it changes just where the sieves start again."""
    grid, first = start.grid, start.first
    named = [c for c in columns if c.said.role == "sample"]
    filled = [column for column in named if grid.at(first, column.index)]
    sure = [column for column in named if column.said.rank < SURE and column.index < start.key]
    if filled or sure:
        return min(filled or sure, key=lambda column: column.said.rank)
    again = [
        r for r in range(first + 1, first + LOOK_AHEAD) if start.key_in(r) == start.key_in(first)
    ]
    for column in columns if again else ():
        own, second, later = (grid.at(row, column.index) for row in (first, first + 1, again[0]))
        steady = second in (own, "") or again[0] == first + 1
        if (
            column.index < start.key
            and column.texts
            and not column.said.role
            and steady
            and own != later
        ):
            return column
    return None


def value_columns(
    start: Start, columns: list[Column], rows: list[int], is_list: bool, said: list[Statement]
) -> list[Column]:
    roles, keyed = VALUES[start.kind], [row for row in rows[:2000] if start.is_key(row)]
    candidates = [column for column in _spanned(columns, said) if _may_hold_values(start, column)]
    used = [c for c in candidates if any(is_value(start.grid.at(row, c.index)) for row in keyed)]
    telling = [c for c in used if c.said.role in roles or c.is_replicate]
    if is_list:
        telling = [column for column in telling if not column.numbers_the_rows] or telling
        empty = [column for column in candidates if column.said.role in roles]
        return telling or empty[:1] or (used if len(used) == 1 else [])
    # Beside columns that say what they hold, an unknown one is no further sample.
    if start.kind == SIEVE:
        return telling if any(c.said.role and not c.name for c in telling) else used
    return telling if any(not c.name for c in telling) and "sample" in fields_for(said) else used


def _spanned(columns: list[Column], said: list[Statement]) -> list[Column]:
    """Where a row names a sample for each column, one heading may stand for them all."""
    named = {c.column for s in said if s.role == "sample" and len(s.values) > 1 for c in s.values}
    found: list[Column] = []
    for column in columns:
        inherits = not column.texts and column.index in named and found and found[-1].index in named
        found.append(replace(column, texts=found[-1].texts) if inherits else column)
    return found


def _may_hold_values(start: Start, column: Column) -> bool:
    role, last = column.said.role, column.texts[-1] if column.texts else ""
    if plain(last) in ("n", "no", "nr") or is_summary(last):
        return False
    fits = role in (*VALUES[start.kind], "", "content", "sample") or meaning(last).role == "burn"
    return fits and (column.index > start.key or role in (*MEASURES, "value"))


def forms_for(
    start: Start, values: list[Column], said: list[Statement]
) -> Iterator[dict[str, Cell]]:
    """What the form says about each column's sample, with its code."""
    measures = {replace(column.measure, basis="") for column in values}
    distinct = len(measures) == len(values) and all(measure.role for measure in measures)
    one_sample = (distinct or len(values) == 1) and start.span == slice(0, None)
    several, names = len(values) > 1, {column.name for column in values} - {""}
    numbered = several and all(c.texts and c.texts[0].isdigit() for c in values)
    labels = {code: s for s in reversed(said) if s.role == "sample" for code in s.values}
    for column in values:
        fields = fields_for(said, None if one_sample else column.index)
        own = Cell(column.name or "".join(column.texts[:1]), column.row, column.index)
        label = labels.get(fields.get("sample", NO_CELL))
        if label is None:
            yield fields | {"sample": own} if column.name or numbered else fields
        elif (
            column.name
            and several
            and (len(label.values) < len(names) or label.meaning.rank >= SURE)
        ):
            yield fields | {"sample": own}
        else:
            repeats = start.kind == SIEVE and len(label.values) == 1 and column.is_replicate
            yield fields | {"test": own} if repeats else fields


def field_columns(columns: list[Column], values: list[Column], is_list: bool) -> dict[str, Cell]:
    """The headings of what each row says besides its value, by role."""
    beside_masses = is_list and any(column.said.role in MEASURES for column in values)
    fields, valued = dict[str, Cell](), set(values)
    for column in columns:
        role = column.said.role
        is_whole = beside_masses and role == "mass" and column.said.basis == "dry"
        if is_whole or (role in FIELDS and column not in valued):
            fields.setdefault(
                "sampled too" if role == "sampled" and role in fields else role, column.top
            )
    return fields
