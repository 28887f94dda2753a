"""Spoiling a picture as plants and cheap cameras do, so that the networks learn to see past it."""

from functools import cache

import cv2
import numpy as np

from estimators.simulation.noise import blobs, log_uniform, ramp
from estimators.values.arrays import Image

NOISE_SIDE_PX = 1024
LUMA = (0.299, 0.587, 0.114)
"""The shares of red, green and blue in grey."""


def spoil(rng: np.random.Generator, image: Image) -> Image:
    """Give a (height, width, 3) image some random faults, in the order in which they arise."""
    image = _recoloured(rng, image)
    if rng.random() < 0.35:
        image = _unevenly_lit(rng, image)
    if rng.random() < 0.15:
        image = _grainy(rng, image)
    if rng.random() < 0.08:
        image = _wet(rng, image)
    image = _through_a_lens(rng, image)
    image = _exposed(rng, image)
    if rng.random() < 0.3:
        image = _with_sensor_noise(rng, image)
    if rng.random() < 0.12:
        image = cv2.medianBlur(image, int(rng.choice([3, 3, 5])))
    if rng.random() < 0.35:
        image = _compressed(rng, image)
    return image


def _recoloured(rng: np.random.Generator, image: Image) -> Image:
    """Make it grey, or change its saturation and its colour cast."""
    grey = np.tile(LUMA, (3, 1))
    if rng.random() < 0.2:
        return cv2.transform(image, grey)
    saturation = log_uniform(rng, 0.3, 1.5)
    mix = saturation * np.eye(3) + (1 - saturation) * grey
    if rng.random() < 0.15:
        mix = mix[rng.permutation(3)]
    cast = 0.25 if rng.random() < 0.15 else 0.05
    return cv2.transform(image, mix * np.exp(rng.normal(0, cast, (3, 1))))


def _unevenly_lit(rng: np.random.Generator, image: Image) -> Image:
    """Darken parts, by a lamp's fall-off, or by the shadow of something above the belt."""
    small = (image.shape[0] // 4, image.shape[1] // 4)
    field = blobs(rng, small, log_uniform(rng, 25, 120))
    light = np.exp(0.3 * field)
    if rng.random() < 0.3:
        light = 1 - rng.uniform(0.3, 0.7) * ramp(field, rng.uniform(0, 1), rng.uniform(0.05, 0.5))
    levels = cv2.resize(np.clip(128 * light, 25, 255).astype(np.uint8), image.shape[1::-1])
    return cv2.multiply(image, cv2.merge([levels] * 3), scale=1 / 128)


def _grainy(rng: np.random.Generator, image: Image) -> Image:
    """Add the grain of dust and crystals under a hard light."""
    noise = _noise(rng, image, grain_px=int(rng.integers(1, 4)))
    amount = rng.uniform(0.2, 0.9)
    return cv2.addWeighted(image, 1 - amount, cv2.multiply(image, noise, scale=1 / 128), amount, 0)


def _wet(rng: np.random.Generator, image: Image) -> Image:
    """Darken it, and put glints on what was bright."""
    sparkle = cv2.multiply(image, _noise(rng, image, int(rng.integers(2, 4))), scale=1 / 200)
    level = float(np.quantile(sparkle[::8, ::8], rng.uniform(0.9, 0.99)))
    glints = cv2.addWeighted(sparkle, 6, sparkle, 0, -6 * level)
    return cv2.addWeighted(image, rng.uniform(0.4, 0.8), glints, 1, 0)


def _through_a_lens(rng: np.random.Generator, image: Image) -> Image:
    """Blur it, smear it by motion, oversharpen it, or leave it as it is."""
    fault = rng.random()
    if fault < 0.2:
        return cv2.GaussianBlur(image, (0, 0), log_uniform(rng, 0.5, 2.2))
    if fault < 0.35:
        smear_px = int(rng.choice([3, 3, 5, 5, 7, 9]))
        kernel_size = (smear_px, 1) if rng.random() < 0.5 else (1, smear_px)
        return cv2.blur(image, kernel_size)
    if fault < 0.55:
        amount = rng.uniform(0.3, 1.5)
        return cv2.addWeighted(image, 1 + amount, cv2.GaussianBlur(image, (5, 5), 0), -amount, 0)
    return image


def _exposed(rng: np.random.Generator, image: Image) -> Image:
    """Change its gain and its gamma, and sometimes add haze."""
    gain = log_uniform(rng, 0.5, 1.45)
    if rng.random() < 0.08:
        gain = rng.uniform(1.3, 2.5)
    levels = np.linspace(0, 1, 256) ** log_uniform(rng, 0.6, 1.5)
    # Half of the picture may burn out, but no more.
    median = levels[int(np.median(image[::8, ::8]))]
    levels *= min(gain, 1 / (median + 0.01))
    if rng.random() < 0.35:
        haze = rng.uniform(0, 0.6)
        levels = haze * rng.uniform(0.2, 0.7) + (1 - haze) * levels
    return cv2.LUT(image, np.clip(255 * levels, 0, 255).astype(np.uint8))


def _with_sensor_noise(rng: np.random.Generator, image: Image) -> Image:
    noise = _noise(rng, image, grain_px=1)
    amount = rng.uniform(0.03, 0.25)
    return cv2.addWeighted(image, 1, noise, amount, -128 * amount)


def _compressed(rng: np.random.Generator, image: Image) -> Image:
    quality = int(rng.integers(25, 95))
    _, jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])
    return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))


def _noise(rng: np.random.Generator, image: Image, grain_px: int) -> Image:
    """Cut grey noise around 128, in the image's shape, from a stock: drawing it anew is slow."""
    height, width = image.shape[:2]
    top = rng.integers(NOISE_SIDE_PX - height + 1)
    left = rng.integers(NOISE_SIDE_PX - width + 1)
    return _noise_stock(grain_px)[top : top + height, left : left + width]


@cache
def _noise_stock(grain_px: int) -> Image:
    field = blobs(np.random.default_rng(grain_px), (NOISE_SIDE_PX, NOISE_SIDE_PX), grain_px)
    return cv2.merge([np.clip(128 + 40 * field / field.std(), 0, 255).astype(np.uint8)] * 3)
