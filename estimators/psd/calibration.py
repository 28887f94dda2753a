"""What the top layer says about the whole load, as a lab's sieve results have taught it."""

from dataclasses import dataclass

import numpy as np
from msgspec import Struct

from estimators.errors import Refusal
from estimators.learning.regression import Linear, Scaler
from estimators.psd.bypass import Usual
from estimators.psd.networks import FIRST_NETWORK
from estimators.psd.surface import Surface
from estimators.values.arrays import Floats

CLASSES_PX = 2 ** np.arange(2.5, 9.1, 0.5)
SCALE_FACTOR = 1.15
UNLIKE = 6.0
"""The texture's distance from the training mean, in deviations, at which a frame is refused."""
FURTHEST = 3.5
USUAL_SPREAD = 1.5
"""In deviations from the samples' mean: of any one input, and of all in the root mean square."""


def as_angle(passing_pct: Floats) -> Floats:
    """The arcsine transform, under which a curve's errors are alike at its middle and its ends."""
    return np.arcsin(np.sqrt(np.clip(passing_pct, 0, 100) / 100))


def as_percent(angle: Floats) -> Floats:
    return 100 * np.sin(np.clip(angle, 0, np.pi / 2)) ** 2


def log_texture(surface: Surface) -> Floats:
    return np.log(surface.texture + 1e-3)


def inputs_of(surface: Surface, mm_per_px: float) -> Floats:
    cover = surface.area_finer_than(CLASSES_PX * mm_per_px)
    inputs = [cover, log_texture(surface)]
    if surface.networks != {FIRST_NETWORK}:
        inputs.append(surface.shares_of_belt())
    return np.concatenate(inputs)


class Sieve(Struct, frozen=True):
    """How to read one sieve: from the surface outright, and as a correction to the seen curve."""

    size_mm: float
    outright: Linear
    correction: Linear
    outright_share: float


class Calibration(Struct, frozen=True):
    sieves: list[Sieve]
    mm_per_px: tuple[float, float]
    texture_mean: Floats
    texture_deviation: Floats
    top_passes_all: bool
    half_widths: Floats | None = None
    """Of each sieve's interval, as angles."""
    network: int = FIRST_NETWORK
    """Whose features it has learnt from."""
    usual: Usual | None = None
    """What lies beyond it goes round the calibration. None in Beltlab 0.1."""

    @property
    def sieves_mm(self) -> tuple[float, ...]:
        return tuple(sieve.size_mm for sieve in self.sieves)

    def check_camera(self, surface: Surface) -> None:
        if surface.networks != {self.network}:
            raise Refusal("the frame was outlined by another network than the model learnt from")
        low, high = self.mm_per_px
        if not low / SCALE_FACTOR <= surface.mm_per_px <= high * SCALE_FACTOR:
            raise Refusal("the image has another scale than those the model learnt from")

    def check_material(self, surface: Surface) -> None:
        away = (log_texture(surface) - self.texture_mean) / self.texture_deviation
        if np.sqrt(np.mean(away**2)) > UNLIKE:
            raise Refusal("the material or the light is unlike what the model learnt from")

    def read(self, surface: Surface) -> "Calibrated":
        inputs = inputs_of(surface, self.mm_per_px[0])[None]
        novelty = 1.0
        if self.network != FIRST_NETWORK:
            inputs, novelty = _held_in_range(inputs, self.sieves[0].outright.scaler)
        seen = as_angle(surface.visible_pct(self.sieves_mm))
        angles = []
        for sieve, base in zip(self.sieves, seen, strict=True):
            outright = sieve.outright.predict(inputs)[0]
            corrected = base + sieve.correction.predict(inputs)[0]
            # Only the correction follows the camera beyond what the samples showed.
            share = sieve.outright_share / novelty**2
            angles.append(share * outright + (1 - share) * corrected)
        return Calibrated(_monotone(np.array(angles)), novelty)


@dataclass(frozen=True)
class Calibrated:
    angles: Floats
    """What passes each of a calibration's sieves."""
    novelty: float
    """1 for a surface like the samples, and more for others. The interval widens by it."""


def _held_in_range(inputs: Floats, scaler: Scaler) -> tuple[Floats, float]:
    """A straight line is not followed far beyond the samples. Also gives the novelty."""
    deviations = scaler(inputs)
    held = np.clip(deviations, -FURTHEST, FURTHEST)
    spread = np.sqrt(np.mean(np.clip(deviations, -3 * FURTHEST, 3 * FURTHEST) ** 2))
    return scaler.mean + held * scaler.deviation, max(float(spread) / USUAL_SPREAD, 1.0)


def _monotone(values: Floats) -> Floats:
    return (np.maximum.accumulate(values) + np.minimum.accumulate(values[::-1])[::-1]) / 2
