"""A card for each stream: its picture, one figure, its trend, one state and the next step."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from beltlab.badges import Style
from beltlab.estimates.camera_health import SILENT_AFTER
from beltlab.estimates.models import Span
from beltlab.frames.models import Frame
from beltlab.quality.camera_watch import last_frame_at
from beltlab.reports import links
from beltlab.reports.charts.sparks import Spark, spark_of
from beltlab.reports.figures import Figure
from beltlab.reports.overview import OverviewRow, overview_rows
from beltlab.reports.readings import Reading, carried, has_flow, readings_of, scale_rate
from beltlab.reports.stream_state import StreamState, state_of
from beltlab.reports.trends import Trend, trends_of
from beltlab.streams.models import Stream

PICTURE_RENEWED_AFTER_S = 10
"""A browser keeps a streaming camera's picture this long, whatever frames come meanwhile."""


class TrendPeriod(NamedTuple):
    name: StrOrPromise
    length: timedelta
    span: Span


TREND_PERIODS = {
    "day": TrendPeriod(_("24 hours"), timedelta(days=1), Span.HOUR),
    "week": TrendPeriod(_("7 days"), timedelta(days=7), Span.SHIFT),
    "month": TrendPeriod(_("30 days"), timedelta(days=30), Span.DAY),
}
USUAL_TREND = TREND_PERIODS["week"]
_CLOSER_LOOKS = (TREND_PERIODS["day"], TrendPeriod(_("3 hours"), timedelta(hours=3), Span.MINUTE))
LEAST_VALUES = 5
"""A belt that has streamed too briefly for this many gets a closer look."""


class Standing(NamedTuple):
    """A stream, by that of its quantities which needs attention most."""

    row: OverviewRow
    state: StreamState


@dataclass(frozen=True)
class StreamCard:
    row: OverviewRow
    state: StreamState
    reading: Reading
    spark: Spark | None
    trend_period: TrendPeriod
    is_closer_look: bool
    """Whether that period is shorter than the one that was asked for."""
    picture: str
    """Its address. Empty if the latest frames' images are not stored."""

    @property
    def carried_today(self) -> Figure | None:
        """Of a mass belt, while nothing more pressing needs the room."""
        today = self.row.today
        if today is None or today.flow is None or self.state.needs_attention:
            return None
        return carried(today.flow)

    @property
    def scale_rate(self) -> Figure | None:
        return scale_rate(self.row)

    @property
    def lacks_flow(self) -> bool:
        """Whether it is a mass belt that has a model, and still gives no kg/h."""
        return has_flow(self.row) and self.reading.figure is None and bool(self.row.status.live_id)


def stream_cards(streams: QuerySet[Stream]) -> list[StreamCard]:
    """Make the streams' cards, the most urgent first."""
    return cards_of(standings_of(streams))


def standings_of(streams: QuerySet[Stream]) -> list[Standing]:
    """List the streams, the most urgent first. This is cheap enough for hundreds."""
    standings = [Standing(row, state_of(row)) for row in overview_rows(streams)]
    # Among a stream's own quantities, a green one must not hide one that is open.
    by_stream: dict[int, Standing] = {}
    for standing in standings:
        stream_id = standing.row.stream.pk
        by_stream[stream_id] = min(by_stream.get(stream_id, standing), standing, key=_pressing)
    return sorted(by_stream.values(), key=lambda standing: standing.state.urgency)


def _pressing(standing: Standing) -> tuple[int, bool]:
    return standing.state.urgency, standing.state.badge.style == Style.GOOD


def cards_of(standings: Sequence[Standing], period: TrendPeriod = USUAL_TREND) -> list[StreamCard]:
    """Add what is costly, in the same few queries for any number of cards."""
    rows = [standing.row for standing in standings]
    trends = _trends_worth_drawing(rows, period)
    image_times = _last_image_times(rows)
    cards = []
    for place, reading in enumerate(readings_of(rows)):
        row, state = standings[place]
        own_period, trend = trends[place]
        picture = _picture_of(row, image_times.get(row.stream.pk))
        is_closer = own_period != period
        cards.append(
            StreamCard(row, state, reading, spark_of(trend), own_period, is_closer, picture)
        )
    return cards


def _trends_worth_drawing(
    rows: Sequence[OverviewRow], asked: TrendPeriod
) -> dict[int, tuple[TrendPeriod, Trend]]:
    """Give each row's trend by its place: over the period asked for, or else a shorter one."""
    now = timezone.now()
    found: dict[int, tuple[TrendPeriod, Trend]] = {}
    places = list(range(len(rows)))
    for period in (asked, *(each for each in _CLOSER_LOOKS if each.length < asked.length)):
        if not places:
            break
        trends = trends_of(
            [rows[place] for place in places], (now - period.length, now), period.span
        )
        for place, trend in zip(places, trends, strict=True):
            if place not in found or len(trend.camera) > len(found[place][1].camera):
                found[place] = (period, trend)
        sparse = [place for place in places if len(found[place][1].camera) < LEAST_VALUES]
        places = [place for place in sparse if rows[place].is_streaming]
    return found


def _last_image_times(rows: Sequence[OverviewRow]) -> dict[int, datetime | None]:
    streams = Stream.objects.filter(pk__in=[row.stream.pk for row in rows])
    image_at = last_frame_at(Frame.objects.exclude(image=""), "pk")
    return dict(streams.annotate(image_at=image_at).values_list("pk", "image_at"))


def _picture_of(row: OverviewRow, image_at: datetime | None) -> str:
    # An agent that measures in the plant sends few images, and an old one is not the belt of now.
    if image_at is None or row.last_at is None or row.last_at - image_at > SILENT_AFTER:
        return ""
    moment = str(image_at.timestamp())
    if row.is_live:
        moment = str(int(image_at.timestamp()) // PICTURE_RENEWED_AFTER_S)
    return f"{links.on_stream('card-picture', row.stream.pk)}?at={moment}"
