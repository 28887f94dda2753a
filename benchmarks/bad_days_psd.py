"""Particle size on bad days: how often a spoilt frame gets a wrong curve that reads as good.

A calibrated curve is wrong if its interval misses the lab's result on the sieve that is nearest to
50 % passing. Real photos have neither lab nor interval. There the curve is wrong if it lies more
than `REAL_TOLERANCE_POINTS` off the clean photo's, at that photo's D50.
"""

import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.curves import read_samples
from benchmarks.disturbances import MILD, SPOILT, UNTUNED, Outcome, Outcomes
from benchmarks.outlines import FINE_SIEVES_MM, curve_of
from benchmarks.timing import report
from estimators.errors import Refusal
from estimators.files.images import read_image
from estimators.files.labels import LabelsFile
from estimators.imaging.camera import Setup
from estimators.learning.models import Method, Model
from estimators.learning.training import train
from estimators.psd.model import UNCALIBRATED
from estimators.psd.outlining.learning.public_sets import kept_for_scoring
from estimators.psd.quantity import PSD
from estimators.sieving.curve import Curve
from estimators.values.arrays import Image
from estimators.values.results import Grading

DISTURBANCES = MILD | SPOILT | UNTUNED
FRAMES_A_SET = 12
FOLDS = 6
REAL_TOLERANCE_POINTS = 7
"""About half the width of a calibrated interval in the middle of a curve."""
REAL_CAMERA = Setup(mm_per_px=1)


@dataclass(frozen=True)
class Case:
    """A clean frame, a model that has never seen it, and what makes an answer right."""

    path: Path
    setup: Setup
    model: Model
    is_right: Callable[[Grading], bool]

    def outcome(self, image: Image) -> Outcome:
        try:
            result = self.model.estimate([PSD.measure(image, self.setup)])
        except Refusal:
            return Outcome.REFUSED
        assert isinstance(result, Grading)
        return Outcome.RIGHT if self.is_right(result) else Outcome.WRONG


def run(data: Path, scratch: Path) -> None:
    for name in ("belt_samples", "belt_samples_rounded"):
        score(name, calibrated_cases(data / "simulated" / name))
    score("blasted_rock", real_cases(kept_for_scoring(data / "real/blasted_rock")))
    score("plant_ore", real_cases(kept_for_scoring(data / "real/plant_ore")))


def score(set_name: str, cases: Iterator[Case]) -> None:
    outcomes = Outcomes(set_name)
    spoilt_from_right = []
    for case in cases:
        image = read_image(case.path)
        by_disturbance = {}
        for name, disturb in DISTURBANCES.items():
            rng = np.random.default_rng(zlib.crc32(f"{case.path.name} {name}".encode()))
            by_disturbance[name] = case.outcome(disturb(image, rng))
            outcomes.add(name, by_disturbance[name])
        if by_disturbance["clean"] == Outcome.RIGHT:
            spoilt_from_right += [by_disturbance[name] for name in SPOILT]
    outcomes.report()
    wrong = spoilt_from_right.count(Outcome.WRONG) / len(spoilt_from_right)
    figure = f"{wrong:.1%} good and wrong; {len(spoilt_from_right)} frames"
    report(f"{set_name}, bad days of frames that were right when clean", figure)


def calibrated_cases(folder: Path) -> Iterator[Case]:
    """Give the first frame of some samples, each with a calibration on the other folds."""
    samples = read_samples(folder)
    photos = LabelsFile(folder / "labels.csv").photos
    scored = samples[:FRAMES_A_SET]
    for fold in range(FOLDS):
        left_out = {sample.sample: sample.curve for sample in scored[fold::FOLDS]}
        others = [sample for sample in samples if sample.sample not in left_out]
        model = train(PSD.estimator, others, Method()).model
        for name, lab in left_out.items():
            photo = next(photo for photo in photos if photo.sample == name)
            yield Case(photo.path, Setup(photo.mm_per_px), model, _covers(lab))


def _covers(lab: Curve) -> Callable[[Grading], bool]:
    middle = int(np.abs(np.array(lab.passing_pct) - 50).argmin())

    def is_right(result: Grading) -> bool:
        if result.interval is None:
            return False  # It reads as an empty belt.
        low, high = result.interval[result.sieves_mm.index(lab.sieves_mm[middle])]
        return low <= lab.passing_pct[middle] <= high

    return is_right


def real_cases(paths: Sequence[Path]) -> Iterator[Case]:
    model = UNCALIBRATED.on_sieves(FINE_SIEVES_MM)
    for path in paths[:: len(paths) // FRAMES_A_SET]:
        clean = curve_of(read_image(path), REAL_CAMERA)
        assert clean
        yield Case(path, REAL_CAMERA, model, _agrees_with(clean))


def _agrees_with(clean: Curve) -> Callable[[Grading], bool]:
    d50_mm = clean.size_at(50)
    assert d50_mm

    def is_right(result: Grading) -> bool:
        if result.curve is None:
            return False
        return bool(abs(result.curve.passing_at([d50_mm])[0] - 50) <= REAL_TOLERANCE_POINTS)

    return is_right
