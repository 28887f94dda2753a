"""Whether a model still reads as it did, against the lab."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from beltlab.lab.models import Sample
from beltlab.quality.models import Comparison
from beltlab.registry.deployments import DeploymentHistory
from beltlab.registry.models import ModelVersion
from estimators.validation.drift import LEAST_BASELINE, MOST_BASELINE, Ewma, ewma

DriftingByMaterial = dict[int | None, ModelVersion | None]
"""For each material's id, its version if that drifts."""


class Difference(NamedTuple):
    captured_at: datetime
    sample_code: str
    camera_minus_lab: float
    purpose: str


@dataclass(frozen=True)
class Drift:
    baseline: int
    """How many samples it has."""
    samples: list[Difference]
    """Those since the baseline."""
    chart: Ewma | None

    @property
    def is_on(self) -> bool:
        return bool(self.chart and self.chart.signals[-1])

    @property
    def is_by_scale(self) -> bool:
        """Whether the belt scale, and not the lab, gave its latest sample."""
        return bool(self.samples) and self.samples[-1].purpose == Sample.Purpose.BELT_SCALE

    @property
    def samples_to_chart(self) -> int:
        """How many more it takes to draw a chart: the rest of the baseline, and one after it."""
        if self.chart:
            return 0
        return max(LEAST_BASELINE - self.baseline, 0) + 1


def drift_of(version: ModelVersion) -> Drift:
    """Chart its differences. The baseline is its errors out of fold, filled up with later ones."""
    out_of_fold = _differences_out_of_fold(version)
    later = _later_differences(version)
    lacking = max(LEAST_BASELINE - len(out_of_fold), 0)
    baseline = out_of_fold[-MOST_BASELINE:] + [each.camera_minus_lab for each in later[:lacking]]
    since = later[lacking:]
    chart = None
    if since:
        chart = ewma(np.array(baseline), np.array([each.camera_minus_lab for each in since]))
    return Drift(len(baseline), since, chart)


def _differences_out_of_fold(version: ModelVersion) -> list[float]:
    own = version.training_samples.filter(held_out__isnull=False).order_by("captured_at")
    # A sample with repeat tests has a row for each.
    by_sample: dict[int, Any] = dict(own.values_list("result__sample", "held_out"))
    return [fmean(camera - lab for lab, camera in pairs) for pairs in by_sample.values()]


def _later_differences(version: ModelVersion) -> list[Difference]:
    later = Comparison.objects.filter(version=version, out_of_fold=False, archived=False)
    if version.learnt_until:
        later = later.filter(captured_at__gt=version.learnt_until)
    later = later.exclude(difference=None).order_by("captured_at", "pk")
    if not version.number:
        # The uncalibrated version reads every network, and each has a bias of its own.
        later = later.filter(network=later.values_list("network", flat=True).last())
    rows: Iterable[Any] = later.values_list(
        "captured_at", "sample__code", "difference", "sample__purpose"
    )
    return [Difference(*row) for row in rows]


def drifting_by_material(history: DeploymentHistory) -> DriftingByMaterial:
    """Look at each material's version. One that serves several counts for the first alone."""
    usual_material_id = history.stream.material_id
    drifting: DriftingByMaterial = {}
    for material_id in (usual_material_id, *history.materials - {usual_material_id}):
        version = history.live(material_id) or history.shipped
        if version and version not in drifting.values() and drift_of(version).is_on:
            drifting[material_id] = version
        else:
            drifting[material_id] = None
    return drifting
