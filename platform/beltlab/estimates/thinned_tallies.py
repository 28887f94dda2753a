"""The tallies of thinned time, which are read as they were stored and never from frames."""

from collections.abc import Iterator
from datetime import datetime

from django.utils.translation import gettext as _

from beltlab.estimates.columns import unpack_tally
from beltlab.estimates.models import Span
from beltlab.estimates.tallies import Tally
from beltlab.streams.models import Stream
from beltlab.streams.periods import MINUTE, Period, start_of_minute
from beltlab.streams.thinned import TimeIsThinned, in_words


def thinned_tallies(
    stream: Stream, quantity: str, period: Period
) -> Iterator[tuple[datetime, Tally]]:
    """Give each minute's time and tally. Raises `TimeIsThinned` for a cut that was not kept."""
    start, end = period
    minutes = stream.rollups.filter(
        quantity=quantity,
        span=Span.MINUTE,
        starts_at__gte=start_of_minute(start),
        starts_at__lt=end,
    )
    for minute, packed in minutes.order_by("starts_at").values_list("starts_at", "tally"):
        if start <= minute and minute + MINUTE <= end:
            yield minute, unpack_tally(packed)
        else:
            yield from _parts(stream, quantity, (max(start, minute), min(end, minute + MINUTE)))


def _parts(stream: Stream, quantity: str, period: Period) -> list[tuple[datetime, Tally]]:
    """Put a stretch within one minute together from the parts that batches have cut it into."""
    start, end = period
    inside = stream.minute_parts.filter(
        quantity=quantity, starts_at__range=period, ends_at__lte=end
    )
    parts = list(inside.order_by("starts_at"))
    if not parts or (parts[0].starts_at, parts[-1].ends_at) != period:
        message = _(
            "The frames of {stream} are thinned to whole minutes at {time}. "
            "Let the period start and end on a whole minute."
        )
        raise TimeIsThinned(message.format(stream=stream, time=in_words(stream, start)))
    return [(part.starts_at, unpack_tally(part.tally)) for part in parts]
