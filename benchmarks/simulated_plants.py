"""Simulated plants of one material, each with its own camera and its own habits."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from estimators.imaging.camera import Setup
from estimators.learning.models import Example, Method
from estimators.quantities import QUANTITIES
from estimators.sieving.curve import Curve
from estimators.simulation import faces
from estimators.simulation.film import film_frame
from estimators.simulation.rubble import Load, SceneStyle, rubble_frame, sieve
from estimators.values.arrays import Image

SIEVES_MM = (2.0, 4.0, 8.0, 16.0, 22.4, 31.5)
SETUPS = {"mass": Setup(), "copper": Setup(roi=faces.FACE, card=faces.CARD), "psd": Setup(0.6)}


class SimulatedSample(NamedTuple):
    image: Image
    truth: float | Curve


TakeSample = Callable[[], SimulatedSample]


def _film_plant(rng: np.random.Generator) -> TakeSample:
    """Draw a plant's belt and lamp, and film that is about 15 % lighter or heavier than usual."""
    rubber = rng.uniform(0.1, 0.2)
    light = rng.uniform(0.9, 1.1)
    density = rng.lognormal(0, 0.15)

    def take_sample() -> SimulatedSample:
        frame = film_frame(rng, (150, 200), int(rng.integers(2, 13)), rubber, light)
        return SimulatedSample(frame.image, frame.mass_g * density)

    return take_sample


def _copper_plant(rng: np.random.Generator) -> TakeSample:
    """Draw a plant's lamp, and scrap whose other metals shift the colour by a point of copper."""
    red, green, blue = rng.normal(1, 0.02, 3)
    shift_pct = rng.normal(0, 1)

    def take_sample() -> SimulatedSample:
        copper_pct = rng.uniform(76, 96)
        image = faces.cut_face(rng, copper_pct + shift_pct, lamp=(red, green, blue))
        lab_error = rng.normal(0, 0.1)
        return SimulatedSample(image, copper_pct + lab_error)

    return take_sample


def _rubble_plant(rng: np.random.Generator) -> TakeSample:
    """Draw a plant's dust and wear, and its share of fines that no camera sees."""
    style = SceneStyle(dust=rng.uniform(0, 0.3), wear=rng.uniform(0.2, 0.8))
    fines_share = rng.uniform(0.05, 0.2)

    def take_sample() -> SimulatedSample:
        load = Load(
            d63_mm=17 * rng.lognormal(0, 0.25),
            uniformity=rng.uniform(1.6, 2),
            top_mm=45,
            depth_mm=6,
            sinking=(0.7, 0.8),
        )
        frame = rubble_frame(rng, (384, 448), 0.6, load, style)
        passing_pct = 100 * fines_share + (1 - fines_share) * np.array(sieve([frame], SIEVES_MM))
        return SimulatedSample(frame.image, Curve(SIEVES_MM, tuple(passing_pct.tolist())))

    return take_sample


CAMERAS = {"mass": _film_plant, "copper": _copper_plant, "psd": _rubble_plant}
"""For each quantity that can be simulated: what draws a plant, and gives its source of samples."""


def measured_samples(quantity: str, seed: int, count: int) -> list[Example]:
    """Draw a plant, and measure that many of its samples."""
    take_sample = CAMERAS[quantity](np.random.default_rng(seed))
    examples = []
    for number in range(count):
        sample = take_sample()
        name = f"{seed} {number}"
        features = QUANTITIES[quantity].measure(sample.image, SETUPS[quantity])
        examples.append(Example(name, name, [features], sample.truth))
    return examples


def method_for(quantity: str) -> Method:
    return Method(setup=SETUPS[quantity])
