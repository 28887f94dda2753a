"""Whether a picture can be judged at all: it may be dark, washed out or out of focus."""

from dataclasses import dataclass

import cv2
import numpy as np

from estimators.errors import Refusal
from estimators.imaging.camera import Box, shrunk
from estimators.values.arrays import Image

DARK_BELOW = 16
WASHED_OUT_ABOVE = 252
SOFTEST = 3.4
"""`Health.softness` of an edge blurred by a Gaussian of about 3.5 pixels."""
VISIBLE_CONTRAST = 24
PATCH_PX = 1024
LEAST_DETAIL = 0.33
"""Real empty belts show twenty times this. Something right in front of the lens shows less."""
LEAST_SMALL_MARKS = 0.47
"""Real empty belts have 0.53 and more, and loads under a blur of 6 pixels 0.44 and less."""
NOISY_FROM = 16
"""Grey levels. Less is a sensor's usual noise, or the grain of sand."""
COVERED = "the lens is covered: the image shows nothing at all"


@dataclass(frozen=True)
class ImageQuality:
    darkest: float
    median: float
    brightest: float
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
    grey = cv2.cvtColor(_patches(image), cv2.COLOR_RGB2GRAY)
    smooth = cv2.blur(grey, (2, 2))
    darkest, median, brightest = _quantiles(smooth, (0.001, 0.5, 0.999))
    return ImageQuality(darkest, median, brightest, _softness(smooth))


def trouble_with(image: Image, roi: Box | None, needs_focus: bool) -> str:
    """What is wrong with a fixed camera, if anything: dark, bright, covered or blurred."""
    region = image[roi.slices] if roi and image[roi.slices].size else image
    health = examine(region)
    if health.brightest < DARK_BELOW:
        return "dark"
    if health.darkest > WASHED_OUT_ABOVE:
        return "bright"
    if _detail(image) < LEAST_DETAIL:
        return "covered"
    return "blurred" if needs_focus and health.softness > SOFTEST else ""


def is_noise(image: Image) -> bool:
    """Whether the pixels vary much, and each on its own: the mean of 64 then varies an eighth."""
    grey = cv2.cvtColor(_patches(image), cv2.COLOR_RGB2GRAY)
    rows, columns = (side // 8 for side in grey.shape)
    if min(rows, columns) < 4:
        return False
    blocks = cv2.resize(
        grey[: 8 * rows, : 8 * columns], (columns, rows), interpolation=cv2.INTER_AREA
    )
    deviation = cv2.meanStdDev(grey)[1].item()
    return deviation > NOISY_FROM and blocks.std() < 1.2 / 8 * deviation


def check_focus_on_bare_belt(image: Image) -> None:
    """Raise `Refusal` if the image is so blurred that a load would look like bare belt.

    An empty belt may have no sharp edge to judge by, but its small marks must show as its large do.
    """
    height, width = image.shape[:2]
    top, left = max(height - PATCH_PX, 0) // 2, max(width - PATCH_PX, 0) // 2
    middle = image[top : top + PATCH_PX, left : left + PATCH_PX]
    grey = cv2.cvtColor(middle, cv2.COLOR_RGB2GRAY).astype(np.float32)
    sharp, soft, softer = (cv2.GaussianBlur(grey, (0, 0), sigma)[::2, ::2] for sigma in (2, 4, 8))
    small_marks = np.quantile(np.abs(sharp - soft), 0.999)
    large_marks = np.quantile(np.abs(soft - softer), 0.999)
    if large_marks > 1 and small_marks < LEAST_SMALL_MARKS * large_marks:
        raise Refusal("out of focus")


def _detail(image: Image) -> float:
    """The strongest marks of about a fiftieth of the image's side, in grey levels."""
    step = max(max(image.shape) // 768, 1)
    grey = cv2.cvtColor(np.ascontiguousarray(image[::step, ::step]), cv2.COLOR_RGB2GRAY)
    small = shrunk(grey.astype(np.float32), 256**2)
    marks = cv2.GaussianBlur(small, (0, 0), 1.5) - cv2.GaussianBlur(small, (0, 0), 3)
    return float(np.quantile(np.abs(marks[::2, ::2]), 0.998))


def _patches(image: Image) -> Image:
    """All of a small image; of a large one, bands from top to bottom, to bound the time taken."""
    height, width = image.shape[:2]
    bands = max(PATCH_PX**2 // (width * 64), 4)
    if height <= 64 * bands * 2:
        return image
    return np.vstack(
        [image[top : top + 64] for top in np.linspace(0, height - 64, bands, dtype=int)]
    )


def _softness(grey: Image) -> float:
    # Along the rows only: a large image's bands have false edges between them.
    if grey.shape[1] <= 64:
        return 0.0
    fine, coarse, wide = (
        _quantiles(cv2.absdiff(grey[:, step:], grey[:, :-step]), (0.998,))[0] for step in (2, 8, 48)
    )
    return coarse / max(fine - 0.5, 0.5) if wide >= VISIBLE_CONTRAST else 0.0


def _quantiles(grey: Image, shares: tuple[float, ...]) -> list[int]:
    counts = np.cumsum(cv2.calcHist([grey], [0], None, [256], [0, 256]), dtype=float)
    return [int(np.searchsorted(counts, share * counts[-1])) for share in shares]
