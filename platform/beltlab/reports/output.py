"""What one quantity on one stream came to, with the lab's results beside it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

from django.utils import timezone

from beltlab.estimates import totals
from beltlab.estimates.summaries import PeriodSummary, Total
from beltlab.reports import links
from beltlab.streams.models import ProductVersion, Shift, Stream
from beltlab.streams.periods import Period


class OutputPeriod(NamedTuple):
    """A shift, a day or the like, or a batch."""

    starts_at: datetime
    ends_at: datetime | None
    summary: PeriodSummary
    batch_id: int | None = None
    name: str = ""
    product: ProductVersion | None = None


class Sampled(NamedTuple):
    """A comparison."""

    pk: int
    code: str
    captured_at: datetime
    frames: int
    sieves_mm: list[float] | None
    lab: Any
    estimate: Any
    starts_at: datetime | None
    ends_at: datetime | None


@dataclass(frozen=True)
class Output:
    """Its lists run from the newest to the oldest."""

    stream: Stream
    quantity: str
    period: Period
    total: Total
    parts: Sequence[OutputPeriod]
    batches: Sequence[OutputPeriod]
    samples: Sequence[Sampled]
    shifts: Sequence[Shift] = ()
    """The plant's, if the parts are shifts."""

    @property
    def key(self) -> str:
        return f"{self.stream.pk}-{self.quantity}"

    @property
    def is_continuous(self) -> bool:
        """Photos that are hours apart stand for no time at all."""
        return self.stream.adds_up and self.total.covered_s > 0

    @cached_property
    def product(self) -> ProductVersion | None:
        """The latest that limited this quantity."""
        return next((batch.product for batch in self.batches if batch.product), None)

    def shown(self, part: OutputPeriod) -> Total:
        return totals.shown(part.summary, self.stream, part.starts_at, part.ends_at)

    def link(self, part: OutputPeriod) -> str:
        if part.batch_id:
            return links.batch(part.batch_id)
        return links.evidence(
            self.stream.pk, self.quantity, part.starts_at, part.ends_at or timezone.now()
        )
