"""Stones above the largest size of their batch's product, and the alerts that they raise.

All of this goes by a frame's features, so no calibration can hide a lump or refuse it.
"""

from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from beltlab.accounts.tenancy import tenant
from beltlab.alerts.episodes import end_episode, start_episode, title_at
from beltlab.alerts.models import Alert
from beltlab.estimates.models import Estimate, FrameFeatures, Lump, of_record
from beltlab.estimates.stored_features import StoredFeatures
from beltlab.events import LumpsOutdated, announce
from beltlab.frames.models import Frame
from beltlab.jobs.kinds import Commit
from beltlab.languages.messages import Moment, joined, phrase
from beltlab.products.limits import is_lump, size_as_shown
from beltlab.streams.models import Batch, Stream
from estimators.psd.features import SurfaceFeatures
from estimators.quantities import QUANTITIES
from estimators.values.answers import CurveAnswer
from estimators.values.rounding import to_digits

LATE_AFTER = timedelta(minutes=2)
"""A lump that is found later than this has left the belt. It is news for people, not for a PLC."""
LUMPS_AT_A_TIME = 20
QUIET_FOR = timedelta(minutes=15)
"""An alert takes in further lumps until none has been found for this long."""


def largest_in(row: FrameFeatures | None) -> float | None:
    """Read the size in mm of a frame's largest stone, to three digits like its answer's."""
    if row is None or row.refusal:
        return None
    size_mm = row.load_as(SurfaceFeatures).largest_mm
    if not size_mm:
        return None
    return to_digits(size_mm, 3)


def surface_row(estimate: Estimate) -> FrameFeatures | None:
    """Look up the stored features behind an estimate of particle size."""
    return StoredFeatures([estimate.frame]).behind(estimate)


def allowed_mm(frame: Frame) -> float | None:
    """Look up the largest size of the product that was being made when the frame was taken."""
    batch = frame.stream.batch_at(frame.captured_at)
    if batch is None or batch.product is None:
        return None
    return batch.product.largest_mm


class StoneAndLimit(NamedTuple):
    """A frame's largest stone, beside what its product allows."""

    largest_mm: float | None
    limit_mm: float | None

    @property
    def is_lump(self) -> bool:
        return is_lump(self.largest_mm, self.limit_mm)


def stone_and_limit_of(estimate: Estimate) -> StoneAndLimit | None:
    """Look up the largest stone behind an estimate of particle size, also a refused one."""
    if not QUANTITIES[estimate.quantity].is_curve:
        return None
    frame = estimate.frame
    if isinstance(estimate.answer, CurveAnswer):
        return StoneAndLimit(estimate.answer.largest_mm, allowed_mm(frame))
    return StoneAndLimit(largest_in(surface_row(estimate)), allowed_mm(frame))


def report_lumps(first_estimates: Sequence[Estimate], stored: StoredFeatures) -> None:
    """Note and announce the lumps in frames that are estimated for the first time at a scale.

    The caller holds the stream's lock.
    """
    estimates = [each for each in first_estimates if QUANTITIES[each.quantity].is_curve]
    for estimate in sorted(estimates, key=lambda estimate: estimate.captured_at):
        frame = estimate.frame
        limit_mm = allowed_mm(frame)
        if limit_mm is None or frame.archive_id or frame.stream.retired_at:
            continue
        size_mm = largest_in(stored.behind(estimate))
        if size_mm and is_lump(size_mm, limit_mm):
            _report_lump(frame, size_mm, limit_mm)


def _report_lump(frame: Frame, size_mm: float, limit_mm: float) -> None:
    if Lump.objects.filter(frame=frame).exists():
        return  # Undoing an archive's set-up takes estimates away, and they are made again.
    batch = frame.stream.batch_at(frame.captured_at)
    assert batch
    lump = Lump(
        frame=frame,
        stream=frame.stream,
        batch=batch,
        size_mm=size_mm,
        limit_mm=limit_mm,
        is_late=timezone.now() - frame.captured_at > LATE_AFTER,
    )
    lump.alert = _alert_for(lump)
    is_largest_so_far = not lump.alert.lumps.filter(batch=batch, size_mm__gte=size_mm).exists()
    if is_largest_so_far:
        # The first photo is the alert's, and the largest the verdict's. Pinned, retention keeps
        # them, and an agent that measures in the plant is asked for them.
        Frame.objects.filter(pk=frame.pk).update(pinned=True)
    lump.save()


def follow_mended_batch(batch: Batch) -> None:
    """Hold its lumps against the batches that they now lie in, and report one that it has gained.

    The caller holds the stream's lock, and has rolled the batch up.
    """
    # The wrong product can have made a lump of every frame, so jobs see to all but the largest.
    lump_ids = list(batch.lumps.order_by("-size_mm").values_list("pk", flat=True))
    _hold_against_batches(batch.stream, lump_ids[:LUMPS_AT_A_TIME])
    announce(LumpsOutdated(batch.stream_id, lump_ids[LUMPS_AT_A_TIME:]))
    for rollup in batch.rollups.defer("tally"):
        if rollup.summary.largest:
            estimates = of_record(batch.stream, rollup.quantity)
            largest = list(estimates.filter(frame=rollup.summary.largest.frame_id))
            report_lumps(largest, StoredFeatures([estimate.frame for estimate in largest]))


def follow_batches_later(lump_ids: list[int]) -> Commit:
    """Hold lumps of a mended batch against the batches that they now lie in."""

    def commit() -> None:
        stream = Stream.objects.filter(lumps__in=lump_ids).first()
        if stream:
            stream.lock()
            _hold_against_batches(Stream.objects.get(pk=stream.pk), lump_ids)

    return commit


def _hold_against_batches(stream: Stream, lump_ids: list[int]) -> None:
    for lump in Lump.objects.filter(pk__in=lump_ids).select_related("frame"):
        frame = lump.frame
        frame.stream = stream
        limit_mm = allowed_mm(frame)
        if is_lump(lump.size_mm, limit_mm):
            now_in = stream.batch_at(frame.captured_at)
            Lump.objects.filter(pk=lump.pk).update(batch=now_in, limit_mm=limit_mm)
        else:
            withdraw_lump(frame)


def withdraw_lump(frame: Frame) -> None:
    """Delete the frame's lump, if it has one, and end an alert that had no other."""
    lump = Lump.objects.filter(frame=frame).select_related("alert").first()
    if lump is None:
        return
    alert = lump.alert
    lump.delete()
    if alert.ended_at is None and not alert.lumps.exists():
        end_episode(alert.kind, alert.subject)


def _alert_for(lump: Lump) -> Alert:
    """Find the running alert that takes this lump in, or else start one."""
    stream = lump.stream
    size_mm = size_as_shown(lump.size_mm, lump.limit_mm)
    detail = phrase(
        "Seen on {time}, in batch {batch}. {product} allows {limit:g} mm.",
        time=Moment(lump.frame.captured_at, stream.plant.time_zone, has_seconds=True),
        batch=str(lump.batch),
        product=str(lump.batch.product),
        limit=lump.limit_mm,
    )
    if lump.is_late:
        # One alert for a whole backlog, and apart, so that it cannot swallow a lump of now.
        subject = f"{stream.pk} late"
        title = phrase("a lump of {size:g} mm passed earlier", size=size_mm)
        detail = joined(detail, phrase("Its frame came late."))
    else:
        subject = f"{stream.pk} batch {lump.batch_id}"
        title = phrase("a lump of {size:g} mm", size=size_mm)
    return start_episode(
        Alert.Kind.LUMP,
        subject,
        stream.plant_id,
        title_at(stream.plant, stream, what=title),
        detail,
        reverse("frame", args=[lump.frame_id]),
        frame_id=lump.frame_id,
    )


def end_quiet_alerts() -> None:
    """End the lump alerts, of all tenants, that have had no further lump for a while."""
    running = Alert.across_tenants.filter(kind=Alert.Kind.LUMP, ended_at=None)
    for alert in running.filter(started_at__lt=timezone.now() - QUIET_FOR):
        with tenant(alert.organisation_id), transaction.atomic():
            _end_if_quiet(alert)


def _end_if_quiet(alert: Alert) -> None:
    # With the lock, a lump either is seen here or starts the next alert.
    stream_id = alert.lumps.values_list("stream", flat=True).first()
    if stream_id is not None:
        Stream(pk=stream_id).lock()
    if not alert.lumps.filter(found_at__gte=timezone.now() - QUIET_FOR).exists():
        end_episode(alert.kind, alert.subject)
