from django.db import models

from beltlab.accounts.tenancy import Record, TenantModel
from beltlab.lab.models import LabResult
from beltlab.streams.models import Material, QuantityName, Stream


class ModelVersion(Record):
    """Number 0 is the model that ships with Beltlab and needs no lab result. It has no file."""

    PLANT = "stream__plant"

    stream = models.ForeignKey(Stream, models.CASCADE, related_name="versions")
    quantity = models.CharField(max_length=10, choices=QuantityName)
    material = models.ForeignKey(Material, models.PROTECT, null=True)
    number = models.PositiveIntegerField()
    recipe = models.CharField(max_length=20)
    summary = models.CharField(max_length=255)
    file = models.FileField(max_length=255, blank=True)
    folds_file = models.FileField(
        max_length=255, blank=True, help_text="For each fold, the model that did not see it."
    )
    figures = models.JSONField(default=dict)

    class Meta(Record.Meta):
        constraints = [
            models.UniqueConstraint(fields=["stream", "quantity", "number"], name="version_number")
        ]

    def __str__(self) -> str:
        return f"version {self.number}" if self.number else "uncalibrated"


class Lesson(TenantModel):
    """A lab revision that a version learnt from."""

    PLANT = "version__stream__plant"

    version = models.ForeignKey(ModelVersion, models.CASCADE, related_name="lessons")
    result = models.ForeignKey(LabResult, models.PROTECT, related_name="lessons")
    fold = models.PositiveSmallIntegerField()


class Deployment(Record):
    """It lasts until the next one for the same stream, quantity, material and role starts."""

    PLANT = "stream__plant"

    class Role(models.TextChoices):
        LIVE = "live"
        CHALLENGER = "challenger"

    stream = models.ForeignKey(Stream, models.CASCADE, related_name="deployments")
    quantity = models.CharField(max_length=10, choices=QuantityName)
    material = models.ForeignKey(Material, models.PROTECT, null=True)
    version = models.ForeignKey(ModelVersion, models.PROTECT, related_name="deployments")
    role = models.CharField(max_length=10, choices=Role)
    starts_at = models.DateTimeField()
    deployed_by = models.CharField(max_length=255)
