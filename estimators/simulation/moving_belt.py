"""A camera over a long belt of film, which may run any way across the image."""

import cv2
import numpy as np

from estimators.simulation.bad_days import with_noise
from estimators.simulation.film import FIELD_MM, film_frame
from estimators.values.arrays import Image

SIDE_PX = 160
MM_PER_PX = FIELD_MM / SIDE_PX
SENSOR_NOISE = 2.0


class MovingBelt:
    """A closed loop of belt. Positions along it are in metres, and frames are square."""

    def __init__(self, rng: np.random.Generator, views: int, pieces_a_view: int) -> None:
        self._rng = rng
        loop = film_frame(rng, (views * SIDE_PX, SIDE_PX), views * pieces_a_view)
        self._loop = loop.image
        self.length_m = views * FIELD_MM / 1000
        self.mass_g = loop.mass_g

    def frame_at(self, travelled_m: float, quarter_turns: int = 0) -> Image:
        """Photograph it, with fresh noise. It runs down the image, or to the right after a turn."""
        down_px = 1000 * travelled_m / MM_PER_PX % len(self._loop)
        moved = cv2.warpAffine(
            self._loop,
            np.array([[1, 0, 0], [0, 1, down_px]], np.float32),
            (SIDE_PX, SIDE_PX),
            flags=cv2.INTER_CUBIC,
            borderMode=cv2.BORDER_WRAP,
        )
        turned = np.ascontiguousarray(np.rot90(moved, quarter_turns))
        return with_noise(turned, self._rng, SENSOR_NOISE)
