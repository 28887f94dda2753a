from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import asdict, replace

from estimators.errors import BadInput
from estimators.files.packing import pack, unpack
from estimators.imaging.camera import Setup
from estimators.imaging.measuring import check_features
from estimators.psd.features import SurfaceFeatures
from estimators.quantities import QUANTITIES
from estimators.simulation.faces import CARD, FACE
from tests.pictures import face, film


def format_1(quantity):
    """Give what Beltlab 0.1 stored for a simulated frame."""
    return (Path(__file__).parents[1] / "format1" / f"{quantity}.features").read_bytes()


def stored(quantity):
    return QUANTITIES[quantity].unpack(format_1(quantity))


@pytest.mark.parametrize("quantity", QUANTITIES)
def test_features_come_back_as_they_were_packed(quantity):
    features = stored(quantity)
    unpacked = QUANTITIES[quantity].unpack(pack(features))
    np.testing.assert_equal(asdict(unpacked), asdict(features))


@pytest.mark.parametrize("quantity", QUANTITIES)
def test_format_1_passes_the_check_only_whole_and_for_its_own_quantity(quantity):
    check_features(quantity, format_1(quantity))
    with pytest.raises(BadInput):
        check_features(quantity, format_1(quantity)[:-4])
    for other in set(QUANTITIES) - {quantity}:
        with pytest.raises(BadInput):
            check_features(other, format_1(quantity))


def test_format_1_of_mass_and_copper_holds_what_is_measured_now():
    for quantity, image, setup in (
        ("mass", film(1).image, Setup(0.5)),
        ("copper", face(90), Setup(roi=FACE, card=CARD)),
    ):
        measured = QUANTITIES[quantity].estimator.measure(image, setup)
        for name, value in asdict(stored(quantity)).items():
            if value is None:
                continue
            value_now = getattr(measured, name)
            np.testing.assert_allclose(value, value_now, rtol=0.01, atol=0.01, err_msg=name)


def test_format_1_of_a_surface_has_its_numbers_in_the_right_fields():
    surface = stored("psd")
    assert surface.mm_per_px == pytest.approx(0.6)
    assert surface.whole_load
    assert 10 < surface.particles < 10_000
    assert surface.area_mm2.sum() < surface.frame_mm2
    assert surface.frame_mm2 < surface.total_volume_mm3


def test_a_field_that_older_data_lacks_takes_its_default():
    class Later(SurfaceFeatures, frozen=True, kw_only=True):
        largest_mm: float | None = None

    assert unpack(pack(stored("psd")), Later).largest_mm is None


@pytest.mark.parametrize(
    "fault",
    [
        {"texture": np.zeros(10)},
        {"texture": np.zeros(11, int)},
        {"texture": np.full(11, np.nan)},
        {"texture": "rough"},
        {"texture": None},
        {"frame_mm2": np.inf},
    ],
)
def test_unsound_features_are_turned_away(fault):
    with pytest.raises(BadInput):
        check_features("psd", pack(replace(stored("psd"), **fault)))


def test_a_later_format_is_turned_away():
    with pytest.raises(BadInput, match="newer Beltlab"):
        check_features("psd", b"BL\x03" + pack(stored("psd"))[3:])
