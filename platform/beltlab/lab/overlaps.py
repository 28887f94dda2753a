"""Weighings of one belt must not overlap: what one has counted, no other can have."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from beltlab.lab.models import Sample
from beltlab.lab.plans import Step, distinct_samples
from beltlab.lab.records import Records
from beltlab.lab_reader.results import Problem
from beltlab.streams.models import Stream


class _Weighing(NamedTuple):
    starts_at: datetime
    ends_at: datetime
    sample: Sample


def overlapping_weighings(records: Records, steps: list[Step]) -> list[Problem]:
    """Find the steps whose weighings overlap each other, or one that is on record."""
    # By identity, since a sample may be unsaved.
    row_of_sample = {id(step.sample): step.reading.row for step in steps}
    weighed = [sample for sample in distinct_samples(steps) if sample.sampled_until]
    problems = []
    for belt_id in sorted({sample.stream_id for sample in weighed if sample.stream_id}):
        belt = records.streams[belt_id]
        new = _weighings_of(sample for sample in weighed if sample.stream_id == belt_id)
        if not (new and belt.is_belt):
            continue
        for earlier, later in _overlaps(new + _stored_around(records, belt, new)):
            if id(later) in row_of_sample:
                row = row_of_sample[id(later)]
            elif id(earlier) in row_of_sample:
                row = row_of_sample[id(earlier)]
            else:
                continue  # Neither is of this file.
            message = f"The weighing of '{later}' overlaps that of '{earlier}'."
            problems.append(Problem(row, "sample", message))
    return problems


def _weighings_of(samples: Iterable[Sample]) -> list[_Weighing]:
    return [
        _Weighing(sample.starts_at, sample.ends_at, sample)
        for sample in samples
        if sample.starts_at and sample.ends_at
    ]


def _stored_around(records: Records, belt: Stream, new: list[_Weighing]) -> list[_Weighing]:
    """Find the belt's other weighings that count, from the first new one to the last."""
    start = min(weighing.starts_at for weighing in new)
    end = max(weighing.ends_at for weighing in new)
    stored = records.weighings(belt, start, end)
    new_ids = {weighing.sample.pk for weighing in new}
    return _weighings_of(sample for sample in stored if sample.pk not in new_ids)


def _overlaps(weighings: list[_Weighing]) -> list[tuple[Sample, Sample]]:
    """List each sample that starts before an earlier one has ended, as (earlier, later)."""
    in_order = sorted(weighings, key=lambda weighing: (weighing.starts_at, weighing.ends_at))
    last_to_end = in_order[0]
    pairs = []
    for weighing in in_order[1:]:
        if weighing.starts_at < last_to_end.ends_at:
            pairs.append((last_to_end.sample, weighing.sample))
        if weighing.ends_at > last_to_end.ends_at:
            last_to_end = weighing
    return pairs
