"""Training the shipped networks further, on a plant's own outlined photos."""

from collections.abc import Sequence

import numpy as np

from estimators.errors import BadInput
from estimators.files.disk import Blob
from estimators.learning.progress import SILENT, TrainingProgress
from estimators.psd.outlining.learning import scenes
from estimators.psd.outlining.learning.collage import cut_out
from estimators.psd.outlining.learning.crops import Source
from estimators.psd.outlining.learning.photos import Outlined
from estimators.psd.outlining.learning.training import TrainingSchedule, train
from estimators.psd.outlining.pyramid import views_of
from estimators.psd.outlining.weights import networks_from, weights_of

STEPS = 300
RATE = 1.5e-4
CROPS_A_STEP = 6
CROP_SIDE_PX = 256
STEPS_A_SCENE = 8
"""For this many steps, one more scene of each kind is simulated."""


def fine_tune(
    photos: Sequence[Outlined],
    region_size: tuple[int, int],
    start: Blob | None = None,
    steps: int = STEPS,
    seed: int = 0,
    progress: TrainingProgress = SILENT,
) -> Blob:
    """Train on from `start`, or from the shipped weights, and give the new weights.

    The photos may be parts of regions. `region_size` is the width and height of a whole one.
    """
    if not any(photo.labels.any() for photo in photos):
        raise BadInput("None of the masks outlines a particle.")
    scene_count = max(steps // STEPS_A_SCENE, 1)
    sources = _sources(np.random.default_rng(seed), photos, region_size, scene_count, progress)
    networks = networks_from(start)
    schedule = TrainingSchedule(steps, RATE, CROPS_A_STEP, CROP_SIDE_PX, seed, is_fine_tuning=True)
    train(networks, sources, schedule, progress=progress)
    return weights_of(networks)


def _sources(
    rng: np.random.Generator,
    own: Sequence[Outlined],
    region_size: tuple[int, int],
    scene_count: int,
    progress: TrainingProgress,
) -> list[Source]:
    """Mix the plant's photos with simulated scenes, so that the networks forget nothing."""

    def drawn(draw: scenes.DrawScene, count: int) -> list[Outlined]:
        return [draw(rng) for _ in progress.cancellable(range(count))]

    # The photos are shown at about the zooms at which frames of their size will be outlined.
    views = views_of(*region_size)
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
