from django.db import models

from beltlab.accounts.tenancy import TenantModel
from beltlab.estimates.camera_states import CameraState
from beltlab.lab.models import Lab, Sample
from beltlab.quality.columns import AgreementField, VerdictField
from beltlab.quality.findings import Trust
from beltlab.quick_json import QuickDecoder
from beltlab.registry.models import ModelVersion
from beltlab.streams.models import Material, Stream
from beltlab.streams.quantities import quantity_choices


class Comparison(TenantModel):
    """A sample's estimate beside its lab result. It follows late frames and corrections.

    `lab`, `estimate` and `interval` are single values, or lists along `sieves_mm`.
    """

    PLANT = "stream__plant"

    sample = models.ForeignKey(Sample, models.CASCADE, related_name="comparisons")
    stream = models.ForeignKey(Stream, models.CASCADE, related_name="comparisons")
    quantity = models.CharField(max_length=10, choices=quantity_choices)
    captured_at = models.DateTimeField()
    frames = models.PositiveIntegerField()
    version = models.ForeignKey(ModelVersion, models.PROTECT, null=True, related_name="+")
    out_of_fold = models.BooleanField(
        default=False,
        help_text="The version learnt from this sample, so a twin that did not answers.",
    )
    network = models.PositiveSmallIntegerField(
        null=True, help_text="That outlined its frames. Only particle size has one."
    )
    material = models.ForeignKey(Material, models.PROTECT, null=True, related_name="+")
    tested_by = models.ForeignKey(Lab, models.PROTECT, related_name="+")
    archived = models.BooleanField(default=False, help_text="Old photos raise no alerts.")
    sieves_mm = models.JSONField(decoder=QuickDecoder, null=True)
    lab = models.JSONField(decoder=QuickDecoder)
    estimate = models.JSONField(decoder=QuickDecoder, null=True)
    interval = models.JSONField(decoder=QuickDecoder, null=True)
    inferred = models.JSONField(null=True)
    difference = models.FloatField(null=True, help_text="Camera minus lab; for a curve, the mean.")
    reason = models.TextField(blank=True, help_text="Why there is no estimate.")

    class Meta(TenantModel.Meta):
        constraints = [
            models.UniqueConstraint(fields=["sample", "stream", "quantity"], name="same_comparison")
        ]
        indexes = [
            models.Index(fields=["stream", "quantity", "captured_at"]),
            models.Index(fields=["quantity", "captured_at"]),
        ]


class StreamStatus(TenantModel):
    """What the workers last found of one quantity on one stream, so that no page works it out.

    `trust.py` writes `live` to `cabinet_due_at`, and the news. `camera_watch.py` writes `odd_trait`
    to `usual_wait`, and `products/running_batch.py` the batch and its verdict.
    """

    PLANT = "stream__plant"

    stream = models.ForeignKey(Stream, models.CASCADE, related_name="statuses")
    quantity = models.CharField(max_length=10, choices=quantity_choices)
    live = models.ForeignKey(ModelVersion, models.PROTECT, null=True, related_name="+")
    samples = models.PositiveIntegerField(default=0)
    trust = models.CharField(max_length=12, default=Trust.UNTRAINED.value)
    checked = models.PositiveIntegerField(default=0, help_text="Recent samples with an interval.")
    checked_at = models.DateTimeField(null=True)
    checked_by_scale = models.BooleanField(default=False, help_text="And not by the lab alone.")
    changed = models.CharField(
        max_length=12, blank=True, help_text="In the set-up, since training."
    )
    agreement = AgreementField(null=True, help_text="Of the recent samples, on the worst sieve.")
    drifting = models.BooleanField(default=False)
    cabinet_failed = models.BooleanField(default=False, help_text="Its last check did.")
    cabinet_due_at = models.DateTimeField(null=True, help_text="Empty without a reference piece.")
    odd_trait = models.CharField(max_length=40, blank=True, help_text="Of the recent images.")
    health = models.CharField(max_length=10, default=CameraState.NONE.value)
    usual_wait = models.DurationField(null=True, help_text="Between the frames of a live belt.")
    batch = models.ForeignKey("streams.Batch", models.SET_NULL, null=True, related_name="+")
    verdict = VerdictField(null=True, help_text="On the batch's latest frames.")
    news_since = models.DateTimeField(
        null=True, help_text="Comparisons that training has not seen."
    )
    news_until = models.DateTimeField(null=True)
    scale_looked_at = models.BigIntegerField(
        default=0, help_text="The id of the last roll-up that was looked at for a sample."
    )

    class Meta(TenantModel.Meta):
        constraints = [models.UniqueConstraint(fields=["stream", "quantity"], name="same_standing")]


class ScaleZero(TenantModel):
    """What a belt scale read on an empty belt: the most that it did in one hour."""

    PLANT = "stream__plant"

    stream = models.ForeignKey(Stream, models.CASCADE, related_name="+", db_index=False)
    hour = models.DateTimeField()
    seen_at = models.DateTimeField()
    kg_per_s = models.FloatField()

    class Meta(TenantModel.Meta):
        constraints = [models.UniqueConstraint(fields=["stream", "hour"], name="same_scale_zero")]


class BatchVerdict(TenantModel):
    """The verdict on a whole batch. It follows late frames, lab results and corrections."""

    PLANT = "batch__stream__plant"

    batch = models.OneToOneField("streams.Batch", models.CASCADE, related_name="judgement")
    verdict = VerdictField(null=True, help_text="Empty while it waits to be judged.")
    is_told = models.BooleanField(
        default=False, help_text="That it is out of limits needs no further alert."
    )


class JudgedSample(TenantModel):
    """A sample on which a stored verdict rests, so that moving the sample finds the batch."""

    PLANT = "batch__stream__plant"

    batch = models.ForeignKey("streams.Batch", models.CASCADE, related_name="judged_samples")
    sample = models.ForeignKey(Sample, models.CASCADE, related_name="+")
