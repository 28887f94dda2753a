"""Simulated plants of one material, each with its own camera and its own habits."""

from collections.abc import Callable

import numpy as np

from estimators.imaging.camera import Setup
from estimators.learning.models import Example, Method
from estimators.quantities import QUANTITIES
from estimators.sieving.curve import Curve
from estimators.simulation import faces
from estimators.simulation.film import film_frame
from estimators.simulation.rubble import Load, Look, rubble_frame, sieve
from estimators.values.arrays import Image

SIEVES_MM = (2.0, 4.0, 8.0, 16.0, 22.4, 31.5)
SETUPS = {"mass": Setup(), "copper": Setup(roi=faces.FACE, card=faces.CARD), "psd": Setup(0.6)}
Shoot = Callable[[], tuple[Image, float | Curve]]


def _film(rng: np.random.Generator) -> Shoot:
    """Its own belt and lamp, and film that is about 15 % lighter or heavier than elsewhere."""
    rubber, light, density = rng.uniform(0.1, 0.2), rng.uniform(0.9, 1.1), rng.lognormal(0, 0.15)

    def shoot() -> tuple[Image, float]:
        frame = film_frame(rng, (150, 200), int(rng.integers(2, 13)), rubber, light)
        return frame.image, frame.mass_g * density

    return shoot


def _copper(rng: np.random.Generator) -> Shoot:
    """Its own lamp, and scrap whose other metals shift the colour by about a point of copper."""
    (red, green, blue), shift = rng.normal(1, 0.02, 3), rng.normal(0, 1)

    def shoot() -> tuple[Image, float]:
        content = rng.uniform(76, 96)
        image = faces.cut_face(rng, content + shift, None, (red, green, blue))
        return image, content + rng.normal(0, 0.1)

    return shoot


def _rubble(rng: np.random.Generator) -> Shoot:
    """Its own dust and wear, and its own share of fines that no camera sees."""
    look, fines = Look(dust=rng.uniform(0, 0.3), wear=rng.uniform(0.2, 0.8)), rng.uniform(0.05, 0.2)

    def shoot() -> tuple[Image, Curve]:
        load = Load(17 * rng.lognormal(0, 0.25), rng.uniform(1.6, 2), 45, 6, (0.7, 0.8))
        frame = rubble_frame(rng, (384, 448), 0.6, load, look)
        passing = 100 * fines + (1 - fines) * np.array(sieve([frame], SIEVES_MM))
        return frame.image, Curve(SIEVES_MM, tuple(passing.tolist()))

    return shoot


CAMERAS = {"mass": _film, "copper": _copper, "psd": _rubble}


def plant(quantity: str, seed: int, samples: int) -> list[Example]:
    shoot = CAMERAS[quantity](np.random.default_rng(seed))
    measure, found = QUANTITIES[quantity].estimator.measure, []
    for number in range(samples):
        (image, truth), name = shoot(), f"{seed} {number}"
        found.append(Example(name, name, [measure(image, SETUPS[quantity])], truth))
    return found


def method(quantity: str) -> Method:
    return Method(setup=SETUPS[quantity])
