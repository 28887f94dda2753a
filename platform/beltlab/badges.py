"""How a state is shown. Decisions go by the state itself, and never by its badge."""

from enum import StrEnum
from typing import NamedTuple


class Style(StrEnum):
    """The CSS class, and its like in a PDF."""

    GOOD = "good"
    BAD = "bad"
    OPEN = "open"


class Badge(NamedTuple):
    style: Style
    words: str
    note: str = ""
