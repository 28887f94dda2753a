"""What `beltlab.estimate` returns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, TypeVar, overload

from beltlab.library.json_fields import as_printed
from beltlab.library.origins import Origin
from beltlab.library.tables import COUNT, FLAG, NUMBER, TEXT, Row, Tabular
from beltlab.library.wording import answer_in_a_line, answer_in_words
from estimators.values.answers import AmountAnswer, Answer, Interval, Refused

Value = TypeVar("Value")
"""A number, or for a curve a list of numbers along the sieves."""

ESTIMATE_COLUMNS = {
    "image": TEXT,
    "sample": TEXT,
    "status": TEXT,
    "reason": TEXT,
    "sieve_mm": NUMBER,
    "value": NUMBER,
    "unit": TEXT,
    "interval_low": NUMBER,
    "interval_high": NUMBER,
    "inferred": FLAG,
    "d10_mm": NUMBER,
    "d50_mm": NUMBER,
    "d80_mm": NUMBER,
    "d90_mm": NUMBER,
    "oversize_pct": NUMBER,
    "particles": COUNT,
    "largest_mm": NUMBER,
    "loaded_pct": NUMBER,
    "outlined_pct": NUMBER,
    "fines_pct": NUMBER,
    "unexplained_pct": NUMBER,
    "retained_on_mm": NUMBER,
    "length_mm": NUMBER,
}


@dataclass(frozen=True, kw_only=True, repr=False)
class Estimate(Tabular, Generic[Value]):
    """The fields of a line of `beltlab estimate --json`. One that the line lacks is None."""

    COLUMNS = ESTIMATE_COLUMNS

    kind: str
    image: str | None = None
    """The path as given, or such as "array_0"."""
    sample: str | None = None
    """In place of `image`, with `by_sample`."""
    status: Literal["ok", "refused"]
    reason: str | None = None
    value: Value | None = None
    """A mass or a content, or the percent passing along `sieves_mm`. An empty belt has no curve."""
    unit: str | None = None
    interval: list[Value] | None = None
    """90 %: the low and the high end, for a curve at each sieve. None before calibration."""
    sieves_mm: list[float] | None = None
    inferred: list[bool] | None = None
    """For each sieve, whether it is finer than the camera resolves."""
    d10_mm: float | None = None
    d50_mm: float | None = None
    d80_mm: float | None = None
    d90_mm: float | None = None
    oversize_pct: float | None = None
    rosin_rammler: dict[str, float] | None = None
    swebrec: dict[str, float] | None = None
    particles: int | None = None
    largest_mm: float | None = None
    """The sieve size of the largest outlined stone, which no calibration changes."""
    loaded_pct: float | None = None
    outlined_pct: float | None = None
    fines_pct: float | None = None
    unexplained_pct: float | None = None
    shapes: list[dict[str, float]] | None = None
    retained_on_mm: float | None = None
    length_mm: float | None = None
    _answer: Answer
    _origin: Origin | None = field(default=None, compare=False)

    def as_json(self) -> dict[str, Any]:
        """Give the line of `beltlab estimate --json`."""
        fields = as_printed(self._answer.as_json())
        if self.image is None:
            return {"sample": self.sample, **fields}
        return {"image": self.image, **fields}

    def rows(self) -> list[Row]:
        answer = self._answer
        row = self._row(sieve_mm=None, inferred=None, interval_low=None, interval_high=None)
        if isinstance(answer, AmountAnswer):
            return [row | _interval_cells(answer.interval)]
        if isinstance(answer, Refused) or answer.value is None:
            return [row]
        rows = []
        for index, sieve_mm in enumerate(answer.sieves_mm):
            interval = answer.interval[index] if answer.interval else None
            cells: Row = {
                "sieve_mm": sieve_mm,
                "value": answer.value[index],
                "inferred": answer.inferred[index],
            }
            rows.append(row | cells | _interval_cells(interval))
        return rows

    @property
    def name(self) -> str:
        """The image, or else the sample."""
        return self.image or self.sample or ""

    def __str__(self) -> str:
        return f"{self.name}: {answer_in_words(self._answer)}"

    def __repr__(self) -> str:
        return f"<Estimate of {self.name!r}: {answer_in_a_line(self._answer)}>"

    def _repr_html_(self) -> str:
        from beltlab.library.notebook.estimates import estimate_html

        return estimate_html(self, self._answer, self._origin)


def _interval_cells(interval: Interval | None) -> Row:
    low, high = interval or (None, None)
    return {"interval_low": low, "interval_high": high}


def estimate_of(
    kind: str,
    answer: Answer,
    image: str | None = None,
    sample: str | None = None,
    origin: Origin | None = None,
) -> Estimate[Any]:
    fields = as_printed(answer.as_json())
    return Estimate(kind=kind, image=image, sample=sample, _answer=answer, _origin=origin, **fields)


@dataclass(frozen=True, init=False, repr=False)
class Estimates(Tabular, Sequence[Estimate[Any]]):
    """Estimates in input order. `Estimates(results)` joins those of a loop into one table."""

    COLUMNS = ESTIMATE_COLUMNS

    _estimates: tuple[Estimate[Any], ...]
    errors: tuple[str, ...]
    """Names each image that could not be read or used, for which the command's status is 2."""

    def __init__(self, estimates: Iterable[Estimate[Any]], errors: Iterable[str] = ()) -> None:
        object.__setattr__(self, "_estimates", tuple(estimates))
        object.__setattr__(self, "errors", tuple(errors))

    def __len__(self) -> int:
        return len(self._estimates)

    @overload
    def __getitem__(self, index: int) -> Estimate[Any]: ...
    @overload
    def __getitem__(self, index: slice) -> "Estimates": ...
    def __getitem__(self, index: int | slice) -> "Estimate[Any] | Estimates":
        if isinstance(index, slice):
            return Estimates(self._estimates[index])
        return self._estimates[index]

    def rows(self) -> list[Row]:
        return [row for estimate in self for row in estimate.rows()]

    def __str__(self) -> str:
        refused = sum(estimate.status == "refused" for estimate in self)
        words = f"{len(self) - refused} ok, {refused} refused"
        if self.errors:
            words += f"; images that could not be used: {len(self.errors)}"
        return words

    def __repr__(self) -> str:
        return f"<Estimates: {self}>"

    def _repr_html_(self) -> str:
        from beltlab.library.notebook.estimates import estimates_html

        return estimates_html(self, [estimate._answer for estimate in self])
