"""Frames with made-up estimates of mass, and what their roll-ups must come to."""

from datetime import UTC, datetime, timedelta

import pytest

from beltlab.estimates import totals
from beltlab.estimates.models import Estimate, Span
from beltlab.estimates.rollups import mark_stale
from beltlab.frames.intake import new_frame
from estimators.belt.travel import BeltFrame, travel_of
from estimators.values.answers import AmountAnswer, Refused

SUNDAY_MIDNIGHT = datetime(2026, 3, 29, 22, tzinfo=UTC)
"""In Berlin, at the end of the week in which the clocks went forward."""
ALL_TIME = (SUNDAY_MIDNIGHT - timedelta(days=9), SUNDAY_MIDNIGHT + timedelta(days=9))
SPEED_M_S = 2.0
LENGTH_M = 0.5


def at_second(second):
    return SUNDAY_MIDNIGHT + timedelta(seconds=second)


def weigh(stream, moment, mass_g):
    """Add a frame, as a model would have estimated it. A mass of None is a refusal."""
    frame = new_frame(
        stream, moment, sha256=f"{moment} {mass_g}", size_bytes=1, name="", belt_speed_m_s=SPEED_M_S
    )
    frame.save()
    if mass_g is None:
        answer = Refused(reason="too dark")
    else:
        answer = AmountAnswer(
            value=mass_g, unit="g", interval=(0, 2 * mass_g), length_mm=1000 * LENGTH_M
        )
    Estimate.of(frame, "mass", None, stream.current_setup, answer, of_record=True).save()
    mark_stale(stream, [moment])


class WeighedBelt:
    """Adds frames to a stream, and works out their totals without any roll-up."""

    def __init__(self, stream):
        self.stream = stream
        self._frames = []

    def weigh(self, second, mass_g):
        weigh(self.stream, at_second(second), mass_g)
        self._frames.append((second, mass_g))

    def assert_summary_is_right(self, summary, starts_at, ends_at):
        frames = sum(starts_at <= at_second(second) < ends_at for second, _ in self._frames)
        tonnes = summary.flow.tonnes if summary.flow else 0
        assert summary.frames == frames
        assert tonnes == pytest.approx(self._tonnes_between(starts_at, ends_at))

    def assert_rollups_are_right(self):
        for rollup in self.stream.rollups.all():
            ends_at = rollup.ends_at or ALL_TIME[1]
            self.assert_summary_is_right(rollup.summary, rollup.starts_at, ends_at)
        for span in (Span.MINUTE, Span.HOUR, Span.DAY, Span.WEEK):
            rollups = totals.series(self.stream, "mass", span, ALL_TIME)
            assert sum(rollup.summary.frames for rollup in rollups) == len(self._frames)
        assert not self.stream.stale_minutes.exists()

    def _tonnes_between(self, starts_at, ends_at):
        frames = sorted(self._frames, key=lambda frame: frame[0])
        travels = travel_of([BeltFrame(time_s=second) for second, _ in frames])
        total_g = 0
        for (second, mass_g), travel in zip(frames, travels, strict=True):
            if mass_g and starts_at <= at_second(second) < ends_at:
                total_g += mass_g * travel.running_s * SPEED_M_S / LENGTH_M
        return total_g / 1e6
