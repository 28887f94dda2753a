"""From a frame to a lesson: the part of it that is taught, with the best outlines to be had.

A person's mask is taken as it is. Otherwise the teacher outlines, and corrections go on top.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np

from estimators.imaging.placement import Placement
from estimators.learning.progress import TrainingProgress
from estimators.psd.cells import Cells, Cover
from estimators.psd.editing import EditedCells
from estimators.psd.numbering import renumbered
from estimators.psd.outlining.fields import Ground
from estimators.psd.outlining.learning.choosing import stone_size_px
from estimators.psd.outlining.learning.photos import Outlined
from estimators.psd.outlining.learning.teacher import outline_as_teacher, overlaid, shares_within
from estimators.psd.outlining.sam import TILE_PX
from estimators.psd.outlining.scoring import OutlineMatch, match, outside_crowds
from estimators.values.arrays import Image, Labels

TEACHER_BACKGROUND_TRUST = 0.5
"""SAM misses stones, so finding one where it saw none must not be punished in full."""
STONES_ACROSS = 16
"""The teacher is shown a part of a large frame, which is about this many typical stones wide."""
MOST_OVERRULED = 0.2
"""A stone of the teacher's is dropped if a person has corrected more of it than this."""

Part = tuple[slice, slice]
"""Rows and columns of a region."""


@dataclass(frozen=True, eq=False)
class Candidate:
    """A frame that could be taught."""

    read_region: Callable[[], Image]
    """It is read again when it is needed, since large frames would fill the memory. It may raise
    `Refusal`, to be passed over."""
    given: Outlined | None = None
    """The whole region, as a person has outlined it."""
    correction: EditedCells | None = None
    read_placement: Callable[[], Placement | None] = lambda: None
    """Gives the region's border and holes, if it is no plain box. It may raise `Refusal` too."""

    @property
    def is_by_people(self) -> bool:
        return self.given is not None or self.correction is not None


@dataclass(frozen=True)
class Lesson:
    candidate: Candidate
    part: Part
    photo: Outlined
    """That part, with the outlines to learn or to be scored against."""
    region_size: tuple[int, int]
    """Width and height."""

    def match(self, drawn: Cells) -> OutlineMatch:
        """Compare outlines of its part, on cells of one pixel, with its own."""
        return match(outside_crowds(drawn.labels, self.photo), self.photo.labels)


def lesson_from(
    candidate: Candidate,
    outline: Callable[[Image], Cells],
    teacher: Any,
    progress: TrainingProgress,
) -> Lesson:
    """Make the lesson. `outline` is the networks that will learn. A given one needs no teacher."""
    region = candidate.read_region()
    height, width = region.shape[:2]
    cells = outline(region)
    if candidate.given:
        whole = (slice(0, height), slice(0, width))
        given = candidate.given
        seen_ground = _ground_of(part_of(cells, region, whole))
        ground = np.where(given.ground == Ground.UNKNOWN, seen_ground, given.ground)
        photo = _without_fill(replace(given, ground=ground), candidate, region, whole)
        return Lesson(candidate, whole, photo, (width, height))

    correction = candidate.correction
    if correction and correction.touched.any():
        part = _part_with_most(correction.touched, region, stone_size_px(cells))
    else:
        part = _part_with_most(cells.cover_of_cells() != Cover.BELT, region, stone_size_px(cells))
    image = region[part].copy()
    seen = part_of(cells, region, part)
    labels = outline_as_teacher(teacher, image, seen, progress)
    ground = _ground_of(seen)
    corrected = None
    if correction:
        theirs = part_of(correction.cells, region, part)
        is_touched = _in_pixels(correction.touched.view(np.uint8), region, part) > 0
        labels = _corrected(labels, theirs.labels, is_touched)
        ground[is_touched] = _ground_of(theirs)[is_touched]
        corrected = is_touched.view(np.uint8)
    photo = Outlined(image, labels.astype(np.uint16), ground, TEACHER_BACKGROUND_TRUST, corrected)
    return Lesson(candidate, part, _without_fill(photo, candidate, region, part), (width, height))


def _without_fill(photo: Outlined, candidate: Candidate, region: Image, part: Part) -> Outlined:
    """Teach and score nothing beyond a polygon or on a ball, where the region is only filled in."""
    placement = candidate.read_placement()
    if placement is None:
        return photo
    is_outside = placement.outside_on(region.shape[:2])[part]
    labels = renumbered(np.where(is_outside, 0, photo.labels)).astype(np.uint16)
    ground = np.where(is_outside, np.uint8(Ground.CROWD), photo.ground)
    return replace(photo, labels=labels, ground=ground)


def part_of(cells: Cells, region: Image, part: Part) -> Cells:
    """Cut a part out of a region's outlines, on cells of one pixel."""
    labels = renumbered(_in_pixels(cells.labels, region, part))
    return Cells(labels, (1, 1), _in_pixels(cells.cover_of_cells(), region, part))


def _in_pixels(values: np.ndarray, region: Image, part: Part) -> np.ndarray:
    height, width = region.shape[:2]
    enlarged = cv2.resize(values, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
    return enlarged[part].copy()


def _part_with_most(is_wanted: Image, region: Image, stone_px: float) -> Part:
    """Choose what the teacher sees, so that no frame takes it longer than one tile does.

    `is_wanted` is a map of the region, on any grid.
    """
    height, width = region.shape[:2]
    side_px = max(TILE_PX, STONES_ACROSS * stone_px)
    # What a narrow region lacks in one direction is made up in the other, up to twice the side.
    part_width = min(width, round(min(side_px**2 / min(height, side_px), 2 * side_px)))
    part_height = min(height, round(min(side_px**2 / min(width, side_px), 2 * side_px)))
    wanted = cv2.resize(is_wanted.view(np.uint8), (width, height), interpolation=cv2.INTER_NEAREST)

    def starts(side: int, length: int) -> list[int]:
        count = math.ceil(4 * (length - side) / side) + 1
        return [round(start) for start in np.linspace(0, length - side, count).tolist()]

    parts = [
        (slice(top, top + part_height), slice(left, left + part_width))
        for top in starts(part_height, height)
        for left in starts(part_width, width)
    ]
    return max(parts, key=lambda part: np.count_nonzero(wanted[part]))


def _ground_of(cells: Cells) -> Image:
    """Take the ground from a map of cover, since outlines tell no fines from belt."""
    cover = cells.cover_of_cells()
    ground = np.full(cover.shape, Ground.UNKNOWN, np.uint8)
    ground[cover == Cover.FINES] = Ground.FINES
    ground[cover == Cover.BELT] = Ground.BELT
    return ground


def _corrected(teachers: Labels, theirs: Labels, is_touched: Image) -> Labels:
    """Let a person's outlines stand where they changed something, and the teacher's elsewhere."""
    is_overruled = shares_within(teachers, is_touched) > MOST_OVERRULED
    kept = np.where(is_overruled[teachers] | is_touched, 0, teachers)
    is_drawn = shares_within(theirs, is_touched) > MOST_OVERRULED
    return overlaid(kept, np.where(is_drawn[theirs], theirs, 0))
