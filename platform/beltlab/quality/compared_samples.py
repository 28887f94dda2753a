"""Questions about the samples that have been compared."""

from typing import Any

from django.db.models import QuerySet

from beltlab.jobs.names import JobName
from beltlab.jobs.queueing import is_pending
from beltlab.lab.models import SAMPLE_BY_SCALE, Sample
from beltlab.quality.comparing import UNPROCESSED
from beltlab.quality.models import Comparison
from beltlab.registry.deployments import of_material
from beltlab.streams.models import Stream


def is_unsettled(samples: QuerySet[Any]) -> bool:
    """Tell whether a worker is about to say more of any of the samples, given by their ids."""
    comparing = (JobName.COMPARE, JobName.COMPARE_WINDOW, JobName.COMPARE_LATER)
    if any(is_pending(name, samples) for name in comparing):
        return True
    unprocessed = Comparison.objects.filter(sample__in=samples, reason=UNPROCESSED)
    return unprocessed.exists()


def to_learn_from(stream: Stream, quantity: str, material_id: int | None) -> QuerySet[Comparison]:
    """Find a comparison for each sample that counts towards a model of the material."""
    own = stream.comparisons.filter(of_material(stream, material_id), quantity=quantity)
    if not stream.learns_from_scale:
        own = own.exclude(SAMPLE_BY_SCALE)
    return own.exclude(sample__purpose=Sample.Purpose.CHECK_STANDARD)


def materials_on(stream: Stream, quantity: str) -> list[int | None]:
    """List the ids of the materials that the lab has tested."""
    tested = stream.comparisons.filter(quantity=quantity).values_list("material", flat=True)
    return sorted({pk or stream.material_id for pk in tested.distinct()}, key=lambda pk: pk or 0)
