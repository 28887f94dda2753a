"""The verdicts on the batch that is being made, and its alert."""

from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import QuerySet
from django.urls import reverse
from msgspec.structs import replace

from beltlab.alerts.models import Alert
from beltlab.estimates import totals
from beltlab.estimates.models import Rollup, Span, of_record
from beltlab.estimates.summaries import NO_FRAMES
from beltlab.estimates.summarising import summarise
from beltlab.events import TrustAssessed, announce
from beltlab.jobs.kinds import Commit
from beltlab.jobs.revisions import Topic, read_revisions
from beltlab.languages.messages import phrase
from beltlab.products.batch_alerts import detail_of, is_all_clear
from beltlab.products.judging import Judge, Ruling
from beltlab.products.stored_verdicts import store_ruling
from beltlab.products.verdict_values import LimitState, Verdict
from beltlab.quality.distrust import distrust_now
from beltlab.quality.models import BatchVerdict, StreamStatus
from beltlab.quality.statuses import alerts_of, end_alert, start_alert, status_of
from beltlab.streams.models import Batch, Stream
from beltlab.streams.periods import Period, minute_of

JUDGED_OVER = timedelta(minutes=15)


class _Findings(NamedTuple):
    whole: Ruling
    latest_frames: Verdict


def judge_running_batch(stream_ids: list[int]) -> Commit:
    """Judge the whole batch, and its latest frames for the stream's status."""
    (stream_id,) = stream_ids
    revisions = read_revisions(Topic.VERDICT, stream_ids)
    stream = Stream.objects.select_related("plant").get(pk=stream_id)
    batch = stream.batches.filter(ends_at=None).select_related("product__product").first()
    distrusts = {name: distrust_now(status_of(stream, name)) for name in stream.quantities}
    findings = {}
    if batch and batch.product:
        quantity = batch.product.product.quantity
        findings[quantity] = _judge(batch, quantity)

    def commit() -> None:
        stream.lock()
        revisions.advance()
        for quantity in stream.quantities:
            status = status_of(stream, quantity)
            # The image watch commits just before this, and may have changed the trust.
            if distrust_now(status) != distrusts[quantity]:
                announce(TrustAssessed(stream_id))  # Which has the batch judged again.
            elif batch is None or quantity not in findings:
                _clear_verdict(status)
            else:
                _keep_verdicts(status, batch, findings[quantity])

    return commit


def _judge(batch: Batch, quantity: str) -> _Findings:
    assert batch.product
    judge = Judge(batch.stream, quantity)
    newest_at = _newest_material_at(batch, quantity)
    start = batch.starts_at
    summary = NO_FRAMES
    if newest_at:
        _, end = minute_of(newest_at)
        start = max(batch.starts_at, end - JUDGED_OVER)
        tally = totals.tally_of(batch.stream, quantity, (start, end))
        summary = summarise(tally, {}, batch.product.sieves_mm)
    latest_frames = judge.rule_on(batch, summary, since=start).verdict

    rolled_up = batch.rollups.filter(quantity=quantity).values_list("summary", flat=True).first()
    whole = judge.rule_on(batch, rolled_up or NO_FRAMES)
    # A lump stays in the batch, however good its latest frames are.
    lump = whole.verdict.lump or latest_frames.lump
    return _Findings(whole, replace(latest_frames, at=newest_at, lump=lump))


def _newest_material_at(batch: Batch, quantity: str) -> datetime | None:
    """Find the time of the last usable frame, without the minutes of a standing or empty belt."""
    answered = of_record(batch.stream, quantity).filter(
        captured_at__gte=batch.starts_at, refused=False
    )
    times = answered.order_by("-captured_at").values_list("captured_at", flat=True)
    newest_at = times.first()
    if newest_at is None or not batch.stream.is_belt:
        return newest_at
    # From the longest span down, so that a belt that has stood for days costs few rows.
    period = (batch.starts_at, minute_of(newest_at)[1])
    for span in (Span.DAY, Span.HOUR, Span.MINUTE):
        try:
            found = _last_with_value(totals.series(batch.stream, quantity, span, period))
        except totals.StillRegrouping:
            continue
        if found is None:
            return newest_at
        period = found
    return times.filter(captured_at__lt=period[1]).first() or newest_at


def _last_with_value(rollups: QuerySet[Rollup]) -> Period | None:
    rows = rollups.reverse().values_list("starts_at", "ends_at", "summary")
    for starts_at, ends_at, summary in rows.iterator():
        if summary.has_value and ends_at:
            return starts_at, ends_at
    return None


def _keep_verdicts(status: StreamStatus, batch: Batch, findings: _Findings) -> None:
    """Store them. An alert lasts until the material is surely in again, or the batch ends."""
    verdict = findings.latest_frames
    if status.batch_id != batch.pk or is_all_clear(status.verdict, verdict):
        end_alert(status, Alert.Kind.LIMITS)
    # A lump has had its own alert.
    if verdict.outcome_without_lump == LimitState.OUT:
        path = reverse("batch", args=[batch.pk])
        start_alert(
            status, Alert.Kind.LIMITS, phrase("out of limits"), detail_of(batch, verdict), path
        )
    status.batch = batch
    status.verdict = verdict
    status.save(update_fields=["batch", "verdict"])

    stored, _is_new = BatchVerdict.objects.get_or_create(batch=batch)
    is_alerting = alerts_of(status, Alert.Kind.LIMITS).filter(ended_at=None).exists()
    is_out = findings.whole.verdict.outcome_without_lump == LimitState.OUT
    stored.is_told = is_alerting or (stored.is_told and is_out)
    store_ruling(stored, findings.whole)


def _clear_verdict(status: StreamStatus) -> None:
    end_alert(status, Alert.Kind.LIMITS)
    status.batch = None
    status.verdict = None
    status.save(update_fields=["batch", "verdict"])
