"""Real stones of 200 mm, pasted into frames of a calibrated site whose stones pass 63 mm."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from benchmarks.curves import read_samples
from benchmarks.outlines import read_outlined
from benchmarks.timing import report
from estimators.errors import Refusal
from estimators.files.images import read_image
from estimators.imaging.camera import Setup
from estimators.learning.models import Method, Model
from estimators.learning.training import train
from estimators.psd.estimator import ESTIMATOR
from estimators.psd.outlining.learning.collage import Cutout, cut_out
from estimators.psd.outlining.learning.public_sets import kept_for_scoring
from estimators.psd.quantity import PSD
from estimators.simulation.noise import blend
from estimators.values.arrays import Image
from estimators.values.results import Grading

SETUP = Setup(mm_per_px=0.6)
LUMP_PX = 200 / 0.6
ALARM_ABOVE_MM = 90
LUMPS = 20
LEARNT_FROM = 12


def run(data: Path, scratch: Path) -> None:
    stones = list(real_lumps(data))
    for site in ("belt_samples", "belt_samples_rounded"):
        folder = data / "simulated" / site
        samples = read_samples(folder)
        model = train(ESTIMATOR, samples[:LEARNT_FROM], Method()).model
        # Each sample has two photos.
        unseen = sorted(folder.glob("*.jpg"))[2 * LEARNT_FROM :]
        shown = 0
        for seed, (path, stone) in enumerate(zip(unseen, stones[:LUMPS], strict=False)):
            image = pasted(np.random.default_rng(seed), read_image(path), stone)
            if shows_lump(model, image):
                shown += 1
        largest_mm = [frame.largest_mm for sample in samples for frame in sample.frames]
        alarms = sum(size_mm > ALARM_ABOVE_MM for size_mm in largest_mm)
        report(
            f"{site}: lumps",
            f"{shown} of {LUMPS} shown; {alarms} false alarms in {len(largest_mm)} clean frames, "
            f"whose largest stone reads {max(largest_mm):.0f} mm",
        )


def real_lumps(data: Path) -> Iterator[Cutout]:
    """Cut out the largest whole stone, but no red disc, of each photo not learnt from."""
    for path in kept_for_scoring(data / "real/blasted_rock"):
        stones = [stone for stone in cut_out(read_outlined([path])) if not _is_red(stone)]
        yield max(stones, key=lambda stone: stone.area_px)


def _is_red(stone: Cutout) -> bool:
    red, green, _, _ = cv2.mean(stone.image, stone.mask)
    return red > 3 * green


def pasted(rng: np.random.Generator, frame: Image, stone: Cutout) -> Image:
    """Paste the stone anywhere, as large as a disc of 200 mm, with no shadow to give it away."""
    diameter_px = np.sqrt(stone.area_px * 4 / np.pi)
    zoom = LUMP_PX / diameter_px
    picture = cv2.resize(stone.image, None, fx=zoom, fy=zoom).astype(np.float32)
    mask = cv2.resize(stone.mask.astype(np.float32), picture.shape[1::-1])
    top, left = rng.integers(np.subtract(frame.shape[:2], mask.shape))
    window = np.s_[top : top + mask.shape[0], left : left + mask.shape[1]]
    scene = frame.copy()
    scene[window] = blend(frame[window].astype(np.float32), picture, mask)
    return scene


def shows_lump(model: Model, image: Image) -> bool:
    """Tell whether the lump shows in the largest size, in the curve, and in its interval."""
    try:
        result = model.estimate([PSD.measure(image, SETUP)])
    except Refusal:
        return False
    assert isinstance(result, Grading)
    assert result.interval
    _, at_most_pct = result.interval[result.sieves_mm.index(63)]
    largest_mm = result.seen.largest_mm or 0
    return largest_mm > ALARM_ABOVE_MM and at_most_pct < 99
