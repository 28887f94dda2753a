"""What is worked out from frames: features, estimates, lumps and roll-ups."""

from functools import lru_cache
from typing import Self

from django.db import models
from django.db.models.functions import Coalesce
from django.utils import timezone

from beltlab.accounts.models import Plant
from beltlab.accounts.tenancy import Record, TenantModel
from beltlab.alerts.models import Alert
from beltlab.estimates.columns import AnswerField, SummaryField
from beltlab.frames.models import Frame
from beltlab.quick_json import QuickDecoder
from beltlab.registry.models import ModelVersion
from beltlab.streams.models import Batch, CabinetCheck, SetupVersion, Stream
from beltlab.streams.quantities import quantity_choices
from estimators.errors import Refusal
from estimators.mass.features import MassFeatures
from estimators.mass.quantity import MASS
from estimators.psd.editing import EditedCells
from estimators.quantities import QUANTITIES
from estimators.values.answers import Answer, CurveAnswer, Refused
from estimators.values.features import Features, SomeFeatures


def as_shown(answer: Answer, plant: Plant) -> Answer:
    """Give an answer D50 and its kin as the plant wants them interpolated."""
    if plant.linear_sizes and isinstance(answer, CurveAnswer):
        return answer.with_linear_sizes()
    return answer


@lru_cache(maxsize=512)  # A roll-up reads a frame's several times, and again every few seconds.
def unpacked_features(quantity: str, data: bytes) -> Features:
    return QUANTITIES[quantity].unpack(data)


class FrameFeatures(TenantModel):
    """What was measured in a frame, model or no model, so that it can do without its image."""

    PLANT = "frame__stream__plant"

    frame = models.ForeignKey(Frame, models.CASCADE, related_name="features", db_index=False)
    setup = models.ForeignKey(SetupVersion, models.PROTECT, related_name="+")
    quantity = models.CharField(max_length=10, choices=quantity_choices)
    extractor = models.PositiveSmallIntegerField()
    """For particle size, the outline network."""
    data = models.BinaryField()
    refusal = models.TextField(blank=True, help_text="Why there is no data.")

    class Meta(TenantModel.Meta):
        constraints = [
            models.UniqueConstraint(
                fields=["frame", "quantity", "setup", "extractor"], name="same_features"
            )
        ]

    def load(self) -> Features:
        """Unpack the features. Raises `Refusal` if the frame gave none."""
        if self.refusal:
            raise Refusal(self.refusal)
        return unpacked_features(self.quantity, bytes(self.data))

    def load_as(self, kind: type[SomeFeatures]) -> SomeFeatures:
        """Load the features, for a caller that knows their quantity."""
        features = self.load()
        assert isinstance(features, kind)
        return features

    @property
    def is_only_sketch(self) -> bool:
        """Tell whether these are features of mass without those in detail."""
        if self.quantity != MASS.name or self.refusal:
            return False
        return not isinstance(self.load(), MassFeatures)


class Estimate(TenantModel):
    """A value or a refusal. Only the one of record counts, so a rerun never doubles anything."""

    PLANT = "stream__plant"

    frame = models.ForeignKey(Frame, models.CASCADE, related_name="estimates")
    stream = models.ForeignKey(Stream, models.CASCADE, related_name="estimates", db_index=False)
    captured_at = models.DateTimeField()
    quantity = models.CharField(max_length=10, choices=quantity_choices)
    version = models.ForeignKey(ModelVersion, models.PROTECT, null=True, related_name="+")
    setup = models.ForeignKey(SetupVersion, models.PROTECT, related_name="+")
    # Features go only with their frame. Without a constraint, that needs no index of this table.
    features = models.ForeignKey(
        FrameFeatures,
        models.DO_NOTHING,
        null=True,
        related_name="+",
        db_index=False,
        db_constraint=False,
        help_text="What it was made from. Empty in Beltlab 0.1, which had one network.",
    )
    # Checks go only with their stream.
    cabinet_check = models.ForeignKey(
        CabinetCheck,
        models.DO_NOTHING,
        null=True,
        related_name="+",
        db_index=False,
        db_constraint=False,
        help_text="The photo of the reference piece that it was corrected by.",
    )
    of_record = models.BooleanField()
    refused = models.BooleanField()
    answer = AnswerField(decoder=QuickDecoder, help_text="As `beltlab estimate --json` prints it.")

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
        indexes = [
            models.Index(fields=["stream", "quantity", "captured_at"]),
            models.Index(fields=["stream", "id"]),
        ]

    @classmethod
    def of(
        cls,
        frame: Frame,
        quantity: str,
        version: ModelVersion | None,
        setup: SetupVersion,
        answer: Answer,
        of_record: bool,
        features: FrameFeatures | None = None,
        check: CabinetCheck | None = None,
    ) -> Self:
        """Make an unsaved estimate, and fill in the columns that repeat its frame or its answer."""
        return cls(
            frame=frame,
            stream=frame.stream,
            captured_at=frame.captured_at,
            quantity=quantity,
            version=version,
            setup=setup,
            features_id=features.pk if features else None,
            cabinet_check=check,
            of_record=of_record,
            refused=isinstance(answer, Refused),
            answer=answer,
        )

    @property
    def shown(self) -> Answer:
        """The answer, with its sizes as the plant interpolates them."""
        return as_shown(self.answer, self.stream.plant)


def of_record(stream: Stream, quantity: str) -> models.QuerySet[Estimate]:
    """Find the estimates that count: one a frame."""
    return Estimate.objects.filter(stream=stream, quantity=quantity, of_record=True)


class Correction(Record):
    """A frame's outlines as a person has corrected them: one revision, beside the camera's own."""

    PLANT = "frame__stream__plant"

    frame = models.ForeignKey(Frame, models.CASCADE, related_name="corrections")
    number = models.PositiveIntegerField()
    previous = models.OneToOneField("self", models.CASCADE, null=True, related_name="next")
    setup = models.ForeignKey(SetupVersion, models.PROTECT, related_name="+")
    version = models.ForeignKey(ModelVersion, models.PROTECT, null=True, related_name="+")
    made_by = models.CharField(max_length=255)
    edits = models.PositiveIntegerField(help_text="How many it added to the revision before.")
    packed = models.BinaryField()
    answer = AnswerField(decoder=QuickDecoder, help_text="What the frame's model makes of it.")

    @property
    def cells(self) -> EditedCells:
        """The outlines of the set-up's region, and where people have changed them."""
        return EditedCells.unpacked(bytes(self.packed))

    @property
    def shown(self) -> Answer:
        return as_shown(self.answer, self.frame.stream.plant)


class Lump(TenantModel):
    """A frame's largest stone, which was above its product's largest size when it was recorded.

    This is what people and the control room were told. Verdicts go by the roll-ups, which follow
    a corrected set-up.
    """

    PLANT = "stream__plant"

    frame = models.OneToOneField(Frame, models.CASCADE, related_name="lump")
    stream = models.ForeignKey(Stream, models.CASCADE, related_name="lumps", db_index=False)
    batch = models.ForeignKey(Batch, models.CASCADE, related_name="lumps")
    alert = models.ForeignKey(Alert, models.CASCADE, related_name="lumps")
    size_mm = models.FloatField()
    limit_mm = models.FloatField()
    found_at = models.DateTimeField(default=timezone.now)
    is_late = models.BooleanField(help_text="It had left the belt when it was found.")

    class Meta(TenantModel.Meta):
        indexes = [models.Index(fields=["stream", "found_at"])]


class BeltMinute(TenantModel):
    """The readings of a belt's own signals that start in one minute. See `belt_readings.py`."""

    PLANT = "stream__plant"

    stream = models.ForeignKey(Stream, models.CASCADE, related_name="belt_minutes", db_index=False)
    starts_at = models.DateTimeField()
    readings = models.BinaryField()

    class Meta(TenantModel.Meta):
        constraints = [
            models.UniqueConstraint(fields=["stream", "starts_at"], name="same_belt_minute")
        ]


class Span(models.TextChoices):
    """The kinds of period that are rolled up."""

    MINUTE = "minute"
    HOUR = "hour"
    SHIFT = "shift"
    DAY = "day"
    WEEK = "week"
    BATCH = "batch"


class Rollup(TenantModel):
    """The sum of a period's estimates of record. One without frames or readings has none."""

    PLANT = "stream__plant"

    stream = models.ForeignKey(Stream, models.CASCADE, related_name="rollups", db_index=False)
    quantity = models.CharField(max_length=10, choices=quantity_choices)
    span = models.CharField(max_length=10, choices=Span)
    starts_at = models.DateTimeField()
    ends_at = models.DateTimeField(null=True, help_text="Empty for a batch that is running.")
    batch = models.ForeignKey(Batch, models.CASCADE, null=True, related_name="rollups")
    tally = models.BinaryField()
    """See `pack_tally`."""
    summary = SummaryField(decoder=QuickDecoder)

    class Meta(TenantModel.Meta):
        constraints = [
            models.UniqueConstraint(
                fields=["stream", "quantity", "span", "starts_at"], name="same_rollup"
            )
        ]


class StaleMinute(TenantModel):
    """A minute whose estimates have changed since it was rolled up. Each change adds a row."""

    stream = models.ForeignKey(Stream, models.CASCADE, related_name="stale_minutes")
    starts_at = models.DateTimeField()
