"""What a belt's own signals add to a period: the scale's tonnes with their sizes, and its stops.

Tonnes are counted by the clock, so a period has exactly what the scale weighed in it. Each is
sized by the frame that stands for its moment, or else stays not sized.

The scale cannot tell apart the frames within one reading. So they are pooled as a sample's are,
and their model reads their sum, with its rules for lumps. Only the curves that come out are
weighted by tonnes, which is how grading curves mix.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from beltlab.estimates import tallies
from beltlab.estimates.mixed_curves import graded_parts, weighted_by_volume
from beltlab.estimates.tallies import ScaleSums, SizedSums, SurfaceSums, Tally
from beltlab.registry.models import ModelVersion
from beltlab.streams.models import Stream
from beltlab.streams.periods import MINUTE, Period, start_of_minute
from estimators.belt.signals import BeltSignals, Stretch
from estimators.belt.travel import FrameTravel
from estimators.belt.waits import LONGEST_WAIT_S

NEGLIGIBLE_S = 1e-6


class StandingIn(NamedTuple):
    """A frame, as it stands in for the belt. Times are counted from the period's start."""

    time_s: float
    travel: FrameTravel
    is_usable: bool
    """Whether it has an answer, even if that is an empty belt."""
    surfaces: tuple[SurfaceSums, ...]
    sha256: str


class _Pool(NamedTuple):
    """The usable frames of one reading."""

    stretches: list[Stretch]
    surfaces: dict[str, tuple[SurfaceSums, ...]]
    """By the image's hash, so that a copy counts once."""


def signal_tallies(
    stream: Stream, period: Period, signals: BeltSignals, frames: Sequence[StandingIn], sizes: bool
) -> Iterator[tuple[datetime, Tally]]:
    """Tally each minute of the period that has readings. `sizes` is for a quantity with curves."""
    origin, _end = period
    pools = _pools(stream, period, signals, frames) if sizes and signals.mass_kg else []
    versions: dict[int, ModelVersion] = {}
    for start, end in _cut_at_minutes(period):
        piece = Stretch((start - origin).total_seconds(), (end - origin).total_seconds())
        stopped_s = _stopped_between_frames_s(piece, signals, frames)
        weighed = signals.mass_kg.during(piece)
        scale = None
        if weighed.seconds > NEGLIGIBLE_S:
            scale = ScaleSums(
                seconds=weighed.seconds,
                mass_kg=weighed.amount,
                weighed_mm3=_weighed_mm3(piece, signals, frames) if weighed.amount > 0 else 0.0,
            )
        if scale or stopped_s:
            tally = Tally(
                covered_s=stopped_s,
                stopped_s=stopped_s,
                stopped_unseen_s=stopped_s,
                scale=scale,
                sized=tuple(_sized_in(piece, signals, pools, versions)) if sizes else None,
            )
            yield start, tally


def _cut_at_minutes(period: Period) -> Iterator[Period]:
    start, end = period
    while start < end:
        next_minute = start_of_minute(start) + MINUTE
        yield start, min(next_minute, end)
        start = next_minute


def _stopped_between_frames_s(
    piece: Stretch, signals: BeltSignals, frames: Sequence[StandingIn]
) -> float:
    """Count the stops for which no frame stands. Many cameras send nothing then."""
    stopped_s = signals.stopped_s.during(piece).amount
    if not stopped_s:
        return 0.0
    for frame in frames:
        if inside := frame.travel.stretch.within(piece):
            stopped_s -= signals.stopped_s.during(inside).amount
    return stopped_s if stopped_s > NEGLIGIBLE_S else 0.0


def _weighed_mm3(piece: Stretch, signals: BeltSignals, frames: Sequence[StandingIn]) -> float:
    """Add up the visible volume of the piece's frames that the scale has a reading for."""
    volume_mm3 = 0.0
    for frame in frames:
        is_inside = piece.start_s <= frame.time_s < piece.end_s
        if (
            is_inside
            and frame.travel.new_share
            and signals.mass_kg.number_at(frame.time_s) is not None
        ):
            volume_mm3 += sum(surface.features.total_volume_mm3 for surface in frame.surfaces)
    return volume_mm3


def _pools(
    stream: Stream, period: Period, signals: BeltSignals, frames: Sequence[StandingIn]
) -> list[_Pool]:
    """Pool the frames of each reading, but never across a minute or the edge of a batch."""
    origin, _end = period
    into_minute_s = (origin - start_of_minute(origin)).total_seconds()
    edges_s = _batch_edges_s(stream, period)
    stretches = _running_stretches(frames, edges_s)
    pools: dict[Hashable, _Pool] = defaultdict(lambda: _Pool([], {}))
    for frame, stretch in zip(frames, stretches, strict=True):
        if stretch is None or not frame.is_usable:
            continue
        reading = signals.mass_kg.number_at(frame.time_s)
        alone_at = frame.time_s if reading is None else None
        minute = (frame.time_s + into_minute_s) // 60
        pool = pools[reading, alone_at, minute, bisect_right(edges_s, frame.time_s)]
        pool.stretches.append(stretch)
        pool.surfaces[frame.sha256] = frame.surfaces
    return list(pools.values())


def _batch_edges_s(stream: Stream, period: Period) -> list[float]:
    start, end = period
    reach = timedelta(seconds=LONGEST_WAIT_S)
    nearby = stream.batches.filter(starts_at__lt=end + reach).exclude(ends_at__lt=start - reach)
    edges = {edge for batch in nearby.values_list("starts_at", "ends_at") for edge in batch if edge}
    return sorted((edge - start).total_seconds() for edge in edges)


def _running_stretches(
    frames: Sequence[StandingIn], edges_s: Sequence[float]
) -> list[Stretch | None]:
    """Give the running time that each frame stands for. None of it is another batch's."""
    stretches = [frame.travel.running_stretch for frame in frames]
    for number, (earlier, later) in enumerate(pairwise(frames)):
        between_s = [edge_s for edge_s in edges_s if earlier.time_s < edge_s <= later.time_s]
        if not between_s:
            continue
        before, after = stretches[number : number + 2]
        end_s, start_s = between_s[0], between_s[-1]
        # Where the two stood for the whole wait, the edge divides it in place of its middle.
        do_meet = before and after and after.start_s - before.end_s < NEGLIGIBLE_S
        if before:
            end_s = end_s if do_meet else min(end_s, before.end_s)
            stretches[number] = before._replace(end_s=end_s)
        if after:
            start_s = start_s if do_meet else max(start_s, after.start_s)
            stretches[number + 1] = after._replace(start_s=start_s)
    return stretches


def _sized_in(
    piece: Stretch, signals: BeltSignals, pools: Sequence[_Pool], versions: dict[int, ModelVersion]
) -> Iterator[SizedSums]:
    for pool in pools:
        inside = [part for stretch in pool.stretches if (part := stretch.within(piece))]
        mass_kg = sum(signals.mass_kg.during(part).amount for part in inside)
        # Less than nothing is the scale's drift, and has no sizes.
        if mass_kg <= 0:
            continue
        surfaces = [surface for of_frame in pool.surfaces.values() for surface in of_frame]
        curves = weighted_by_volume(graded_parts(tallies.add_alike(surfaces), versions))
        volume_mm3 = sum(curve.weight for curve in curves)
        for curve in curves:
            share_kg = mass_kg * curve.weight / volume_mm3
            yield SizedSums(curve.sieves_mm, share_kg, share_kg * np.array(curve.figures))
