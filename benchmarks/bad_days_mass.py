"""Mass on bad days: how many answers are good and wrong, and how many are refused."""

from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from benchmarks.disturbances import MILD, SPOILT, UNTUNED, Outcome, Outcomes, report_counts
from estimators.errors import Refusal
from estimators.files.images import read_image
from estimators.files.labels import LabelsFile
from estimators.imaging.camera import Setup
from estimators.learning.models import Example, Method, Model
from estimators.learning.training import train
from estimators.mass.quantity import MASS
from estimators.simulation.film import PLASTICS, WHITE, film_frame
from estimators.validation.folds import grouped_folds
from estimators.values.arrays import Image
from estimators.values.results import Amount

FOLDS = 3
SCORED_EVERY = 2
"""Only the odd rows are scored. Thresholds were chosen on even ones, and on other film."""
FILM_SHAPE_PX = (300, 400)
FILM_FRAMES = 90
FRAMES_A_CASE = 12


class Weighed(NamedTuple):
    sample: str
    image: Image
    mass_g: float


def run(data: Path, scratch: Path) -> None:
    rng = np.random.default_rng(31)
    shrimp = _photos(data / "real/shrimp")
    food = _photos(data / "real/food")
    _report_other_images("shrimp", _report_bad_days("shrimp", shrimp), shrimp, food)
    _report_other_images("food", _report_bad_days("food", food), food, shrimp)
    for name, rubber in (("film on a dark belt", 0.12), ("film on a light belt", 0.6)):
        film = [_film(rng, int(rng.integers(1, 18)), rubber) for _ in range(FILM_FRAMES)]
        model = _report_bad_days(name, film)
        _report_other_images(name, model, film, food)
        _report_other_loads(name, model, rubber, rng)


def _photos(folder: Path) -> list[Weighed]:
    labels = LabelsFile(folder / "labels.csv")
    photos = []
    for photo, mass_g in zip(labels.photos, labels.amounts("mass_g"), strict=True):
        if mass_g is not None:
            photos.append(Weighed(photo.sample, read_image(photo.path), mass_g))
    return photos


def _film(rng: Generator, pieces: int, rubber: float, is_white: bool = False) -> Weighed:
    plastics = [WHITE] if is_white else PLASTICS
    frame = film_frame(rng, FILM_SHAPE_PX, pieces, rubber, plastics=plastics)
    return Weighed(str(frame.mass_g), frame.image, frame.mass_g)


def _models(photos: list[Weighed]) -> Iterator[tuple[Model, list[Weighed]]]:
    """Yield each fold's model, and the photos to score it on. It learnt from none of them."""
    examples = []
    for photo in photos:
        features = MASS.measure(photo.image, Setup())
        examples.append(Example(photo.sample, photo.sample, [features], photo.mass_g))
    folds = grouped_folds([photo.sample for photo in photos], FOLDS, seed=100)
    for fold in range(FOLDS):
        learnt = [examples[row] for row in np.flatnonzero(folds != fold)]
        scored = [photos[row] for row in np.flatnonzero(folds == fold) if row % SCORED_EVERY]
        yield train(MASS.estimator, learnt, Method()).model, scored


def _outcome(model: Model, photo: Weighed) -> Outcome:
    try:
        amount = model.estimate([MASS.measure(photo.image, model.method.setup)])
    except Refusal:
        return Outcome.REFUSED
    assert isinstance(amount, Amount)
    assert amount.interval
    low, high = amount.interval
    return Outcome.RIGHT if low <= photo.mass_g <= high else Outcome.WRONG


def _report_bad_days(name: str, photos: list[Weighed]) -> Model:
    """Score every disturbance, and give the last fold's model."""
    rng = np.random.default_rng(0)
    outcomes = Outcomes(name)
    newly = Counter[Outcome]()
    for model, scored in _models(photos):
        for photo in scored:
            was_right = _outcome(model, photo) == Outcome.RIGHT
            for disturbance, spoil in (MILD | SPOILT | UNTUNED).items():
                outcome = _outcome(model, photo._replace(image=spoil(photo.image, rng)))
                outcomes.add(disturbance, outcome)
                if was_right and disturbance in SPOILT:
                    newly[outcome] += 1
    outcomes.report()
    report_counts(f"{name}, bad days, where the clean frame was right", newly)
    return model


def _report_other_images(name: str, model: Model, own: list[Weighed], other: list[Weighed]) -> None:
    """Show the model what has no mass at all, so that any answer is wrong."""
    rng = np.random.default_rng(0)
    shape = own[0].image.shape
    cases: dict[str, list[Image]] = {
        "another set's photos": [cv2.resize(each.image, shape[1::-1]) for each in other[1::8]],
        "flat images": [np.full(shape, grey, np.uint8) for grey in range(20, 250, 20)],
        "pure noise": [rng.integers(0, top, shape, np.uint8) for top in range(36, 257, 20)],
    }
    for case, images in cases.items():
        counts = Counter(_outcome(model, Weighed("", image, -1)) for image in images)
        report_counts(f"{name}, {case}", counts)


def _report_other_loads(name: str, model: Model, rubber: float, rng: Generator) -> None:
    cases: dict[str, Callable[[], Weighed]] = {
        "a new, darker belt": lambda: _film(rng, int(rng.integers(2, 16)), 0.6 * rubber),
        "all-white film": lambda: _film(rng, int(rng.integers(2, 16)), rubber, is_white=True),
        "a load five times as deep": lambda: _film(rng, 85, rubber),
    }
    for case, draw in cases.items():
        counts = Counter(_outcome(model, draw()) for _ in range(FRAMES_A_CASE))
        report_counts(f"{name}, {case}", counts)
