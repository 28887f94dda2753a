"""Fits `particles.HIDING` on simulated heaps, in which every stone's true size is known."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.timing import report
from estimators.imaging.camera import Setup
from estimators.psd.cells import Cells
from estimators.psd.outlining.segmenter import Segmenter
from estimators.psd.particles import HIDING, shapes_of
from estimators.simulation.optics import Lamp
from estimators.simulation.rubble import Load, Look, rubble_frame
from estimators.values.arrays import Floats, Image

MM_PER_PX = 0.6
FIRST_SEED = 50_000


def run(data: Path, scratch: Path) -> None:
    report("HIDING, fitted anew", str(fit_hiding(Segmenter()).round(2).tolist()))
    report("HIDING, in use", str(HIDING.tolist()))


def fit_hiding(segmenter: Callable[[Image], Cells], frames: int = 40) -> Floats:
    signs, shortfalls = [], []
    for seed in range(FIRST_SEED, FIRST_SEED + frames):
        rng = np.random.default_rng(seed)
        load = Load(rng.uniform(13, 38), rng.uniform(1, 2.6), 63, rng.uniform(2, 14), (0, 0.8))
        look = Look(angularity=rng.uniform(0.3, 1), lamp=Lamp.random(rng))
        frame = rubble_frame(rng, (900, 900), MM_PER_PX, load, look)
        cells = segmenter(frame.image)
        seen, drawn = (
            shapes_of(cells, (MM_PER_PX, MM_PER_PX)),
            cells.in_pixels(frame.image, Setup()),
        )
        both = (drawn > 0) & (frame.labels > 0)
        (ours, true), shared = np.unique(
            [drawn[both], frame.labels[both]], axis=1, return_counts=True
        )
        sure = (shared > 0.6 * np.bincount(drawn.ravel())[ours]) & (seen.size_mm[ours - 1] > 5)
        # A stone that shows in two places gives each its share of the volume.
        share = (shared / np.bincount(frame.labels.ravel())[true])[sure]
        ours, true = ours[sure] - 1, true[sure] - 1
        ratios = [
            frame.sizes_mm[true] / seen.size_mm[ours],
            frame.volumes_mm3[true] * share / seen.volume_mm3[ours],
        ]
        weight = np.sqrt(seen.area_mm2[ours])[:, None]
        signs.append(seen.signs_of_hiding[ours] * weight)
        shortfalls.append(np.log(ratios).T * weight)
    return np.linalg.lstsq(np.concatenate(signs), np.concatenate(shortfalls))[0]
