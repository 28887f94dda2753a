"""The candidates that `auto` chooses among, from the plainest to the most elaborate."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from estimators.learning import ensemble
from estimators.learning.ensemble import Candidate, Member
from estimators.learning.regression import ridge
from estimators.mass import pieces, texture
from estimators.mass.features import MassFeatures
from estimators.values.arrays import Floats, Integers

PAPER = "the paper's features"
PRETRAINED = "pretrained features"
ONE_CRUMB = np.array([1e-4, 1e-4, 1e-4, 1e-6, 1e-8, 1e-5, 1e-5, 1e-6])
"""About what a crumb adds to each sum over pieces, so that a sum of nothing has a logarithm."""


def _volume(frame: MassFeatures) -> Floats:
    return frame.pieces[..., pieces.VOLUME].mean(dtype=float) + 1e-6


def _area(frame: MassFeatures) -> Floats:
    return frame.texture[texture.AREA].astype(float) + 1e-4


def _proportions(frame: MassFeatures) -> Floats:
    """Give the (64,) logarithms of the sums over pieces, each over the volume."""
    return np.log((frame.pieces + ONE_CRUMB) / _volume(frame)).ravel()


def _mean_texture(frame: MassFeatures) -> Floats:
    return frame.texture[texture.AREA + 1 :] / _area(frame)


def _joined(*blocks: Floats) -> Floats:
    return np.concatenate([block.ravel() for block in blocks], dtype=float)


def _appearance(frame: MassFeatures) -> Floats:
    assert frame.appearance is not None
    return _joined(frame.appearance)


VIEWS: ensemble.Views[MassFeatures] = {
    "volume": _volume,
    "area": _area,
    "sums over pieces": lambda frame: _joined(frame.pieces),
    "sums of shape and texture": lambda frame: _joined(frame.pieces, frame.texture),
    "proportions": _proportions,
    "mean texture": _mean_texture,
    "proportions and texture": lambda frame: np.append(_proportions(frame), _mean_texture(frame)),
    "learnt shades": lambda frame: _joined(frame.shades),
    "sums and the paper's features": lambda frame: _joined(frame.pieces, frame.paper),
    PAPER: lambda frame: _joined(frame.paper),
    PRETRAINED: _appearance,
}
"""Model files store these names."""

_through_zero = partial(ridge, through_zero=True)
ADDITIVE = (
    Candidate("sums over pieces", _through_zero),
    Candidate("sums of shape and texture", _through_zero),
    Candidate("proportions", ridge, "log", per="volume"),
    Candidate("proportions and texture", ridge, "log", per="volume"),
    Candidate("mean texture", ridge, per="area"),
)
"""Under each of these, twice the material reads exactly twice the mass."""
WHOLE_IMAGE = (
    Candidate("learnt shades", ridge),
    Candidate("sums and the paper's features", ridge),
    Candidate(PAPER, ridge),
)
LEARNT_ELSEWHERE = (Candidate(PRETRAINED, ridge, "root"), Candidate(PRETRAINED, ridge))
TIERS = ((ADDITIVE, 1.0), (WHOLE_IMAGE, 0.96), (LEARNT_ELSEWHERE, 0.85))
"""Each tier joins only if it cuts the validation error to this share of what it was."""


def choose(frames: Sequence[MassFeatures], masses: Floats, folds: Integers) -> list[Member]:
    """Fit tier after tier, and give the last blend that paid. The arrays are (frames,)."""
    has_appearance = all(frame.appearance is not None for frame in frames)
    fitted: list[ensemble.Fitted] = []
    chosen: list[Member] = []
    chosen_error = np.inf
    for candidates, error_share in TIERS:
        if candidates is LEARNT_ELSEWHERE and not has_appearance:
            continue
        fitted += ensemble.fit_each(candidates, VIEWS, frames, masses, folds)
        members, error = ensemble.blend(fitted, masses)
        if error < error_share * chosen_error:
            chosen = members
            chosen_error = error
    return chosen
