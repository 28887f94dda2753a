"""Frames, the archives in which old ones came, and each stream's link to its camera."""

from typing import ClassVar, Self

from django.db import models
from django.db.models.fields.files import FieldFile
from django.http import Http404
from django.utils.translation import gettext_lazy as _

from beltlab.accounts.tenancy import M, TenantManager, TenantModel, TenantQuerySet
from beltlab.frames.codes import CODE_LENGTH
from beltlab.streams.models import SetupVersion, Stream
from estimators.files.geometry import ImageSize
from estimators.files.images import decode
from estimators.values.arrays import Image

FILE_NAME_LENGTH = 255
TROUBLE_LENGTH = 10


class ImageLost(FileNotFoundError, Http404):
    """A frame names an image that the file store lacks. Any address that needs it answers 404."""


class Archive(TenantModel):
    """Old photos that came in together. They raise no alerts, and can be taken out again."""

    PLANT = "stream__plant"

    stream = models.ForeignKey(Stream, models.CASCADE, related_name="archives")
    folder = models.TextField()
    setup = models.ForeignKey(SetupVersion, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    undone_at = models.DateTimeField(null=True)


class _FramesThatCount(TenantManager[M]):
    def get_queryset(self) -> TenantQuerySet[M]:
        return super().get_queryset().filter(set_aside_at=None)


class _FramesThatCountInAnyTenant(models.Manager[M]):
    def get_queryset(self) -> models.QuerySet[M]:
        return super().get_queryset().filter(set_aside_at=None)


class Frame(TenantModel):
    """One image of a stream. Its row stays when the image is removed, or never left the plant.

    A frame that is set aside is in no query, `stream.frames` included, unless that starts from
    `including_set_aside`. See `estimates/setting_aside.py`.
    """

    PLANT = "stream__plant"

    objects: ClassVar[TenantManager[Self]] = _FramesThatCount()
    across_tenants: ClassVar[models.Manager[Self]] = _FramesThatCountInAnyTenant()
    including_set_aside: ClassVar[TenantManager[Self]] = TenantManager()

    class TimeSource(models.TextChoices):
        SENDER = "sender", _("stated by the sender")
        NAME = "name", _("from the file's name")
        EXIF = "exif", _("from the image's EXIF data")
        MODIFIED = "modified", _("when the file was last written")
        DAY = "day", _("only the day is known")
        UPLOAD = "upload", _("the time of upload")
        MENDED = "mended", _("corrected by a person")

    UNTIMED = (TimeSource.DAY, TimeSource.UPLOAD)
    """Such frames meet a sample only by its code."""
    NOT_BY_CAMERA = (*UNTIMED, TimeSource.MENDED)
    """Such frames' times say nothing of how often a camera sends."""

    stream = models.ForeignKey(Stream, models.CASCADE, related_name="frames", db_index=False)
    captured_at = models.DateTimeField()
    stated_at = models.DateTimeField(help_text="The same by the sender's clock, not corrected.")
    time_source = models.CharField(max_length=10, choices=TimeSource)
    received_at = models.DateTimeField(auto_now_add=True)
    sha256 = models.CharField(max_length=64)
    name = models.CharField(
        max_length=FILE_NAME_LENGTH, blank=True, help_text="Of the file that was sent."
    )
    image = models.FileField(max_length=255, blank=True, help_text="The original bytes, if kept.")
    size_bytes = models.PositiveIntegerField(help_text="Of the original, stored or not.")
    width_px = models.PositiveIntegerField(null=True, blank=True, help_text="If that is known.")
    height_px = models.PositiveIntegerField(null=True, blank=True)
    image_gone = models.BooleanField(default=False, help_text="No agent has the image either.")
    trouble = models.CharField(max_length=TROUBLE_LENGTH, blank=True, help_text="With the camera.")
    belt_speed_m_s = models.FloatField(null=True, blank=True)
    belt_running = models.BooleanField(null=True, blank=True)
    sample_code = models.CharField(max_length=CODE_LENGTH, blank=True)
    pinned = models.BooleanField(default=False, help_text="Part of a sample: never to be removed.")
    """Also for the photo of a lump, and one that was asked for on the set-up page."""
    archive = models.ForeignKey(Archive, models.PROTECT, null=True, related_name="frames")
    own_setup = models.ForeignKey(
        SetupVersion,
        models.SET_NULL,
        null=True,
        related_name="+",
        db_index=False,
        help_text="Of a hand-held photo that has its own scale.",
    )
    set_aside_at = models.DateTimeField(null=True)
    set_aside_by = models.CharField(max_length=255, blank=True)
    set_aside_reason = models.TextField(blank=True)

    class Meta(TenantModel.Meta):
        base_manager_name = "including_set_aside"
        constraints = [
            models.UniqueConstraint(fields=["stream", "stated_at", "sha256"], name="same_frame")
        ]
        indexes = [
            models.Index(fields=["sha256"]),
            models.Index(fields=["stream", "captured_at"]),
            models.Index(
                fields=["stream", "captured_at"],
                condition=~models.Q(image=""),
                name="stored_images",
            ),
            models.Index(
                fields=["stream"],
                condition=models.Q(pinned=True, image="", image_gone=False),
                name="wanted_images",
            ),
            models.Index(
                fields=["stream"], condition=~models.Q(sample_code=""), name="coded_frames"
            ),
            models.Index(
                fields=["stream", "captured_at"],
                condition=models.Q(set_aside_at__isnull=False),
                name="set_aside_frames",
            ),
        ]

    @property
    def setup(self) -> SetupVersion:
        """What it is measured under: its own scale, or else its stream's set-up of that time."""
        if self.own_setup_id:
            return self.stream.setup_numbered(self.own_setup_id)
        return self.stream.setup_at(self.captured_at)

    @property
    def known_speed_m_s(self) -> float | None:
        """The belt's speed as it was sent with the frame, or else as the set-up has it."""
        if self.belt_speed_m_s is not None:
            return self.belt_speed_m_s
        return self.stream.setup_at(self.captured_at).belt_speed_m_s

    @classmethod
    def set_aside_on(cls, stream: Stream) -> models.QuerySet[Self]:
        """Find the stream's frames that are set aside."""
        return cls.including_set_aside.filter(stream=stream, set_aside_at__isnull=False)

    def open_image(self) -> FieldFile:
        try:
            return self.image.open("rb")
        except FileNotFoundError:
            raise ImageLost("This frame's image is missing from the file store.") from None

    def read(self) -> bytes:
        """Read the image file, as it was sent."""
        with self.open_image() as file:
            data: bytes = file.read()
        return data

    @property
    def image_size(self) -> ImageSize | None:
        if self.width_px is None or self.height_px is None:
            return None
        return ImageSize(self.width_px, self.height_px)

    def pixels(self) -> Image:
        """Decode the image under the set-up of its time, to be shown even if it is refused."""
        return decode(self.read(), self.setup.decoding, strict=False)


class CameraLink(TenantModel):
    """What is passing between a stream's agent, its workers and whoever watches it."""

    PLANT = "stream__plant"

    stream = models.OneToOneField(Stream, models.CASCADE, related_name="link")
    agent_seen_at = models.DateTimeField(null=True)
    agent_report = models.JSONField(default=dict)
    """What the agent last said of its own health."""
    watched_until = models.DateTimeField(null=True, help_text="Until then, workers draw outlines.")
    picture = models.BinaryField(default=b"")
    """A JPEG of the frame `picture_of` with its outlines, for the live page."""
    picture_of = models.ForeignKey(Frame, models.SET_NULL, null=True, related_name="+")
