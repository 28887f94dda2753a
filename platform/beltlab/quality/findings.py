"""What the workers find of a stream: its verdict, its trust and its agreement with the lab.

These are stored, so a new field needs a default.
"""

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


class Trust(StrEnum):
    """How far the lab bears out the live model."""

    UNTRAINED = "untrained"
    READY = "ready"
    PROVISIONAL = "provisional"
    DOUBT = "doubt"
    REFUSES = "refuses"
    DRIFTING = "drifting"
    DISAGREES = "disagrees"
    UNCHECKED = "unchecked"
    AGREES = "agrees"
    # These two are never stored. `trust_now` works them out.
    ODD = "odd"
    STALE = "stale"


TRUST_IN_TROUBLE = (Trust.DOUBT, Trust.REFUSES, Trust.DRIFTING, Trust.DISAGREES, Trust.ODD)


class AgreementGist(Struct, frozen=True, kw_only=True):
    """Camera against lab in a few figures; for a curve, on its worst sieve."""

    count: int
    bias: float | None = None
    """Camera minus lab. None if the samples are too few, and the rest then mean nothing."""
    within: float = 0.0
    """Nineteen differences in twenty are no larger."""
    unit: str = ""
    sieve_mm: float | None = None
