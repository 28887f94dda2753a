"""Keeping the roll-ups equal to the sum of their frames, however those arrive."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime, timedelta

from django.db.models import Q, QuerySet
from django.utils import timezone

from beltlab.estimates import tallies, totals
from beltlab.estimates.columns import pack_tally
from beltlab.estimates.models import Rollup, Span, StaleMinute
from beltlab.estimates.summarising import summarise
from beltlab.estimates.tallies import Tally
from beltlab.jobs.kinds import Commit, enqueue
from beltlab.registry.models import ModelVersion
from beltlab.streams import periods
from beltlab.streams.models import Batch, Stream
from beltlab.streams.periods import MINUTE, Period

MINUTES_AT_A_TIME = 60
FOR_EVER = timedelta(days=366)
"""No frame is dated further ahead than this."""


def mark_stale(stream: Stream, times: Iterable[datetime]) -> None:
    """Call it in the transaction that changes the estimates, with the stream's lock."""
    minutes = {periods.minute_of(time)[0] for time in times}
    minutes -= set(
        stream.stale_minutes.filter(starts_at__in=minutes).values_list("starts_at", flat=True)
    )
    StaleMinute.objects.bulk_create(
        StaleMinute(stream=stream, starts_at=minute) for minute in minutes
    )
    if minutes:
        enqueue("roll up", [stream.pk])


def roll_up(stream_ids: list[int]) -> Commit:
    def commit() -> None:
        Stream(pk=stream_ids[0]).lock()
        stream = Stream.objects.select_related("plant").get(pk=stream_ids[0])
        stale = dict(
            stream.stale_minutes.order_by("-starts_at").values_list("pk", "starts_at")[
                :MINUTES_AT_A_TIME
            ]
        )
        for quantity in stream.quantities if stale else ():
            roller = _Roller(stream, quantity)
            roller.above(roller.minutes(sorted(stale.values())))
        StaleMinute.objects.filter(pk__in=stale).delete()
        if stale:
            enqueue("watch", [stream.pk])
        if len(stale) == MINUTES_AT_A_TIME:
            enqueue("roll up more", [stream.pk])

    return commit


def regroup(stream_ids: list[int]) -> Commit:
    """After a change of the plant's time zone or shifts. Minutes stay as they are."""

    def commit() -> None:
        Stream(pk=stream_ids[0]).lock()
        stream = Stream.objects.select_related("plant").get(pk=stream_ids[0])
        stream.rollups.exclude(span=Span.MINUTE).delete()
        for quantity in stream.quantities:
            minutes = stream.rollups.filter(quantity=quantity, span=Span.MINUTE)
            _Roller(stream, quantity).above(list(minutes.values_list("starts_at", flat=True)))

    return commit


def roll_up_batch(batch: Batch) -> None:
    """After it was started, ended or moved. The caller holds the stream's lock."""
    batch.rollups.all().delete()
    for quantity in batch.stream.quantities:
        _Roller(batch.stream, quantity).batch(batch)


class _Roller:
    def __init__(self, stream: Stream, quantity: str) -> None:
        self._stream, self._quantity = stream, quantity
        self._versions: dict[int, ModelVersion] = {}

    def minutes(self, stale: list[datetime]) -> set[datetime]:
        """From the frames. A frame also changes what its neighbours stand for."""
        runs: list[list[datetime]] = []
        for minute in stale:
            if not runs or minute > runs[-1][1]:
                runs.append([minute, minute])
            runs[-1][1] = minute + MINUTE
        changed = set()
        for start, end in runs:
            before, after = totals.neighbours(self._stream, self._quantity, (start, end))
            period = (
                periods.minute_of(min([start, *before]))[0],
                periods.minute_of(max([end - MINUTE, *after]))[1],
            )
            by_minute = defaultdict(list)
            for time, tally in totals.frame_tallies(self._stream, self._quantity, period):
                by_minute[periods.minute_of(time)].append(tally)
            self._rows(Span.MINUTE).filter(
                starts_at__gte=period[0], starts_at__lt=period[1]
            ).delete()
            Rollup.objects.bulk_create(
                self._row(Span.MINUTE, m, tallies.added(t)) for m, t in by_minute.items()
            )
            changed |= {start for start, _ in by_minute}
        return changed | set(stale)

    def above(self, minutes: Collection[datetime]) -> None:
        """Each span from the shorter ones."""
        if not minutes:
            return
        stream, shifts = self._stream, list(self._stream.plant.shifts.all())
        for level, span in reversed(list(enumerate(totals.NESTED[:-1], 1))):
            for period in {totals.bounds(span, minute, stream) for minute in minutes}:
                self._replace(span, period, totals.NESTED[level:])
        found = (
            periods.shift_of(minute, stream.plant.zone, shifts) for minute in minutes if shifts
        )
        for period in {shift[1] for shift in found if shift}:
            self._replace(Span.SHIFT, period, totals.NESTED)
        batches = stream.batches.filter(Q(ends_at=None) | Q(ends_at__gt=min(minutes)))
        for batch in batches.filter(starts_at__lt=max(minutes) + MINUTE):
            if any(
                batch.starts_at < m + MINUTE and not (batch.ends_at and batch.ends_at <= m)
                for m in minutes
            ):
                self.batch(batch)

    def batch(self, batch: Batch) -> None:
        period = batch.starts_at, batch.ends_at or periods.minute_of(timezone.now() + FOR_EVER)[0]
        self._replace(Span.BATCH, period, totals.NESTED, batch)

    def _replace(
        self, span: str, period: Period, parts: tuple[str, ...], batch: Batch | None = None
    ) -> None:
        tally = totals.tally_of(self._stream, self._quantity, period, parts)
        self._rows(span).filter(starts_at=period[0]).delete()
        if tally.frames:
            limited_mm = batch.product.sieves_mm if batch and batch.product else []
            row = self._row(span, period, tally, limited_mm)
            row.batch, row.ends_at = batch, batch.ends_at if batch else period[1]
            row.save()

    def _rows(self, span: str) -> QuerySet[Rollup]:
        return Rollup.objects.filter(stream=self._stream, quantity=self._quantity, span=span)

    def _row(
        self, span: str, period: Period, tally: Tally, limited_mm: Sequence[float] = ()
    ) -> Rollup:
        return Rollup(
            stream=self._stream,
            quantity=self._quantity,
            span=span,
            starts_at=period[0],
            ends_at=period[1],
            tally=pack_tally(tally),
            summary=summarise(tally, self._versions, limited_mm),
        )
