from django.db import models
from django.utils.translation import gettext_lazy as _

from beltlab.accounts.models import NAME_LENGTH
from beltlab.accounts.tenancy import Record, TenantModel
from beltlab.products.limits import Limit
from beltlab.streams.quantities import quantity_choices


class Product(TenantModel):
    """What a plant sells: a grading envelope, or a copper grade."""

    name = models.CharField(max_length=NAME_LENGTH)
    quantity = models.CharField(max_length=10, choices=quantity_choices)
    retired_at = models.DateTimeField(
        null=True, editable=False, help_text="Since then no batch of it starts."
    )

    class Meta(TenantModel.Meta):
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(fields=["organisation", "name"], name="product_name")
        ]

    def __str__(self) -> str:
        return self.name


class ProductVersion(Record):
    """A product's limits. They never change, so that a batch keeps its verdict."""

    product = models.ForeignKey(Product, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()
    bands = models.JSONField(help_text="[sieve in mm, or null for copper; at least; at most].")
    largest_mm = models.FloatField(
        null=True, blank=True, help_text="A stone of a larger sieve size is a lump."
    )
    source = models.CharField(max_length=255, blank=True)
    written_by = models.CharField(max_length=255)

    class Meta(Record.Meta):
        constraints = [models.UniqueConstraint(fields=["product", "number"], name="limits_number")]

    def __str__(self) -> str:
        return _("{product}, version {number}").format(product=self.product, number=self.number)

    @property
    def limits(self) -> list[Limit]:
        return [Limit(*band) for band in self.bands]

    @property
    def sieves_mm(self) -> list[float]:
        """The sieves that have a limit."""
        return [limit.sieve_mm for limit in self.limits if limit.sieve_mm]
