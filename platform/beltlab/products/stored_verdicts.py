"""Each batch's verdict, kept so that lists are quick and a change can raise an alert.

`running_batch.py` stores that of the batch that is being made, and the job here all others.
"""

from collections.abc import Collection, Iterable
from datetime import datetime
from functools import cache
from typing import NamedTuple

from django.db.models import Min, Q, QuerySet

from beltlab.databases.steps import in_chunks
from beltlab.estimates.models import Rollup
from beltlab.estimates.summaries import NO_FRAMES
from beltlab.frames.models import Frame
from beltlab.jobs.kinds import Commit
from beltlab.jobs.revisions import Topic, read_revisions
from beltlab.products.batch_alerts import alert_ended_batch
from beltlab.products.judging import Judge, Ruling
from beltlab.products.lab_samples import earliest_by_stream
from beltlab.products.verdict_values import Verdict
from beltlab.quality.models import BatchVerdict, JudgedSample
from beltlab.streams.models import Batch, CabinetCheck, Stream

BATCHES_A_QUERY = 2000


class RuledBatch(NamedTuple):
    batch: Batch
    ruling: Ruling


def verdict_of(batch: Batch) -> Verdict:
    """Give the verdict of a batch with a product. Fetch `judgement` with it to spare a query."""
    stored: BatchVerdict | None = getattr(batch, "judgement", None)
    if stored and stored.verdict:
        return stored.verdict
    return verdicts_of([batch.pk])[batch.pk]


def verdicts_of(batch_ids: Collection[int]) -> dict[int, Verdict]:
    """Give the verdict of each batch that has a product. One that is not stored is reached now."""
    verdicts = {}
    for some_ids in in_chunks(batch_ids, BATCHES_A_QUERY):
        stored = BatchVerdict.objects.filter(batch__in=some_ids, verdict__isnull=False)
        for batch_id, verdict in stored.values_list("batch", "verdict"):
            assert verdict
            verdicts[batch_id] = verdict
        missing = Batch.objects.filter(pk__in=set(some_ids) - set(verdicts))
        for batch, ruling in _rule_on_all(missing):
            verdicts[batch.pk] = ruling.verdict
    return verdicts


def judge_ended_batches(batch_ids: list[int]) -> Commit:
    """Judge them anew, and raise an alert for each that turns out to be out of limits."""
    batches = Batch.objects.filter(pk__in=batch_ids)
    revisions = read_revisions(Topic.BATCH_VERDICTS, list(batches.values_list("pk", flat=True)))
    ruled = _rule_on_all(batches.exclude(ends_at=None))

    def commit() -> None:
        for stream_id in sorted({batch.stream_id for batch, _ruling in ruled}):
            Stream(pk=stream_id).lock()
        revisions.advance()
        for batch, ruling in ruled:
            stored, _is_new = BatchVerdict.objects.get_or_create(batch=batch)
            stored.is_told = alert_ended_batch(batch, stored, ruling.verdict)
            store_ruling(stored, ruling)

    return commit


def _rule_on_all(batches: QuerySet[Batch]) -> list[RuledBatch]:
    limited = list(batches.exclude(product=None).select_related("product__product"))
    streams = Stream.objects.select_related("plant").in_bulk({each.stream_id for each in limited})
    rollups = Rollup.objects.filter(batch__in=limited).values_list("batch", "quantity", "summary")
    summaries = {(batch_id, quantity): summary for batch_id, quantity, summary in rollups}
    judge_of = cache(Judge)
    ruled = []
    for batch in limited:
        assert batch.product
        batch.stream = streams[batch.stream_id]
        quantity = batch.product.product.quantity
        summary = summaries.get((batch.pk, quantity), NO_FRAMES)
        ruled.append(RuledBatch(batch, judge_of(batch.stream, quantity).rule_on(batch, summary)))
    return ruled


def store_ruling(stored: BatchVerdict, ruling: Ruling) -> None:
    """Save the verdict, and which samples it rests on. The caller holds the stream's lock."""
    stored.verdict = ruling.verdict
    stored.save()
    sample_ids = {sample.placed.sample_id for sample in ruling.samples}
    known = JudgedSample.objects.filter(batch=stored.batch_id)
    if sample_ids != set(known.values_list("sample", flat=True)):
        known.delete()
        JudgedSample.objects.bulk_create(
            JudgedSample(batch_id=stored.batch_id, sample_id=pk) for pk in sample_ids
        )


def batches_resting_on(sample_ids: Collection[int]) -> dict[int, list[int]]:
    """List, by stream, the samples' batches and all later ones, whose trust rests on them too."""
    earliest = earliest_by_stream(sample_ids)
    # A sample that has been moved must also leave the batch that it was in.
    judged = JudgedSample.objects.filter(sample__in=sample_ids)
    for stream_id, starts_at in judged.values_list("batch__stream", "batch__starts_at"):
        earliest[stream_id] = min(starts_at, earliest.get(stream_id, starts_at))
    return _ended_since(earliest)


def batches_since_checks(stream_ids: Collection[int]) -> dict[int, list[int]]:
    """List, by stream, the batches that a check of the cabinet may vouch for."""
    checks = CabinetCheck.objects.filter(stream__in=stream_ids)
    return _ended_since(dict(checks.values_list("stream").annotate(Min("taken_at"))))


def _ended_since(earliest: dict[int, datetime]) -> dict[int, list[int]]:
    return {
        stream_id: _ended_ids(Batch.objects.filter(stream=stream_id, ends_at__gt=since))
        for stream_id, since in earliest.items()
    }


def ended_among(batch_ids: Iterable[int]) -> list[int]:
    return _ended_ids(Batch.objects.filter(pk__in=batch_ids))


def _ended_ids(batches: QuerySet[Batch]) -> list[int]:
    """List the ids of those that have a product and have ended, the newest first."""
    ended = batches.exclude(product=None).exclude(ends_at=None)
    return list(ended.order_by("-starts_at").values_list("pk", flat=True))


def streams_with_unjudged_batches() -> QuerySet[Stream]:
    """Find them in any tenant. An upgrade leaves such batches."""
    limited = Batch.across_tenants.exclude(product=None)
    unjudged = limited.filter(judgement__verdict__isnull=True)
    return Stream.across_tenants.filter(pk__in=unjudged.values("stream"))


def due_after_assessing(stream_id: int) -> list[int]:
    """List those without a verdict, and those whose frames the image watch is still looking at."""
    is_due = Q(judgement__verdict__isnull=True)
    newest_first = Frame.objects.filter(stream=stream_id).order_by("-captured_at")
    newest_at = newest_first.values_list("captured_at", flat=True).first()
    if newest_at:
        is_due |= Q(starts_at__lte=newest_at, ends_at__gt=newest_at)
    return _ended_ids(Batch.objects.filter(is_due, stream=stream_id))
