"""Labs, their files, samples and results."""

from datetime import datetime, timedelta
from functools import cache
from typing import ClassVar, Self, TypeVar

import msgspec
from django.db import models
from django.db.models.lookups import GreaterThan
from django.utils import timezone

from beltlab.accounts.models import NAME_LENGTH, Plant
from beltlab.accounts.tenancy import Record, TenantManager, TenantModel, TenantQuerySet
from beltlab.frames.codes import CODE_LENGTH
from beltlab.frames.models import Archive, Frame
from beltlab.lab_reader.layouts import Layout
from beltlab.lab_reader.results import in_words
from beltlab.streams.models import Basis, Stream
from beltlab.streams.thinned import has_lost_frames
from estimators.quantity import Quantity
from estimators.sieving.curve import Curve

ROWS_A_QUERY = 2000
"""For writing in bulk."""


class Posting(TenantModel):
    """A large import or an undo, whose rows are hidden until all are written: see `posting.py`."""

    PLANT = "plant"

    plant = models.ForeignKey(Plant, models.CASCADE, related_name="+")
    alive_until = models.DateTimeField(null=True, help_text="Empty once it has ended.")
    published_at = models.DateTimeField(null=True, db_index=True)
    touched_codes = models.JSONField(default=list, help_text="What others have changed meanwhile.")


class IsShown(models.Func):
    """Whether a row with this posting is shown: it has none, or one that is published."""

    template = (
        "(COALESCE(%(expressions)s, 0) NOT IN "
        "(SELECT id FROM lab_posting WHERE published_at IS NULL))"
    )
    output_field = models.BooleanField()


P = TypeVar("P", bound="Posted")


@cache
def _shown_rows(model: type[P]) -> TenantQuerySet[P]:
    """Build the queryset that all others copy, which is quicker. It is never run."""
    return model.including_hidden.get_queryset().filter(IsShown("posting"))


class _Shown(TenantManager[P]):
    def get_queryset(self) -> TenantQuerySet[P]:
        return _shown_rows(self.model).using(self._db)


class _ShownInAnyTenant(models.Manager[P]):
    def get_queryset(self) -> models.QuerySet[P]:
        return super().get_queryset().filter(IsShown("posting"))


class Posted(TenantModel):
    """A row that a posting may have written. Until that is published, it is in no query.

    A join passes by the managers. So filter by `IS_LATEST` and not by `replaced_by`, and reach a
    sample's results, or a lab's imports, through their own manager.
    """

    posting = models.ForeignKey(
        Posting, models.PROTECT, null=True, editable=False, related_name="+"
    )

    objects: ClassVar[TenantManager[Self]] = _Shown()
    across_tenants: ClassVar[models.Manager[Self]] = _ShownInAnyTenant()
    including_hidden: ClassVar[TenantManager[Self]] = TenantManager()

    class Meta(TenantModel.Meta):
        abstract = True


def shown_since(time: datetime | models.F) -> models.Q:
    """Find the posted records that have come to be shown after that time."""
    return models.Q(created_at__gt=time) | models.Q(posting__published_at__gt=time)


class Lab(TenantModel):
    name = models.CharField(max_length=NAME_LENGTH)

    class Meta(TenantModel.Meta):
        constraints = [models.UniqueConstraint(fields=["organisation", "name"], name="lab_name")]

    def __str__(self) -> str:
        return self.name


class LabImport(Posted, Record):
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
    notes = models.JSONField(default=list, help_text="How it was read, where it did not say.")
    left_out = models.JSONField(default=list, help_text="The problems that the sender let pass.")
    flagged = models.JSONField(default=list, help_text="Its invalid tests.")
    archive = models.ForeignKey(Archive, models.PROTECT, null=True, related_name="lab_imports")
    undone_at = models.DateTimeField(null=True)
    undone_by = models.CharField(max_length=255, blank=True)
    undo_reason = models.TextField(blank=True)

    class Meta(Record.Meta):
        indexes = [models.Index(fields=["plant", "sha256"])]


class LabDraft(TenantModel):
    """A file that waits for someone to confirm how it is read."""

    PLANT = "plant"

    plant = models.ForeignKey(Plant, models.CASCADE, related_name="+")
    lab = models.CharField(max_length=NAME_LENGTH, blank=True)
    name = models.CharField(max_length=255)
    data = models.BinaryField()
    created_at = models.DateTimeField(auto_now_add=True)


class LabLayout(TenantModel):
    """How one lab's files of one layout are read, as someone has confirmed it."""

    PLANT = "plant"

    plant = models.ForeignKey(Plant, models.CASCADE, related_name="lab_layouts")
    lab = models.ForeignKey(Lab, models.CASCADE)
    key = models.CharField(max_length=64, help_text="The same for layouts with one header.")
    stored = models.JSONField(help_text="The mapping, and the tables that it passes over.")
    taught_by = models.ForeignKey(LabImport, models.CASCADE, related_name="+")

    @property
    def layout(self) -> Layout:
        return msgspec.convert(self.stored, Layout)


class Sample(Posted):
    """Material that both the camera and the lab have seen. Codes restart, so the date counts.

    With `ends_at` it is a window on its stream. Without, it is the frames that are linked to it.
    """

    PLANT = "plant"

    class Purpose(models.TextChoices):
        ROUTINE = "routine"
        PROMPTED = "prompted"
        CHECK_STANDARD = "check-standard"
        BELT_SCALE = "belt-scale", "Taken by Beltlab, and weighed by the belt scale"

    plant = models.ForeignKey(Plant, models.CASCADE, related_name="samples")
    code = models.CharField(max_length=CODE_LENGTH)
    sampled_on = models.DateField(null=True, help_text="Empty until a frame or the lab tells.")
    purpose = models.CharField(max_length=20, choices=Purpose, default=Purpose.ROUTINE)
    sampled_at = models.DateTimeField(null=True, help_text="At the sampling point.")
    sampled_until = models.DateTimeField(null=True, help_text="Of a scale's total.")
    time_within_s = models.FloatField(default=0, help_text="How exactly that time is known.")
    stream = models.ForeignKey(
        Stream, models.PROTECT, null=True, db_index=False, help_text="Of the time window."
    )
    starts_at = models.DateTimeField(null=True, help_text="When the camera first saw it.")
    ends_at = models.DateTimeField(null=True)
    by_hand = models.BooleanField(default=False, help_text="Someone chose its frames.")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta(TenantModel.Meta):
        indexes = [
            models.Index(fields=["plant", "code"]),
            # The only one on a detail. Each further one keeps a large undo longer in the lock.
            models.Index(
                fields=["stream", "ends_at"],
                condition=models.Q(stream__isnull=False),
                name="lab_sample_windows",
            ),
        ]

    def __str__(self) -> str:
        return self.code

    @property
    def is_by_scale(self) -> bool:
        """Whether no lab has seen it: see `training/scale_samples.py`."""
        return self.purpose == self.Purpose.BELT_SCALE

    @property
    def window_s(self) -> float:
        """The length of its window, or 0 without one."""
        if self.starts_at is None or self.ends_at is None:
            return 0
        return (self.ends_at - self.starts_at).total_seconds()

    @property
    def is_placed(self) -> bool:
        """Whether it has a frame, a window or a time."""
        return bool(self.starts_at or self.sampled_at)

    @property
    def has_own_frames(self) -> bool:
        """Whether a code or a person, and no clock, says which frames show it."""
        return self.by_hand or (self.starts_at is not None and self.ends_at is None)

    @property
    def is_thinned(self) -> bool:
        """Whether it was given its window after the frames in that were thinned."""
        if not (self.stream_id and self.starts_at and self.ends_at):
            return False
        return has_lost_frames(self.stream_id, (self.starts_at, self.ends_at))

    @property
    def is_uncertain(self) -> bool:
        """Whether its frames may show other material than the lab had.

        That is so if a clock placed its window, and the time is in more doubt than the window
        is long.
        """
        is_placed_by_clock = self.ends_at is not None and not self.by_hand
        return is_placed_by_clock and self.time_within_s > self.window_s

    @staticmethod
    def is_uncertain_in_sql() -> models.Q:
        """Spell `is_uncertain` term by term for the database, so that a list can filter by it."""
        is_placed_by_clock = models.Q(ends_at__isnull=False, by_hand=False)
        time_within = models.ExpressionWrapper(
            models.F("time_within_s") * timedelta(seconds=1), models.DurationField()
        )
        window = models.F("ends_at") - models.F("starts_at")
        return is_placed_by_clock & models.Q(GreaterThan(time_within, window))

    def first_linked_at(self) -> datetime | None:
        """Look up when the earliest of its linked frames was taken."""
        return self.links.aggregate(first=models.Min("frame__captured_at"))["first"]


BY_SCALE = models.Q(purpose=Sample.Purpose.BELT_SCALE)
SAMPLE_BY_SCALE = models.Q(sample__purpose=Sample.Purpose.BELT_SCALE)
"""These find the belt scale's samples, and the rows that belong to one."""


class Submission(Posted, Record):
    """What one file, form or press of the button said, besides its new results.

    One row holds a whole chunk of a file, since a running log says everything again each day.
    """

    PLANT = "plant"

    plant = models.ForeignKey(Plant, models.CASCADE, related_name="+")
    source = models.ForeignKey(LabImport, models.PROTECT, null=True, related_name="+")
    statements = models.JSONField(default=dict, help_text="Each sample's, by its id.")
    known_result_ids = models.JSONField(default=list, help_text="The results that it repeated.")


class SampleChange(Posted, Record):
    """A record that someone changed a sample's frames, time, belt or purpose."""

    PLANT = "sample__plant"

    sample = models.ForeignKey(Sample, models.CASCADE, related_name="changes")
    what = models.TextField()
    source = models.ForeignKey(LabImport, models.PROTECT, null=True, related_name="sample_changes")
    undoes = models.ForeignKey(LabImport, models.PROTECT, null=True, related_name="+")
    changed_by = models.CharField(max_length=255)
    reason = models.TextField()


class SampleFrame(TenantModel):
    """The link from a frame to the sample whose code it names."""

    PLANT = "sample__plant"

    sample = models.ForeignKey(Sample, models.CASCADE, related_name="links")
    frame = models.OneToOneField(Frame, models.PROTECT, related_name="link")


class LabResult(Posted, Record):
    """One test of a sample, which never changes.

    A repeat test stands beside the first result. A correction or retraction `replaces` it. So
    does the revision that `undoes` an import, which only restates what stands without that file.
    """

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
    basis = models.CharField(max_length=3, choices=Basis, blank=True, help_text="If stated.")
    moisture_pct = models.FloatField(null=True, help_text="Of the wet mass.")
    sieves_mm = models.JSONField(null=True)
    passing_pct = models.JSONField(null=True)
    elements_pct = models.JSONField(default=dict, help_text='Such as {"Cu": 58.1}.')
    below_pct = models.JSONField(default=dict, help_text="The limits that elements were below.")
    workings = models.JSONField(default=dict, help_text="The burns or masses that it came from.")
    invalid = models.TextField(blank=True, help_text="Why the test does not count.")
    entry_key = models.UUIDField(null=True, unique=True, help_text="A double click enters once.")
    replaces = models.OneToOneField("self", models.PROTECT, null=True, related_name="replaced_by")
    undoes = models.ForeignKey(LabImport, models.PROTECT, null=True, related_name="undoing_results")
    entered_by = models.CharField(max_length=255)
    reason = models.TextField(blank=True)

    def __str__(self) -> str:
        return in_words(self)

    @property
    def is_by_hand(self) -> bool:
        """Whether someone typed, corrected or retracted it."""
        return self.source_id is None and self.undoes_id is None

    @property
    def curve(self) -> Curve | None:
        if not self.sieves_mm or self.passing_pct is None:
            return None
        return Curve(tuple(self.sieves_mm), tuple(self.passing_pct))

    def truth(self, quantity: Quantity, basis: str = "") -> float | Curve | None:
        """Give the value of that quantity to which a camera is held.

        None for a content below the limit, and for a mass on another basis without its moisture.
        """
        if quantity.is_curve:
            return self.curve
        if quantity.is_content:
            return self.elements_pct.get(quantity.lab_element)
        return self._mass_g_on(basis)

    def _mass_g_on(self, basis: str) -> float | None:
        """Convert between wet and dry. Where either basis is not stated, they count as the same."""
        if self.mass_g is None:
            return None
        if not basis or not self.basis or basis == self.basis:
            return self.mass_g
        if self.moisture_pct is None:
            return None
        dry_share = 1 - self.moisture_pct / 100
        if basis == Basis.DRY:
            return self.mass_g * dry_share
        return self.mass_g / dry_share


RESULT_VALUE_FIELDS = (
    "mass_g",
    "basis",
    "moisture_pct",
    "sieves_mm",
    "passing_pct",
    "elements_pct",
    "below_pct",
)


IS_LATEST = models.Q(replaced_by=None) | ~models.Q(IsShown("replaced_by__posting"))
"""Finds the results that no revision has replaced."""


def valid_results() -> models.QuerySet[LabResult]:
    """Find the results that count today."""
    return LabResult.objects.filter(IS_LATEST, status=LabResult.Status.VALID).order_by("pk")
