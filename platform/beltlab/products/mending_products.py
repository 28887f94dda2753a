"""Renaming a product, retiring it, bringing it back, and deleting one that was never made."""

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from beltlab.accounts.access import Access
from beltlab.accounts.audit import audit
from beltlab.products.versions import check_name_is_free, lock_to_change
from beltlab.streams.models import Batch, Product
from estimators.errors import BadInput


@transaction.atomic
def rename_product(product: Product, name: str, access: Access) -> None:
    if name == product.name:
        return
    lock_to_change(product, access)
    check_name_is_free(name, but_for=product)
    Product.objects.filter(pk=product.pk).update(name=name)
    audit(access.name, f"Renamed the product {product} to {name}.")


@transaction.atomic
def retire_product(product: Product, access: Access) -> None:
    """Offer it for no further batch. Those that have started keep it."""
    lock_to_change(product, access)
    if Product.objects.filter(pk=product.pk, retired_at=None).update(retired_at=timezone.now()):
        audit(access.name, f"Retired the product {product}.")


@transaction.atomic
def bring_back_product(product: Product, access: Access) -> None:
    lock_to_change(product, access)
    if Product.objects.filter(pk=product.pk).exclude(retired_at=None).update(retired_at=None):
        audit(access.name, f"Brought back the product {product}.")


def was_made(product: Product) -> bool:
    return Batch.objects.filter(product__product=product).exists()


@transaction.atomic
def delete_product(product: Product, access: Access) -> None:
    lock_to_change(product, access)
    if was_made(product):
        message = _("Batches have been judged by {product}. Retire it instead.")
        raise BadInput(message.format(product=product))
    audit(access.name, f"Deleted the product {product}, of which there was no batch.")
    product.delete()
