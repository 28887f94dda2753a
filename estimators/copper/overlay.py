"""What is left out of a cut face, as an overlay."""

import numpy as np

from estimators.copper.face import examine_face
from estimators.imaging.camera import Setup
from estimators.imaging.overlay import Overlay, Shade, shades_outside
from estimators.values.arrays import Image

DEFECT_RGB = (21, 101, 168)


def overlay(region: Image, setup: Setup) -> Overlay:
    defects = examine_face(region).defects > 0
    outside = shades_outside(setup.placement, defects.shape)
    for each in outside:
        defects &= ~each.mask
    shade = Shade("Left out: scratch, speckle, glare or tarnish", DEFECT_RGB, defects)
    return Overlay(np.zeros(defects.shape, np.int32), shades=(*outside, shade))
