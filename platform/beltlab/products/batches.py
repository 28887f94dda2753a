"""Starting and ending batches."""

from datetime import datetime

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from beltlab.accounts.audit import audit
from beltlab.double_clicks import made_by_first_click
from beltlab.estimates.rollups import roll_up_batch
from beltlab.events import BatchChanged, announce
from beltlab.jobs.revisions import Topic, void_work_under_way
from beltlab.quality.models import BatchVerdict
from beltlab.streams.models import Batch, Product, Stream
from beltlab.streams.setups import material_named
from estimators.errors import BadInput


@transaction.atomic
def start_batch(
    stream: Stream, by: str, name: str = "", product: Product | None = None, material: str = ""
) -> Batch:
    """Start a batch, and end the running one at the same instant, so no frame falls between."""
    if product:
        check_is_measured(product, stream)
    if product and product.retired_at:
        raise BadInput(_("{product} is retired. Choose another product.").format(product=product))
    stream.lock()
    stream.check_not_retired()
    version = product.versions.latest("number") if product else None
    now = timezone.now()
    alike = stream.batches.filter(ends_at=None, product=version)
    if name:
        alike = alike.filter(name=name)
    just_started = made_by_first_click(alike, "starts_at", now)
    if just_started:
        return just_started
    for running in stream.batches.filter(ends_at=None):
        end_batch(running, by, now)
    batch = stream.batches.create(
        name=name or f"{now.astimezone(stream.plant.zone):%Y-%m-%d %H:%M}",
        product=version,
        material=material_named(material),
        starts_at=now,
    )
    _after_change(batch, by, "Started")
    return batch


def check_is_measured(product: Product, stream: Stream) -> None:
    if product.quantity not in stream.quantities:
        message = _("{stream} does not measure what the limits of {product} are about.")
        raise BadInput(message.format(stream=stream, product=product))


@transaction.atomic
def end_batch(batch: Batch, by: str, at: datetime | None = None) -> None:
    batch.stream.lock()
    batch.ends_at = at or timezone.now()
    if Batch.objects.filter(pk=batch.pk, ends_at=None).update(ends_at=batch.ends_at):
        _after_change(batch, by, "Ended")


def _after_change(batch: Batch, by: str, verb: str) -> None:
    audit(by, f"{verb} the batch {batch} on {batch.stream}.", batch.stream.plant_id)
    sum_up_and_judge_again(batch)


def sum_up_and_judge_again(batch: Batch) -> None:
    """Follow a change of its time or its product. The caller holds the stream's lock."""
    roll_up_batch(batch)
    void_work_under_way(Topic.VERDICT, batch.stream_id)
    statuses = batch.stream.statuses.all()
    if batch.ends_at:
        statuses = statuses.filter(batch=batch)  # Another batch may be running.
    statuses.update(batch=None, verdict=None)
    BatchVerdict.objects.filter(batch=batch).update(verdict=None)
    announce(BatchChanged(batch.stream_id, batch.pk))
