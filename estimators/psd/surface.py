"""What can be read from the frames of a sample without any lab result."""

import math
from collections.abc import Sequence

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
from estimators.psd.networks import NetworkRules, rules_of
from estimators.psd.shape_classes import shape_classes
from estimators.psd.texture import without_veil
from estimators.values.arrays import Floats
from estimators.values.results import Seen, Shares

USUAL_POWER = 1.5
"""The slope of crushed rock in a Gaudin-Schuhmann plot."""
POWER_RANGE = (1, 5)
"""The slope that is read from a surface is held within these."""
MOST_HIDDEN = 20
"""The stones that are inferred below the resolved size are at most this many times those seen."""
FINES_POWER = 0.7
"""The slope of crusher fines in a Gaudin-Schuhmann plot."""
ANY_SIZE_MM = 1e9
"""A sieve that everything passes."""
LEAST_LEFT = 0.001
"""Of what is cut from a frame this share stays, so that nothing is divided by zero."""


def fines_passing(sieves_mm: Sequence[float], resolved_mm: float) -> Floats:
    """Give the share of the fines that passes each sieve, from 0 to 1."""
    return np.minimum(np.array(sieves_mm) / resolved_mm, 1) ** FINES_POWER


def _cut_by(frame: SurfaceFeatures, area_mm2: float) -> SurfaceFeatures:
    """Take an area off the belt that a frame shows."""
    left_mm2 = max(frame.frame_mm2 - area_mm2, LEAST_LEFT * frame.frame_mm2)
    return replace(frame, frame_mm2=left_mm2)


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
    def is_empty(self) -> bool:
        """Whether nothing has an area. What remains of a refused frame may have none."""
        return not (self._outlined_mm2 or self._fines_mm2)

    @property
    def rules(self) -> NetworkRules:
        """The rules of the oldest network that measured any of the frames."""
        return rules_of(min(self.networks))

    @property
    def resolved_mm(self) -> float:
        """The smallest sieve size at which stones are found reliably."""
        return RESOLVED_PX * self.mm_per_px

    @property
    def largest_mm(self) -> float | None:
        return largest_in(self.frames)

    @property
    def texture(self) -> Floats:
        """The frames' mean texture, in which each counts by its area."""
        textures = [frame.texture for frame in self.frames]
        return np.average(textures, axis=0, weights=self._areas_mm2)

    @property
    def fines_share(self) -> float:
        """The fines' share of the area of stones and fines together."""
        if not self._fines_mm2:
            return 0.0
        return self._fines_mm2 / (self._fines_mm2 + self._outlined_mm2 + self._unoutlined_mm2)

    def shares_of_belt(self) -> Floats:
        """Give the (4,) shares of the belt under fines, unoutlined stones, unexplained and load."""
        unexplained_mm2 = unexplained_in(self.frames) or 0
        load_mm2 = self._outlined_mm2 + self._fines_mm2 + unexplained_mm2
        areas_mm2 = np.array([self._fines_mm2, self._unoutlined_mm2, unexplained_mm2, load_mm2])
        return areas_mm2 / self._areas_mm2.sum()

    def seen(self) -> Seen:
        """Gather what the camera saw, which no calibration changes."""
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
        """Give the rest of the belt, as if those stones were cut out of the frames."""
        frames = []
        for frame in self.frames:
            is_kept = CLASS_SIZES_PX * frame.mm_per_px <= size_mm
            rest = replace(
                frame,
                area_mm2=np.where(is_kept, frame.area_mm2, 0),
                volume_mm3=np.where(is_kept, frame.volume_mm3, 0),
            )
            frames.append(_cut_by(rest, frame.outlined_mm2 - rest.outlined_mm2))
        return Surface(frames)

    def without_fines(self, share: float) -> "Surface":
        """Give the rest of the belt, as if that share of the fines were cut out of the frames."""
        frames = []
        for frame in self.frames:
            cut_mm2 = min(share, 1 - LEAST_LEFT) * frame.fines_mm2
            rest = replace(frame, fines_mm2=frame.fines_mm2 - cut_mm2)
            frames.append(_cut_by(rest, cut_mm2))
        return Surface(frames)

    def without_veils(self, veils: Sequence[float]) -> "Surface":
        """Take each frame's haze out of its texture. See `texture.without_veil`."""
        if not any(veils):
            return self
        frames = []
        for frame, veil in zip(self.frames, veils, strict=True):
            frames.append(replace(frame, texture=without_veil(frame.texture, veil)))
        return Surface(frames)

    def area_finer_than(self, sizes_mm: Floats) -> Floats:
        """Sum the visible stones' area below each size, per unit of belt area."""
        return self._finer_than(sizes_mm, [frame.area_mm2 for frame in self.frames])

    def volume_finer_than(self, sizes_mm: Floats) -> Floats:
        """Sum the stones' volume below each size, per unit of belt area."""
        return self._finer_than(sizes_mm, [frame.volume_mm3 for frame in self.frames])

    def _finer_than(self, sizes_mm: Floats, amounts_by_frame: Sequence[Floats]) -> Floats:
        """Sum each frame's (SIZE_CLASSES,) amounts below each size, per unit of belt area."""
        log_edges_px = np.log(EDGES_PX)
        total = np.zeros(len(sizes_mm))
        for frame, amounts in zip(self.frames, amounts_by_frame, strict=True):
            below_edges = np.append(0, np.cumsum(amounts, dtype=float))
            total += np.interp(np.log(sizes_mm / frame.mm_per_px), log_edges_px, below_edges)
        return total / self._areas_mm2.sum()

    def visible_pct(self, sieves_mm: Sequence[float]) -> Floats:
        """Give the percent passing of what shows: the stones by volume, and the fines by area."""
        volumes = self.volume_finer_than(np.array([*sieves_mm, ANY_SIZE_MM]))
        return self._with_fines(sieves_mm, passing=volumes[:-1], total=volumes[-1])

    def passing_pct(self, sieves_mm: Sequence[float]) -> Floats:
        """Give the percent passing of the whole load by volume, and so by mass if equally dense.

        Small stones hide, so below the resolved size the curve goes on as the power law that the
        next coarser stones follow (Gaudin and Schuhmann).
        """
        resolved_mm = self.resolved_mm
        # The power comes from the volumes in the two half doublings above the resolved size.
        steps_mm = resolved_mm * np.array([1, 2**0.5, 2, ANY_SIZE_MM])
        below_resolved, below_middle, below_double, total = self.volume_finer_than(steps_mm)
        rise = (below_double - below_middle + 1e-12) / (below_middle - below_resolved + 1e-12)
        own_power = np.clip(2 * np.log2(rise), *POWER_RANGE)
        # One frame's slope is noisy, so it is drawn halfway to that of crushed rock.
        power = math.sqrt(own_power * USUAL_POWER)

        hidden = 0.0
        if all(frame.whole_load for frame in self.frames):
            by_power_law = (below_double - below_resolved) / (2**power - 1)
            unresolved = min(by_power_law, MOST_HIDDEN * below_resolved)
            hidden = max(unresolved - below_resolved, 0)

        sizes_mm = np.array(sieves_mm)
        hidden_passing = hidden * np.minimum(sizes_mm / resolved_mm, 1) ** power
        passing = self.volume_finer_than(sizes_mm) + hidden_passing
        return self._with_fines(sieves_mm, passing, total + hidden)

    def _with_fines(self, sieves_mm: Sequence[float], passing: Floats, total: float) -> Floats:
        """Turn the stones' volume that passes each sieve into percentages, and mix the fines in."""
        stones = passing / total if total else np.ones(len(sieves_mm))
        fines = fines_passing(sieves_mm, self.resolved_mm)
        share = self.fines_share
        return np.minimum(100 * (share * fines + (1 - share) * stones), 100)
