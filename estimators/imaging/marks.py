"""What a picture without strong edges shows: a bare belt, a load far out of focus, or nothing.

An empty belt may have no sharp edge to judge by, but its small marks must show as its large do.
"""

import cv2
import numpy as np

from estimators.imaging.camera import shrunk
from estimators.imaging.screening import PATCH_PX, grey_middle
from estimators.values.arrays import Floats, Image

LEAST_DETAIL = 0.33
"""Real empty belts show twenty times this. Something right in front of the lens shows less."""
LEAST_SMALL_MARKS = 0.47
"""Real empty belts have 0.53 and more, and loads under a blur of 6 pixels 0.44 and less."""
LEAST_MIDDLE_MARKS = 0.3
"""Over those four times as large. Real empty belts have 0.48, and blurred loads 0.3 and less."""
VISIBLE_LARGE_MARKS = 2.5
"""In grey levels. A lamp's fall-off makes less."""
LEAST_SIDE_PX = 128
BLANK_SIDE_PX = 256


def is_blank(image: Image) -> bool:
    """Tell whether an RGB image has no marks of about a fiftieth of its side."""
    step = max(max(image.shape) // 768, 1)
    sampled = image[::step, ::step]
    height, width = sampled.shape[:2]
    zoom = min(BLANK_SIDE_PX / (height * width) ** 0.5, 1)
    # Most pictures show a mark in their middle already, which saves looking at the rest.
    middle = grey_middle(sampled, max(height // 3, width // 3, LEAST_SIDE_PX))
    if _detail(middle, zoom) >= LEAST_DETAIL:
        return False
    return _detail(cv2.cvtColor(sampled, cv2.COLOR_RGB2GRAY), zoom) < LEAST_DETAIL


def _detail(grey: Image, zoom: float) -> float:
    small = shrunk(grey.astype(np.float32), round(grey.size * zoom**2))
    marks = cv2.GaussianBlur(small, (0, 0), 1.5) - cv2.GaussianBlur(small, (0, 0), 3)
    return float(np.quantile(np.abs(marks[::2, ::2]), 0.998))


def has_only_blurred_marks(image: Image) -> bool:
    """Tell whether an RGB image is blurred by 16 pixels or more, so that no edge is left."""
    if min(image.shape[:2]) < LEAST_SIDE_PX:
        return False
    half = cv2.pyrDown(grey_middle(image, PATCH_PX))
    quarter = cv2.pyrDown(half.astype(np.float32))
    sixteenth = cv2.pyrDown(cv2.pyrDown(quarter))
    large_marks = _strongest_marks(sixteenth)
    if large_marks < VISIBLE_LARGE_MARKS:
        return False
    return _strongest_marks(quarter) < LEAST_MIDDLE_MARKS * large_marks


def lacks_small_marks(image: Image) -> bool:
    """Tell whether an RGB image is blurred by about 6 pixels, where a load looks like bare belt."""
    grey = grey_middle(image, PATCH_PX).astype(np.float32)
    sharp, soft, softer = (cv2.GaussianBlur(grey, (0, 0), sigma)[::2, ::2] for sigma in (2, 4, 8))
    small_marks = np.quantile(np.abs(sharp - soft), 0.999)
    large_marks = np.quantile(np.abs(soft - softer), 0.999)
    return bool(large_marks > 1 and small_marks < LEAST_SMALL_MARKS * large_marks)


def _strongest_marks(grey: Floats) -> float:
    """Measure the strongest marks of one to two pixels, away from the border."""
    marks = cv2.absdiff(cv2.GaussianBlur(grey, (0, 0), 1), cv2.GaussianBlur(grey, (0, 0), 2))
    return float(np.quantile(marks[3:-3, 3:-3], 0.999))
