"""What the lab found for the limits that the camera does not measure."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from math import isnan, nan
from typing import NamedTuple

from django.db.models import Exists, OuterRef, Q

from beltlab.lab.models import valid_results
from beltlab.products.limits import Limit
from beltlab.products.verdict_values import LabCheck
from beltlab.quality.models import Comparison
from beltlab.streams.models import Batch
from estimators.psd.quantity import PSD
from estimators.sieving.curve import Curve, mean_curve

SEARCHED_SAMPLES = 10
CONFIRMS_FOR = timedelta(days=90)


class _SievedSample(NamedTuple):
    captured_at: datetime
    curve: Curve


def lab_check(batch: Batch, limits: Sequence[Limit]) -> LabCheck | None:
    """Find the product's latest sample that decides these limits, and whether it met them.

    To confirm them it must have all their sieves. Only the batch's own sample can fail it.
    """
    for sample in _latest_sieved(batch):
        passing = sample.curve.passing_at([limit.sieve_mm or nan for limit in limits]).tolist()
        met = []
        for limit, passing_pct in zip(limits, passing, strict=True):
            if not isnan(passing_pct):
                met.append(limit.holds((passing_pct, passing_pct)))
        has_failed = not all(met)
        if has_failed and sample.captured_at < batch.starts_at:
            return None
        if has_failed or len(met) == len(limits):
            day = sample.captured_at.astimezone(batch.stream.plant.zone).date()
            return LabCheck(met=not has_failed, day=day)
    return None


def _latest_sieved(batch: Batch) -> list[_SievedSample]:
    """List the samples of this and earlier batches of its product, the latest first."""
    assert batch.product
    of_same_product = Batch.objects.filter(
        Q(ends_at=None) | Q(ends_at__gt=OuterRef("captured_at")),
        stream=batch.stream_id,
        product__product=batch.product.product_id,
        starts_at__lte=OuterRef("captured_at"),
    ).exclude(starts_at__gt=batch.starts_at)
    compared = Comparison.objects.filter(
        Exists(of_same_product),
        stream=batch.stream_id,
        quantity=PSD.name,
        captured_at__gte=batch.starts_at - CONFIRMS_FOR,
    )
    if batch.ends_at:
        compared = compared.filter(captured_at__lt=batch.ends_at)
    latest = compared.order_by("-captured_at").values_list("sample", "captured_at")
    times = dict(latest[:SEARCHED_SAMPLES])

    # From the results themselves: a comparison keeps only the sieves that its model knows.
    results = list(valid_results().filter(sample__in=times))
    sieved = []
    for sample_id, captured_at in times.items():
        curves = [each.curve for each in results if each.sample_id == sample_id and each.curve]
        if curves:
            sieved.append(_SievedSample(captured_at, mean_curve(curves)))
    return sieved
