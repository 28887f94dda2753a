"""What people mark on a picture: a polygon, a rectangle of known sides, objects of known size.

Points are in pixels of the upright image, from its top left corner. Each value is checked when it
is made, and has a text form for options, forms and labels files.
"""

import math
import re
from collections.abc import Sequence
from enum import StrEnum, auto
from itertools import combinations
from typing import Self

import cv2
import numpy as np
from msgspec import Struct

from estimators.errors import BadInput
from estimators.values.arrays import Floats

Point = tuple[float, float]
Polygon = tuple[Point, ...]

FARTHEST_PX = 100_000
MOST_CORNERS = 100
LEAST_AREA_PX = 256
SHORTEST_MARK_PX = 12
"""On anything shorter, a click that is one pixel off changes all sizes by a tenth."""
LONGEST_MM = 100_000
BALL_MARGIN = 1.08
RULER_HALF_WIDTH = 0.1
RULER_OVERHANG = 0.05
"""What is left out round an object, in its radius or its length."""


class Rectangle(Struct, frozen=True, forbid_unknown_fields=True):
    """Four points of known spacing, level with the material, in their order round it."""

    corners: tuple[Point, Point, Point, Point]
    width_mm: float
    """From the first corner to the second."""
    length_mm: float
    """From the second to the third."""

    def __post_init__(self) -> None:
        _check_points(self.corners)
        for start, end in combinations(self.corners, 2):
            _check_mark(start, end, self.width_mm)
        _check_size(self.length_mm)
        turns = [_turn(*np.roll(self.corners, -first, axis=0)[:3]) for first in range(4)]
        if min(turns) * max(turns) <= 0:
            raise BadInput(
                "No camera sees a rectangle like that: its sides cross or bend inwards, or three "
                "corners lie on a line. Give the corners in their order round it."
            )

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read "X,Y X,Y X,Y X,Y WIDTH_MM LENGTH_MM"."""
        wanted = "A rectangle needs four corners as X,Y, and then its width and length in mm."
        numbers = _numbers(text, wanted, count=10)
        first, second, third, fourth = _points(numbers[:8])
        return cls((first, second, third, fourth), width_mm=numbers[8], length_mm=numbers[9])

    def __str__(self) -> str:
        return f"{polygon_text(self.corners)} {self.width_mm:g} {self.length_mm:g}"


class ObjectKind(StrEnum):
    BALL = auto()
    RULER = auto()


class KnownObject(Struct, frozen=True, forbid_unknown_fields=True):
    """A ruler by its two ends, or a ball by two opposite points of its rim."""

    kind: ObjectKind
    ends: tuple[Point, Point]
    size_mm: float

    def __post_init__(self) -> None:
        _check_points(self.ends)
        _check_mark(*self.ends, self.size_mm)

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read "ball X,Y X,Y MM" or "ruler X,Y X,Y MM"."""
        kind, _, rest = text.strip().partition(" ")
        if kind not in list(ObjectKind):
            raise BadInput(f"'{kind[:20]}' is no known object. Start with 'ball' or 'ruler'.")
        wanted = f"A {kind} needs two points as X,Y, and then its size in mm."
        numbers = _numbers(rest, wanted, count=5)
        start, end = _points(numbers[:4])
        return cls(ObjectKind(kind), (start, end), size_mm=numbers[4])

    def __str__(self) -> str:
        return f"{self.kind} {polygon_text(self.ends)} {self.size_mm:g}"

    @property
    def length_px(self) -> float:
        return math.dist(*self.ends)

    @property
    def mm_per_px(self) -> float:
        return self.size_mm / self.length_px

    @property
    def centre(self) -> Floats:
        return np.mean(self.ends, axis=0)

    def footprint(self) -> Floats:
        """Give the (corners, 2) polygon that covers it, with a margin."""
        along = np.subtract(self.ends[1], self.ends[0])
        across = along[::-1] * (1, -1)
        if self.kind == ObjectKind.BALL:
            angles = np.linspace(0, 2 * np.pi, 48, endpoint=False)
            steps = BALL_MARGIN / 2 * np.column_stack([np.cos(angles), np.sin(angles)])
        else:
            signs = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
            steps = signs * (0.5 + RULER_OVERHANG, RULER_HALF_WIDTH)
        return self.centre + steps @ np.array([along, across])


def parse_objects(text: str) -> tuple[KnownObject, ...]:
    """Read known objects, with a semicolon between them."""
    return tuple(KnownObject.parse(part) for part in text.split(";") if part.strip())


def objects_text(objects: Sequence[KnownObject]) -> str:
    return "; ".join(map(str, objects))


def parse_polygon(text: str) -> Polygon:
    """Read "X,Y X,Y X,Y ..."."""
    polygon = _points(_numbers(text, "A polygon needs its corners as X,Y X,Y X,Y."))
    check_polygon(polygon)
    return polygon


def polygon_text(points: Sequence[Point]) -> str:
    return " ".join(f"{x:g},{y:g}" for x, y in points)


def check_polygon(corners: Polygon) -> None:
    """Raise `BadInput` unless the corners go once round some area."""
    if not 3 <= len(corners) <= MOST_CORNERS:
        raise BadInput(f"A polygon needs 3 to {MOST_CORNERS} corners, not {len(corners)}.")
    _check_points(corners)
    sides = zip(corners, (*corners[1:], corners[0]), strict=True)
    for one, other in combinations(sides, 2):
        if _parts(one, other) and _parts(other, one):
            raise BadInput("The polygon's sides cross. Give its corners in their order round it.")
    if cv2.contourArea(np.array(corners, np.float32)) < LEAST_AREA_PX:
        raise BadInput(f"The polygon encloses less than {LEAST_AREA_PX} pixels.")


def _parts(line: tuple[Point, Point], points: tuple[Point, Point]) -> bool:
    """Tell whether the two points lie on different sides of the line."""
    return _turn(*line, points[0]) * _turn(*line, points[1]) < 0


def _turn(start: Point, bend: Point, end: Point) -> float:
    """Give a number whose sign says which way the path bends, and 0 if it is straight."""
    return (bend[0] - start[0]) * (end[1] - bend[1]) - (bend[1] - start[1]) * (end[0] - bend[0])


def _check_points(points: Sequence[Point]) -> None:
    for x, y in points:
        if not (0 <= x <= FARTHEST_PX and 0 <= y <= FARTHEST_PX):
            raise BadInput(f"The point {x:g},{y:g} lies outside the image.")


def _check_mark(start: Point, end: Point, size_mm: float) -> None:
    if math.dist(start, end) < SHORTEST_MARK_PX:
        raise BadInput(
            f"The points {polygon_text([start, end])} are under {SHORTEST_MARK_PX} pixels apart, "
            "which gives no reliable scale. Mark something larger."
        )
    _check_size(size_mm)


def _check_size(size_mm: float) -> None:
    if not 0 < size_mm <= LONGEST_MM:
        raise BadInput(f"The size {size_mm:g} mm is not above 0 and up to {LONGEST_MM} mm.")


def _numbers(text: str, wanted: str, count: int | None = None) -> list[float]:
    """Read numbers between commas or spaces. `wanted` is the error for anything else."""
    try:
        numbers = [float(part) for part in re.findall(r"[^,\s]+", text)]
    except ValueError:
        raise BadInput(wanted) from None
    is_complete = len(numbers) == count if count else len(numbers) % 2 == 0
    if not is_complete:
        raise BadInput(wanted)
    return numbers


def _points(numbers: Sequence[float]) -> Polygon:
    return tuple(zip(numbers[::2], numbers[1::2], strict=True))
