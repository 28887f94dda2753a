"""Numbers with the decimal mark of the active language."""

from collections.abc import Iterable

from beltlab.languages.catalogue import active_language

MINUS = "\N{MINUS SIGN}"
_MARKS = {"de": str.maketrans(".,", ",.")}
"""How a language replaces the English decimal point and the comma between thousands."""


def written(value: float, spec: str = "g") -> str:
    """Write a number for people, by a format such as ",.1f"."""
    return with_local_marks(format(value, spec)).replace("-", MINUS)


def with_local_marks(english_number: str) -> str:
    marks = _MARKS.get(active_language())
    if marks is None:
        return english_number
    return english_number.translate(marks)


def listed(values: Iterable[float]) -> str:
    """Write several numbers. Beside a decimal comma, a semicolon keeps them apart."""
    separator = "; " if active_language() in _MARKS else ", "
    return separator.join(written(value) for value in values)
