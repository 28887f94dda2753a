"""What is kept of a frame of stones, and what can be read from it without any lab result."""

import math
from collections.abc import Callable, Hashable, Sequence

import cv2
import numpy as np
from msgspec.structs import replace

from estimators.arrays import Floats, Image, Labels
from estimators.features import Features
from estimators.psd.particles import Cells, Particles

EDGES_PX = np.geomspace(2, 2048, 121)
"""Size classes, twelve to each doubling."""
RESOLVED_PX = 10
"""Stones of this sieve size are found reliably. Finer sieves are inferred."""
USUAL_POWER = 1.5
MOST_HIDDEN = 20
"""The inferred fines are at most this many times the fines that were seen."""
SCALES_PX = (1, 2, 4, 8)
PATCH_PX = 512
EMPTY_COVER = 0.01
EMPTY_LARGEST_PX = 20
"""Less cover than the one, with no stone as large as the other, is crumbs on an empty belt."""


class SurfaceFeatures(Features, frozen=True, kw_only=True):
    """The stones of one frame by size class, or those of several frames added up."""

    SHAPES = {"area_mm2": (120,), "volume_mm3": (120,), "texture": (11,)}

    mm_per_px: float
    frame_mm2: float
    """The area of belt that was looked at."""
    particles: int
    """0 for an empty belt."""
    whole_load: bool
    """Whether the volumes include the stones that lie hidden."""
    area_mm2: Floats
    """The stones' visible area in each size class of `EDGES_PX`."""
    volume_mm3: Floats
    """The stones' volume in each size class."""
    texture: Floats
    """How light and how rough the image is, between the stones and overall."""

    @property
    def sum_key(self) -> Hashable:
        """Surfaces can be added up only if they have the same key."""
        return self.mm_per_px, self.whole_load

    @property
    def total_volume_mm3(self) -> float:
        return float(self.volume_mm3.sum(dtype=float))


def add_surfaces(surfaces: Sequence[SurfaceFeatures]) -> SurfaceFeatures:
    """Add up surfaces of one `sum_key`, in any order. A model reads the sum as it reads them all.

    An empty belt adds nothing.
    """
    if len({surface.sum_key for surface in surfaces}) != 1:
        raise ValueError("Only surfaces that were measured alike can be added up.")
    loaded = [surface for surface in surfaces if surface.particles]
    if not loaded:
        return surfaces[0]
    frames_mm2 = np.array([surface.frame_mm2 for surface in loaded])
    textures = np.array([surface.texture for surface in loaded], float)
    return replace(
        loaded[0],
        frame_mm2=float(frames_mm2.sum()),
        particles=sum(surface.particles for surface in loaded),
        area_mm2=np.sum([surface.area_mm2 for surface in loaded], axis=0, dtype=float),
        volume_mm3=np.sum([surface.volume_mm3 for surface in loaded], axis=0, dtype=float),
        texture=frames_mm2 @ textures / frames_mm2.sum(),
    )


def summarise(
    region: Image, cells: Cells, particles: Particles, pixel_mm: Floats, whole: bool
) -> SurfaceFeatures:
    """Sums by size class, so a sample or a shift is the sum of its frames.

    With `whole`, the stones' volumes stand for the whole load: those that lie hidden are added.
    """
    mm_per_px = math.sqrt(pixel_mm[0] * pixel_mm[1])
    frame_mm2 = region.shape[0] * region.shape[1] * mm_per_px**2
    size_px = np.clip(particles.size_mm / mm_per_px, EDGES_PX[0], EDGES_PX[-1])
    empty = (
        particles.area_mm2.sum() < EMPTY_COVER * frame_mm2
        and size_px.max(initial=0) < EMPTY_LARGEST_PX
    )
    if empty:
        return SurfaceFeatures(
            mm_per_px=mm_per_px,
            frame_mm2=frame_mm2,
            particles=0,
            whole_load=whole,
            area_mm2=np.zeros(len(EDGES_PX) - 1, np.float32),
            volume_mm3=np.zeros(len(EDGES_PX) - 1, np.float32),
            texture=np.zeros(SurfaceFeatures.SHAPES["texture"], np.float32),
        )
    volumes = particles.volume_mm3
    if whole:
        volumes = volumes / _chance_to_be_seen(particles, frame_mm2)
    return SurfaceFeatures(
        mm_per_px=mm_per_px,
        frame_mm2=frame_mm2,
        particles=len(size_px),
        whole_load=whole,
        area_mm2=_by_size_class(size_px, particles.area_mm2),
        volume_mm3=_by_size_class(size_px, volumes),
        texture=_texture(region, cells, size_px >= RESOLVED_PX),
    )


def _by_size_class(size_px: Floats, amounts: Floats) -> Floats:
    sums, _ = np.histogram(size_px, EDGES_PX, weights=amounts)
    return sums.astype(np.float32)


def _chance_to_be_seen(particles: Particles, frame_mm2: float) -> Floats:
    """A stone may lie under a larger one, so the chance falls as the larger ones cover more."""
    order = np.argsort(-particles.size_mm)
    uncovered = np.empty(len(order))
    areas = particles.area_mm2[order]
    uncovered[order] = 1 - (np.cumsum(areas) - areas) / frame_mm2
    return np.maximum(uncovered, 0.01) ** 0.25


def _texture(region: Image, cells: Cells, resolved: Floats) -> Floats:
    """Fines are too small to outline, but they lighten and roughen the gaps between stones."""
    grey, labels = _patches(region, cells)
    stones = np.append(False, resolved)[labels].view(np.uint8)
    gaps = 1 - cv2.dilate(stones, np.ones((3, 3), np.uint8))
    level = cv2.mean(grey, stones if stones.any() else None)[0] + 1
    mean, deviation = (float(value[0, 0]) for value in cv2.meanStdDev(grey, mask=gaps))
    measures = [mean / level, deviation / level, float(gaps.mean())]
    sharper = grey
    for sigma in SCALES_PX:
        softer = cv2.GaussianBlur(grey, (0, 0), sigma)
        detail, sharper = cv2.absdiff(sharper, softer), softer
        measures += [cv2.mean(detail, gaps)[0] / level, cv2.mean(detail)[0] / level]
    return np.array(measures, np.float32)


def _patches(region: Image, cells: Cells) -> tuple[Floats, Labels]:
    """The grey image and its outlines; of a large frame, a lattice of sixteen patches."""

    def picked(side: int) -> Floats:
        if side <= 2 * PATCH_PX:
            return np.arange(side)
        starts = (np.arange(4) + 0.5) * side / 4 - PATCH_PX / 4
        return (starts.astype(int)[:, None] + np.arange(PATCH_PX // 2)).ravel()

    rows, columns = picked(region.shape[0]), picked(region.shape[1])
    grey = cv2.cvtColor(region.take(rows, 0).take(columns, 1), cv2.COLOR_RGB2GRAY)
    labels = cells.labels.take((rows / cells.cell_px[1]).astype(int), 0)
    return grey.astype(np.float32), labels.take((columns / cells.cell_px[0]).astype(int), 1)


class Surface:
    """The frames of a sample that show material, added up."""

    def __init__(self, frames: Sequence[SurfaceFeatures]) -> None:
        self.frames = [frame for frame in frames if frame.particles]
        self.particles = sum(frame.particles for frame in frames)
        self.mm_per_px = max(frame.mm_per_px for frame in frames)
        self._areas_mm2 = np.array([frame.frame_mm2 for frame in self.frames])

    @property
    def resolved_mm(self) -> float:
        return RESOLVED_PX * self.mm_per_px

    @property
    def texture(self) -> Floats:
        return np.average([frame.texture for frame in self.frames], 0, self._areas_mm2)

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
        volumes = self.volume_finer_than(np.array([*sieves_mm, 1e9]))
        return 100 * volumes[:-1] / volumes[-1]

    def passing_pct(self, sieves_mm: Sequence[float]) -> Floats:
        """By the volume of the visible stones, and so by mass if they are equally dense.

        Small stones hide, so below the resolved size the curve goes on as the power law that the
        next coarser stones follow (Gaudin and Schuhmann).
        """
        sieves, limit = np.array(sieves_mm), self.resolved_mm
        seen, lower, upper, total = self.volume_finer_than(limit * np.array([1, 2**0.5, 2, 1e9]))
        rise = (upper - lower + 1e-12) / (lower - seen + 1e-12)
        # One frame's slope is noisy, so it is drawn halfway to that of crushed rock.
        power = math.sqrt(np.clip(2 * np.log2(rise), 1, 5) * USUAL_POWER)
        fines = min((upper - seen) / (2**power - 1), MOST_HIDDEN * seen)
        hidden = max(fines - seen, 0) if all(frame.whole_load for frame in self.frames) else 0
        passing = self.volume_finer_than(sieves) + hidden * np.minimum(sieves / limit, 1) ** power
        return np.minimum(100 * passing / (total + hidden), 100)
