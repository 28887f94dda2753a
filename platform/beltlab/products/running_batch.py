"""The verdict on the batch that is being made, and its alert."""

from datetime import timedelta

from django.urls import reverse
from msgspec.structs import replace

from beltlab.alerts.models import Alert
from beltlab.estimates import totals
from beltlab.estimates.models import of_record
from beltlab.estimates.summaries import NO_FRAMES
from beltlab.estimates.summarising import summarise
from beltlab.jobs.kinds import Commit
from beltlab.jobs.revisions import Topic, read_revisions
from beltlab.products.verdict_values import LimitState, Verdict
from beltlab.products.verdict_wording import note_without_lump
from beltlab.products.verdicts import lump_in, verdict_on
from beltlab.quality.models import StreamStatus
from beltlab.quality.statuses import end_alert, start_alert, status_of
from beltlab.streams.models import Batch, Stream
from beltlab.streams.periods import minute_of

JUDGED_OVER = timedelta(minutes=15)


def judge_running_batch(stream_ids: list[int]) -> Commit:
    """Judge its latest frames, and keep the verdict in the stream's status."""
    (stream_id,) = stream_ids
    revisions = read_revisions(Topic.VERDICT, stream_ids)
    stream = Stream.objects.select_related("plant").get(pk=stream_id)
    batch = stream.batches.filter(ends_at=None).select_related("product__product").first()
    verdicts = {}
    if batch and batch.product:
        quantity = batch.product.product.quantity
        verdicts[quantity] = _verdict_on_latest_frames(batch, quantity)

    def commit() -> None:
        stream.lock()
        revisions.advance()
        for quantity in stream.quantities:
            status = status_of(stream, quantity)
            if batch and quantity in verdicts:
                _keep_verdict(status, batch, verdicts[quantity])
            else:
                _clear_verdict(status)

    return commit


def _verdict_on_latest_frames(batch: Batch, quantity: str) -> Verdict:
    assert batch.product
    answered = of_record(batch.stream, quantity).filter(
        captured_at__gte=batch.starts_at, refused=False
    )
    newest_at = answered.order_by("-captured_at").values_list("captured_at", flat=True).first()
    summary = NO_FRAMES
    if newest_at:
        _, end = minute_of(newest_at)
        start = max(batch.starts_at, end - JUDGED_OVER)
        tally = totals.tally_of(batch.stream, quantity, (start, end))
        summary = summarise(tally, {}, batch.product.sieves_mm)
    # A lump stays in the batch, however good its latest frames are.
    whole = batch.rollups.filter(quantity=quantity).values_list("summary", flat=True).first()
    lump = lump_in(batch.product, whole or summary)
    return replace(verdict_on(batch, summary), at=newest_at, lump=lump)


def _keep_verdict(status: StreamStatus, batch: Batch, verdict: Verdict) -> None:
    """Store it. An alert lasts until the material is surely in again, or the batch ends."""
    # A lump has had its own alert.
    outcome = verdict.outcome_without_lump
    if status.batch_id != batch.pk or outcome == LimitState.IN:
        end_alert(status, Alert.Kind.LIMITS)
    if outcome == LimitState.OUT:
        detail = f"Batch {batch}, {batch.product}. {note_without_lump(verdict)}".strip()
        path = reverse("batch", args=[batch.pk])
        start_alert(status, Alert.Kind.LIMITS, "out of limits", detail, path)
    status.batch = batch
    status.verdict = verdict
    status.save(update_fields=["batch", "verdict"])


def _clear_verdict(status: StreamStatus) -> None:
    end_alert(status, Alert.Kind.LIMITS)
    status.batch = None
    status.verdict = None
    status.save(update_fields=["batch", "verdict"])
