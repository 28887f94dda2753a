"""A belt teaches itself from its first days, and is scored on the reference of its later ones."""

import time
from pathlib import Path

from benchmarks.outlines import read_outlined
from benchmarks.timing import report
from estimators.files.labels import LabelsFile, write_labels
from estimators.imaging.camera import Setup
from estimators.learning.from_labels import train_from_labels
from estimators.learning.request import SEGMENTER, TrainingRequest
from estimators.psd.estimator import outline
from estimators.psd.outlining.learning.public_sets import outlined_photos
from estimators.psd.outlining.scoring import Score, score

BELT = "real/plant_ore"
EARLIER_DAYS = ("day01", "day02", "day03")


def run(data: Path, scratch: Path) -> None:
    photos = LabelsFile(data / BELT / "labels.csv").photos
    earlier = {photo.path: photo.sample for photo in photos if photo.sample in EARLIER_DAYS}
    rows: list[dict[str, object]] = [
        {"image": path, "sample": day} for path, day in earlier.items()
    ]
    without_masks = LabelsFile(write_labels(scratch / "labels.csv", rows))

    wall_s = -time.perf_counter()
    cpu_s = -time.process_time()
    result = train_from_labels(TrainingRequest(SEGMENTER), without_masks)
    wall_s += time.perf_counter()
    cpu_s += time.process_time()
    report("plant_ore: teaching", f"{wall_s:.0f} s; {cpu_s:.0f} CPU seconds")
    report("plant_ore: its own check, against the teacher", str(result.figures))

    later = [path for path in outlined_photos(data / BELT) if path not in earlier]
    before = _report_score("before", Setup(), later)
    taught = Setup(outline_weights=result.model.method.setup.outline_weights)
    after = _report_score("after", taught, later)
    gains = [
        1 - Score([new]).area_error / Score([old]).area_error
        for old, new in zip(before.matches, after.matches, strict=True)
    ]
    gain = 1 - after.area_error / before.area_error
    figure = f"{gain:.0%}; by photo, from {min(gains):.0%} to {max(gains):.0%}"
    report("plant_ore, later days: less area error", figure)


def _report_score(when: str, setup: Setup, paths: list[Path]) -> Score:
    scored = score(lambda image: outline(image, setup), read_outlined(paths))
    outlines = sum(len(photo.drawn_px) for photo in scored.matches)
    figure = f"{scored}, found {scored.found_share:.1%}, {outlines} outlines"
    report(f"plant_ore, {len(paths)} photos of later days: {when}", figure)
    return scored
