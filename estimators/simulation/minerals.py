"""The colours and surface marks of simulated stones."""

import cv2
import numpy as np

from estimators.simulation.noise import blobs, fractal, log_uniform, ramp
from estimators.values.arrays import Floats, Labels

PALETTES = {
    "rubble": [(0.62, 0.61, 0.58), (0.5, 0.49, 0.47), (0.78, 0.76, 0.7), (0.66, 0.36, 0.25)],
    "river": [(0.42, 0.46, 0.52), (0.58, 0.58, 0.6), (0.64, 0.58, 0.48), (0.8, 0.79, 0.76)],
    "basalt": [(0.26, 0.27, 0.29), (0.36, 0.35, 0.34)],
    "limestone": [(0.76, 0.72, 0.62)],
    "granite": [(0.55, 0.54, 0.53), (0.62, 0.5, 0.45)],
    "ore": [(0.66, 0.52, 0.3), (0.55, 0.47, 0.35), (0.48, 0.3, 0.22)],
}
SWATCH_PX = 256


def paint_stones(
    rng: np.random.Generator, labels: Labels, palette: str, variety: float, marking: float
) -> tuple[Floats, Floats]:
    """Each pixel's colour and fine slope. No mark runs on from one stone to the next."""
    count = int(labels.max()) + 1
    choices = np.array(PALETTES[palette])
    tone = choices[rng.integers(len(choices), size=count)] * np.exp(
        variety * (rng.normal(0, 0.25, (count, 1)) + rng.normal(0, 0.045, (count, 3)))
    )
    colour = tone.astype(np.float32)[labels]
    x, y = np.meshgrid(*(np.arange(side, dtype=np.float32) for side in labels.shape[::-1]))

    def sample(swatch: Floats) -> Floats:
        angle, zoom = rng.uniform(0, np.pi, count), rng.uniform(0.6, 1.3, count)
        frame = [zoom * np.cos(angle), zoom * np.sin(angle), *rng.uniform(0, 999, (2, count))]
        c, s, u, v = (part.astype(np.float32)[labels] for part in frame)
        where = c * x - s * y + u, s * x + c * y + v
        return cv2.remap(swatch, *where, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)

    for swatch, share, strength in _swatches(rng):
        amount = (
            marking * strength * rng.normal(0, 1, (count, 1)) * (rng.random((count, 1)) < share)
        )
        tinted = (amount * rng.normal(1, 0.2, (count, 3))).astype(np.float32)
        colour *= np.exp(tinted[labels] * sample(swatch)[..., None])
    size = (SWATCH_PX, SWATCH_PX)
    relief = fractal(rng, size, log_uniform(rng, 4, 40), rng.uniform(0.45, 0.8))
    bumps = np.dstack([*np.gradient(relief)])
    return colour, sample(bumps / bumps.std()) * marking * log_uniform(rng, 0.03, 0.35)


def _swatches(rng: np.random.Generator) -> list[tuple[Floats, float, float]]:
    """Patterns, each with the share of stones that show it and its contrast."""
    size = (SWATCH_PX, SWATCH_PX)
    grain = fractal(rng, size, log_uniform(rng, 1.5, 10), 0.9)
    clouds = fractal(rng, size, log_uniform(rng, 15, 90), rng.uniform(0.55, 0.85))
    crust = ramp(fractal(rng, size, log_uniform(rng, 20, 120), 0.65), 0.4, rng.uniform(0.2, 1))
    veins = 1 - ramp(np.abs(fractal(rng, size, 70, 0.35, stretch=4)), 0, rng.uniform(0.02, 0.09))
    flecks = ramp(blobs(rng, size, log_uniform(rng, 2, 7)), 1.4, 0.4)
    return [
        (grain, 0.9, 0.06),
        (clouds, 0.9, 0.08),
        (crust, 0.35, 0.22),
        (veins, 0.15, 0.35),
        (flecks, 0.25, 0.3),
    ]
