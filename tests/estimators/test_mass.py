import cv2
import numpy as np
import pytest

from estimators.errors import BadInput, Refusal
from estimators.files import modelfile
from estimators.imaging.camera import Setup
from estimators.learning.models import Example, Method
from estimators.learning.training import train
from estimators.mass import sketch
from estimators.mass.estimator import ESTIMATOR, measure
from estimators.mass.quantity import MASS
from estimators.quantities import QUANTITIES
from tests.pictures import film


def example(seed, mass_g=None):
    if mass_g is None:
        mass_g = film(seed).mass_g
    return Example(str(seed), str(seed), [measure(film(seed).image, Setup())], mass_g)


@pytest.fixture(scope="module")
def model():
    return train(ESTIMATOR, [example(seed) for seed in range(60)], Method()).model


def estimate(model, image):
    return model.estimate([MASS.measure(image, model.method.setup)])


def test_it_estimates_unseen_film_with_intervals_that_hold(model):
    truths = np.array([film(seed).mass_g for seed in range(100, 160)])
    results = [estimate(model, film(seed).image) for seed in range(100, 160)]
    errors = [result.value for result in results] - truths
    assert np.sqrt(np.mean(errors**2)) < 0.45 * truths.std()
    low, high = np.transpose([result.interval for result in results])
    assert np.mean((low <= truths) & (truths <= high)) >= 0.8


def test_an_empty_belt_weighs_nothing(model):
    assert estimate(model, film(500, pieces=0).image).value == 0


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda image: image // 20, "too dark"),
        (lambda image: cv2.GaussianBlur(image, (0, 0), 4), "out of focus"),
        (lambda image: cv2.resize(image, None, fx=2, fy=2), "another size"),
        (lambda image: np.where(image > 70, np.uint8([255, 0, 255]), image), "unlike any"),
        (lambda image: 255 - image, "darker or brighter"),
    ],
)
def test_an_image_unlike_the_training_is_refused(model, spoil, reason):
    with pytest.raises(Refusal, match=reason):
        estimate(model, spoil(film(108).image))


def test_belt_frames_add_up_and_bench_frames_average(model):
    frames = [measure(film(seed).image, Setup()) for seed in (101, 102)]
    total = sum(model.estimate([frame]).value for frame in frames)
    assert model.estimate(frames, [1, 1]).value == pytest.approx(total)
    assert model.estimate(frames).value == pytest.approx(total / 2)


def test_too_few_samples_give_no_interval_and_fewer_no_model():
    few = [example(seed) for seed in range(6)]
    model = train(ESTIMATOR, few, Method()).model
    assert model.estimate(few[0].frames).interval is None
    with pytest.raises(BadInput, match="Only 3 independent samples"):
        train(ESTIMATOR, few[:3], Method())


def test_masses_unrelated_to_the_images_do_not_pass():
    masses = np.random.default_rng(1).uniform(5, 50, 30).tolist()
    noise = [example(seed, mass_g) for seed, mass_g in enumerate(masses)]
    assert not train(ESTIMATOR, noise, Method()).figures.passes


def test_a_model_file_gives_the_same_estimates_and_only_for_its_quantity(model):
    data = modelfile.dumps(QUANTITIES["mass"], [model])
    (loaded,) = modelfile.loads(QUANTITIES["mass"], data)
    image = film(101).image
    assert estimate(loaded, image).as_answer() == estimate(model, image).as_answer()
    with pytest.raises(BadInput, match="estimates mass, not copper"):
        modelfile.loads(QUANTITIES["copper"], data)
    with pytest.raises(BadInput, match="damaged"):
        modelfile.loads(QUANTITIES["mass"], data[:-9])


def test_twice_the_material_reads_twice_the_mass(model):
    empty_half = film(500, pieces=0).image[:, 100:]
    loaded_half = film(3, pieces=12).image[:, :100]
    once = estimate(model, np.hstack([loaded_half, empty_half]))
    twice = estimate(model, np.hstack([loaded_half, loaded_half[::-1, ::-1]]))
    assert twice.value == pytest.approx(2 * once.value, rel=0.12)


@pytest.mark.parametrize("seed", range(4))
def test_a_sketch_counts_the_areas_that_eroding_pixel_by_pixel_leaves(seed):
    rungs = np.zeros((90, 130), np.uint8)
    rng = np.random.default_rng(seed)
    for x, y, radius_px, rung in rng.integers(1, (130, 90, 45, 16), (6, 4)).tolist():
        cv2.circle(rungs, (x, y), radius_px, rung, cv2.FILLED)

    counts = sketch._counts_by_depth(rungs)

    for depth_px in range(sketch.DEPTHS_PX[-1] + 1):
        if depth_px in sketch.DEPTHS_PX:
            expected = np.bincount(rungs.ravel(), minlength=sketch.RUNGS + 1)
            assert counts[1:, sketch.DEPTHS_PX.index(depth_px)].tolist() == expected[1:].tolist()
        rungs = cv2.erode(rungs, sketch.SQUARE if depth_px % 2 else sketch.CROSS)
