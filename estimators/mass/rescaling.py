"""A frame's mass features under a corrected scale. Only the region's size depends on that."""

import math

from msgspec.structs import replace

from estimators.imaging.scale_change import ScaleChange
from estimators.mass.features import QuickFeatures


def rescale_mass(frame: QuickFeatures, change: ScaleChange) -> QuickFeatures:
    """Give what the image would give under the new scale.

    A frame that had neither a scale nor a region stays without a length, and so without tonnes.
    """
    width_mm, height_mm = change.after or (0.0, 0.0)
    if change.before:
        _, height_before_mm = change.before
        length_px = frame.length_mm / height_before_mm
    else:
        length_px = change.region_height_px or 0
    return replace(
        frame,
        side_mm=frame.side_px * math.sqrt(width_mm * height_mm),
        length_mm=length_px * height_mm,
    )
