"""The results that some samples have on record, read at once for a whole file."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from django.db.models import F

from beltlab.databases.steps import in_chunks
from beltlab.lab.models import LabImport, LabResult, Sample
from estimators.quantity import LabTest

SAMPLES_A_QUERY = 5000


class StoredResults:
    """Every revision of the samples' results. A sample that is not yet saved has none.

    The import `undoing` counts as undone.
    """

    def __init__(self, sample_ids: Sequence[int], undoing: LabImport | None = None) -> None:
        self._by_sample_and_kind: dict[tuple[int, str], list[LabResult]] = defaultdict(list)
        self._replaced_ids: set[int] = set()
        self._imported_ids: set[int] = set()
        for some_ids in in_chunks(sample_ids, SAMPLES_A_QUERY):
            results = LabResult.objects.filter(sample__in=some_ids).order_by("pk")
            for result in results.annotate(import_undone_at=F("source__undone_at")):
                is_undone = result.import_undone_at or (undoing and result.source_id == undoing.pk)
                self.add(result, is_imported=bool(result.source_id) and not is_undone)

    def add(self, result: LabResult, is_imported: bool) -> None:
        """Take in the next revision. `is_imported` says that its file was not undone."""
        self._by_sample_and_kind[result.sample_id, result.kind].append(result)
        if result.replaces_id:
            self._replaced_ids.add(result.replaces_id)
        if is_imported:
            self._imported_ids.add(result.pk)

    def current(self, sample: Sample, kind: str) -> list[LabResult]:
        """List those that are neither replaced nor retracted."""
        return [
            result
            for result in self._all(sample, kind)
            if result.pk not in self._replaced_ids and result.status != LabResult.Status.RETRACTED
        ]

    def count_valid(self, sample: Sample) -> int:
        current = [result for kind in LabTest for result in self.current(sample, kind)]
        return sum(result.status == LabResult.Status.VALID for result in current)

    def imported(self, sample: Sample, kind: str) -> list[LabResult]:
        """List those from files that were not undone, even if they have since been revised."""
        return [result for result in self._all(sample, kind) if result.pk in self._imported_ids]

    def stands(self, result: LabResult) -> bool:
        """Tell whether the revision was made by a person, or by a file that was not undone."""
        return result.is_by_hand or result.pk in self._imported_ids

    def are_all_undone(self, sample: Sample) -> bool:
        """Tell whether the sample has had results, and only from files that were undone."""
        results = [result for kind in LabTest for result in self._all(sample, kind)]
        if not results or any(self.stands(result) for result in results):
            return False
        return not any(self.current(sample, kind) for kind in LabTest)

    def tests(self) -> Iterator[list[LabResult]]:
        """Yield the revisions of each test, from its first to its latest."""
        for results in self._by_sample_and_kind.values():
            by_latest_id: dict[int | None, list[LabResult]] = {}
            for result in results:
                earlier = by_latest_id.pop(result.replaces_id, [])
                by_latest_id[result.pk] = [*earlier, result]
            yield from by_latest_id.values()

    def _all(self, sample: Sample, kind: str) -> list[LabResult]:
        return self._by_sample_and_kind.get((sample.pk, kind), [])
