"""The reference piece, and what a model makes of a bad day."""

import numpy as np
import pytest

from estimators.copper.estimator import ESTIMATOR, measure
from estimators.copper.reference import attach
from estimators.errors import Refusal
from estimators.imaging.camera import Setup
from estimators.learning.models import Example, Method
from estimators.learning.reference import CabinetState
from estimators.learning.training import train
from estimators.simulation import bad_days
from estimators.simulation.faces import CARD, FACE, cut_face, metal_srgb

CABINET = Setup(roi=FACE, card=CARD)
CONTENTS = np.linspace(71, 99, 24).tolist()
PIECE_PCT = 80.0
UNSEEN_FAULTS = [{"tarnish": 1}, {"card_blue_loss": 0.03}]


def image_of(copper_pct, seed=0, **faults):
    return cut_face(np.random.default_rng([seed, int(100 * copper_pct)]), copper_pct, **faults)


def face(copper_pct, seed=0, **faults):
    return measure(image_of(copper_pct, seed, **faults), CABINET)


def checked_face(copper_pct, seed=0, piece_pct=PIECE_PCT, **faults):
    piece = face(piece_pct, seed + 1, **faults)
    return attach(face(copper_pct, seed, **faults), piece, piece_pct)


def examples_of(faces):
    return [Example(str(c), str(c), [each], c) for c, each in zip(CONTENTS, faces, strict=True)]


def width(amount):
    low, high = amount.interval
    return high - low


@pytest.fixture(scope="module")
def model():
    return train(ESTIMATOR, examples_of(map(face, CONTENTS)), Method(setup=CABINET)).model


@pytest.mark.parametrize("fault", UNSEEN_FAULTS)
def test_the_piece_corrects_tarnish_and_an_aged_card(model, fault):
    finding = model.judge(face(PIECE_PCT, **fault), PIECE_PCT)
    assert finding.state == CabinetState.CORRECTED
    assert abs(finding.reading_pct - PIECE_PCT) > 2
    assert model.estimate([checked_face(73, **fault)]).value == pytest.approx(73, abs=1)


def test_the_interval_allows_for_the_correction_and_keeps_its_word(model):
    contents = np.linspace(72, 98, 40).tolist()
    amounts = [
        model.estimate([checked_face(content, 2 * seed, card_blue_loss=0.03)])
        for seed, content in enumerate(contents)
    ]
    inside = [a.interval[0] <= c <= a.interval[1] for a, c in zip(amounts, contents, strict=True)]
    assert np.mean(inside) >= 0.85
    assert min(map(width, amounts)) > 1.4 * 2 * model.spread.factor


def test_a_sound_cabinet_is_fine_and_loses_nothing(model):
    assert model.judge(face(PIECE_PCT, seed=1), PIECE_PCT).state == CabinetState.FINE
    assert model.estimate([checked_face(90)]) == model.estimate([face(90)])


def test_a_shift_too_large_to_correct_refuses_the_faces_after_it(model):
    finding = model.judge(face(PIECE_PCT, card_blue_loss=0.12), PIECE_PCT)
    assert finding.state == CabinetState.OUT_OF_ORDER
    with pytest.raises(Refusal, match=r"reference piece failed.*too far to correct"):
        model.estimate([checked_face(90, card_blue_loss=0.12)])


def test_a_piece_beyond_the_models_range_corrects_nothing(model):
    assert model.judge(face(58), 58).state == CabinetState.UNJUDGED
    assert model.estimate([checked_face(90, piece_pct=58)]) == model.estimate([face(90)])


@pytest.mark.parametrize("unchecked", [0, 12])
@pytest.mark.parametrize("piece_pct", [PIECE_PCT, 100.0])
def test_training_sees_through_a_card_that_ages_meanwhile(unchecked, piece_pct):
    order = np.random.default_rng(0).permutation(len(CONTENTS))
    faces = []
    for turn, content in zip(order, CONTENTS, strict=True):
        if turn < unchecked:
            faces.append(face(content))
        else:
            faces.append(checked_face(content, turn, piece_pct, card_blue_loss=0.0015 * turn))
    model = ESTIMATOR.fit(examples_of(faces), Method(setup=CABINET))
    for content in (74, 86, 96):
        later = checked_face(content, 50, piece_pct, card_blue_loss=0.04)
        assert model.estimate([later]).value == pytest.approx(content, abs=1)


def test_training_leaves_out_the_faces_after_a_failed_check():
    faces = [checked_face(content) for content in CONTENTS]
    wrong_piece = face(PIECE_PCT, tarnish=4)
    faces[5] = attach(faces[5], wrong_piece, PIECE_PCT)
    assert len(ESTIMATOR.fit(examples_of(faces), Method(setup=CABINET)).tints) == len(faces) - 1


def test_the_published_recipe_is_corrected_too():
    paper = ESTIMATOR.fit(examples_of(map(face, CONTENTS)), Method("paper", CABINET))
    reddened = checked_face(90, lamp=(1.03, 1, 0.98))
    assert paper.estimate([reddened]).value == pytest.approx(90, abs=1)


def with_corner_of_card_covered(image):
    image[CARD.y : CARD.y + 20, CARD.x : CARD.x + 20] = (140, 130, 120)
    return image


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda image: bad_days.hazy(image, 0.7, 100), "haze"),
        (lambda image: bad_days.hazy(image, 0.92, 150), "haze"),
        (lambda image: bad_days.lit(image, 1.36), "overexposed"),
        (with_corner_of_card_covered, "part of the grey card"),
    ],
)
def test_what_a_photo_shows_is_refused_with_its_cause(model, spoil, reason):
    with pytest.raises(Refusal, match=reason):
        model.estimate([measure(spoil(image_of(93)), CABINET)])


@pytest.mark.parametrize(
    "spoil", [lambda image: bad_days.lit(image, 0.5), lambda image: bad_days.compressed(image, 75)]
)
def test_a_dim_or_compressed_photo_is_read_with_a_wider_interval(model, spoil):
    amount = model.estimate([measure(spoil(image_of(93)), CABINET)])
    low, high = amount.interval
    assert low < 93 < high
    assert width(amount) > 1.5 * width(model.estimate([face(93)]))


def test_simulated_brass_turns_golden_again_as_beta_appears():
    red, green, _blue = np.array([metal_srgb(pct) for pct in (57, 60, 63, 64, 70)]).T
    assert np.sign(np.diff(red / green)).tolist() == [-1, -1, -1, 1]
