"""What a bad day does to a photo. Each function takes and gives uint8 RGB of the same size."""

import cv2
import numpy as np

from estimators.values.arrays import Floats, Image


def _as_image(values: Floats) -> Image:
    return np.clip(np.rint(values), 0, 255).astype(np.uint8)


def with_noise(image: Image, rng: np.random.Generator, deviation: float) -> Image:
    return _as_image(image + rng.normal(0, deviation, image.shape[:2])[..., None])


def compressed(image: Image, quality: int) -> Image:
    _, data = cv2.imencode(".jpg", image[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])
    decoded = cv2.imdecode(data, cv2.IMREAD_COLOR_RGB)
    assert decoded is not None
    return decoded


def lit(image: Image, gain: float | tuple[float, float, float]) -> Image:
    """Turn the lamp up or down; with a gain for each channel, change its colour."""
    return _as_image(image * np.asarray(gain))


def hazy(image: Image, transmission: float, veil: float) -> Image:
    """Show it through dust, steam or a dirty window, whose own grey level is `veil`."""
    return _as_image(transmission * image + (1 - transmission) * veil)


def defocused(image: Image, deviation_px: float) -> Image:
    return cv2.GaussianBlur(image, (0, 0), deviation_px)


def smeared(image: Image, length_px: int, degrees: float) -> Image:
    """Move it during the exposure. 0 degrees is down the image, and 90 is to the right."""
    side = length_px | 1
    line = np.zeros((side, side), np.float32)
    line[:, side // 2] = 1
    turn = cv2.getRotationMatrix2D((side // 2, side // 2), degrees, 1)
    kernel = cv2.warpAffine(line, turn, (side, side))
    return cv2.filter2D(image, -1, kernel / kernel.sum(), borderType=cv2.BORDER_REFLECT)


def magnified(image: Image, factor: float) -> Image:
    """Zoom in on its middle, as when the lens is knocked or the load rises. `factor` is over 1."""
    height, width = image.shape[:2]
    zoom = cv2.getRotationMatrix2D((width / 2, height / 2), 0, factor)
    return cv2.warpAffine(image, zoom, (width, height), flags=cv2.INTER_CUBIC)


def shaded(image: Image, darkest_gain: float) -> Image:
    """Let the light fall off towards the right, as when one of two lamps fails."""
    gains = np.linspace(1, darkest_gain, image.shape[1])
    return _as_image(image * gains[None, :, None])


def sunlit(image: Image, rng: np.random.Generator, gain: float) -> Image:
    """Lay a band of daylight over a third of it."""
    height = image.shape[0]
    top = int(rng.integers(0, 2 * height // 3))
    spoilt = image.copy()
    spoilt[top : top + height // 3] = lit(image[top : top + height // 3], gain)
    return spoilt


def splashed(image: Image, rng: np.random.Generator, share: float) -> Image:
    """Hide about that share of it behind mud on the window, which is far out of focus."""
    height, width = image.shape[:2]
    coarse = rng.normal(size=(5, 5)).astype(np.float32)
    field = cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)
    opacity = np.clip((field - np.quantile(field, 1 - share)) * 6 + 0.5, 0, 1)[..., None]
    return _as_image(image * (1 - opacity) + opacity * np.array([62, 52, 40]))


def half_lost(image: Image, kept_share: float) -> Image:
    """Fill its lower part with the grey that a decoder gives for missing data."""
    spoilt = image.copy()
    spoilt[round(kept_share * len(image)) :] = 128
    return spoilt


def streaked(image: Image, kept_share: float) -> Image:
    """Repeat one row to the bottom, as a video decoder hides a lost part."""
    row = round(kept_share * len(image))
    spoilt = image.copy()
    spoilt[row:] = image[row]
    return spoilt


def banded(image: Image, depth: float, bands: float) -> Image:
    """Add the bands that a flickering lamp gives under a rolling shutter."""
    gains = 1 + depth * np.sin(np.linspace(0, 2 * np.pi * bands, len(image)))
    return _as_image(image * gains[:, None, None])
