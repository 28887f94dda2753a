"""Reads the outputs of one plant's streams, in a few queries however many streams there are."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from django.db.models import Q
from django.utils import timezone

from beltlab.estimates import totals
from beltlab.estimates.models import Span
from beltlab.estimates.summaries import NO_FRAMES, Total
from beltlab.estimates.tiling import bounds
from beltlab.lab.models import SAMPLE_BY_SCALE
from beltlab.products.stored_verdicts import verdict_of, verdicts_of
from beltlab.quality.models import Comparison
from beltlab.reports.output import Output, OutputPeriod, OutputSample
from beltlab.reports.stored_summaries import SUMMARY_AS_TEXT
from beltlab.streams.models import Batch, ProductVersion, Shift, Stream
from beltlab.streams.periods import Period
from estimators.quantities import QUANTITIES


class StreamQuantity(NamedTuple):
    stream: Stream
    quantity: str


_PeriodsByOutput = defaultdict[tuple[int, str], list[OutputPeriod]]
_SamplesByOutput = defaultdict[tuple[int, str], list[OutputSample]]
"""Both by the stream's id and the quantity's name."""


def outputs_of_period(
    streams: Sequence[Stream], period: Period, span: str, shifts: Sequence[Shift]
) -> list[Output]:
    """Read an output for each quantity of each stream, with parts as long as `span`."""
    wanted = _quantities_of(streams)
    period_totals = totals.plant_totals(wanted, period)
    return _read_outputs(wanted, period_totals, period, span, shifts=shifts)


def outputs_of_batch(batch: Batch, period: Period, span: str) -> list[Output]:
    """Read an output for each quantity of the batch's stream. `period` is the batch's so far."""
    wanted = _quantities_of([batch.stream])
    summaries = dict(batch.rollups.values_list("quantity", "summary"))
    batch_totals = [
        totals.shown(summaries.get(quantity, NO_FRAMES), stream, *period)
        for stream, quantity in wanted
    ]
    return _read_outputs(wanted, batch_totals, period, span, batch=batch)


def _quantities_of(streams: Sequence[Stream]) -> list[StreamQuantity]:
    wanted = []
    for stream in streams:
        wanted += [StreamQuantity(stream, quantity) for quantity in stream.quantities]
    return wanted


def _read_outputs(
    wanted: Sequence[StreamQuantity],
    wanted_totals: Sequence[Total],
    period: Period,
    span: str,
    shifts: Sequence[Shift] = (),
    batch: Batch | None = None,
) -> list[Output]:
    totals.check_regrouped({each.stream.pk for each in wanted}, span, period)
    is_wanted = Q(
        stream__in={each.stream.pk for each in wanted},
        quantity__in={each.quantity for each in wanted},
    )
    parts = _read_parts(is_wanted, period, span)
    if parts and span != Span.SHIFT:
        is_running = batch is not None and batch.ends_at is None
        _cut_edge_parts(parts, wanted, period, span, is_running)
    batches = _read_batches(is_wanted, period, batch)
    if batch is None:
        _add_batches_without_frames(batches, wanted, period)
    samples = _read_samples(is_wanted, period)

    outputs = []
    for (stream, quantity), total in zip(wanted, wanted_totals, strict=True):
        its_batches = batches[stream.pk, quantity]
        if batch is None:
            its_batches = _cut_batches(its_batches, StreamQuantity(stream, quantity), total, period)
        output = Output(
            stream=stream,
            quantity=QUANTITIES[quantity],
            period=period,
            total=total,
            parts=parts[stream.pk, quantity],
            batches=its_batches,
            samples=samples[stream.pk, quantity],
            shifts=shifts,
        )
        outputs.append(output)
    return outputs


def _read_parts(is_wanted: Q, period: Period, span: str) -> _PeriodsByOutput:
    newest_first = totals.during(span, period).filter(is_wanted).reverse()
    rows = newest_first.values_list("stream", "quantity", "starts_at", "ends_at", SUMMARY_AS_TEXT)
    parts: _PeriodsByOutput = defaultdict(list)
    for stream_id, quantity, starts_at, ends_at, stored in rows:
        parts[stream_id, quantity].append(OutputPeriod(starts_at, ends_at, stored))
    return parts


def _cut_edge_parts(
    parts: _PeriodsByOutput,
    wanted: Sequence[StreamQuantity],
    period: Period,
    span: str,
    is_running: bool,
) -> None:
    """Cut a week or an hour that reaches beyond the period, so that the rows add up to it."""
    period_start, period_end = period
    zone = wanted[0].stream.plant.zone
    for start, end in {bounds(span, time, zone) for time in period}:
        cut_start = max(start, period_start)
        # Nothing lies beyond a running batch yet, so its last part needs no cut.
        cut_end = end if is_running else min(end, period_end)
        is_whole = cut_start == start and cut_end == end
        if is_whole or cut_start >= cut_end:
            continue
        cut_totals = totals.plant_totals(wanted, (cut_start, cut_end))
        for (stream, quantity), total in zip(wanted, cut_totals, strict=True):
            kept = []
            for part in parts[stream.pk, quantity]:
                if part.starts_at != start:
                    kept.append(part)
                elif not total.is_blank:
                    kept.append(OutputPeriod(cut_start, cut_end, stored="", inside=total))
            parts[stream.pk, quantity] = kept


def _read_batches(is_wanted: Q, period: Period, only: Batch | None) -> _PeriodsByOutput:
    newest_first = totals.during(Span.BATCH, period).filter(is_wanted).reverse()
    if only:
        newest_first = newest_first.filter(batch=only)
    rows = newest_first.annotate(stored=SUMMARY_AS_TEXT).values_list(
        "stream_id",
        "quantity",
        "starts_at",
        "ends_at",
        "stored",
        "batch_id",
        "batch__name",
        "batch__product_id",
        "batch__judgement__verdict",
        named=True,
    )
    product_ids = {row.batch__product_id for row in rows}
    versions = ProductVersion.objects.select_related("product").in_bulk(product_ids - {None})
    unjudged = [row for row in rows if row.batch__product_id and not row.batch__judgement__verdict]
    reached_now = verdicts_of({row.batch_id for row in unjudged})

    batches: _PeriodsByOutput = defaultdict(list)
    for row in rows:
        version = versions.get(row.batch__product_id)
        if version and version.product.quantity != row.quantity:
            version = None
        batch = OutputPeriod(
            row.starts_at,
            row.ends_at,
            row.stored,
            row.batch_id,
            row.batch__name,
            version,
            verdict=row.batch__judgement__verdict or reached_now.get(row.batch_id),
        )
        batches[row.stream_id, row.quantity].append(batch)
    return batches


def _cut_batches(
    batches: Sequence[OutputPeriod], wanted: StreamQuantity, total: Total, period: Period
) -> list[OutputPeriod]:
    """Count only the part of a batch that lies in the period, whose total is given."""
    period_start, period_end = period
    kept = []
    for batch in batches:
        ends_at = batch.ends_at or timezone.now()
        if batch.starts_at >= period_start and ends_at <= period_end:
            kept.append(batch)
            continue
        cut = (max(batch.starts_at, period_start), min(batch.ends_at or period_end, period_end))
        inside = total if cut == period else totals.total(*wanted, cut)
        # A batch that only the lab has seen has no frames anywhere, and is listed for its verdict.
        if not inside.is_blank or not batch.whole().frames:
            kept.append(batch._replace(inside=inside))
    return kept


def _add_batches_without_frames(
    batches: _PeriodsByOutput, wanted: Sequence[StreamQuantity], period: Period
) -> None:
    """Add those that only the lab has seen. They have no roll-up, and still a verdict."""
    start, end = period
    during = Batch.objects.filter(stream__in={each.stream.pk for each in wanted}, starts_at__lt=end)
    sampled = during.exclude(ends_at__lte=start).filter(rollups=None, judged_samples__isnull=False)
    for batch in sampled.select_related("product__product", "judgement").distinct():
        assert batch.product
        listed = batches[batch.stream_id, batch.product.product.quantity]
        row = OutputPeriod(batch.starts_at, batch.ends_at, "", batch.pk, batch.name)
        listed.append(row._replace(product=batch.product, verdict=verdict_of(batch)))
        listed.sort(key=lambda each: each.starts_at, reverse=True)


def _read_samples(is_wanted: Q, period: Period) -> _SamplesByOutput:
    start, end = period
    comparisons = Comparison.objects.filter(is_wanted, captured_at__gte=start, captured_at__lt=end)
    rows = (
        comparisons.exclude(SAMPLE_BY_SCALE)
        .order_by("-captured_at")
        .values_list(
            "stream",
            "quantity",
            # The rest are the fields of `OutputSample`, in its order.
            "pk",
            "sample__code",
            "captured_at",
            "frames",
            "sieves_mm",
            "lab",
            "estimate",
            "sample__starts_at",
            "sample__ends_at",
        )
    )
    samples: _SamplesByOutput = defaultdict(list)
    for stream_id, quantity, *fields in rows:
        samples[stream_id, quantity].append(OutputSample._make(fields))
    return samples
