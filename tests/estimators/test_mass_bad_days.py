from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
from msgspec import structs

from estimators.errors import BadInput, Refusal
from estimators.files import compressed_features, modelfile
from estimators.files.compressed_features import compress
from estimators.files.packing import pack
from estimators.imaging.camera import Setup
from estimators.imaging.measuring import check_features
from estimators.learning.models import Example, Method
from estimators.learning.request import TrainingRequest
from estimators.learning.training import train
from estimators.mass import paper, sketch
from estimators.mass.estimator import ESTIMATOR, measure
from estimators.mass.quantity import MASS
from estimators.simulation import bad_days
from estimators.simulation.film import WHITE, film_frame
from tests.pictures import film, rubble

UNSEEN = range(100, 130)


def example(name, image, mass_g):
    return Example(str(name), str(name), [measure(image, Setup())], mass_g)


@pytest.fixture(scope="module")
def examples():
    return [example(seed, film(seed).image, film(seed).mass_g) for seed in range(50)]


@pytest.fixture(scope="module")
def model(examples):
    return train(ESTIMATOR, examples, Method()).model


def estimate(model, image):
    """Leave out the gate, so that it is the model which withstands or refuses."""
    return model.estimate([measure(image, model.method.setup)])


def without_sketch(example):
    return replace(example, frames=[structs.replace(example.frames[0], sketch=None)])


def assert_mostly_right(model, frames):
    """Of the frames that are answered, the total is near the truth and the intervals hold."""
    answered = []
    for frame in frames:
        try:
            answered.append((estimate(model, frame.image), frame.mass_g))
        except Refusal:
            continue
    misses = [not each.interval[0] <= mass_g <= each.interval[1] for each, mass_g in answered]
    total_g = sum(each.value for each, _ in answered)
    assert len(answered) >= 0.7 * len(frames)
    assert np.mean(misses) <= 0.2
    assert total_g == pytest.approx(sum(mass_g for _, mass_g in answered), rel=0.12)


@pytest.mark.parametrize(
    "spoil",
    [
        pytest.param(lambda image: bad_days.hazy(image, 0.7, 100), id="dirty window"),
        pytest.param(lambda image: bad_days.lit(image, 0.5), id="dim lamp"),
        pytest.param(lambda image: bad_days.lit(image, 1.25), id="bright lamp"),
        pytest.param(lambda image: bad_days.compressed(image, 75), id="compressed"),
        pytest.param(
            lambda image: bad_days.with_noise(image, np.random.default_rng(0), 3), id="noisy"
        ),
    ],
)
def test_film_is_weighed_on_a_bad_day(model, spoil):
    frames = [replace(film(seed), image=spoil(film(seed).image)) for seed in UNSEEN]
    assert_mostly_right(model, frames)


@pytest.mark.parametrize("change", [{"rubber": 0.08}, {"plastics": [WHITE]}])
def test_film_is_weighed_on_a_new_belt_and_in_one_colour(model, change):
    rng = np.random.default_rng(3)
    assert_mostly_right(model, [film_frame(rng, (150, 200), 2 + n % 11, **change) for n in UNSEEN])


@pytest.mark.parametrize("gain", [0.5, 0.7, 1.1])
def test_a_gain_is_undone_from_the_features_alone(gain):
    image = film(108).image
    usual = sketch.sketch_of(image).sums_without(1)
    undone = sketch.sketch_of(bad_days.hazy(image, gain, 40)).sums_without(gain)
    middle = (sketch.ANY_CONTRAST, slice(2, 5))
    assert undone[middle][:, sketch.AREA] == pytest.approx(usual[middle][:, sketch.AREA], rel=0.1)
    assert undone[middle][:, sketch.CONTRAST] == pytest.approx(
        usual[middle][:, sketch.CONTRAST], rel=0.1
    )


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda image: bad_days.hazy(image, 0.2, 170), "clean the window"),
        (lambda image: bad_days.lit(image, 0.25), "check the lamp"),
        (lambda image: bad_days.lit(image, 2.5), "exposure"),
        (lambda image: np.full_like(image, 30), "neither material nor the belt"),
        (lambda image: np.random.default_rng(0).integers(0, 60, image.shape, np.uint8), "noisier"),
        (lambda image: np.random.default_rng(0).integers(0, 256, image.shape, np.uint8), "noisier"),
    ],
)
def test_what_cannot_be_undone_is_refused_with_its_cause(model, spoil, reason):
    with pytest.raises(Refusal, match=reason):
        estimate(model, spoil(film(108).image))


@pytest.mark.parametrize("lamp", [0.6, 1, 1.2])
def test_an_empty_belt_weighs_nothing_under_any_lamp(model, lamp):
    assert estimate(model, bad_days.lit(film(500, pieces=0).image, lamp)).value == 0


def test_a_load_deeper_than_any_learnt_is_refused_because_the_belt_is_covered():
    depths_mm = [1, 2, 3, 4, 5, 6]
    thin = [example(mm, rubble(mm, side=192, depth_mm=mm).image, 3000.0 * mm) for mm in depths_mm]
    with pytest.raises(Refusal, match="belt is covered"):
        estimate(ESTIMATOR.fit(thin, Method()), rubble(9, side=192, depth_mm=25).image)


def test_a_model_of_varied_scenes_does_not_take_a_plain_surface_for_an_empty_belt():
    rng = np.random.default_rng(0)
    frames = [film_frame(rng, (150, 200), 8, rubber) for rubber in np.geomspace(0.08, 0.8, 12)]
    varied = [example(n, frame.image, frame.mass_g) for n, frame in enumerate(frames)]
    plain = bad_days.with_noise(np.full((150, 200, 3), 90, np.uint8), rng, 2)
    with pytest.raises(Refusal, match="neither material nor the belt"):
        estimate(ESTIMATOR.fit(varied, Method()), plain)


def test_the_papers_recipe_refuses_the_light_that_it_cannot_undo(examples):
    published = ESTIMATOR.fit(examples[:15], Method("paper"))
    with pytest.raises(Refusal, match="clean the window"):
        estimate(published, bad_days.hazy(film(108).image, 0.7, 100))


def test_the_papers_support_vectors_learn_the_same_in_any_unit():
    x = np.random.default_rng(0).normal(size=(40, 2))
    in_kg = paper.MODELS["SVM2"](x, x[:, 0]).predict(x)
    assert paper.MODELS["SVM2"](x, 1000 * x[:, 0]).predict(x) == pytest.approx(1000 * in_kg, abs=5)


def test_a_frame_without_a_sketch_is_still_weighed(model):
    frames = [without_sketch(example(seed, film(seed).image, 0)).frames[0] for seed in UNSEEN]
    total_g = sum(film(seed).mass_g for seed in UNSEEN)
    assert model.estimate(frames, [1] * len(frames)).value == pytest.approx(total_g, rel=0.1)


@pytest.mark.parametrize(("sketched", "withstands"), [(0, False), (3, False), (20, True)])
def test_older_frames_are_learnt_from_beside_newer_ones(examples, sketched, withstands):
    mixed = examples[:sketched] + [without_sketch(each) for each in examples[sketched:]]
    learnt = ESTIMATOR.fit(mixed, Method())
    (loaded,) = modelfile.loads(MASS, modelfile.dumps(MASS, [learnt]))
    assert (loaded.keen is not None) == withstands
    assert estimate(loaded, film(108).image).value == pytest.approx(film(108).mass_g, rel=0.3)


def test_a_sketch_alone_gives_the_same_answer_as_all_the_features(model):
    image = film(108).image
    sketching = structs.replace(model, keen=structs.replace(model.keen, error_ratio=1.0))
    quick = sketching.estimate([measure(image, Setup(sketch_only=True))])
    assert quick == sketching.estimate([measure(image, Setup())])


def test_a_sketch_alone_can_be_stored_but_is_not_taken_from_an_agent():
    quick = measure(film(108).image, Setup(sketch_only=True))
    stored = MASS.unpack(compress(quick))
    assert type(stored) is type(quick)
    assert stored.image_quality == quick.image_quality
    assert np.array_equal(stored.sketch.sums, quick.sketch.sums)
    with pytest.raises(BadInput):
        check_features("mass", compress(quick))


@pytest.mark.parametrize("sketch_only", [True, False])
def test_stored_features_are_inflated_once_and_keep_their_type(monkeypatch, sketch_only):
    features = measure(film(108).image, Setup(sketch_only=sketch_only))
    decompress = Mock(wraps=compressed_features.decompress)
    monkeypatch.setattr(compressed_features, "decompress", decompress)

    stored = MASS.unpack(compress(features))

    assert decompress.call_count == 1
    assert type(stored) is type(features)
    np.testing.assert_equal(structs.asdict(stored.sketch), structs.asdict(features.sketch))


def test_training_from_an_earlier_models_set_up_measures_everything():
    request = TrainingRequest("mass", no_pretrained=True)
    assert not request.method(Setup(sketch_only=True)).setup.sketch_only


def test_features_stay_small_and_a_damaged_sketch_is_turned_away(examples):
    frame = examples[0].frames[0]
    damaged = structs.replace(frame.sketch, sums=np.zeros(3))
    check_features("mass", pack(frame))
    assert len(pack(frame)) < 3000
    with pytest.raises(BadInput):
        check_features("mass", pack(structs.replace(frame, sketch=damaged)))


@pytest.mark.parametrize("shape", [(4, 4), (4, 900), (900, 4), (9, 30000)])
def test_any_region_has_a_sound_sketch(shape):
    image = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    assert sketch.sketch_of(image).is_sound()


@pytest.mark.parametrize("axes", [(0, 1, 2), (1, 0, 2)], ids=["rows", "columns"])
def test_a_lamp_that_flickers_strongly_is_refused_with_its_cause(model, axes):
    image = bad_days.banded(film(110).image.transpose(axes), 0.3, 5).transpose(axes)
    with pytest.raises(Refusal, match="light lies in bands"):
        estimate(model, np.ascontiguousarray(image))


def test_banding_tells_daylight_and_flicker_from_the_load():
    image = film(108).image
    sunlit = bad_days.sunlit(image, np.random.default_rng(0), 1.6)
    assert sketch.sketch_of(image).banding < 0.03
    assert sketch.sketch_of(bad_days.shaded(image, 0.6)).banding < 0.03
    assert sketch.sketch_of(sunlit).banding > 0.08
    assert sketch.sketch_of(bad_days.banded(image, 0.2, 5)).banding > 0.08
