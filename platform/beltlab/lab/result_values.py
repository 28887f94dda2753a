"""The values of a lab result, apart from whose they are and where they came from."""

import math
from typing import Any, Self

from msgspec import Struct
from msgspec.structs import asdict

from beltlab.lab.models import LabResult
from beltlab.lab_reader.results import Reading
from estimators.quantities import QUANTITIES

ESTIMATED_ELEMENTS = [each.lab_element for each in QUANTITIES.values() if each.is_content]
"""Those that a camera estimates. A result's other elements are only kept."""


class ResultValues(Struct, frozen=True, kw_only=True):
    """The fields of `LabResult` of the same names."""

    kind: str
    status: str
    invalid: str
    mass_g: float | None
    basis: str
    moisture_pct: float | None
    sieves_mm: list[float] | None
    passing_pct: list[float] | None
    elements_pct: dict[str, float]
    below_pct: dict[str, float | None]
    workings: dict[str, Any]

    @classmethod
    def of_reading(cls, reading: Reading) -> Self:
        curve = reading.curve
        return cls(
            kind=reading.kind,
            status=LabResult.Status.INVALID if reading.invalid else LabResult.Status.VALID,
            invalid=reading.invalid,
            mass_g=reading.mass_g,
            basis=reading.basis,
            moisture_pct=reading.moisture_pct,
            sieves_mm=list(curve.sieves_mm) if curve else None,
            passing_pct=list(curve.passing_pct) if curve else None,
            elements_pct=reading.elements_pct,
            below_pct=reading.below_pct,
            workings=reading.workings,
        )

    @classmethod
    def of_result(cls, result: LabResult) -> Self:
        return cls(**{name: getattr(result, name) for name in cls.__struct_fields__})

    def as_fields(self) -> dict[str, Any]:
        """Give them as keyword arguments for `LabResult`."""
        return asdict(self)


def has_same_values(result: LabResult, reading: Reading) -> bool:
    """Tell whether the reading only says again what the result says."""
    if reading.basis and reading.basis != result.basis:
        return False
    if bool(reading.invalid) != bool(result.invalid):
        return False
    stored = _numbers_of(result)
    read = _numbers_of(reading)
    return len(stored) == len(read) and all(map(_is_same_number, stored, read))


def _numbers_of(test: LabResult | Reading) -> list[float | None]:
    curve = test.curve
    if curve:
        return [*curve.sieves_mm, *curve.passing_pct]
    numbers = [test.mass_g, test.moisture_pct]
    for element in ESTIMATED_ELEMENTS:
        numbers.append(test.elements_pct.get(element))
        numbers.append(test.below_pct.get(element))
    return numbers


def _is_same_number(one: float | None, other: float | None) -> bool:
    if one is None or other is None:
        return one is other
    # A value that went through a spreadsheet may have lost its last digits.
    return math.isclose(one, other, rel_tol=1e-9, abs_tol=1e-11)
