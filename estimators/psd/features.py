"""What is kept of a frame of stones: sums, so that a sample or a shift is the sum of its frames."""

from collections.abc import Hashable, Sequence

import numpy as np
from msgspec.structs import astuple, replace

from estimators.psd.networks import FIRST_NETWORK
from estimators.psd.picture import Picture
from estimators.psd.shape_classes import SHAPE_SUMS_SHAPE
from estimators.psd.texture import TEXTURE_MEASURES
from estimators.values.arrays import Floats
from estimators.values.features import LARGEST_NUMBER, Features

EDGES_PX = np.geomspace(2, 2048, 121)
"""Size classes, twelve to each doubling."""
SIZE_CLASSES = len(EDGES_PX) - 1
CLASS_SIZES_PX = np.sqrt(EDGES_PX[:-1] * EDGES_PX[1:])
"""The middle of each class."""
RESOLVED_PX = 10
"""Stones of this sieve size are found reliably. Finer sieves are inferred."""


class SurfaceFeatures(Features, frozen=True, kw_only=True):
    """The stones of one frame by size class, or those of several frames added up."""

    SHAPES = {
        "area_mm2": (SIZE_CLASSES,),
        "volume_mm3": (SIZE_CLASSES,),
        "texture": (TEXTURE_MEASURES,),
        "shape_sums": SHAPE_SUMS_SHAPE,
    }

    mm_per_px: float
    frame_mm2: float
    """The area of belt that was looked at."""
    particles: int
    whole_load: bool
    """Whether the volumes include the stones that lie hidden."""
    area_mm2: Floats
    """The stones' visible area in each size class of `EDGES_PX`."""
    volume_mm3: Floats
    """The stones' volume in each size class."""
    texture: Floats
    """How light and how rough the image is, between the stones and overall."""
    network: int = FIRST_NETWORK
    """The outline network that measured it. Beltlab 0.1 stored none of the fields from here on."""
    fines_mm2: float = 0.0
    unexplained_mm2: float | None = None
    """None where the segmenter tells only stone from the rest."""
    unoutlined_mm2: float = 0.0
    """The part of that which is stones. The volumes include them, by their seeming size."""
    largest_mm: float | None = None
    shape_sums: Floats | None = None
    """See `shape_classes.shape_sums`."""
    picture: Picture | None = None

    def is_sound(self) -> bool:
        numbers = astuple(self.picture) if self.picture else ()
        return super().is_sound() and all(abs(number) < LARGEST_NUMBER for number in numbers)

    @property
    def is_loaded(self) -> bool:
        return self.particles > 0 or self.fines_mm2 > 0

    @property
    def sum_key(self) -> Hashable:
        """What surfaces must have in common to be added up."""
        return self.mm_per_px, self.whole_load, self.network

    @property
    def outlined_mm2(self) -> float:
        return float(self.area_mm2.sum(dtype=float))

    @property
    def total_volume_mm3(self) -> float:
        """The volume of the stones and the fines together."""
        # Fines lie at least as deep as the smallest stone that shows in them.
        fines_mm3 = self.fines_mm2 * RESOLVED_PX * self.mm_per_px
        return float(self.volume_mm3.sum(dtype=float)) + fines_mm3


def only_stones_above(frame: SurfaceFeatures, size_mm: float) -> SurfaceFeatures:
    """Keep only the stones above a size, as if they were cut out of the frame."""
    is_kept = CLASS_SIZES_PX * frame.mm_per_px > size_mm
    area_mm2 = np.where(is_kept, frame.area_mm2, 0)
    return replace(
        frame,
        frame_mm2=max(float(area_mm2.sum()), 1.0),
        particles=1,
        area_mm2=area_mm2,
        volume_mm3=np.where(is_kept, frame.volume_mm3, 0),
        fines_mm2=0.0,
        unexplained_mm2=0.0,
        unoutlined_mm2=0.0,
        shape_sums=None,
        picture=None,
    )


def add_surfaces(surfaces: Sequence[SurfaceFeatures]) -> SurfaceFeatures:
    """Add up surfaces of one `sum_key`, in any order. A model reads the sum as it reads them all.

    An empty belt adds nothing.
    """
    if len({surface.sum_key for surface in surfaces}) != 1:
        raise ValueError("Only surfaces that were measured alike can be added up.")
    loaded = [surface for surface in surfaces if surface.is_loaded]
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
        fines_mm2=sum(surface.fines_mm2 for surface in loaded),
        unexplained_mm2=unexplained_in(loaded),
        unoutlined_mm2=sum(surface.unoutlined_mm2 for surface in loaded),
        largest_mm=largest_in(loaded),
        shape_sums=shape_sums_in(loaded),
        picture=picture_in(loaded),
    )


def unexplained_in(surfaces: Sequence[SurfaceFeatures]) -> float | None:
    """Add up the unexplained area in mm², or give None if any of the surfaces does not know it."""
    areas_mm2 = []
    for surface in surfaces:
        if surface.unexplained_mm2 is None:
            return None
        areas_mm2.append(surface.unexplained_mm2)
    return sum(areas_mm2)


def largest_in(surfaces: Sequence[SurfaceFeatures]) -> float | None:
    """Give the sieve size in mm of the largest stone, if any of the surfaces knows one."""
    sizes_mm = [surface.largest_mm for surface in surfaces if surface.largest_mm is not None]
    return max(sizes_mm, default=None)


def shape_sums_in(surfaces: Sequence[SurfaceFeatures]) -> Floats | None:
    """Add up the shape sums of the surfaces that have them."""
    known = [surface.shape_sums for surface in surfaces if surface.shape_sums is not None]
    if not known:
        return None
    return np.sum(known, axis=0, dtype=float)


def picture_in(surfaces: Sequence[SurfaceFeatures]) -> Picture | None:
    """Average the pictures of the surfaces that have one, each by its area."""
    pictures = [astuple(surface.picture) for surface in surfaces if surface.picture]
    if not pictures:
        return None
    areas_mm2 = [surface.frame_mm2 for surface in surfaces if surface.picture]
    return Picture(*np.average(pictures, axis=0, weights=areas_mm2).tolist())
