"""What a lab file is found to say."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from statistics import stdev
from typing import Any

from estimators.errors import BadInput
from estimators.sieving.curve import Curve
from estimators.translation import gettext_noop


@dataclass(frozen=True)
class Taken:
    """When material reached the sampling point. Without an offset, in the plant's time."""

    at: datetime
    within_s: float
    """How exactly that was written down."""
    until: datetime | None = None
    """Of a scale's total; a belt sample lasts only seconds."""


@dataclass(frozen=True)
class Reading:
    """One test of one sample."""

    sample: str
    kind: str
    row: int | None = None
    sampled_on: date | None = None
    taken: Taken | None = None
    stream: str = ""
    check_standard: bool = False
    test: str = ""
    """Tells a sample's repeat tests apart."""
    invalid: str = ""
    """Why the test does not count, though it is kept."""
    mass_g: float | None = None
    basis: str = ""
    moisture_pct: float | None = None
    curve: Curve | None = None
    elements_pct: dict[str, float] = field(default_factory=dict)
    below_pct: dict[str, float | None] = field(default_factory=dict)
    """The elements that were below the limit, with the limit where it was given."""
    workings: dict[str, Any] = field(default_factory=dict)
    """What the result was worked out from, such as `burns_pct` or `retained_g`."""

    def __str__(self) -> str:
        return in_words(self)

    def as_json(self) -> dict[str, Any]:
        values: dict[str, Any]
        if self.curve:
            values = {
                "sieves_mm": self.curve.sieves_mm,
                "passing_pct": self.curve.passing_pct,
                **{f"d{x}_mm": self.curve.size_at(x) for x in (10, 50, 90)},
            }
        elif self.mass_g is not None:
            values = {"mass_g": self.mass_g}
        else:
            values = {"copper_pct": self.elements_pct.get("Cu")}
            values |= {"below_pct": self.below_pct["Cu"]} if "Cu" in self.below_pct else {}
        burns, taken = self.workings.get("burns_pct", ()), self.taken
        extras = {
            "burns": len(burns) if len(burns) > 1 else None,
            "sd_pct": round(stdev(burns), 10) if len(burns) > 1 else None,
            "closure_pct": self.workings.get("closure_pct"),
            "invalid": self.invalid or None,
            "basis": self.basis or None,
            "moisture_pct": self.moisture_pct,
            "test": self.test or None,
            "sampled_on": self.sampled_on and str(self.sampled_on),
            "sampled_at": str(taken.at) if taken and not taken.until else None,
            "starts_at": str(taken.at) if taken and taken.until else None,
            "ends_at": str(taken.until) if taken and taken.until else None,
            "stream": self.stream or None,
        }
        known = {name: value for name, value in extras.items() if value is not None}
        return {"sample": self.sample, "kind": self.kind, **values, **known}


def in_words(test: Any) -> str:
    """Of a `Reading`, or of the stored result that has the same fields."""
    if curve := test.curve:
        points = zip(curve.sieves_mm, curve.passing_pct, strict=True)
        return "passing " + ", ".join(f"{round(p, 2):g} % at {size:g} mm" for size, p in points)
    if test.mass_g is not None:
        moisture = "" if test.moisture_pct is None else f", {test.moisture_pct:g} % moisture"
        return f"{test.mass_g:.10g} g {test.basis}".strip() + moisture
    if "Cu" in test.below_pct:
        limit = test.below_pct["Cu"]
        return "Cu below the limit" if limit is None else f"< {limit:g} % Cu"
    burns = test.workings.get("burns_pct", ())
    spread = f" (SD {stdev(burns):.2g}, {len(burns)} burns)" if len(burns) > 1 else ""
    return f"{test.elements_pct['Cu']:g} % Cu{spread}"


@dataclass(frozen=True)
class Problem:
    row: int | None
    column: str | None
    message: str
    sheet: str = ""
    cell: str = ""
    blocks: bool = True
    """False for an invalid test, which is flagged and kept."""

    def __str__(self) -> str:
        if not self.row:
            return self.message
        if self.sheet:
            return gettext_noop(
                f"Sheet {self.sheet}, row {self.row}, column {self.column}: {self.message}"
            )
        return gettext_noop(f"Row {self.row}, column {self.column}: {self.message}")

    def as_json(self) -> dict[str, Any]:
        places = {name: value for name in ("sheet", "cell") if (value := getattr(self, name))}
        return {"row": self.row, "column": self.column, "message": self.message, **places}


@dataclass(frozen=True)
class Question:
    key: str
    text: str
    options: dict[str, str]
    """Each answer, with its meaning. None at all where the answer is typed."""


@dataclass
class Sheet:
    results: list[Reading] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    left_out: list[Problem] = field(default_factory=list)
    assumed: dict[str, tuple[Question, str]] = field(default_factory=dict)
    """The choices about this one file, each with the answer that it was read under."""
    notes: list[str] = field(default_factory=list)
    lacks_codes: bool = False
    """Some results are unnamed, and wait for the answer `sample`."""


class Rejected(BadInput):
    """A file from which nothing is taken."""

    def __init__(
        self,
        problems: list[Problem],
        questions: Sequence[Question] = (),
        proposal: dict[str, Any] | None = None,
    ) -> None:
        more = f" That is the first of {len(problems)} problems." if len(problems) > 1 else ""
        super().__init__(f"{problems[0]}{more}")
        self.problems = problems
        self.questions = questions
        self.proposal = proposal or {}
        """For a layout that nobody has confirmed: `mapping`, `unsure` and `results`."""


class Unclear(BadInput):
    """A file that does not say what its numbers mean."""

    def __init__(self, question: Question) -> None:
        answer = f"{question.key}={'|'.join(question.options) or question.key.upper()}"
        super().__init__(f"{question.text} Settle it with --assume {answer}")
        self.question = question
