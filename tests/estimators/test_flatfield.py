import tracemalloc
from unittest.mock import Mock

import numpy as np
import pytest

from estimators.compute import strips
from estimators.errors import BadInput
from estimators.files.disk import Blob
from estimators.imaging import flatfield
from estimators.imaging.camera import Setup
from estimators.imaging.measuring import measure_frame
from estimators.psd.quantity import PSD
from tests.pictures import encoded, rubble

RNG = np.random.default_rng(0)
OFFSET = RNG.uniform(0, 12, (320, 3))
FALL_OFF = 1 - 0.4 * np.linspace(-1, 1, 320)[:, None] ** 2
GAIN = RNG.uniform(0.9, 1, (320, 1)) * FALL_OFF


def through_the_camera(scene):
    return np.rint(0.9 * scene * GAIN + OFFSET).astype(np.uint8)


def reference(level, rows=320):
    return Blob(encoded(through_the_camera(np.full((rows, 320, 3), level))))


@pytest.mark.parametrize("rows", [320, 16], ids=["area camera", "line camera"])
def test_stripes_and_fall_off_are_undone(rows):
    scene = rubble(1).image
    setup = Setup(dark=reference(0, rows), flat=reference(180, rows))
    corrected = setup.corrected(through_the_camera(scene))
    assert np.abs(corrected - 0.9 * GAIN.mean() * scene).mean() < 0.6


@pytest.mark.parametrize(
    ("setup", "message"),
    [(Setup(flat=reference(3)), "too dark"), (Setup(dark=Blob(b"text")), "The dark frame: ")],
)
def test_an_unusable_reference_says_why(setup, message):
    with pytest.raises(BadInput, match=message):
        setup.corrected(rubble(1).image)


def test_a_reference_from_another_camera_says_so():
    with pytest.raises(BadInput, match="320 pixels wide, and the image 300"):
        Setup(dark=reference(0)).corrected(rubble(1).image[:, :300])


def test_the_tables_of_a_large_image_are_not_kept(monkeypatch):
    setup = Setup(dark=reference(0), flat=reference(180))
    image = through_the_camera(rubble(1).image)
    as_taken = image.copy()
    usual = setup.corrected(image)
    monkeypatch.setattr(flatfield, "TABLES_KEPT_UP_TO_PIXELS", 320 * 320 - 1)
    assert np.array_equal(setup.corrected(image), usual)
    assert np.array_equal(image, as_taken)
    assert flatfield._kept_tables.cache_info().currsize == 0


@pytest.mark.parametrize("dark_rows", [320, 16])
@pytest.mark.parametrize("flat_rows", [320, 16])
def test_a_large_image_is_corrected_alike_without_whole_tables(monkeypatch, dark_rows, flat_rows):
    setup = Setup(dark=reference(0, dark_rows), flat=reference(180, flat_rows))
    image = through_the_camera(rubble(1).image)
    usual = setup.corrected(image)
    monkeypatch.setattr(flatfield, "TABLES_KEPT_UP_TO_PIXELS", 0)
    monkeypatch.setattr(strips, "STRIP_PIXELS", 7 * 320)

    tracemalloc.start()
    try:
        corrected = setup.corrected(image)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()

    assert np.array_equal(corrected, usual)
    assert peak_bytes < 4 * image.nbytes  # The two references and the result take three.


def test_a_frame_is_corrected_once_for_its_picture_and_its_curve(monkeypatch):
    setup = Setup(0.6, flat=reference(180))
    image = through_the_camera(rubble(1).image)
    expected = measure_frame(setup.corrected(image), Setup(0.6), ["psd"])
    correct = Mock(wraps=flatfield.correct)
    monkeypatch.setattr(flatfield, "correct", correct)

    measured = measure_frame(image, setup, ["psd"], with_picture=True)

    assert correct.call_count == 1
    surfaces = [PSD.unpack(each.features["psd"]) for each in (measured, expected)]
    assert surfaces[0].area_mm2 == pytest.approx(surfaces[1].area_mm2)
