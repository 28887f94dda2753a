from django.db import models

from beltlab.accounts.tenancy import TenantModel
from beltlab.lab.models import Sample
from beltlab.registry.models import ModelVersion
from beltlab.streams.models import QuantityName, Stream


class Comparison(TenantModel):
    """A sample's estimate beside its lab result. It follows late frames and corrections.

    `lab`, `estimate` and `interval` are single values, or lists along `sieves_mm`.
    """

    PLANT = "stream__plant"

    sample = models.ForeignKey(Sample, models.CASCADE, related_name="comparisons")
    stream = models.ForeignKey(Stream, models.CASCADE, related_name="comparisons")
    quantity = models.CharField(max_length=10, choices=QuantityName)
    captured_at = models.DateTimeField()
    frames = models.PositiveIntegerField()
    version = models.ForeignKey(ModelVersion, models.PROTECT, null=True, related_name="+")
    out_of_fold = models.BooleanField(
        default=False,
        help_text="The version learnt from this sample, so a twin that did not answers.",
    )
    sieves_mm = models.JSONField(null=True)
    lab = models.JSONField()
    estimate = models.JSONField(null=True)
    interval = models.JSONField(null=True)
    inferred = models.JSONField(null=True)
    reason = models.TextField(blank=True, help_text="Why there is no estimate.")

    class Meta(TenantModel.Meta):
        constraints = [
            models.UniqueConstraint(fields=["sample", "stream", "quantity"], name="same_comparison")
        ]
