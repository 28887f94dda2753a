"""Curves against the sieve on simulated sites, before and after calibration, by both networks."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks.outlines import NETWORKS
from benchmarks.timing import report
from estimators.files.images import read_image
from estimators.files.labels import LabelsFile
from estimators.imaging.camera import NEWEST_NETWORK, Setup
from estimators.learning.models import Example, Method
from estimators.learning.samples import error_of
from estimators.learning.training import train
from estimators.psd.estimator import ESTIMATOR
from estimators.psd.model import UNCALIBRATED
from estimators.psd.quantity import PSD
from estimators.sieving.curve import DEFAULT_SIEVES_MM, Curve
from estimators.simulation.rubble import Load, SceneStyle, rubble_frame, sieve
from estimators.values.results import Grading

SIEVES_4_TO_45_MM = slice(1, 9)
LAB_SIEVES_MM = DEFAULT_SIEVES_MM[:10]
LEARNT_FROM = 20
SPLITS = 30


def run(data: Path, scratch: Path) -> None:
    for label, network in NETWORKS.items():
        sites = {
            name: read_samples(data / "simulated" / name, network)
            for name in ("line_frame", "belt_samples", "belt_samples_rounded")
        }
        sites["flat stones, segregated"] = segregated_samples(network)
        for name, samples in sites.items():
            figure = f"uncalibrated {uncalibrated_error(samples):.2f} points"
            if len(samples) > LEARNT_FROM:
                figure += f"; {after_calibration(samples)}"
            report(f"{name}: {label}", figure)


def read_samples(folder: Path, network: int = NEWEST_NETWORK) -> list[Example]:
    """Measure a labelled set's photos, and gather them into their sieved samples."""
    labels = LabelsFile(folder / "labels.csv")
    frames = defaultdict(list)
    for photo, curve in zip(labels.photos, labels.curves(), strict=True):
        setup = Setup(photo.mm_per_px, network=network)
        frames[photo.sample, curve].append(PSD.measure(read_image(photo.path), setup))
    samples = []
    for (name, curve), features in frames.items():
        if curve:
            samples.append(Example(name, name, features, curve))
    return samples


def segregated_samples(network: int) -> list[Example]:
    """Simulate the hardest site: deep loads whose small stones have sunk."""
    samples = []
    setup = Setup(0.6, network=network)
    for seed in range(60_000, 60_026):
        rng = np.random.default_rng(seed)
        d63_mm = rng.uniform(12, 30)
        load = Load(
            d63_mm,
            uniformity=rng.uniform(1.2, 2.2),
            depth_mm=rng.uniform(7, 12),
            sinking=(0.8, 1.0),
        )
        style = SceneStyle(flatness=0.5)
        frames = [rubble_frame(rng, (1024, 1024), 0.6, load, style) for _ in range(2)]
        curve = Curve(LAB_SIEVES_MM, tuple(sieve(frames, LAB_SIEVES_MM)))
        features = [PSD.measure(frame.image, setup) for frame in frames]
        samples.append(Example(str(seed), str(seed), features, curve))
    return samples


def uncalibrated_error(samples: list[Example]) -> float:
    """Give the mean absolute error, in points of percent passing."""
    errors = np.array(
        [error_of(UNCALIBRATED.estimate(sample.frames), sample) for sample in samples]
    )
    return float(np.abs(errors[:, SIEVES_4_TO_45_MM]).mean())


def after_calibration(samples: list[Example]) -> str:
    """Calibrate on random samples many times, and describe how the others are then estimated."""
    errors = []
    covered = []
    for seed in range(SPLITS):
        rows = np.random.default_rng(100 + seed).permutation(len(samples))
        shuffled = [samples[row] for row in rows]
        model = train(ESTIMATOR, shuffled[:LEARNT_FROM], Method()).model
        for sample in shuffled[LEARNT_FROM:]:
            result = model.estimate(sample.frames)
            assert isinstance(result, Grading)
            assert result.value
            assert result.interval
            lab_pct = np.array(sample.curve.passing_pct)
            errors.append(np.abs(result.value - lab_pct)[SIEVES_4_TO_45_MM])
            low, high = np.transpose(result.interval)
            is_inside = (low <= lab_pct) & (lab_pct <= high)
            # A sieve that nothing or everything passes is too easy to count.
            is_sloping = (lab_pct > 0) & (lab_pct < 99.999)
            covered += is_inside[is_sloping].tolist()
    return (
        f"after {LEARNT_FROM} sieve results {np.mean(errors):.2f}, "
        f"intervals cover {np.mean(covered):.0%}"
    )
