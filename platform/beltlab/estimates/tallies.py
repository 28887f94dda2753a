"""What frames add up to. A tally is only sums and a maximum, so periods add in any order.

Tallies are stored, so a new field needs a default.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple, replace

from beltlab.estimates.summaries import LargestStone
from estimators.psd.features import SurfaceFeatures, add_surfaces
from estimators.sieving.curve import DEFAULT_SIEVES_MM, is_default_series
from estimators.values.arrays import Floats


class AmountSums(Struct, frozen=True):
    """Sums over the frames that have a mass or a content."""

    frames: int
    with_interval: int
    """How many of them have an interval."""
    value: float
    """In the quantity's unit."""
    squares: float
    """The same for the squares of the values."""
    low: float
    high: float
    """The ends of the intervals, of those frames that have one."""


class FlowSums(Struct, frozen=True):
    """Sums over the belt that the frames stand for."""

    seconds: float
    travelled_m: float
    in_view_m: float
    unseen: float
    """The variance that the belt between frames adds, in units of one frame's variance."""
    mass_g: float
    low_g: float
    high_g: float
    """The ends of the frames' intervals, weighted like the mass."""


class MotionSums(Struct, frozen=True):
    """Sums over the waits between frames that overlap."""

    seconds: float
    right_m: float
    down_m: float


class SurfaceSums(Struct, frozen=True):
    """Sums over frames of stones that were measured alike, and read by one model on one series."""

    version_id: int
    sieves_mm: tuple[float, ...]
    """Of the default series, as many as any of the frames needed."""
    features: SurfaceFeatures
    passing: Floats
    """For each sieve, the sum of each frame's percent passing times its volume."""
    squares: Floats
    """The same for the squares of the percentages."""


class ScaleSums(Struct, frozen=True):
    """Sums over the time for which the belt scale has readings."""

    seconds: float
    mass_kg: float
    weighed_mm3: float
    """The part of the surfaces' volume that the scale weighed."""


class SizedSums(Struct, frozen=True):
    """Sums over the scale's mass that frames have sized, on one list of sieves."""

    sieves_mm: tuple[float, ...]
    mass_kg: float
    figures: Floats
    """The rows of `mixed_curves.BySieve`, each curve's times its mass."""


class Tally(Struct, frozen=True):
    """The sums of one quantity over any number of frames."""

    frames: int = 0
    refused: int = 0
    covered_s: float = 0.0
    """The time that was measured: the belt stood, or it ran and its frames have a value."""
    amount: AmountSums | None = None
    flow: FlowSums | None = None
    surfaces: tuple[SurfaceSums, ...] = ()
    largest: LargestStone | None = None
    stopped_s: float = 0.0
    empty_s: float = 0.0
    """These two are parts of `covered_s`. An empty belt counts as running."""
    unmeasured_s: float = 0.0
    """The time of refused frames, while the belt ran."""
    motion: MotionSums | None = None
    stopped_unseen_s: float = 0.0
    """The part of `stopped_s` that only the plant's signals tell of."""
    disputed_s: float = 0.0
    """The time in which those and the frames disagreed."""
    scale: ScaleSums | None = None
    sized: tuple[SizedSums, ...] | None = None
    """None without signals, and for a quantity that has no sizes."""

    @property
    def is_blank(self) -> bool:
        return not (self.frames or self.scale or self.stopped_unseen_s)


Sums = TypeVar("Sums", AmountSums, FlowSums, MotionSums, ScaleSums)


def added(tallies: Sequence[Tally]) -> Tally:
    """Add the tallies up. No tally at all gives the empty one."""
    return Tally(
        frames=sum(tally.frames for tally in tallies),
        refused=sum(tally.refused for tally in tallies),
        covered_s=sum(tally.covered_s for tally in tallies),
        stopped_s=sum(tally.stopped_s for tally in tallies),
        empty_s=sum(tally.empty_s for tally in tallies),
        unmeasured_s=sum(tally.unmeasured_s for tally in tallies),
        motion=_add_by_field([tally.motion for tally in tallies if tally.motion]),
        amount=_add_by_field([tally.amount for tally in tallies if tally.amount]),
        flow=_add_by_field([tally.flow for tally in tallies if tally.flow]),
        surfaces=add_alike([surface for tally in tallies for surface in tally.surfaces]),
        largest=_largest([tally.largest for tally in tallies if tally.largest]),
        stopped_unseen_s=sum(tally.stopped_unseen_s for tally in tallies),
        disputed_s=sum(tally.disputed_s for tally in tallies),
        scale=_add_by_field([tally.scale for tally in tallies if tally.scale]),
        sized=_add_sized([tally.sized for tally in tallies if tally.sized is not None]),
    )


def series_of(sieves_mm: tuple[float, ...]) -> tuple[float, ...]:
    """Give the sieves without those by which the default series has extended itself."""
    if is_default_series(sieves_mm):
        return DEFAULT_SIEVES_MM
    return sieves_mm


def _largest(stones: Sequence[LargestStone]) -> LargestStone | None:
    """Pick the largest; of equals the first to arrive, so that the order does not matter."""
    return max(stones, key=lambda stone: (stone.size_mm, -stone.frame_id), default=None)


def _add_by_field(parts: Sequence[Sums]) -> Sums | None:
    """Add structs of one type, each field to the same field of the others."""
    if not parts:
        return None
    sums_type = type(parts[0])
    rows = [astuple(part) for part in parts]
    totals = [sum(column) for column in zip(*rows, strict=True)]
    return sums_type(*totals)


def _add_sized(parts: Sequence[Sequence[SizedSums]]) -> tuple[SizedSums, ...] | None:
    if not parts:
        return None
    by_sieves = defaultdict(list)
    for part in parts:
        for sums in part:
            by_sieves[sums.sieves_mm].append(sums)
    return tuple(
        SizedSums(
            sieves_mm,
            mass_kg=sum(sums.mass_kg for sums in alike),
            figures=np.sum([sums.figures for sums in alike], axis=0),
        )
        for sieves_mm, alike in by_sieves.items()
    )


def add_alike(surfaces: Sequence[SurfaceSums]) -> tuple[SurfaceSums, ...]:
    """Add those of one model, series and way of measuring. The others must stay apart."""
    groups = defaultdict(list)
    for surface in surfaces:
        series = series_of(surface.sieves_mm)
        groups[surface.version_id, series, surface.features.sum_key].append(surface)
    return tuple(_add_group(group) for group in groups.values())


def _add_group(alike: Sequence[SurfaceSums]) -> SurfaceSums:
    if len(alike) == 1:
        return alike[0]
    sieves_mm = max((surface.sieves_mm for surface in alike), key=len)
    alike = [_extended(surface, sieves_mm) for surface in alike]
    return replace(
        alike[0],
        features=add_surfaces([surface.features for surface in alike]),
        passing=np.sum([surface.passing for surface in alike], axis=0),
        squares=np.sum([surface.squares for surface in alike], axis=0),
    )


def _extended(surface: SurfaceSums, sieves_mm: tuple[float, ...]) -> SurfaceSums:
    """Put the sums on a longer series. All of their stones pass the sieves that they lacked."""
    lacking = len(sieves_mm) - len(surface.sieves_mm)
    if not lacking:
        return surface
    volumes_mm3 = np.full(lacking, surface.features.total_volume_mm3)
    return replace(
        surface,
        sieves_mm=sieves_mm,
        passing=np.append(surface.passing, volumes_mm3 * 100),
        squares=np.append(surface.squares, volumes_mm3 * 100**2),
    )
