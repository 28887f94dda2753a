"""Whether a model still reads as it did: against the lab, and by the look of its images."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from statistics import fmean
from typing import Any

import numpy as np
from django.utils import timezone

from beltlab.estimates import totals
from beltlab.estimates.stored import StoredFeatures
from beltlab.quality.models import Comparison
from beltlab.registry.models import ModelVersion
from beltlab.registry.versions import outliner_of
from estimators import looks
from estimators.answers import Refused
from estimators.validation.drift import LEAST_BASELINE, MOST_BASELINE, Ewma, ewma

LEAST_LOOKED_AT, MOST_LOOKED_AT = 20, 50
LOOK_BACK = timedelta(minutes=30)


@dataclass(frozen=True)
class Drift:
    baseline: int
    """How many samples it has."""
    samples: list[tuple[datetime, str, float]]
    """Those since: each one's time, code and difference."""
    chart: Ewma | None

    @property
    def is_on(self) -> bool:
        return bool(self.chart and self.chart.signals[-1])


def drift_of(version: ModelVersion) -> Drift:
    """The baseline is the version's errors out of fold, filled up with those on later samples."""
    own = version.lessons.filter(held_out__isnull=False).order_by("captured_at")
    learnt: dict[int, Any] = dict(own.values_list("result__sample", "held_out"))
    baseline = [fmean(camera - lab for lab, camera in pairs) for pairs in learnt.values()]
    later = Comparison.objects.filter(version=version, out_of_fold=False, archived=False)
    if version.learnt_until:
        later = later.filter(captured_at__gt=version.learnt_until)
    rows = later.exclude(difference=None).order_by("captured_at", "pk")
    if not version.number:
        # The uncalibrated version reads every network, and each has a bias of its own.
        rows = rows.filter(network=rows.values_list("network", flat=True).last())
    samples: list[Any] = list(rows.values_list("captured_at", "sample__code", "difference"))
    lacking = max(LEAST_BASELINE - len(baseline), 0)
    baseline = baseline[-MOST_BASELINE:] + [sample[2] for sample in samples[:lacking]]
    since = samples[lacking:]
    chart = ewma(np.array(baseline), np.array([sample[2] for sample in since])) if since else None
    return Drift(len(baseline), since, chart)


def odd_trait(version: ModelVersion, was_odd: str) -> str:
    """What has changed in the latest images since the version learnt, if anything has."""
    if not (version.look and version.learnt_until):
        return ""
    since = totals.of_record(version.stream, version.quantity).order_by("-captured_at")
    since = since.filter(captured_at__gt=version.learnt_until)
    material_at = version.stream.material_id_at
    material_id, newest = material_at(timezone.now()), since.values_list("frame", "captured_at")
    latest = [(pk, at) for pk, at in newest[:2000] if material_at(at) == material_id]
    ids = [
        pk
        for n, (pk, at) in enumerate(latest)
        if n < LEAST_LOOKED_AT or latest[0][1] - at < LOOK_BACK
    ]
    ids = ids[:: len(ids) // MOST_LOOKED_AT + 1]
    answers = since.filter(frame__in=ids, frame__archive=None).values_list("frame", "answer")
    # An empty belt looks unlike any load, and is no news.
    loaded = [pk for pk, answer in answers if isinstance(answer, Refused) or answer.value]
    shown = list(version.stream.frames.filter(pk__in=loaded))
    stored = StoredFeatures(shown)
    outliner = outliner_of(version)
    rows = [stored.find(frame, version.quantity, outliner) for frame in shown]
    frames = [row.load() for row in rows if row and not row.refusal]
    if len(frames) < LEAST_LOOKED_AT // 2:
        return was_odd
    trait, moved = looks.furthest_trait(version.quantity, version.look, frames)
    return trait if moved > (looks.BACK if was_odd else looks.CHANGED) else ""
