"""Working out roll-ups: minutes from their frames, and each longer span from the shorter ones."""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from itertools import zip_longest

from django.db.models import Q
from django.utils import timezone

from beltlab.estimates import tallies
from beltlab.estimates.belt_readings import has_readings
from beltlab.estimates.columns import pack_tally, unpack_tally
from beltlab.estimates.frame_tallies import frame_tallies, neighbours_of
from beltlab.estimates.models import Rollup, Span
from beltlab.estimates.summarising import summarise
from beltlab.estimates.tallies import Tally
from beltlab.estimates.tiling import NESTED, SpanRun, bounds, rollups_in, tile
from beltlab.registry.models import ModelVersion
from beltlab.streams.calendars import START_OF_TIME, Calendar
from beltlab.streams.models import Batch, Stream
from beltlab.streams.periods import MINUTE, Period, minute_of, shift_of, start_of_minute
from estimators.belt.waits import LONGEST_USUAL_WAIT_S
from estimators.quantities import QUANTITIES

FOR_EVER = timedelta(days=366)
"""No frame is dated further ahead than this."""
ROWS_A_QUERY = 2000
JOINED_WITHIN = timedelta(seconds=LONGEST_USUAL_WAIT_S)
"""Or each frame of a slow camera would have all its neighbours tallied once more."""


class RollupBuilder:
    """Builds one quantity's roll-ups in memory, so that only `save` needs the stream's lock."""

    def __init__(
        self,
        stream: Stream,
        quantity: str,
        calendars: Sequence[Calendar],
        outdated_before: datetime = START_OF_TIME,
    ) -> None:
        """Of the stored roll-ups that start before `outdated_before`, only minutes are used."""
        self.batch_ids: set[int] = set()  # Of those that it has built.
        self._stream = stream
        self._quantity = quantity
        self._calendars = calendars
        self._outdated_before = outdated_before
        self._versions: dict[int, ModelVersion] = {}  # A cache for `summarise`.
        # By span and start. None stands for a period that has neither frames nor readings.
        self._built: dict[str, dict[datetime, Rollup | None]] = defaultdict(dict)
        # The same starts, sorted, to find those within a period quickly.
        self._starts_in_order: dict[str, list[datetime]] = defaultdict(list)

    def build_minutes(self, stale: Sequence[datetime]) -> set[datetime]:
        """Build the stale minutes, which are in order. Returns all that may have changed."""
        changed = set(stale)
        for run in _unbroken_runs(stale):
            start, end = self._with_neighbours(run)
            by_minute = defaultdict(list)
            for time, tally in frame_tallies(self._stream, self._quantity, (start, end)):
                by_minute[start_of_minute(time)].append(tally)
            changed.update(by_minute)
            for number in range((end - start) // MINUTE):
                minute = start + number * MINUTE
                tally = tallies.added(by_minute.get(minute, ()))
                self._add_rollup(Span.MINUTE, (minute, minute + MINUTE), tally)
        return changed

    def build_longer_spans(self, minutes: Collection[datetime]) -> None:
        """Build the hours, days, weeks, shifts and batches that contain any of the minutes."""
        if not minutes:
            return
        self.build_calendar_spans(minutes)
        for batch in self._batches_of(minutes):
            self.build_batch(batch)

    def build_calendar_spans(self, minutes: Collection[datetime]) -> None:
        self._build_calendar_span(Span.HOUR, minutes, made_of=[Span.MINUTE])
        self._build_calendar_span(Span.DAY, minutes, made_of=[Span.HOUR, Span.MINUTE])
        self._build_calendar_span(Span.WEEK, minutes, made_of=[Span.DAY, Span.HOUR, Span.MINUTE])
        for period in self._shifts_of(minutes):
            self._add_rollup(Span.SHIFT, period, self._tally_of(period, NESTED))

    def build_batch(self, batch: Batch) -> None:
        self.batch_ids.add(batch.pk)
        end = batch.ends_at or start_of_minute(timezone.now() + FOR_EVER)
        period = (batch.starts_at, end)
        limited_mm = batch.product.sieves_mm if batch.product else []
        row = self._add_rollup(Span.BATCH, period, self._tally_of(period, NESTED), limited_mm)
        if row:
            row.batch = batch
            row.ends_at = batch.ends_at

    @property
    def has_weighed_mass(self) -> bool:
        """Whether it has built a minute of mass for which the belt scale has readings."""
        minutes = self._built[Span.MINUTE].values()
        is_mass = QUANTITIES[self._quantity].is_mass
        return is_mass and any(row and row.summary.scale for row in minutes)

    def save(self) -> None:
        """Store what was built, in place of the roll-ups of the same periods."""
        stored = Rollup.objects.filter(stream=self._stream, quantity=self._quantity)
        rows = []
        for span, by_start in self._built.items():
            starts = list(by_start)
            for first in range(0, len(starts), ROWS_A_QUERY):
                some_starts = starts[first : first + ROWS_A_QUERY]
                stored.filter(span=span, starts_at__in=some_starts).delete()
            rows += [row for row in by_start.values() if row]
        Rollup.objects.bulk_create(rows, ROWS_A_QUERY)

    def _with_neighbours(self, period: Period) -> Period:
        """Widen a period to whole minutes: a frame also changes what its neighbours stand for."""
        start, end = period
        neighbours = neighbours_of(self._stream, self._quantity, period)
        if neighbours.before:
            start = start_of_minute(neighbours.before[0].captured_at)
        if neighbours.after:
            _, end = minute_of(neighbours.after[-1].captured_at)
        # A frame may stand for tonnes in the minute beside its own.
        if has_readings(self._stream, (start - MINUTE, end + MINUTE)):
            return start - MINUTE, end + MINUTE
        return start, end

    def _build_calendar_span(
        self, span: Span, minutes: Collection[datetime], made_of: Sequence[str]
    ) -> None:
        for calendar in self._calendars:
            if calendar.zone is None:
                continue
            for period in {bounds(span, minute, calendar.zone) for minute in minutes}:
                if calendar.holds(period):
                    self._add_rollup(span, period, self._tally_of(period, made_of))

    def _shifts_of(self, minutes: Collection[datetime]) -> set[Period]:
        plant = self._stream.plant
        shifts = list(plant.shifts.all())
        periods = set()
        for minute in minutes:
            worked = shift_of(minute, plant.zone, shifts)
            if worked and self._calendars[-1].holds(worked.period):
                periods.add(worked.period)
        return periods

    def _batches_of(self, minutes: Collection[datetime]) -> list[Batch]:
        """List the batches that overlap any of the minutes, which may lie far apart."""
        ordered = sorted(minutes)
        from_first_to_last = self._stream.batches.filter(
            Q(ends_at=None) | Q(ends_at__gt=ordered[0]), starts_at__lt=ordered[-1] + MINUTE
        )
        batches = []
        for batch in from_first_to_last:
            first_since_start = ordered[bisect_left(ordered, start_of_minute(batch.starts_at))]
            if batch.ends_at is None or first_since_start < batch.ends_at:
                batches.append(batch)
        return batches

    def _tally_of(self, period: Period, spans: Sequence[str]) -> Tally:
        """Add up the period from those spans, and from single frames at its edges."""
        tiling = tile(period, spans, self._calendars)
        parts = [unpack_tally(packed) for packed in self._packed_tallies(tiling.runs)]
        for edge in tiling.edges:
            parts += [tally for _time, tally in frame_tallies(self._stream, self._quantity, edge)]
        return tallies.added(parts)

    def _packed_tallies(self, runs: Sequence[SpanRun]) -> list[bytes | memoryview]:
        """List the tallies in the runs: as they have just been built, or else as stored."""
        stored = rollups_in(runs, [self._stream.pk], [self._quantity])
        packed = []
        for span, start, tally in stored.values_list("span", "starts_at", "tally"):
            is_outdated = span != Span.MINUTE and start < self._outdated_before
            if start not in self._built[span] and not is_outdated:
                packed.append(tally)
        for run in runs:
            starts = self._starts_in_order[run.span]
            first = bisect_left(starts, run.start)
            beyond_last = bisect_left(starts, run.end)
            for start in starts[first:beyond_last]:
                row = self._built[run.span][start]
                if row:
                    packed.append(row.tally)
        return packed

    def _add_rollup(
        self, span: Span, period: Period, tally: Tally, limited_mm: Sequence[float] = ()
    ) -> Rollup | None:
        """Note the period as built. Returns its unsaved row, or None if nothing is known."""
        start, end = period
        row = None
        if not tally.is_blank:
            row = Rollup(
                stream=self._stream,
                quantity=self._quantity,
                span=span,
                starts_at=start,
                ends_at=end,
                tally=pack_tally(tally),
                summary=summarise(tally, self._versions, limited_mm),
            )
        if start not in self._built[span]:
            insort(self._starts_in_order[span], start)
        self._built[span][start] = row
        return row


def _unbroken_runs(minutes: Sequence[datetime]) -> list[Period]:
    """Join minutes that follow each other closely into periods."""
    runs = []
    run_start = None
    for minute, following in zip_longest(minutes, minutes[1:]):
        if run_start is None:
            run_start = minute
        if following is None or following - minute > JOINED_WITHIN:
            runs.append((run_start, minute + MINUTE))
            run_start = None
    return runs
