"""Lets a job work without a lock, and still never overwrite a fresher result.

Whatever changes a job's inputs also asks for another job. So the one danger is that the earlier
job commits last. To prevent it, a job reads the revision of its output before it reads any input,
and advances it when it commits. If someone else has advanced it meanwhile, the job runs again.
"""

from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum

from beltlab.databases.steps import in_chunks
from beltlab.jobs.kinds import TryAgain
from beltlab.jobs.models import Revision

SUBJECTS_A_QUERY = 5000


class Topic(StrEnum):
    """What is written. The subject is a stream, but for comparisons and batches' verdicts."""

    COMPARISONS = "comparisons"
    ROLLUPS = "rollups"
    TRUST = "trust"
    CAMERA = "camera"
    VERDICT = "verdict"
    BATCH_VERDICTS = "batch verdicts"


@dataclass(frozen=True)
class RevisionsSeen:
    topic: Topic
    numbers: dict[int, int]
    """By the subject's id."""

    def advance(self) -> None:
        """Count one more write, or raise `TryAgain`. The caller holds the subjects' lock."""
        if self.advance_unless_overtaken():
            raise TryAgain(f"Another job has written the {self.topic} meanwhile.")

    def advance_unless_overtaken(self) -> set[int]:
        """Count one more write of each subject that nobody else wrote. Returns the others' ids."""
        current = read_revisions(self.topic, self.numbers).numbers
        overtaken_ids = set()
        advanced = []
        for subject_id, number in self.numbers.items():
            if current[subject_id] == number:
                advanced.append(
                    Revision(topic=self.topic, subject_id=subject_id, number=number + 1)
                )
            else:
                overtaken_ids.add(subject_id)
        Revision.objects.bulk_create(
            advanced,
            update_conflicts=True,
            unique_fields=["organisation", "topic", "subject_id"],
            update_fields=["number"],
        )
        return overtaken_ids


def read_revisions(topic: Topic, subject_ids: Collection[int]) -> RevisionsSeen:
    numbers = dict.fromkeys(subject_ids, 0)
    for some_ids in in_chunks(subject_ids, SUBJECTS_A_QUERY):
        rows = Revision.objects.filter(topic=topic, subject_id__in=some_ids)
        numbers.update(rows.values_list("subject_id", "number"))
    return RevisionsSeen(topic, numbers)


def void_work_under_way(topic: Topic, subject_id: int) -> None:
    """Make any job that is working on this start again. The caller holds the subject's lock."""
    read_revisions(topic, [subject_id]).advance()
