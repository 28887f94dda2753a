"""What results and samples come to without an import.

Both are worked out afresh from all that still stands, so the order of undoing does not matter.
"""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from django.db.models import Min
from django.utils import timezone
from msgspec.structs import replace

from beltlab.lab.chunks import chunks_of
from beltlab.lab.models import LabImport, LabResult, Sample, SampleChange, SampleFrame, Submission
from beltlab.lab.posting import PostingWriter
from beltlab.lab.result_values import ResultValues
from beltlab.lab.sample_details import change_in_words, details_of, set_details
from beltlab.lab.statements import (
    SUBMISSIONS_A_QUERY,
    details_from,
    standing_statements,
    standing_submissions,
)
from beltlab.lab.stored_results import StoredResults


class Undo(NamedTuple):
    source: LabImport
    by: str
    reason: str


def take_back(undo: Undo, writer: PostingWriter) -> None:
    """Mark the import as undone, with all that follows from that, unless it is so already."""
    source = undo.source
    not_yet_undone = LabImport.objects.filter(pk=source.pk, undone_at=None)
    if not not_yet_undone.exists():
        return
    known_ids: set[int] = set()
    described_ids: set[int] = set()
    for submission in Submission.objects.filter(source=source).iterator(SUBMISSIONS_A_QUERY):
        known_ids.update(submission.known_result_ids)
        described_ids.update(map(int, submission.statements))
    samples = _samples_listed(source, known_ids)
    # Without frame, window or time, a sample belongs to no comparison and to no batch.
    placed_ids = [sample.pk for sample in samples.values() if sample.is_placed]

    writer.depend_on({sample.code for sample in samples.values()})
    writer.add(_revisions(undo, samples, known_ids))
    changes = _take_back_statements(undo, [samples[each] for each in sorted(described_ids)])
    writer.change_details([change.sample for change in changes])
    writer.add(changes)
    writer.compare(placed_ids)

    def mark_as_undone() -> None:
        not_yet_undone.update(undone_at=timezone.now(), undone_by=undo.by, undo_reason=undo.reason)

    writer.publish(mark_as_undone)


def _samples_listed(source: LabImport, known_ids: Collection[int]) -> dict[int, Sample]:
    sample_ids = set(source.results.values_list("sample", flat=True))
    for some_ids in chunks_of(known_ids):
        known = LabResult.objects.filter(pk__in=some_ids)
        sample_ids.update(known.values_list("sample", flat=True))
    samples: dict[int, Sample] = {}
    for some_ids in chunks_of(sorted(sample_ids)):
        samples |= Sample.objects.in_bulk(some_ids)
    return samples


def _revisions(
    undo: Undo, samples: dict[int, Sample], known_ids: Collection[int]
) -> Iterator[LabResult]:
    """Give each test that the file listed the value of its last revision that still stands."""
    source = undo.source
    listed_ids = _listed_by_other_files(source)
    for sample_ids in chunks_of(samples):
        stored = StoredResults(sample_ids, undoing=source)
        for test in stored.tests():
            if not any(each.source_id == source.pk or each.pk in known_ids for each in test):
                continue
            standing = [each for each in test if stored.stands(each) or each.pk in listed_ids]
            latest = test[-1]
            if standing:
                lab_id = standing[-1].lab_id
                values = ResultValues.of_result(standing[-1])
            else:
                lab_id = latest.lab_id
                values = replace(ResultValues.of_result(latest), status=LabResult.Status.RETRACTED)
            if lab_id == latest.lab_id and values == ResultValues.of_result(latest):
                continue
            yield LabResult(
                sample=samples[latest.sample_id],
                lab_id=lab_id,
                replaces_id=latest.pk,
                undoes_id=source.pk,
                entered_by=undo.by,
                reason=undo.reason,
                **values.as_fields(),
            )


def _listed_by_other_files(source: LabImport) -> set[int]:
    """Collect the results that a file would have brought, had they not been known already."""
    listed_ids: set[int] = set()
    others = standing_submissions(source.plant, undoing=source)
    lists = others.values_list("known_result_ids", flat=True)
    for result_ids in lists.iterator(SUBMISSIONS_A_QUERY):
        listed_ids.update(result_ids)
    return listed_ids


def _take_back_statements(undo: Undo, samples: list[Sample]) -> list[SampleChange]:
    """Change the samples in memory. Returns a line for the history of each that has changed."""
    plant = undo.source.plant
    streams = plant.streams.in_bulk()
    statements = standing_statements(plant, [sample.pk for sample in samples], undo.source)
    weighed_links = SampleFrame.objects.filter(sample__plant=plant, sample__ends_at__isnull=False)
    first_frames = weighed_links.values_list("sample").annotate(first=Min("frame__captured_at"))
    first_linked_at = dict(first_frames)

    changes = []
    for sample in samples:
        before = details_of(sample)
        if sample.pk in first_linked_at and not sample.by_hand:
            # Its frames by code count again, unless it stays a weighing.
            sample.stream = None
            sample.starts_at = first_linked_at[sample.pk]
            sample.ends_at = None
        set_details(sample, details_from(statements.get(sample.pk, [])), streams)
        what = change_in_words(before, details_of(sample), streams, plant.zone)
        if what:
            change = SampleChange(
                sample=sample,
                what=what,
                undoes_id=undo.source.pk,
                changed_by=undo.by,
                reason=undo.reason,
            )
            changes.append(change)
    return changes
