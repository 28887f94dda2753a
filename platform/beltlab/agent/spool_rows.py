"""The values that go into the spool and come out of it. The enums' values are stored."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple, Self

import msgspec

from beltlab.agent_messages import PackedMeasurement

EPOCH = datetime.fromtimestamp(0, UTC)
MICROSECOND = timedelta(microseconds=1)


class SpoolState(StrEnum):
    """How far a frame has come. Without --local it is sent, and removed, while it is new."""

    NEW = "new"
    MEASURED = "measured"
    """Its features wait to be sent."""
    KEPT = "kept"
    """Its features are sent. The image stays while there is room, in case it is asked for."""
    WANTED = "wanted"
    """Its image waits to be sent."""
    REJECTED = "rejected"
    """The server will never take it."""


UNSENT = (SpoolState.NEW, SpoolState.MEASURED, SpoolState.WANTED)
NOT_STORED = (SpoolState.NEW, SpoolState.MEASURED, SpoolState.REJECTED)


class SpoolNote(StrEnum):
    """What the agent must still know after a restart, also while the link is down."""

    CLOCK_OFFSET_S = "clock_offset_s"
    TIME_ZONE = "time_zone"
    MEASURING_KEY = "recipe"
    CREDIT_BYTES = "credit"
    """What the features sent so far have earned towards the next regular image."""
    BUDGET_DAY = "day"
    SPENT_BYTES = "spent"
    """Of the budget for images, on the budget's day."""


class FileStamp(NamedTuple):
    """What tells one content of a file from another. The spool stores its text."""

    modified_ns: int
    size_bytes: int

    @classmethod
    def read(cls, path: Path) -> Self:
        status = path.stat()
        return cls(status.st_mtime_ns, status.st_size)

    @property
    def modified_s(self) -> float:
        return self.modified_ns / 1e9

    def __str__(self) -> str:
        return f"{self.modified_ns} {self.size_bytes}"


class ImageOrigin(NamedTuple):
    """The file that an image was read from."""

    path: bytes
    stamp: str
    """Its `FileStamp` and, for a video, how far it has been read."""


@dataclass(frozen=True)
class CapturedImage:
    data: bytes
    time: datetime
    time_source: str
    name: str
    sample: str = ""
    correction_s: float | None = None
    """What to add to `time`. None while the server's clock is unknown."""


@dataclass(frozen=True)
class SpooledFrame:
    time_us: int
    """Since 1970. No two frames of a spool have the same."""
    sha256: str
    size_bytes: int
    name: str
    sample: str
    time_source: str
    correction_s: float | None
    state: SpoolState
    measurement_json: str | None

    @property
    def time(self) -> datetime:
        return EPOCH + self.time_us * MICROSECOND

    @property
    def measurement(self) -> PackedMeasurement | None:
        """What was measured. A frame that must be measured again has only the key to use."""
        if not self.measurement_json:
            return None
        return msgspec.json.decode(self.measurement_json, type=PackedMeasurement)


def microseconds_of(time: datetime) -> int:
    return (time - EPOCH) // MICROSECOND
