"""Learning what the top layer says about the whole load, from the lab's sieve results."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import msgspec
import numpy as np

from estimators.errors import BadInput
from estimators.learning.models import Example, Method
from estimators.learning.regression import Linear, ridges
from estimators.psd.bypass import UsualLoad
from estimators.psd.calibration import (
    CalibratedSieve,
    Calibration,
    as_angle,
    inputs_of,
    log_texture,
)
from estimators.psd.model import CurveModel
from estimators.psd.networks import rules_of
from estimators.psd.surface import Surface
from estimators.psd.usual_picture import UsualPicture
from estimators.sieving.curve import Curve
from estimators.validation.folds import grouped_folds
from estimators.values.arrays import Floats, Integers

LEAST_USING_SHARE = 0.2
"""A sieve is calibrated only if the lab used it for this share of the samples."""
LEAST_KNOWN_SHARE = 0.5
"""It must also lie within the curves of this share of the samples."""
LEAST_GROUPS = 2
"""Fewer groups of samples cannot be split into folds."""
MANY_SAMPLES = 50
"""From this many on, fewer folds choose the penalty well enough."""
TEXTURE_MARGIN = 0.05
"""Added to the texture's deviation, so that very uniform samples do not refuse all else."""


@dataclass(frozen=True)
class _SieveRidges:
    """One sieve's regression, and its mean squared error out of fold, for each penalty."""

    size_mm: float
    models: list[Linear]
    errors: Floats


def fit(examples: Sequence[Example], method: Method) -> CurveModel:
    """Calibrate on whole samples' curves alone, down to the finest sieve that most of them used."""
    sieves_mm = _sieves_in_use(examples)
    surfaces = [Surface(example.frames) for example in examples]
    network = _common_network(surfaces)

    usual_picture = UsualPicture.of(surfaces)
    if usual_picture:
        surfaces = [usual_picture.without_haze(surface) for surface in surfaces]

    usual = None
    if rules_of(network).bypasses_calibration:
        curves = [example.curve for example in examples]
        usual = UsualLoad.of(surfaces, curves, np.array(sieves_mm))
        # Whether the lab's bucket caught a lump is chance, so such a sample teaches nothing.
        rows = _rows_without_lumps(surfaces, usual)
        if len({examples[row].group for row in rows}) >= LEAST_GROUPS:
            examples = [examples[row] for row in rows]
            surfaces = [surfaces[row] for row in rows]

    scales = [surface.mm_per_px for surface in surfaces]
    sieves = _fit_sieves(examples, surfaces, sieves_mm, min(scales), method.seed)
    textures = np.array([log_texture(surface) for surface in surfaces])
    coarsest_mm = sieves[-1].size_mm
    calibration = Calibration(
        sieves=sieves,
        mm_per_px=(min(scales), max(scales)),
        texture_mean=textures.mean(axis=0),
        texture_deviation=textures.std(axis=0) + TEXTURE_MARGIN,
        top_passes_all=all(_passes_all(example.curve, coarsest_mm) for example in examples),
        network=network,
        usual=usual,
        usual_picture=usual_picture,
    )
    setup = replace(method.setup, network=network)
    return CurveModel(
        method=msgspec.structs.replace(method, setup=setup),
        summary=f"calibrated on {len(sieves)} sieves from {sieves[0].size_mm:g} mm",
        sieves_mm=calibration.sieves_mm,
        calibration=calibration,
    )


def _sieves_in_use(examples: Sequence[Example]) -> list[float]:
    """List the sieves that enough of the samples used, from the finest to the coarsest."""
    uses: Counter[float] = Counter()
    for example in examples:
        uses.update(example.curve.sieves_mm)
    least_uses = LEAST_USING_SHARE * len(examples)
    return sorted(sieve_mm for sieve_mm, count in uses.items() if count >= least_uses)


def _common_network(surfaces: Sequence[Surface]) -> int:
    networks: set[int] = set()
    for surface in surfaces:
        networks |= surface.networks
    if len(networks) > 1:
        raise BadInput("The samples were outlined by different networks.")
    return networks.pop()


def _rows_without_lumps(surfaces: Sequence[Surface], usual: UsualLoad) -> list[int]:
    return [row for row, surface in enumerate(surfaces) if not usual.has_lumps(surface.largest_mm)]


def _fit_sieves(
    examples: Sequence[Example],
    surfaces: Sequence[Surface],
    sieves_mm: Sequence[float],
    mm_per_px: float,
    seed: int,
) -> list[CalibratedSieve]:
    """Fit both regressions of each sieve that enough of the samples have a result for."""
    # Each of these has a row for each sample.
    inputs = np.array([inputs_of(surface, mm_per_px) for surface in surfaces])
    lab_angles = as_angle(np.array([example.curve.passing_at(sieves_mm) for example in examples]))
    seen_angles = as_angle(np.array([surface.visible_pct(sieves_mm) for surface in surfaces]))
    groups = np.array([example.group for example in examples])
    fold_count = 20 if len(examples) < MANY_SAMPLES else 5

    outrights = []
    corrections = []
    for column, sieve_mm in enumerate(sieves_mm):
        is_known = np.isfinite(lab_angles[:, column])
        if is_known.mean() < LEAST_KNOWN_SHARE or len(set(groups[is_known])) < LEAST_GROUPS:
            continue
        folds = grouped_folds(groups[is_known].tolist(), fold_count, seed)
        lab = lab_angles[is_known, column]
        seen = seen_angles[is_known, column]
        outrights.append(_fit_ridges(sieve_mm, inputs[is_known], lab, folds))
        corrections.append(_fit_ridges(sieve_mm, inputs[is_known], lab - seen, folds))
    if not outrights:
        raise BadInput("The samples have no sieve in common.")
    return _mix_best(outrights, corrections)


def _fit_ridges(sieve_mm: float, inputs: Floats, angles: Floats, folds: Integers) -> _SieveRidges:
    """Regress the (samples,) angles on the (samples, inputs), with each penalty."""
    models, held_out = ridges(inputs, angles, folds)
    squared_errors = (held_out - angles[:, None]) ** 2
    return _SieveRidges(sieve_mm, models, squared_errors.mean(axis=0) + 1e-12)


def _mix_best(
    outrights: Sequence[_SieveRidges], corrections: Sequence[_SieveRidges]
) -> list[CalibratedSieve]:
    """Choose each sieve's two regressions, and weigh them by the inverse of their errors."""
    outright_penalty = _best_penalty(outrights)
    correction_penalty = _best_penalty(corrections)
    sieves = []
    for outright, correction in zip(outrights, corrections, strict=True):
        outright_error = outright.errors[outright_penalty]
        correction_error = correction.errors[correction_penalty]
        sieve = CalibratedSieve(
            size_mm=outright.size_mm,
            outright=outright.models[outright_penalty],
            correction=correction.models[correction_penalty],
            outright_share=float(correction_error / (outright_error + correction_error)),
        )
        sieves.append(sieve)
    return sieves


def _best_penalty(sieves: Sequence[_SieveRidges]) -> int:
    """Give the index of one penalty for all sieves: one sieve's errors are too few to choose by."""
    total_errors = np.sum([sieve.errors for sieve in sieves], axis=0)
    return int(total_errors.argmin())


def _passes_all(curve: Curve, sieve_mm: float) -> bool:
    return bool(curve.passing_at([sieve_mm])[0] == 100)
