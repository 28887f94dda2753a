"""From a surface to the photo of it: lamp, shadows, lens and sensor."""

from dataclasses import dataclass

import cv2
import numpy as np

from estimators.simulation.noise import log_uniform
from estimators.values.arrays import Floats, Image


@dataclass(frozen=True)
class Lamp:
    azimuth: float = 0.8
    elevation: float = 1.1
    ambient: float = 0.45
    shadow: float = 0.6
    crevice: float = 0.6
    gloss: float = 0.0

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Lamp":
        return cls(
            azimuth=rng.uniform(0, 2 * np.pi),
            elevation=rng.uniform(0.6, 1.55),
            ambient=rng.uniform(0.15, 0.85),
            shadow=rng.uniform(0, 1),
            crevice=rng.uniform(0.05, 0.9),
            gloss=log_uniform(rng, 0.05, 0.7) if rng.random() < 0.25 else 0.0,
        )


def illuminate(colour: Floats, height: Floats, slope: Floats, lamp: Lamp) -> Floats:
    """Shade a surface seen from above. Heights are in pixels; `slope` is (height, width, xy)."""
    along = np.array([np.cos(lamp.azimuth), np.sin(lamp.azimuth)], np.float32)
    rise, run = float(np.sin(lamp.elevation)), float(np.cos(lamp.elevation))
    upward = 1 / np.sqrt(1 + slope[..., 0] ** 2 + slope[..., 1] ** 2)
    facing = np.clip((rise - run * (slope @ along)) * upward, 0, 1)
    direct = facing / rise * (1 - lamp.shadow * _shadows(height, along, rise / max(run, 0.02)))
    sky = 0.55 + 0.45 * upward
    light = (lamp.ambient * sky + (1 - lamp.ambient) * direct) * (
        1 - lamp.crevice * _crevices(height)
    )
    return colour * light[..., None] + (lamp.gloss * facing**60)[..., None]


def _shadows(height: Floats, towards: Floats, steepness: float) -> Floats:
    horizon = np.zeros_like(height)
    for distance in (1.5, 3, 5, 8, 12, 18, 27, 40, 60):
        shift = np.column_stack([np.eye(2), -towards * distance])
        ahead = cv2.warpAffine(height, shift, height.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
        horizon = np.maximum(horizon, (ahead - height) / distance)
    return cv2.GaussianBlur(np.clip(horizon / steepness - 0.7, 0, 1), (0, 0), 1.2)


def _crevices(height: Floats) -> Floats:
    depth = np.zeros_like(height)
    for reach in (5, 15, 45):
        around = cv2.blur(cv2.blur(height, (reach, reach)), (reach, reach))
        depth += np.clip((around - height) / reach, 0, 1)
    return 1 - np.exp(-1.5 * depth)


def photograph(
    rng: np.random.Generator, scene: Floats, blur_px: float = 0.6, noise: float = 0.008
) -> Image:
    """Expose `scene` (0 black, 1 white) on an 8-bit sensor."""
    soft: Floats = cv2.GaussianBlur(scene.astype(np.float32), (0, 0), blur_px)
    soft += noise * rng.standard_normal(soft.shape, dtype=np.float32)
    return np.clip(soft * 255 + 0.5, 0, 255).astype(np.uint8)
