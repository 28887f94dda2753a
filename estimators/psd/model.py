"""The grading curve of a surface: as it is seen, or calibrated to the lab's sieves."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from msgspec.structs import replace

from estimators.errors import Refusal
from estimators.learning.models import Example, Method, Model, Weights
from estimators.psd.bypass import SHARE_ERROR, Bypass
from estimators.psd.calibration import Calibration, as_angle, as_percent
from estimators.psd.features import SurfaceFeatures, only_stones_above
from estimators.psd.networks import FIRST_NETWORK
from estimators.psd.surface import Surface
from estimators.sieving.curve import COARSER_SIEVES_MM, DEFAULT_SIEVES_MM
from estimators.validation.intervals import error_bound
from estimators.values.answers import Interval
from estimators.values.arrays import Floats
from estimators.values.results import Grading

LEAST_JUDGED = 0.2
"""With less of the load going through a calibration, it need not look like the samples."""


class CurveModel(Model, frozen=True, kw_only=True):
    sieves_mm: tuple[float, ...] = DEFAULT_SIEVES_MM
    calibration: Calibration | None = None
    sieves_are_chosen: bool = False
    """If not, the default sieves go on as far as the stones do."""

    @property
    def network(self) -> int | None:
        """The outline network whose features it needs. Uncalibrated, it reads any."""
        if self.calibration is None:
            return None
        return self.calibration.network

    def knows(self, sieve_mm: float) -> bool:
        """A calibration says nothing below the lab's sieves. Above them, the camera decides."""
        calibration = self.calibration
        if calibration is None:
            return True
        if sieve_mm <= calibration.sieves_mm[-1]:
            return sieve_mm >= calibration.sieves_mm[0]
        return calibration.top_passes_all or calibration.usual is not None

    def on_sieves(self, sieves_mm: Sequence[float]) -> Self:
        """Reporting on those of the given sieves that it knows, if any."""
        known = tuple(filter(self.knows, sieves_mm))
        if not known:
            return self
        return replace(self, sieves_mm=known, sieves_are_chosen=True)

    def estimate(self, frames: Sequence[SurfaceFeatures], weights: Weights = None) -> Grading:
        surface = Surface(frames)
        sieves_mm = self._sieves_for(surface)
        inferred = tuple(sieve < surface.resolved_mm for sieve in sieves_mm)
        if not surface.frames:
            return Grading(sieves_mm, None, 0, inferred)
        interval = None
        if self.calibration is None:
            passing = surface.passing_pct(sieves_mm)
        else:
            passing, interval = _calibrated(self.calibration, surface, sieves_mm)
        value = tuple(passing.tolist())
        return Grading(sieves_mm, value, surface.particles, inferred, interval, surface.seen())

    def remains_of_refused(self, frame: SurfaceFeatures) -> list[SurfaceFeatures]:
        """Its lumps, which need no calibration, unless another camera took it."""
        calibration = self.calibration
        if calibration is None or calibration.usual is None:
            return []
        if not calibration.usual.has_lumps(frame.largest_mm):
            return []
        try:
            calibration.check_camera(Surface([frame]))
        except Refusal:
            return []
        return [only_stones_above(frame, calibration.usual.largest_mm)]

    def _sieves_for(self, surface: Surface) -> tuple[float, ...]:
        are_default = self.sieves_mm == DEFAULT_SIEVES_MM and not self.sieves_are_chosen
        if not are_default or self.calibration or FIRST_NETWORK in surface.networks:
            return self.sieves_mm
        # A size class reaches a little beyond the largest stone in it.
        needed_mm = 1.06 * (surface.largest_mm or 0)
        sieves_mm = list(DEFAULT_SIEVES_MM)
        for sieve_mm in COARSER_SIEVES_MM:
            if sieves_mm[-1] < needed_mm:
                sieves_mm.append(sieve_mm)
        return tuple(sieves_mm)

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


def _calibrated(
    calibration: Calibration, surface: Surface, sieves_mm: Sequence[float]
) -> tuple[Floats, tuple[Interval, ...] | None]:
    """The curve and its interval. What goes round the calibration is taken out, and put back."""
    calibration.check_camera(surface)
    bypass = Bypass.on(surface, calibration.usual, sieves_mm)
    if bypass.rest_share > LEAST_JUDGED:
        calibration.check_material(bypass.rest)
    read = calibration.read(bypass.rest)

    def on_sieves(known_pct: Floats) -> Floats:
        return _on_sieves(sieves_mm, calibration.sieves_mm, known_pct, bypass.rest)

    passing = bypass.added_to(on_sieves(as_percent(read.angles)))
    if calibration.half_widths is None:
        return passing, None
    half = read.novelty * calibration.half_widths
    low = np.minimum.accumulate(as_percent(read.angles - half)[::-1])[::-1]
    high = np.maximum.accumulate(as_percent(read.angles + half))
    low = np.minimum(bypass.added_to(on_sieves(low), SHARE_ERROR), passing)
    high = np.maximum(bypass.added_to(on_sieves(high), 1 / SHARE_ERROR), passing)
    return passing, tuple(zip(low.tolist(), high.tolist(), strict=True))


def _on_sieves(
    wanted_mm: Sequence[float], known_mm: Sequence[float], known_pct: Floats, surface: Surface
) -> Floats:
    """Between the lab's sieves the curve is interpolated. What the coarsest retains is divided
    as the camera sees it."""
    passing = np.interp(np.log(wanted_mm), np.log(known_mm), known_pct)
    beyond = np.array(wanted_mm) > known_mm[-1]
    if not beyond.any() or FIRST_NETWORK in surface.networks:
        return passing
    *retained, retained_on_coarsest = 100 - surface.passing_pct([*wanted_mm, known_mm[-1]])
    still_retained = np.array(retained) / max(retained_on_coarsest, 1e-6)
    return np.where(beyond, 100 - (100 - known_pct[-1]) * still_retained, passing)


def _angle_errors(
    calibration: Calibration, examples: Sequence[Example], answers: Sequence[Grading]
) -> Floats:
    """A row for each example, and a column for each of the calibration's sieves.

    A lump says nothing about the calibration, and the lab's bucket may have missed it.
    """
    sieves_mm = calibration.sieves_mm
    rows = []
    for example, answer in zip(examples, answers, strict=True):
        if answer.curve is None:
            continue
        camera = as_angle(answer.curve.passing_at(sieves_mm))
        row = camera - as_angle(example.curve.passing_at(sieves_mm))
        if calibration.usual and calibration.usual.has_lumps(answer.seen.largest_mm):
            row[:] = np.nan
        rows.append(row)
    return np.array(rows)


UNCALIBRATED = CurveModel(method=Method(), summary="the visible stones' volumes, not calibrated")
