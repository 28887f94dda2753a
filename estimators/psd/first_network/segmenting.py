"""Running the first outline network over a frame of any size."""

import math
from collections.abc import Callable

import cv2
import numpy as np

from estimators.psd.cells import Cells
from estimators.psd.first_network.boulders import SHRINK, join_boulders, may_have_boulders
from estimators.psd.first_network.tracing import trace
from estimators.psd.outlining.fields import CELL_PX, FIELDS
from estimators.psd.outlining.pyramid import SIDE_STEP_PX
from estimators.values.arrays import Floats, Image, Labels

ENLARGED_PIXELS = 2_400_000
"""Smaller images are enlarged towards this size: it finds smaller stones, and there is time."""
MAX_ZOOM = 1.5
TWO_VIEWS_PIXELS = 2_500_000
"""Up to this size an image is also read upside down, and the two views are averaged."""
UPSIDE_DOWN_SIGNS = np.array([1, 1, -1, -1], np.float32)
"""Turning an image keeps the fields of body and rim, and reverses the two directions."""
STRIP_PIXELS = 20_000_000
"""Larger images go through in strips, to bound the memory."""
CONTEXT_PX = 512
"""A strip is given this much of its neighbours: about all that the network can see."""


class FirstSegmenting:
    """Outlines regions with the first network, whatever runs it."""

    def __init__(self, run: Callable[[Image], Floats]) -> None:
        """`run` turns (height, width, 3) pixels into (height / 4, width / 4, 4 * FIELDS)."""
        self._run = run

    def __call__(self, image: Image) -> Cells:
        height, width = image.shape[:2]
        image = _enlarged_if_small(image)
        fields = self.fields(image)
        if image.shape[0] * image.shape[1] <= TWO_VIEWS_PIXELS:
            upside_down = self.fields(cv2.flip(image, -1))
            fields = (fields + upside_down[::-1, ::-1] * UPSIDE_DOWN_SIGNS) / 2
        labels = trace(fields)
        if may_have_boulders(labels):
            labels = self._with_boulders_joined(image, labels)
        rows, columns = labels.shape
        return Cells(labels, cell_px=(width / columns, height / rows))

    def _with_boulders_joined(self, image: Image, labels: Labels) -> Labels:
        rows, columns = labels.shape
        size = (CELL_PX * math.ceil(columns / SHRINK), CELL_PX * math.ceil(rows / SHRINK))
        shrunken = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
        return join_boulders(labels, trace(self.fields(shrunken)))

    def fields(self, image: Image) -> Floats:
        """Run the network for the (height / 2, width / 2, FIELDS) fields, in strips if need be.

        Particles are traced only on the joined fields, so strips leave no seams.
        """
        height, width = image.shape[:2]
        strip_px = max(STRIP_PIXELS // width - 2 * CONTEXT_PX, CONTEXT_PX)
        strip_px -= strip_px % SIDE_STEP_PX
        if height <= strip_px + 2 * CONTEXT_PX:
            return self._forward(image)

        fields = np.empty((height // CELL_PX, width // CELL_PX, FIELDS), np.float32)
        strip_rows = strip_px // CELL_PX
        for top_px in range(0, height, strip_px):
            above_px = min(top_px, CONTEXT_PX)
            with_context = self._forward(image[top_px - above_px : top_px + strip_px + CONTEXT_PX])
            rows_above = above_px // CELL_PX
            strip = with_context[rows_above : rows_above + strip_rows]
            top_row = top_px // CELL_PX
            fields[top_row : top_row + strip_rows] = strip
        return fields

    def _forward(self, image: Image) -> Floats:
        height, width = image.shape[:2]
        below_px = -height % SIDE_STEP_PX
        beside_px = -width % SIDE_STEP_PX
        if below_px or beside_px:
            image = cv2.copyMakeBorder(image, 0, below_px, 0, beside_px, cv2.BORDER_CONSTANT)
        blocks = self._run(image)
        rows, columns, _ = blocks.shape
        # A block holds the fields of its two upper cells, and then those of its two lower ones.
        cells = blocks.reshape(rows, columns, 2, 2 * FIELDS).swapaxes(1, 2)
        fields = cells.reshape(2 * rows, 2 * columns, FIELDS)
        return np.ascontiguousarray(fields[: height // CELL_PX, : width // CELL_PX])


def _enlarged_if_small(image: Image) -> Image:
    height, width = image.shape[:2]
    zoom = min(math.sqrt(ENLARGED_PIXELS / (height * width)), MAX_ZOOM)
    if zoom <= 1:
        return image
    size = [CELL_PX * round(side * zoom / CELL_PX) for side in (width, height)]
    return cv2.resize(image, size, interpolation=cv2.INTER_CUBIC)
