"""What a period's frames come to. The fields are the keys of the API's JSON.

Summaries are stored, so a new field needs a default.
"""

from datetime import datetime
from typing import Any, Self

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from estimators.sieving.curve import Curve
from estimators.translation import gettext_noop
from estimators.values.answers import Interval, ShapeClass


class AmountSummary(Struct, frozen=True, kw_only=True):
    """The mean mass or content of a frame."""

    value: float
    interval: Interval | None
    """None unless every frame had one."""
    deviation: float
    """The standard deviation between the frames."""


class FlowSummary(Struct, frozen=True, kw_only=True):
    """The mass that the belt carried while there were frames."""

    tonnes: float
    tonnes_interval: Interval | None
    kg_per_h: float
    seen_pct: float
    """How much of that belt was in a frame."""


class BeltMotion(Struct, frozen=True, kw_only=True):
    """The belt's mean motion while it ran, as frames that overlap showed it."""

    belt_speed_m_s: float
    belt_direction_deg: float
    """0 is down the image, and 90 is to the right."""


class TimeShares(Struct, frozen=True, kw_only=True):
    """How a belt's period divides. The first four add up to 100."""

    running_pct: float
    stopped_pct: float
    not_measured_pct: float
    """The belt ran, and its frames were refused."""
    no_camera_pct: float
    """No frames came, or the same one again and again."""
    empty_pct: float
    """The part of `running_pct` in which the belt carried nothing."""
    disputed_pct: float = 0.0
    """The time in which the plant's signals and the camera disagreed about the belt's motion."""


class LargestStone(Struct, frozen=True, kw_only=True):
    """The largest stone that was outlined in any frame, also in one that a model refused."""

    size_mm: float
    frame_id: int


class CoarseSieve(Struct, frozen=True, kw_only=True):
    """What passes a sieve that a product limits, above those on which the stream reports."""

    sieve_mm: float
    passing_pct: float
    interval: Interval | None


class CurveSummary(Struct, frozen=True, kw_only=True):
    """The grading curve of all the frames together. Each list runs along `sieves_mm`."""

    sieves_mm: list[float]
    value: list[float]
    """Percent passing by mass."""
    interval: list[Interval] | None
    """None unless every frame had one."""
    inferred: list[bool]
    """Whether the sieve is finer than the camera resolves."""
    spread: list[Interval]
    """Nine frames in ten lie within it."""
    particles: int
    d10_mm: float | None
    d50_mm: float | None
    d80_mm: float | None
    d90_mm: float | None
    """Each is None where it lies beyond the sieves."""
    loaded_pct: float | None = None
    """The share of the region that is loaded, in the frames that show material."""
    outlined_pct: float | None = None
    fines_pct: float | None = None
    unexplained_pct: float | None = None
    """These three are shares of the load's area, and add up to 100."""
    shapes: list[ShapeClass] = []

    @property
    def curve(self) -> Curve:
        return Curve(tuple(self.sieves_mm), tuple(self.value))

    def size_mm(self, passing_pct: int) -> float | None:
        """Look up D10, D50, D80 or D90."""
        return {10: self.d10_mm, 50: self.d50_mm, 80: self.d80_mm, 90: self.d90_mm}[passing_pct]

    def with_linear_sizes(self) -> Self:
        """Interpolate D50 and its kin on the size itself, and not on its logarithm."""
        return replace(self, **self.curve.d_sizes(linear=True))


class SizeClass(Struct, frozen=True, kw_only=True):
    """The tonnes between two sieves. The finest class starts at 0, and the coarsest has no end."""

    from_mm: float
    to_mm: float | None
    tonnes: float
    tonnes_interval: Interval | None
    """What the curve's interval allows. The scale's own error comes on top."""


class ScaleSummary(Struct, frozen=True, kw_only=True):
    """What the belt scale weighed, in the part of a period for which it has readings."""

    tonnes: float
    seconds: float
    size_classes: list[SizeClass] = []
    not_sized_tonnes: float | None = None
    """What passed while no usable frame stood for it. With the classes it adds up to `tonnes`.

    None for a quantity that has no sizes.
    """
    weights_curve: bool = False
    """Whether the period's curve is weighted by these tonnes."""

    @property
    def t_per_h(self) -> float:
        return self.tonnes / (self.seconds / 3600)


class PeriodSummary(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A period's figures: an amount or a curve; or neither, if no frame gave a value."""

    frames: int
    refused: int
    covered_s: float
    stopped_s: float = 0.0
    empty_s: float = 0.0
    unmeasured_s: float = 0.0
    disputed_s: float = 0.0
    """See `Tally` for these five."""
    motion: BeltMotion | None = None
    amount: AmountSummary | None = None
    flow: FlowSummary | None = None
    """Beside the amount, where the belt's speed and the scale are known."""
    curve: CurveSummary | None = None
    largest: LargestStone | None = None
    coarse_sieves: tuple[CoarseSieve, ...] = ()
    """Only for the verdict on a batch."""
    scale: ScaleSummary | None = None

    @property
    def has_value(self) -> bool:
        return self.amount is not None or self.curve is not None

    @property
    def weighting(self) -> str:
        """How the frames were combined, in the API's words."""
        if self.curve and self.scale and self.scale.weights_curve:
            return gettext_noop("by the belt scale's tonnes")
        if self.curve:
            return gettext_noop("by the volume of the stones")
        if self.flow:
            return gettext_noop("each frame by the belt that it stands for")
        if self.amount:
            return gettext_noop("each frame alike")
        return ""


NO_FRAMES = PeriodSummary(frames=0, refused=0, covered_s=0.0)


class Total(PeriodSummary, frozen=True, kw_only=True):
    """A summary as it is shown: with its period, and its sizes as the plant interpolates them."""

    starts_at: datetime
    ends_at: datetime | None
    """None for a batch that is running."""
    coverage_pct: float | None
    """How much of the period was measured, running or stopped. Only a belt has this and `time`."""
    time: TimeShares | None = None
    scale_coverage_pct: float | None = None
    """For how much of the period the belt scale has readings, if it has any."""

    def scale_as_json(self) -> dict[str, Any]:
        """Give the API's fields of the belt scale. A period without readings has none."""
        scale = self.scale
        if scale is None:
            return {}
        fields: dict[str, Any] = {
            "scale_tonnes": scale.tonnes,
            "t_per_h": scale.t_per_h,
            "scale_coverage_pct": self.scale_coverage_pct,
        }
        if scale.not_sized_tonnes is not None:
            fields["size_classes"] = msgspec.to_builtins(scale.size_classes)
            fields["not_sized_tonnes"] = scale.not_sized_tonnes
        return fields

    def as_json(self) -> dict[str, Any]:
        """Give the API's form, in which the fields of all the parts stand side by side."""
        fields: dict[str, Any] = {
            "starts_at": self.starts_at,
            "ends_at": self.ends_at,
            "coverage_pct": self.coverage_pct,
            "frames": self.frames,
            "refused": self.refused,
            "covered_s": self.covered_s,
            "value": None,
            "interval": None,
        }
        if self.has_value:
            fields["weighting"] = self.weighting
        for part in (self.amount, self.flow, self.curve, self.time, self.motion):
            if part:
                fields |= msgspec.to_builtins(part)
        if self.curve or self.largest:
            fields["largest_mm"] = self.largest.size_mm if self.largest else None
            fields["largest_frame"] = self.largest.frame_id if self.largest else None
        return fields | self.scale_as_json()


class MassFlow(Struct, frozen=True, kw_only=True):
    """The mass that a belt carried in a period, which may have had outages."""

    starts_at: datetime
    ends_at: datetime
    frames: int
    tonnes: float
    tonnes_interval: Interval | None
    kg_per_h: float
    seen_pct: float
    """How much of the whole period's belt was in a frame."""
    outage_pct: float
    """The time that was not measured, with or without a camera."""
    time: TimeShares
    motion: BeltMotion | None
