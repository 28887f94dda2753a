"""Two models' errors on the same samples, and whether their difference is more than chance."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from estimators.validation.agreement import MIN_PAIRS
from estimators.validation.student import NINETEEN_IN_TWENTY, deviations_holding

LEAST_EVIDENCE = 10
"""With fewer samples, there is no verdict."""
MOST_COMPARED = 60
"""Two versions are compared on at most this many samples, the newest."""
CONFIDENCE_OF_EACH_LOOK = 0.994
"""With this, the intervals after the 10th to the 60th sample all hold, nineteen times in twenty.

It is Pocock's constant boundary, found by simulation.
"""


class SampleErrors(NamedTuple):
    """Both models' absolute errors on one sample. As JSON, it is a list of the three."""

    code: str
    live: float
    challenger: float


class ChallengerVerdict(StrEnum):
    TOO_FEW = "few"
    WINS = "wins"
    LOSES = "loses"
    EVEN = "even"


@dataclass(frozen=True)
class PairedErrors:
    """Both models' mean absolute errors. A negative difference favours the challenger."""

    samples: int
    live: float = 0
    challenger: float = 0
    interval: tuple[float, float] | None = None
    """95 % confidence, of the challenger's error less the live model's."""

    @property
    def verdict(self) -> ChallengerVerdict:
        if self.samples < LEAST_EVIDENCE or self.interval is None:
            return ChallengerVerdict.TOO_FEW
        low, high = self.interval
        if high < 0:
            return ChallengerVerdict.WINS
        if low > 0:
            return ChallengerVerdict.LOSES
        return ChallengerVerdict.EVEN

    @property
    def looks_worse(self) -> bool:
        return self.interval is not None and self.challenger > self.live


def compare_errors(errors: Sequence[SampleErrors], is_repeated: bool = False) -> PairedErrors:
    """Compare the two. A test that `is_repeated` after each new sample needs a wider interval."""
    if not errors:
        return PairedErrors(0)
    live = np.array([sample.live for sample in errors])
    challenger = np.array([sample.challenger for sample in errors])
    interval = None
    if len(errors) >= MIN_PAIRS:
        differences = challenger - live
        confidence = CONFIDENCE_OF_EACH_LOOK if is_repeated else NINETEEN_IN_TWENTY
        standard_error = differences.std(ddof=1) / math.sqrt(len(errors))
        margin = deviations_holding(confidence, len(errors) - 1) * standard_error
        interval = (float(differences.mean() - margin), float(differences.mean() + margin))
    return PairedErrors(len(errors), float(live.mean()), float(challenger.mean()), interval)
