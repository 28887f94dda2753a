"""What a model estimates, at full precision. `as_answer` rounds it for reporting."""

from dataclasses import dataclass, field, replace
from typing import TypeVar

import msgspec

from estimators.sieving.curve import Curve
from estimators.sieving.fits import RosinRammler, Swebrec, rosin_rammler, swebrec
from estimators.values.answers import AmountAnswer, CurveAnswer, Interval, ShapeClass
from estimators.values.rounding import to_digits

AMOUNT_DIGITS = 6
FIT_DIGITS = 4
STONE_SIZE_DIGITS = 3
CURVE_UNIT = "% passing"

Fit = TypeVar("Fit", RosinRammler, Swebrec)


@dataclass(frozen=True)
class Amount:
    """A mass or a content. The interval is 90 %, or None before calibration."""

    value: float
    unit: str
    interval: Interval | None = None
    length_mm: float | None = None
    """How much of the belt a single frame shows, which a mass flow needs."""
    retained_on_mm: float | None = None
    """The sieve that holds back a single particle."""

    def as_answer(self) -> AmountAnswer:
        interval = None
        if self.interval:
            low, high = self.interval
            interval = (to_digits(low, AMOUNT_DIGITS), to_digits(high, AMOUNT_DIGITS))
        return AmountAnswer(
            value=to_digits(self.value, AMOUNT_DIGITS),
            unit=self.unit,
            interval=interval,
            length_mm=self.length_mm,
            retained_on_mm=self.retained_on_mm,
        )


@dataclass(frozen=True)
class Shares:
    """How much of the region is loaded, and how the load's area divides."""

    loaded_pct: float
    outlined_pct: float
    fines_pct: float
    unexplained_pct: float


@dataclass(frozen=True)
class Seen:
    """What the camera saw, which no calibration changes."""

    largest_mm: float | None = None
    shares: Shares | None = None
    shapes: list[ShapeClass] = field(default_factory=list)


@dataclass(frozen=True)
class Grading:
    """Percent passing by mass on each sieve; None for an empty belt."""

    sieves_mm: tuple[float, ...]
    value: tuple[float, ...] | None
    particles: int
    inferred: tuple[bool, ...]
    """For each sieve, whether it is finer than the camera resolves."""
    interval: tuple[Interval, ...] | None = None
    seen: Seen = field(default_factory=Seen)

    @property
    def curve(self) -> Curve | None:
        if not self.value:
            return None
        return Curve(self.sieves_mm, self.value)

    def as_answer(self) -> CurveAnswer:
        curve = self.curve
        if curve is None:
            return self._empty_belt_answer()
        interval = None
        if self.interval:
            interval = [(round(low, 2), round(high, 2)) for low, high in self.interval]
        largest_mm = self.seen.largest_mm
        if largest_mm:
            largest_mm = to_digits(largest_mm, STONE_SIZE_DIGITS)
        answer = CurveAnswer(
            sieves_mm=list(self.sieves_mm),
            value=[round(passing, 2) for passing in curve.passing_pct],
            unit=CURVE_UNIT,
            interval=interval,
            inferred=list(self.inferred),
            **curve.d_sizes(),
            oversize_pct=round(100 - curve.passing_pct[-1], 2),
            rosin_rammler=_rounded_fit(rosin_rammler(curve)),
            swebrec=_rounded_fit(swebrec(curve)),
            particles=self.particles,
            largest_mm=largest_mm,
            shapes=self.seen.shapes,
        )
        if self.seen.shares is None:
            return answer
        return _with_shares(answer, self.seen.shares)

    def _empty_belt_answer(self) -> CurveAnswer:
        return CurveAnswer(
            sieves_mm=list(self.sieves_mm),
            value=None,
            unit=CURVE_UNIT,
            interval=None,
            inferred=list(self.inferred),
            d10_mm=None,
            d50_mm=None,
            d80_mm=None,
            d90_mm=None,
            oversize_pct=None,
            rosin_rammler=None,
            swebrec=None,
            particles=self.particles,
        )


def _with_shares(answer: CurveAnswer, shares: Shares) -> CurveAnswer:
    """Add the shares to an answer, rounded so that those of the load still add up to 100."""
    fines_pct = round(shares.fines_pct, 1)
    unexplained_pct = round(shares.unexplained_pct, 1)
    outlined_pct = round(100 - fines_pct - unexplained_pct, 1)
    return msgspec.structs.replace(
        answer,
        loaded_pct=round(shares.loaded_pct, 1),
        outlined_pct=max(outlined_pct, 0.0),
        fines_pct=fines_pct,
        unexplained_pct=unexplained_pct,
    )


def _rounded_fit(fit: Fit | None) -> Fit | None:
    if fit is None:
        return None
    rounded = {name: to_digits(value, FIT_DIGITS) for name, value in vars(fit).items()}
    return replace(fit, **rounded)
