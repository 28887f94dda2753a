"""Which products someone may see. Limits are often a customer's, and no other plant's affair."""

from django.db.models import Exists, OuterRef, QuerySet

from beltlab.accounts.access import Access, Action
from beltlab.streams.models import Batch, Product, Stream


def visible_products(access: Access) -> QuerySet[Product]:
    """Select the products that one of the caller's plants has made, or that no plant has yet."""
    access.require_anywhere(Action.VIEW)
    batches = Batch.objects.filter(product__product=OuterRef("pk"))
    own_batches = batches.filter(stream__in=access.all(Stream))
    return Product.objects.filter(Exists(own_batches) | ~Exists(batches))
