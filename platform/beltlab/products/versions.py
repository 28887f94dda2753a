"""Writing a product's limits. Each change is a new version."""

from collections.abc import Sequence

from django.db import transaction

from beltlab.accounts.access import Access, Action
from beltlab.accounts.audit import audit
from beltlab.products.limits import Limit, check_largest, checked
from beltlab.streams.models import Batch, Product, ProductVersion, Stream
from estimators.errors import BadInput
from estimators.quantity import Quantity


@transaction.atomic
def write_limits(
    name: str,
    quantity: Quantity,
    limits: Sequence[Limit],
    source: str,
    access: Access,
    largest_mm: float | None = None,
) -> ProductVersion:
    """Write a new version, for the batches that start from now. Those before keep theirs.

    A product that names a largest size needs no other limit.
    """
    if limits or largest_mm is None:
        limits = checked(limits)
    if largest_mm is not None:
        check_largest(largest_mm, limits)

    products = Product.objects.select_for_update()
    product, _ = products.get_or_create(name=name, defaults={"quantity": quantity.name})
    if product.quantity != quantity.name:
        raise BadInput(f"'{name}' is a product of another kind. Give this one another name.")
    made = Batch.objects.filter(product__product=product)
    if made.exclude(stream__in=access.all(Stream, Action.CONFIGURE)).exists():
        raise BadInput(f"Plants that you do not manage make '{name}'. Give yours another name.")

    last = product.versions.order_by("number").last()
    if last and (last.limits, last.largest_mm, last.source) == (list(limits), largest_mm, source):
        return last
    version = product.versions.create(
        number=last.number + 1 if last else 1,
        bands=[list(limit) for limit in limits],
        largest_mm=largest_mm,
        source=source,
        written_by=access.name,
    )
    audit(access.name, f"Wrote the limits of {version}.")
    return version
