import numpy as np
import pytest

from estimators.errors import BadInput
from estimators.files.disk import Blob
from estimators.imaging import flatfield
from estimators.imaging.camera import Setup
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
    assert flatfield._tables.cache_info().currsize == 0
