from django.db import models

from beltlab.accounts.models import NAME_LENGTH
from beltlab.accounts.tenancy import TenantModel
from beltlab.streams.models.material import Material
from beltlab.streams.models.product import ProductVersion
from beltlab.streams.models.stream import Stream


class Batch(TenantModel):
    """A melt, job or stockpile: a period on a stream. A stream's batches never overlap."""

    PLANT = "stream__plant"

    stream = models.ForeignKey(Stream, models.CASCADE, related_name="batches")
    name = models.CharField(max_length=NAME_LENGTH)
    material = models.ForeignKey(Material, models.PROTECT, null=True, blank=True)
    product = models.ForeignKey(
        ProductVersion, models.PROTECT, null=True, help_text="As it stood when the batch started."
    )
    starts_at = models.DateTimeField()
    ends_at = models.DateTimeField(null=True, blank=True)

    class Meta(TenantModel.Meta):
        indexes = [models.Index(fields=["stream", "starts_at"])]

    def __str__(self) -> str:
        return self.name
