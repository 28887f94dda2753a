"""Learning what the top layer says about the whole load, from the lab's sieve results."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import msgspec
import numpy as np

from estimators.errors import BadInput
from estimators.learning.models import Example, Method
from estimators.learning.regression import Linear, ridges
from estimators.psd.bypass import Usual
from estimators.psd.calibration import Calibration, Sieve, as_angle, inputs_of, log_texture
from estimators.psd.model import CurveModel
from estimators.psd.networks import FIRST_NETWORK
from estimators.psd.surface import Surface
from estimators.sieving.curve import Curve
from estimators.validation.folds import grouped_folds
from estimators.values.arrays import Floats, Integers


@dataclass(frozen=True)
class Tried:
    """One sieve's regression and its mean squared error, for each penalty."""

    size_mm: float
    models: list[Linear]
    errors: Floats


def _tried(size_mm: float, x: Floats, y: Floats, folds: Integers) -> Tried:
    models, held_out = ridges(x, y, folds)
    return Tried(size_mm, models, ((held_out - y[:, None]) ** 2).mean(axis=0) + 1e-12)


def fit(examples: Sequence[Example], method: Method) -> CurveModel:
    """Learns from whole samples' curves alone, down to the finest sieve that most of them used."""
    used = Counter(sieve for example in examples for sieve in example.curve.sieves_mm)
    sizes_mm = sorted(size for size, count in used.items() if count >= 0.2 * len(examples))
    surfaces = [Surface(example.frames) for example in examples]
    network = _network_of(surfaces)
    usual = None
    if network != FIRST_NETWORK:
        curves = [example.curve for example in examples]
        usual = Usual.of(surfaces, curves, np.array(sizes_mm))
        # Whether the lab's bucket caught a lump is chance, so such a sample teaches nothing.
        kept = [row for row, seen in enumerate(surfaces) if not usual.has_lumps(seen.largest_mm)]
        if len({examples[row].group for row in kept}) >= 2:
            examples = [examples[row] for row in kept]
            surfaces = [surfaces[row] for row in kept]
    lab = np.array([example.curve.passing_at(sizes_mm) for example in examples])
    scales = [surface.mm_per_px for surface in surfaces]
    x = np.array([inputs_of(surface, min(scales)) for surface in surfaces])
    seen = as_angle(np.array([surface.visible_pct(sizes_mm) for surface in surfaces]))
    groups = np.array([example.group for example in examples])

    outright, correction = [], []
    for size_mm, truth, base in zip(sizes_mm, as_angle(lab).T, seen.T, strict=True):
        rows = np.isfinite(truth)
        if rows.mean() >= 0.5 and len(set(groups[rows])) >= 2:
            folds = grouped_folds(groups[rows].tolist(), 20 if len(x) < 50 else 5, method.seed)
            outright.append(_tried(size_mm, x[rows], truth[rows], folds))
            correction.append(_tried(size_mm, x[rows], (truth - base)[rows], folds))
    if not outright:
        raise BadInput("The samples have no sieve in common.")
    # One penalty for all sieves: a single sieve's errors are too few to choose by.
    first, second = (np.sum([t.errors for t in way], 0).argmin() for way in (outright, correction))
    fitted = [
        Sieve(
            a.size_mm,
            a.models[first],
            b.models[second],
            outright_share=float(b.errors[second] / (a.errors[first] + b.errors[second])),
        )
        for a, b in zip(outright, correction, strict=True)
    ]
    textures = np.array([log_texture(surface) for surface in surfaces])
    calibration = Calibration(
        fitted,
        (min(scales), max(scales)),
        textures.mean(axis=0),
        textures.std(axis=0) + 0.05,
        top_passes_all=all(_passes_all(e.curve, fitted[-1].size_mm) for e in examples),
        network=network,
        usual=usual,
    )
    return CurveModel(
        method=msgspec.structs.replace(method, setup=replace(method.setup, network=network)),
        summary=f"calibrated on {len(fitted)} sieves from {fitted[0].size_mm:g} mm",
        sieves_mm=calibration.sieves_mm,
        calibration=calibration,
    )


def _network_of(surfaces: Sequence[Surface]) -> int:
    networks = set.union(*(surface.networks for surface in surfaces))
    if len(networks) > 1:
        raise BadInput("The samples were outlined by different networks.")
    return networks.pop()


def _passes_all(curve: Curve, sieve_mm: float) -> bool:
    return bool(curve.passing_at([sieve_mm])[0] == 100)
