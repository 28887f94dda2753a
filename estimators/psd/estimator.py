"""Measuring a frame of stones. torch is imported only once there is a frame to outline."""

import numpy as np

from estimators.arrays import Image
from estimators.camera import Setup
from estimators.errors import Refusal
from estimators.features import Features
from estimators.psd.model import UNCALIBRATED, CurveModel, check_frame, fit
from estimators.psd.particles import Cells, size_particles
from estimators.psd.surface import summarise
from estimators.quantities import Estimator
from estimators.screening import examine


def outline(image: Image, setup: Setup) -> Cells:
    from estimators.psd.outlining.segmenter import shipped_segmenter

    return shipped_segmenter()(setup.region(image))


def measure(image: Image, setup: Setup, cells: Cells | None = None) -> Features:
    """Pass `cells` if the frame has been outlined already."""
    region = setup.region(image)
    if setup.pixel_mm is None:
        raise Refusal("no scale: sizes need the millimetres per pixel")
    health = examine(region)
    health.check_exposure()
    health.check_focus()
    cells = cells or outline(image, setup)
    particles = size_particles(cells, setup.pixel_mm)
    return summarise(region, cells, particles, np.array(setup.pixel_mm))


ESTIMATOR = Estimator(measure, fit, CurveModel, check_frame, UNCALIBRATED)
