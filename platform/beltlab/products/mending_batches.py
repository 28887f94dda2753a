"""Putting a batch right: its name, product, material, start or end. All that it gave follows."""

from datetime import UTC, datetime
from typing import NamedTuple

from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from beltlab.accounts.audit import audit
from beltlab.estimates.lumps import follow_mended_batch
from beltlab.jobs.revisions import Topic, void_work_under_way
from beltlab.products.batch_alerts import end_batch_alert
from beltlab.products.batches import check_is_measured, sum_up_and_judge_again
from beltlab.products.misreadings import follow_materials
from beltlab.quality.models import BatchVerdict
from beltlab.streams.models import Batch, Material, ProductVersion, Stream
from beltlab.streams.thinned import check_not_closed
from estimators.errors import BadInput

NEVER = datetime.max.replace(tzinfo=UTC)
"""When a running batch ends."""


class BatchFacts(NamedTuple):
    """What people say of a batch."""

    name: str
    product: ProductVersion | None
    material: Material | None
    starts_at: datetime
    ends_at: datetime | None

    @classmethod
    def of(cls, batch: Batch) -> "BatchFacts":
        return cls(batch.name, batch.product, batch.material, batch.starts_at, batch.ends_at)


@transaction.atomic
def mend_batch(batch: Batch, facts: BatchFacts, by: str) -> list[Batch]:
    """Make the batch as stated. Returns the neighbours that were shortened to make room."""
    batch.stream.lock()
    as_it_was = Stream.objects.get(pk=batch.stream_id)
    as_it_was.batch_at(facts.starts_at)  # It now remembers its batches.
    stream = Stream.objects.get(pk=batch.stream_id)
    batch = stream.batches.get(pk=batch.pk)
    before = BatchFacts.of(batch)
    _check(stream, facts)
    shortened = _make_room(batch, facts, by)
    _store(batch, facts, by)
    if facts._replace(name=before.name) == before:
        return []

    changed = [*shortened, batch]
    if before.material or any(each.material for each in changed):
        start = min(before.starts_at, facts.starts_at)
        end = max(before.ends_at or NEVER, facts.ends_at or NEVER)
        follow_materials(as_it_was, stream, (start, end))
    for each in changed:
        _forget_verdict(each)
        sum_up_and_judge_again(each)
        follow_mended_batch(each)
    return shortened


def _check(stream: Stream, facts: BatchFacts) -> None:
    if max(facts.starts_at, facts.ends_at or facts.starts_at) > timezone.now():
        raise BadInput(_("That time is still to come. Times are by the plant's clock."))
    if facts.ends_at is None:
        stream.check_not_retired()
    elif facts.ends_at <= facts.starts_at:
        raise BadInput(_("A batch must end after it starts."))
    if facts.product:
        check_is_measured(facts.product.product, stream)


def _make_room(batch: Batch, facts: BatchFacts, by: str) -> list[Batch]:
    """Shorten the batches that the new period reaches into, since batches never overlap."""
    end = facts.ends_at or NEVER
    others = batch.stream.batches.exclude(pk=batch.pk).filter(starts_at__lt=end)
    overlapping = list(others.filter(Q(ends_at=None) | Q(ends_at__gt=facts.starts_at)))
    for other in overlapping:
        starts_before = other.starts_at < facts.starts_at
        ends_after = (other.ends_at or NEVER) > end
        if starts_before and ends_after:
            message = _("That lies in the middle of batch {other}. Shorten that one first.")
            raise BadInput(message.format(other=other))
        if starts_before:
            _store(other, BatchFacts.of(other)._replace(ends_at=facts.starts_at), by)
        elif ends_after:
            _store(other, BatchFacts.of(other)._replace(starts_at=end), by)
        else:
            message = _("That would leave nothing of batch {other}. Choose other times.")
            raise BadInput(message.format(other=other))
    return overlapping


def _store(batch: Batch, facts: BatchFacts, by: str) -> None:
    """Save what differs, and put both values into the audit log."""
    changed_from = _first_time_changed(BatchFacts.of(batch), facts)
    if changed_from:
        check_not_closed(batch.stream, changed_from)
    differences = []
    for field, old, new in zip(facts._fields, BatchFacts.of(batch), facts, strict=True):
        if old != new:
            setattr(batch, field, new)
            differences.append(f"{field.replace('_', ' ')} {new or 'none'}, was {old or 'none'}")
    if differences:
        batch.save()
        what = f"Mended the batch {batch} on {batch.stream}: {'; '.join(differences)}."
        audit(by, what, batch.stream.plant_id)


def _first_time_changed(old: BatchFacts, new: BatchFacts) -> datetime | None:
    """Give the earliest time that gets another batch, product or material."""
    if (old.starts_at, old.product, old.material) != (new.starts_at, new.product, new.material):
        return min(old.starts_at, new.starts_at)
    if old.ends_at != new.ends_at:
        return min(old.ends_at or NEVER, new.ends_at or NEVER)
    return None


def _forget_verdict(batch: Batch) -> None:
    """End its alert. If it is still out of limits, its new verdict says so."""
    void_work_under_way(Topic.BATCH_VERDICTS, batch.pk)
    BatchVerdict.objects.filter(batch=batch).delete()
    batch.judged_samples.all().delete()
    end_batch_alert(batch)
