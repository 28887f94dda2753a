"""Reads roll-ups in format 1, which Beltlab 0.1 stored."""

from typing import Any

import msgspec
import numpy as np
import safetensors.numpy

from beltlab.estimates.summaries import AmountSummary, CurveSummary, FlowSummary, PeriodSummary
from beltlab.estimates.tallies import AmountSums, FlowSums, SurfaceSums, Tally
from estimators.psd.features import SurfaceFeatures
from estimators.values.arrays import Floats

SIZE_CLASSES = 120
"""How many a surface had in that format."""


def read_summary(fields: dict[str, Any]) -> PeriodSummary:
    """Read a summary in which the fields of all the parts stand side by side."""
    amount = None
    flow = None
    curve = None
    if "sieves_mm" in fields:
        curve = msgspec.convert(fields, CurveSummary)
    elif fields["value"] is not None:
        amount = msgspec.convert(fields, AmountSummary)
    if "tonnes" in fields:
        flow = msgspec.convert(fields, FlowSummary)
    return PeriodSummary(
        frames=fields["frames"],
        refused=fields["refused"],
        covered_s=fields["covered_s"],
        amount=amount,
        flow=flow,
        curve=curve,
    )


def read_tally(data: bytes) -> Tally:
    """Read a tally of safetensors arrays, in which each sum is known by its position."""
    arrays = safetensors.numpy.load(data)
    frames, refused, covered_s = arrays["frames"].tolist()
    surface_names = [name for name in sorted(arrays) if name.startswith("surface ")]
    keys = [name.removeprefix("surface ") for name in surface_names]
    return Tally(
        frames=round(frames),
        refused=round(refused),
        covered_s=covered_s,
        amount=_amount(arrays.get("amount")),
        flow=_flow(arrays.get("flow")),
        surfaces=tuple(_surface(key, arrays) for key in keys),
    )


def _amount(sums: Floats | None) -> AmountSums | None:
    if sums is None:
        return None
    frames, with_interval, squares, value, low, high = sums.tolist()
    return AmountSums(round(frames), round(with_interval), value, squares, low, high)


def _flow(sums: Floats | None) -> FlowSums | None:
    if sums is None:
        return None
    seconds, travelled_m, in_view_m, unseen, mass_g, low_g, high_g = sums.tolist()
    return FlowSums(seconds, travelled_m, in_view_m, unseen, mass_g, low_g, high_g)


def _surface(key: str, arrays: dict[str, Floats]) -> SurfaceSums:
    """Read the two arrays of one key, which is itself a list of numbers.

    "surface KEY" holds the frames' area in mm2, the count of particles, the area and then the
    volume of each size class, and the texture times the frames' area. "spread KEY" has the shape
    (3, sieves); its last two rows are the sums of percent passing and of its squares.
    """
    version_id, mm_per_px, whole_load, *sieves_mm = map(float, key.split())
    sums = arrays[f"surface {key}"]
    frame_mm2, particles = sums[:2].tolist()
    area_mm2, volume_mm3, texture_by_area = np.split(sums[2:], [SIZE_CLASSES, 2 * SIZE_CLASSES])
    _, passing, squares = arrays[f"spread {key}"]
    features = SurfaceFeatures(
        mm_per_px=mm_per_px,
        frame_mm2=frame_mm2,
        particles=round(particles),
        whole_load=bool(whole_load),
        area_mm2=area_mm2,
        volume_mm3=volume_mm3,
        texture=texture_by_area / frame_mm2,
    )
    return SurfaceSums(round(version_id), tuple(sieves_mm), features, passing, squares)
