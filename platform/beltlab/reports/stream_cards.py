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
from beltlab.reports.overview import OverviewRow, overview_rows
from beltlab.reports.readings import Reading, has_flow, readings_of
from beltlab.reports.stream_state import StreamState, state_of
from beltlab.reports.trends import trends_of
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
    picture: str
    """Its address. Empty if the latest frames' images are not stored."""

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
    now = timezone.now()
    trends = trends_of(rows, (now - period.length, now), period.span)
    image_times = _last_image_times(rows)
    cards = []
    for (row, state), reading, trend in zip(standings, readings_of(rows), trends, strict=True):
        picture = _picture_of(row, image_times.get(row.stream.pk))
        cards.append(StreamCard(row, state, reading, spark_of(trend), period, picture))
    return cards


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
