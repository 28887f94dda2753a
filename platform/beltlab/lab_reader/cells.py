"""What is found in a sheet before any of it is taken for a number."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from beltlab.lab_reader.grids import Grid, letters
from beltlab.lab_reader.words import NOTHING, Meaning

SIEVE, SCALE, SPECTRO = "sieve", "scale", "spectro"
MASSES = ("net", "mass", "gross", "tare")
MEASURES = ("passing", "retained")
FIELDS = (
    *("sampled", "date", "time", "starts", "ends", "stream", "purpose", "status", "test"),
    *("unit", "moisture", "basis", "washed", "washed_out", "total", "burn"),
)
"""The roles that say something about a test without being its result."""

_NUMERIC = re.compile(
    r"[<>≤]? ?[-+\u2212]?[.,]?\d[\d.,'\u2019\s]*(e[-+]?\d+)? ?(%|[a-zµ/]{1,5})?", re.I
)
_UNCERTAIN = re.compile(r"\d[\d.,]* ?(±|\+/-|\() ?\d")


class Cell(NamedTuple):
    text: str
    row: int
    column: int
    heading: str = ""

    @property
    def column_name(self) -> str:
        return self.heading or letters(self.column)


NO_CELL = Cell("", 0, 0)


class Entry(NamedTuple):
    """A value, and the sieve, element or kind of mass that it is for."""

    key: Cell
    value: Cell
    unit: str = ""


class Others(NamedTuple):
    """The elements beside copper. No problem names their cells, and there may be millions."""

    headings: tuple[str, ...] = ()
    units: tuple[str, ...] = ()
    texts: Sequence[str] = ()


NO_OTHERS = Others()


@dataclass(slots=True)
class Series:
    """One line of values: a sample's sieving, one burn, or one weighing."""

    sample: Cell
    entries: list[Entry]
    fields: dict[str, Cell]
    """By role."""
    measure: Meaning = NOTHING
    """What the line's own heading says: passing or retained, a unit, or that it is a mean."""
    fault: str = ""
    others: Others = NO_OTHERS

    @property
    def texts(self) -> list[str]:
        """Of all its values."""
        return [*(entry.value.text for entry in self.entries), *self.others.texts]


@dataclass
class Table:
    kind: str
    grid: Grid
    ends_before: int
    series: list[Series]
    headings: list[Cell]
    """The cells by which its layout is recognised again."""
    title: list[str] = field(default_factory=list)
    """The texts above it, which may name a unit or what the values are."""
    size_heading: str = ""
    is_plain: bool = False
    """It has Beltlab's own header, so its numbers mean just what that says, and none is missing."""


def is_numeric(text: str) -> bool:
    """Whether it looks like a value, perhaps with a sign or a unit."""
    return _NUMERIC.fullmatch(text) is not None


def is_value(text: str) -> bool:
    """A number, a limit, or a number with its uncertainty."""
    return text.startswith("<") or is_numeric(text) or _UNCERTAIN.match(text) is not None
