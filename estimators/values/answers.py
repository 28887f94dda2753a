"""An estimate as it is reported: rounded, and the same on the command line, the API and pages.

The fields are the keys of the JSON. A new field needs a default, so that stored answers open.
"""

from collections.abc import Mapping
from typing import Any, Self, TypeAlias

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from estimators.sieving.curve import Curve
from estimators.sieving.fits import RosinRammler, Swebrec

Interval: TypeAlias = tuple[float, float]
"""The low and the high end. Nine true values in ten lie between them."""


class _Reported(Struct, frozen=True, kw_only=True, tag_field="status", omit_defaults=True):
    """The base of all answers. A field that has its default is left out of the JSON."""

    @property
    def status(self) -> str:
        return str(self.__struct_config__.tag)

    def as_json(self) -> dict[str, Any]:
        return msgspec.to_builtins(self)


class Refused(_Reported, frozen=True, kw_only=True, tag="refused"):
    """The answer for an image that cannot be judged."""

    reason: str
    largest_mm: float | None = None
    """On the command line, where stones were outlined and only the calibration refuses."""


class AmountAnswer(_Reported, frozen=True, kw_only=True, tag="ok"):
    """A mass or a content."""

    value: float
    unit: str
    interval: Interval | None
    """None before calibration."""
    length_mm: float | None = None
    """How much of the belt the frame shows, which a mass flow needs."""
    retained_on_mm: float | None = None
    """The sieve that holds back a single particle."""


class ShapeClass(Struct, frozen=True):
    """The mean shape of the stones of one size class, as the camera sees them."""

    from_mm: float
    to_mm: float
    particles: int
    length_mm: float
    width_mm: float
    elongation: float
    """Length over width."""


class CurveAnswer(_Reported, frozen=True, kw_only=True, tag="ok"):
    """A grading curve. Each list runs along `sieves_mm`."""

    sieves_mm: list[float]
    value: list[float] | None
    """Percent passing by mass; None for an empty belt."""
    unit: str
    interval: list[Interval] | None
    """None before calibration."""
    inferred: list[bool]
    """Whether the sieve is finer than the camera resolves."""
    d10_mm: float | None
    d50_mm: float | None
    d80_mm: float | None
    d90_mm: float | None
    """Each is None where it lies beyond the sieves."""
    oversize_pct: float | None
    rosin_rammler: RosinRammler | None
    swebrec: Swebrec | None
    particles: int
    largest_mm: float | None = None
    """The sieve size of the largest outlined stone, which no calibration changes."""
    loaded_pct: float | None = None
    """How much of the region is not bare belt."""
    outlined_pct: float | None = None
    fines_pct: float | None = None
    unexplained_pct: float | None = None
    """The three shares of the load's area, which add up to 100."""
    shapes: list[ShapeClass] = []

    def as_json(self) -> dict[str, Any]:
        """Give the JSON fields, which include `largest_mm` even if there is no stone."""
        return super().as_json() | {"largest_mm": self.largest_mm}

    def with_linear_sizes(self) -> Self:
        """Interpolate D10 to D90 on the size itself, and not on its logarithm."""
        if not self.value:
            return self
        curve = Curve(tuple(self.sieves_mm), tuple(self.value))
        return replace(self, **curve.d_sizes(linear=True))


Answer: TypeAlias = AmountAnswer | CurveAnswer | Refused


def answer_from_json(fields: Mapping[str, Any]) -> Answer:
    """Read what `as_json` gave."""
    if fields["status"] == "refused":
        return msgspec.convert(fields, Refused)
    if "sieves_mm" in fields:
        return msgspec.convert(fields, CurveAnswer)
    return msgspec.convert(fields, AmountAnswer)
