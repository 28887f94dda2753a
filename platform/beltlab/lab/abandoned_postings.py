"""Clearing away a posting (see `posting.py`) that was never published."""

from django.db import DEFAULT_DB_ALIAS
from django.db.models import Q, QuerySet
from django.utils import timezone

from beltlab.accounts.models import Plant
from beltlab.events import PostingAbandoned, announce
from beltlab.jobs.kinds import Commit, nothing_to_commit
from beltlab.lab import chunks
from beltlab.lab.chunks import turn_at
from beltlab.lab.making_way import unpublished_in
from beltlab.lab.models import (
    LabImport,
    LabResult,
    Posted,
    Posting,
    Sample,
    SampleChange,
    Submission,
)
from beltlab.lab.stored_files import delete_unused_file

CHUNKS_A_JOB = 10


def find_abandoned() -> QuerySet[Posting]:
    """Find those, in any tenant, that nobody is writing and that were never published."""
    is_silent = Q(alive_until=None) | Q(alive_until__lte=timezone.now())
    return Posting.across_tenants.filter(is_silent, published_at=None)


def clear_abandoned(posting_ids: list[int]) -> Commit:
    """Clear away a part of what a killed import has left, and ask to go on."""
    posting = Posting.objects.filter(pk__in=posting_ids).first()
    if posting is None:
        return nothing_to_commit
    with turn_at(posting.plant):
        end_lapsed(posting.plant)
    for _chunk in range(CHUNKS_A_JOB):
        if not _clear_a_chunk(posting.plant):
            return nothing_to_commit
    return lambda: announce(PostingAbandoned(posting.pk))


def end_lapsed(plant: Plant) -> None:
    """End a posting whose process has fallen silent. The caller holds the plant's lock."""
    unpublished_in(plant.pk).filter(alive_until__lte=timezone.now()).update(alive_until=None)


def clear_leftovers(plant: Plant) -> None:
    """Delete the postings that ended unpublished, with all that they wrote."""
    while _clear_a_chunk(plant):
        pass


def _clear_a_chunk(plant: Plant) -> bool:
    """Returns whether there was anything to clear."""
    posting = unpublished_in(plant.pk).filter(alive_until=None).first()
    if posting is None:
        return False
    with turn_at(plant):
        if _delete_some(Submission, posting, chunks.LISTS_A_TRANSACTION):
            return True
        for model in (SampleChange, LabResult, Sample):
            if _delete_some(model, posting, chunks.ROWS_A_TRANSACTION):
                return True
        sources = LabImport.including_hidden.filter(posting=posting)
        hashes = list(sources.values_list("sha256", flat=True))
        sources.delete()
        for sha256 in hashes:
            delete_unused_file(plant, sha256)
        posting.delete()
    return True


def _delete_some(model: type[Posted], posting: Posting, most: int) -> bool:
    some_ids = model.including_hidden.filter(posting=posting).values("pk")[:most]
    # Nothing else points at a hidden row, so there is no cascade for `delete` to look for.
    return bool(model.including_hidden.filter(pk__in=some_ids)._raw_delete(DEFAULT_DB_ALIAS))
