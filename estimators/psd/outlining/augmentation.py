"""Training crops: cut at random from outlined photos, and spoilt as cheap cameras spoil them."""

from dataclasses import dataclass

import cv2
import numpy as np

from estimators.arrays import Floats, Image, Labels
from estimators.psd.outlining.fields import CELL_PX, encode
from estimators.simulation.noise import blobs, log_uniform


@dataclass(frozen=True)
class Outlined:
    image: Image
    labels: Labels
    background_trust: float = 1.0
    """Below 1 where the outlines miss stones, so that finding them costs little."""


@dataclass(frozen=True)
class Crop:
    image: Image
    fields: Floats
    weights: Floats


def random_crop(
    rng: np.random.Generator, photo: Outlined, side_px: int, zoom: tuple[float, float]
) -> Crop:
    image, labels = _cut(rng, photo, side_px, log_uniform(rng, *zoom))
    fields, sizes = encode(labels.astype(np.int32))
    # A small stone counts as much as a large one in the end, so its few cells weigh more. Grit
    # too small to outline reliably is neither demanded nor forbidden.
    by_size = np.clip(14 / np.sqrt(np.maximum(sizes, 1)), 0.6, 2.5) * np.clip(sizes / 10, 0, 1) ** 2
    weights = np.where(sizes > 0, by_size, photo.background_trust).astype(np.float32)
    beside = (sizes == 0) & (cv2.dilate((sizes >= 10).astype(np.uint8), np.ones((3, 3))) > 0)
    weights[beside] = 1.5
    return Crop(_spoil(rng, image), fields, weights)


def _cut(
    rng: np.random.Generator, photo: Outlined, side_px: int, zoom: float
) -> tuple[Image, Labels]:
    angle = rng.uniform(0, 2 * np.pi) if rng.random() < 0.5 else rng.integers(4) * np.pi / 2
    stretch = np.exp(rng.normal(0, 0.1))
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear = turn @ np.diag([stretch * rng.choice([-1, 1]), 1 / stretch]) / zoom
    size = np.array(photo.labels.shape[::-1])
    margin = np.minimum(0.45 * side_px / zoom, size / 2)
    origin = rng.uniform(margin, size - margin) - linear @ np.full(2, side_px / 2)
    # Mirroring would join a cut stone to its own image, so the outside stays blank instead.
    outside = (float(rng.integers(256)),) * 3
    image = cv2.warpAffine(
        photo.image,
        np.column_stack([linear, origin]),
        (side_px, side_px),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderValue=outside,
    )
    labels = cv2.warpAffine(
        photo.labels,
        np.column_stack([linear * CELL_PX, origin + linear @ np.full(2, (CELL_PX - 1) / 2)]),
        (side_px // CELL_PX, side_px // CELL_PX),
        flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP,
    )
    return image, labels


def _spoil(rng: np.random.Generator, image: Image) -> Image:
    saturation = 0 if rng.random() < 0.1 else log_uniform(rng, 0.55, 1.5)
    mix = saturation * np.eye(3) + (1 - saturation) * np.array([0.299, 0.587, 0.114])
    if saturation:
        mix = mix[rng.permutation(3)] if rng.random() < 0.1 else mix
        mix *= np.exp(rng.normal(0, 0.05, (3, 1)))
    levels = np.linspace(0, 1, 256) ** log_uniform(rng, 0.65, 1.4) * log_uniform(rng, 0.55, 1.3)
    haze = rng.uniform(0, 0.25) if rng.random() < 0.3 else 0
    table = np.clip(255 * (haze + (1 - haze) * levels), 0, 255).astype(np.uint8)
    image = cv2.LUT(cv2.transform(image, mix), table)
    if rng.random() < 0.25:
        light = np.clip(200 + 35 * blobs(rng, image.shape, 150), 60, 255).astype(np.uint8)
        image = cv2.multiply(image, cv2.merge([light] * 3), scale=1 / 200)
    lens = rng.random()
    if lens < 0.2:
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.5, 1.4))
    elif lens < 0.3:
        image = cv2.blur(image, [(1, 3), (3, 1), (1, 5), (5, 1)][rng.integers(4)])
    elif lens < 0.55:
        amount = rng.uniform(0.3, 1.5)
        image = cv2.addWeighted(image, 1 + amount, cv2.GaussianBlur(image, (5, 5), 0), -amount, 0)
    if rng.random() < 0.3:
        spread = int(rng.integers(2, 12))
        noise = rng.integers(-spread, spread + 1, image.shape, dtype=np.int16)
        image = np.clip(image + noise, 0, 255).astype(np.uint8)
    if rng.random() < 0.4:
        _, saved = cv2.imencode(
            ".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(45, 95))]
        )
        image = np.asarray(cv2.imdecode(saved, cv2.IMREAD_COLOR))
    return image
