"""The candidates that `auto` chooses among, from the plainest to the most elaborate."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from estimators.learning import ensemble
from estimators.learning.ensemble import Blend, Candidate
from estimators.learning.regression import ridge
from estimators.mass import pieces, sketch, texture
from estimators.mass.features import MassFeatures, QuickFeatures
from estimators.values.arrays import Floats, Integers

PAPER = "the paper's features"
PRETRAINED = "pretrained features"
ONE_CRUMB = np.array([1e-4, 1e-4, 1e-4, 1e-6, 1e-8, 1e-5, 1e-5, 1e-6])
"""About what a crumb adds to each sum over pieces, so that a sum of nothing has a logarithm."""
ONE_SKETCHED_CRUMB = np.array([3e-3, 3e-3, 3e-3, 3e-5, 3e-7, 3e-3, *[1e-3] * 7])
"""The same for a sketch. It is larger, since many frames leave the ladders' top rungs empty."""


class Levelled(NamedTuple):
    """A frame's sketch, as it would be in the usual light."""

    sums: Floats
    appearance: Floats | None

    @classmethod
    def of(cls, frame: QuickFeatures, gain: float = 1.0, is_sturdy: bool = False) -> "Levelled":
        """Undo the gain. If `is_sturdy`, leave out what noise, blur and compression change."""
        assert frame.sketch
        sums = frame.sketch.sums_without(gain)
        if is_sturdy:
            sums = sums[: sketch.CREASES, 1:, : sketch.FINE_RELIEF]
        return cls(sums, frame.appearance)


Frame = TypeVar("Frame", MassFeatures, Levelled)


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


def _appearance(frame: MassFeatures | Levelled) -> Floats:
    assert frame.appearance is not None
    return _joined(frame.appearance)


def _sketched_volume(frame: Levelled) -> Floats:
    return frame.sums[: sketch.CREASES, :, sketch.VOLUME].mean() + 1e-6


def _sketched_area(frame: Levelled) -> Floats:
    return frame.sums[sketch.ANY_CONTRAST, 0, sketch.AREA] + 1e-4


def _sketched_proportions(frame: Levelled) -> Floats:
    crumb = ONE_SKETCHED_CRUMB[: frame.sums.shape[-1]]
    return np.log((frame.sums + crumb) / _sketched_volume(frame))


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
SKETCH_VIEWS: ensemble.Views[Levelled] = {
    "volume": _sketched_volume,
    "area": _sketched_area,
    "sums over pieces": lambda frame: frame.sums[..., : sketch.INSIDE].ravel(),
    "sums of shape and texture": lambda frame: frame.sums.ravel(),
    "proportions": lambda frame: _sketched_proportions(frame)[..., : sketch.INSIDE].ravel(),
    "proportions and texture": lambda frame: _sketched_proportions(frame).ravel(),
    "mean texture": lambda frame: frame.sums.ravel() / _sketched_area(frame),
    "roots of the sums": lambda frame: np.sqrt(frame.sums).ravel(),
    PRETRAINED: _appearance,
}
"""Model files store the names of both kinds of views."""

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
    Candidate("roots of the sums", ridge, "root"),
)
LEARNT_ELSEWHERE = (Candidate(PRETRAINED, ridge, "root"), Candidate(PRETRAINED, ridge))
TIERS = ((ADDITIVE, 1.0), (WHOLE_IMAGE, 0.96), (LEARNT_ELSEWHERE, 0.85))
"""Each tier joins only if it cuts the validation error to this share of what it was."""


def choose(
    views: ensemble.Views[Frame], frames: Sequence[Frame], masses: Floats, folds: Integers
) -> Blend:
    """Fit tier after tier, and give the last blend that paid. The arrays are (frames,)."""
    # Empty frames are recognised, not regressed, and they have no logarithm.
    rows = np.flatnonzero(masses)
    can_validate = len(set(folds[rows])) > 1
    if can_validate:
        frames = [frames[row] for row in rows.tolist()]
        masses = masses[rows]
        folds = folds[rows]

    has_appearance = all(frame.appearance is not None for frame in frames)
    fitted: list[ensemble.Fitted] = []
    chosen = Blend([], np.inf)
    for candidates, error_share in TIERS:
        if candidates is LEARNT_ELSEWHERE and not has_appearance:
            continue
        with_view = [candidate for candidate in candidates if candidate.view in views]
        fitted += ensemble.fit_each(with_view, views, frames, masses, folds)
        blend = ensemble.blend(fitted, masses)
        if blend.rmse < error_share * chosen.rmse:
            chosen = blend
    return chosen
