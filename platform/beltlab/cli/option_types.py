"""How the text of an option becomes its value. argparse quotes a function's name in its errors."""

import math
from argparse import ArgumentTypeError
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from estimators.errors import BadInput
from estimators.files.disk import Blob, read_file
from estimators.imaging.camera import Box
from estimators.imaging.marked import KnownObject, ObjectKind, Polygon, Rectangle, parse_polygon
from estimators.sieving.curve import parse_sieves

LONGEST_NAME = 100


@contextmanager
def _keeping_the_message() -> Iterator[None]:
    """Let argparse show why a value is bad. It adds the option's name, and we the full stop."""
    try:
        yield
    except BadInput as error:
        raise ArgumentTypeError(str(error).rstrip(".")) from None


def box(text: str) -> Box:
    with _keeping_the_message():
        return Box.parse(text)


def polygon(text: str) -> Polygon:
    with _keeping_the_message():
        return parse_polygon(text)


def rectangle(text: str) -> Rectangle:
    with _keeping_the_message():
        return Rectangle.parse(text)


def ball(text: str) -> KnownObject:
    with _keeping_the_message():
        return KnownObject.parse(f"{ObjectKind.BALL} {text}")


def ruler(text: str) -> KnownObject:
    with _keeping_the_message():
        return KnownObject.parse(f"{ObjectKind.RULER} {text}")


def sieves(text: str) -> tuple[float, ...]:
    with _keeping_the_message():
        return parse_sieves(text)


def image_file(text: str) -> Blob:
    from estimators.files.images import MAX_BYTES, verify_reference

    with _keeping_the_message():
        data = read_file(Path(text), MAX_BYTES)
        verify_reference(data)
    return Blob(data)


def at_least(least: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        number = int(text)
        if number < least:
            raise ArgumentTypeError(f"it must be {least} or more")
        return number

    return whole_number


def finite_number(text: str) -> float:
    number = float(text)
    if not math.isfinite(number):
        raise ValueError(text)
    return number


def name(text: str) -> str:
    """Read the name of an organisation, a plant or a stream."""
    stripped = text.strip()
    if not 1 <= len(stripped) <= LONGEST_NAME:
        raise ArgumentTypeError(f"a name has 1 to {LONGEST_NAME} characters")
    return stripped
