"""A mapping: the data that says how a layout is read. A person confirms it, and it can be stored.

Rows and columns count from 1. In a table that runs across, the two words change places: its "rows"
are the sheet's columns.
"""

from enum import StrEnum, auto
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from estimators.errors import BadInput
from estimators.files.disk import naming, read_file

MAX_TABLES = 50
MAX_MAPPING_BYTES = 2**20

Number = Annotated[int, Meta(ge=1, le=1_000_000)]
Address = Annotated[str, Meta(pattern=r"^[A-Z]{1,3}[1-9][0-9]{0,5}$")]
Orientation = Literal["down", "across"]
SizeUnit = Literal["", "mm", "um", "cm", "in", "mesh", "tyler", "phi"]
RowUse = Literal["result", "skip", "pan"]


class Role(StrEnum):
    """What a column, or one cell of a form, holds."""

    IGNORE = auto()
    SAMPLE = auto()
    # A sieve test.
    SIZE = auto()
    SIEVE_VALUE = auto()
    """Its heading does not say what it is, so `Table.values` does."""
    PASSING = auto()
    RETAINED = auto()
    RETAINED_PCT = auto()
    CUMULATIVE = auto()
    CUMULATIVE_PCT = auto()
    UPPER_EDGE = auto()
    DRY_MASS = auto()
    WASHED_MASS = auto()
    WASH_LOSS = auto()
    TOTAL_MASS = auto()
    # A weighing. Beside sizes, gross and tare are those of the sieve.
    MASS = auto()
    GROSS = auto()
    TARE = auto()
    BASIS = auto()
    MOISTURE = auto()
    # An assay.
    COPPER = auto()
    CUO = auto()
    CU2O = auto()
    OTHER_ELEMENT = auto()
    ELEMENT = auto()
    CONTENT = auto()
    """Of the element that the row names."""
    QUALIFIER = auto()
    # Any test.
    UNIT = auto()
    BURN = auto()
    TEST = auto()
    LABEL = auto()
    """What the row holds. Each of its words must be in `Table.row_words`."""
    SAMPLED = auto()
    DATE = auto()
    STARTS = auto()
    ENDS = auto()
    STREAM = auto()
    PURPOSE = auto()
    STATUS = auto()


SIEVE_ROLES = (
    Role.PASSING,
    Role.RETAINED,
    Role.UPPER_EDGE,
    Role.CUMULATIVE,
    Role.RETAINED_PCT,
    Role.CUMULATIVE_PCT,
    Role.SIEVE_VALUE,
)
"""In the order of preference: the lab's own curve, and then the least rounded."""
WEIGHING_ROLES = (Role.MASS, Role.GROSS, Role.TARE)
ASSAY_ROLES = (Role.COPPER, Role.CUO, Role.CU2O, Role.CONTENT)
VALUE_ROLES = (*SIEVE_ROLES, *WEIGHING_ROLES, *ASSAY_ROLES)


class _Stored(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A part of a mapping. It is stored, so a new field needs a default."""


class Column(_Stored, frozen=True):
    number: Number
    role: Role
    unit: str = ""
    """As its heading states it."""
    heading: tuple[str, ...] = ()
    """Its text in each header row. By this it is found again in another file."""

    @property
    def name(self) -> str:
        return " ".join(dict.fromkeys(text for text in self.heading if text))


class FormCell(_Stored, frozen=True):
    """A single cell that holds for the rows near it, such as the one after "Sample:"."""

    at: Address
    role: Role
    label: str = ""
    label_at: Address | None = None
    """It is found again by its label or, without one, by its place beside the header."""


class Table(_Stored, frozen=True, kw_only=True):
    """A table, and every other one in the file that has the same header."""

    sheet: str = ""
    only_this_sheet: bool = False
    orientation: Orientation = "down"
    header_rows: Annotated[tuple[Number, ...], Meta(max_length=20)] = ()
    size_row: Number | None = None
    """The header row that has a sieve's size above each column."""
    first_row: Number
    last_row: Number | None = None
    columns: tuple[Column, ...]
    cells: Annotated[tuple[FormCell, ...], Meta(max_length=30)] = ()
    row_words: dict[str, RowUse] = {}
    """For the rows with this text as their code, size, element, unit or label."""

    values: Role | None = None
    size_unit: SizeUnit = ""
    unit: str = ""
    """These three hold where a heading or a cell says nothing."""
    assumed: tuple[str, ...] = ()
    """Those of the three that the file does not state anywhere. An answer may change them."""
    fractions: bool = False
    """A sieve value of 1 is 100 %."""
    basis: Literal["", "wet", "dry"] = ""
    codes_carry_down: bool = False
    sheet_is_code: bool = False
    rows_are_tests: bool = False
    """Rows with one code are repeat tests, and not parts of one test."""
    strict: bool = False
    """An empty cell is a problem, and never a sieve that was not used."""

    # `anchoring.py` fills these in. They tell whether another file has this layout.
    context: tuple[str, ...] = ()
    ends_before: str = ""
    shape: str = ""

    def columns_with(self, *roles: Role) -> list[Column]:
        return [column for column in self.columns if column.role in roles]

    @property
    def has_sizes(self) -> bool:
        return self.size_row is not None or bool(self.columns_with(Role.SIZE))


class Mapping(_Stored, frozen=True, kw_only=True):
    tables: Annotated[tuple[Table, ...], Meta(max_length=MAX_TABLES)]
    decimal: Literal["", "point", "comma"] = ""
    dates: Literal["", "dmy", "mdy"] = ""
    """These two hold where a file's own numbers and dates leave it open."""
    copper: str = ""
    """The heading or the element's name that counts as the copper."""
    statuses: dict[str, Literal["valid", "invalid"]] = {}
    purposes: dict[str, Literal["routine", "check_standard"]] = {}

    def as_json(self) -> dict[str, object]:
        fields: dict[str, object] = msgspec.json.decode(msgspec.json.encode(self))
        return fields


def parse_mapping(text: str | bytes) -> Mapping:
    if len(text) > MAX_MAPPING_BYTES:
        raise BadInput(f"A mapping may have {MAX_MAPPING_BYTES // 2**20} MB.")
    try:
        return msgspec.json.decode(text, type=Mapping)
    except (msgspec.MsgspecError, UnicodeError) as error:
        raise BadInput(f"The mapping cannot be read: {error}.") from None


def read_mapping(path: Path) -> Mapping:
    with naming(path):
        return parse_mapping(read_file(path, MAX_MAPPING_BYTES))
