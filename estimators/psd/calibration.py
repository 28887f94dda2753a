"""What the top layer says about the whole load, as a lab's sieve results have taught it."""

from dataclasses import dataclass

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from estimators.errors import Refusal
from estimators.learning.regression import Linear
from estimators.psd.bypass import UsualLoad
from estimators.psd.networks import FIRST_NETWORK, rules_of
from estimators.psd.surface import Surface
from estimators.psd.usual_picture import UsualPicture
from estimators.reports.error_figures import rmse
from estimators.values.arrays import Floats

INPUT_SIZES_PX = 2 ** np.arange(2.5, 9.1, 0.5)
"""A calibration reads how much of the belt is covered by stones below each of these sizes."""
SCALE_TOLERANCE = 1.15
"""The factor by which a frame's scale may lie outside those of the samples."""
MOST_TEXTURE_DEVIATIONS = 6.0
"""The texture's distance from the samples' mean beyond which a frame is refused."""
MOST_INPUT_DEVIATIONS = 3.5
"""Any one input is held within this distance from the samples' mean."""
USUAL_INPUT_DEVIATIONS = 1.5
"""Up to this root mean square distance of all inputs, a surface is like the samples."""


def as_angle(passing_pct: Floats) -> Floats:
    """Take the arcsine transform, under which a curve's errors are alike at its middle and ends."""
    return np.arcsin(np.sqrt(np.clip(passing_pct, 0, 100) / 100))


def as_percent(angle: Floats) -> Floats:
    """Undo `as_angle`."""
    return 100 * np.sin(np.clip(angle, 0, np.pi / 2)) ** 2


def log_texture(surface: Surface) -> Floats:
    return np.log(surface.texture + 1e-3)


def inputs_of(surface: Surface, mm_per_px: float) -> Floats:
    """Gather the (inputs,) that the regressions read. `mm_per_px` is the calibration's scale."""
    inputs = [surface.area_finer_than(INPUT_SIZES_PX * mm_per_px), log_texture(surface)]
    if surface.rules.calibrates_on_cover:
        inputs.append(surface.shares_of_belt())
    return np.concatenate(inputs)


class CalibratedSieve(Struct, frozen=True):
    """Two regressions for what passes one sieve, as an angle, and how to mix them."""

    size_mm: float
    outright: Linear
    """Gives the angle itself."""
    correction: Linear
    """Gives what to add to the angle that the camera sees."""
    outright_share: float

    def predict(self, inputs: Floats, seen_angle: float, novelty: float) -> float:
        """Give the angle that passes, from (1, inputs) of one surface."""
        outright = self.outright.predict(inputs)[0]
        corrected = seen_angle + self.correction.predict(inputs)[0]
        # Only the correction follows the camera beyond what the samples showed.
        share = self.outright_share / novelty**2
        return share * outright + (1 - share) * corrected

    def without_bias(self, bias_angle: float) -> "CalibratedSieve":
        return replace(
            self,
            outright=replace(self.outright, offset=self.outright.offset - bias_angle),
            correction=replace(self.correction, offset=self.correction.offset - bias_angle),
        )


@dataclass(frozen=True)
class CalibratedAngles:
    angles: Floats
    """What passes each of a calibration's sieves."""
    novelty: float
    """1 for a surface like the samples, and more for others. The interval widens by it."""


class Calibration(Struct, frozen=True):
    sieves: list[CalibratedSieve]
    """From the finest to the coarsest."""
    mm_per_px: tuple[float, float]
    """The lowest and the highest scale of the samples."""
    texture_mean: Floats
    texture_deviation: Floats
    """These two describe the samples' `log_texture`."""
    top_passes_all: bool
    """Whether all of every sample passed the coarsest sieve."""
    half_widths: Floats | None = None
    """Of each sieve's interval, as angles."""
    network: int = FIRST_NETWORK
    """The outline network whose features it has learnt from."""
    usual: UsualLoad | None = None
    """What lies beyond it goes round the calibration. None in Beltlab 0.1."""
    corrects: bool = True
    """If not, the curve stays as the camera sees it, and gains only its interval."""
    usual_picture: UsualPicture | None = None
    """None if the samples' features do not say how they were photographed."""

    @property
    def sieves_mm(self) -> tuple[float, ...]:
        return tuple(sieve.size_mm for sieve in self.sieves)

    def check_camera(self, surface: Surface) -> None:
        """Raise `Refusal` unless the surface was measured as the samples were."""
        if surface.networks != {self.network}:
            raise Refusal("the frame was outlined by another network than the model learnt from")
        lowest, highest = self.mm_per_px
        if not lowest / SCALE_TOLERANCE <= surface.mm_per_px <= highest * SCALE_TOLERANCE:
            raise Refusal("the image has another scale than those the model learnt from")

    def check_material(self, surface: Surface) -> None:
        """Raise `Refusal` unless the surface has about the texture of the samples."""
        deviations = (log_texture(surface) - self.texture_mean) / self.texture_deviation
        if rmse(deviations) > MOST_TEXTURE_DEVIATIONS:
            raise Refusal("the material or the light is unlike what the model learnt from")

    def predict(self, surface: Surface) -> CalibratedAngles:
        """Estimate what the lab would find on each of the calibration's sieves."""
        lowest_mm_per_px, _ = self.mm_per_px
        inputs = inputs_of(surface, lowest_mm_per_px)[None]
        novelty = 1.0
        if rules_of(self.network).limits_extrapolation:
            # A straight line is not followed far beyond the samples.
            scaler = self.sieves[0].outright.scaler
            deviations = scaler(inputs)
            held = np.clip(deviations, -MOST_INPUT_DEVIATIONS, MOST_INPUT_DEVIATIONS)
            inputs = scaler.mean + held * scaler.deviation
            novelty = _novelty(deviations)
        if not self.corrects:
            return CalibratedAngles(as_angle(surface.passing_pct(self.sieves_mm)), novelty)

        seen_angles = as_angle(surface.visible_pct(self.sieves_mm))
        angles = []
        for sieve, seen_angle in zip(self.sieves, seen_angles, strict=True):
            angles.append(sieve.predict(inputs, seen_angle, novelty))
        return CalibratedAngles(_made_rising(np.array(angles)), novelty)


def _novelty(deviations: Floats) -> float:
    """Say how many times further from the samples' mean the inputs lie than is usual."""
    # One wild input must not decide alone.
    limit = 3 * MOST_INPUT_DEVIATIONS
    spread = rmse(np.clip(deviations, -limit, limit))
    return max(spread / USUAL_INPUT_DEVIATIONS, 1.0)


def raised_to_rise(values: Floats) -> Floats:
    """Give the lowest sequence that never falls and is nowhere below `values`."""
    return np.maximum.accumulate(values)


def lowered_to_rise(values: Floats) -> Floats:
    """Give the highest sequence that never falls and is nowhere above `values`."""
    return np.minimum.accumulate(values[::-1])[::-1]


def _made_rising(values: Floats) -> Floats:
    return (raised_to_rise(values) + lowered_to_rise(values)) / 2
