from django.db import models
from django.utils.translation import gettext as _

from beltlab.accounts.tenancy import Record, TenantModel
from beltlab.lab.models import LabResult
from beltlab.streams.models import Material, Stream
from beltlab.streams.quantities import quantity_choices
from estimators.psd.networks import FIRST_NETWORK
from estimators.validation.intervals import MIN_SAMPLES


class ModelVersion(Record):
    """Number 0 is the model that ships with Beltlab and needs no lab result. It has no file."""

    PLANT = "stream__plant"

    stream = models.ForeignKey(Stream, models.CASCADE, related_name="versions")
    quantity = models.CharField(max_length=10, choices=quantity_choices)
    material = models.ForeignKey(Material, models.PROTECT, null=True)
    number = models.PositiveIntegerField()
    recipe = models.CharField(max_length=20)
    summary = models.CharField(max_length=255)
    file = models.FileField(max_length=255, blank=True)
    folds_file = models.FileField(
        max_length=255, blank=True, help_text="For each fold, the model that did not see it."
    )
    report = models.FileField(max_length=255, blank=True)
    figures = models.JSONField(default=dict)
    seed = models.PositiveIntegerField(default=0)
    libraries = models.JSONField(default=dict)
    is_foreign = models.BooleanField(
        default=False, help_text="It learnt from a file, so nobody knows from which samples."
    )
    learnt_until = models.DateTimeField(null=True, help_text="It saw nothing later than this.")
    view = models.JSONField(default=dict, help_text="The set-up that it was calibrated under.")
    # Its file has these two as well. They tell how to measure frames while that cannot be read.
    network = models.PositiveSmallIntegerField(default=FIRST_NETWORK)
    pretrained = models.BooleanField(default=False)
    image_traits = models.JSONField(default=dict, help_text="Of the images that it learnt from.")

    class Meta(Record.Meta):
        constraints = [
            models.UniqueConstraint(fields=["stream", "quantity", "number"], name="version_number")
        ]

    def __str__(self) -> str:
        if not self.number:
            return _("uncalibrated")
        return _("version {number}").format(number=self.number)

    @property
    def passes(self) -> bool:
        """Whether it was good enough out of fold. A model file has no figures, and is tried out."""
        # Beltlab 0.1 passed a run on an upload however few its samples were.
        if self.is_foreign and self.is_provisional:
            return False
        return bool(self.figures.get("passes", True))

    @property
    def is_provisional(self) -> bool:
        """Whether it leans on its sisters, and has too few samples of its own for intervals."""
        return bool(self.figures.get("samples", MIN_SAMPLES) < MIN_SAMPLES)

    @property
    def lacks_intervals(self) -> bool:
        """Whether it is provisional, or refused so many samples out of fold that few were left."""
        if self.is_foreign or not self.figures:
            return self.is_provisional
        return bool(self.figures["samples"] - self.figures["refused"] < MIN_SAMPLES)


class TrainingSample(TenantModel):
    """A lab revision that a version learnt from."""

    PLANT = "version__stream__plant"

    version = models.ForeignKey(ModelVersion, models.CASCADE, related_name="training_samples")
    result = models.ForeignKey(LabResult, models.PROTECT, related_name="training_samples")
    stream = models.ForeignKey(Stream, models.CASCADE, related_name="+")
    captured_at = models.DateTimeField()
    photos = models.JSONField(help_text="The start of each frame's hash.")
    fold = models.PositiveSmallIntegerField(null=True, help_text="Empty for a sister's sample.")
    held_out = models.JSONField(null=True, help_text="[lab, estimate] for each sieve, out of fold.")


class Deployment(Record):
    """A version's role, until the next for the same stream, quantity, material and role starts."""

    PLANT = "stream__plant"

    class Role(models.TextChoices):
        LIVE = "live"
        CHALLENGER = "challenger"
        WITHDRAWN = "withdrawn"

    stream = models.ForeignKey(Stream, models.CASCADE, related_name="deployments")
    quantity = models.CharField(max_length=10, choices=quantity_choices)
    material = models.ForeignKey(Material, models.PROTECT, null=True)
    version = models.ForeignKey(ModelVersion, models.PROTECT, related_name="deployments")
    role = models.CharField(max_length=10, choices=Role)
    starts_at = models.DateTimeField()
    deployed_by = models.CharField(max_length=255)
    rolls_back = models.BooleanField(default=False)
    evidence = models.TextField(blank=True, help_text="What the gate said at the time.")
    reason = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"{self.stream}: {self.version} {self.role}"

    @property
    def in_words(self) -> str:
        if self.role == self.Role.CHALLENGER:
            return _("Stood by as the challenger")
        if self.role == self.Role.WITHDRAWN:
            return _("Stopped standing by")
        return _("Rolled back to") if self.rolls_back else _("Went live")
