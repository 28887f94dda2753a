"""The pieces that stand out from the belt, as an overlay. Pieces that touch show as one."""

import math

import cv2
import numpy as np

from estimators.imaging.camera import Setup
from estimators.imaging.overlay import Overlay, shades_outside
from estimators.mass.outside import with_belt_outside
from estimators.mass.pieces import material_in
from estimators.values.arrays import Image


def overlay(region: Image, setup: Setup) -> Overlay:
    if setup.placement:
        region = with_belt_outside(region, setup.placement.is_outside)
    # Specks of the belt's own grain would hide the pieces.
    material = cv2.morphologyEx(material_in(region), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    _count, labels, statistics, _centres = cv2.connectedComponentsWithStats(material)
    cell_px2 = region.shape[0] * region.shape[1] / labels.size
    cell_area = cell_px2 * math.prod(setup.pixel_mm or (1, 1))
    diameters = np.sqrt(4 / np.pi * cell_area * statistics[1:, cv2.CC_STAT_AREA])
    unit = "mm" if setup.pixel_mm else "px"
    shades = shades_outside(setup.placement, labels.shape)
    return Overlay(labels, diameters, "Diameter by area", unit, shades)
