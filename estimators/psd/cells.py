"""What a segmenter finds in a region: the outlines, and what lies between them."""

from dataclasses import dataclass
from enum import IntEnum

import cv2
import numpy as np

from estimators.arrays import Image, Labels
from estimators.camera import Setup


class Cover(IntEnum):
    OUTLINED = 0
    FINES = 1
    BELT = 2
    UNEXPLAINED = 3
    """Shadow, and stone that could not be outlined."""
    FOREIGN = 4
    """Neither material nor conveyor."""


@dataclass(frozen=True)
class Cells:
    """The outlines of a region, on a grid of cells that are `cell_px` wide and high."""

    labels: Labels
    cell_px: tuple[float, float]
    cover: Image | None = None
    """A coarser map of the region, in kinds of `Cover`. SAM and the first network give none."""

    def in_pixels(self, image: Image, setup: Setup) -> Labels:
        """At the size of the whole image."""
        whole = np.zeros(image.shape[:2], np.int32)
        region = setup.region(whole)
        size = region.shape[::-1]
        region[:] = cv2.resize(self.labels, size, interpolation=cv2.INTER_NEAREST_EXACT)
        return whole

    def share_of(self, kind: Cover) -> float:
        """Of the region, from 0 to 1."""
        if self.cover is None:
            return 0.0
        return np.count_nonzero(self.cover == np.uint8(kind)) / self.cover.size
