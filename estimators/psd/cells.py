"""What a segmenter finds in a region: the outlines, and what lies between them."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import cv2
import numpy as np

from estimators.files.geometry import ImageSize
from estimators.imaging.camera import Setup
from estimators.imaging.placement import Placement
from estimators.psd.numbering import new_numbers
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
    OUTSIDE = 6
    """No part of the region: beyond its border, or under an object that gives the scale."""


UNEXPLAINED = (Cover.SHADOW, Cover.UNOUTLINED, Cover.FOREIGN)
LEAST_CUT_CELLS = 4
"""A stone of which the border leaves less is dropped."""


@dataclass(frozen=True)
class Cells:
    """The outlines of a region, on a grid of cells that are `cell_px` wide and high."""

    labels: Labels
    cell_px: tuple[float, float]
    cover: Image | None = None
    """A coarser map of the region, in kinds of `Cover`. SAM and the first network give none."""
    unoutlined_px: Floats | None = None
    """For each UNOUTLINED place on that map, the diameter that its stone seems to have."""
    placement: Placement | None = None
    """Of a region that is no plain box, once the cells are cut to it by `within`."""

    def within(self, placement: Placement | None) -> "Cells":
        """Cut the stones at the region's border, and mark what lies beyond it as OUTSIDE."""
        if placement is None or placement is self.placement:
            return self
        labels = np.where(placement.outside_on(self.labels.shape), 0, self.labels)
        before = np.bincount(self.labels.ravel())
        left = np.bincount(labels.ravel(), minlength=len(before))
        is_kept = (left > 0) & (left >= np.minimum(before, LEAST_CUT_CELLS))
        is_kept[0] = False
        labels = new_numbers(is_kept)[labels]
        if self.cover is None:
            return Cells(labels, self.cell_px, placement=placement)

        is_outside = placement.outside_on(self.cover.shape)
        cover = np.where(is_outside, np.uint8(Cover.OUTSIDE), self.cover)
        unoutlined_px = self.unoutlined_px
        if unoutlined_px is not None:
            unoutlined_px = unoutlined_px[~is_outside[self.cover == Cover.UNOUTLINED]]
        return Cells(labels, self.cell_px, cover, unoutlined_px, placement)

    @cached_property
    def is_outside(self) -> Image | None:
        """Booleans in the shape of `labels`, or None for a plain box."""
        return self.placement.outside_on(self.labels.shape) if self.placement else None

    def in_pixels(self, image: Image, setup: Setup) -> Labels:
        """Enlarge the labels to the (height, width) of the whole image, with 0 off the region."""
        placement = setup.for_image(image).placement
        if placement:
            return placement.put_back(self.labels, ImageSize.of(image))
        whole = np.zeros(image.shape[:2], np.int32)
        region = setup.region(whole)
        height, width = region.shape
        region[:] = cv2.resize(self.labels, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
        return whole

    def cover_of_cells(self) -> Image:
        """Give the `Cover` of each cell. Without a map, all that has no outline counts as belt."""
        if self.cover is None:
            cover = np.where(self.labels > 0, Cover.OUTLINED, Cover.BELT).astype(np.uint8)
            if self.is_outside is not None:
                cover[self.is_outside] = Cover.OUTSIDE
            return cover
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
        places = counts.ravel().astype(float)
        return places / max(self.cover.size - places[Cover.OUTSIDE], 1)
