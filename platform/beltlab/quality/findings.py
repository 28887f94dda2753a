"""What the workers find of a stream's model: its trust, and its agreement with the lab.

These are stored, so a new field needs a default.
"""

from enum import StrEnum

from msgspec import Struct


class Trust(StrEnum):
    """How far the lab bears out the live model."""

    UNTRAINED = "untrained"
    READY = "ready"
    PROVISIONAL = "provisional"
    DOUBT = "doubt"
    """The set-up has changed since the model learnt, and the lab has not yet borne it out."""
    REFUSES = "refuses"
    DRIFTING = "drifting"
    DISAGREES = "disagrees"
    UNCHECKED = "unchecked"
    IMPRECISE = "imprecise"
    """Its intervals hold the lab's values, but its error is too large for the product's limits."""
    AGREES = "agrees"
    # These two are never stored. `trust_now` works them out.
    ODD = "odd"
    STALE = "stale"
    CABINET = "cabinet"
    """Only of a frame's time: the check of the reference piece was overdue, or had failed."""


TRUST_IN_TROUBLE = (Trust.DOUBT, Trust.REFUSES, Trust.DRIFTING, Trust.DISAGREES, Trust.ODD)
NOT_TRUSTED = (*TRUST_IN_TROUBLE, Trust.PROVISIONAL, Trust.CABINET)
"""In these states the camera gives no verdict, and the control room gets no `good`."""


class Shortfall(Struct, frozen=True, kw_only=True):
    """The camera's error where a limit needs a smaller one. Both are in points."""

    sieve_mm: float | None
    within_pct: float
    needed_pct: float


class AgreementGist(Struct, frozen=True, kw_only=True):
    """Camera against lab in a few figures; for a curve, on its worst sieve."""

    count: int
    bias: float | None = None
    """Camera minus lab. None if the samples are too few, and the rest then mean nothing."""
    within: float = 0.0
    """Nineteen differences in twenty are no larger."""
    unit: str = ""
    sieve_mm: float | None = None
    shortfall: Shortfall | None = None
    by_scale: int = 0
    """How many of the samples a belt scale weighed, in place of the lab."""
