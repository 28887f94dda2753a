"""Teaching the shipped networks a plant's own material."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import cv2
import numpy as np

from estimators.errors import BadInput
from estimators.files.disk import Blob
from estimators.learning.progress import SILENT, TrainingProgress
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

Item = TypeVar("Item")

STEPS = 300
RATE = 1.5e-4
CROPS_A_STEP = 6
CROP_SIDE_PX = 256
STEPS_A_SCENE = 8
"""For this many steps, one more scene of each kind is simulated."""
SCORED_FROM = 4
"""With fewer samples than this, none can be spared for scoring."""


@dataclass(frozen=True)
class OutlineFigures:
    """The scores on the photos that were left out, before and after fine-tuning."""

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
    progress: TrainingProgress = SILENT,
) -> tuple[Blob, OutlineFigures]:
    """Train on from `start`, or from the shipped weights. Give the new weights and their scores.

    `groups` names each photo's sample. A fifth of the samples is left out for scoring.
    """
    if not any(photo.labels.any() for photo in photos):
        raise BadInput("None of the masks outlines a particle.")
    is_tested = np.zeros(len(photos), bool)
    if len(set(groups)) >= SCORED_FROM:
        is_tested = grouped_folds(groups, 5, seed) == 1
    learn = [photos[row] for row in np.flatnonzero(~is_tested).tolist()]
    tested = [photos[row] for row in np.flatnonzero(is_tested).tolist()]

    progress.log(f"Preparing to learn from {len(learn)} photos")
    segmenter = Segmenter(start)
    learn = [_with_ground_seen_by(segmenter, photo) for photo in _cancellable(learn, progress)]
    scene_count = max(steps // STEPS_A_SCENE, 1)
    sources = _sources(np.random.default_rng(seed), learn, scene_count, progress)
    networks = networks_from(start)
    schedule = TrainingSchedule(steps, RATE, CROPS_A_STEP, CROP_SIDE_PX, seed, is_fine_tuning=True)
    train(networks, sources, schedule, progress=progress)
    weights = weights_of(networks)

    if not tested:
        return weights, OutlineFigures(len(photos), 0)
    before = score(segmenter, _cancellable(tested, progress))
    after = score(Segmenter(weights), _cancellable(tested, progress))
    figures = OutlineFigures(
        photos=len(photos),
        tested=len(tested),
        f1_before=before.f1,
        f1_after=after.f1,
        area_f1_before=before.area_f1,
        area_f1_after=after.area_f1,
    )
    return weights, figures


def _cancellable(items: Iterable[Item], progress: TrainingProgress) -> Iterator[Item]:
    """Yield the items, with a chance to stop before each."""
    for item in items:
        progress.check_cancelled()
        yield item


def _with_ground_seen_by(segmenter: Segmenter, photo: Outlined) -> Outlined:
    """Take the ground from what the networks say today, since masks tell no fines from belt."""
    cover = segmenter(photo.image).cover
    assert cover is not None
    height, width = photo.labels.shape
    cover = cv2.resize(cover, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
    ground = np.full(cover.shape, Ground.UNKNOWN, np.uint8)
    ground[cover == Cover.FINES] = Ground.FINES
    ground[cover == Cover.BELT] = Ground.BELT
    return replace(photo, ground=np.where(photo.ground == Ground.UNKNOWN, ground, photo.ground))


def _sources(
    rng: np.random.Generator, own: list[Outlined], scene_count: int, progress: TrainingProgress
) -> list[Source]:
    """Mix the plant's photos with simulated scenes, so that the networks forget nothing."""

    def drawn(draw: scenes.DrawScene, count: int) -> list[Outlined]:
        return [draw(rng) for _ in _cancellable(range(count), progress)]

    # The photos are shown at about the zooms at which frames of their size will be outlined.
    height, width = own[0].labels.shape
    views = views_of(width, height)
    finest = views[0]
    second_coarsest = views[max(len(views) - 2, 0)]
    sources = [
        Source(own, share=0.65, zoom=(0.8 * second_coarsest.zoom, 1.2 * finest.zoom)),
        Source(drawn(scenes.simulated_load, scene_count), share=0.14),
        Source(drawn(scenes.simulated_conveyor, scene_count), share=0.03),
        Source(drawn(scenes.simulated_clutter, scene_count), share=0.03),
    ]
    stones = cut_out(own)
    if stones:
        unzoomed = Source(own, share=1, zoom=(1, 1))
        mixer = scenes.SceneMixer(loads=[unzoomed], beds=[], conveyors=[], stones=stones)
        sources.append(Source(drawn(mixer.more_stones, 2 * scene_count), share=0.15))
    return sources
