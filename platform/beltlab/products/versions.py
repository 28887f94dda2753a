"""Writing a product's limits. Each change is a new version."""

from collections.abc import Sequence

from django.db import transaction
from django.utils.translation import gettext as _

from beltlab.accounts.access import Access, Action
from beltlab.accounts.audit import audit
from beltlab.products.limits import Limit, check_largest, checked
from beltlab.streams.models import Batch, Product, ProductVersion, Stream
from beltlab.streams.names import is_taken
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
    elif all((limit.low_pct, limit.high_pct) == (0, 100) for limit in limits):
        raise BadInput(_("Any material would meet this. Give at least one limit."))

    if not Product.objects.filter(name=name).exists():
        check_name_is_free(name)
    product, _is_new = Product.objects.get_or_create(
        name=name, defaults={"quantity": quantity.name}
    )
    if product.quantity != quantity.name:
        raise BadInput(f"'{name}' is a product of another kind. Give this one another name.")
    lock_to_change(product, access)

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


def check_name_is_free(name: str, but_for: Product | None = None) -> None:
    others = Product.objects.exclude(pk=but_for.pk) if but_for else Product.objects.all()
    if is_taken(name, others):
        raise BadInput(_("There is a product of this name already."))


def lock_to_change(product: Product, access: Access) -> None:
    """Lock the product, or raise `BadInput` if it is not the caller's alone to change."""
    Product.objects.select_for_update().get(pk=product.pk)
    made = Batch.objects.filter(product__product=product)
    if made.exclude(stream__in=access.all(Stream, Action.CONFIGURE)).exists():
        message = _("Plants that you do not manage make '{name}'. Add a product of your own.")
        raise BadInput(message.format(name=product.name))
