"""Reads features in format 1, which Beltlab 0.1 stored and its agents send.

That format is safetensors, with single numbers gathered into arrays by position.
"""

import safetensors.numpy

from estimators.copper.features import CopperFeatures
from estimators.mass.features import MassFeatures
from estimators.psd.features import SurfaceFeatures
from estimators.values.arrays import Floats
from estimators.values.features import Features


def read_features(quantity: str, data: bytes) -> Features:
    """Read one frame's features. Damaged data raises `ValueError`."""
    try:
        return _READERS[quantity](safetensors.numpy.load(data))
    except (safetensors.SafetensorError, KeyError, TypeError, OverflowError) as error:
        raise ValueError(f"These are no features of {quantity} in format 1.") from error


def _mass(arrays: dict[str, Floats]) -> MassFeatures:
    darkest, median, brightest, softness = _numbers(arrays["health"])
    side_px, side_mm, length_mm = _numbers(arrays["side"])
    return MassFeatures(
        darkest=darkest,
        median=median,
        brightest=brightest,
        softness=softness,
        side_px=side_px,
        side_mm=side_mm,
        length_mm=length_mm,
        paper=arrays["paper"],
        pieces=arrays["pieces"],
        shades=arrays["shades"],
        texture=arrays["texture"],
        appearance=arrays.get("appearance"),
    )


def _surface(arrays: dict[str, Floats]) -> SurfaceFeatures:
    mm_per_px, frame_mm2, particles, whole_load = _numbers(arrays["frame"])
    return SurfaceFeatures(
        mm_per_px=mm_per_px,
        frame_mm2=frame_mm2,
        particles=round(particles),
        whole_load=bool(whole_load),
        area_mm2=arrays["area"],
        volume_mm3=arrays["volume"],
        texture=arrays["texture"],
    )


def _copper(arrays: dict[str, Floats]) -> CopperFeatures:
    luminance_deviation, edge_pct = _numbers(arrays["screen"])
    (defect_share,) = _numbers(arrays["defects"])
    return CopperFeatures(
        luminance_deviation=luminance_deviation,
        edge_pct=edge_pct,
        mean_rgb=arrays["mean"],
        sound_rgb=arrays["sound"],
        defect_share=defect_share,
        card_rgb=arrays.get("card"),
    )


def _numbers(array: Floats) -> list[float]:
    return [float(number) for number in array.tolist()]


_READERS = {"mass": _mass, "psd": _surface, "copper": _copper}
