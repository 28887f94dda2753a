from typing import Any

from django.db import models
from django.db.models.functions import Coalesce

from beltlab.accounts.tenancy import TenantModel
from beltlab.frames.models import Frame
from beltlab.registry.models import ModelVersion
from beltlab.streams.models import QuantityName, SetupVersion, Stream
from estimators.errors import Refusal
from estimators.features import Features, unpack
from estimators.results import with_sizes


class FrameFeatures(TenantModel):
    """Computed whether or not a model exists, so that training never needs the image."""

    PLANT = "frame__stream__plant"

    frame = models.ForeignKey(Frame, models.CASCADE, related_name="features", db_index=False)
    setup = models.ForeignKey(SetupVersion, models.PROTECT, related_name="+")
    quantity = models.CharField(max_length=10, choices=QuantityName)
    extractor = models.PositiveSmallIntegerField()
    data = models.BinaryField()
    refusal = models.TextField(blank=True, help_text="Why there is no data.")

    class Meta(TenantModel.Meta):
        constraints = [
            models.UniqueConstraint(
                fields=["frame", "quantity", "setup", "extractor"], name="same_features"
            )
        ]

    def load(self) -> Features:
        if self.refusal:
            raise Refusal(self.refusal)
        return unpack(bytes(self.data))


class Estimate(TenantModel):
    """A value or a refusal. Only the one of record counts, so a rerun never doubles anything."""

    PLANT = "stream__plant"

    frame = models.ForeignKey(Frame, models.CASCADE, related_name="estimates")
    stream = models.ForeignKey(Stream, models.CASCADE, related_name="estimates")
    captured_at = models.DateTimeField()
    quantity = models.CharField(max_length=10, choices=QuantityName)
    version = models.ForeignKey(ModelVersion, models.PROTECT, null=True, related_name="+")
    setup = models.ForeignKey(SetupVersion, models.PROTECT, related_name="+")
    of_record = models.BooleanField()
    answer = models.JSONField(help_text="As `beltlab estimate --json` prints it.")

    class Meta(TenantModel.Meta):
        constraints = [
            models.UniqueConstraint(
                "frame",
                "quantity",
                Coalesce("version", 0, output_field=models.BigIntegerField()),
                "setup",
                name="same_estimate",
            ),
            models.UniqueConstraint(
                fields=["frame", "quantity"], condition=models.Q(of_record=True), name="of_record"
            ),
        ]
        indexes = [models.Index(fields=["stream", "quantity", "captured_at"])]

    @property
    def shown(self) -> dict[str, Any]:
        return with_sizes(self.answer, self.stream.plant.linear_sizes)
