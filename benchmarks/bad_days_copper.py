"""Copper on bad days: how often a spoilt face is given as good and is wrong.

Every face is read by a model that learnt from other samples, on clean photos. With the reference,
the piece is photographed on the same bad day. It is a face of another sample.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from benchmarks.data_sets import CABINET, CUT_FACES
from benchmarks.disturbances import MILD, SPOILT, UNTUNED, Disturbance, Outcome, Outcomes
from benchmarks.timing import report
from estimators.copper.estimator import ESTIMATOR
from estimators.copper.features import CopperFeatures
from estimators.copper.quantity import COPPER
from estimators.copper.reference import attach
from estimators.errors import Refusal
from estimators.files.images import read_image
from estimators.files.labels import LabelsFile
from estimators.imaging.camera import Box, Setup
from estimators.learning.models import AmountModel, Example, Method, Model
from estimators.learning.regression import splits
from estimators.learning.training import train
from estimators.simulation import bad_days, faces
from estimators.validation.folds import grouped_folds
from estimators.values.arrays import Image
from estimators.values.results import Amount

SIMULATED_FACES = 64


class Photo(NamedTuple):
    sample: str
    image: Image
    truth: float
    has_defect: bool = False


@dataclass(frozen=True)
class FaceSet:
    name: str
    photos: Sequence[Photo]
    method: Method
    folds: int


class Day(NamedTuple):
    """What happens to the faces' photos, and to the piece's."""

    face: Disturbance
    piece: Disturbance


def run(data: Path, scratch: Path) -> None:
    for face_set in face_sets(data):
        score(face_set, MILD | SPOILT | UNTUNED)


def face_sets(data: Path) -> Iterator[FaceSet]:
    yield FaceSet(CUT_FACES, _read(data / CUT_FACES, COPPER.column), Method(setup=CABINET), 2)
    own_cabinet = Method(setup=Setup(roi=faces.FACE, card=faces.CARD))
    yield FaceSet("Beltlab's simulator", _simulate(), own_cabinet, 2)
    strips = "real/ph_strips_blue"
    yield FaceSet(strips, _read(data / strips, "ph"), Method(target="ph"), 12)


def _read(folder: Path, column: str) -> list[Photo]:
    labels = LabelsFile(folder / "labels.csv")
    photos = []
    defects = labels.texts("defect") or [""] * len(labels.photos)
    for photo, truth, defect in zip(labels.photos, labels.amounts(column), defects, strict=True):
        if truth is not None:
            photos.append(Photo(photo.sample, read_image(photo.path), truth, bool(defect)))
    return photos


def _simulate() -> list[Photo]:
    rng = np.random.default_rng(0)
    photos = []
    for number in range(SIMULATED_FACES):
        copper_pct = rng.uniform(71, 99)
        defect = str(rng.choice(faces.DEFECTS)) if rng.random() < 0.25 else None
        red, green, blue = rng.normal(1, 0.02) * rng.normal(1, 0.005, 3)
        image = faces.cut_face(rng, copper_pct, defect, (red, green, blue))
        photos.append(Photo(str(number), image, copper_pct, defect is not None))
    return photos


def _own_days(setup: Setup) -> dict[str, Day]:
    """List what happens only to faces and cards."""

    def on_face(gains: Sequence[float]) -> Disturbance:
        return lambda image, rng: _tinted(image, setup.roi, gains)

    def on_card(gains: Sequence[float]) -> Disturbance:
        return lambda image, rng: _tinted(image, setup.card, gains)

    def with_glare(image: Image, rng: np.random.Generator) -> Image:
        return _with_glare(image, setup, rng)

    tarnish = on_face(faces.TARNISH_GAINS.tolist())
    shared: dict[str, Disturbance] = {
        "even tarnish": tarnish,
        "heavy tarnish": on_face((faces.TARNISH_GAINS**3).tolist()),
        "lamp at 135 %": lambda image, rng: bad_days.lit(image, 1.35),
        "thin haze": lambda image, rng: bad_days.hazy(image, 0.92, 150),
    }
    if setup.card:
        shared["card 3 % less blue"] = on_card((1, 1, 0.97))
        shared["card 1 % less blue"] = on_card((1, 1, 0.99))
        shared["card 5 % darker"] = on_card((0.95, 0.95, 0.95))
    days = {name: Day(disturbance, disturbance) for name, disturbance in shared.items()}
    clean = MILD["clean"]
    days["glare"] = Day(with_glare, clean)
    days["tarnish on the faces alone"] = Day(tarnish, clean)
    days["tarnish on the piece alone"] = Day(clean, tarnish)
    return days


def _tinted(image: Image, box: Box | None, gains: Sequence[float]) -> Image:
    where = box.slices if box else np.s_[:, :]
    red, green, blue = gains
    tinted = image.copy()
    tinted[where] = bad_days.lit(image[where], (red, green, blue))
    return tinted


def _with_glare(image: Image, setup: Setup, rng: np.random.Generator) -> Image:
    """Add the lamp's soft, white reflection to about a third of the face."""
    spoilt = image.copy()
    region = setup.region(spoilt)
    height, width = region.shape[:2]
    rows, columns = np.mgrid[:height, :width]
    row, column = rng.uniform(0.2, 0.8, 2)
    squared_distances = (rows / height - row) ** 2 + (columns / width - column) ** 2
    glare = (120 * np.exp(-squared_distances / 0.035)).astype(np.uint8)
    region[:] = cv2.add(region, np.dstack([glare] * 3))
    return spoilt


class _Score:
    """The outcomes of one set, with or without the reference."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._outcomes = Outcomes(name)
        self._all: dict[tuple[str, int], Outcome] = {}

    def add(self, day: str, row: int, outcome: Outcome) -> None:
        self._outcomes.add(day, outcome)
        self._all[day, row] = outcome

    def report(self, own_days: Mapping[str, Day]) -> None:
        self._outcomes.report()
        groups = {"bad days": SPOILT, "not tuned on": UNTUNED, "copper's own days": own_days}
        for group, days in groups.items():
            counts = Counter[Outcome]()
            newly_wrong = 0
            for (day, row), outcome in self._all.items():
                if day in days:
                    counts[outcome] += 1
                    was_right = self._all["clean", row] == Outcome.RIGHT
                    newly_wrong += was_right and outcome == Outcome.WRONG
            frames = counts.total()
            if frames:
                report(
                    f"{self._name}, {group}",
                    f"{counts[Outcome.WRONG] / frames:.1%} good and wrong; "
                    f"{newly_wrong / frames:.1%} although the clean frame was right; "
                    f"{counts[Outcome.REFUSED] / frames:.1%} refused",
                )


def score(face_set: FaceSet, disturbances: Mapping[str, Disturbance]) -> None:
    setup = face_set.method.setup
    own_days = _own_days(setup)
    days = {name: Day(each, each) for name, each in disturbances.items()} | own_days
    alone = _Score(face_set.name)
    checked = _Score(f"{face_set.name} with the reference")
    rng = np.random.default_rng(0)
    groups = [photo.sample for photo in face_set.photos]
    for learn_rows, test_rows in splits(grouped_folds(groups, face_set.folds, 0)):
        learnt = [face_set.photos[row] for row in learn_rows]
        model = _train(learnt, face_set.method)
        if model.spread is None:
            report(face_set.name, f"{len(test_rows)} photos left out: their model has no interval")
            continue
        tested = {int(row): face_set.photos[row] for row in test_rows}
        for name, day in days.items():
            for row, photo in tested.items():
                piece = _piece_for(row, tested, learnt)
                face = _measure(day.face(photo.image, rng), setup)
                alone.add(name, row, _outcome(model, face, photo.truth))
                piece_face = _measure(day.piece(piece.image, rng), setup)
                corrected = attach(face, piece_face, piece.truth) if face and piece_face else None
                checked.add(name, row, _outcome(model, corrected, photo.truth))
    alone.report(own_days)
    checked.report(own_days)


def _piece_for(row: int, tested: Mapping[int, Photo], learnt: Sequence[Photo]) -> Photo:
    """Take another sample's sound face. Each gets its turn, so that no lucky one decides."""
    sample = tested[row].sample
    sound = [photo for photo in tested.values() if photo.sample != sample and not photo.has_defect]
    # The strips are so few that a fold holds one sample, and the piece must be a learnt one.
    sound = sound or list(learnt)
    return sound[row % len(sound)]


def _train(photos: Sequence[Photo], method: Method) -> AmountModel:
    examples = []
    for photo in photos:
        with suppress(Refusal):
            face = COPPER.measure(photo.image, method.setup)
            ESTIMATOR.check_frame(face, method)
            examples.append(Example(photo.sample, photo.sample, [face], photo.truth))
    model = train(ESTIMATOR, examples, method).model
    assert isinstance(model, AmountModel)
    return model


def _measure(image: Image, setup: Setup) -> CopperFeatures | None:
    try:
        face = COPPER.measure(image, setup)
    except Refusal:
        return None
    assert isinstance(face, CopperFeatures)
    return face


def _outcome(model: Model, face: CopperFeatures | None, truth: float) -> Outcome:
    if face is None:
        return Outcome.REFUSED
    try:
        amount = model.estimate([face])
    except Refusal:
        return Outcome.REFUSED
    assert isinstance(amount, Amount)
    assert amount.interval
    low, high = amount.interval
    return Outcome.RIGHT if low <= truth <= high else Outcome.WRONG
