"""Whether the belt was so steady that it does not matter when exactly a sample was taken.

The sample may be of any window within the doubt about its time. Each such window is read without
a trained model, and held against the one that the clock gave.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from beltlab.estimates.answering import Answering
from beltlab.estimates.measuring import Needs, measure
from beltlab.estimates.stored_features import StoredFeatures
from beltlab.frames.models import Frame
from beltlab.lab.models import Sample
from beltlab.lab.pairs import Pair
from beltlab.lab.windows import frames_in_window
from estimators.learning.progress import SILENT, TrainingProgress
from estimators.mass.features import MassFeatures
from estimators.mass.texture import AREA
from estimators.psd.features import CLASS_SIZES_PX, SurfaceFeatures
from estimators.psd.model import UNCALIBRATED
from estimators.quantities import QUANTITIES
from estimators.sieving.curve import DEFAULT_SIEVES_MM
from estimators.values.arrays import Floats
from estimators.values.features import Features

MOST_CURVE_CHANGE_POINTS = 5.0
"""On the worst sieve. Two sievings of one gravel can differ by as much."""
MOST_LOAD_CHANGE = 0.15
"""As a share of the load. Both are root mean squares over the windows that may be meant."""
CHANCE_DEVIATIONS = 1.5
"""A curve may also change by so many times what chance usually does to so few stones."""
LONGEST_GAP = 2 / 3
"""As a share of the doubt. What the belt carried in a longer wait for a frame is not known."""

CHANGED = "its time is uncertain, and the load changed meanwhile; fix its match"
NOT_SEEN = "its time is uncertain, and the frames do not show a steady belt; fix its match"


class _SeenFrame(NamedTuple):
    frame: Frame
    features: Features


def why_unsteady(pairs: Sequence[Pair], progress: TrainingProgress = SILENT) -> dict[Sample, str]:
    """Give a reason for each sample whose frames may show other material than the lab had."""
    reasons = {}
    for pair in pairs:
        if pair.sample.is_uncertain:
            progress.check_cancelled()
            reason = _reason_against(pair)
            if reason:
                reasons[pair.sample] = reason
    return reasons


def _reason_against(pair: Pair) -> str:
    starts_at = pair.sample.starts_at
    ends_at = pair.sample.ends_at
    assert starts_at and ends_at
    quantity = QUANTITIES[pair.quantity]
    if not quantity.is_curve and not quantity.is_mass:
        return NOT_SEEN  # Only a trained model can read a content.
    doubt = timedelta(seconds=pair.sample.time_within_s)
    seen = _seen_within(pair, doubt)
    times = [starts_at - doubt, *(each.frame.captured_at for each in seen), ends_at + doubt]
    if max(later - earlier for earlier, later in pairwise(times)) > LONGEST_GAP * doubt:
        return NOT_SEEN
    windows = _by_window(seen, starts_at, ends_at - starts_at)
    own = windows.pop(0, None)
    if own is None:
        return NOT_SEEN
    others = list(windows.values())
    is_steady = _is_curve_steady(own, others) if quantity.is_curve else _is_load_steady(own, others)
    return "" if is_steady else CHANGED


def _seen_within(pair: Pair, doubt: timedelta) -> list[_SeenFrame]:
    """List the usable frames of the window widened by the doubt, in order."""
    frames = frames_in_window(pair.sample, margin=doubt)
    for frame in frames:
        frame.stream = pair.stream  # One object, so that its set-ups are read once.
    stored = StoredFeatures(frames)
    outliner = Answering(pair.stream).reader(pair.quantity, frames, stored).outliner
    measure(frames, lambda frame: Needs([pair.quantity], outliner), stored)
    seen = []
    for frame in frames:
        row = stored.find(frame, pair.quantity, outliner)
        if row and not row.refusal and not row.is_only_sketch:
            seen.append(_SeenFrame(frame, row.load()))
    return seen


def _by_window(
    seen: Sequence[_SeenFrame], starts_at: datetime, length: timedelta
) -> dict[int, list[_SeenFrame]]:
    """Deal the frames into windows as long as the sample's own, which has the number 0."""
    windows = defaultdict(list)
    for each in seen:
        windows[(each.frame.captured_at - starts_at) // length].append(each)
    return windows


def _is_curve_steady(own: list[_SeenFrame], others: list[list[_SeenFrame]]) -> bool:
    model = UNCALIBRATED.on_sieves(DEFAULT_SIEVES_MM)
    curves_pct = []
    all_surfaces = []
    for window in (own, *others):
        surfaces: list[Any] = [each.features for each in window]
        curves_pct.append(model.estimate(surfaces).value)
        all_surfaces += surfaces
    if None in curves_pct:
        return False  # The belt ran empty.
    changes = np.array(curves_pct[1:]) - np.array(curves_pct[0])
    # Windows of a steady belt differ too, by the stones that each happens to show.
    variance_of_window = len(curves_pct) * _variance_by_chance(all_surfaces)
    by_chance = CHANCE_DEVIATIONS * np.sqrt(2 * variance_of_window)
    allowed = np.hypot(MOST_CURVE_CHANGE_POINTS, by_chance)
    return bool(np.all(np.sqrt(np.mean(changes**2, axis=0)) <= allowed))


def _variance_by_chance(surfaces: Sequence[SurfaceFeatures]) -> Floats:
    """Give the variance of the percent passing each default sieve, were the stones drawn anew."""
    sizes_mm = np.concatenate([CLASS_SIZES_PX * surface.mm_per_px for surface in surfaces])
    areas_mm2 = np.concatenate([surface.area_mm2 for surface in surfaces])
    volumes_mm3 = np.concatenate([surface.volume_mm3 for surface in surfaces])
    shares = volumes_mm3 / sum(surface.total_volume_mm3 for surface in surfaces)
    stone_counts = np.maximum(areas_mm2 / sizes_mm**2, 1)
    is_retained = sizes_mm > np.array(DEFAULT_SIEVES_MM)[:, None]
    retained = is_retained @ shares
    pulls_pct = 100 * (is_retained - retained[:, None])
    return np.asarray(pulls_pct**2 @ (shares**2 / stone_counts))


def _is_load_steady(own: list[_SeenFrame], others: list[list[_SeenFrame]]) -> bool:
    own_load = _load_of(own)
    changes = np.array([_load_of(window) - own_load for window in others])
    return bool(np.sqrt(np.mean(changes**2)) <= MOST_LOAD_CHANGE * own_load)


def _load_of(window: Sequence[_SeenFrame]) -> float:
    """Give a number that is in proportion to the area of material which passes each second."""
    loads = []
    for frame, features in window:
        assert isinstance(features, MassFeatures)
        speed_m_s = frame.known_speed_m_s
        material_area = float(features.texture[AREA])
        loads.append(material_area * (1.0 if speed_m_s is None else speed_m_s))
    return float(np.mean(loads))
