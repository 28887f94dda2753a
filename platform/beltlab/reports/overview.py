"""What is known of each stream now, read in a few queries."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

from django.db.models import OuterRef, QuerySet, Subquery
from django.utils import timezone
from django.utils.translation import gettext as _
from msgspec.structs import replace

from beltlab.badges import Badge, Style
from beltlab.estimates import camera_health, totals
from beltlab.estimates.camera_states import CameraState, camera_in_words
from beltlab.estimates.live_scale import t_per_h_now
from beltlab.estimates.models import Estimate, Rollup, Span
from beltlab.estimates.summaries import PeriodSummary, Total
from beltlab.frames.models import Frame
from beltlab.products.running_batch import JUDGED_OVER
from beltlab.products.verdict_values import LimitState, Verdict
from beltlab.products.verdict_wording import verdict_in_words
from beltlab.products.verdicts import BY_MODEL
from beltlab.quality.agreement import sentence_of
from beltlab.quality.camera_watch import last_frame_at
from beltlab.quality.distrust import distrust_now
from beltlab.quality.models import StreamStatus
from beltlab.quality.trust_wording import trust_in_words
from beltlab.reports import links
from beltlab.reports.wording import local
from beltlab.streams.calendars import still_regrouping
from beltlab.streams.models import Stream
from beltlab.streams.periods import Period, day_of
from estimators.quantities import QUANTITIES

LONGEST_DAY = timedelta(hours=25)
"""The one on which the clocks go back."""
PHOTO_LASTS = timedelta(hours=8)
"""A photo speaks for its melt or its heap for about a shift. A belt's load moves on."""
PHOTO_WAITS_AT_MOST = timedelta(minutes=1)


@dataclass(frozen=True)
class OverviewRow:
    """One quantity on one stream."""

    stream: Stream
    quantity: str
    status: StreamStatus
    last_at: datetime | None
    """When the stream's latest frame was taken."""
    latest: Estimate | None
    today: Total | None
    yesterday: Total | None
    last_minute: PeriodSummary | None = None
    """The latest up to the latest estimate. Readings of the belt may be ahead of that."""
    t_per_h: float | None = None
    """What the belt scale reads now."""

    @cached_property
    def ruling(self) -> Verdict | None:
        """The stored verdict, unless the model has lost its trust in the seconds since."""
        verdict = self.status.verdict
        batch = self.status.batch
        if verdict is None or batch is None or batch.product is None:
            return verdict
        distrust = distrust_now(self.status)
        is_by_model = batch.product.limits and verdict.state in BY_MODEL and not verdict.settled_by
        if distrust and is_by_model:
            return replace(verdict, state=LimitState.UNTRUSTED, distrust=distrust)
        return verdict

    @cached_property
    def verdict(self) -> Badge | None:
        """The verdict on the running batch's latest frames, in words."""
        verdict = self.ruling
        if verdict is None:
            return None
        if self.why_outdated:
            return Badge(Style.OPEN, _("No recent verdict"), self.why_outdated)
        badge = verdict_in_words(verdict)
        if not _is_old(verdict.at):
            return badge
        as_of = _("As of {time}.").format(time=self._judged_at)
        return badge._replace(note=f"{badge.note} {as_of}".strip())

    @cached_property
    def why_outdated(self) -> str:
        """Why "in limits" no longer holds, if so: a belt that nobody sees is not in limits."""
        verdict = self.ruling
        if verdict is None or verdict.outcome != LimitState.IN:
            return ""
        is_silent = verdict.at and camera_health.is_silent(verdict.at, self.status.usual_wait)
        if is_silent and _is_old(verdict.at):
            return _("Last in limits on {time}.").format(time=self._judged_at)
        if self.status.health == CameraState.FROZEN:
            return _("The camera repeats one image.")
        return ""

    @property
    def _judged_at(self) -> str:
        verdict = self.ruling
        assert verdict and verdict.at
        return local(verdict.at, self.stream.plant)

    @property
    def is_close(self) -> bool:
        """Whether the camera cannot decide, so that the verdict asks for a sample."""
        verdict = self.ruling
        return verdict is not None and verdict.outcome in (LimitState.CLOSE, LimitState.UNTRUSTED)

    @cached_property
    def camera_state(self) -> CameraState:
        """The stored state, or silence: no worker hears a camera fall silent."""
        state = CameraState(self.status.health)
        if self.last_at and camera_health.is_silent(self.last_at, self.status.usual_wait):
            return CameraState.SILENT
        if self.last_at and state == CameraState.NONE:
            return CameraState.IDLE
        return state

    @cached_property
    def camera(self) -> Badge:
        return camera_in_words(self.camera_state)

    @cached_property
    def trust(self) -> Badge:
        return trust_in_words(self.status)

    @property
    def agreement(self) -> str:
        if self.status.agreement is None:
            return ""
        return f"{sentence_of(self.status.agreement)} {self.trust.note}".strip()

    @property
    def link(self) -> str:
        """The address of the report behind `agreement`."""
        return links.against_lab({"quantity": self.quantity, "stream": self.stream.pk})

    @property
    def is_streaming(self) -> bool:
        """Whether it is a belt whose camera sends steadily, or did until it fell silent."""
        return self.status.usual_wait is not None

    @property
    def is_live(self) -> bool:
        """Whether frames are coming, and being estimated as they come."""
        if not self.is_streaming or self.latest is None:
            return False
        return not camera_health.is_silent(self.latest.captured_at, self.status.usual_wait)

    @property
    def is_behind(self) -> bool:
        """Whether newer frames have waited too long for the latest estimate to speak for them."""
        if self.is_streaming:
            return not self.is_live
        if self.latest is None or self.last_at is None or self.last_at <= self.latest.captured_at:
            return False
        return timezone.now() - self.last_at > PHOTO_WAITS_AT_MOST

    @property
    def shows_live(self) -> bool:
        """Whether its picture is the belt of this moment, which a frozen camera's is not."""
        return self.is_live and self.status.health != CameraState.FROZEN

    @property
    def age_s(self) -> float | None:
        """Of the latest estimate."""
        if self.latest is None:
            return None
        return max((timezone.now() - self.latest.captured_at).total_seconds(), 0)

    @property
    def is_current(self) -> bool:
        """Whether the latest estimate still says how the stream stands."""
        if self.is_streaming:
            return self.shows_live
        if self.is_behind:
            return False
        return self.latest is not None and self.is_recent(self.latest.captured_at)

    def is_recent(self, time: datetime | None) -> bool:
        """Tell whether what was seen at that time still says how the stream stands."""
        if time is None:
            return False
        lasts = JUDGED_OVER if self.stream.is_belt else PHOTO_LASTS
        return timezone.now() - time <= lasts


def _is_old(judged_at: datetime | None) -> bool:
    return judged_at is not None and timezone.now() - judged_at > JUDGED_OVER


def overview_rows(streams: QuerySet[Stream]) -> list[OverviewRow]:
    """List the rows by their names. That takes at most eight queries for any number of streams."""
    now = timezone.now()
    streams_by_id = {stream.pk: stream for stream in streams.select_related("plant")}
    newest = _newest_of(streams_by_id)
    latest = _latest_estimates(newest.estimate_ids, streams_by_id)
    statuses = _statuses(streams_by_id)
    days = _recent_days(streams_by_id, now)
    minutes = _last_minutes(newest.minute_ids)
    rates = t_per_h_now([pk for pk, stream in streams_by_id.items() if stream.is_belt])

    rows = []
    for stream in streams_by_id.values():
        today_start, yesterday_start = [start for start, _end in _today_and_yesterday(stream, now)]
        for quantity in stream.quantities:
            status = statuses.get((stream.pk, quantity))
            if status is None:
                status = StreamStatus(stream=stream, quantity=quantity)
            row = OverviewRow(
                stream=stream,
                quantity=quantity,
                status=status,
                last_at=newest.frame_times.get(stream.pk),
                latest=latest.get((stream.pk, quantity)),
                today=days.get((stream.pk, quantity, today_start)),
                yesterday=days.get((stream.pk, quantity, yesterday_start)),
                last_minute=minutes.get((stream.pk, quantity)),
                t_per_h=rates.get(stream.pk),
            )
            rows.append(row)
    return sorted(rows, key=lambda row: (row.stream.plant.name, row.stream.name))


class _Newest(NamedTuple):
    frame_times: dict[int, datetime | None]
    """By the stream's id."""
    estimate_ids: list[int]
    minute_ids: list[int]


def _newest_of(streams_by_id: dict[int, Stream]) -> _Newest:
    """Look up each stream's latest frame, its latest estimates, and the minutes up to those."""
    quantities = {name for stream in streams_by_id.values() for name in stream.quantities}
    of_record = Estimate.objects.filter(stream=OuterRef("pk"), of_record=True)
    minutes = Rollup.objects.filter(stream=OuterRef("pk"), span=Span.MINUTE)
    times = {}
    columns = {"last_at": last_frame_at(Frame.objects.all(), "pk")}
    for quantity in quantities:
        newest_first = of_record.filter(quantity=quantity).order_by("-captured_at")
        columns[f"{quantity}_estimate"] = Subquery(newest_first.values("pk")[:1])
        times[f"{quantity}_at"] = Subquery(newest_first.values("captured_at")[:1])
        until_then = minutes.filter(quantity=quantity, starts_at__lte=OuterRef(f"{quantity}_at"))
        columns[f"{quantity}_minute"] = Subquery(until_then.order_by("-starts_at").values("pk")[:1])

    newest = _Newest(frame_times={}, estimate_ids=[], minute_ids=[])
    streams = Stream.objects.filter(pk__in=streams_by_id).alias(**times)
    rows: Iterable[Mapping[str, Any]] = streams.values("pk", **columns)
    for row in rows:
        newest.frame_times[row["pk"]] = row["last_at"]
        for quantity in streams_by_id[row["pk"]].quantities:
            if estimate_id := row[f"{quantity}_estimate"]:
                newest.estimate_ids.append(estimate_id)
            if minute_id := row[f"{quantity}_minute"]:
                newest.minute_ids.append(minute_id)
    return newest


def _last_minutes(ids: list[int]) -> dict[tuple[int, str], PeriodSummary]:
    """Read the minutes, by their stream's id and their quantity."""
    rows = Rollup.objects.filter(pk__in=ids).values_list("stream", "quantity", "summary")
    return {(stream_id, quantity): summary for stream_id, quantity, summary in rows}


def _latest_estimates(
    ids: list[int], streams_by_id: dict[int, Stream]
) -> dict[tuple[int, str], Estimate]:
    """Read the estimates, by their stream's id and their quantity."""
    latest = {}
    for estimate in Estimate.objects.filter(pk__in=ids):
        # This spares a query for each.
        estimate.stream = streams_by_id[estimate.stream_id]
        latest[estimate.stream_id, estimate.quantity] = estimate
    return latest


def _statuses(streams_by_id: dict[int, Stream]) -> dict[tuple[int, str], StreamStatus]:
    statuses = StreamStatus.objects.filter(stream__in=streams_by_id)
    statuses = statuses.select_related("batch__product__product")
    return {(status.stream_id, status.quantity): status for status in statuses}


def _recent_days(
    streams_by_id: dict[int, Stream], now: datetime
) -> dict[tuple[int, str, datetime], Total]:
    """Read the totals of today and yesterday, by the stream's id, the quantity and their start."""
    rollups = totals.during(Span.DAY, (now - LONGEST_DAY, now))
    rollups = rollups.filter(stream__in=streams_by_id, quantity__in=list(QUANTITIES))
    rows = rollups.values_list("stream", "quantity", "starts_at", "ends_at", "summary")
    days = {}
    for stream_id, quantity, starts_at, ends_at, summary in rows:
        stream = streams_by_id[stream_id]
        days[stream_id, quantity, starts_at] = totals.shown(summary, stream, starts_at, ends_at)
    for stream_id in still_regrouping(streams_by_id, since=now - 2 * LONGEST_DAY):
        days |= _days_added_up(streams_by_id[stream_id], now)
    return days


def _days_added_up(stream: Stream, now: datetime) -> dict[tuple[int, str, datetime], Total]:
    """Do without the roll-ups of today and yesterday, which a new time zone has yet to get."""
    days = {}
    for quantity, (start, end) in product(stream.quantities, _today_and_yesterday(stream, now)):
        total = totals.total(stream, quantity, (start, end))
        if not total.is_blank:
            days[stream.pk, quantity, start] = total
    return days


def _today_and_yesterday(stream: Stream, now: datetime) -> tuple[Period, Period]:
    today = day_of(now, stream.plant.zone)
    start, _end = today
    return today, day_of(start - timedelta(hours=1), stream.plant.zone)
