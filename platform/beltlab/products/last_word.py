"""The lab has the last word: what a batch's own samples make of the camera's findings."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from beltlab.products.lab_samples import LabSample
from beltlab.products.limits import Limit
from beltlab.products.verdict_values import LimitState
from beltlab.products.verdicts import Judged


def failed_limits(
    sample: LabSample, limits: Sequence[Limit], largest_mm: float | None
) -> list[Limit]:
    """List the limits that the sample fails. A stone on too coarse a sieve is a lump."""
    failed = [limit for limit in limits if sample.meets(limit) is False]
    if largest_mm is None:
        return failed
    sieves_mm = {size for result in sample.results for size in result.sieves_mm or ()}
    # Not the largest size itself: between two sieves, nobody knows how large the stones were.
    too_coarse_mm = min((size for size in sieves_mm if size >= largest_mm), default=None)
    if too_coarse_mm is None or any(limit.sieve_mm == too_coarse_mm for limit in failed):
        return failed
    all_passes = Limit(too_coarse_mm, 100, 100)
    if sample.meets(all_passes) is False:
        return sorted([*failed, all_passes])
    return failed


def settled(
    judged: Sequence[Judged], samples: Sequence[LabSample], last_photo_at: datetime | None
) -> list[Judged]:
    """Put in limits what the latest sample found in, unless the material has changed since.

    `last_photo_at` is given where all frames show one material, as those of a melt do.
    """
    # The camera's verdict on its own sieves stands without these. `lab_check` speaks for them.
    sees_any = any(each.state != LimitState.UNSEEN for each in judged)
    outcome = []
    for each in judged:
        needs_sample = each.state != LimitState.IN
        if each.state == LimitState.UNSEEN and sees_any:
            needs_sample = False
        sample = _latest_to_pass(each.limit, samples) if needs_sample else None
        if sample and _speaks_for(sample, each, last_photo_at):
            outcome.append(replace(each, state=LimitState.IN, by_sample=sample.placed.code))
        else:
            outcome.append(each)
    if any(each.by_sample for each in outcome):
        return [_unseen_if_unread(each) for each in outcome]
    return outcome


def _latest_to_pass(limit: Limit, samples: Sequence[LabSample]) -> LabSample | None:
    for sample in reversed(samples):
        meets = sample.meets(limit)
        if meets is not None:
            return sample if meets else None
    return None


def _speaks_for(sample: LabSample, judged: Judged, last_photo_at: datetime | None) -> bool:
    """Tell whether the sample is of the material that the camera judged.

    A sample is one moment. To undo a firm "out of limits", the camera must have read it as it
    read the rest. To decide anything else, it is enough that the two are not clearly different.
    """
    if last_photo_at and sample.placed.until >= last_photo_at:
        return True
    of_sample = sample.camera_interval(judged.limit)
    if of_sample is None or judged.interval is None or judged.value is None:
        return judged.state != LimitState.OUT
    low, high = of_sample
    if judged.state == LimitState.OUT:
        return low <= judged.value <= high
    return low <= judged.interval[1] and judged.interval[0] <= high


def _unseen_if_unread(judged: Judged) -> Judged:
    """Mark a limit that has neither a frame nor a sample, so that the verdict is a partial one."""
    if judged.state == LimitState.NONE:
        return replace(judged, state=LimitState.UNSEEN)
    return judged
