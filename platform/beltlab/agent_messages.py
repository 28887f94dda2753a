"""What the agent and the server tell each other. Both sides use it, so it needs no Django.

Either side may be the older one. So a field keeps its name on the wire, a new field needs a
default, and a reader ignores the fields that it does not know.
"""

import re
from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any, Self

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType, field

from estimators.files.disk import Blob
from estimators.files.geometry import ImageSize
from estimators.imaging.camera import MARKS, Box, Setup
from estimators.imaging.marked import KnownObject, Polygon, Rectangle
from estimators.quantities import QUANTITIES
from estimators.values.answers import Interval

MAX_TROUBLE_LENGTH = 500
MOST_BELT_READINGS = 1000
"""In one request."""
_SENT_IF_SET = ("bit_depth", *MARKS)


class MeasuringKey(Struct, frozen=True):
    """All that decides how a frame is measured, so that both sides can tell when it changes.

    It travels as text such as `12-mass1-psd2-pretrained`, under the name `recipe`.
    """

    setup_id: int
    extractors: dict[str, int]
    """For each quantity, the version of the code that measures it."""
    pretrained: bool

    def __str__(self) -> str:
        parts = [str(self.setup_id)]
        for quantity, extractor in sorted(self.extractors.items()):
            parts.append(f"{quantity}{extractor}")
        if self.pretrained:
            parts.append("pretrained")
        return "-".join(parts)

    @classmethod
    def parse(cls, text: str) -> Self:
        setup_id, *parts = text.split("-")
        pairs = re.findall(r"([a-z]+)(\d+)", " ".join(parts))
        extractors = {quantity: int(extractor) for quantity, extractor in pairs}
        return cls(int(setup_id), extractors, pretrained="pretrained" in parts)


class SetupMessage(Struct, frozen=True, kw_only=True):
    """A version of a stream's set-up. See `Setup` for the fields.

    The agent of Beltlab 0.1 fails on any further field. So the measuring key names the network,
    the server checks the image size, a bit depth or marks are sent only if there are any, and
    `graphs` only to an agent that asks for them.
    """

    mm_per_px: float | None = None
    roi: Box | None = None
    card: Box | None = None
    mm_per_px_along: float | None = None
    dark: bytes | None = None
    flat: bytes | None = None
    outline_weights: bytes | None = None
    sam: bool = False
    particle_model: bytes | None = None
    pretrained: bool = False
    bit_depth: int | UnsetType = UNSET
    polygon: Polygon | UnsetType = UNSET
    rectangle: Rectangle | UnsetType = UNSET
    known_objects: tuple[KnownObject, ...] | UnsetType = UNSET
    graphs: Annotated[str, Meta(pattern=r"\A[\w-]{1,80}\Z")] | UnsetType = UNSET
    """The name of the outline network's file of graphs, in place of `outline_weights`."""

    @classmethod
    def from_setup(cls, setup: Setup) -> Self:
        parts: dict[str, Any] = {}
        for name in set(cls.__struct_fields__) - {"graphs"}:
            value = getattr(setup, name)
            parts[name] = bytes(value) if isinstance(value, Blob) else value
        for name in _SENT_IF_SET:
            parts[name] = parts[name] or UNSET
        return cls(**parts)

    def as_setup(self) -> Setup:
        parts = msgspec.structs.asdict(self)
        del parts["graphs"]
        for name, value in parts.items():
            if isinstance(value, bytes):
                parts[name] = Blob(value)
        for name in _SENT_IF_SET:
            parts[name] = parts[name] or None
        # A stream's objects were taken away once it was set up.
        return Setup(**parts, objects_in_view=not self.known_objects)


class GraphsMessage(Struct, frozen=True, kw_only=True):
    """A set-up's outline network with its weights, to be run without torch."""

    file: bytes


class FrameCapture(Struct, frozen=True, kw_only=True):
    """When a frame was taken, and of which sample. It goes with an image or with features."""

    captured_at: datetime
    clock_correction_s: float
    time_source: str
    sample: str


class ImageReceipt(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The server's answer to one image of a bundle."""

    status: int
    """The HTTP status that the image would have got if it had been sent alone."""
    frame_id: int | None = field(name="id", default=None)
    """If the frame is stored."""
    detail: str = ""
    """If it is not, the reason."""
    wait_s: int | None = None
    """If it is to be sent again, after how long."""


class PackedMeasurement(Struct, frozen=True, kw_only=True):
    """What the agent has measured in a frame, as its spool keeps it until it is sent."""

    measuring_key: str = field(name="recipe")
    features: dict[str, bytes] = {}
    """By quantity, compressed with zlib."""
    refusals: dict[str, str] = {}
    trouble: str = ""
    image_size: ImageSize | None = None


class MeasuredFrame(FrameCapture, frozen=True, kw_only=True):
    """A frame that is sent without its image. The last five fields are a `PackedMeasurement`'s."""

    sha256: str
    size_bytes: int
    name: str
    measuring_key: str = field(name="recipe")
    features: dict[str, bytes]
    refusals: dict[str, str]
    trouble: str
    image_size: ImageSize | None = None


class FrameReceipt(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The server's answer to a measured frame. It has one of the two fields."""

    frame_id: int | None = field(name="id", default=None)
    """If the frame is stored."""
    measuring_key: str | None = field(name="recipe", default=None)
    """If the frame must be measured again, by this key."""


class BeltReading(Struct, frozen=True, kw_only=True):
    """What the plant's own signals said of the belt over a few seconds.

    A value is None where the plant has no such signal, or where it could not be trusted for all
    of that time. The times are by the server's clock, and a stream's readings never overlap.
    """

    starts_at: datetime
    ends_at: datetime
    running: bool | None = None
    """A reading ends where this changes."""
    speed_m_s: float | None = None
    """The mean."""
    mass_kg: float | None = None
    """What crossed the belt scale. Around zero, a scale can give a little less than nothing."""


class BeltReadings(Struct, frozen=True, kw_only=True):
    """The body of `POST streams/{id}/belt-readings/`. A reading that is sent twice counts once."""

    readings: list[BeltReading]


class AgentReport(Struct, frozen=True, kw_only=True):
    """How the agent is doing, as it says with each heartbeat."""

    version: str
    local: bool
    """Whether it measures in the plant."""
    network: int
    """The newest outline network that it can measure with."""
    trouble: str
    waiting: int
    """Frames that it has yet to send."""
    spool_pct: int
    rejected: int
    """Frames and files that will never be sent."""
    clock_offset_s: float
    missing: list[int]
    """The ids of wanted frames whose images it no longer has."""


class WantedImage(Struct, frozen=True, kw_only=True):
    """A frame of which the server has the features, and now wants the image too."""

    frame_id: int = field(name="id")
    captured_at: datetime
    """As the agent stated it, without the correction of its clock."""
    sha256: str


class SignalQuality(StrEnum):
    """How far a control system can rely on a value."""

    GOOD = "good"
    UNCERTAIN = "uncertain"
    """The model is not calibrated or not trusted, or the camera is frozen."""
    BAD = "bad"
    """The frame was refused."""
    STALE = "stale"
    """Too old, or the link is down. Only the agent says this."""


class LumpSignal(Struct, frozen=True, kw_only=True):
    """What the control room is told of lumps. No calibration has a part in it."""

    quality: SignalQuality
    captured_at: datetime
    """Of the lump that is held, or else of the latest frame."""
    limit_mm: float | None
    """The running product's largest size."""
    count: int
    """Frames with a lump in the running batch, without those that came late."""
    size_mm: float | None = None
    frame_id: int | None = None
    """These two are of the largest lump that is being held, if any."""


class LatestAmount(Struct, frozen=True, kw_only=True):
    """What the agent reads of the newest mass or content. A refused one has no numbers."""

    captured_at: datetime
    quality: SignalQuality
    value: float | None = None
    interval: Interval | None = None
    kg_per_h: float | None = None


class LatestCurve(Struct, frozen=True, kw_only=True):
    """What the agent reads of the newest grading curve. See `CurveAnswer` for the fields."""

    captured_at: datetime
    quality: SignalQuality
    sieves_mm: list[float] = []
    value: list[float] | None = None
    d10_mm: float | None = None
    d50_mm: float | None = None
    d80_mm: float | None = None
    d90_mm: float | None = None
    oversize_pct: float | None = None
    largest_mm: float | None = None
    loaded_pct: float | None = None
    outlined_pct: float | None = None
    fines_pct: float | None = None
    unexplained_pct: float | None = None
    lump: LumpSignal | None = None
    t_per_h: float | None = None
    """By the belt scale, over the last minute."""


class HeartbeatAnswer(Struct, frozen=True, kw_only=True):
    time_zone: str
    """The plant's."""
    measuring_key: str = field(name="recipe")
    """For frames that are taken now."""
    wanted: list[WantedImage]
    has_image: bool
    """Whether the server holds any image of the stream."""
    values: dict[str, dict[str, Any]]
    """By quantity. They stay JSON here, so that one that cannot be read never stops uploads."""
    time: datetime
    """By the server's clock."""
    most_bundled: int = 1
    """How many images the server takes in one request."""

    def latest_values(self) -> dict[str, LatestAmount | LatestCurve]:
        """Read `values`, without the quantities that only a newer server knows."""
        latest: dict[str, LatestAmount | LatestCurve] = {}
        for name, fields in self.values.items():
            if name not in QUANTITIES:
                continue
            if QUANTITIES[name].is_curve:
                latest[name] = msgspec.convert(fields, LatestCurve)
            else:
                latest[name] = msgspec.convert(fields, LatestAmount)
        return latest
