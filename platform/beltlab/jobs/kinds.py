"""What a kind of job is. `pipeline/` defines them all."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta

from beltlab.jobs.models import Queue
from beltlab.jobs.names import JobName
from estimators.compute.threads import PIXELS_AT_ONCE, THREADS

LARGE_ABOVE_PIXELS = 20_000_000
"""Such an image takes seconds, so its job goes to the `large` queue, whatever its kind."""
BATCH_PIXELS = min(THREADS * LARGE_ABOVE_PIXELS, PIXELS_AT_ONCE)
"""A batch has at most this many, unless it is a single job. Other tenants wait for it."""

NO_WAIT = timedelta(0)
"""As `gathers_for`: start at once, but never queue the same subject twice."""

Commit = Callable[[], object]
"""The step that writes a job's results. It runs once, in a transaction that holds the claim."""

Work = Callable[[list[int]], Commit]
"""Does the slow part for some subjects' ids, outside any transaction. It may run more than once."""

PeriodicTask = Callable[[], object]
"""Looks across all tenants, and must be quick."""


class TryAgain(Exception):
    """The work is void, through no fault of its own. The job runs again, and loses no attempt."""


def nothing_to_commit() -> None:
    return None


def _show_nothing(subject_id: int) -> None:
    return None


def _no_pixels(subject_ids: list[int]) -> dict[int, int]:
    return {}


@dataclass(frozen=True)
class JobKind:
    work: Work
    queue: Queue = Queue.CPU
    priority: int = 5
    """The lowest goes first."""
    batch_size: int = 1
    """How many subjects `work` gets at once, at most."""
    give_up: Callable[[int], object] = _show_nothing
    """Shows users that the job for this subject has failed for good."""
    newest_first: bool = False
    gathers_for: timedelta | None = None
    """The job waits this long, and stands for every other request for its subject meanwhile."""
    pixels_of: Callable[[list[int]], dict[int, int]] = _no_pixels
    """Gives the size of each subject's image, by id, for those that have one."""

    def queue_for(self, pixels: int) -> Queue:
        if pixels > LARGE_ABOVE_PIXELS:
            return Queue.LARGE
        return self.queue


JOB_KINDS: dict[str, JobKind] = {}
PERIODIC_TASKS: dict[PeriodicTask, timedelta] = {}


def define(name: JobName, kind: JobKind) -> None:
    JOB_KINDS[name] = kind


def every(interval: timedelta, task: PeriodicTask) -> None:
    """Have the scheduler call the task when it starts, and then at this interval."""
    PERIODIC_TASKS[task] = interval


def in_one_commit(*works: Work) -> Work:
    """Join several works on the same subjects into one job."""

    def work(subject_ids: list[int]) -> Commit:
        commits = [each(subject_ids) for each in works]

        def commit() -> None:
            for each in commits:
                each()

        return commit

    return work
