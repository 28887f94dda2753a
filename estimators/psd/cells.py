"""What a segmenter finds in a region: the outlines, and what lies between them."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import cv2
import numpy as np

from estimators.imaging.camera import Setup
from estimators.values.arrays import Floats, Image, Labels


class Cover(IntEnum):
    """What shows at a place in the region."""

    OUTLINED = 0
    FINES = 1
    BELT = 2
    SHADOW = 3
    UNOUTLINED = 4
    """Stones that could not be told apart."""
    FOREIGN = 5
    """Neither material nor conveyor."""


UNEXPLAINED = (Cover.SHADOW, Cover.UNOUTLINED, Cover.FOREIGN)


@dataclass(frozen=True)
class Cells:
    """The outlines of a region, on a grid of cells that are `cell_px` wide and high."""

    labels: Labels
    cell_px: tuple[float, float]
    cover: Image | None = None
    """A coarser map of the region, in kinds of `Cover`. SAM and the first network give none."""
    unoutlined_px: Floats | None = None
    """For each UNOUTLINED place on that map, the diameter that its stone seems to have."""

    def in_pixels(self, image: Image, setup: Setup) -> Labels:
        """Enlarge the labels to the (height, width) of the whole image, with 0 off the region."""
        whole = np.zeros(image.shape[:2], np.int32)
        region = setup.region(whole)
        height, width = region.shape
        region[:] = cv2.resize(self.labels, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
        return whole

    def cover_of_cells(self) -> Image:
        """Give the `Cover` of each cell. Without a map, all that has no outline counts as belt."""
        if self.cover is None:
            return np.where(self.labels > 0, Cover.OUTLINED, Cover.BELT).astype(np.uint8)
        rows, columns = self.labels.shape
        return cv2.resize(self.cover, (columns, rows), interpolation=cv2.INTER_NEAREST_EXACT)

    def share_of(self, *kinds: Cover) -> float:
        """Give the share of the region that is of these kinds, from 0 to 1. 0 without a map."""
        if self.cover is None:
            return 0.0
        return float(self._shares[list(kinds)].sum())

    @cached_property
    def _shares(self) -> Floats:
        """The share of the region that each kind of `Cover` has."""
        assert self.cover is not None
        counts = cv2.calcHist([self.cover], [0], None, [len(Cover)], [0, len(Cover)])
        return counts.ravel().astype(float) / self.cover.size
