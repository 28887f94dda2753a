import pytest

from estimators.errors import BadInput
from estimators.imaging.camera import Setup
from estimators.imaging.measuring import check_features, measure_frame
from estimators.simulation.faces import CARD, FACE
from tests.pictures import face, film, rubble


def test_what_an_agent_measures_passes_the_servers_check_for_its_own_quantity_only():
    for quantity, other, image, setup in (
        ("mass", "psd", film(1).image, Setup()),
        ("psd", "copper", rubble(1).image, Setup(0.6)),
        ("copper", "mass", face(90), Setup(roi=FACE, card=CARD)),
    ):
        data = measure_frame(image, setup, [quantity]).features[quantity]
        check_features(quantity, data)
        with pytest.raises(BadInput):
            check_features(other, data)
        with pytest.raises(BadInput):
            check_features(quantity, data[:-4])
