"""A verdict, as a value. It is stored with a stream's status, so a new field needs a default."""

from datetime import date, datetime
from enum import StrEnum

from msgspec import Struct


class LimitState(StrEnum):
    """Where material stands against one limit, or against all of a product's."""

    OUT = "out"
    CLOSE = "close"
    IN = "in"
    UNSEEN = "unseen"
    UNCALIBRATED = "uncalibrated"
    NONE = "none"


class LabCheck(Struct, frozen=True, kw_only=True):
    """What the lab last found for the limits that the camera does not measure."""

    met: bool
    day: date
    """Of the sample, by the plant's clock."""


class LumpFound(Struct, frozen=True, kw_only=True):
    """A batch's largest stone, which is above its product's largest size."""

    size_mm: float
    limit_mm: float
    frame_id: int


class Verdict(Struct, frozen=True, kw_only=True):
    state: LimitState
    """By the camera alone, and without the lump."""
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

    @property
    def outcome(self) -> LimitState:
        """The state to act on: a lump puts any curve out of limits, calibrated or not."""
        if self.lump:
            return LimitState.OUT
        return self.outcome_without_lump

    @property
    def outcome_without_lump(self) -> LimitState:
        """The lab can put out of limits what the camera found in."""
        if self.lab and not self.lab.met:
            return LimitState.OUT
        return self.state
