"""The grading curve of a surface: as it is seen, or calibrated to the lab's sieves."""

from collections.abc import Callable, Sequence
from typing import Self

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from estimators.arrays import Floats
from estimators.errors import Refusal
from estimators.models import Example, Method, Model, Weights
from estimators.psd.surface import Surface, SurfaceFeatures
from estimators.regression import Linear
from estimators.results import Grading
from estimators.sieving.curve import DEFAULT_SIEVES_MM
from estimators.validation.intervals import error_bound

CLASSES_PX = 2 ** np.arange(2.5, 9.1, 0.5)
SCALE_FACTOR = 1.15
UNLIKE = 6.0
"""The texture's distance from the training mean, in deviations, at which a frame is refused."""


def as_angle(passing_pct: Floats) -> Floats:
    """The arcsine transform, under which a curve's errors are alike at its middle and its ends."""
    return np.arcsin(np.sqrt(np.clip(passing_pct, 0, 100) / 100))


def _percent(angle: Floats) -> Floats:
    return 100 * np.sin(np.clip(angle, 0, np.pi / 2)) ** 2


def log_texture(surface: Surface) -> Floats:
    return np.log(surface.texture + 1e-3)


def _cover(surface: Surface, mm_per_px: float) -> Floats:
    return surface.area_finer_than(CLASSES_PX * mm_per_px)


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

    @property
    def sieves_mm(self) -> tuple[float, ...]:
        return tuple(sieve.size_mm for sieve in self.sieves)

    def check(self, surface: Surface) -> None:
        low, high = self.mm_per_px
        if not low / SCALE_FACTOR <= surface.mm_per_px <= high * SCALE_FACTOR:
            raise Refusal("the image has another scale than those the model learnt from")
        away = (log_texture(surface) - self.texture_mean) / self.texture_deviation
        if np.sqrt(np.mean(away**2)) > UNLIKE:
            raise Refusal("the material or the light is unlike what the model learnt from")

    def angles(self, surface: Surface) -> Floats:
        x = inputs_of(surface, self.mm_per_px[0])[None]
        seen = as_angle(surface.visible_pct(self.sieves_mm))
        read = [
            s.outright_share * s.outright.predict(x)[0]
            + (1 - s.outright_share) * (base + s.correction.predict(x)[0])
            for s, base in zip(self.sieves, seen, strict=True)
        ]
        return _monotone(np.array(read))


def inputs_of(surface: Surface, mm_per_px: float) -> Floats:
    return np.concatenate([_cover(surface, mm_per_px), log_texture(surface)])


def _monotone(values: Floats) -> Floats:
    return (np.maximum.accumulate(values) + np.minimum.accumulate(values[::-1])[::-1]) / 2


class CurveModel(Model, frozen=True, kw_only=True):
    sieves_mm: tuple[float, ...] = DEFAULT_SIEVES_MM
    calibration: Calibration | None = None

    def knows(self, sieve_mm: float) -> bool:
        """A calibration says nothing beyond the lab's sieves, unless all passed the coarsest."""
        if self.calibration is None:
            return True
        finest, *_, coarsest = self.calibration.sieves_mm * 2
        return finest <= sieve_mm and (sieve_mm <= coarsest or self.calibration.top_passes_all)

    def on_sieves(self, sieves_mm: Sequence[float]) -> Self:
        """Reporting on those of the given sieves that it knows, if any."""
        return replace(self, sieves_mm=tuple(filter(self.knows, sieves_mm)) or self.sieves_mm)

    def estimate(self, frames: Sequence[SurfaceFeatures], weights: Weights = None) -> Grading:
        surface = Surface(frames)
        inferred = tuple(sieve < surface.resolved_mm for sieve in self.sieves_mm)
        if not surface.particles:
            return Grading(self.sieves_mm, None, 0, inferred)
        passing, interval = surface.passing_pct(self.sieves_mm), None
        if calibration := self.calibration:
            calibration.check(surface)
            angles, between = calibration.angles(surface), self._between(calibration)
            passing = between(_percent(angles))
            if (half := calibration.half_widths) is not None:
                low = between(np.minimum.accumulate(_percent(angles - half)[::-1])[::-1])
                high = between(np.maximum.accumulate(_percent(angles + half)))
                interval = tuple(zip(low.tolist(), high.tolist(), strict=True))
        return Grading(
            self.sieves_mm, tuple(passing.tolist()), surface.particles, inferred, interval
        )

    def _between(self, calibration: Calibration) -> Callable[[Floats], Floats]:
        wanted, known = np.log(self.sieves_mm), np.log(calibration.sieves_mm)
        return lambda passing: np.interp(wanted, known, passing)

    def with_intervals(self, examples: Sequence[Example], held_out: Sequence[Grading]) -> Self:
        assert self.calibration
        errors = _angle_errors(self.calibration, examples, held_out)
        # Twenty errors place one sieve's bound poorly. Each in units of its sieve's RMSE, the
        # errors of all sieves place it well; the factor allows for those RMSEs being estimates.
        counts = np.maximum(np.isfinite(errors).sum(axis=0), 3)
        scales = np.sqrt(np.nansum(errors**2, axis=0) / counts) + 1e-6
        standard = (errors / scales)[:, scales > 0.1 * scales.max()]
        half_widths = scales * error_bound(standard[np.isfinite(standard)]) * (1 + 1.5 / counts)
        return replace(self, calibration=replace(self.calibration, half_widths=half_widths))

    def adjusted(
        self, examples: Sequence[Example], answers: Sequence[Grading], share: float
    ) -> Self:
        assert self.calibration
        errors = _angle_errors(self.calibration, examples, answers)
        biases = share * np.nansum(errors, axis=0) / np.maximum(np.isfinite(errors).sum(axis=0), 1)
        sieves = [
            replace(
                sieve,
                outright=replace(sieve.outright, offset=sieve.outright.offset - bias),
                correction=replace(sieve.correction, offset=sieve.correction.offset - bias),
            )
            for sieve, bias in zip(self.calibration.sieves, biases.tolist(), strict=True)
        ]
        return replace(self, calibration=replace(self.calibration, sieves=sieves))


def _angle_errors(
    calibration: Calibration, examples: Sequence[Example], answers: Sequence[Grading]
) -> Floats:
    """A row for each example, and a column for each of the calibration's sieves."""
    sieves_mm = calibration.sieves_mm
    return np.array(
        [
            as_angle(answer.curve.passing_at(sieves_mm)) - as_angle(e.curve.passing_at(sieves_mm))
            for e, answer in zip(examples, answers, strict=True)
            if answer.curve
        ]
    )


UNCALIBRATED = CurveModel(method=Method(), summary="the visible stones' volumes, not calibrated")
