"""Teaching the shipped networks a plant's own material."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from estimators.errors import BadInput
from estimators.files.disk import Blob
from estimators.psd.cells import Cover
from estimators.psd.outlining.fields import Ground
from estimators.psd.outlining.learning import scenes
from estimators.psd.outlining.learning.collage import cut_out
from estimators.psd.outlining.learning.crops import Source
from estimators.psd.outlining.learning.photos import Outlined
from estimators.psd.outlining.learning.training import TrainingSchedule, train
from estimators.psd.outlining.pyramid import views_of
from estimators.psd.outlining.scoring import score
from estimators.psd.outlining.segmenter import Segmenter
from estimators.psd.outlining.weights import networks_from, weights_of
from estimators.validation.folds import grouped_folds

log = logging.getLogger(__name__)

STEPS = 300
RATE = 1.5e-4
CROPS_A_STEP = 6
CROP_SIDE_PX = 256
SCORED_FROM = 4
"""With fewer samples than this, none can be spared for scoring."""


@dataclass(frozen=True)
class OutlineFigures:
    photos: int
    tested: int
    f1_before: float | None = None
    f1_after: float | None = None
    area_f1_before: float | None = None
    area_f1_after: float | None = None

    def __str__(self) -> str:
        if not self.tested:
            return f"Not scored: that needs {SCORED_FROM} samples, so that one can be left out."
        return (
            f"F1 on {self.tested} of {self.photos} photos, left out: {self.f1_after:.2f}, "
            f"against {self.f1_before:.2f} before. By area: {self.area_f1_after:.2f}, "
            f"against {self.area_f1_before:.2f}."
        )


def fine_tune(
    photos: Sequence[Outlined],
    groups: Sequence[str],
    start: Blob | None = None,
    steps: int = STEPS,
    seed: int = 0,
) -> tuple[Blob, OutlineFigures]:
    if not any(photo.labels.any() for photo in photos):
        raise BadInput("None of the masks outlines a particle.")
    left_out = (grouped_folds(groups, 5, seed) == 1) & (len(set(groups)) >= SCORED_FROM)
    learn = [photo for photo, out in zip(photos, left_out, strict=True) if not out]
    tested = [photo for photo, out in zip(photos, left_out, strict=True) if out]

    log.info("Preparing to learn from %d photos", len(learn))
    segmenter = Segmenter(start)
    learn = [_with_ground_seen_by(segmenter, photo) for photo in learn]
    sources = _sources(np.random.default_rng(seed), learn, scene_count=max(steps // 8, 1))
    networks = networks_from(start)
    schedule = TrainingSchedule(steps, RATE, CROPS_A_STEP, CROP_SIDE_PX, seed, is_fine_tuning=True)
    train(networks, sources, schedule)
    weights = weights_of(networks)

    if not tested:
        return weights, OutlineFigures(len(photos), 0)
    before = score(segmenter, tested)
    after = score(Segmenter(weights), tested)
    figures = OutlineFigures(
        photos=len(photos),
        tested=len(tested),
        f1_before=before.f1,
        f1_after=after.f1,
        area_f1_before=before.area_f1,
        area_f1_after=after.area_f1,
    )
    return weights, figures


def _with_ground_seen_by(segmenter: Segmenter, photo: Outlined) -> Outlined:
    """Masks do not tell fines from belt, so the networks are held to what they say today."""
    cover = segmenter(photo.image).cover
    assert cover is not None
    cover = cv2.resize(cover, photo.labels.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    ground = np.full(cover.shape, Ground.UNKNOWN, np.uint8)
    ground[cover == Cover.FINES] = Ground.FINES
    ground[cover == Cover.BELT] = Ground.BELT
    return replace(photo, ground=ground)


def _sources(rng: np.random.Generator, own: list[Outlined], scene_count: int) -> list[Source]:
    """Simulated scenes stay in the mix, so that the networks forget nothing they will need."""
    views = views_of(*own[0].labels.shape[::-1])
    coarser = views[max(len(views) - 2, 0)]
    sources = [Source(own, 0.65, (0.8 * coarser.zoom, 1.2 * views[0].zoom))]
    for draw, share in (
        (scenes.simulated_load, 0.14),
        (scenes.simulated_conveyor, 0.03),
        (scenes.simulated_clutter, 0.03),
    ):
        sources.append(Source([draw(rng) for _ in range(scene_count)], share))
    stones = cut_out(own)
    if stones:
        stage = scenes.SceneKind([Source(own, 1, (1, 1))], beds=[], conveyors=[], stones=stones)
        sources.append(Source([stage.more_stones(rng) for _ in range(2 * scene_count)], 0.15))
    return sources
