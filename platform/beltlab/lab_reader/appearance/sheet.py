"""What a sheet shows otherwise than it stores it. Rows and columns count from 0."""

import re
from dataclasses import dataclass, field

Place = tuple[int, int]
"""A row and a column."""

_LITERAL = re.compile(r'"[^"]*"|[\\_].')
_CODE_FORMAT = re.compile(r'((?:"[^"]*"|\\.|-)*)(0+)(?:;.*)?')


@dataclass(frozen=True)
class NumberFormat:
    """A format that changes what a number says: 0.581 as 58.1 %, or 7 as 0007 or S-07."""

    is_percentage: bool = False
    prefix: str = ""
    digits: int = 1


PERCENTAGE = NumberFormat(is_percentage=True)


@dataclass
class Appearance:
    formats: dict[Place, NumberFormat] = field(default_factory=dict)
    doubtful_formulas: list[Place] = field(default_factory=list)
    """Formulas that nothing has computed, if they hold one of the `stand_ins` for a result."""
    stand_ins: tuple[str | float, ...] = ("", 0)
    hidden_rows: list[range] = field(default_factory=list)
    hidden_columns: list[range] = field(default_factory=list)


def parse_format(code: str) -> NumberFormat | None:
    """Read an Excel number format, or give None if it leaves a number as it is."""
    if "%" in _LITERAL.sub("", code):
        return PERCENTAGE
    found = _CODE_FORMAT.fullmatch(code)
    if found is None:
        return None
    return code_format(prefix=re.sub(r'["\\]', "", found[1]), digits=len(found[2]))


def code_format(prefix: str, digits: int) -> NumberFormat | None:
    """Give the format of a code, or None for a plain number. A sign or a space makes no code."""
    if prefix[:1].isalnum() or (not prefix and digits > 1):
        return NumberFormat(prefix=prefix, digits=digits)
    return None
