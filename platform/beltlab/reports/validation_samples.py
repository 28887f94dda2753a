"""The comparisons that a report on camera against lab rests on."""

from datetime import date, datetime
from functools import cached_property
from typing import Any

from django.db.models import QuerySet
from msgspec import Struct

from beltlab.accounts.models import Plant
from beltlab.quality.agreement import AgreementSummary
from beltlab.quality.models import Comparison
from beltlab.registry.models import ModelVersion
from beltlab.streams.models import Stream
from estimators.quantity import Quantity

MOST_SAMPLES = 1000


class ComparisonRow(Struct):
    """Some fields of a `Comparison`, by the same names. Whole models would slow the page."""

    pk: int
    sample_id: int
    sample__code: str
    captured_at: datetime
    stream_id: int
    material_id: int | None
    tested_by_id: int
    version_id: int | None
    out_of_fold: bool
    sieves_mm: Any
    lab: Any
    estimate: Any
    interval: Any
    difference: float | None
    reason: str


class ValidationSamples:
    """The newest comparisons of one quantity, newest first, and the rows that they refer to."""

    def __init__(self, comparisons: QuerySet[Comparison], quantity: Quantity) -> None:
        newest_first = comparisons.filter(quantity=quantity.name).order_by("-captured_at", "-pk")
        values = newest_first.values_list(*ComparisonRow.__struct_fields__)[:MOST_SAMPLES]
        self.quantity = quantity
        self.rows = [ComparisonRow(*fields) for fields in values]
        self.summary = AgreementSummary.of(quantity.name, self.rows)
        stream_ids = {row.stream_id for row in self.rows}
        self.streams = Stream.objects.select_related("plant").in_bulk(stream_ids)

    @cached_property
    def versions(self) -> dict[int, ModelVersion]:
        version_ids = {row.version_id for row in self.rows if row.version_id}
        return ModelVersion.objects.only("number", "stream").in_bulk(version_ids)

    def plant_of(self, row: ComparisonRow) -> Plant:
        return self.streams[row.stream_id].plant

    def local_day(self, row: ComparisonRow) -> date:
        return row.captured_at.astimezone(self.plant_of(row).zone).date()

    @property
    def leaves_out_older(self) -> bool:
        return len(self.rows) == MOST_SAMPLES
