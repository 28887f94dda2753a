"""Whether what a belt scale says of a stretch of time is fit to teach a camera."""

import math
from itertools import pairwise

from estimators.belt.signals import Steps, Stretch

MISPLACED_BY_S = 5.0
MOST_CHANGE = 0.05
"""The mass may change by this share, if the travel time to the scale is that far off."""
LEAST_COVERED = 0.999
STUCK_AFTER_S = 20.0
SAME_RATE_WITHIN = 1e-4
"""A scale that works flickers by more than this share from one reading to the next."""


def steady_mass_kg(mass_kg: Steps, stretch: Stretch) -> float | None:
    """Give the stretch's mass, unless the scale has a gap there, is stuck, or sees a surge."""
    start_s, end_s = stretch
    widened = Stretch(start_s - MISPLACED_BY_S, end_s + MISPLACED_BY_S)
    if mass_kg.during(widened).seconds < LEAST_COVERED * (widened.end_s - widened.start_s):
        return None
    own_kg = mass_kg.during(stretch).amount
    if own_kg <= 0 or _is_stuck(mass_kg, stretch):
        return None
    for shift_s in (-MISPLACED_BY_S, MISPLACED_BY_S):
        shifted_kg = mass_kg.during(Stretch(start_s + shift_s, end_s + shift_s)).amount
        if abs(shifted_kg - own_kg) > MOST_CHANGE * own_kg:
            return None
    return own_kg


def _is_stuck(mass_kg: Steps, stretch: Stretch) -> bool:
    """Tell whether any part of the stretch lies in a long run of one and the same rate."""
    run_start_s = None
    for earlier, later in pairwise(mass_kg):
        if not math.isclose(earlier.rate, later.rate, rel_tol=SAME_RATE_WITHIN):
            run_start_s = None
            continue
        if run_start_s is None:
            run_start_s = earlier.start_s
        run = Stretch(run_start_s, later.end_s)
        if run.end_s - run.start_s >= STUCK_AFTER_S and run.within(stretch):
            return True
    return False
