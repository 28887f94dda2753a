"""Single stones, cut out on black, with the sieve that retains each and its mass."""

from dataclasses import dataclass

import numpy as np

from estimators.simulation.minerals import paint_stones
from estimators.simulation.noise import log_uniform
from estimators.simulation.optics import Lamp, illuminate, photograph
from estimators.simulation.stones import drop_stones, ellipsoid_axes
from estimators.values.arrays import Image

SIEVES_MM = (2, 4, 5.6, 8, 11.2, 16, 22.4, 31.5, 45, 63)
"""The edges of nine classes."""
MM_PER_PX = 0.6
SIDE_PX = 225
BRICK_G_PER_MM3 = 1.8e-3
CONCRETE_G_PER_MM3 = 2.35e-3


@dataclass(frozen=True)
class SingleStone:
    image: Image
    retained_on_mm: float
    mass_g: float


def single_stone(rng: np.random.Generator) -> SingleStone:
    """Draw a stone. Its thickness, which decides its class and its mass, hardly shows."""
    sieve = int(rng.integers(len(SIEVES_MM) - 1))
    size_mm = np.array([log_uniform(rng, SIEVES_MM[sieve], SIEVES_MM[sieve + 1])])
    axes_px = ellipsoid_axes(rng, size_mm / MM_PER_PX, flatness=0.7)
    # The long axis must fit into the image.
    axes_px[:, 0] = axes_px[:, 0].clip(max=0.42 * SIDE_PX)
    centre = np.full((1, 2), SIDE_PX / 2)
    heap = drop_stones(rng, (SIDE_PX, SIDE_PX), axes_px, centre, angularity=0.8, roughness=0.02)
    colour, bumps = paint_stones(rng, heap.labels, "rubble", variety=0.4, marking=1.0)
    image = photograph(rng, illuminate(colour, heap.height, heap.slope + bumps, Lamp()))

    is_stone = heap.labels > 0
    image[~is_stone] = 0
    red, green, _ = colour[is_stone].mean(axis=0)
    is_brick = red > 1.4 * green
    g_per_mm3 = BRICK_G_PER_MM3 if is_brick else CONCRETE_G_PER_MM3
    g_per_mm3 *= rng.lognormal(0, 0.05)
    mass_g = float(heap.volumes_px3[0] * MM_PER_PX**3 * g_per_mm3)
    return SingleStone(image, float(SIEVES_MM[sieve]), mass_g)
