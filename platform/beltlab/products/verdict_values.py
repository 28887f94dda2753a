"""A verdict, as a value. It is stored, so a new field needs a default."""

from datetime import date, datetime
from enum import StrEnum

from msgspec import Struct

from beltlab.quality.findings import Trust


class LimitState(StrEnum):
    """Where material stands against one limit, or against all of a product's."""

    OUT = "out"
    CLOSE = "close"
    IN = "in"
    UNSEEN = "unseen"
    UNCALIBRATED = "uncalibrated"
    UNTRUSTED = "untrusted"
    NONE = "none"


class LabCheck(Struct, frozen=True, kw_only=True):
    """What the lab last found for the limits that the camera does not measure."""

    met: bool
    """Only Beltlab 0.1 stored False. A failure is now a `FailedSample`."""
    day: date
    """Of the sample, by the plant's clock."""


class FailedSample(Struct, frozen=True, kw_only=True):
    """A sample of the batch that the lab found out of limits."""

    code: str
    day: date
    """By the plant's clock."""
    sieves_mm: tuple[float, ...] = ()
    """Those on which a curve failed."""
    content_pct: float | None = None
    is_archived: bool = False


class LumpFound(Struct, frozen=True, kw_only=True):
    """A batch's largest stone, which is above its product's largest size."""

    size_mm: float
    limit_mm: float
    frame_id: int


class Verdict(Struct, frozen=True, kw_only=True, omit_defaults=True):
    state: LimitState
    """By the camera and the samples that passed. A lump or a failed sample overrides it."""
    sieves_mm: tuple[float, ...] = ()
    """Those that are out of limits, or else those that are too close to call."""
    is_partial: bool = False
    """In limits, but the camera does not measure some of them."""
    lab: LabCheck | None = None
    """On those others, if a sample decides them."""
    at: datetime | None = None
    """The time of the newest frame, in a verdict on a running batch's latest frames."""
    lump: LumpFound | None = None
    lumps_unseen: bool = False
    """The product names a largest size, and the frames' features do not give theirs."""
    distrust: Trust | None = None
    """Why the state is `UNTRUSTED`."""
    settled_by: tuple[str, ...] = ()
    """The codes of the samples that put in limits what the camera did not."""
    failed: tuple[FailedSample, ...] = ()
    passed_since: str = ""
    """The code of a sample that passed after the last of those."""

    @property
    def outcome(self) -> LimitState:
        """The state to act on: a lump puts any curve out of limits, calibrated or not."""
        if self.lump:
            return LimitState.OUT
        return self.outcome_without_lump

    @property
    def outcome_without_lump(self) -> LimitState:
        """A sample that failed puts it out of limits, whatever the camera found."""
        if self.failed or (self.lab and not self.lab.met):
            return LimitState.OUT
        return self.state
