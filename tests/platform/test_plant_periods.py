from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from hypothesis import given
from hypothesis import strategies as st

from beltlab.streams import periods


@given(
    st.sampled_from(["Europe/Berlin", "Asia/Kathmandu", "Australia/Lord_Howe", "America/Santiago"]),
    st.sampled_from(["2026-03-29", "2026-10-25", "2026-04-04", "2026-10-03", "2026-09-06"]),
    st.integers(0, 24 * 12),
)
def test_hours_tile_the_days_through_clock_changes(name, day, step):
    zone = ZoneInfo(name)
    moment = datetime.fromisoformat(f"{day}T00:00Z") + timedelta(minutes=5 * step)
    start, end = periods.hour_of(moment, zone)
    day_start, day_end = periods.day_of(moment, zone)

    assert start <= moment < end
    assert day_start <= start
    assert end <= day_end
    assert periods.hour_of(start, zone) == (start, end)
    assert periods.hour_of(end - timedelta(seconds=1), zone) == (start, end)
