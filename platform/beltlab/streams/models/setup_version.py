from dataclasses import replace
from datetime import datetime
from typing import TypeVar

import msgspec
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models.fields.files import FieldFile

from beltlab.accounts.models import NAME_LENGTH
from beltlab.accounts.tenancy import Record
from beltlab.streams import attachments
from beltlab.streams.models.stream import Stream
from beltlab.streams.setup_parts import MeasuringMethod, Optics, Region, Scale, View
from estimators.files.decoding import Decoding
from estimators.files.disk import Blob
from estimators.files.geometry import ImageSize
from estimators.imaging.camera import MARKS, Box, Setup
from estimators.imaging.marked import KnownObject, Polygon, Rectangle

MAX_SPEED_M_S = 20
MAX_TRAVEL_TIME_S = 86400
MAX_SCALE_TRAVEL_TIME_S = 1800
MAX_SAMPLE_DURATION_S = 3600

Mark = TypeVar("Mark")


def _up_to(limit: float) -> list[MinValueValidator | MaxValueValidator]:
    return [MinValueValidator(0), MaxValueValidator(limit)]


class SetupVersion(Record):
    """How a stream's camera stood and measured. A change adds a version, and alters none.

    Several may hold at one time. `Stream.setup_at` says which of them counts. Only an
    `image_size` that is not known is filled in later, by `frames/image_sizes.py`.
    """

    PLANT = "stream__plant"

    stream = models.ForeignKey(Stream, models.CASCADE, related_name="setups")
    valid_from = models.DateTimeField(null=True, help_text="Empty for the stream's whole past.")
    valid_until = models.DateTimeField(null=True, blank=True)
    mm_per_px = models.FloatField(null=True, blank=True, help_text="Across the belt.")
    mm_per_px_along = models.FloatField(null=True, blank=True)
    roi = models.JSONField(null=True, blank=True)
    polygon = models.JSONField(null=True, blank=True, help_text="The region, in place of roi.")
    rectangle = models.JSONField(null=True, blank=True, help_text="For scale and perspective.")
    known_objects = models.JSONField(null=True, blank=True, help_text="Balls or rulers, likewise.")
    objects_in_view = models.BooleanField(
        default=False, help_text="They lie in the image. The set-up is then one photo's own."
    )
    made_by = models.CharField(max_length=255, blank=True, help_text="Of a photo's own.")
    card = models.JSONField(null=True, blank=True)
    image_size = models.JSONField(
        null=True, blank=True, help_text="Width and height, to which scale, region and card belong."
    )
    bit_depth = models.PositiveSmallIntegerField(
        null=True, blank=True, help_text="Of 16-bit files."
    )
    sieves_mm = models.JSONField(null=True, blank=True)
    belt_speed_m_s = models.FloatField(null=True, blank=True, validators=_up_to(MAX_SPEED_M_S))
    belt_direction_deg = models.FloatField(
        null=True, blank=True, validators=_up_to(360), help_text="0 is down the image, 90 right."
    )
    travel_time_s = models.FloatField(
        null=True,
        blank=True,
        validators=_up_to(MAX_TRAVEL_TIME_S),
        help_text="From the camera to the sampling point.",
    )
    scale_travel_time_s = models.FloatField(
        null=True,
        blank=True,
        validators=[
            MinValueValidator(-MAX_SCALE_TRAVEL_TIME_S),
            MaxValueValidator(MAX_SCALE_TRAVEL_TIME_S),
        ],
        help_text="From the camera to the belt scale. Negative if the scale comes first.",
    )
    sample_duration_s = models.FloatField(
        null=True,
        blank=True,
        validators=_up_to(MAX_SAMPLE_DURATION_S),
        help_text="How long taking a sample lasts.",
    )
    dark = models.FileField(max_length=255, blank=True)
    flat = models.FileField(max_length=255, blank=True)
    outline_weights = models.FileField(max_length=255, blank=True)
    particle_model = models.FileField(max_length=255, blank=True)
    sam = models.BooleanField(default=False)
    camera_name = models.CharField(max_length=NAME_LENGTH, blank=True, help_text="With its lens.")

    def holds_at(self, time: datetime) -> bool:
        has_started = self.valid_from is None or self.valid_from <= time
        has_ended = self.valid_until is not None and self.valid_until <= time
        return has_started and not has_ended

    @property
    def optics(self) -> Optics:
        """What decides a frame's features. Under equal optics, no frame is measured again."""
        return Optics(
            mm_per_px=self.mm_per_px or None,
            mm_per_px_along=self.mm_per_px_along or None,
            roi=self.roi or None,
            card=self.card or None,
            sam=bool(self.sam),
            dark=_name_of(self.dark),
            flat=_name_of(self.flat),
            particle_model=_name_of(self.particle_model),
            bit_depth=self.bit_depth,
            image_size=self.image_size,
            marks=self._marks,
        )

    @property
    def _marks(self) -> dict[str, object]:
        names = (*MARKS, "objects_in_view")
        return {name: getattr(self, name) for name in names if getattr(self, name)}

    @property
    def view(self) -> dict[str, object]:
        """What a model's calibration depends on, in the form that `ModelVersion.view` stores."""
        scale = None
        if self.mm_per_px:
            scale = Scale(mm_per_px=self.mm_per_px, mm_per_px_along=self.mm_per_px_along)
        measuring = MeasuringMethod(
            sam=self.sam,
            dark=_name_of(self.dark),
            flat=_name_of(self.flat),
            outline_weights=_name_of(self.outline_weights),
            particle_model=_name_of(self.particle_model),
        )
        view = View(
            scale=scale,
            region=Region(roi=self.roi, card=self.card),
            camera=self.camera_name or None,
            measuring=measuring,
            marks=self._marks,
        )
        return view.as_stored()

    @property
    def camera_without_files(self) -> Setup:
        """Enough of `camera` to decode a frame and to check its size."""
        return Setup(
            mm_per_px=self.mm_per_px,
            mm_per_px_along=self.mm_per_px_along,
            roi=Box(*self.roi) if self.roi else None,
            card=Box(*self.card) if self.card else None,
            sam=self.sam,
            bit_depth=self.bit_depth,
            image_size=ImageSize(*self.image_size) if self.image_size else None,
            polygon=_typed(self.polygon, Polygon),
            rectangle=_typed(self.rectangle, Rectangle),
            known_objects=_typed(self.known_objects, tuple[KnownObject, ...]),
            objects_in_view=self.objects_in_view or not self.known_objects,
        )

    @property
    def decoding(self) -> Decoding:
        return self.camera_without_files.decoding

    @property
    def camera(self) -> Setup:
        """The same as the estimators take it, with its files loaded."""
        return replace(
            self.camera_without_files,
            dark=_load(self.dark),
            flat=_load(self.flat),
            outline_weights=_load(self.outline_weights),
            particle_model=_load(self.particle_model),
        )


def _typed(stored: object, kind: type[Mark]) -> Mark | None:
    return msgspec.convert(stored, kind) if stored else None


def _name_of(file: FieldFile) -> str:
    return file.name or ""


def _load(file: FieldFile) -> Blob | None:
    return attachments.load(file.name) if file.name else None
