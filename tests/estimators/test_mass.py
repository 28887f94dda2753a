import cv2
import mahotas
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from estimators.errors import BadInput, Refusal
from estimators.files import modelfile
from estimators.imaging.camera import Setup
from estimators.learning.models import Example, Method
from estimators.learning.training import train
from estimators.mass.estimator import ESTIMATOR, measure
from estimators.mass.flow import passage
from estimators.mass.haralick import haralick
from estimators.mass.paper import MODELS, paper_features
from estimators.mass.quantity import MASS
from estimators.quantities import QUANTITIES
from tests.pictures import film


def example(seed):
    return Example(str(seed), str(seed), [measure(film(seed).image, Setup())], film(seed).mass_g)


@pytest.fixture(scope="module")
def model():
    return train(ESTIMATOR, [example(seed) for seed in range(60)], Method()).model


def estimate(model, image):
    return model.estimate([MASS.measure(image, model.method.setup)])


@given(st.integers(0, 99), st.integers(3, 140), st.integers(3, 40), st.integers(4, 256))
def test_haralick_features_equal_those_of_mahotas(seed, rows, columns, levels):
    grey = np.random.default_rng(seed).integers(0, levels, (rows, columns), np.uint8)
    expected = mahotas.features.haralick(grey, return_mean=True)
    np.testing.assert_allclose(haralick(grey), expected, rtol=1e-6, atol=1e-7)


def test_area_and_moments_are_those_of_the_papers_table():
    grey = cv2.cvtColor(film(1).image, cv2.COLOR_RGB2GRAY)
    values = grey.ravel().astype(float)
    moments = [values.mean(), values.std(), stats.skew(values), stats.kurtosis(values) + 3]
    assert paper_features(grey)[:5] == pytest.approx([(values >= 40).sum(), *moments])


def test_a_flat_image_has_finite_features():
    assert np.isfinite(paper_features(np.full((9, 9), 30, np.uint8))).all()


@pytest.mark.parametrize("name", MODELS)
def test_each_of_the_papers_models_learns_a_trend(name):
    x = np.random.default_rng(0).normal(size=(80, 2))
    assert np.corrcoef(MODELS[name](x[:60], x[:60, 0]).predict(x[60:]), x[60:, 0])[0, 1] > 0.8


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
    assert train(ESTIMATOR, few, Method()).model.estimate(few[0].frames).interval is None
    with pytest.raises(BadInput, match="Only 3 independent samples"):
        train(ESTIMATOR, few[:3], Method())


def test_masses_unrelated_to_the_images_do_not_pass():
    masses = np.random.default_rng(1).uniform(5, 50, 30).tolist()
    noise = [Example(str(s), str(s), example(s).frames, mass) for s, mass in enumerate(masses)]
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
    empty, pieces = film(500, pieces=0).image, film(3, pieces=12).image[:, :100]
    once, twice = np.hstack([pieces, empty[:, 100:]]), np.hstack([pieces, pieces[::-1, ::-1]])
    assert estimate(model, twice).value == pytest.approx(2 * estimate(model, once).value, rel=0.12)


@pytest.mark.parametrize("every_s", [0.25, 0.5, 2])
def test_the_same_belt_weighs_the_same_at_any_frame_rate(every_s):
    times = np.arange(every_s / 2, 60, every_s)
    passed = passage(times, np.full(len(times), 2.0), np.ones(len(times)), 60)
    assert (passed.weights.sum(), passed.running_s) == pytest.approx((120, 60))


def test_an_outage_and_a_stopped_belt_add_nothing():
    times = np.r_[0.5:20, 40.5:60]
    passed = passage(times, np.where(times < 10, 0, 1.0), np.ones(40), 60)
    assert (passed.weights.sum(), passed.running_s) == pytest.approx((30, 40))


@given(st.lists(st.floats(0, 100), min_size=2, max_size=30))
def test_frames_never_stand_for_more_than_the_period(times):
    passed = passage(np.sort(times), np.ones(len(times)), np.ones(len(times)), 100)
    assert passed.weights.min() >= 0 and passed.running_s <= 100 + 1e-9


def test_a_photo_a_day_stands_for_no_belt():
    assert passage(86400.0 * np.arange(14), np.ones(14), np.ones(14), 13 * 86400).running_s == 0
