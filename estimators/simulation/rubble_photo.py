"""From a heap of stones to its photo: colours, the belt or fines between them, dust and light."""

from typing import TYPE_CHECKING, NamedTuple

import cv2
import numpy as np

from estimators.simulation.belt import (
    DUST_TINT,
    SandBed,
    caked,
    rail,
    sand_bed,
    worn_belt,
)
from estimators.simulation.minerals import PALETTES, paint_stones
from estimators.simulation.noise import blend, fractal, log_uniform, ramp
from estimators.simulation.optics import illuminate, local_mean, photograph
from estimators.simulation.stones import Heap
from estimators.values.arrays import Floats, Image, Labels

if TYPE_CHECKING:
    from estimators.simulation.rubble import SceneStyle


class HeapPhoto(NamedTuple):
    image: Image
    labels: Labels
    """The heap's labels, with 0 where fines or a rail hide a stone."""


def photograph_heap(rng: np.random.Generator, heap: Heap, style: "SceneStyle") -> HeapPhoto:
    shape = (heap.labels.shape[0], heap.labels.shape[1])
    colour, bumps = paint_stones(rng, heap.labels, style.palette, style.variety, style.marking)
    slope = heap.slope + bumps
    fines_rgb = _fines_colour(rng, style)

    # The belt is drawn even where sand hides it, so that each seed keeps its image.
    ground_colour = worn_belt(rng, shape, np.array(style.rubber), fines_rgb, style.wear)
    ground_height = np.zeros_like(heap.height)
    is_ground = heap.labels == 0
    dust_colour = fines_rgb
    if style.sand:
        bed = sand_bed(rng, shape, fines_rgb)
        if style.mud:
            bed = caked(rng, bed, style.mud)
        ground_colour = bed.colour
        dust_colour = bed.colour
        ground_height = _sand_height(rng, heap, bed, style.sand)
        is_ground |= ground_height > heap.height + 1
    if style.dust:
        patches = fractal(rng, shape, log_uniform(rng, 10, 90), 0.75)
        dust_share = ramp(patches, -1, rng.uniform(1.5, 4))
        colour = blend(colour, dust_colour, 0.85 * style.dust * dust_share)

    slope_down, slope_across = np.gradient(ground_height)
    slope[is_ground] = np.dstack([slope_across, slope_down])[is_ground]
    colour[is_ground] = ground_colour[is_ground]
    height = np.where(is_ground, ground_height, heap.height)
    scene = illuminate(colour, height, slope, style.lamp)
    labels = np.where(is_ground, 0, heap.labels)
    if style.rails:
        side_rail = rail(rng, shape)
        scene[:, side_rail.columns] = side_rail.colour
        labels[:, side_rail.columns] = 0
    return HeapPhoto(photograph(rng, 1.1 * scene, style.blur_px), labels)


def _fines_colour(rng: np.random.Generator, style: "SceneStyle") -> Floats:
    """Draw the (3,) colour of the fines, which is near the mean of the rock's."""
    rgb = np.mean(PALETTES[style.palette], axis=0) * rng.uniform(0.6, 1.05)
    rgb *= style.fines_brightness
    rgb *= DUST_TINT ** rng.uniform(-0.3, 1.5)
    return rgb


def _sand_height(rng: np.random.Generator, heap: Heap, bed: SandBed, sand: float) -> Floats:
    """Fill the heap with fines, up to a share of its local height. Gives (height, width) pixels."""
    level = local_mean(heap.height, reach_px=int(log_uniform(rng, 15, 70)))
    # Open sand is lumpier than what lies against a stone.
    lumpiness = np.where(heap.labels == 0, 3, 1)
    height = 0.85 * sand * level + 0.3 * bed.relief_px * lumpiness
    return cv2.GaussianBlur(height, (0, 0), 0.6)
