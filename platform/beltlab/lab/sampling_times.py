"""When, and from which belt, a reading's sample was taken."""

from collections.abc import Mapping
from datetime import timedelta
from functools import cached_property

from beltlab.frames.capture import ClocksChanged, in_utc
from beltlab.lab.models import Sample
from beltlab.lab.plans import NeedsAnswer
from beltlab.lab.records import Records
from beltlab.lab.statements import SamplingTime
from beltlab.lab_reader.results import Question, Reading, Unclear
from beltlab.streams.models import Stream
from estimators.errors import BadInput
from estimators.quantity import LabTest

SAME_TIME_WITHIN = timedelta(minutes=10)
"""Two records of one sampling differ by no more than this."""
CLOCK_OPTIONS = {"first": "The first time round, in summer time", "second": "The second time round"}
FOLD_BY_ANSWER = {"first": 0, "second": 1}


def is_time_of(sample: Sample, time: SamplingTime) -> bool:
    if sample.sampled_at is None:
        return False
    return abs(sample.sampled_at - time.at) <= SAME_TIME_WITHIN


class SamplingTimes:
    """Reads the times of one file, with the sender's answers about clocks and belts."""

    def __init__(self, records: Records, answers: Mapping[str, str]) -> None:
        self._records = records
        self._answers = answers

    @cached_property
    def _belts(self) -> list[Stream]:
        return [stream for stream in self._records.streams.values() if stream.is_belt]

    def read(self, reading: Reading) -> SamplingTime | None:
        """Convert the reading's time to UTC, if it has one."""
        taken = reading.taken
        if taken is None:
            return None
        key = f"clock:{reading.sample}"
        fold = FOLD_BY_ANSWER.get(self._answers.get(key, ""))
        zone = self._records.plant.zone
        try:
            at = in_utc(taken.at, zone, fold)
            until = in_utc(taken.until, zone, fold) if taken.until else None
        except ClocksChanged as error:
            text = f"The clocks went back, so the time of '{reading.sample}' came twice."
            raise NeedsAnswer(str(error), Question(key, text, CLOCK_OPTIONS)) from None
        if until and until <= at:
            raise BadInput("The weighing must end after it starts.")
        return SamplingTime(at, until, taken.within_s)

    def belt_of(self, sample: Sample, reading: Reading, time: SamplingTime) -> Stream | None:
        """Find the belt that was sampled: the reading's, the one on record, or the sender's."""
        if reading.stream:
            return self._belt_named(reading.stream, self._belts_by_kind[reading.kind])
        if sample.stream_id:
            return self._records.streams[sample.stream_id]
        if sample.has_own_frames and not time.until:
            return None
        belt = self._answered_or_only_belt(reading, time)
        if time.until and belt is None:
            raise BadInput(
                "A scale's total needs a belt that measures mass, and this plant has none."
            )
        return belt

    @cached_property
    def _belts_by_kind(self) -> dict[str, list[Stream]]:
        """Those that each kind of lab test can be of."""
        return {kind: [belt for belt in self._belts if belt.is_tested_by(kind)] for kind in LabTest}

    def _answered_or_only_belt(self, reading: Reading, time: SamplingTime) -> Stream | None:
        fitting = [
            belt
            for belt in self._belts_by_kind[reading.kind]
            if belt.retired_at is None or time.at < belt.retired_at
        ]
        if len(fitting) > 1 and self._answers.get("stream"):
            return self._belt_named(self._answers["stream"], fitting)
        if len(fitting) > 1:
            options = {belt.name: belt.name for belt in fitting}
            text = "The file does not say which belt was sampled."
            raise Unclear(Question("stream", text, options))
        return fitting[0] if fitting else None

    def _belt_named(self, name: str, to_suggest: list[Stream]) -> Stream:
        for belt in self._belts:
            if belt.name.casefold() == name.casefold():
                return belt
        choices = ", ".join(belt.name for belt in to_suggest) or "none"
        raise BadInput(f"This plant has no belt '{name}'. It has {choices}.")
