"""What is on record of a stream's thinned past. `streams/thinned.py` explains it."""

from django.db import models

from beltlab.accounts.tenancy import TenantModel
from beltlab.streams.models.setup_version import SetupVersion
from beltlab.streams.models.stream import Stream
from beltlab.streams.quantities import quantity_choices


class Thinning(TenantModel):
    """An owner's rule for thinning a stream's old frames, and how far that has come."""

    PLANT = "stream__plant"

    stream = models.OneToOneField(Stream, models.CASCADE, related_name="thinning")
    after_days = models.PositiveIntegerField(null=True, help_text="Empty once it is switched off.")
    thinned_until = models.DateTimeField(null=True, help_text="A whole minute. It never goes back.")
    swept_until = models.DateTimeField(null=True, help_text="Before it, only kept frames are left.")
    spare_images = models.JSONField(default=list, help_text="Their frames have just been deleted.")
    correction = models.ForeignKey(
        SetupVersion,
        models.SET_NULL,
        null=True,
        related_name="+",
        help_text="The last correction of the optics, which stopped short of thinned time.",
    )


class KeptPeriod(TenantModel):
    """A sample's window, or a single moment, all of whose frames stay when the rest is thinned."""

    PLANT = "stream__plant"

    stream = models.ForeignKey(Stream, models.CASCADE, related_name="kept_periods", db_index=False)
    starts_at = models.DateTimeField()
    ends_at = models.DateTimeField()

    class Meta(TenantModel.Meta):
        indexes = [models.Index(fields=["stream", "ends_at"])]


class MinutePart(TenantModel):
    """The tally of a part of a thinned minute, within which a batch started or ended."""

    PLANT = "stream__plant"

    stream = models.ForeignKey(Stream, models.CASCADE, related_name="minute_parts", db_index=False)
    quantity = models.CharField(max_length=10, choices=quantity_choices)
    starts_at = models.DateTimeField()
    ends_at = models.DateTimeField()
    tally = models.BinaryField()

    class Meta(TenantModel.Meta):
        constraints = [
            models.UniqueConstraint(
                fields=["stream", "quantity", "starts_at"], name="same_minute_part"
            )
        ]
