"""How numbers are rounded and written, in tables and in sentences alike."""

from beltlab.languages.numbers import MINUS, written

NOTHING = "\N{EN DASH}"


def decimals_for(value: float) -> int:
    if abs(value) >= 1000:
        return 0
    if 0 < abs(value) < 1:
        return 2
    return 1


def decimals_of_tonnes(value: float) -> int:
    if value < 1:
        return 4
    if value < 100:
        return 2
    return decimals_for(value)


def number(value: float | None) -> str:
    # A template passes an empty string for a value that is missing.
    if value is None or isinstance(value, str):
        return NOTHING
    return with_decimals(value, decimals_for(value))


def with_decimals(value: float | None, decimals: int) -> str:
    if value is None or isinstance(value, str):
        return NOTHING
    return written(value, f"z,.{decimals}f")


def plain(value: float | None) -> str:
    """Write a number without rounding it or padding it with zeros."""
    if value is None:
        return NOTHING
    return written(value)


def signed(value: float) -> str:
    sign = "+" if value >= 0 else MINUS
    return sign + number(abs(value))


def tonnes(value: float) -> str:
    """Write tonnes with their unit, which is kg below one tonne."""
    if value < 1:
        return f"{number(1000 * value)} kg"
    return f"{with_decimals(value, decimals_of_tonnes(value))} t"
