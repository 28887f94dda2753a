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
from estimators.psd.estimator import ESTIMATOR, measure
from estimators.psd.model import UNCALIBRATED
from estimators.sieving.curve import DEFAULT_SIEVES_MM, Curve
from estimators.simulation.rubble import Load, Look, rubble_frame, sieve
from estimators.values.results import Grading

FROM_4_TO_45 = np.s_[..., 1:9]
LAB_SIEVES_MM = DEFAULT_SIEVES_MM[:10]
LEARNT_FROM = 20
SPLITS = 30


def run(data: Path, scratch: Path) -> None:
    for whose, network in NETWORKS.items():
        sites = {
            name: read_samples(data / "simulated" / name, network)
            for name in ("line_frame", "belt_samples", "belt_samples_rounded")
        }
        sites["flat stones, segregated"] = segregated_samples(network)
        for name, samples in sites.items():
            figure = f"uncalibrated {uncalibrated_error(samples):.2f} points"
            if len(samples) > LEARNT_FROM:
                figure += f"; {after_calibration(samples)}"
            report(f"{name}: {whose}", figure)


def read_samples(folder: Path, network: int = NEWEST_NETWORK) -> list[Example]:
    labels = LabelsFile(folder / "labels.csv")
    frames = defaultdict(list)
    for photo, curve in zip(labels.photos, labels.curves(), strict=True):
        setup = Setup(photo.mm_per_px, network=network)
        frames[photo.sample, curve].append(measure(read_image(photo.path), setup))
    return [Example(name, name, seen, curve) for (name, curve), seen in frames.items() if curve]


def segregated_samples(network: int) -> list[Example]:
    """The hardest site, from Beltlab's own simulator: deep loads whose small stones have sunk."""
    samples = []
    setup = Setup(0.6, network=network)
    for seed in range(60_000, 60_026):
        rng = np.random.default_rng(seed)
        d63_mm = rng.uniform(12, 30)
        load = Load(d63_mm, rng.uniform(1.2, 2.2), 63, rng.uniform(7, 12), sinking=(0.8, 1.0))
        frames = [rubble_frame(rng, (1024, 1024), 0.6, load, Look(flatness=0.5)) for _ in "ab"]
        curve = Curve(LAB_SIEVES_MM, tuple(sieve(frames, LAB_SIEVES_MM)))
        features = [measure(frame.image, setup) for frame in frames]
        samples.append(Example(str(seed), str(seed), features, curve))
    return samples


def uncalibrated_error(samples: list[Example]) -> float:
    errors = np.array([error_of(UNCALIBRATED.estimate(s.frames), s) for s in samples])
    return float(np.abs(errors[FROM_4_TO_45]).mean())


def after_calibration(samples: list[Example]) -> str:
    rows = []
    for seed in range(SPLITS):
        order = np.random.default_rng(100 + seed).permutation(len(samples))
        model = train(ESTIMATOR, [samples[row] for row in order[:LEARNT_FROM]], Method()).model
        for row in order[LEARNT_FROM:]:
            result = model.estimate(samples[row].frames)
            assert isinstance(result, Grading)
            assert result.interval and result.value
            ends = np.transpose(result.interval)
            rows.append([samples[row].curve.passing_pct, result.value, *ends])
    lab, camera, low, high = np.transpose(rows, (1, 0, 2))
    error = np.abs(camera - lab)[FROM_4_TO_45].mean()
    sloping = (lab > 0) & (lab < 99.999)
    covered = ((low <= lab) & (lab <= high))[sloping].mean()
    return f"after {LEARNT_FROM} sieve results {error:.2f}, intervals cover {covered:.0%}"
