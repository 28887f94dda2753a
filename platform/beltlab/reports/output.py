"""What one quantity on one stream came to, with the lab's results beside it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

from django.utils import timezone

from beltlab.estimates import totals
from beltlab.estimates.summaries import NO_FRAMES, PeriodSummary, Total
from beltlab.products.verdict_values import Verdict
from beltlab.reports import links
from beltlab.reports.stored_summaries import Addends, addends_of, read_addends, read_summary
from beltlab.streams.models import ProductVersion, Shift, Stream
from beltlab.streams.periods import Period
from estimators.quantity import Quantity


class OutputPeriod(NamedTuple):
    """An hour, a shift, a day or a week; or a batch, which has a name and a verdict too."""

    starts_at: datetime
    ends_at: datetime | None
    stored: str
    """Its roll-up's summary, as text. Empty if it has no roll-up."""
    batch_id: int | None = None
    batch_name: str = ""
    product: ProductVersion | None = None
    """Only if it limits this quantity."""
    inside: Total | None = None
    """What of it lies in the report's period, if it reaches beyond. `stored` is of all of it."""
    verdict: Verdict | None = None

    def whole(self) -> PeriodSummary:
        return read_summary(self.stored) if self.stored else NO_FRAMES

    def counted(self) -> PeriodSummary:
        """Give what the report's total has of it."""
        return self.inside or self.whole()

    def addends(self) -> Addends:
        """Give those of what is counted."""
        if self.inside or not self.stored:
            return addends_of(self.counted())
        return read_addends(self.stored)


class OutputSample(NamedTuple):
    """A lab sample, with the camera's estimate of it."""

    comparison_id: int
    code: str
    captured_at: datetime
    frames: int
    sieves_mm: list[float] | None
    lab: Any
    estimate: Any
    """Each of the two is one value, or a list along `sieves_mm`. The estimate may be None."""
    starts_at: datetime | None
    ends_at: datetime | None
    """The two are set if the sample was collected over a time."""


@dataclass(frozen=True)
class Output:
    """One quantity on one stream in one period. Its lists run from the newest to the oldest."""

    stream: Stream
    quantity: Quantity
    period: Period
    total: Total
    parts: Sequence[OutputPeriod]
    """The hours, shifts, days or weeks of the period."""
    batches: Sequence[OutputPeriod]
    samples: Sequence[OutputSample]
    shifts: Sequence[Shift] = ()
    """The plant's, if the parts are shifts."""

    @property
    def key(self) -> str:
        """What tells its tables' keys from those of the other outputs in a report."""
        return f"{self.stream.pk}-{self.quantity.name}"

    @property
    def is_continuous(self) -> bool:
        """Whether the frames stand for time. Photos that are hours apart stand for none."""
        return self.stream.is_belt and self.total.covered_s > 0

    @cached_property
    def product(self) -> ProductVersion | None:
        """The latest product that limited this quantity."""
        for batch in self.batches:
            if batch.product:
                return batch.product
        return None

    @cached_property
    def addends_of_parts(self) -> list[Addends]:
        return [part.addends() for part in self.parts]

    def total_of(self, part: OutputPeriod) -> Total:
        if part.inside:
            return part.inside
        return totals.shown(part.whole(), self.stream, part.starts_at, part.ends_at)

    def link_to(self, part: OutputPeriod) -> str:
        if part.batch_id:
            return links.batch(part.batch_id)
        ends_at = part.ends_at or timezone.now()
        return links.evidence(self.stream.pk, self.quantity.name, part.starts_at, ends_at)
