"""From the rows of a labels file to the outlined photos that fine-tuning learns from."""

from estimators.errors import BadInput
from estimators.files.disk import naming
from estimators.files.images import read_image, read_mask
from estimators.files.labels import LabelsFile
from estimators.imaging.camera import Setup
from estimators.learning.progress import TrainingProgress
from estimators.psd.outlining.fields import Ground
from estimators.psd.outlining.learning.photos import Outlined, on_ground
from estimators.psd.outlining.quick_sam import outline_quickly

SAM_BACKGROUND_TRUST = 0.5
"""SAM misses stones, so finding one where it saw none must not be punished in full."""


def read_outlined(labels: LabelsFile, setup: Setup, progress: TrainingProgress) -> list[Outlined]:
    """Give each photo's region with its mask or, where the file names none, with SAM's outlines."""
    outlined: list[Outlined] = []
    for photo, mask_path in zip(labels.photos, labels.paths("mask"), strict=True):
        progress.advance(len(outlined), len(labels.photos))
        with naming(photo.path):
            image = setup.corrected(read_image(photo.path, setup.decoding))
            region = setup.region(image)
        if mask_path is None:
            by_sam = outline_quickly(region).labels
            outlined.append(on_ground(region, by_sam, Ground.UNKNOWN, SAM_BACKGROUND_TRUST))
            continue
        with naming(mask_path):
            mask = read_mask(mask_path)
            if mask.shape != image.shape[:2]:
                raise BadInput("The mask has another size than its image.")
        outlined.append(on_ground(region, setup.region(mask), Ground.UNKNOWN))
    return outlined
