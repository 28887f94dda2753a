from bisect import bisect_right
from datetime import datetime
from functools import cached_property

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from beltlab.accounts.models import NAME_LENGTH, Plant
from beltlab.accounts.tenancy import Record, TenantModel
from beltlab.products.limits import Limit
from beltlab.streams import attachments
from beltlab.streams.quantities import quantity_choices
from estimators.imaging.camera import Box, Setup
from estimators.quantities import QUANTITIES
from estimators.quantity import Quantity

MAX_SPEED_M_S = 20


def _up_to(limit: float) -> list[MinValueValidator | MaxValueValidator]:
    return [MinValueValidator(0), MaxValueValidator(limit)]


class Basis(models.TextChoices):
    WET = "wet", _("Wet, as it lies on the belt")
    DRY = "dry", _("Dry")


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
        BELT = "belt", _("Belt: a sample's frames show different material, and add up")
        BENCH = "bench", _("Bench: a sample's frames show the same material, and are averaged")
        CABINET = "cabinet", _("Light cabinet: cut faces under a fixed lamp")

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
    trains_itself = models.BooleanField(
        _("train by itself"), default=True, help_text=_("New lab results train a new model.")
    )
    promotes_itself = models.BooleanField(
        _("promote by itself"),
        default=False,
        help_text=_("A challenger goes live once it has won in shadow."),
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

    @property
    def measured(self) -> list[Quantity]:
        """Its quantities, of which the database holds only the names."""
        return [QUANTITIES[name] for name in self.quantities]

    @property
    def has_outlines(self) -> bool:
        """Whether its frames' stones are outlined."""
        return any(quantity.is_curve for quantity in self.measured)

    @property
    def content(self) -> Quantity | None:
        """The content that it measures, such as copper, if there is one."""
        for quantity in self.measured:
            if quantity.is_content:
                return quantity
        return None

    def is_tested_by(self, lab_test: str) -> bool:
        """Tell whether that kind of lab result says anything about what it measures."""
        return any(quantity.lab_test == lab_test for quantity in self.measured)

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
        if all(setup.pk != pk for setup in self._setups):
            del self._setups  # It was stored after they were read.
        return next(setup for setup in self._setups if setup.pk == pk)

    def batch_at(self, time: datetime) -> "Batch | None":
        """Batches never overlap."""
        started = bisect_right(self._batches, time, key=lambda batch: batch.starts_at)
        last = self._batches[started - 1] if started else None
        return last if last and (last.ends_at is None or time < last.ends_at) else None

    def material_id_at(self, time: datetime) -> int | None:
        batch = self.batch_at(time)
        return (batch.material_id if batch else None) or self.material_id

    @cached_property
    def _setups(self) -> list["SetupVersion"]:
        """A set-up for a stated period of the past outranks those without an end."""
        return sorted(self.setups.order_by("-pk"), key=lambda setup: setup.valid_until is None)

    @cached_property
    def _batches(self) -> list["Batch"]:
        return list(self.batches.order_by("starts_at"))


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
    camera_name = models.CharField(max_length=NAME_LENGTH, blank=True, help_text="With its lens.")

    def holds_at(self, time: datetime) -> bool:
        started = self.valid_from is None or self.valid_from <= time
        return started and (self.valid_until is None or time < self.valid_until)

    @property
    def optics(self) -> tuple[object, ...]:
        """What decides a frame's features, apart from the outliner, which its model chooses."""
        files = [name for name in attachments.FIELDS if name != "outline_weights"]
        names = ("mm_per_px", "mm_per_px_along", "roi", "card", "sam", *files)
        return tuple(getattr(self, name) or None for name in names)

    @property
    def view(self) -> dict[str, object]:
        """What a model's calibration depends on."""
        return {
            "scale": self.mm_per_px and [self.mm_per_px, self.mm_per_px_along],
            "region": [self.roi, self.card],
            "camera": self.camera_name or None,
            "measuring": [self.sam, *(getattr(self, n).name or "" for n in attachments.FIELDS)],
        }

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


class Product(TenantModel):
    """What a plant sells: a grading envelope, or a copper grade."""

    name = models.CharField(max_length=NAME_LENGTH)
    quantity = models.CharField(max_length=10, choices=quantity_choices)

    class Meta(TenantModel.Meta):
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(fields=["organisation", "name"], name="product_name")
        ]

    def __str__(self) -> str:
        return self.name


class ProductVersion(Record):
    product = models.ForeignKey(Product, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()
    bands = models.JSONField(help_text="[sieve in mm, or null for copper; at least; at most].")
    largest_mm = models.FloatField(
        null=True, blank=True, help_text="A stone of a larger sieve size is a lump."
    )
    source = models.CharField(max_length=255, blank=True)
    written_by = models.CharField(max_length=255)

    class Meta(Record.Meta):
        constraints = [models.UniqueConstraint(fields=["product", "number"], name="limits_number")]

    def __str__(self) -> str:
        return _("{product}, version {number}").format(product=self.product, number=self.number)

    @property
    def limits(self) -> list[Limit]:
        return [Limit(*band) for band in self.bands]

    @property
    def sieves_mm(self) -> list[float]:
        """Those that have a limit."""
        return [limit.sieve_mm for limit in self.limits if limit.sieve_mm]


class Batch(TenantModel):
    """A melt, job or stockpile: a period on a stream."""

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
