"""A frame's stones under a corrected scale. They are outlined and classed in pixels."""

import math

from msgspec.structs import replace

from estimators.imaging.scale_change import ScaleChange
from estimators.psd.features import SurfaceFeatures

MOST_STRETCH = 0.01
"""If a pixel's shape changes by more than this share, each stone changes by how it lies."""


def rescale_surface(frame: SurfaceFeatures, change: ScaleChange) -> SurfaceFeatures | None:
    """Give what the image would give under the new scale, or None if no one factor does that."""
    if change.before is None or change.after is None:
        return None
    width_before_mm, height_before_mm = change.before
    width_mm, height_mm = change.after
    stretch = (width_mm / width_before_mm) / (height_mm / height_before_mm)
    # A particle model's sizes and masses are not in proportion to the scale.
    if abs(stretch - 1) > MOST_STRETCH or not frame.whole_load:
        return None

    mm_per_px = math.sqrt(width_mm * height_mm)
    factor = mm_per_px / frame.mm_per_px
    return replace(
        frame,
        mm_per_px=mm_per_px,
        frame_mm2=frame.frame_mm2 * factor**2,
        area_mm2=frame.area_mm2 * factor**2,
        volume_mm3=frame.volume_mm3 * factor**3,
        fines_mm2=frame.fines_mm2 * factor**2,
        unexplained_mm2=_times(frame.unexplained_mm2, factor**2),
        unoutlined_mm2=frame.unoutlined_mm2 * factor**2,
        largest_mm=_times(frame.largest_mm, factor),
        # These classes are in millimetres, and too wide to be divided anew.
        shape_sums=None,
    )


def _times(value: float | None, factor: float) -> float | None:
    return None if value is None else value * factor
