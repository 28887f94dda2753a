from datetime import datetime
from functools import cached_property

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from beltlab.accounts.models import NAME_LENGTH, Plant
from beltlab.accounts.tenancy import Record, TenantModel
from beltlab.streams import attachments
from estimators.camera import Box, Setup

MAX_SPEED_M_S = 20


def _up_to(limit: float) -> list[MinValueValidator | MaxValueValidator]:
    return [MinValueValidator(0), MaxValueValidator(limit)]


class QuantityName(models.TextChoices):
    MASS = "mass", "Mass"
    PSD = "psd", "Particle size"
    COPPER = "copper", "Copper"


class Basis(models.TextChoices):
    WET = "wet", "Wet, as it lies on the belt"
    DRY = "dry", "Dry"


class Shift(TenantModel):
    """In the plant's local time. One that ends before it starts runs over midnight."""

    PLANT = "plant"

    plant = models.ForeignKey(Plant, models.CASCADE, related_name="shifts")
    name = models.CharField(max_length=NAME_LENGTH)
    starts = models.TimeField()
    ends = models.TimeField()


class Material(TenantModel):
    name = models.CharField(max_length=NAME_LENGTH)

    class Meta(TenantModel.Meta):
        constraints = [
            models.UniqueConstraint(fields=["organisation", "name"], name="material_name")
        ]

    def __str__(self) -> str:
        return self.name


class Stream(TenantModel):
    """One camera position."""

    PLANT = "plant"

    class Kind(models.TextChoices):
        BELT = "belt", "Belt: a sample's frames show different material, and add up"
        BENCH = "bench", "Bench: a sample's frames show the same material, and are averaged"
        CABINET = "cabinet", "Light cabinet: cut faces under a fixed lamp"

    plant = models.ForeignKey(Plant, models.CASCADE, related_name="streams")
    name = models.CharField(max_length=NAME_LENGTH)
    kind = models.CharField(max_length=10, choices=Kind, default=Kind.BELT)
    quantities = models.JSONField(default=list)
    material = models.ForeignKey(
        Material, models.PROTECT, null=True, blank=True, help_text="Outside any batch."
    )
    mass_basis = models.CharField(max_length=3, choices=Basis, default=Basis.WET)
    keep_days = models.PositiveIntegerField(null=True, blank=True, help_text="Of images.")
    keep_gb = models.FloatField(null=True, blank=True)
    turnaround_days = models.PositiveIntegerField(
        default=14, help_text="The lab may yet claim a frame of this age, so its image stays."
    )
    stored_bytes = models.BigIntegerField(default=0, editable=False)

    class Meta(TenantModel.Meta):
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["plant", "name"], name="stream_name")]

    def __str__(self) -> str:
        return self.name

    @property
    def adds_up(self) -> bool:
        return self.kind == self.Kind.BELT

    def count_bytes(self, change: int) -> None:
        Stream.objects.filter(pk=self.pk).update(stored_bytes=models.F("stored_bytes") + change)

    def lock(self) -> None:
        """Make others who lock this stream wait for the end of the current transaction."""
        Stream.objects.select_for_update(no_key=True).get(pk=self.pk)

    def setup_at(self, time: datetime) -> "SetupVersion":
        """The latest word on how the camera stood then."""
        return next(setup for setup in self._setups if setup.holds_at(time))

    @property
    def current_setup(self) -> "SetupVersion":
        return self.setups.filter(valid_until=None).latest("pk")

    def setup_numbered(self, pk: int) -> "SetupVersion":
        return next(setup for setup in self._setups if setup.pk == pk)

    def batch_at(self, time: datetime) -> "Batch | None":
        running = (b for b in self._batches if b.ends_at is None or time < b.ends_at)
        return next((batch for batch in running if batch.starts_at <= time), None)

    def material_id_at(self, time: datetime) -> int | None:
        batch = self.batch_at(time)
        return (batch.material_id if batch else None) or self.material_id

    @cached_property
    def _setups(self) -> list["SetupVersion"]:
        """A set-up for a stated period of the past outranks those without an end."""
        return sorted(self.setups.order_by("-pk"), key=lambda setup: setup.valid_until is None)

    @cached_property
    def _batches(self) -> list["Batch"]:
        return list(self.batches.order_by("-starts_at"))


class SetupVersion(Record):
    PLANT = "stream__plant"

    stream = models.ForeignKey(Stream, models.CASCADE, related_name="setups")
    valid_from = models.DateTimeField(null=True, help_text="Empty for the stream's whole past.")
    valid_until = models.DateTimeField(null=True, blank=True)
    mm_per_px = models.FloatField(null=True, blank=True, help_text="Across the belt.")
    mm_per_px_along = models.FloatField(null=True, blank=True)
    roi = models.JSONField(null=True, blank=True)
    card = models.JSONField(null=True, blank=True)
    sieves_mm = models.JSONField(null=True, blank=True)
    belt_speed_m_s = models.FloatField(null=True, blank=True, validators=_up_to(MAX_SPEED_M_S))
    travel_time_s = models.FloatField(
        null=True,
        blank=True,
        validators=_up_to(86400),
        help_text="From the camera to the sampling point.",
    )
    sample_duration_s = models.FloatField(
        null=True, blank=True, validators=_up_to(3600), help_text="How long taking a sample lasts."
    )
    dark = models.FileField(max_length=255, blank=True)
    flat = models.FileField(max_length=255, blank=True)
    outline_weights = models.FileField(max_length=255, blank=True)
    particle_model = models.FileField(max_length=255, blank=True)
    sam = models.BooleanField(default=False)

    def holds_at(self, time: datetime) -> bool:
        started = self.valid_from is None or self.valid_from <= time
        return started and (self.valid_until is None or time < self.valid_until)

    @property
    def optics(self) -> tuple[object, ...]:
        """What decides a frame's features."""
        names = ("mm_per_px", "mm_per_px_along", "roi", "card", "sam", *attachments.FIELDS)
        return tuple(getattr(self, name) or None for name in names)

    @property
    def camera(self) -> Setup:
        files = {name: getattr(self, name) for name in attachments.FIELDS}
        return Setup(
            self.mm_per_px,
            Box(*self.roi) if self.roi else None,
            Box(*self.card) if self.card else None,
            self.mm_per_px_along,
            sam=self.sam,
            **{name: attachments.load(file.name) for name, file in files.items() if file},  # type: ignore[arg-type]
        )


class Batch(TenantModel):
    """A melt, job or stockpile: a period on a stream."""

    PLANT = "stream__plant"

    stream = models.ForeignKey(Stream, models.CASCADE, related_name="batches")
    name = models.CharField(max_length=NAME_LENGTH)
    material = models.ForeignKey(Material, models.PROTECT, null=True, blank=True)
    product = models.CharField(max_length=NAME_LENGTH, blank=True)
    starts_at = models.DateTimeField()
    ends_at = models.DateTimeField(null=True, blank=True)
