"""When the lab last confirmed the limits that the camera does not measure."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from beltlab.products.lab_samples import samples_during, with_results
from beltlab.products.limits import Limit
from beltlab.products.verdict_values import LabCheck
from beltlab.streams.models import ProductVersion, Stream
from estimators.quantities import QUANTITIES

SEARCHED_SAMPLES = 10
CONFIRMS_FOR = timedelta(days=90)


def lab_check(
    stream: Stream, version: ProductVersion, limits: Sequence[Limit], start: datetime, end: datetime
) -> LabCheck | None:
    """Find the product's latest sample that decides these limits, in a batch's time or before.

    It confirms them if it has all their sieves, and meets them.
    """
    quantity = QUANTITIES[version.product.quantity]
    version_ids = set(version.product.versions.values_list("pk", flat=True))
    of_product = []
    for placed in samples_during(stream, quantity, start - CONFIRMS_FOR, end):
        batch = stream.batch_at(placed.at)
        if batch and batch.product_id in version_ids:
            of_product.append(placed)
    for sample in reversed(with_results(stream, quantity, of_product[-SEARCHED_SAMPLES:])):
        met = [sample.meets(limit) for limit in limits]
        if False in met:
            return None
        if all(met):
            return LabCheck(met=True, day=sample.placed.at.astimezone(stream.plant.zone).date())
    return None
