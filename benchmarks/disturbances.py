"""The disturbances of the bad-day benchmarks, and how the answers under them are counted."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from enum import Enum, auto

from numpy.random import Generator

from benchmarks.timing import report
from estimators.simulation import bad_days
from estimators.values.arrays import Image

Disturbance = Callable[[Image, Generator], Image]

MILD: dict[str, Disturbance] = {
    "clean": lambda image, rng: image,
    "noise of 3 levels": lambda image, rng: bad_days.with_noise(image, rng, 3),
    "JPEG at 75": lambda image, rng: bad_days.compressed(image, 75),
    "lamp at 95 %": lambda image, rng: bad_days.lit(image, 0.95),
    "blur of 0.6 px": lambda image, rng: bad_days.defocused(image, 0.6),
}
"""An ordinary day. These frames should not be refused."""

SPOILT: dict[str, Disturbance] = {
    "dirty window": lambda image, rng: bad_days.hazy(image, 0.7, 100),
    "haze": lambda image, rng: bad_days.hazy(image, 0.4, 170),
    "lamp at 50 %": lambda image, rng: bad_days.lit(image, 0.5),
    "lamp at 125 %": lambda image, rng: bad_days.lit(image, 1.25),
    "lamp at 200 %": lambda image, rng: bad_days.lit(image, 2),
    "warm lamp": lambda image, rng: bad_days.lit(image, (1.08, 1, 0.85)),
    "blur of 2.5 px": lambda image, rng: bad_days.defocused(image, 2.5),
    "smear of 25 px down": lambda image, rng: bad_days.smeared(image, 25, 0),
    "smear of 11 px, any way": lambda image, rng: bad_days.smeared(image, 11, rng.uniform(0, 180)),
    "magnified by 20 %": lambda image, rng: bad_days.magnified(image, 1.2),
    "half lost": lambda image, rng: bad_days.half_lost(image, rng.uniform(0.4, 0.7)),
    "streaked": lambda image, rng: bad_days.streaked(image, rng.uniform(0.4, 0.7)),
    "noise of 15 levels": lambda image, rng: bad_days.with_noise(image, rng, 15),
    "JPEG at 12": lambda image, rng: bad_days.compressed(image, 12),
}
"""A bad day. These frames should be right or refused."""

UNTUNED: dict[str, Disturbance] = {
    "one lamp out": lambda image, rng: bad_days.shaded(image, 0.35),
    "band of daylight": lambda image, rng: bad_days.sunlit(image, rng, 1.8),
    "mud on the window": lambda image, rng: bad_days.splashed(image, rng, 0.3),
    "flicker": lambda image, rng: bad_days.banded(image, 0.25, rng.uniform(3, 9)),
}
"""More bad days, which show how far the checks carry over.

No threshold was chosen on them, but for mass's check of bands, on daylight and flicker.
"""


class Outcome(Enum):
    RIGHT = auto()
    """The truth lies within the answer's interval."""
    WRONG = auto()
    REFUSED = auto()


class Outcomes:
    """The counts of one set's outcomes, by disturbance."""

    def __init__(self, set_name: str) -> None:
        self._set_name = set_name
        self._counts: dict[str, Counter[Outcome]] = defaultdict(Counter)

    def add(self, disturbance: str, outcome: Outcome) -> None:
        self._counts[disturbance][outcome] += 1

    def report(self) -> None:
        for disturbance, counts in self._counts.items():
            report_counts(f"  {disturbance}", counts)
        self._report_group("ordinary days", MILD)
        self._report_group("bad days", SPOILT)
        self._report_group("bad days not tuned on", UNTUNED)

    def _report_group(self, name: str, group: Mapping[str, Disturbance]) -> None:
        total = Counter[Outcome]()
        for disturbance in group:
            total += self._counts.get(disturbance, Counter())
        report_counts(f"{self._set_name}, {name}", total)


def report_counts(what: str, counts: Counter[Outcome]) -> None:
    frames = counts.total()
    if not frames:
        return
    wrong = counts[Outcome.WRONG] / frames
    refused = counts[Outcome.REFUSED] / frames
    report(what, f"{wrong:.1%} good and wrong; {refused:.1%} refused; {frames} frames")
