"""Curves against the sieve, before and after calibration."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks.timing import report
from estimators.camera import Setup
from estimators.images import read_image
from estimators.labels import LabelsFile
from estimators.models import Example, Method
from estimators.psd.estimator import ESTIMATOR, measure
from estimators.psd.model import UNCALIBRATED
from estimators.results import Grading
from estimators.samples import error_of
from estimators.training import train

FROM_4_TO_45 = np.s_[..., 1:9]


def read_samples(folder: Path) -> list[Example]:
    labels, frames = LabelsFile(folder / "labels.csv"), defaultdict(list)
    for photo, curve in zip(labels.photos, labels.curves(), strict=True):
        frames[photo.sample, curve].append(measure(read_image(photo.path), Setup(photo.mm_per_px)))
    return [Example(name, name, seen, curve) for (name, curve), seen in frames.items() if curve]


def run(data: Path, scratch: Path) -> None:
    for name in ("line_frame", "belt_samples"):
        samples = read_samples(data / "simulated" / name)
        seen = np.array([error_of(UNCALIBRATED.estimate(s.frames), s) for s in samples])
        report(
            f"{name}: curve error, uncalibrated", f"{np.abs(seen[FROM_4_TO_45]).mean():.2f} points"
        )

    rows = []
    for seed in range(50):
        order = np.random.default_rng(100 + seed).permutation(len(samples))
        model = train(ESTIMATOR, [samples[row] for row in order[:20]], Method()).model
        for sample in (samples[row] for row in order[20:]):
            result = model.estimate(sample.frames)
            assert isinstance(result, Grading) and result.interval and result.value
            rows.append([sample.curve.passing_pct, result.value, *np.transpose(result.interval)])
    lab, camera, low, high = np.transpose(rows, (1, 0, 2))
    error, sloping = camera - lab, (lab > 0) & (lab < 100)
    report(
        "belt_samples: after 20 sieve results", f"{np.abs(error[FROM_4_TO_45]).mean():.2f} points"
    )
    covered = ((low <= lab) & (lab <= high))[sloping].mean()
    width = (high - low)[sloping].mean() / np.sqrt(np.mean(error[sloping] ** 2))
    report("belt_samples: intervals over 50 splits", f"cover {covered:.1%}, width {width:.1f} RMSE")
