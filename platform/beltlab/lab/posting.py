"""Writing a large import, or an undo, in short transactions, and yet all or nothing.

1. `post` opens a `Posting`. A plant has one at a time, so a second waits, holding no lock.
2. The caller plans, without a lock, and says on which codes the plan depends.
3. It adds rows, a chunk at a time. They name the posting, which hides them (`models.Posted`).
4. One last transaction publishes the posting, and gives stored samples their new details.

Forms, frames and small files go on meanwhile, and note the codes that they touch
(`making_way.py`). If the plan depends on one of those, the work starts again.
`after_posting.py` clears away what is never published, and has the samples compared.
"""

import logging
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import datetime
from functools import partial
from typing import Any, TypeVar

from django.db import DatabaseError, connection, transaction
from django.db.models import Field, QuerySet
from django.utils import timezone

from beltlab.accounts.models import Plant
from beltlab.accounts.tenancy import TenancyError
from beltlab.events import PostingPublished, SamplesChanged, announce
from beltlab.jobs.claiming import LEASE
from beltlab.jobs.leases import repeating
from beltlab.lab import chunks
from beltlab.lab.after_posting import clear_leftovers, end_lapsed
from beltlab.lab.chunks import Turns, in_chunks
from beltlab.lab.inserting import column_names, prepare_insert
from beltlab.lab.making_way import touch_all, unpublished_in
from beltlab.lab.matching import match_frames
from beltlab.lab.models import Posted, Posting, Sample, SamplesToCompare
from beltlab.lab.sample_details import DETAIL_FIELDS
from beltlab.lab_reader.results import Problem, Rejected

ATTEMPTS = 4
LOOK_EVERY_S = 0.2
COMPARED_AT_ONCE = 200
"""So many samples are compared as urgently as a small file's. The others wait for live frames."""
NEW_DETAILS = "lab_new_details"
"""A temporary table. Only its own connection sees it, and filling it takes no lock."""
KEPT_CHANGING = "These samples kept changing meanwhile, so nothing was saved. Try again."

log = logging.getLogger(__name__)
Outcome = TypeVar("Outcome")


class Overtaken(Exception):
    """Something has changed on which the plan depends."""


def post(plant: Plant, work: Callable[["PostingWriter"], Outcome]) -> Outcome:
    """Do the work, and again if it is overtaken. Unless it publishes, it leaves nothing."""
    for _attempt in range(ATTEMPTS):
        try:
            with _opened(plant) as posting:
                return work(PostingWriter(plant, posting))
        except Overtaken:
            continue
    raise Rejected([Problem(None, None, KEPT_CHANGING)])


class PostingWriter:
    """Writes one posting. Any of its steps may raise `Overtaken`."""

    def __init__(self, plant: Plant, posting: Posting) -> None:
        self._plant = plant
        self._posting = posting
        self._turns = Turns(plant)
        self._codes: Collection[str] = ()
        self._weighed_span: tuple[datetime, datetime] | None = None
        self._changes_details = False
        self._first_to_compare: Sequence[int] = ()

    def depend_on(self, codes: Collection[str], weighings: Sequence[Sample] = ()) -> None:
        """Name the codes that the plan has read, and the weighings that it found room for."""
        self._codes = codes
        starts = [sample.starts_at for sample in weighings if sample.starts_at]
        ends = [sample.ends_at for sample in weighings if sample.ends_at]
        if starts and ends:
            self._weighed_span = (min(starts), max(ends))
        with self._turns.take():
            self._check()

    def add(self, rows: Iterable[Posted]) -> None:
        """Insert new rows of one model, hidden, and give each its id."""
        for chunk in in_chunks(rows):
            for row in chunk:
                row.posting_id = self._posting.pk
            table = chunk[0]._meta
            fields = [field for field in table.concrete_fields if not field.primary_key]
            with self._unless_overtaken():
                insert = prepare_insert(table.db_table, fields, chunk)
            with self._turns.take():
                self._check()
                row_ids = insert.run_for_ids()
            for row, row_id in zip(chunk, row_ids, strict=True):
                row.pk = row_id

    def change_details(self, samples: Sequence[Sample]) -> None:
        """Keep the details of stored samples ready, for the last transaction."""
        if not samples:
            return
        fields = _sample_fields(["id", *DETAIL_FIELDS])
        empty = f"SELECT {column_names(fields)} FROM {Sample._meta.db_table} LIMIT 0"
        _execute(f"DROP TABLE IF EXISTS {NEW_DETAILS}")
        _execute(f"CREATE TEMPORARY TABLE {NEW_DETAILS} AS {empty}")
        for chunk in in_chunks(samples):
            with self._unless_overtaken():
                prepare_insert(NEW_DETAILS, fields, chunk).run()
        self._changes_details = True

    def compare(self, sample_ids: Sequence[int]) -> None:
        """Have these samples compared with the camera, once it is published."""
        newest_first = sorted(sample_ids, reverse=True)
        self._first_to_compare = newest_first[:COMPARED_AT_ONCE]
        lists = in_chunks(newest_first[COMPARED_AT_ONCE:])
        rows = (SamplesToCompare(posting=self._posting, sample_ids=ids) for ids in lists)
        for chunk in in_chunks(rows, chunks.LISTS_A_TRANSACTION):
            with self._turns.take():
                self._check()
                SamplesToCompare.objects.bulk_create(chunk)

    @contextmanager
    def publishing(self) -> Iterator[None]:
        """Show all that was written. The block, which must be short, is part of the transaction."""
        update = _update_of_details() if self._changes_details else ""
        with self._turns.take():
            self._check()
            _this(self._posting).update(published_at=timezone.now(), alive_until=None)
            if update:
                _execute(update)
            yield
            announce(SamplesChanged(self._first_to_compare))
            if SamplesToCompare.objects.filter(posting=self._posting).exists():
                announce(PostingPublished(self._posting.pk))

    @contextmanager
    def _unless_overtaken(self) -> Iterator[None]:
        """Blame an error on the change that caused it, if any: a belt may have been deleted."""
        try:
            yield
        except TenancyError:
            with self._turns.take():
                self._check()
            raise

    def _check(self) -> None:
        """Raise `Overtaken` if the plan has ceased to hold. The caller holds the plant's lock."""
        alive = _this(self._posting).exclude(alive_until=None)
        touched_codes = alive.values_list("touched_codes", flat=True).first()
        if touched_codes is None:
            raise Overtaken
        if not touched_codes:
            return
        if any(code in self._codes for code in touched_codes):
            raise Overtaken
        if self._may_overlap(touched_codes):
            raise Overtaken
        alive.update(touched_codes=[])

    def _may_overlap(self, codes: list[str]) -> bool:
        """Tell whether one of these codes has a weighing in the time of the plan's."""
        if self._weighed_span is None:
            return False
        start, end = self._weighed_span
        weighings = self._plant.samples.filter(code__in=codes).exclude(sampled_until=None)
        return weighings.filter(starts_at__lt=end, ends_at__gt=start).exists()


@contextmanager
def _opened(plant: Plant) -> Iterator[Posting]:
    """Keep a posting alive during the block, and clear it away afterwards unless published."""
    posting = _open(plant)
    try:
        with ExitStack() as stack:
            # Another thread would wait for the caller's transaction, which protects it anyway.
            if not connection.in_atomic_block:
                stack.enter_context(repeating(partial(_keep_alive, posting.pk)))
            clear_leftovers(plant)
            yield posting
    finally:
        try:
            _execute(f"DROP TABLE IF EXISTS {NEW_DETAILS}")
            if _this(posting).filter(published_at=None).exists():
                _this(posting).update(alive_until=None)
                clear_leftovers(plant)
        except (DatabaseError, OSError) as error:
            log.warning("A worker will clear away the posting %s: %s", posting.pk, error)


def _open(plant: Plant) -> Posting:
    """Wait until the plant has no other posting under way, and start one."""
    under_way = unpublished_in(plant.pk).exclude(alive_until=None)
    may_wait = not connection.in_atomic_block
    while True:
        while may_wait and under_way.filter(alive_until__gt=timezone.now()).exists():
            time.sleep(LOOK_EVERY_S)
        with transaction.atomic():
            # Takes the plant's lock, and lets frames that are still queued claim their codes first.
            match_frames(plant)
            end_lapsed(plant)
            if not may_wait:
                touch_all(plant.pk)  # The other could never end while the caller holds the lock.
            if not under_way.exists():
                return Posting.objects.create(plant=plant, alive_until=timezone.now() + LEASE)


def _keep_alive(posting_id: int) -> None:
    alive = Posting.across_tenants.filter(pk=posting_id).exclude(alive_until=None)
    alive.update(alive_until=timezone.now() + LEASE)


def _this(posting: Posting) -> QuerySet[Posting]:
    return Posting.objects.filter(pk=posting.pk)


def _update_of_details() -> str:
    """Spell the one statement that gives all samples their new details.

    It names only the columns that change, since each index on one costs as much as the table.
    """
    samples = Sample._meta.db_table
    fields = _sample_fields(DETAIL_FIELDS)
    columns = [f'"{field.column}"' for field in fields]
    counts = [
        f"COUNT(CASE WHEN a.{column} = b.{column} THEN NULL "
        f"ELSE COALESCE(a.{column}, b.{column}) END)"
        for column in columns
    ]
    with connection.cursor() as cursor:
        cursor.execute(
            f"SELECT {', '.join(counts)} FROM {NEW_DETAILS} a JOIN {samples} b USING (id)"
        )
        differences = cursor.fetchone()
    settings = [
        f"{column} = details.{column}"
        for column, count in zip(columns, differences, strict=True)
        if count
    ]
    if not settings:
        return ""
    source = f"{NEW_DETAILS} details WHERE details.id = {samples}.id"
    return f"UPDATE {samples} SET {', '.join(settings)} FROM {source}"


def _sample_fields(names: Collection[str]) -> list["Field[Any, Any]"]:
    return [field for field in Sample._meta.concrete_fields if field.name in names]


def _execute(sql: str) -> None:
    with connection.cursor() as cursor:
        cursor.execute(sql)
