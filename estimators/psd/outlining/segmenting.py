"""From a region of any size to its outlines and cover: views, networks, blending, tracing."""

from collections.abc import Callable

import numpy as np

from estimators.psd.cells import Cells, Cover
from estimators.psd.outlining.blending import ViewOutput, blend
from estimators.psd.outlining.cover import map_cover
from estimators.psd.outlining.fields import DIAMETERS_PX, ZERO
from estimators.psd.outlining.pyramid import resized, views_of
from estimators.psd.outlining.tracing import trace
from estimators.values.arrays import Image

RunNetwork = Callable[[Image], Image]
"""From (height, width, 3) pixels to (height / 4, width / 4, CHANNELS) bytes."""


class Segmenting:
    """Outlines regions with the two networks, whatever runs them."""

    def __init__(self, thorough: RunNetwork, quick: RunNetwork, strictness: float) -> None:
        self._thorough = thorough
        self._quick = quick
        self._strictness = strictness

    def __call__(self, image: Image) -> Cells:
        blended = blend(self._run_on_views(image))
        # Flipping the top bit and reading the byte as signed subtracts ZERO, without a copy.
        fields = np.bitwise_xor(blended.fields, ZERO, out=blended.fields).view(np.int8)
        labels = trace(fields, blended.size, self._strictness)
        cover = map_cover(labels, fields, blended.ground, blended.size)

        unoutlined_sizes = blended.size[cover == np.uint8(Cover.UNOUTLINED)]
        height, width = image.shape[:2]
        rows, columns = labels.shape
        return Cells(
            labels,
            cell_px=(width / columns, height / rows),
            cover=cover,
            unoutlined_px=DIAMETERS_PX[unoutlined_sizes] / blended.view.zoom,
        )

    def _run_on_views(self, image: Image) -> list[ViewOutput]:
        """Give what the networks say of each view, from the finest to the coarsest."""
        height, width = image.shape[:2]
        outputs = []
        for view in views_of(width, height):
            pixels = resized(image, view.size)
            runner = self._thorough if view.thorough else self._quick
            outputs.append(ViewOutput.of(view, runner(pixels)))
            if view.zoom < 1:
                image = pixels  # The next view is made sooner from this one.
        return outputs
