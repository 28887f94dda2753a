"""What results and samples come to without an import that has just been marked as undone.

Both are worked out afresh from all that still stands, so the order of undoing does not matter.
"""

from collections.abc import Collection

from django.db.models import Min
from msgspec.structs import replace

from beltlab.lab.models import (
    ROWS_A_QUERY,
    LabImport,
    LabResult,
    Sample,
    SampleChange,
    SampleFrame,
    Submission,
)
from beltlab.lab.result_values import ResultValues
from beltlab.lab.sample_details import change_in_words, details_of, save_details, set_details
from beltlab.lab.statements import (
    SUBMISSIONS_A_QUERY,
    details_from,
    standing_statements,
    standing_submissions,
)
from beltlab.lab.stored_results import StoredResults


def take_back(source: LabImport) -> set[int]:
    """Returns the ids of the changed samples that have, or had, a place in time."""
    submission = Submission.objects.filter(source=source).first() or Submission()
    sample_ids = set(source.results.values_list("sample", flat=True))
    known = LabResult.objects.only("sample").in_bulk(submission.known_result_ids)
    sample_ids.update(result.sample_id for result in known.values())
    samples = Sample.objects.in_bulk(sample_ids)
    # Without frame, window or time, a sample belongs to no comparison and to no batch.
    placed_ids = {sample.pk for sample in samples.values() if sample.is_placed}

    _take_back_results(source, samples, known.keys())
    described = [samples[int(sample_id)] for sample_id in submission.statements]
    _take_back_statements(source, described)
    return placed_ids


def _take_back_results(
    source: LabImport, samples: dict[int, Sample], known_ids: Collection[int]
) -> None:
    """Give each test that the file listed the value of its last revision that still stands."""
    stored = StoredResults(list(samples))
    listed_ids = _listed_by_other_files(source)
    revisions = []
    for test in stored.tests():
        if not any(result.source_id == source.pk or result.pk in known_ids for result in test):
            continue
        standing = [result for result in test if stored.stands(result) or result.pk in listed_ids]
        latest = test[-1]
        if standing:
            lab_id = standing[-1].lab_id
            values = ResultValues.of_result(standing[-1])
        else:
            lab_id = latest.lab_id
            values = replace(ResultValues.of_result(latest), status=LabResult.Status.RETRACTED)
        if lab_id == latest.lab_id and values == ResultValues.of_result(latest):
            continue
        revision = LabResult(
            sample=samples[latest.sample_id],
            lab_id=lab_id,
            replaces=latest,
            undoes=source,
            entered_by=source.undone_by,
            reason=source.undo_reason,
            **values.as_fields(),
        )
        revisions.append(revision)
    LabResult.objects.bulk_create(revisions, ROWS_A_QUERY)


def _listed_by_other_files(source: LabImport) -> set[int]:
    """Collect the results that a file would have brought, had they not been known already."""
    listed_ids: set[int] = set()
    lists = standing_submissions(source.plant).values_list("known_result_ids", flat=True)
    for result_ids in lists.iterator(SUBMISSIONS_A_QUERY):
        listed_ids.update(result_ids)
    return listed_ids


def _take_back_statements(source: LabImport, samples: list[Sample]) -> None:
    plant = source.plant
    streams = plant.streams.in_bulk()
    statements = standing_statements(plant, [sample.pk for sample in samples])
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
                undoes=source,
                changed_by=source.undone_by,
                reason=source.undo_reason,
            )
            changes.append(change)
    save_details([change.sample for change in changes])
    SampleChange.objects.bulk_create(changes, ROWS_A_QUERY)
