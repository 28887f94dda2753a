"""Products, and the batches that are made to them."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone

from beltlab.accounts.access import Access, Action
from beltlab.accounts.audit import audit
from beltlab.estimates.rolling import roll_up_batch
from beltlab.jobs.kinds import enqueue
from beltlab.streams.models import Batch, Product, ProductVersion, QuantityName, Stream
from beltlab.streams.setups import material_named
from estimators.errors import BadInput
from estimators.limits import Limit, check_largest, checked

DOUBLE_CLICK = timedelta(seconds=2)


@transaction.atomic
def write_limits(
    name: str, limits: Sequence[Limit], source: str, access: Access, largest_mm: float | None = None
) -> ProductVersion:
    """Write a new version, for the batches that start from now. Those before keep theirs.

    A product that names a largest size needs no other limit.
    """
    if limits or largest_mm is None:
        limits = checked(limits)
    if largest_mm is not None:
        check_largest(largest_mm, limits)
    bands = [list(limit) for limit in limits]
    quantity = QuantityName.PSD if largest_mm or limits[0].sieve_mm else QuantityName.COPPER
    product = Product.objects.select_for_update().get_or_create({"quantity": quantity}, name=name)[
        0
    ]
    if product.quantity != quantity:
        raise BadInput(f"'{name}' is a product of another kind. Give this one another name.")
    made = Batch.objects.filter(product__product=product)
    if made.exclude(stream__in=access.all(Stream, Action.CONFIGURE)).exists():
        raise BadInput(f"Plants that you do not manage make '{name}'. Give yours another name.")
    by, last = access.name, product.versions.order_by("number").last()
    if last and (last.bands, last.largest_mm, last.source) == (bands, largest_mm, source):
        return last
    number = last.number + 1 if last else 1
    version = product.versions.create(
        number=number, bands=bands, largest_mm=largest_mm, source=source, written_by=by
    )
    audit(by, f"Wrote the limits of {version}.")
    return version


@transaction.atomic
def start_batch(
    stream: Stream, by: str, name: str = "", product: Product | None = None, material: str = ""
) -> Batch:
    """It ends the one that is running at the same instant, so that no frame falls between."""
    if product and product.quantity not in stream.quantities:
        raise BadInput(f"{stream} does not measure what the limits of {product} are about.")
    stream.lock()
    version = product.versions.latest("number") if product else None
    now = timezone.now()
    for running in stream.batches.filter(ends_at=None):
        same = running.product_id == (version and version.pk) and name in ("", running.name)
        if same and now - running.starts_at < DOUBLE_CLICK:
            return running
        end_batch(running, by, now)
    batch = stream.batches.create(
        name=name or f"{now.astimezone(stream.plant.zone):%Y-%m-%d %H:%M}",
        product=version,
        material=material_named(material),
        starts_at=now,
    )
    _after_change(batch, by, "Started")
    return batch


@transaction.atomic
def end_batch(batch: Batch, by: str, at: datetime | None = None) -> None:
    batch.stream.lock()
    batch.ends_at = at or timezone.now()
    if Batch.objects.filter(pk=batch.pk, ends_at=None).update(ends_at=batch.ends_at):
        _after_change(batch, by, "Ended")


def _after_change(batch: Batch, by: str, verb: str) -> None:
    roll_up_batch(batch)
    audit(by, f"{verb} the batch {batch} on {batch.stream}.", batch.stream.plant_id)
    batch.stream.standings.update(batch=None, verdict=None)
    enqueue("watch", [batch.stream_id])
    enqueue("assess", [batch.stream_id])
