"""What frames add up to. A tally is only sums, so any periods can be added in any order."""

import zlib
from collections.abc import Iterable
from typing import Any

import numpy as np
import safetensors.numpy

from beltlab.registry.models import ModelVersion
from beltlab.registry.versions import load
from estimators.arrays import Floats
from estimators.errors import Refusal
from estimators.psd.model import CurveModel
from estimators.psd.surface import SurfaceFeatures
from estimators.results import Grading
from estimators.sieving.curve import Curve

Tally = dict[str, Floats]
Z_90 = 1.645


def added(tallies: Iterable[Tally]) -> Tally:
    total: Tally = {}
    for tally in tallies:
        for name, sums in tally.items():
            total[name] = total[name] + sums if name in total else sums
    return total


def dumps(tally: Tally) -> bytes:
    return zlib.compress(safetensors.numpy.save(tally), 1)


def loads(data: bytes | memoryview) -> Tally:
    return safetensors.numpy.load(zlib.decompress(data))


def of_frame(
    answer: dict[str, Any],
    seconds: float,
    speed_m_s: float | None,
    surface: tuple[int, SurfaceFeatures] | None,
) -> Tally:
    """`seconds` is the time that it stands for; `surface` its model's id and its features."""
    if answer["status"] != "ok":
        return {"frames": np.array([1.0, 1, 0])}
    tally = {"frames": np.array([1.0, 0, seconds])}
    if "sieves_mm" in answer:
        # A belt that stands shows the same stones again and again.
        return tally | (
            _of_stones(answer, *surface) if surface and answer["value"] and speed_m_s != 0 else {}
        )
    value, ends = answer["value"], answer["interval"]
    values = np.array([value, *(ends or (0, 0))])
    tally["amount"] = np.array([1, bool(ends), value**2, *values])
    if speed_m_s is not None and (length_m := answer.get("length_mm", 0) / 1000):
        travelled_m = speed_m_s * seconds
        weight = travelled_m / length_m
        belt = [seconds, travelled_m, min(travelled_m, length_m), max(weight**2 - weight, 0)]
        tally["flow"] = np.array([*belt, *(weight * values)])
    return tally


def _of_stones(answer: dict[str, Any], version_id: int, features: SurfaceFeatures) -> Tally:
    """Frames add up only under one model, one scale and one series of sieves."""
    area_mm2 = features.frame_mm2
    part = " ".join(
        map(
            repr, [version_id, features.mm_per_px, float(features.whole_load), *answer["sieves_mm"]]
        )
    )
    volume, passing = features.volume_mm3.sum(dtype=float), np.array(answer["value"])
    return {
        f"surface {part}": np.concatenate(
            [
                [area_mm2, features.particles],
                features.area_mm2,
                features.volume_mm3,
                area_mm2 * features.texture.astype(float),
            ]
        ),
        f"spread {part}": volume * np.array([np.ones_like(passing), passing, passing**2]),
    }


def versions_in(tally: Tally) -> set[int]:
    return {int(name.split()[1]) for name in tally if name.startswith("surface ")}


def summary(tally: Tally, versions: dict[int, ModelVersion]) -> dict[str, Any]:
    """`versions` is a cache by id, which this fills."""
    frames, refused, covered_s = tally.get("frames", np.zeros(3)).tolist()
    found = {"frames": round(frames), "refused": round(refused), "covered_s": round(covered_s, 3)}
    if "amount" in tally:
        return found | _amounts(tally)
    parts = [name.removeprefix("surface ") for name in sorted(tally) if name.startswith("surface ")]
    return found | _curve(tally, parts, versions)


def _amounts(tally: Tally) -> dict[str, Any]:
    """The calibration's error is shared by all frames, so their intervals are simply averaged."""
    count, with_interval, squares, *sums = tally["amount"].tolist()
    mean, low, high = (total / count for total in sums)
    calibrated = with_interval == count
    deviation = (max(squares - count * mean**2, 0) / max(count - 1, 1)) ** 0.5
    found = {"value": mean, "interval": [low, high] if calibrated else None, "deviation": deviation}
    if "flow" not in tally or not tally["flow"][0]:
        return found | {"weighting": "each frame alike"}
    seconds, travelled_m, in_view_m, unseen, *grams = tally["flow"].tolist()
    tonnes, low, high = (mass_g / 1e6 for mass_g in grams)
    # The belt between frames is taken to be like the belt in them, which adds an error of its own.
    below, above = np.hypot(
        [tonnes - low, high - tonnes], Z_90 * deviation * unseen**0.5 / 1e6
    ).tolist()
    return found | {
        "weighting": "each frame by the belt that it stands for",
        "tonnes": tonnes,
        "tonnes_interval": [max(tonnes - below, 0), tonnes + above] if calibrated else None,
        "kg_per_h": 1000 * tonnes / (seconds / 3600),
        "seen_pct": 100 * in_view_m / travelled_m if travelled_m else 100,
    }


def _curve(tally: Tally, parts: list[str], versions: dict[int, ModelVersion]) -> dict[str, Any]:
    """The features are added, and calibrated once. Different models' curves are mixed by volume."""
    curves = []
    for part in parts:
        try:
            curves.append(
                (_calibrated(part, tally[f"surface {part}"], versions), tally[f"spread {part}"])
            )
        except Refusal:
            continue
    if not curves:
        return {"value": None, "interval": None}
    volumes = np.array([spread[0, 0] for _, spread in curves]) + 1e-30
    sieves_mm = curves[volumes.argmax()][0].sieves_mm
    rows = np.average([_on(sieves_mm, *curve) for curve in curves], 0, volumes)
    passing, low, high, inferred, mean, squares = rows[:, (known := np.isfinite(rows[0]))]
    deviation = np.sqrt(np.maximum(squares - mean**2, 0))
    curve = Curve(tuple(np.array(sieves_mm)[known].tolist()), tuple(passing.round(2).tolist()))
    if not curve.sieves_mm:
        return {"value": None, "interval": None}
    return {
        "weighting": "by the volume of the stones",
        "sieves_mm": list(curve.sieves_mm),
        "value": list(curve.passing_pct),
        "interval": np.transpose([low, high]).round(2).tolist() if np.isfinite(low).all() else None,
        "inferred": (inferred > 0).tolist(),
        "spread": np.clip(passing[:, None] + Z_90 * np.outer(deviation, [-1, 1]), 0, 100)
        .round(2)
        .tolist(),
        "particles": sum(grading.particles for grading, _ in curves),
        **{name: size for name, size in curve.sizes().items() if name.endswith("_mm")},
    }


def _calibrated(part: str, sums: Floats, versions: dict[int, ModelVersion]) -> Grading:
    version_id, mm_per_px, whole, *sieves_mm = map(float, part.split())
    if (pk := int(version_id)) not in versions:
        versions[pk] = ModelVersion.objects.get(pk=pk)
    model = load(versions[pk])
    assert isinstance(model, CurveModel)
    (area_mm2, particles), area, volume, texture = np.split(sums, [2, 122, 242])
    features = SurfaceFeatures(
        mm_per_px=mm_per_px,
        frame_mm2=area_mm2,
        particles=round(particles),
        whole_load=bool(whole),
        area_mm2=area,
        volume_mm3=volume,
        texture=texture / area_mm2,
    )
    return model.on_sieves(sieves_mm).estimate([features])


def _on(sieves_mm: tuple[float, ...], grading: Grading, spread: Floats) -> Floats:
    """Rows of passing, its interval's ends, inferred, and the frames' mean and mean square."""
    ends = np.transpose(grading.interval or [(np.nan, np.nan)] * len(grading.sieves_mm))
    rows = [grading.value, *ends, grading.inferred, *(spread[1:] / (spread[0] + 1e-30))]
    wanted, own = np.log(sieves_mm), np.log(grading.sieves_mm)
    return np.array([np.interp(wanted, own, np.array(row, float), np.nan, np.nan) for row in rows])
