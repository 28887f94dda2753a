"""From the rows of a labels file to the outlined photos that fine-tuning learns from."""

from estimators.files.disk import naming
from estimators.files.images import read_image
from estimators.files.labels import LabelsFile
from estimators.imaging.camera import Setup
from estimators.learning.progress import TrainingProgress
from estimators.psd.outlining.fields import Ground
from estimators.psd.outlining.learning.masks import read_masks
from estimators.psd.outlining.learning.photos import Outlined, on_ground
from estimators.psd.outlining.quick_sam import outline_quickly

SAM_BACKGROUND_TRUST = 0.5
"""SAM misses stones, so finding one where it saw none must not be punished in full."""


def read_outlined(labels: LabelsFile, setup: Setup, progress: TrainingProgress) -> list[Outlined]:
    """Give each photo's region with its mask or, where the file names none, with SAM's outlines."""
    outlined: list[Outlined] = []
    rows = zip(labels.photos, labels.paths("mask"), labels.paths("ground_mask"), strict=True)
    for photo, mask_path, ground_path in rows:
        progress.advance(len(outlined), len(labels.photos))
        with naming(photo.path):
            image = setup.corrected(read_image(photo.path, setup.decoding))
            region = setup.region(image)
        if mask_path is None:
            by_sam = outline_quickly(region).labels
            outlined.append(on_ground(region, by_sam, Ground.UNKNOWN, SAM_BACKGROUND_TRUST))
            continue
        mask, ground = read_masks(photo.path, image, mask_path, ground_path)
        outlined.append(Outlined(region, setup.region(mask), setup.region(ground)))
    return outlined
