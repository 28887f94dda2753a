import cv2
import numpy as np
import pytest

from estimators.errors import Refusal
from estimators.imaging.camera import Setup
from estimators.learning.models import Example, Method
from estimators.particles import paper
from estimators.particles.estimator import fit, measure
from estimators.particles.network import MultitaskNet
from estimators.particles.training import score, train_particles
from estimators.simulation.singles import MM_PER_PX
from tests.pictures import single
from tests.stopping import StopAtCall, Stopped


def example(seed):
    stone = single(seed)
    return Example(
        sample=str(seed),
        group=str(seed),
        frames=[measure(stone.image, Setup(MM_PER_PX))],
        truth=stone.mass_g,
        retained_on_mm=stone.retained_on_mm,
    )


def examples(seeds):
    return [example(seed) for seed in seeds]


def estimates_of(model, tested):
    return model.estimate_each([stone.frames[0] for stone in tested])


@pytest.fixture(scope="module")
def model():
    return train_particles(examples(range(150)), Method()).model


def test_the_default_recipe_classes_and_weighs_unseen_stones(model):
    tested = examples(range(150, 220))
    estimates = estimates_of(model, tested)
    ratios = [
        estimate.value / stone.amount for estimate, stone in zip(estimates, tested, strict=True)
    ]
    assert score(tested, estimates, 0).accuracy > 0.65
    assert np.abs(np.log(ratios)).mean() < 0.25


def test_a_photo_at_twice_the_resolution_gives_the_same_stone(model):
    image = max(map(single, range(150, 160)), key=lambda stone: stone.mass_g).image
    plain = model.estimate([measure(image, Setup())])
    finer = model.estimate([measure(cv2.resize(image, None, fx=2, fy=2), Setup(MM_PER_PX / 2))])
    assert finer.value == pytest.approx(plain.value, rel=0.1)
    assert finer.retained_on_mm == plain.retained_on_mm


@pytest.mark.parametrize(("level", "reason"), [(0, "no particle"), (90, "on black")])
def test_what_is_no_cut_out_is_refused(level, reason):
    with pytest.raises(Refusal, match=reason):
        measure(np.full((50, 50, 3), level, np.uint8), Setup())


def test_the_published_network_has_its_size():
    weight_count = sum(weights.numel() for weights in MultitaskNet(9).parameters())
    assert weight_count == pytest.approx(505_400, abs=100)


def test_augmentation_gives_ten_repeatable_versions_within_five_percent_of_the_mass():
    image = single(1).image
    versions = [
        paper.augmented(image, 10.0, variant, [0, 1]) for variant in range(len(paper.VARIANTS))
    ]
    assert len(versions) == 10
    assert len({picture.tobytes() for picture, _ in versions}) == 10
    assert versions[0] == (image, 10)
    assert all((0 < abs(mass_g - 10) <= 0.5 for _, mass_g in versions[1:]))
    assert paper.augmented(image, 10.0, 7, [0, 1])[1] == versions[7][1]


def test_a_stone_that_is_rotated_twice_also_lies_the_other_way_round():
    rng = np.random.default_rng(0)
    once = np.array([paper.degrees_of(paper.Rotation.ONCE, rng) for _ in range(200)]) % 360
    twice = np.array([paper.degrees_of(paper.Rotation.TWICE, rng) for _ in range(200)]) % 360
    assert np.all(once > 180)
    assert 0.4 < np.mean(twice < 180) < 0.6


@pytest.mark.slow
def test_the_published_network_learns(monkeypatch):
    monkeypatch.setattr(paper, "MAX_EPOCHS", 25)
    model = fit(examples(range(150)), Method("paper"))
    tested = examples(range(150, 220))
    figures = score(tested, estimates_of(model, tested), 0)
    assert figures.accuracy > 0.3
    assert figures.rmse < 0.7 * np.std([stone.amount for stone in tested])


@pytest.mark.slow
def test_the_grid_search_tries_each_setting_and_keeps_the_best(monkeypatch):
    monkeypatch.setattr(paper, "MAX_EPOCHS", 3)
    monkeypatch.setattr(paper, "GRID", [paper.GRID[0], paper.GRID[-1]])
    model = fit(examples(range(10)), Method("paper", grid_search=True))
    assert [row[:3] for row in model.reader.search] == [(1e-5, 0.1, False), (1e-3, 0.2, True)]


def test_the_best_settings_have_the_lowest_sum_of_ranks():
    scores = {
        paper.Settings(rate=1): paper.SettingsScore(accuracy=0.8, rmse_g=14),
        paper.Settings(rate=2): paper.SettingsScore(accuracy=0.9, rmse_g=12),
        paper.Settings(rate=3): paper.SettingsScore(accuracy=0.7, rmse_g=11),
    }
    assert paper.best_of(scores) == paper.Settings(rate=2)


def test_the_published_network_can_be_stopped_within_an_epoch():
    progress = StopAtCall(2)
    with pytest.raises(Stopped):
        fit(examples(range(30)), Method("paper"), progress)
    assert progress.lines == []
