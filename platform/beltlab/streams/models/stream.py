from bisect import bisect_right
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING

from django.db import models
from django.utils.translation import gettext_lazy as _

from beltlab.accounts.models import NAME_LENGTH, Plant
from beltlab.accounts.tenancy import TenantModel
from beltlab.streams.models.material import Material
from estimators.errors import BadInput
from estimators.quantities import QUANTITIES
from estimators.quantity import Quantity

if TYPE_CHECKING:
    from beltlab.streams.models.batch import Batch
    from beltlab.streams.models.reference import CabinetCheck
    from beltlab.streams.models.setup_version import SetupVersion


class Basis(models.TextChoices):
    """Whether a mass includes its water."""

    WET = "wet", _("Wet, as it lies on the belt")
    DRY = "dry", _("Dry")


class Stream(TenantModel):
    """One camera position.

    An instance reads its set-ups, batches and checks once, so load it anew to see later ones.
    """

    PLANT = "plant"

    class Kind(models.TextChoices):
        BELT = "belt", _("Belt: a sample's frames show different material, and add up")
        BENCH = "bench", _("Bench: a sample's frames show the same material, and are averaged")
        CABINET = "cabinet", _("Light cabinet: cut faces under a fixed lamp")
        STOCKPILE = "stockpile", _("Stockpile: hand-held photos, each with a ball or a ruler in it")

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
    learns_from_scale = models.BooleanField(
        _("learn from the belt scale"),
        default=True,
        help_text=_("Steady periods that the belt scale has weighed become samples of mass."),
    )
    stored_bytes = models.BigIntegerField(default=0, editable=False)
    retired_at = models.DateTimeField(
        null=True, editable=False, help_text="Since then it takes no frames and raises no alerts."
    )

    class Meta(TenantModel.Meta):
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["plant", "name"], name="stream_name")]

    def __str__(self) -> str:
        return self.name

    @property
    def is_belt(self) -> bool:
        """On a belt each frame shows other material, so that its frames add up."""
        return self.kind == self.Kind.BELT

    @property
    def is_hand_held(self) -> bool:
        """Whether each photo needs its own scale."""
        return self.kind == self.Kind.STOCKPILE

    @property
    def measured(self) -> list[Quantity]:
        """Its quantities, of which the database holds only the names."""
        return [QUANTITIES[name] for name in self.quantities]

    @property
    def has_outlines(self) -> bool:
        """Whether its frames' stones are outlined."""
        return any(quantity.is_curve for quantity in self.measured)

    @property
    def is_only_sized(self) -> bool:
        """Whether it measures nothing but particle size."""
        return all(quantity.is_curve for quantity in self.measured)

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

    def check_not_retired(self) -> None:
        """Raise `BadInput` if it is retired. This asks the database, for callers with its lock."""
        if Stream.objects.filter(pk=self.pk, retired_at__isnull=False).exists():
            message = _("{stream} is retired. A manager can bring it back in its settings.")
            raise BadInput(message.format(stream=self))

    def count_bytes(self, change: int) -> None:
        """Add to `stored_bytes` in the database, but not on this instance."""
        Stream.objects.filter(pk=self.pk).update(stored_bytes=models.F("stored_bytes") + change)

    def lock(self) -> None:
        """Make others who lock this stream wait for the end of the current transaction."""
        Stream.objects.select_for_update(no_key=True).get(pk=self.pk)

    def setup_at(self, time: datetime) -> "SetupVersion":
        """Find the set-up that says, as far as is known today, how the camera stood then."""
        return next(setup for setup in self._setups if setup.holds_at(time))

    @property
    def longest_scale_travel_s(self) -> float:
        """How far its belt scale has ever been from the camera, to either side."""
        return max(abs(setup.scale_travel_time_s or 0) for setup in self._setups)

    @property
    def camera_setups(self) -> "models.QuerySet[SetupVersion]":
        """Its set-ups, without those that are one photo's own."""
        return self.setups.filter(objects_in_view=False)

    @property
    def current_setup(self) -> "SetupVersion":
        """The newest set-up without an end, read anew from the database."""
        return self.setups.filter(valid_until=None).latest("pk")

    def setup_numbered(self, pk: int) -> "SetupVersion":
        for setup in self._setups:
            if setup.pk == pk:
                return setup
        if pk not in self._other_setups:
            self._other_setups[pk] = self.setups.get(pk=pk)
            if not self._other_setups[pk].objects_in_view:
                del self._setups  # It was stored after they were read.
        return self._other_setups[pk]

    def setups_like(self, setup: "SetupVersion") -> list["SetupVersion"]:
        """List the set-ups under which a frame gives the same features as under that one."""
        return [known for known in self._setups if known.optics == setup.optics]

    def batch_at(self, time: datetime) -> "Batch | None":
        """Find the batch that was running then."""
        started = bisect_right(self._batches, time, key=lambda batch: batch.starts_at)
        if started == 0:
            return None
        # Batches never overlap, so only the last to start can still be running.
        batch = self._batches[started - 1]
        if batch.ends_at is not None and batch.ends_at <= time:
            return None
        return batch

    @property
    def batch_edges(self) -> set[datetime]:
        """The times at which its batches start or end, as `batch_at` knows them."""
        starts = {batch.starts_at for batch in self._batches}
        return starts | {batch.ends_at for batch in self._batches if batch.ends_at}

    def last_check_at(self, time: datetime) -> "CabinetCheck | None":
        """Find the last photo of the reference piece up to then."""
        taken = bisect_right(self._checks, time, key=lambda check: check.taken_at)
        return self._checks[taken - 1] if taken else None

    def material_id_at(self, time: datetime) -> int | None:
        """Give the material of the batch of that time, or else the stream's own."""
        batch = self.batch_at(time)
        if batch and batch.material_id:
            return batch.material_id
        return self.material_id

    @cached_property
    def _setups(self) -> list["SetupVersion"]:
        """By precedence: those for a stated period before those without an end; newest first."""
        newest_first = self.camera_setups.order_by("-pk")
        return sorted(newest_first, key=lambda setup: setup.valid_until is None)

    @cached_property
    def _other_setups(self) -> dict[int, "SetupVersion"]:
        """Single photos' own, of which there may be thousands, are read when they are asked for."""
        return {}

    @cached_property
    def _batches(self) -> list["Batch"]:
        return list(self.batches.order_by("starts_at"))

    @cached_property
    def _checks(self) -> list["CabinetCheck"]:
        return list(self.checks.prefetch_related("piece").order_by("taken_at", "pk"))
