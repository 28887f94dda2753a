"""A person's edits of a frame's outlines: add, split, join, delete, and mark the ground."""

import zlib
from enum import StrEnum, auto
from typing import Annotated, Self

import cv2
import numpy as np
from msgspec import Meta, Struct
from scipy.ndimage import find_objects, maximum_filter, minimum_filter

from estimators.errors import BadInput
from estimators.files.packing import pack, unpack
from estimators.imaging.placement import Placement
from estimators.psd.cells import Cells, Cover
from estimators.psd.numbering import renumbered
from estimators.values.arrays import Floats, Image, Integers, Labels

MAX_EDITS = 500
MAX_POINTS = 1000
LEAST_CELLS = 4
LEAST_REMAINDER = 0.2
"""Of a stone that is painted over, each piece with this share of its area keeps an outline."""
THINNEST_REMAINDER = 0.15
"""Of the side of a square with that stone's area. What is thinner is a rind, and no stone."""
WIDEST_JOINED_GAP = 0.15
"""Of the side of a square with the joined stones' area."""
MOST_OUTSIDE = 0.5
"""Of an outline that is added. Less is cut off, as at the picture's edge."""
NOT_MEASURED = "That lies outside the region, or on the object that gives the scale."

Pixel = Annotated[float, Meta(ge=-100_000, le=100_000)]


class Tool(StrEnum):
    ADD = auto()
    SPLIT = auto()
    JOIN = auto()
    DELETE = auto()
    FINES = auto()
    NOT_STONE = auto()


class Edit(Struct, frozen=True, forbid_unknown_fields=True):
    """A click, a line or a loop, in pixels of the region."""

    tool: Tool
    points: Annotated[list[tuple[Pixel, Pixel]], Meta(min_length=1, max_length=MAX_POINTS)]


class EditedCells(Struct, frozen=True):
    """`Cells`, and where people have changed them. It is stored, so a new field needs a default."""

    labels: Labels
    cell_px: tuple[float, float]
    touched: Image
    """Booleans in the shape of `labels`."""
    cover: Image | None = None
    unoutlined_px: Floats | None = None

    @classmethod
    def untouched(cls, cells: Cells) -> Self:
        touched = np.zeros(cells.labels.shape, bool)
        width_px, height_px = map(float, cells.cell_px)
        return cls(cells.labels, (width_px, height_px), touched, cells.cover, cells.unoutlined_px)

    @property
    def cells(self) -> Cells:
        return Cells(self.labels, self.cell_px, self.cover, self.unoutlined_px)

    def packed(self) -> bytes:
        return zlib.compress(pack(self), 1)

    @classmethod
    def unpacked(cls, data: bytes) -> Self:
        return unpack(zlib.decompress(data), cls)


def apply_edits(
    start: EditedCells, edits: list[Edit], placement: Placement | None = None
) -> EditedCells:
    """Apply them in order, within the region. Raises `BadInput` for one that changes nothing."""
    if not edits:
        return start
    canvas = _Canvas(start, placement)
    for edit in edits:
        canvas.apply(edit)
    return canvas.result()


class _Canvas:
    def __init__(self, start: EditedCells, placement: Placement | None) -> None:
        self._start = start
        shape = start.labels.shape
        self._is_outside = placement.outside_on(shape) if placement else np.zeros(shape, bool)
        self._labels = start.labels.copy()
        self._touched = start.touched.copy()
        self._next_label = int(self._labels.max()) + 1
        # On the grid of the labels, so that one mask serves for both.
        self._cover = start.cells.cover_of_cells()

    def apply(self, edit: Edit) -> None:
        points = np.floor(np.divide(edit.points, self._start.cell_px)).astype(np.int32)
        if edit.tool == Tool.ADD:
            self._add(self._loop(points))
        elif edit.tool == Tool.SPLIT:
            self._split(points)
        elif edit.tool == Tool.JOIN:
            self._join(points)
        elif edit.tool == Tool.DELETE:
            self._mark(self._stones(self._labels_along(points)), Cover.SHADOW)
        else:
            area = self._loop(points) if len(points) > 2 else self._patch_at(points[0])
            self._mark(area, Cover.FINES if edit.tool == Tool.FINES else Cover.BELT)

    def _add(self, inside: Image) -> None:
        # What is left of a loop round a ball would be sized as a stone as large as the ball.
        if np.count_nonzero(inside & self._is_outside) > MOST_OUTSIDE * np.count_nonzero(inside):
            raise BadInput(NOT_MEASURED)
        inside = inside & ~self._is_outside
        self._mark(inside, Cover.OUTLINED)
        self._labels[inside] = self._new_label()

    def _mark(self, area: Image, cover: Cover) -> None:
        """Take the area from the stones that had it, and say what it is."""
        area = area & ~self._is_outside
        if np.count_nonzero(area) < LEAST_CELLS:
            raise BadInput("That is too small, or outside the picture.")
        overlapped = np.unique(self._labels[area])
        windows = find_objects(self._labels)
        for label in overlapped[overlapped > 0].tolist():
            window = windows[label - 1]
            crumbs = self._trim(label, window, area[window])
            self._cover[window][crumbs] = Cover.SHADOW if cover == Cover.OUTLINED else cover
        self._cover[area] = cover
        self._touched |= area

    def _trim(self, label: int, window: tuple[slice, slice], taken: Image) -> Image:
        """Leave of a stone the sound pieces beside what is taken. Give the cells that it loses.

        A rind or a scatter of pieces under one label would be sized as a stone larger than before.
        """
        labels = self._labels[window]
        stone = labels == label
        stone_cells = np.count_nonzero(stone)
        side = 2 * round(THINNEST_REMAINDER * stone_cells**0.5 / 2) + 1
        left = stone & ~taken
        # Only beside the edit, so that the stone keeps its far corners.
        is_thick = maximum_filter(minimum_filter(left, side, mode="constant"), side)
        left &= is_thick | ~maximum_filter(stone & taken, 2 * side + 1)
        _count, pieces = cv2.connectedComponents(left.view(np.uint8))
        is_sound = np.bincount(pieces[left]) >= max(LEAST_REMAINDER * stone_cells, LEAST_CELLS)
        labels[stone] = 0
        for piece in np.flatnonzero(is_sound):
            labels[pieces == piece] = self._new_label()
        lost: Image = stone & (labels == 0)
        return lost

    def _new_label(self) -> int:
        self._next_label += 1
        return self._next_label - 1

    def _split(self, points: Integers) -> None:
        """Cut the stone that the line crosses most. The line goes on straight at both ends."""
        label = self._labels_along(points)[0]
        stone = self._labels == label
        direction = points[-1] - points[0]
        if not direction.any():
            raise BadInput("Draw a line across the stone.")
        far = direction * sum(stone.shape) / np.hypot(*direction)
        aside = far[::-1] * (1, -1)
        first = points[0] - far
        last = points[-1] + far
        one_side = self._loop(np.vstack([first, points, last, last + aside, first + aside]))
        part = stone & one_side
        if min(np.count_nonzero(part), np.count_nonzero(stone & ~one_side)) < LEAST_CELLS:
            raise BadInput("The line does not cut the stone in two.")
        self._labels[part] = self._new_label()
        self._touched |= stone

    def _join(self, points: Integers) -> None:
        # Two clicks name two stones, and not those between them.
        lines = [points] if len(points) > 2 else [points[:1], points[1:]]
        labels = np.unique([label for line in lines for label in self._labels_along(line)])
        if len(labels) < 2:
            raise BadInput("Choose two stones to join.")
        stones = self._stones(labels)
        x, y, width, height = cv2.boundingRect(stones.view(np.uint8))
        window = stones[y : y + height, x : x + width]
        gap = 2 * max(round(WIDEST_JOINED_GAP * np.count_nonzero(window) ** 0.5 / 2), 1) + 1
        padded = np.pad(window.view(np.uint8), gap)
        closed = cv2.morphologyEx(padded, cv2.MORPH_CLOSE, np.ones((gap, gap), np.uint8))
        if cv2.connectedComponents(closed)[0] > 2:
            raise BadInput("These stones do not touch. Draw one outline round them instead.")
        window |= closed[gap:-gap, gap:-gap].view(bool)
        self._add(stones)

    def _labels_along(self, points: Integers) -> Integers:
        """List the stones under a click or a line, the one that it crosses most first."""
        line = np.zeros(self._labels.shape, np.uint8)
        cv2.polylines(line, [np.vstack([points[:1], points])], isClosed=False, color=(1,))
        labels, counts = np.unique(self._labels[line.view(bool)], return_counts=True)
        if not labels.any():
            raise BadInput("There is no outlined stone there.")
        by_count = labels[np.argsort(-counts, kind="stable")]
        return by_count[by_count > 0]

    def _stones(self, labels: Integers) -> Image:
        is_chosen = np.zeros(self._next_label, bool)
        is_chosen[labels] = True
        return is_chosen[self._labels]

    def _loop(self, points: Floats) -> Image:
        inside = np.zeros(self._labels.shape, np.uint8)
        cv2.fillPoly(inside, [points.astype(np.int32)], color=(1,))
        return inside.view(bool)

    def _patch_at(self, point: Integers) -> Image:
        """Give the stone at that cell, or else the connected ground of its kind."""
        x, y = point.tolist()
        rows, columns = self._labels.shape
        if not (0 <= x < columns and 0 <= y < rows):
            raise BadInput("That is outside the picture.")
        if self._is_outside[y, x]:
            raise BadInput(NOT_MEASURED)
        if self._labels[y, x]:
            return self._stones(self._labels[y, x : x + 1])
        alike = ((self._cover == self._cover[y, x]) & (self._labels == 0)).view(np.uint8)
        # The cracks between stones would lead a fill all over the frame.
        wide = cv2.morphologyEx(alike, cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
        _count, patches = cv2.connectedComponents(wide if wide[y, x] else alike, connectivity=4)
        patch: Image = patches == patches[y, x]
        return patch

    def result(self) -> EditedCells:
        """Number the stones from 1 again, and put the cover back on its own grid."""
        labels = renumbered(self._labels)
        start = self._start
        if start.cover is None:
            return EditedCells(labels, start.cell_px, self._touched, self._cover)

        rows, columns = start.cover.shape
        is_changed = (self._cover != start.cells.cover_of_cells()).view(np.uint8)
        both = np.dstack([self._cover, is_changed])
        coarse = cv2.resize(both, (columns, rows), interpolation=cv2.INTER_NEAREST_EXACT)
        cover = np.where(coarse[..., 1], coarse[..., 0], start.cover)
        unoutlined_px = start.unoutlined_px
        if unoutlined_px is not None:
            unoutlined_px = unoutlined_px[
                cover[start.cover == Cover.UNOUTLINED] == Cover.UNOUTLINED
            ]
        return EditedCells(labels, start.cell_px, self._touched, cover, unoutlined_px)
