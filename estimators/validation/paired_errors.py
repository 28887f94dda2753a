"""Two models' errors on the same samples, and whether their difference is more than chance."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from estimators.validation.agreement import MIN_PAIRS, agreement

LEAST_EVIDENCE = 10


@dataclass(frozen=True)
class PairedErrors:
    """The errors are mean absolute ones. A negative difference favours the challenger."""

    samples: int
    live: float = 0
    challenger: float = 0
    interval: tuple[float, float] | None = None
    """95 % confidence, of the challenger's error less the live model's."""

    @property
    def verdict(self) -> Literal["few", "wins", "loses", "even"]:
        if self.samples < LEAST_EVIDENCE or self.interval is None:
            return "few"
        return "wins" if self.interval[1] < 0 else "loses" if self.interval[0] > 0 else "even"

    @property
    def looks_worse(self) -> bool:
        return self.interval is not None and self.challenger > self.live


def compare_errors(errors: Sequence[tuple[float, float]]) -> PairedErrors:
    """From each sample's absolute error under the live model and under the challenger."""
    if not errors:
        return PairedErrors(0)
    live, challenger = np.transpose(errors)
    interval = agreement(challenger, live).bias_interval if len(errors) >= MIN_PAIRS else None
    return PairedErrors(len(errors), float(live.mean()), float(challenger.mean()), interval)
