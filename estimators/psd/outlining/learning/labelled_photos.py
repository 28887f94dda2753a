"""From the rows of a labels file to the photos that are learnt from, and those that are checked."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from estimators.files.disk import naming
from estimators.files.images import read_image
from estimators.files.labels import LabelsFile
from estimators.imaging.camera import Setup
from estimators.imaging.placement import Placement
from estimators.learning.progress import TrainingProgress
from estimators.psd.outlining.learning.choosing import LEARNT_FRAMES, groups_to_hold_back
from estimators.psd.outlining.learning.figures import SCORED_FROM
from estimators.psd.outlining.learning.lessons import Candidate
from estimators.psd.outlining.learning.masks import read_masks
from estimators.psd.outlining.learning.photos import Outlined
from estimators.psd.outlining.learning.teaching import Choice, choose
from estimators.validation.folds import grouped_folds
from estimators.values.arrays import Image


def choose_among(labels: LabelsFile, setup: Setup, seed: int, progress: TrainingProgress) -> Choice:
    """Choose the photos to learn from and, of other samples, those to check on."""
    samples = [photo.sample for photo in labels.photos]
    checked_samples = _samples_to_check(samples, seed)
    learnable: list[Candidate] = []
    held_back: list[Candidate] = []
    rows = zip(labels.photos, labels.paths("mask"), labels.paths("ground_mask"), strict=True)
    for photo, mask_path, ground_path in progress.cancellable(rows):
        given = _read_outlined(photo.path, mask_path, ground_path, setup) if mask_path else None
        candidate = Candidate(
            partial(_read_region, photo.path, setup),
            given,
            read_placement=partial(_read_placement, photo.path, setup),
        )
        (held_back if photo.sample in checked_samples else learnable).append(candidate)
    return choose(learnable, held_back, setup, progress)


def _samples_to_check(samples: Sequence[str], seed: int) -> set[str]:
    """Take a fifth of the samples. Of very few, take the last only if its photos can be spared."""
    if len(set(samples)) < SCORED_FROM:
        return groups_to_hold_back(samples, list(dict.fromkeys(reversed(samples))), LEARNT_FRAMES)
    folds = grouped_folds(samples, 5, seed)
    return {sample for sample, fold in zip(samples, folds, strict=True) if fold == 1}


def _read_region(path: Path, setup: Setup) -> Image:
    with naming(path):
        return setup.region(setup.corrected(read_image(path, setup.decoding)))


def _read_placement(path: Path, setup: Setup) -> Placement | None:
    with naming(path):
        return setup.for_image(read_image(path, setup.decoding)).placement


def _read_outlined(
    photo_path: Path, mask_path: Path, ground_path: Path | None, setup: Setup
) -> Outlined:
    with naming(photo_path):
        image = setup.corrected(read_image(photo_path, setup.decoding))
        region = setup.region(image)
    mask, ground = read_masks(photo_path, image, mask_path, ground_path)
    return Outlined(region, setup.region(mask), setup.region(ground))
