"""Whether what a belt scale says of a stretch of time is fit to teach a camera."""

import math

from estimators.belt.signals import Step, Steps, Stretch

MISPLACED_BY_S = 5.0
MOST_CHANGE = 0.05
"""The mass may change by this share, if the travel time to the scale is that far off."""
LEAST_COVERED = 0.999
STUCK_AFTER_S = 20.0
SAME_RATE_WITHIN = 1e-4
"""A scale that works flickers by more than this share from one reading to the next."""
COARSEST_COUNT = 0.2
"""As a share of one reading. At twelve readings a minute, its mass is then right to 2 %."""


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
    runs = _runs_of(mass_kg)
    ticking = set()
    for number in range(1, len(runs) - 1):
        if _is_tick(*runs[number - 1 : number + 2]):
            ticking |= {number - 1, number + 1}
    for number, run in enumerate(runs):
        held = Stretch(run[0].start_s, run[-1].end_s)
        is_long = len(run) > 1 and held.end_s - held.start_s >= STUCK_AFTER_S
        if is_long and number not in ticking and held.within(stretch):
            return True
    return False


def _runs_of(mass_kg: Steps) -> list[list[Step]]:
    """Group the readings that follow each other at one rate."""
    runs: list[list[Step]] = []
    for step in mass_kg:
        if runs and _have_same_rate(runs[-1][-1], step):
            runs[-1].append(step)
        else:
            runs.append([step])
    return runs


def _is_tick(before: list[Step], between: list[Step], after: list[Step]) -> bool:
    """A counter under a steady load gives one count more or less, and then the same rate again."""
    if len(between) > 1 or not _have_same_rate(before[-1], after[0]):
        return False
    return math.isclose(between[0].rate, after[0].rate, rel_tol=COARSEST_COUNT)


def _have_same_rate(one: Step, other: Step) -> bool:
    return math.isclose(one.rate, other.rate, rel_tol=SAME_RATE_WITHIN)
