"""What stored frames say of their belt, in the form that `estimators/belt` takes."""

from datetime import datetime

from beltlab.frames.models import Frame
from estimators.belt.travel import BeltFrame
from estimators.values.thumbnails import Thumbnail


def belt_frame(
    frame: Frame, start: datetime, thumbnail: Thumbnail | None, height_mm: float | None
) -> BeltFrame:
    """Describe a frame, with its time counted from `start`. `height_mm` is its region's."""
    setup = frame.setup
    region_m = None
    if height_mm:
        # Beltlab 0.1 kept no thumbnail. Its belts ran down the image, so no width is needed.
        width_mm = height_mm
        if thumbnail:
            width_mm *= thumbnail.region_width_px / thumbnail.region_height_px
        if thumbnail and setup.mm_per_px and setup.mm_per_px_along:
            width_mm *= setup.mm_per_px / setup.mm_per_px_along
        region_m = (width_mm / 1000, height_mm / 1000)
    elif thumbnail and (pixel_mm := setup.camera_without_files.pixel_mm):
        width_mm = thumbnail.region_width_px * pixel_mm[0]
        height_mm = thumbnail.region_height_px * pixel_mm[1]
        region_m = (width_mm / 1000, height_mm / 1000)
    return BeltFrame(
        time_s=(frame.captured_at - start).total_seconds(),
        sha256=frame.sha256,
        thumbnail=thumbnail,
        region_m=region_m,
        sent_speed_m_s=frame.belt_speed_m_s,
        setup_speed_m_s=setup.belt_speed_m_s,
        setup_direction_deg=setup.belt_direction_deg or 0,
    )
