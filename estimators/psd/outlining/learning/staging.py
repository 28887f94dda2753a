"""Putting a photographed heap on a conveyor. Real heaps show no belt, and real belts few heaps."""

import cv2
import numpy as np

from estimators.psd.outlining.fields import Ground
from estimators.psd.outlining.learning.photos import Outlined
from estimators.simulation.noise import blend, blobs, fractal, log_uniform
from estimators.values.arrays import Floats, Image


def on_conveyor(rng: np.random.Generator, heap: Outlined, conveyor: Image) -> Outlined:
    """Put a band of the heap, with whole stones at its edges, on a picture of the same size."""
    band = _band(rng, heap.labels.shape)
    areas_px = np.bincount(heap.labels.ravel())
    in_band_px = np.bincount(heap.labels[band], minlength=len(areas_px))
    kept = in_band_px > 0.5 * areas_px  # By label.
    if rng.random() < 0.25:
        # Screened material: some of the stones, and nothing between them.
        kept &= rng.random(len(kept)) < rng.uniform(0.15, 0.9)
        band[:] = False
    kept[0] = False  # Label 0 is no stone.
    labels = np.where(kept[heap.labels], heap.labels, 0).astype(np.uint16)
    load = (labels > 0) | (band & (heap.labels == 0))

    belt = conveyor.astype(np.float32)
    if rng.random() < 0.5:
        # A belt under dust has the colour of its load.
        belt *= rng.uniform(0.5, 1.3) * heap.image.mean((0, 1)) / (belt.mean((0, 1)) + 1)
    cover = load.astype(np.float32)
    shadow = cv2.GaussianBlur(cover, (0, 0), rng.uniform(1.5, 6))
    shadow = np.roll(shadow, rng.integers(-4, 5, 2), (0, 1))
    belt *= 1 - rng.uniform(0, 0.7) * shadow[..., None]
    scene = blend(belt, heap.image.astype(np.float32), cv2.GaussianBlur(cover, (0, 0), 0.7))
    ground = np.where(load, heap.ground, Ground.BELT).astype(np.uint8)
    return Outlined(np.clip(scene, 0, 255).astype(np.uint8), labels, ground, heap.background_trust)


def _band(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Mark where the load lies: down the image, with ragged edges, and sometimes in patches."""
    across = np.linspace(0, 1, shape[1]) - rng.uniform(0.2, 0.8)
    depth = rng.uniform(0.15, 0.5) - np.abs(across)
    ragged = rng.uniform(0.005, 0.04) * fractal(rng, shape, 30, 0.8)
    patchy = log_uniform(rng, 0.01, 0.25) * blobs(rng, shape, 150)
    return depth + ragged + patchy > 0


def with_rods(rng: np.random.Generator, photo: Outlined) -> Outlined:
    """Lay rebar, hose or wire on top, which is no stone."""
    mask = np.zeros(photo.labels.shape, np.uint8)
    for _ in range(rng.integers(1, 4)):
        points = _bent_line(rng, len(mask))
        thickness_px = int(rng.integers(3, 12))
        cv2.polylines(mask, [points], isClosed=False, color=(1,), thickness=thickness_px)
    cover = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), 0.8)
    roundness = np.sqrt(cv2.GaussianBlur(cover, (0, 0), 2.5))[..., None]
    colour = photo.image.mean((0, 1)) * np.exp(rng.normal(0.15, 0.35) + rng.normal(0, 0.05, 3))
    shadow = np.roll(cv2.GaussianBlur(cover, (0, 0), 3), rng.integers(-6, 7, 2), (0, 1))
    scene = blend(photo.image * (1 - 0.6 * shadow[..., None]), colour * roundness, cover)
    return Outlined(
        np.clip(scene, 0, 255).astype(np.uint8),
        np.where(mask, 0, photo.labels).astype(np.uint16),
        np.where(mask, Ground.FOREIGN, photo.ground).astype(np.uint8),
        photo.background_trust,
    )


def _bent_line(rng: np.random.Generator, side_px: int) -> Floats:
    """Draw a smoothly bending line from a random place, as (40, 2) whole pixels."""
    turns = np.cumsum(rng.normal(0, rng.uniform(0, 0.06), 40))
    headings = rng.uniform(0, 2 * np.pi) + np.cumsum(turns) / 3
    steps = rng.uniform(4, 12) * np.column_stack([np.cos(headings), np.sin(headings)])
    return (rng.uniform(0, side_px, 2) + np.cumsum(steps, axis=0)).astype(np.int32)
