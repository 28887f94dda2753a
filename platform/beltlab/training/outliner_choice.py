"""Whose outlines a run learns from. It never mixes two outliners' features."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from django.utils import timezone

from beltlab.estimates.answering import Answering
from beltlab.lab.pairs import Pair
from beltlab.registry.deployments import DeploymentHistory
from beltlab.registry.versions import outliner_of
from beltlab.streams.outliners import Outliner
from beltlab.training.examples import features_of, readable_by
from beltlab.training.models import TrainingRun
from estimators.quantities import QUANTITIES
from estimators.validation.intervals import MIN_SAMPLES

ALWAYS_ENOUGH = 30
"""Samples that suffice to move to the best outliner, however many the other can read."""


@dataclass(frozen=True)
class OutlinerChoice:
    """The stream's best outliner and the one in use, with the samples that each can read."""

    best: Outliner
    best_samples: int
    in_use: Outliner
    in_use_samples: int

    @property
    def needed_samples(self) -> int:
        """The samples that moving takes. A model from a few of many would only lose at the gate."""
        return max(MIN_SAMPLES, min(self.in_use_samples // 2, ALWAYS_ENOUGH))

    @property
    def can_move(self) -> bool:
        return self.best_samples >= min(self.needed_samples, self.in_use_samples)


def choice_for(run: TrainingRun, pairs: Sequence[Pair]) -> OutlinerChoice:
    """Count the samples. Without a live model, the outliner of most of them is the one in use."""
    stored = features_of(pairs)
    best = Answering(run.stream).best_outliner(timezone.now())
    live = DeploymentHistory(run.stream, run.quantity).live(run.material_id)
    in_use = outliner_of(live) if live else None
    if in_use is None:
        sample_counts: Counter[Outliner] = Counter()
        for pair in pairs:
            sample_counts.update(stored.outliners(pair.frames))
        in_use = max(sample_counts, key=lambda outliner: sample_counts[outliner], default=best)
    return OutlinerChoice(
        best=best,
        best_samples=len(readable_by(best, pairs, stored)),
        in_use=in_use,
        in_use_samples=len(readable_by(in_use, pairs, stored)),
    )


def outliner_for(run: TrainingRun, pairs: Sequence[Pair]) -> Outliner | None:
    """Choose the stream's best outliner, unless too many of the samples' images are gone."""
    if not QUANTITIES[run.quantity].is_curve:
        return None
    choice = choice_for(run, pairs)
    if choice.can_move and not run.keeps_outliner:
        return choice.best
    return choice.in_use
