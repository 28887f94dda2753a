"""What can be read from the frames of a sample without any lab result."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from msgspec.structs import replace

from estimators.psd.features import (
    CLASS_SIZES_PX,
    EDGES_PX,
    RESOLVED_PX,
    SurfaceFeatures,
    largest_in,
    shape_sums_in,
    unexplained_in,
)
from estimators.psd.shapes import shape_classes
from estimators.values.arrays import Floats
from estimators.values.results import Seen, Shares

USUAL_POWER = 1.5
MOST_HIDDEN = 20
"""The stones that are inferred below the resolved size are at most this many times those seen."""
FINES_POWER = 0.7
"""The slope of crusher fines in a Gaudin-Schuhmann plot."""
ANY_SIZE_MM = 1e9
LEAST_LEFT = 0.001
"""Of what is cut from a frame this share stays, so that nothing is divided by zero."""


def fines_passing(sieves_mm: Sequence[float], resolved_mm: float) -> Floats:
    """The share of the fines that passes each sieve, from 0 to 1."""
    return np.minimum(np.array(sieves_mm) / resolved_mm, 1) ** FINES_POWER


def _cut_by(frame: SurfaceFeatures, area_mm2: float) -> SurfaceFeatures:
    return replace(frame, frame_mm2=max(frame.frame_mm2 - area_mm2, LEAST_LEFT * frame.frame_mm2))


class Surface:
    """The frames of a sample that show material, added up."""

    def __init__(self, frames: Sequence[SurfaceFeatures]) -> None:
        self.frames = [frame for frame in frames if frame.is_loaded]
        self.particles = sum(frame.particles for frame in frames)
        self.mm_per_px = max(frame.mm_per_px for frame in frames)
        self.networks = {frame.network for frame in frames}
        self._areas_mm2 = np.array([frame.frame_mm2 for frame in self.frames])
        self._outlined_mm2 = sum(frame.outlined_mm2 for frame in self.frames)
        self._unoutlined_mm2 = sum(frame.unoutlined_mm2 for frame in self.frames)
        self._fines_mm2 = sum(frame.fines_mm2 for frame in self.frames)

    @property
    def resolved_mm(self) -> float:
        return RESOLVED_PX * self.mm_per_px

    @property
    def largest_mm(self) -> float | None:
        return largest_in(self.frames)

    @property
    def texture(self) -> Floats:
        return np.average([frame.texture for frame in self.frames], 0, self._areas_mm2)

    @property
    def fines_share(self) -> float:
        """By area, of stones and fines together."""
        if not self._fines_mm2:
            return 0.0
        return self._fines_mm2 / (self._fines_mm2 + self._outlined_mm2 + self._unoutlined_mm2)

    def shares_of_belt(self) -> Floats:
        """The fines, the unoutlined stones, the unexplained and the load, per unit of belt."""
        unexplained_mm2 = unexplained_in(self.frames) or 0
        load_mm2 = self._outlined_mm2 + self._fines_mm2 + unexplained_mm2
        areas_mm2 = np.array([self._fines_mm2, self._unoutlined_mm2, unexplained_mm2, load_mm2])
        return areas_mm2 / self._areas_mm2.sum()

    def seen(self) -> Seen:
        sums = shape_sums_in(self.frames)
        shapes = [] if sums is None else shape_classes(sums)
        return Seen(self.largest_mm, self._shares(), shapes)

    def _shares(self) -> Shares | None:
        unexplained_mm2 = unexplained_in(self.frames)
        if unexplained_mm2 is None:
            return None
        load_mm2 = self._outlined_mm2 + self._fines_mm2 + unexplained_mm2
        return Shares(
            loaded_pct=min(100 * load_mm2 / float(self._areas_mm2.sum()), 100),
            outlined_pct=100 * self._outlined_mm2 / load_mm2,
            fines_pct=100 * self._fines_mm2 / load_mm2,
            unexplained_pct=100 * unexplained_mm2 / load_mm2,
        )

    def without_stones_above(self, size_mm: float) -> "Surface":
        """The rest of the belt, as if those stones were cut out of the frames."""
        frames = []
        for frame in self.frames:
            kept = CLASS_SIZES_PX * frame.mm_per_px <= size_mm
            rest = replace(
                frame, area_mm2=frame.area_mm2 * kept, volume_mm3=frame.volume_mm3 * kept
            )
            frames.append(_cut_by(rest, frame.outlined_mm2 - rest.outlined_mm2))
        return Surface(frames)

    def without_fines(self, share: float) -> "Surface":
        """The rest of the belt, as if that share of the fines were cut out of the frames."""
        frames = []
        for frame in self.frames:
            cut_mm2 = min(share, 1 - LEAST_LEFT) * frame.fines_mm2
            frames.append(_cut_by(replace(frame, fines_mm2=frame.fines_mm2 - cut_mm2), cut_mm2))
        return Surface(frames)

    def area_finer_than(self, sizes_mm: Floats) -> Floats:
        """Sum the visible stones' area below each size, per unit of belt area."""
        return self._finer_than(sizes_mm, lambda frame: frame.area_mm2)

    def volume_finer_than(self, sizes_mm: Floats) -> Floats:
        """Sum the stones' volume below each size, per unit of belt area."""
        return self._finer_than(sizes_mm, lambda frame: frame.volume_mm3)

    def _finer_than(
        self, sizes_mm: Floats, classes_of: Callable[[SurfaceFeatures], Floats]
    ) -> Floats:
        total = sum(
            np.interp(
                np.log(sizes_mm / frame.mm_per_px),
                np.log(EDGES_PX),
                np.append(0, np.cumsum(classes_of(frame), dtype=float)),
            )
            for frame in self.frames
        )
        return np.asarray(total / self._areas_mm2.sum())

    def visible_pct(self, sieves_mm: Sequence[float]) -> Floats:
        """Percent passing of what shows: the stones by volume, and the fines by area."""
        volumes = self.volume_finer_than(np.array([*sieves_mm, ANY_SIZE_MM]))
        return self._with_fines(sieves_mm, volumes[:-1], volumes[-1])

    def passing_pct(self, sieves_mm: Sequence[float]) -> Floats:
        """Percent passing of the whole load, by volume, and so by mass if it is equally dense.

        Small stones hide, so below the resolved size the curve goes on as the power law that the
        next coarser stones follow (Gaudin and Schuhmann).
        """
        sieves = np.array(sieves_mm)
        limit = self.resolved_mm
        steps = limit * np.array([1, 2**0.5, 2, ANY_SIZE_MM])
        seen, lower, upper, total = self.volume_finer_than(steps)
        rise = (upper - lower + 1e-12) / (lower - seen + 1e-12)
        # One frame's slope is noisy, so it is drawn halfway to that of crushed rock.
        power = math.sqrt(np.clip(2 * np.log2(rise), 1, 5) * USUAL_POWER)
        unresolved = min((upper - seen) / (2**power - 1), MOST_HIDDEN * seen)
        hidden = 0.0
        if all(frame.whole_load for frame in self.frames):
            hidden = max(unresolved - seen, 0)
        passing = self.volume_finer_than(sieves) + hidden * np.minimum(sieves / limit, 1) ** power
        return self._with_fines(sieves_mm, passing, total + hidden)

    def _with_fines(self, sieves_mm: Sequence[float], passing: Floats, total: float) -> Floats:
        """From the volume of stones that passes each sieve, and their total, to percentages."""
        stones = passing / total if total else np.ones(len(sieves_mm))
        fines = fines_passing(sieves_mm, self.resolved_mm)
        share = self.fines_share
        return np.minimum(100 * (share * fines + (1 - share) * stones), 100)
