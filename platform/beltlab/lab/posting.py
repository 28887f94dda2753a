"""Writing a large import, or an undo, in short transactions, and yet all or nothing.

1. `post` opens a `Posting`. A plant has one at a time, so a second waits, holding no lock.
2. The caller plans, without a lock, and says on which codes the plan depends.
3. It adds rows, a chunk at a time. They name the posting, which hides them (`models.Posted`).
4. One last transaction publishes it, and gives stored samples their details (`new_details.py`).

Forms, frames and small files go on meanwhile, and note the codes that they touch
(`making_way.py`). If the plan depends on one of those, the work starts again.
`abandoned_postings.py` clears away what is never published.
"""

import logging
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import datetime
from functools import partial
from typing import TypeVar

from django.db import DatabaseError, connection, transaction
from django.db.models import QuerySet
from django.utils import timezone

from beltlab.accounts.models import Plant
from beltlab.accounts.tenancy import TenancyError
from beltlab.databases.steps import short_step
from beltlab.events import ManySamplesChanged, SamplesChanged, announce
from beltlab.jobs.claiming import LEASE
from beltlab.jobs.leases import repeating
from beltlab.lab.abandoned_postings import clear_leftovers, end_lapsed
from beltlab.lab.chunks import chunks_of, turn_at
from beltlab.lab.inserting import prepare_insert
from beltlab.lab.making_way import touch_all, unpublished_in
from beltlab.lab.matching import match_frames
from beltlab.lab.models import Posted, Posting, Sample
from beltlab.lab.new_details import NewDetails
from beltlab.lab_reader.results import Problem, Rejected

ATTEMPTS = 4
LOOK_EVERY_S = 0.2
TRIES_FOR_THE_LOCK = 50
TRY_EVERY_S = 0.02
COMPARED_AT_ONCE = 200
"""So many samples are compared as urgently as a small file's. The others wait for live frames."""
KEPT_CHANGING = "These samples kept changing meanwhile, so nothing was saved. Try again."

log = logging.getLogger(__name__)
Outcome = TypeVar("Outcome")


class Overtaken(Exception):
    """Something has changed on which the plan depends."""


def post(plant: Plant, work: Callable[["PostingWriter"], Outcome]) -> Outcome:
    """Do the work, and again if it is overtaken. Unless it publishes, it leaves nothing."""
    for _attempt in range(ATTEMPTS):
        try:
            with _opened(plant) as posting, closing(PostingWriter(plant, posting)) as writer:
                return work(writer)
        except Overtaken:
            continue
    raise Rejected([Problem(None, None, KEPT_CHANGING)])


class PostingWriter:
    """Writes one posting. Any of its steps may raise `Overtaken`."""

    def __init__(self, plant: Plant, posting: Posting) -> None:
        self._plant = plant
        self._posting = posting
        self._codes: Collection[str] = ()
        self._weighed_span: tuple[datetime, datetime] | None = None
        self._new_details = NewDetails()
        self._to_compare: Sequence[int] = ()

    def depend_on(self, codes: Collection[str], weighings: Sequence[Sample] = ()) -> None:
        """Name the codes that the plan has read, and the weighings that it found room for."""
        self._codes = codes
        starts = [sample.starts_at for sample in weighings if sample.starts_at]
        ends = [sample.ends_at for sample in weighings if sample.ends_at]
        if starts and ends:
            self._weighed_span = (min(starts), max(ends))
        self._check_in_turn()

    def add(self, rows: Iterable[Posted]) -> None:
        """Insert new rows of one model, hidden, and give each its id."""
        for chunk in chunks_of(rows):
            for row in chunk:
                row.posting_id = self._posting.pk
            table = chunk[0]._meta
            fields = [field for field in table.concrete_fields if not field.primary_key]
            with self._unless_overtaken():
                insert = prepare_insert(table.db_table, fields, chunk)
            with turn_at(self._plant):
                self._check()
                row_ids = insert.run_for_ids()
            for row, row_id in zip(chunk, row_ids, strict=True):
                row.pk = row_id

    def change_details(self, samples: Sequence[Sample]) -> None:
        """Keep the details of stored samples ready, for the last transaction."""
        with self._unless_overtaken():
            self._new_details.keep_ready(samples)

    def compare(self, sample_ids: Sequence[int]) -> None:
        """Have these samples compared with the camera, once it is published."""
        self._to_compare = sorted(sample_ids, reverse=True)

    def publish(self, last_step: Callable[[], object]) -> None:
        """Show all that was written. `last_step`, which must be short, is in that transaction."""
        for _attempt in range(ATTEMPTS):
            with short_step():
                # The plant's lock comes last, so that on PostgreSQL nobody waits for the details.
                if self._new_details.hand_over() and self._try_to_lock():
                    self._show(last_step)
                    return
                transaction.set_rollback(True)
            self._check_in_turn()
        raise Overtaken

    def close(self) -> None:
        with suppress(DatabaseError):  # What is left ends with its connection.
            self._new_details.discard()

    def _try_to_lock(self) -> bool:
        """Take the plant's lock without queueing: its holder may wait for one of our samples."""
        plant = Plant.objects.filter(pk=self._plant.pk)
        for _try in range(TRIES_FOR_THE_LOCK):
            if plant.select_for_update(no_key=True, skip_locked=True):
                return True
            time.sleep(TRY_EVERY_S)
        return False

    def _show(self, last_step: Callable[[], object]) -> None:
        self._check()
        _this(self._posting).update(published_at=timezone.now(), alive_until=None)
        last_step()
        announce(SamplesChanged(self._to_compare[:COMPARED_AT_ONCE]))
        announce(ManySamplesChanged(self._to_compare[COMPARED_AT_ONCE:]))

    @contextmanager
    def _unless_overtaken(self) -> Iterator[None]:
        """Blame an error on the change that caused it, if any: a belt may have been deleted."""
        try:
            yield
        except TenancyError:
            self._check_in_turn()
            raise

    def _check_in_turn(self) -> None:
        with turn_at(self._plant):
            self._check()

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
        with short_step():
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
