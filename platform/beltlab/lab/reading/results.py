"""What a lab file is found to say."""

from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any

from estimators.errors import BadInput
from estimators.sieving.curve import Curve


@dataclass(frozen=True)
class Window:
    """When a belt's material reached the scale. Without an offset, in the plant's time."""

    starts_at: datetime
    ends_at: datetime
    stream: str = ""


@dataclass(frozen=True)
class Reading:
    """One test of one sample."""

    sample: str
    kind: str
    row: int
    sampled_on: date | None = None
    mass_g: float | None = None
    copper_pct: float | None = None
    below_pct: float | None = None
    """The detection limit, where copper was below it."""
    curve: Curve | None = None
    window: Window | None = None

    def __str__(self) -> str:
        return in_words(self.curve, self.mass_g, self.copper_pct, self.below_pct)

    def as_json(self) -> dict[str, Any]:
        values: dict[str, Any]
        if self.curve:
            values = {
                "sieves_mm": self.curve.sieves_mm,
                "passing_pct": self.curve.passing_pct,
                "d50_mm": self.curve.size_at(50),
            }
        elif self.mass_g is not None:
            values = {"mass_g": self.mass_g}
        else:
            values = {"copper_pct": self.copper_pct}
        extras = {
            "below_pct": self.below_pct,
            "sampled_on": self.sampled_on and str(self.sampled_on),
        }
        if self.window:
            extras |= {name: str(value) or None for name, value in vars(self.window).items()}
        known = {name: value for name, value in extras.items() if value is not None}
        return {"sample": self.sample, "kind": self.kind, **values, **known}


def in_words(
    curve: Curve | None, mass_g: float | None, copper_pct: float | None, below_pct: float | None
) -> str:
    if curve:
        points = zip(curve.sieves_mm, curve.passing_pct, strict=True)
        return "passing " + ", ".join(f"{passing:g} % at {size:g} mm" for size, passing in points)
    if mass_g is not None:
        return f"{mass_g:.10g} g"
    return f"< {below_pct:g} % Cu" if copper_pct is None else f"{copper_pct:g} % Cu"


@dataclass(frozen=True)
class Problem:
    row: int | None
    column: str | None
    message: str

    def __str__(self) -> str:
        return f"Row {self.row}, column {self.column}: {self.message}" if self.row else self.message


@dataclass(frozen=True)
class Sheet:
    results: list[Reading] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)


class Rejected(BadInput):
    """A file from which nothing is taken."""

    def __init__(self, problems: list[Problem]) -> None:
        more = f" That is the first of {len(problems)} problems." if len(problems) > 1 else ""
        super().__init__(f"{problems[0]}{more}")
        self.problems = problems
