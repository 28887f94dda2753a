"""What files, forms and the button have said about samples: their day, time, belt and purpose.

A sample's details follow from the statements of all submissions that were not undone, in order.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import date, datetime

import msgspec
from django.db.models import QuerySet
from msgspec.structs import replace

from beltlab.accounts.models import Plant
from beltlab.lab.models import LabImport, Sample, Submission

SUBMISSIONS_A_QUERY = 20
"""Few, since that of a long log is large."""


class SamplingTime(msgspec.Struct, frozen=True):
    """When material reached the sampling point, in UTC."""

    at: datetime
    until: datetime | None
    """The end of a weighing. A belt cut has none."""
    within_s: float
    """How exactly it was written down."""


class Statement(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What one row or form says about its sample. It is silent on the fields that are empty."""

    day: date | None = None
    time: SamplingTime | None = None
    belt_id: int | None = None
    prevails: bool = False
    """Whether its time and belt replace earlier ones. Otherwise they only fill a gap."""
    purpose: str = ""


SILENCE = Statement()


class SampleDetails(msgspec.Struct, frozen=True, kw_only=True):
    """What the statements about one sample come to."""

    day: date | None = None
    time: SamplingTime | None = None
    belt_id: int | None = None
    purpose: str = Sample.Purpose.ROUTINE.value

    def after(self, statement: Statement) -> "SampleDetails":
        purpose = statement.purpose or self.purpose
        if statement.time and (statement.prevails or self.time is None):
            return SampleDetails(
                day=statement.day, time=statement.time, belt_id=statement.belt_id, purpose=purpose
            )
        day = self.day or statement.day
        belt_id = self.belt_id or statement.belt_id
        return replace(self, day=day, belt_id=belt_id, purpose=purpose)


def details_from(statements: Iterable[Statement]) -> SampleDetails:
    details = SampleDetails()
    for statement in statements:
        details = details.after(statement)
    return details


def submit(plant: Plant, statements: Mapping[int, Sequence[Statement]]) -> None:
    """Keep the statements, which are by their sample's id. The caller holds the plant's lock."""
    submission_of(plant, statements).save()


def submission_of(
    plant: Plant,
    statements: Mapping[int, Sequence[Statement]],
    source: LabImport | None = None,
    known_result_ids: Sequence[int] = (),
) -> Submission:
    return Submission(
        plant=plant,
        source=source,
        statements=msgspec.to_builtins(statements, str_keys=True),
        known_result_ids=list(known_result_ids),
    )


def standing_submissions(plant: Plant, undoing: LabImport | None = None) -> QuerySet[Submission]:
    """Find those that were not undone, the oldest first. The import `undoing` counts as undone."""
    standing = Submission.objects.filter(plant=plant, source__undone_at=None).order_by("pk")
    return standing.exclude(source=undoing) if undoing else standing


def standing_statements(
    plant: Plant, sample_ids: Collection[int], undoing: LabImport | None = None
) -> dict[int, list[Statement]]:
    """Look up what stands about each of the samples, in the order in which it was said."""
    keys = {str(sample_id) for sample_id in sample_ids}
    by_sample: dict[int, list[Statement]] = defaultdict(list)
    submitted = standing_submissions(plant, undoing).values_list("statements", flat=True)
    for statements in submitted.iterator(SUBMISSIONS_A_QUERY):
        for key in keys.intersection(statements):
            by_sample[int(key)] += msgspec.convert(statements[key], list[Statement])
    return by_sample
