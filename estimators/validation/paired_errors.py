"""Two models' errors on the same samples, and whether their difference is more than chance."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from estimators.validation.agreement import MIN_PAIRS, agreement

LEAST_EVIDENCE = 10
"""With fewer samples, there is no verdict."""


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


def compare_errors(errors: Sequence[SampleErrors]) -> PairedErrors:
    if not errors:
        return PairedErrors(0)
    live = np.array([sample.live for sample in errors])
    challenger = np.array([sample.challenger for sample in errors])
    interval = None
    if len(errors) >= MIN_PAIRS:
        interval = agreement(challenger, live).bias_interval
    return PairedErrors(len(errors), float(live.mean()), float(challenger.mean()), interval)
