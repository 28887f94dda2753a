from django.db import models
from django.utils import timezone

from beltlab.accounts.models import NAME_LENGTH, Plant
from beltlab.accounts.tenancy import Record, TenantModel
from beltlab.frames.codes import CODE_LENGTH
from beltlab.frames.models import Frame
from beltlab.lab.reading.results import in_words
from beltlab.streams.models import QuantityName, Stream
from estimators.sieving.curve import Curve


class Lab(TenantModel):
    name = models.CharField(max_length=NAME_LENGTH)

    class Meta(TenantModel.Meta):
        constraints = [models.UniqueConstraint(fields=["organisation", "name"], name="lab_name")]

    def __str__(self) -> str:
        return self.name


class LabImport(Record):
    """A file that a lab sent, kept as it was."""

    PLANT = "plant"

    plant = models.ForeignKey(Plant, models.CASCADE, related_name="lab_imports")
    lab = models.ForeignKey(Lab, models.PROTECT)
    name = models.CharField(max_length=255)
    sha256 = models.CharField(max_length=64)
    file = models.FileField(max_length=255)
    sent_by = models.CharField(max_length=255)
    added = models.PositiveIntegerField()
    already_known = models.PositiveIntegerField()

    class Meta(Record.Meta):
        indexes = [models.Index(fields=["plant", "sha256"])]


class Sample(TenantModel):
    """Material that both the camera and the lab have seen. Codes restart, so the date counts."""

    PLANT = "plant"

    class Purpose(models.TextChoices):
        ROUTINE = "routine"
        PROMPTED = "prompted"
        CHECK_STANDARD = "check-standard"

    plant = models.ForeignKey(Plant, models.CASCADE, related_name="samples")
    code = models.CharField(max_length=CODE_LENGTH)
    sampled_on = models.DateField(null=True, help_text="Empty until a frame or the lab tells.")
    purpose = models.CharField(max_length=20, choices=Purpose, default=Purpose.ROUTINE)
    stream = models.ForeignKey(Stream, models.PROTECT, null=True, help_text="Of the time window.")
    starts_at = models.DateTimeField(null=True, help_text="When the camera first saw it.")
    ends_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta(TenantModel.Meta):
        constraints = [
            models.UniqueConstraint(fields=["plant", "code", "sampled_on"], name="sample_code"),
            models.UniqueConstraint(
                fields=["plant", "code"], condition=models.Q(sampled_on=None), name="undated_code"
            ),
        ]


class SampleFrame(TenantModel):
    PLANT = "sample__plant"

    sample = models.ForeignKey(Sample, models.CASCADE, related_name="links")
    frame = models.OneToOneField(Frame, models.PROTECT, related_name="link")


class LabResult(Record):
    """A repeat test stands beside the first result. A correction `replaces` it."""

    PLANT = "sample__plant"

    class Kind(models.TextChoices):
        SCALE = "scale"
        SIEVE = "sieve"
        SPECTRO = "spectro"

    class Status(models.TextChoices):
        VALID = "valid"
        INVALID = "invalid"
        RETRACTED = "retracted"

    sample = models.ForeignKey(Sample, models.PROTECT, related_name="results")
    kind = models.CharField(max_length=10, choices=Kind)
    status = models.CharField(max_length=10, choices=Status, default=Status.VALID)
    lab = models.ForeignKey(Lab, models.PROTECT)
    source = models.ForeignKey(LabImport, models.PROTECT, null=True, related_name="results")
    mass_g = models.FloatField(null=True)
    sieves_mm = models.JSONField(null=True)
    passing_pct = models.JSONField(null=True)
    elements_pct = models.JSONField(default=dict, help_text='Such as {"Cu": 58.1}.')
    below_pct = models.JSONField(default=dict, help_text="The limits that elements were below.")
    replaces = models.OneToOneField("self", models.PROTECT, null=True, related_name="replaced_by")
    entered_by = models.CharField(max_length=255)
    reason = models.TextField(blank=True)

    def __str__(self) -> str:
        curve = self.truth if isinstance(self.truth, Curve) else None
        return in_words(curve, self.mass_g, self.elements_pct.get("Cu"), self.below_pct.get("Cu"))

    @property
    def quantity(self) -> str:
        return next(quantity for quantity, kind in TEST_OF.items() if kind == self.kind)

    @property
    def truth(self) -> float | Curve | None:
        """What a camera is held to; None for copper below the limit."""
        if self.kind == self.Kind.SIEVE:
            return Curve(tuple(self.sieves_mm), tuple(self.passing_pct))  # type: ignore[arg-type]
        return self.mass_g if self.kind == self.Kind.SCALE else self.elements_pct.get("Cu")


TEST_OF: dict[str, str] = {
    QuantityName.MASS: LabResult.Kind.SCALE,
    QuantityName.PSD: LabResult.Kind.SIEVE,
    QuantityName.COPPER: LabResult.Kind.SPECTRO,
}


def standing_results() -> models.QuerySet[LabResult]:
    """The results that count today."""
    return LabResult.objects.filter(status=LabResult.Status.VALID, replaced_by=None).order_by("pk")
