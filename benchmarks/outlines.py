"""Outlines on real photos that the shipped networks never saw, beside the first network's."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from benchmarks.timing import report
from estimators.errors import Refusal
from estimators.files.images import read_image
from estimators.imaging.camera import Setup
from estimators.psd.estimator import outline
from estimators.psd.features import SurfaceFeatures
from estimators.psd.model import UNCALIBRATED
from estimators.psd.networks import FIRST_NETWORK
from estimators.psd.outlining.fields import Ground
from estimators.psd.outlining.learning.photos import Outlined, on_ground
from estimators.psd.outlining.learning.public_sets import kept_for_scoring, mask_of
from estimators.psd.outlining.scoring import Score, score
from estimators.psd.quantity import PSD
from estimators.sieving.curve import Curve
from estimators.values.arrays import Image

SETS = (
    "real/blasted_rock",
    "real/plant_ore",
    "real/tunnel_muck",
    "real/cdw_belt",
    "real/ore_belt",
    "simulated/line_frame",
)
NETWORKS = {"Beltlab": Setup().network, "first network": FIRST_NETWORK}
FINE_SIEVES_MM = np.geomspace(1, 4000, 100).tolist()


def run(data: Path, scratch: Path) -> None:
    for name in SETS:
        photos = read_outlined(kept_for_scoring(data / name))
        for label, network in NETWORKS.items():
            report(f"{name}, {len(photos)} photos: {label}", str(scored(photos, network)))
    full_size = _read_photos(data / "real/blasted_full")
    empty = _read_photos(data / "real/empty_belt")
    for label, network in NETWORKS.items():
        spreads = [d50_spread(image, network) for image in full_size]
        figure = f"median {np.median(spreads):.1%}, worst {max(spreads):.1%}"
        report(f"blasted_full, D50 at three resolutions: {label}", figure)
        report(f"empty_belt: {label}", ", ".join(outcome(image, network) for image in empty))


def _read_photos(folder: Path) -> list[Image]:
    return [read_image(path) for path in sorted(folder.glob("*.jpg"))]


def read_outlined(paths: Sequence[Path]) -> list[Outlined]:
    return [on_ground(read_image(path), mask_of(path), Ground.UNKNOWN) for path in paths]


def scored(photos: Sequence[Outlined], network: int) -> Score:
    return score(lambda image: outline(image, Setup(network=network)), photos)


def surface_of(image: Image, setup: Setup) -> SurfaceFeatures:
    features = PSD.measure(image, setup)
    assert isinstance(features, SurfaceFeatures)
    return features


def curve_of(image: Image, setup: Setup) -> Curve | None:
    return UNCALIBRATED.on_sieves(FINE_SIEVES_MM).estimate([surface_of(image, setup)]).curve


def d50_spread(image: Image, network: int) -> float:
    """Give the range of the D50 at full, half and quarter size, as a share of their median."""
    sizes_mm = []
    for shrink in (1, 2, 4):
        copy = cv2.resize(image, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
        curve = curve_of(copy, Setup(mm_per_px=shrink, network=network))
        assert curve
        sizes_mm.append(curve.size_at(50) or 0)
    return float(np.ptp(sizes_mm) / np.median(sizes_mm))


def outcome(image: Image, network: int) -> str:
    """Say what becomes of a photo of an empty belt."""
    try:
        curve = curve_of(image, Setup(mm_per_px=1, network=network))
    except Refusal:
        return "refused"
    return "a curve" if curve else "empty"
