"""From a surface to the photo of it: lamp, shadows, lens and sensor."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from estimators.simulation.noise import log_uniform
from estimators.values.arrays import Floats, Image


@dataclass(frozen=True)
class Lamp:
    """The light on a scene. Angles are in radians, and the rest goes from 0 to 1."""

    azimuth: float = 0.8
    elevation: float = 1.1
    ambient: float = 0.45
    """The share of the light that comes from all around."""
    shadow: float = 0.6
    crevice: float = 0.6
    """These two say how dark it is behind a stone, and down between stones."""
    gloss: float = 0.0

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Lamp":
        lamp = cls(
            azimuth=rng.uniform(0, 2 * np.pi),
            elevation=rng.uniform(0.6, 1.55),
            ambient=rng.uniform(0.15, 0.85),
            shadow=rng.uniform(0, 1),
            crevice=rng.uniform(0.05, 0.9),
        )
        if rng.random() < 0.25:
            return replace(lamp, gloss=log_uniform(rng, 0.05, 0.7))
        return lamp


def illuminate(colour: Floats, height: Floats, slope: Floats, lamp: Lamp) -> Floats:
    """Light a surface that is seen from above, and give the scene.

    `height` is (height, width) in pixels, and `slope` is (height, width, xy).
    """
    towards_lamp = np.array([np.cos(lamp.azimuth), np.sin(lamp.azimuth)], np.float32)
    rise = float(np.sin(lamp.elevation))
    run = float(np.cos(lamp.elevation))
    # These two are the cosines between the surface's normal and the zenith, and the lamp.
    facing_up = 1 / np.sqrt(1 + slope[..., 0] ** 2 + slope[..., 1] ** 2)
    facing_lamp = np.clip((rise - run * (slope @ towards_lamp)) * facing_up, 0, 1)

    shadows = _shadows(height, towards_lamp, lamp_slope=rise / max(run, 0.02))
    direct = facing_lamp / rise * (1 - lamp.shadow * shadows)
    sky = 0.55 + 0.45 * facing_up
    light = lamp.ambient * sky + (1 - lamp.ambient) * direct
    light = light * (1 - lamp.crevice * _crevices(height))
    highlights = lamp.gloss * facing_lamp**60
    return colour * light[..., None] + highlights[..., None]


def _shadows(height: Floats, towards_lamp: Floats, lamp_slope: float) -> Floats:
    """Give how far each pixel is shaded by what rises between it and the lamp, from 0 to 1."""
    horizon_slope = np.zeros_like(height)
    for distance_px in (1.5, 3, 5, 8, 12, 18, 27, 40, 60):
        shift = np.column_stack([np.eye(2), -towards_lamp * distance_px])
        ahead = cv2.warpAffine(height, shift, height.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
        horizon_slope = np.maximum(horizon_slope, (ahead - height) / distance_px)
    shadows = np.clip(horizon_slope / lamp_slope - 0.7, 0, 1)
    return cv2.GaussianBlur(shadows, (0, 0), 1.2)


def _crevices(height: Floats) -> Floats:
    """Give how deep each pixel lies below its surroundings, from 0 to 1."""
    depth = np.zeros_like(height)
    for reach_px in (5, 15, 45):
        depth += np.clip((local_mean(height, reach_px) - height) / reach_px, 0, 1)
    return 1 - np.exp(-1.5 * depth)


def local_mean(field: Floats, reach_px: int) -> Floats:
    """Smooth a field with two box filters, which is nearly a Gaussian and far quicker."""
    box = (reach_px, reach_px)
    return cv2.blur(cv2.blur(field, box), box)


def photograph(
    rng: np.random.Generator, scene: Floats, blur_px: float = 0.6, noise: float = 0.008
) -> Image:
    """Expose `scene` (0 black, 1 white) on an 8-bit sensor."""
    soft: Floats = cv2.GaussianBlur(scene.astype(np.float32), (0, 0), blur_px)
    soft += noise * rng.standard_normal(soft.shape, dtype=np.float32)
    return np.clip(soft * 255 + 0.5, 0, 255).astype(np.uint8)
