import cv2
import numpy as np
import pytest

from beltlab.products.limits import Limit
from estimators.copper.estimator import ESTIMATOR, measure
from estimators.copper.paper import (
    check_screen,
    screen,
)
from estimators.errors import BadInput, Refusal
from estimators.imaging.camera import Box, Setup
from estimators.learning.models import Example, Method
from estimators.learning.training import train
from estimators.simulation.faces import CARD, DEFECTS, FACE
from tests.pictures import face

CABINET = Setup(roi=FACE, card=CARD)


def examples_of(contents_pct, setup=CABINET):
    examples = []
    for copper_pct in contents_pct.tolist():
        name = str(copper_pct)
        examples.append(Example(name, name, [measure(face(copper_pct), setup)], copper_pct))
    return examples


def trained(recipe):
    examples = examples_of(np.linspace(72, 99, 24))
    return train(ESTIMATOR, examples, Method(recipe, CABINET)).model


@pytest.fixture(scope="module")
def auto():
    return trained("auto")


@pytest.fixture(scope="module")
def paper():
    return trained("paper")


def copper(model, image):
    return model.estimate([measure(image, CABINET)]).value


@pytest.mark.parametrize("content", [75.5, 88.3, 96.1])
def test_both_recipes_read_a_clean_face(auto, paper, content):
    assert copper(auto, face(content)) == pytest.approx(content, abs=0.8)
    assert copper(paper, face(content)) == pytest.approx(content, abs=1.2)


@pytest.mark.parametrize("defect", DEFECTS)
def test_auto_reads_past_a_defect(auto, defect):
    assert copper(auto, face(93.3, defect)) == pytest.approx(93.3, abs=0.8)


def test_the_grey_card_cancels_a_reddening_lamp(auto, paper):
    image = face(80.2, lamp=(1.03, 1, 0.98))
    assert copper(auto, image) == pytest.approx(80.2, abs=0.8)
    assert copper(paper, image) > 83


def test_the_papers_screen_refuses_speckles_and_scratches(paper):
    with pytest.raises(Refusal, match="speckled"):
        copper(paper, face(90, "speckle"))
    scratched = FACE.cut(face(90), "").copy()
    scratched[:, ::6] -= 60
    luminance_deviation, edge_pct = screen(scratched)
    with pytest.raises(Refusal, match="scratched"):
        check_screen(luminance_deviation, edge_pct)


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda image: np.dstack([image[..., 1]] * 3), "grey image"),
        (lambda image: image[..., ::-1].copy(), "outside the range"),
        (lambda image: cv2.rectangle(image, (265, 75), (345, 165), (0, 0, 0), -1), "grey card"),
        (lambda image: cv2.multiply(image, (1.5, 1.5, 1.5, 0)), "glare"),
    ],
)
def test_what_cannot_be_judged_is_refused(auto, spoil, reason):
    with pytest.raises(Refusal, match=reason):
        copper(auto, spoil(face(90)))


def test_a_region_outside_the_image_is_an_error():
    with pytest.raises(BadInput, match="outside the 360 x 240 image"):
        measure(face(90), Setup(roi=Box(300, 0, 100, 100)))


def test_a_content_well_beyond_the_calibration_is_refused():
    model = ESTIMATOR.fit(examples_of(np.arange(70.0, 86)), Method(setup=CABINET))
    with pytest.raises(Refusal, match="outside the range"):
        copper(model, face(98))


@pytest.mark.parametrize(
    ("interval", "verdict"), [((57.2, 58.9), True), ((58.5, 59.5), None), ((59.1, 60), False)]
)
def test_a_grade_is_called_only_if_the_interval_allows(interval, verdict):
    assert Limit(None, 57, 59).holds(interval) is verdict


def test_without_a_card_the_exposure_does_not_move_the_content():
    setup = Setup(roi=FACE)
    examples = examples_of(np.arange(76.0, 100), setup)
    model = ESTIMATOR.fit(examples, Method(setup=setup))
    assert copper(model, face(95.5, lamp=(0.7, 0.7, 0.7))) == pytest.approx(95.5, abs=1)
