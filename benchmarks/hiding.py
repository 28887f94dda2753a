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
from estimators.simulation.rubble import Load, RubbleFrame, SceneStyle, rubble_frame
from estimators.values.arrays import Floats, Image

MM_PER_PX = 0.6
FIRST_SEED = 50_000
FRAMES = 40


def run(data: Path, scratch: Path) -> None:
    report("HIDING, fitted anew", str(fit_hiding(Segmenter()).round(2).tolist()))
    report("HIDING, in use", str(HIDING.tolist()))


def fit_hiding(segmenter: Callable[[Image], Cells]) -> Floats:
    """Regress how far sizes and volumes fall short on the signs of hiding, as (signs, 2)."""
    signs = []
    shortfalls = []
    for seed in range(FIRST_SEED, FIRST_SEED + FRAMES):
        frame = _random_heap(np.random.default_rng(seed))
        frame_signs, frame_shortfalls = _signs_and_shortfalls(frame, segmenter(frame.image))
        signs.append(frame_signs)
        shortfalls.append(frame_shortfalls)
    return np.linalg.lstsq(np.concatenate(signs), np.concatenate(shortfalls))[0]


def _random_heap(rng: np.random.Generator) -> RubbleFrame:
    load = Load(
        d63_mm=rng.uniform(13, 38),
        uniformity=rng.uniform(1, 2.6),
        depth_mm=rng.uniform(2, 14),
        sinking=(0, 0.8),
    )
    style = SceneStyle(angularity=rng.uniform(0.3, 1), lamp=Lamp.random(rng))
    return rubble_frame(rng, (900, 900), MM_PER_PX, load, style)


def _signs_and_shortfalls(frame: RubbleFrame, cells: Cells) -> tuple[Floats, Floats]:
    """Pair outlines with true stones, and give (pairs, signs) and (pairs, 2), weighted by size.

    The shortfalls are the logarithms of the true size and volume over those that are seen.
    """
    seen = shapes_of(cells, (MM_PER_PX, MM_PER_PX))
    outlined = cells.in_pixels(frame.image, Setup())
    in_both = (outlined > 0) & (frame.labels > 0)
    pairs, shared_px = np.unique(
        [outlined[in_both], frame.labels[in_both]], axis=1, return_counts=True
    )
    our_labels, true_labels = pairs
    outline_px = np.bincount(outlined.ravel())[our_labels]
    visible_px = np.bincount(frame.labels.ravel())[true_labels]
    is_sure = (shared_px > 0.6 * outline_px) & (seen.size_mm[our_labels - 1] > 5)

    ours = our_labels[is_sure] - 1
    true = true_labels[is_sure] - 1
    # A stone that shows in two places gives each its share of the volume.
    shares = (shared_px / visible_px)[is_sure]
    size_ratios = frame.sizes_mm[true] / seen.size_mm[ours]
    volume_ratios = frame.volumes_mm3[true] * shares / seen.volume_mm3[ours]
    shortfalls = np.log(np.column_stack([size_ratios, volume_ratios]))
    weights = np.sqrt(seen.area_mm2[ours])[:, None]
    return seen.signs_of_hiding[ours] * weights, shortfalls * weights
