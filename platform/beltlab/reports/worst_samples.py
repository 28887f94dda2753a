"""The samples that a model version got most wrong out of fold, for a gallery."""

from dataclasses import dataclass
from typing import Any

from beltlab.frames.models import Frame
from beltlab.registry.models import ModelVersion
from beltlab.registry.training_set import HASH_CHARACTERS
from beltlab.reports import links
from beltlab.streams.quantities import difference_unit_of
from estimators.quantities import QUANTITIES

MOST_SHOWN = 6


@dataclass(frozen=True)
class WorstSample:
    code: str
    link: str
    error: float
    """Camera minus lab, on the sieve where that is largest."""
    unit: str
    frame: Frame | None
    """Its first, unless that has been deleted."""


def worst_samples(version: ModelVersion) -> list[WorstSample]:
    rows = version.training_samples.filter(held_out__isnull=False).values_list(
        "result__sample_id", "result__sample__code", "captured_at", "held_out", "photos", named=True
    )
    # A sample with repeat tests has a row for each.
    by_sample = {row.result__sample_id: row for row in rows}
    worst_first = sorted(by_sample.values(), key=lambda row: -abs(_largest_error(row.held_out)))
    worst = worst_first[:MOST_SHOWN]

    times = [row.captured_at for row in worst]
    frames = Frame.objects.filter(stream=version.stream_id, captured_at__in=times)
    frames_by_hash = {frame.sha256[:HASH_CHARACTERS]: frame for frame in frames}
    unit = difference_unit_of(QUANTITIES[version.quantity])
    return [
        WorstSample(
            code=row.result__sample__code,
            link=links.sample(row.result__sample_id),
            error=_largest_error(row.held_out),
            unit=unit,
            frame=frames_by_hash.get(row.photos[0]),
        )
        for row in worst
    ]


def _largest_error(held_out: Any) -> float:
    return max((camera - lab for lab, camera in held_out), key=abs)
