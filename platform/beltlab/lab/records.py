"""All that the planner reads about a plant. `rehearsal.py` lays unsaved changes over it."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime
from functools import cached_property

from django.db.models import Exists, OuterRef

from beltlab.accounts.models import Plant
from beltlab.lab.matching import samples_by_code
from beltlab.lab.models import Sample, valid_results
from beltlab.lab.statements import Statement, standing_statements
from beltlab.lab.stored_results import StoredResults
from beltlab.streams.models import Stream


class Records:
    """Each call gives objects of its own, which a plan may change in memory."""

    def __init__(self, plant: Plant) -> None:
        self.plant = plant

    @cached_property
    def streams(self) -> dict[int, Stream]:
        return self.plant.streams.in_bulk()

    def samples_by_code(self, codes: Collection[str]) -> defaultdict[str, list[Sample]]:
        return samples_by_code(self.plant, codes)

    def results_of(self, sample_ids: Sequence[int]) -> StoredResults:
        return StoredResults(sample_ids)

    def statements_about(self, sample_ids: Collection[int]) -> dict[int, list[Statement]]:
        return standing_statements(self.plant, sample_ids)

    def has_frame_since(self, sample: Sample, time: datetime) -> bool:
        return sample.links.filter(frame__captured_at__gte=time).exists()

    def weighings(self, belt: Stream, start: datetime, end: datetime) -> list[Sample]:
        """List the belt's weighings that reach into that time, and have a result that counts."""
        windows = Sample.objects.filter(stream=belt, starts_at__lt=end, ends_at__gt=start)
        counts = Exists(valid_results().filter(sample=OuterRef("pk")))
        return list(windows.filter(counts).exclude(sampled_until=None))
