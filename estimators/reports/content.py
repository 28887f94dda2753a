"""The parts of a training report. Numbers are not rounded here, and text is not markup."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from estimators.values.arrays import Image

TableValue = str | int | float | None
"""None where a figure does not apply."""


@dataclass(frozen=True)
class ValueTable:
    """The first value of each row is its heading."""

    header: Sequence[str | float]
    rows: Sequence[Sequence[TableValue]]


class EstimatedValue(NamedTuple):
    actual: float
    estimated: float


@dataclass(frozen=True)
class ParityPlot:
    """Estimated against actual."""

    title: str
    unit: str
    values_by_set: Mapping[str, Sequence[EstimatedValue]]
    """A set is such as "training" or "test"."""


@dataclass(frozen=True)
class BarPlot:
    title: str
    """Also says what the bars measure."""
    values_by_name: Mapping[str, float]


@dataclass(frozen=True)
class Illustration:
    description: str
    image: Image


@dataclass(frozen=True)
class ReportPart:
    """One section. It is shown in the order of these fields."""

    title: str = ""
    paragraphs: Sequence[str] = ()
    plots: Sequence[ParityPlot | BarPlot] = ()
    illustrations: Sequence[Illustration] = ()
    tables: Sequence[ValueTable] = ()
