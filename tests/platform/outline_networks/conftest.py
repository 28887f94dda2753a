"""Streams that were sampled, and calibrated, while network 1 was the newest."""

import pytest

from estimators.imaging import measuring_files
from estimators.imaging.measuring import measure_frame
from tests.network_upgrade import (
    SAMPLES,
    Crusher,
    before_the_upgrade,
)

_MEASUREMENTS = {}


@pytest.fixture(autouse=True)
def outline_each_photo_once(monkeypatch):
    def remembered(image, camera, quantities, shown, segment):
        key = hash(image.tobytes()), camera, tuple(quantities)
        if key not in _MEASUREMENTS:
            _MEASUREMENTS[key] = measure_frame(image, camera, quantities, shown, segment)
        return _MEASUREMENTS[key]

    monkeypatch.setattr(measuring_files, "measure_frame", remembered)


@pytest.fixture
def uncalibrated(site):
    crusher = Crusher(site)
    with before_the_upgrade():
        crusher.sample(SAMPLES)
    return crusher


@pytest.fixture
def calibrated(uncalibrated):
    with before_the_upgrade():
        uncalibrated.train()
    return uncalibrated
