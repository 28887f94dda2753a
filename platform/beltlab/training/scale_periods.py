"""What the belt scale and the camera together say of one minute of a mass stream."""

from datetime import datetime, timedelta
from functools import cached_property
from statistics import fmean

from beltlab.estimates.belt_readings import signals_of
from beltlab.estimates.frame_weights import counted_frames
from beltlab.estimates.measuring import measure_detail
from beltlab.estimates.stored_features import StoredFeatures
from beltlab.estimates.summaries import PeriodSummary
from beltlab.frames.models import Frame
from beltlab.lab.models import Sample
from beltlab.lab.pairs import Pair
from beltlab.lab.windows import frames_in_window
from beltlab.streams.models import Stream
from beltlab.streams.periods import MINUTE
from estimators.belt.scale_checks import LEAST_COVERED, steady_mass_kg
from estimators.belt.signals import BeltSignals, Stretch
from estimators.errors import Refusal
from estimators.mass.familiarity import cover
from estimators.mass.features import MassFeatures
from estimators.mass.quantity import MASS

LEAST_FRAMES = 6
MOST_FRAMES = 120
SHORTEST_WINDOW_S = 15.0
"""A quick camera's sample is only the start of its minute, so that training stays light."""
EMPTY_COVER = 0.005
"""The share of the region that marks and crumbs may cover on an empty belt."""
LOOKED_AT_FRAMES = 12
"""So many, spread over the window, say whether the belt is empty."""


def is_worth_a_look(minute: PeriodSummary) -> bool:
    """Tell from its roll-up whether the belt ran under a camera and over a scale, undisputed."""
    if minute.scale is None or minute.scale.seconds < LEAST_COVERED * 60:
        return False
    return minute.frames >= LEAST_FRAMES and not minute.stopped_s and not minute.disputed_s


class ScalePeriod:
    """A window that could become a sample. It reads frames only when it is asked about them."""

    def __init__(self, stream: Stream, starts_at: datetime, frames_a_minute: int = 1) -> None:
        self.seconds = min(max(round(60 * MOST_FRAMES / frames_a_minute), SHORTEST_WINDOW_S), 60)
        self.stream = stream
        self.starts_at = starts_at
        self.ends_at = starts_at + timedelta(seconds=self.seconds)

    @cached_property
    def _signals(self) -> BeltSignals:
        around = (self.starts_at - MINUTE, self.ends_at + MINUTE)
        return signals_of(self.stream, around, self.starts_at)

    @cached_property
    def mass_kg(self) -> float:
        return self._signals.mass_kg.during(Stretch(0, self.seconds)).amount

    @property
    def kg_per_s(self) -> float:
        return self.mass_kg / self.seconds

    @cached_property
    def is_steady(self) -> bool:
        return steady_mass_kg(self._signals.mass_kg, Stretch(0, self.seconds)) is not None

    @cached_property
    def is_empty(self) -> bool | None:
        """Whether the camera sees no load, without any model. None if it cannot tell."""
        frames = self._frames[:: max(len(self._frames) // LOOKED_AT_FRAMES, 1)]
        if len(frames) < LEAST_FRAMES:
            return None
        stored = StoredFeatures(frames)
        measure_detail(frames, stored)
        rows = stored.of_all(frames, MASS.name, None)
        if rows is None or any(row.refusal or row.is_only_sketch for row in rows):
            return None
        return fmean(cover(row.load_as(MassFeatures)) for row in rows) < EMPTY_COVER

    def is_fully_seen(self) -> bool:
        """Tell whether usable frames stand for all the belt that passed, as a weighing needs."""
        rows = StoredFeatures(self._frames).of_all(self._frames, MASS.name, None)
        if not rows or any(row.refusal for row in rows):
            return False
        try:
            counted_frames(Pair(self._sample, self.stream, MASS.name, self._frames, []), rows)
        except Refusal:
            return False
        return True

    @cached_property
    def _sample(self) -> Sample:
        return Sample(stream=self.stream, starts_at=self.starts_at, ends_at=self.ends_at)

    @cached_property
    def _frames(self) -> list[Frame]:
        frames = frames_in_window(self._sample)
        for frame in frames:
            frame.stream = self.stream  # One object, so that its set-ups are read once.
        return frames
