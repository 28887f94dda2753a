"""Teaching the shipped network a plant's own material."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from estimators.errors import BadInput
from estimators.files import Blob
from estimators.psd.outlining.augmentation import Outlined
from estimators.psd.outlining.collage import collage, cut_out
from estimators.psd.outlining.pretraining import simulated_scene
from estimators.psd.outlining.scoring import score
from estimators.psd.outlining.segmenter import Segmenter, network_from, weights_of
from estimators.psd.outlining.training import Source, train
from estimators.validation.folds import grouped_folds

log = logging.getLogger(__name__)

STEPS = 500
SCORED_FROM = 4
"""With fewer samples than this, none can be spared for scoring."""


@dataclass(frozen=True)
class OutlineFigures:
    photos: int
    tested: int
    f1_before: float | None
    f1_after: float | None

    def __str__(self) -> str:
        if not self.tested:
            return f"Not scored: that needs {SCORED_FROM} samples, so that one can be left out."
        return (
            f"F1 on {self.tested} of {self.photos} photos, left out: {self.f1_after:.2f}, "
            f"against {self.f1_before:.2f} before."
        )


def fine_tune(
    photos: Sequence[Outlined],
    groups: Sequence[str],
    start: Blob | None = None,
    steps: int = STEPS,
    seed: int = 0,
) -> tuple[Blob, OutlineFigures]:
    """Simulated scenes stay in the mix, so that the network forgets nothing it will need."""
    if not any(photo.labels.any() for photo in photos):
        raise BadInput("None of the masks outlines a particle.")
    left_out = (grouped_folds(groups, 5, seed) == 1) & (len(set(groups)) >= SCORED_FROM)
    learn = [photo for photo, out in zip(photos, left_out, strict=True) if not out]
    tested = [photo for photo, out in zip(photos, left_out, strict=True) if out]
    log.info("Preparing to learn from %d photos", len(learn))
    rng, count = np.random.default_rng(seed), max(steps // 12, 1)
    sources = [Source(learn, 0.6, (0.8, 1.8)), Source([*map(simulated_scene, range(count))], 0.15)]
    if stones := cut_out(learn):
        grounds = (_patch(rng, learn[n % len(learn)]) for n in range(2 * count))
        sources.append(Source([collage(rng, ground, stones) for ground in grounds], 0.25))
    train(network := network_from(start), sources, steps, 7e-4, seed)
    weights = weights_of(network)
    before, after = (score(Segmenter(w), tested).f1 if tested else None for w in (start, weights))
    return weights, OutlineFigures(len(photos), len(tested), before, after)


def _patch(rng: np.random.Generator, photo: Outlined, side_px: int = 512) -> Outlined:
    top, left = (rng.integers(max(whole - side_px, 0) + 1) for whole in photo.labels.shape)
    window = np.s_[top : top + side_px, left : left + side_px]
    return Outlined(photo.image[window], photo.labels[window])
