"""When, and from which belt, a reading's sample was taken."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from functools import cached_property
from typing import NamedTuple

from beltlab.accounts.models import Plant
from beltlab.frames.capture import ClocksChanged, in_utc
from beltlab.lab.models import Sample
from beltlab.lab.plans import NeedsAnswer
from beltlab.lab.windows import place_window
from beltlab.lab_reader.results import Question, Reading, Unclear
from beltlab.streams.models import Stream
from estimators.errors import BadInput

SAME_TIME_WITHIN = timedelta(minutes=10)
"""Two records of one sampling differ by no more than this."""
CLOCK_OPTIONS = {"first": "The first time round, in summer time", "second": "The second time round"}
FOLD_BY_ANSWER = {"first": 0, "second": 1}


class SamplingTime(NamedTuple):
    """When material reached the sampling point, in UTC."""

    at: datetime
    until: datetime | None
    """The end of a weighing. A belt cut has none."""
    within_s: float
    """How exactly it was written down."""

    def is_that_of(self, sample: Sample) -> bool:
        if sample.sampled_at is None:
            return False
        return abs(sample.sampled_at - self.at) <= SAME_TIME_WITHIN


class SamplingTimes:
    """Reads the times of one file, with the sender's answers about clocks and belts."""

    def __init__(self, plant: Plant, answers: Mapping[str, str]) -> None:
        self._plant = plant
        self._answers = answers

    @cached_property
    def belts(self) -> list[Stream]:
        return [stream for stream in self._plant.streams.all() if stream.is_belt]

    def read(self, reading: Reading) -> SamplingTime | None:
        """Convert the reading's time to UTC, if it has one."""
        taken = reading.taken
        if taken is None:
            return None
        key = f"clock:{reading.sample}"
        fold = FOLD_BY_ANSWER.get(self._answers.get(key, ""))
        zone = self._plant.zone
        try:
            at = in_utc(taken.at, zone, fold)
            until = in_utc(taken.until, zone, fold) if taken.until else None
        except ClocksChanged as error:
            text = f"The clocks went back, so the time of '{reading.sample}' came twice."
            raise NeedsAnswer(str(error), Question(key, text, CLOCK_OPTIONS)) from None
        if until and until <= at:
            raise BadInput("The weighing must end after it starts.")
        return SamplingTime(at, until, taken.within_s)

    def check(self, sample: Sample, time: SamplingTime) -> None:
        """Raise `BadInput` if the time contradicts the one that the sample has on record."""
        if sample.sampled_at and not time.is_that_of(sample):
            on_record = sample.sampled_at.astimezone(self._plant.zone)
            raise BadInput(
                f"'{sample}' is on record as taken at {on_record:%H:%M}. Check the time."
            )

    def apply(self, sample: Sample, reading: Reading, time: SamplingTime) -> None:
        """Give the sample, in memory, that time and the window on its belt that follows from it."""
        belt = self._belt_of(reading)
        if time.until and belt is None:
            raise BadInput(
                "A scale's total needs a belt that measures mass, and this plant has none."
            )
        sample.sampled_at = time.at
        sample.sampled_until = time.until
        sample.time_within_s = time.within_s
        if sample.sampled_on is None:
            sample.sampled_on = time.at.astimezone(self._plant.zone).date()

        # A code says more than a clock does, except about a weighing.
        has_frames_by_code = sample.starts_at is not None and sample.ends_at is None
        if belt and (time.until or not has_frames_by_code):
            place_window(sample, belt)

    def _belt_of(self, reading: Reading) -> Stream | None:
        """Find the belt that was sampled: the one that is named, or the only one that fits."""
        fitting = [belt for belt in self.belts if belt.is_tested_by(reading.kind)]
        name = reading.stream
        if not name and len(fitting) > 1:
            name = self._answers.get("stream", "")
        if name:
            return self._belt_named(name, fitting)
        if len(fitting) > 1:
            options = {belt.name: belt.name for belt in fitting}
            text = "The file does not say which belt was sampled."
            raise Unclear(Question("stream", text, options))
        return fitting[0] if fitting else None

    def _belt_named(self, name: str, to_suggest: list[Stream]) -> Stream:
        for belt in self.belts:
            if belt.name.casefold() == name.casefold():
                return belt
        choices = ", ".join(belt.name for belt in to_suggest) or "none"
        raise BadInput(f"This plant has no belt '{name}'. It has {choices}.")
