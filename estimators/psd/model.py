"""The grading curve of a surface: as it is seen, or calibrated to the lab's sieves."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from msgspec.structs import replace

from estimators.errors import Refusal
from estimators.learning.models import Example, Method, Model, Weights
from estimators.psd.calibrated_curve import calibrated_curve
from estimators.psd.calibration import Calibration, as_angle
from estimators.psd.features import SurfaceFeatures, only_stones_above
from estimators.psd.surface import Surface
from estimators.sieving.curve import COARSER_SIEVES_MM, DEFAULT_SIEVES_MM
from estimators.validation.intervals import error_bound
from estimators.values.arrays import Floats
from estimators.values.results import Grading

CLASS_WIDTH = 1.06
"""A size class reaches up to this factor beyond the largest stone in it."""
LEAST_RMSE_SHARE = 0.1
"""A sieve with less of the largest RMSE has hardly any errors, as where everything passes."""


class CurveModel(Model, frozen=True, kw_only=True):
    sieves_mm: tuple[float, ...] = DEFAULT_SIEVES_MM
    """The sieves that it reports on."""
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
        """Tell whether it can report on a sieve.

        A calibration says nothing below the lab's sieves. Above them, the camera decides.
        """
        calibration = self.calibration
        if calibration is None:
            return True
        if sieve_mm <= calibration.sieves_mm[-1]:
            return sieve_mm >= calibration.sieves_mm[0]
        return calibration.top_passes_all or calibration.usual is not None

    def on_sieves(self, sieves_mm: Sequence[float]) -> Self:
        """Make it report on those of the given sieves that it knows, if it knows any."""
        known = tuple(sieve_mm for sieve_mm in sieves_mm if self.knows(sieve_mm))
        if not known:
            return self
        return replace(self, sieves_mm=known, sieves_are_chosen=True)

    def estimate(self, frames: Sequence[SurfaceFeatures], weights: Weights = None) -> Grading:
        surface = Surface(frames)
        sieves_mm = self._sieves_for(surface)
        inferred = tuple(sieve_mm < surface.resolved_mm for sieve_mm in sieves_mm)
        if surface.is_empty:
            return Grading(sieves_mm, value=None, particles=0, inferred=inferred)
        if self.calibration is None:
            passing_pct = surface.passing_pct(sieves_mm)
            interval = None
        else:
            calibrated = calibrated_curve(self.calibration, surface, sieves_mm)
            passing_pct = calibrated.passing_pct
            interval = calibrated.interval
        value = tuple(passing_pct.tolist())
        return Grading(sieves_mm, value, surface.particles, inferred, interval, surface.seen())

    def remains_of_refused(self, frame: SurfaceFeatures) -> list[SurfaceFeatures]:
        """Keep a frame's lumps, which need no calibration, unless another camera took it."""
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
        """Give the sieves to report on. The default ones go on until the largest stone passes."""
        are_default = self.sieves_mm == DEFAULT_SIEVES_MM and not self.sieves_are_chosen
        if not are_default or self.calibration or not surface.rules.extends_sieves:
            return self.sieves_mm
        needed_mm = CLASS_WIDTH * (surface.largest_mm or 0)
        sieves_mm = list(DEFAULT_SIEVES_MM)
        for sieve_mm in COARSER_SIEVES_MM:
            if sieves_mm[-1] < needed_mm:
                sieves_mm.append(sieve_mm)
        return tuple(sieves_mm)

    def with_intervals(self, examples: Sequence[Example], held_out: Sequence[Grading]) -> Self:
        assert self.calibration
        errors = _angle_errors(self.calibration, examples, held_out)
        calibration = replace(self.calibration, half_widths=_half_widths(errors))
        return replace(self, calibration=calibration)

    def adjusted(
        self, examples: Sequence[Example], answers: Sequence[Grading], share: float
    ) -> Self:
        assert self.calibration
        errors = _angle_errors(self.calibration, examples, answers)
        counts = np.maximum(np.isfinite(errors).sum(axis=0), 1)
        biases = share * np.nansum(errors, axis=0) / counts
        sieves = []
        for sieve, bias in zip(self.calibration.sieves, biases.tolist(), strict=True):
            sieves.append(sieve.without_bias(bias))
        return replace(self, calibration=replace(self.calibration, sieves=sieves))

    def uncorrected(self) -> Self:
        assert self.calibration
        summary = "the uncalibrated curve, with intervals from the lab's results"
        return replace(self, summary=summary, calibration=replace(self.calibration, corrects=False))


def _half_widths(errors: Floats) -> Floats:
    """Work out half of each sieve's interval, from the (examples, sieves) errors out of fold.

    Twenty errors place one sieve's bound poorly. Each in units of its sieve's RMSE, the errors of
    all sieves place it well.
    """
    counts = np.maximum(np.isfinite(errors).sum(axis=0), 3)
    rmses = np.sqrt(np.nansum(errors**2, axis=0) / counts) + 1e-6
    has_errors = rmses > LEAST_RMSE_SHARE * rmses.max()
    standard_errors = (errors / rmses)[:, has_errors]
    bound = error_bound(standard_errors[np.isfinite(standard_errors)])
    # The RMSEs are themselves estimates, and the poorer the fewer errors they rest on.
    allowance = 1 + 1.5 / counts
    return rmses * bound * allowance


def _angle_errors(
    calibration: Calibration, examples: Sequence[Example], answers: Sequence[Grading]
) -> Floats:
    """Give camera minus lab as angles, in the shape (examples, the calibration's sieves).

    An example with a lump is all NaN: a lump says nothing about the calibration, and the lab's
    bucket may have missed it.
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
