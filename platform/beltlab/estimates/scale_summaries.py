"""A period's tonnes by the belt scale, and how they divide into size classes."""

from collections.abc import Sequence

import numpy as np

from beltlab.estimates.mixed_curves import BySieve, WeightedCurve, mix
from beltlab.estimates.summaries import ScaleSummary, SizeClass
from beltlab.estimates.tallies import SizedSums, Tally

KG_A_TONNE = 1000
LEAST_WEIGHED = 0.95
"""Of the material that the frames show, or the period's curve stays weighted by volume.

A curve of only the hour in which the scale worked would not be the shift's.
"""


def weighted_by_mass(sized: Sequence[SizedSums]) -> list[WeightedCurve]:
    return [
        WeightedCurve(sums.sieves_mm, sums.mass_kg, BySieve._make(sums.figures / sums.mass_kg))
        for sums in sized
    ]


def scale_summary(tally: Tally) -> ScaleSummary | None:
    scale = tally.scale
    if scale is None:
        return None
    tonnes = scale.mass_kg / KG_A_TONNE
    if tally.sized is None:
        return ScaleSummary(tonnes=tonnes, seconds=scale.seconds)
    classes = _size_classes(tally.sized)
    seen_mm3 = sum(surface.features.total_volume_mm3 for surface in tally.surfaces)
    is_weighed = bool(classes and seen_mm3) and scale.weighed_mm3 >= LEAST_WEIGHED * seen_mm3
    return ScaleSummary(
        tonnes=tonnes,
        seconds=scale.seconds,
        size_classes=classes,
        # To the milligram, which removes the rounding of the sums.
        not_sized_tonnes=round(tonnes - sum(each.tonnes for each in classes), 9) + 0.0,
        weights_curve=is_weighed,
    )


def _size_classes(sized: Sequence[SizedSums]) -> list[SizeClass]:
    """Divide the sized tonnes at each sieve of their curve."""
    mixed = mix(weighted_by_mass(sized))
    if mixed is None:
        return []
    tonnes_a_pct = mixed.weight / KG_A_TONNE / 100
    figures = mixed.figures
    passing, low, high = (
        tonnes_a_pct * np.concatenate([[0], np.clip(pct, 0, 100), [100]])
        for pct in (figures.passing, figures.low, figures.high)
    )
    has_interval = np.isfinite(low).all()
    classes = []
    for lower, from_mm in enumerate([0.0, *mixed.sieves_mm]):
        upper = lower + 1
        interval = None
        if has_interval:
            # The least and the most that any curve within the interval has between the two.
            least = max(low[upper] - high[lower], 0)
            interval = (float(least), float(high[upper] - low[lower]))
        classes.append(
            SizeClass(
                from_mm=from_mm,
                to_mm=mixed.sieves_mm[lower] if lower < len(mixed.sieves_mm) else None,
                tonnes=float(passing[upper] - passing[lower]),
                tonnes_interval=interval,
            )
        )
    return classes
