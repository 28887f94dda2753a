from django.db import models

from beltlab.accounts.models import NAME_LENGTH
from beltlab.accounts.tenancy import TenantModel
from beltlab.streams.models.setup_version import SetupVersion
from beltlab.streams.models.stream import Stream
from beltlab.streams.quantities import quantity_choices


class ReferencePiece(TenantModel):
    """A face of known content, by which a cabinet is checked. A stream's newest is in use."""

    PLANT = "stream__plant"

    stream = models.ForeignKey(Stream, models.CASCADE, related_name="reference_pieces")
    name = models.CharField(max_length=NAME_LENGTH)
    quantity = models.CharField(max_length=10, choices=quantity_choices)
    content_pct = models.FloatField()
    named_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name


class CabinetCheck(TenantModel):
    """A photo of the reference piece. It is no `Frame`, so nothing can count it as a melt's."""

    PLANT = "stream__plant"

    stream = models.ForeignKey(Stream, models.CASCADE, related_name="checks", db_index=False)
    piece = models.ForeignKey(ReferencePiece, models.CASCADE, related_name="checks")
    taken_at = models.DateTimeField()
    taken_by = models.CharField(max_length=255)
    image = models.FileField(max_length=255)
    sha256 = models.CharField(max_length=64)
    setup = models.ForeignKey(
        SetupVersion, models.SET_NULL, null=True, related_name="+", help_text="That measured it."
    )
    data = models.BinaryField(help_text="Its packed features.")
    refusal = models.TextField(blank=True, help_text="Why there is no data.")

    class Meta(TenantModel.Meta):
        constraints = [models.UniqueConstraint(fields=["stream", "sha256"], name="same_check")]
        indexes = [models.Index(fields=["stream", "taken_at"])]
