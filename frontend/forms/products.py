"""Products, their limits, and batches."""

from typing import Any

from django import forms
from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _

from beltlab.accounts.access import Access
from beltlab.accounts.models import NAME_LENGTH
from beltlab.products.limits import Limit
from beltlab.products.visibility import visible_products
from beltlab.streams.models import Batch, Product, Stream
from frontend.forms.fields import DecimalField, MaterialField, PageForm, PercentField


def limit_between(
    low_pct: float | None, high_pct: float | None, sieve_mm: float | None = None
) -> Limit:
    """Make a limit of what was typed. An end that is left empty limits nothing."""
    if high_pct is None:
        high_pct = 100
    return Limit(sieve_mm, low_pct or 0, high_pct)


def products_for(access: Access, stream: Stream) -> QuerySet[Product]:
    """Select the products that a batch on that stream can be given."""
    return visible_products(access).filter(quantity__in=stream.quantities, retired_at=None)


class ProductForm(PageForm):
    name = forms.CharField(label=_("Name"), max_length=NAME_LENGTH)
    source = forms.CharField(label=_("Where the limits come from"), max_length=255, required=False)


class EnvelopeForm(ProductForm):
    largest_mm = DecimalField(
        label=_("Largest size, mm"),
        required=False,
        help_text=_("A stone above it raises an alert at once, and puts its batch out of limits."),
    )


class GradeForm(PageForm):
    """The limits of a content."""

    low_pct = PercentField(label=_("At least, %"), required=False)
    high_pct = PercentField(label=_("At most, %"), required=False)


class BandForm(GradeForm):
    """The limits of what passes one sieve."""

    sieve_mm = DecimalField(label=_("Sieve, mm"))
    field_order = ["sieve_mm"]


class BatchForm(PageForm):
    """A new batch. It starts out like the one before, so that the next takes one click."""

    name = forms.CharField(
        label=_("Batch name"),
        max_length=NAME_LENGTH,
        required=False,
        widget=forms.TextInput(attrs={"size": 10}),
    )
    product = forms.Field()  # Made in `__init__`. This keeps its place.
    material = MaterialField()

    def __init__(self, access: Access, stream: Stream, last: Batch | None, *args: Any) -> None:
        initial: dict[str, Any] = {}
        if last:
            initial["material"] = last.material
            if last.product:
                initial["product"] = last.product.product_id
        super().__init__(*args, initial=initial, auto_id="batch_%s")
        self.fields["product"] = forms.ModelChoiceField(
            products_for(access, stream), label=_("Product"), required=False, empty_label=_("None")
        )
