"""What was seen in a frame, as the viewer shows it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from django.http import Http404

from beltlab.estimates.lumps import allowed_mm
from beltlab.estimates.outlines import OutlinedFrame
from beltlab.frames.models import Frame
from estimators.errors import BadInput
from estimators.imaging.camera import Setup
from estimators.imaging.overlay import Overlay, setup_to_show
from estimators.psd.editing import EditedCells
from estimators.quantities import QUANTITIES
from estimators.values.arrays import Image


class ShownRegion(NamedTuple):
    region: Image
    camera: Setup


def photo_of(frame: Frame) -> Image:
    """Give `region_of` as people see it: with a ball, or what lies outside, where it really is."""
    shown = region_of(frame)
    if shown.camera.is_plain:
        return shown.region
    return shown.camera.region_to_show(shown.camera.corrected(frame.pixels()))


def region_of(frame: Frame) -> ShownRegion:
    """Give the part of the frame that is measured, or all of it if its region does not fit."""
    if not frame.image:
        raise Http404("This frame's image is not stored.")
    try:
        if frame.stream.has_outlines:
            return region_of_stones(OutlinedFrame(frame))
        camera = frame.setup.camera
        image = frame.pixels()
        return ShownRegion(camera.region(camera.corrected(image)), setup_to_show(image, camera))
    except (BadInput, Http404):
        return ShownRegion(frame.pixels(), Setup())


def region_of_stones(outlined: OutlinedFrame) -> ShownRegion:
    return ShownRegion(outlined.region, setup_to_show(outlined.image, outlined.camera))


def overlay_of_stones(outlined: OutlinedFrame, edited: EditedCells) -> Overlay:
    from estimators.psd.estimator import overlay

    region, camera = region_of_stones(outlined)
    shown = overlay(region, camera, edited.cells, edited.touched)
    return replace(shown, lump_above=allowed_mm(outlined.frame) if camera.pixel_mm else None)


def overlay_without_stones(frame: Frame, shown: ShownRegion) -> Overlay:
    """Draw what the first of the stream's quantities sees. It is blank if none can draw."""
    for name in frame.stream.quantities:
        draw = QUANTITIES[name].estimator.overlay
        if draw:
            return draw(shown.region, shown.camera)
    return Overlay(np.zeros((1, 1), np.int32))
