"""Painting one photo's outlines into a label image, and a map of what else they mark."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from estimators.errors import BadInput
from estimators.files.disk import naming
from estimators.files.exports.classes import Meaning
from estimators.files.exports.crowds import is_one_stone, is_scattered
from estimators.files.exports.outlines import Form, Outline
from estimators.files.exports.shapes import Patch, joined
from estimators.files.geometry import ImageSize
from estimators.files.images import MAX_LABEL
from estimators.values.arrays import Image, Labels

BENEATH_STONES = (Meaning.BELT, Meaning.FINES, Meaning.CROWD)
"""These are drawn loosely, around and across the stones. The lowest comes first."""
HIDDEN_FROM = 0.8
"""An outline of which a later one covers this share would be lost."""


@dataclass(frozen=True)
class Remark:
    """Something that the user should know about how an outline or a photo was read."""

    what: str
    where: str


@dataclass(frozen=True)
class Painting:
    labels: Labels
    ground: Image
    """(height, width): the `Meaning` of each pixel that is no stone."""
    remarks: list[Remark]


def paint(
    outlines: Sequence[Outline], meanings: Mapping[str, Meaning], size: ImageSize
) -> Painting:
    """Paint the outlines. A later one covers an earlier one, unless that would hide it."""
    if len(outlines) > MAX_LABEL:
        raise BadInput(f"It has more than {MAX_LABEL} outlines.")
    canvas = _Canvas(size)
    # A mask may turn out to be a crowd, which then belongs beneath the stones.
    meant = []
    for outline in outlines:
        with naming(outline.name):
            meaning = canvas.meaning_of(outline, meanings[outline.class_name])
        if meaning is not None:
            meant.append((outline, meaning))
    for outline, meaning in sorted(meant, key=lambda pair: _layer(pair[1])):
        with naming(outline.name):
            canvas.add(outline, meaning)
    return canvas.finished()


def _layer(meaning: Meaning) -> int:
    if meaning in BENEATH_STONES:
        return BENEATH_STONES.index(meaning)
    return len(BENEATH_STONES)


class _Canvas:
    """A painting in the making. Its lists have an item for each owner of pixels, from 0 on."""

    def __init__(self, size: ImageSize) -> None:
        self._size = size
        self._owners = np.zeros((size.height, size.width), np.uint16)
        self._meanings = [Meaning.OTHER]
        self._areas_px = [size.width * size.height]
        self._remarks: list[Remark] = []

    def meaning_of(self, outline: Outline, of_class: Meaning) -> Meaning | None:
        """Decide what an outline holds, or give None if it is left out."""
        is_stone = of_class == Meaning.STONE
        if outline.form == Form.LINE and is_stone:
            raise BadInput("A line or a point outlines no stone. Draw a polygon, or delete it.")
        if outline.form == Form.LINE:
            self._remark("Lines and points, left out", outline)
            return None
        if outline.form == Form.BOX and of_class not in (Meaning.STONE, Meaning.CROWD):
            self._remark("Boxes around other things than stones, left out", outline)
            return None
        if not is_stone:
            return of_class

        if outline.form == Form.BOX:
            self._remark("Stones without an outline, in whose boxes nothing is learnt", outline)
            return Meaning.CROWD
        if outline.form == Form.RECTANGLE:
            self._remark("Stones that are learnt as the rectangles they were drawn as", outline)
        patch = self._patch(outline)
        is_crowd = outline.form == Form.CROWD
        if outline.form == Form.ONE_OR_CROWD:
            is_crowd = not is_one_stone(patch)
        if is_crowd:
            self._remark("Crowds of stones, in which nothing is learnt", outline)
            return Meaning.CROWD
        if is_scattered(patch):
            self._remark("Outlines or groups in too many pieces, read as crowds", outline)
            return Meaning.CROWD
        return Meaning.STONE

    def add(self, outline: Outline, meaning: Meaning) -> None:
        patch = self._patch(outline)
        area_px = patch.area_px
        if not area_px:
            self._remark("Outlines that cover no pixel, left out", outline)
            return
        window = patch.window(self._owners)
        is_painted = patch.is_inside.copy()
        beneath, covered_px = np.unique(window[is_painted], return_counts=True)
        for owner, shared_px in zip(beneath.tolist(), covered_px.tolist(), strict=True):
            if owner == 0 or shared_px < HIDDEN_FROM * self._areas_px[owner]:
                continue
            if shared_px < HIDDEN_FROM * area_px:
                is_painted &= window != owner
            elif self._meanings[owner] == Meaning.STONE:
                self._remark("Stones that are outlined twice, of which the later counts", outline)
                self._meanings[owner] = Meaning.OTHER
        window[is_painted] = len(self._meanings)
        self._meanings.append(meaning)
        self._areas_px.append(area_px)

    def finished(self) -> Painting:
        meanings = np.array(self._meanings, np.uint8)
        is_stone = meanings == Meaning.STONE
        labels = np.where(is_stone, np.cumsum(is_stone), 0).astype(np.uint16)
        meanings[is_stone] = Meaning.OTHER
        return Painting(labels[self._owners], meanings[self._owners], self._remarks)

    def _patch(self, outline: Outline) -> Patch:
        return joined([part.patch(self._size) for part in outline.parts])

    def _remark(self, what: str, outline: Outline) -> None:
        self._remarks.append(Remark(what, outline.name))
