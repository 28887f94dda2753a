"""Which of a stream's time is thinned. The package `thinning` moves that line forward.

Before `thinned_until`, the minutes' roll-ups stand in for the frames, and never change. What a
frame stands for depends on its neighbours, so there is a `SEAM` to each side of the line:

    deleted, unless kept | kept as neighbours | still tallied from frames | open to change
                                       thinned_until                closed_until

Nothing that the roll-ups rest on may be added, moved or taken away before `closed_until`.
"""

from datetime import datetime, timedelta

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone
from django.utils.translation import gettext as _

from beltlab.languages.dates import minute_with_zone
from beltlab.streams.models import KeptPeriod, Stream, Thinning
from beltlab.streams.periods import Period
from estimators.errors import BadInput

LEAST_DAYS = 30
"""No younger time is ever closed, so live work need not ask the database."""
SEAM = timedelta(hours=3)
"""Longer than `NEIGHBOURS` of the longest waits between frames."""


class TimeIsThinned(BadInput):
    """What was asked for needs frames that are gone, or would change what they added up to."""


def thinned_until(stream_id: int) -> datetime | None:
    """Read the line anew from the database."""
    lines = Thinning.objects.filter(stream=stream_id).values_list("thinned_until", flat=True)
    return lines.first()


def thinned_beyond(stream_id: int, time: datetime) -> datetime | None:
    """Give `thinned_until` if that time is thinned, and otherwise None."""
    if timezone.now() - time < timedelta(days=LEAST_DAYS):
        return None
    until = thinned_until(stream_id)
    return until if until and time < until else None


def closed_until(stream_id: int) -> datetime | None:
    until = thinned_until(stream_id)
    return until + SEAM if until else None


def check_not_closed(stream: Stream, time: datetime) -> None:
    """Refuse a change at that time. The answer holds for as long as the stream's lock is held."""
    until = thinned_beyond(stream.pk, time - SEAM)
    if until:
        message = _(
            "The old frames of {stream} are thinned to their totals, "
            "so nothing before {time} can be added or changed."
        )
        raise TimeIsThinned(message.format(stream=stream, time=in_words(stream, until + SEAM)))


def check_has_all_frames(stream: Stream, since: datetime) -> None:
    """Refuse to work on each frame from that time on, if only some of them are left."""
    until = thinned_beyond(stream.pk, since)
    if until:
        message = _("The frames of {stream} before {time} are thinned. Start there, or later.")
        raise TimeIsThinned(message.format(stream=stream, time=in_words(stream, until)))


def has_lost_frames(stream_id: int, period: Period) -> bool:
    """Tell whether the period reaches into thinned time without having been kept whole."""
    start, end = period
    if thinned_beyond(stream_id, start) is None:
        return False
    covering = KeptPeriod.objects.filter(stream=stream_id, starts_at__lte=start, ends_at__gte=end)
    return not covering.exists()


def has_lost_frames_in_sql() -> Q:
    """Spell `has_lost_frames` for rows with a `stream`, a `starts_at` and an `ends_at`."""
    stream, start, end = OuterRef("stream"), OuterRef("starts_at"), OuterRef("ends_at")
    thinned = Thinning.objects.filter(stream=stream, thinned_until__gt=start)
    covering = KeptPeriod.objects.filter(stream=stream, starts_at__lte=start, ends_at__gte=end)
    return Q(Exists(thinned), ~Exists(covering))


def in_words(stream: Stream, time: datetime) -> str:
    return minute_with_zone(time.astimezone(stream.plant.zone))
