"""Withdrawing what another material's model has read, once a batch has been mended."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise

from beltlab.estimates.models import Estimate, of_record
from beltlab.estimates.rollups import mark_stale
from beltlab.events import EstimatesMisread, EstimatesOutdated, MatchingChanged, announce
from beltlab.jobs.kinds import Commit
from beltlab.registry.deployments import DeploymentHistory
from beltlab.streams.models import Stream
from beltlab.streams.periods import Period

AT_A_TIME = 500


def follow_materials(as_it_was: Stream, stream: Stream, period: Period) -> None:
    """Have those frames estimated again, and the samples. Jobs withdraw all but the first."""
    misread_ids: list[int] = []
    for quantity in stream.quantities:
        for start, end in _misread_periods(as_it_was, stream, quantity, period):
            misread = of_record(stream, quantity).filter(
                captured_at__gte=start, captured_at__lt=end
            )
            misread_ids += misread.values_list("pk", flat=True)
    _withdraw(misread_ids[:AT_A_TIME])
    announce(EstimatesMisread(stream.pk, misread_ids[AT_A_TIME:]))
    announce(MatchingChanged(stream.pk))


def withdraw_later(estimate_ids: list[int]) -> Commit:
    return partial(_withdraw, estimate_ids)


def _misread_periods(
    as_it_was: Stream, stream: Stream, quantity: str, period: Period
) -> Iterator[Period]:
    """Yield the parts of the period for which another version answers than before."""
    start, end = period
    old = DeploymentHistory(as_it_was, quantity)
    new = DeploymentHistory(stream, quantity)
    deployed = stream.deployments.values_list("starts_at", flat=True)
    changes = {*as_it_was.batch_edges, *stream.batch_edges, *deployed}
    inside = sorted(time for time in changes if start < time < end)
    for part_start, part_end in pairwise([start, *inside, end]):
        if old.version_at(part_start) != new.version_at(part_start):
            yield part_start, part_end


def _withdraw(estimate_ids: list[int]) -> None:
    """Withdraw those of one stream's estimates that still count. Runs in a transaction."""
    estimates = Estimate.objects.filter(pk__in=estimate_ids)
    first = estimates.select_related("stream").first()
    if first is None:
        return
    stream = first.stream
    stream.lock()
    counting = estimates.filter(of_record=True)
    times_by_frame = dict(counting.values_list("frame", "captured_at"))
    counting.update(of_record=False)
    mark_stale(stream, times_by_frame.values())
    announce(EstimatesOutdated(stream.pk, list(times_by_frame), stream.has_outlines))
