"""Products, their limits, and batches."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from beltlab.accounts.models import NAME_LENGTH
from beltlab.streams.models import Batch, Product, Stream
from frontend.forms.fields import DecimalField, Form, MaterialField


class ProductForm(Form):
    name = forms.CharField(label=_("Name"), max_length=NAME_LENGTH)
    source = forms.CharField(label=_("Where the limits come from"), max_length=255, required=False)


class EnvelopeForm(ProductForm):
    largest_mm = DecimalField(
        label=_("Largest size, mm"),
        required=False,
        help_text=_("A stone above it raises an alert at once, and puts its batch out of limits."),
    )


class GradeForm(Form):
    low_pct = DecimalField(label=_("At least, %"), required=False, min_value=0, max_value=100)
    high_pct = DecimalField(label=_("At most, %"), required=False, min_value=0, max_value=100)


class BandForm(GradeForm):
    sieve_mm = DecimalField(label=_("Sieve, mm"))
    field_order = ["sieve_mm"]


class BatchForm(Form):
    """It starts out like the batch before, so that the next takes one click."""

    name = forms.CharField(
        label=_("Batch name"),
        max_length=NAME_LENGTH,
        required=False,
        widget=forms.TextInput(attrs={"size": 10}),
    )
    product = forms.Field()
    material = MaterialField()

    def __init__(self, stream: Stream, last: Batch | None, *args: Any) -> None:
        initial = last and {
            "product": last.product and last.product.product_id,
            "material": last.material,
        }
        super().__init__(*args, initial=initial, auto_id="batch_%s")
        fitting = Product.objects.filter(quantity__in=stream.quantities)
        self.fields["product"] = forms.ModelChoiceField(
            fitting, label=_("Product"), required=False, empty_label=_("None")
        )
