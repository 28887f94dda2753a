"""A picture's exposure and focus as features keep them, and quick ways to sample its greys."""

from dataclasses import dataclass

import cv2
import numpy as np

from estimators.errors import Refusal
from estimators.translation import gettext_noop
from estimators.values.arrays import Image

DARK_BELOW = 16
WASHED_OUT_ABOVE = 252
SOFTEST = 3.4
"""`ImageQuality.softness` of an edge blurred by a Gaussian of about 3.5 pixels."""
VISIBLE_CONTRAST = 24
"""In grey levels. An image without a step this high has no edge to judge its focus by."""
PATCH_PX = 1024
"""Of a large image, only about as many pixels are examined as a square of this side has."""
BAND_ROWS = 64
LATTICE_SIDE = 192
TOO_DARK = gettext_noop("too dark: check the lamp, and that the lens is not covered")
OVEREXPOSED = gettext_noop("overexposed: shorten the exposure")
OUT_OF_FOCUS = gettext_noop("out of focus")


@dataclass(frozen=True)
class ImageQuality:
    darkest: float
    median: float
    brightest: float
    """These three are grey levels. The outermost thousandth of the pixels is left out."""
    softness: float
    """How much more the strongest edges rise over 8 pixels than over 2: from 1 (crisp) to 4.

    It is 0 where there is no edge to judge by, as on a clean, empty belt.
    """

    def check_exposure(self) -> None:
        if self.brightest < DARK_BELOW:
            raise Refusal(TOO_DARK)
        if self.darkest > WASHED_OUT_ABOVE:
            raise Refusal(OVEREXPOSED)

    def check_focus(self, softest: float = SOFTEST) -> None:
        if self.softness > softest:
            raise Refusal(OUT_OF_FOCUS)


def examine(image: Image) -> ImageQuality:
    """Measure an RGB image's exposure and focus."""
    smooth = cv2.blur(_grey_bands(image), (2, 2))
    darkest, median, brightest = quantiles(smooth, (0.001, 0.5, 0.999))
    return ImageQuality(darkest, median, brightest, _softness(smooth))


def grey_lattice(image: Image) -> Image:
    """Take evenly spread pixels of an RGB image, in grey. Any size of image takes as long."""
    height, width = image.shape[:2]
    size = min(width, LATTICE_SIDE), min(height, LATTICE_SIDE)
    pixels = cv2.resize(image, size, interpolation=cv2.INTER_NEAREST)
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)


def grey_middle(image: Image, side_px: int) -> Image:
    """Cut at most a square of that side out of the middle of an RGB image, in grey."""
    height, width = image.shape[:2]
    top = max(height - side_px, 0) // 2
    left = max(width - side_px, 0) // 2
    return cv2.cvtColor(image[top : top + side_px, left : left + side_px], cv2.COLOR_RGB2GRAY)


def _grey_bands(image: Image) -> Image:
    """Give all of a small image in grey, and of a large one only bands, to bound the time taken."""
    height, width = image.shape[:2]
    bands = max(PATCH_PX**2 // (width * BAND_ROWS), 4)
    if height > 2 * bands * BAND_ROWS:
        tops = np.linspace(0, height - BAND_ROWS, bands, dtype=int)
        image = np.vstack([image[top : top + BAND_ROWS] for top in tops])
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def _softness(grey: Image) -> float:
    """Measure `ImageQuality.softness`."""
    is_too_narrow = grey.shape[1] <= 64
    if is_too_narrow or _strongest_rise(grey, over_px=48) < VISIBLE_CONTRAST:
        return 0.0
    fine = _strongest_rise(grey, over_px=2)
    coarse = _strongest_rise(grey, over_px=8)
    return coarse / max(fine - 0.5, 0.5)


def _strongest_rise(grey: Image, over_px: int) -> int:
    """Measure how many grey levels the strongest edges rise over that many pixels."""
    # Along the rows only: a large image's bands have false edges between them.
    rises = cv2.absdiff(grey[:, over_px:], grey[:, :-over_px])
    return quantiles(rises, (0.998,))[0]


def quantiles(grey: Image, shares: tuple[float, ...]) -> list[int]:
    """Find the grey level below which each share of the pixels lies, without sorting them."""
    counts = np.cumsum(cv2.calcHist([grey], [0], None, [256], [0, 256]), dtype=float)
    return [int(np.searchsorted(counts, share * counts[-1])) for share in shares]
