"""What an estimator answers, and its form in JSON for the command line and the API alike."""

from dataclasses import dataclass, field
from typing import Any

from estimators.sieving.curve import Curve
from estimators.sieving.fits import rosin_rammler, swebrec


@dataclass(frozen=True)
class Amount:
    """A mass or a content. The interval is 90 %, or None before calibration."""

    value: float
    unit: str
    interval: tuple[float, float] | None = None
    details: dict[str, Any] = field(default_factory=dict)

    def as_json(self) -> dict[str, Any]:
        return {
            "status": "ok",
            "value": _digits(self.value),
            "unit": self.unit,
            "interval": self.interval and [_digits(end) for end in self.interval],
            **self.details,
        }


@dataclass(frozen=True)
class Grading:
    """Percent passing by mass on each sieve; None for an empty belt."""

    sieves_mm: tuple[float, ...]
    value: tuple[float, ...] | None
    particles: int
    inferred: tuple[bool, ...]
    """For each sieve, whether it is finer than the camera resolves."""
    interval: tuple[tuple[float, float], ...] | None = None

    @property
    def curve(self) -> Curve | None:
        return Curve(self.sieves_mm, self.value) if self.value else None

    def as_json(self) -> dict[str, Any]:
        sizes = self.curve.sizes() if self.curve else {}
        fits = {f.__name__: self.curve and f(self.curve) for f in (rosin_rammler, swebrec)}
        return {
            "status": "ok",
            "sieves_mm": list(self.sieves_mm),
            "value": self.value and [round(passing, 2) for passing in self.value],
            "unit": "% passing",
            "interval": self.interval
            and [[round(end, 2) for end in ends] for ends in self.interval],
            "inferred": list(self.inferred),
            **{f"d{x}_mm": sizes.get(f"d{x}_mm") for x in (10, 50, 80, 90)},
            "oversize_pct": self.value and round(100 - self.value[-1], 2),
            **{name: fit and _rounded(fit) for name, fit in fits.items()},
            "particles": self.particles,
        }


def with_sizes(answer: dict[str, Any], linear: bool) -> dict[str, Any]:
    """An answer with D50 and its kin as a plant wants them interpolated."""
    if not (linear and answer.get("sieves_mm") and answer.get("value")):
        return answer
    sizes = Curve(tuple(answer["sieves_mm"]), tuple(answer["value"])).sizes(linear)
    return answer | {name: size for name, size in sizes.items() if name in answer}


def refused(reason: object) -> dict[str, Any]:
    return {"status": "refused", "reason": str(reason)}


def _rounded(fit: Any) -> dict[str, float]:
    return {name: _digits(value, 4) for name, value in vars(fit).items()}


def _digits(value: float, count: int = 6) -> float:
    return float(f"{value:.{count}g}")
