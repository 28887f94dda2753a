"""What a belt scale reads while the camera sees an empty belt run. It should be nothing."""

from datetime import datetime, timedelta

from beltlab.quality.models import ScaleZero
from beltlab.streams.models import Stream

MOST_OFF_ZERO = 0.05
"""As a share of the load that is to teach."""
CASTS_DOUBT_BACK = timedelta(days=1)


def note_zero(stream: Stream, minute: datetime, kg_per_s: float) -> None:
    """Keep the reading that is furthest from zero in each hour."""
    hour = minute.replace(minute=0)
    zero, _is_new = ScaleZero.objects.get_or_create(
        stream=stream, hour=hour, defaults={"seen_at": minute, "kg_per_s": kg_per_s}
    )
    if abs(kg_per_s) > abs(zero.kg_per_s):
        zero.seen_at = minute
        zero.kg_per_s = kg_per_s
        zero.save()


def is_off_zero(stream: Stream, time: datetime, load_kg_per_s: float) -> bool:
    """Go by the empty belt on both sides of that time, since the fault began between the two."""
    zeros = ScaleZero.objects.filter(stream=stream).order_by("hour")
    before = zeros.filter(seen_at__lte=time).last()
    after = zeros.filter(seen_at__gt=time, seen_at__lte=time + CASTS_DOUBT_BACK).first()
    allowed = MOST_OFF_ZERO * load_kg_per_s
    return any(abs(zero.kg_per_s) > allowed for zero in (before, after) if zero)
