"""What the camera saw of a period's load besides its curve: its shares, and its stones' shapes."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from estimators.values.answers import ShapeClass
from estimators.values.results import Grading, Shares
from estimators.values.rounding import to_digits


def mixed_shares(gradings: Sequence[Grading], frames_mm2: Sequence[float]) -> Shares | None:
    """Mix the shares by area, if any are known. `frames_mm2` is the area behind each grading."""
    region_mm2 = 0.0
    loaded_mm2 = 0.0
    outlined_mm2 = 0.0
    fines_mm2 = 0.0
    unexplained_mm2 = 0.0
    for grading, frame_mm2 in zip(gradings, frames_mm2, strict=True):
        shares = grading.seen.shares
        if shares is None:
            continue
        load_mm2 = frame_mm2 * shares.loaded_pct / 100
        region_mm2 += frame_mm2
        loaded_mm2 += load_mm2
        outlined_mm2 += load_mm2 * shares.outlined_pct / 100
        fines_mm2 += load_mm2 * shares.fines_pct / 100
        unexplained_mm2 += load_mm2 * shares.unexplained_pct / 100
    if not loaded_mm2:
        return None
    return Shares(
        loaded_pct=round(100 * loaded_mm2 / region_mm2, 1),
        outlined_pct=round(100 * outlined_mm2 / loaded_mm2, 1),
        fines_pct=round(100 * fines_mm2 / loaded_mm2, 1),
        unexplained_pct=round(100 * unexplained_mm2 / loaded_mm2, 1),
    )


def mixed_shapes(gradings: Sequence[Grading]) -> list[ShapeClass]:
    """Mix each size class by the count of its particles, and list them from fine to coarse."""
    by_class = defaultdict(list)
    for grading in gradings:
        for shape in grading.seen.shapes:
            by_class[shape.from_mm, shape.to_mm].append(shape)
    return [_mixed_class(by_class[sizes]) for sizes in sorted(by_class)]


def _mixed_class(shapes: Sequence[ShapeClass]) -> ShapeClass:
    counts = [shape.particles for shape in shapes]

    def mean(values: list[float]) -> float:
        return to_digits(float(np.average(values, weights=counts)), 3)

    return ShapeClass(
        from_mm=shapes[0].from_mm,
        to_mm=shapes[0].to_mm,
        particles=sum(counts),
        length_mm=mean([shape.length_mm for shape in shapes]),
        width_mm=mean([shape.width_mm for shape in shapes]),
        elongation=mean([shape.elongation for shape in shapes]),
    )
