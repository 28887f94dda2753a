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


@dataclass(frozen=True)
class Single:
    image: Image
    retained_on_mm: float
    mass_g: float


def single_stone(rng: np.random.Generator) -> Single:
    """Its thickness, which decides both its class and its mass, hardly shows from above."""
    sieve = int(rng.integers(len(SIEVES_MM) - 1))
    size_mm = np.array([log_uniform(rng, *SIEVES_MM[sieve : sieve + 2])])
    axes = ellipsoid_axes(rng, size_mm / MM_PER_PX, flatness=0.7)
    axes[:, 0] = axes[:, 0].clip(max=0.42 * SIDE_PX)
    heap = drop_stones(rng, (SIDE_PX, SIDE_PX), axes, np.full((1, 2), SIDE_PX / 2), 0.8, 0.02)
    colour, bumps = paint_stones(rng, heap.labels, "rubble", variety=0.4, marking=1.0)
    inside = heap.labels > 0
    image = photograph(rng, illuminate(colour, heap.height, heap.slope + bumps, Lamp()))
    red, green, _ = colour[inside].mean(axis=0)
    g_per_mm3 = (1.8e-3 if red > 1.4 * green else 2.35e-3) * rng.lognormal(0, 0.05)  # brick or not
    mass_g = float(heap.volumes[0] * MM_PER_PX**3 * g_per_mm3)
    return Single(image * inside[..., None], float(SIEVES_MM[sieve]), mass_g)
