"""Whether a picture can be judged at all: it may be dark, washed out or out of focus."""

from dataclasses import dataclass
from enum import StrEnum

import cv2
import numpy as np

from estimators.errors import Refusal
from estimators.imaging.camera import Box, shrunk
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
NOISE_BLOCK_PX = 8
LEAST_DETAIL = 0.33
"""Real empty belts show twenty times this. Something right in front of the lens shows less."""
LEAST_SMALL_MARKS = 0.47
"""Real empty belts have 0.53 and more, and loads under a blur of 6 pixels 0.44 and less."""
NOISY_FROM = 16
"""Grey levels. Less is a sensor's usual noise, or the grain of sand."""
COVERED_REASON = "the lens is covered: the image shows nothing at all"


class ImageTrouble(StrEnum):
    """What one image shows to be wrong with its camera. Frames store the value."""

    NONE = ""
    DARK = "dark"
    BRIGHT = "bright"
    COVERED = "covered"
    BLURRED = "blurred"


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
            raise Refusal("too dark: check the lamp, and that the lens is not covered")
        if self.darkest > WASHED_OUT_ABOVE:
            raise Refusal("overexposed: shorten the exposure")

    def check_focus(self, softest: float = SOFTEST) -> None:
        if self.softness > softest:
            raise Refusal("out of focus")


def examine(image: Image) -> ImageQuality:
    """Measure an RGB image's exposure and focus."""
    smooth = cv2.blur(_grey_bands(image), (2, 2))
    darkest, median, brightest = _quantiles(smooth, (0.001, 0.5, 0.999))
    return ImageQuality(darkest, median, brightest, _softness(smooth))


def trouble_with(image: Image, roi: Box | None, needs_focus: bool) -> ImageTrouble:
    """Find what is wrong with a fixed camera, if anything."""
    region = image
    if roi and image[roi.slices].size:
        region = image[roi.slices]
    quality = examine(region)
    if quality.brightest < DARK_BELOW:
        return ImageTrouble.DARK
    if quality.darkest > WASHED_OUT_ABOVE:
        return ImageTrouble.BRIGHT
    if _detail(image) < LEAST_DETAIL:
        return ImageTrouble.COVERED
    if needs_focus and quality.softness > SOFTEST:
        return ImageTrouble.BLURRED
    return ImageTrouble.NONE


def is_noise(image: Image) -> bool:
    """Tell whether the pixels vary much, and each on its own."""
    grey = _grey_bands(image)
    rows = grey.shape[0] // NOISE_BLOCK_PX
    columns = grey.shape[1] // NOISE_BLOCK_PX
    if min(rows, columns) < 4:
        return False
    whole_blocks = grey[: NOISE_BLOCK_PX * rows, : NOISE_BLOCK_PX * columns]
    block_means = cv2.resize(whole_blocks, (columns, rows), interpolation=cv2.INTER_AREA)
    deviation = cv2.meanStdDev(grey)[1].item()
    # The mean of 8 x 8 independent pixels varies an eighth as much as one. 1.2 is a margin.
    vary_on_their_own = block_means.std() < 1.2 / NOISE_BLOCK_PX * deviation
    return deviation > NOISY_FROM and vary_on_their_own


def check_focus_on_bare_belt(image: Image) -> None:
    """Raise `Refusal` if the image is so blurred that a load would look like bare belt.

    An empty belt may have no sharp edge to judge by, but its small marks must show as its large do.
    """
    height, width = image.shape[:2]
    top = max(height - PATCH_PX, 0) // 2
    left = max(width - PATCH_PX, 0) // 2
    middle = image[top : top + PATCH_PX, left : left + PATCH_PX]
    grey = cv2.cvtColor(middle, cv2.COLOR_RGB2GRAY).astype(np.float32)
    sharp, soft, softer = (cv2.GaussianBlur(grey, (0, 0), sigma)[::2, ::2] for sigma in (2, 4, 8))
    small_marks = np.quantile(np.abs(sharp - soft), 0.999)
    large_marks = np.quantile(np.abs(soft - softer), 0.999)
    if large_marks > 1 and small_marks < LEAST_SMALL_MARKS * large_marks:
        raise Refusal("out of focus")


def _detail(image: Image) -> float:
    """Measure the strongest marks of about a fiftieth of the image's side, in grey levels."""
    step = max(max(image.shape) // 768, 1)
    grey = cv2.cvtColor(np.ascontiguousarray(image[::step, ::step]), cv2.COLOR_RGB2GRAY)
    small = shrunk(grey.astype(np.float32), 256**2)
    marks = cv2.GaussianBlur(small, (0, 0), 1.5) - cv2.GaussianBlur(small, (0, 0), 3)
    return float(np.quantile(np.abs(marks[::2, ::2]), 0.998))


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
    return _quantiles(rises, (0.998,))[0]


def _quantiles(grey: Image, shares: tuple[float, ...]) -> list[int]:
    """Find the grey level below which each share of the pixels lies, without sorting them."""
    counts = np.cumsum(cv2.calcHist([grey], [0], None, [256], [0, 256]), dtype=float)
    return [int(np.searchsorted(counts, share * counts[-1])) for share in shares]
