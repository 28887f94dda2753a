"""What an estimator saw in a region, to lay over the photo: pieces filled by size, and shades.

A piece is filled, and not only rimmed. So one that was missed stays bare, even where its
neighbours' rims surround it.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from estimators.files.geometry import ImageSize
from estimators.imaging.camera import Setup
from estimators.imaging.placement import Placement
from estimators.values.arrays import Floats, Image, Labels

Rgb = tuple[int, int, int]

SIZE_EDGES = (4, 8, 16, 31.5, 63, 125, 250, 500)
"""The same for every frame, so that a colour always means one size."""
SIZE_COLOURS: tuple[Rgb, ...] = (
    (120, 94, 240),
    (40, 120, 255),
    (0, 200, 225),
    (20, 190, 90),
    (215, 230, 40),
    (255, 165, 0),
    (255, 90, 60),
    (140, 20, 30),
    (255, 255, 255),
)
LUMP_RGB = (255, 0, 0)
OUTSIDE_RGB = (150, 200, 255)
FILL_ALPHA = 105
RIM_DARKENING = 3
"""A rim in the fill's own colour would hide the seam between two pieces of one size."""
SHADE_ALPHA = 25
STRIPE_ALPHA = 190
STRIPES_A_SIDE = 70
"""So few that they still show when the picture is shrunk to a phone."""
LUMP_RIM_PX = 7


class Shade(NamedTuple):
    """A kind of area that is no piece. It is striped, so that colour is not its only sign."""

    name: str
    rgb: Rgb
    mask: Image
    """Booleans in the shape of the overlay's labels."""


def shades_outside(placement: Placement | None, shape: tuple[int, ...]) -> tuple[Shade, ...]:
    """Shade what is not measured on a grid of (rows, columns), unless the region is a plain box."""
    if placement is None:
        return ()
    name = "Not measured: outside, or gives the scale"
    return (Shade(name, OUTSIDE_RGB, placement.outside_on(shape)),)


class LegendEntry(NamedTuple):
    name: str
    rgb: Rgb
    is_striped: bool = False


@dataclass(frozen=True)
class Overlay:
    labels: Labels
    """On a grid of any size that spans the region. 0 is no piece."""
    sizes: Floats = field(default_factory=lambda: np.zeros(0))
    """Entry i is that of label i + 1."""
    size_name: str = ""
    unit: str = "mm"
    shades: tuple[Shade, ...] = ()
    lump_above: float | None = None

    def legend(self) -> list[LegendEntry]:
        """List the sizes and the shades that occur."""
        entries = []
        for index in np.unique(self._size_classes()).tolist():
            if index == 0:
                name = f"under {SIZE_EDGES[0]:g}"
            elif index == len(SIZE_EDGES):
                name = f"over {SIZE_EDGES[-1]:g}"
            else:
                name = f"{SIZE_EDGES[index - 1]:g} to {SIZE_EDGES[index]:g}"
            entries.append(LegendEntry(f"{name} {self.unit}", SIZE_COLOURS[index]))
        if self._is_lump().any():
            entries.append(LegendEntry(f"Lump, over {self.lump_above:g} {self.unit}", LUMP_RGB))
        shown = [shade for shade in self.shades if shade.mask.any()]
        return entries + [LegendEntry(shade.name, shade.rgb, is_striped=True) for shade in shown]

    def words_at(self, x_share: float, y_share: float) -> str:
        """Say what is at a place, given in shares of the region's width and height."""
        rows, columns = self.labels.shape
        row = min(max(int(y_share * rows), 0), rows - 1)
        column = min(max(int(x_share * columns), 0), columns - 1)
        label = self.labels[row, column]
        if label:
            return f"{self.size_name} {float(f'{self.sizes[label - 1]:.3g}'):g} {self.unit}"
        names = [shade.name for shade in self.shades if shade.mask[row, column]]
        return names[0] if names else "Nothing is marked here"

    def painted(self, width: int, height: int) -> Image:
        """Give it as RGBA of that size."""
        # Shades get the numbers after the pieces', so that one table colours everything.
        pieces = len(self.sizes)
        kinds: Labels = self.labels.astype(np.int32)
        for number, shade in enumerate(self.shades, pieces + 1):
            kinds[shade.mask & (kinds == 0)] = number
        resized = cv2.resize(kinds, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
        kinds = np.asarray(resized, np.int32)
        table = np.zeros((pieces + len(self.shades) + 1, 4), np.uint8)
        table[1 : pieces + 1, :3] = np.array(SIZE_COLOURS)[self._size_classes()]
        table[1 : pieces + 1, 3] = FILL_ALPHA
        for number, shade in enumerate(self.shades, pieces + 1):
            table[number] = (*shade.rgb, SHADE_ALPHA)
        rgba: Image = table.view(np.uint32)[kinds].view(np.uint8)

        spacing_px = max(max(width, height) // STRIPES_A_SIDE, 6)
        diagonals = np.arange(width + height) % spacing_px < spacing_px / 3
        is_stripe = np.lib.stride_tricks.sliding_window_view(diagonals, width)[:height]
        rgba[..., 3][is_stripe & (kinds > pieces)] = STRIPE_ALPHA
        rims = np.nonzero(_is_rim(kinds) & (kinds > 0) & (kinds <= pieces))
        rgba[rims] //= RIM_DARKENING
        rgba[..., 3][rims] = 255
        if self._is_lump().any():
            lumps = np.pad(self._is_lump(), (1, len(self.shades)))[kinds].view(np.uint8)
            inside = cv2.erode(lumps, np.ones((LUMP_RIM_PX, LUMP_RIM_PX), np.uint8))
            rgba[lumps > inside] = (*LUMP_RGB, 255)
        return rgba

    def _size_classes(self) -> Labels:
        return np.searchsorted(SIZE_EDGES, self.sizes).astype(np.int32)

    def _is_lump(self) -> Image:
        is_lump: Image = self.sizes > (self.lump_above or np.inf)
        return is_lump


def setup_to_show(image: Image, setup: Setup) -> Setup:
    """Leave out a scale that was given for images of another size. Sizes are then in pixels."""
    return setup.for_image(image) if setup.fits(ImageSize.of(image)) else Setup()


def _is_rim(kinds: Labels) -> Image:
    is_rim = np.zeros(kinds.shape, bool)
    differs_down = kinds[1:] != kinds[:-1]
    differs_across = kinds[:, 1:] != kinds[:, :-1]
    is_rim[1:] |= differs_down
    is_rim[:-1] |= differs_down
    is_rim[:, 1:] |= differs_across
    is_rim[:, :-1] |= differs_across
    return is_rim
