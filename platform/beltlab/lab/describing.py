"""Holding what a reading says about its sample against what is on record."""

from collections.abc import Collection
from datetime import date
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from beltlab.lab.models import Sample
from beltlab.lab.plans import Changed, NeedsAnswer
from beltlab.lab.records import Records
from beltlab.lab.sample_details import details_of
from beltlab.lab.sampling_times import SAME_TIME_WITHIN, SamplingTimes
from beltlab.lab.statements import SamplingTime, Statement
from beltlab.lab.windows import BUTTON_WITHIN_S
from beltlab.lab_reader.results import Question, Reading
from estimators.errors import BadInput

SAME_MOMENT_WITHIN_S = 1
"""Labels and exports give a time to the second."""


class Description(NamedTuple):
    statement: Statement
    corrects: bool = False
    """Whether it overrules another time or belt, which needs a reason."""


class Describer:
    """Turns the readings of one file or form into statements about their samples."""

    def __init__(
        self, records: Records, times: SamplingTimes, sample_ids: Collection[int], is_typed: bool
    ) -> None:
        self._records = records
        self._times = times
        self._sample_ids = sample_ids
        self._is_typed = is_typed

    def describe(
        self,
        sample: Sample,
        reading: Reading,
        time: SamplingTime | None,
        is_known: bool,
        changed: str,
    ) -> Description:
        """Raises `NeedsAnswer` if the reading contradicts the record, and is no correction.

        `is_known` says that the reading's value is on record already.
        """
        may_correct = changed == Changed.CORRECTION
        purpose = self._purpose(sample, reading, is_repeated=is_known and not may_correct)
        if time is None and reading.stream and self._is_typed:
            time = _time_for_a_belt(sample)
        if time is None:
            return Description(Statement(day=reading.sampled_on, purpose=purpose))

        belt = self._times.belt_of(sample, reading, time)
        belt_id = belt.pk if belt else None
        said = Statement(day=self._day_of(time), time=time, belt_id=belt_id, purpose=purpose)
        on_record = details_of(sample)
        if on_record.time is None:
            return Description(replace(said, prevails=True))

        within_s = self._tolerance_s(time, on_record.time, is_mended=is_known or may_correct)
        is_same_belt = on_record.belt_id in (None, belt_id)
        if is_same_belt and _agree(time, on_record.time, within_s):
            return Description(_in_agreement(said, time, on_record.time))
        if may_correct:
            return Description(replace(said, prevails=True), corrects=True)
        # A log that still lists a time that was since corrected does not bring it back.
        if any(_says_again(said, earlier, reading) for earlier in self._said_before(sample)):
            return Description(said)
        raise self._contradiction(sample, on_record.time, is_known)

    def _purpose(self, sample: Sample, reading: Reading, is_repeated: bool) -> str:
        if not reading.check_standard:
            return ""
        standard = Sample.Purpose.CHECK_STANDARD.value
        # Nor does a log bring back a purpose that someone has since changed.
        if not is_repeated or sample.purpose == standard:
            return standard
        purposes_before = [earlier.purpose for earlier in self._said_before(sample)]
        return "" if standard in purposes_before else standard

    def _tolerance_s(self, time: SamplingTime, on_record: SamplingTime, is_mended: bool) -> float:
        """Say by how much two records of one time may differ, before someone has to choose.

        A lab notes the time by its own clock. But a time that is typed or mended is meant.
        """
        is_by_button = on_record.within_s == BUTTON_WITHIN_S
        if self._is_typed or (is_mended and not is_by_button):
            return max(time.within_s, on_record.within_s, SAME_MOMENT_WITHIN_S)
        return SAME_TIME_WITHIN.total_seconds() + SAME_MOMENT_WITHIN_S

    def _said_before(self, sample: Sample) -> list[Statement]:
        """List what a file may merely be repeating. Whatever is typed is meant to be new."""
        if self._is_typed:
            return []
        return self._standing.get(sample.pk, [])

    @cached_property
    def _standing(self) -> dict[int, list[Statement]]:
        return self._records.statements_about(self._sample_ids)

    def _day_of(self, time: SamplingTime) -> date:
        return time.at.astimezone(self._records.plant.zone).date()

    def _contradiction(self, sample: Sample, time: SamplingTime, is_known: bool) -> NeedsAnswer:
        zone = self._records.plant.zone
        text = f"'{sample}' is on record as taken at {time.at.astimezone(zone):%H:%M:%S}"
        if time.until:
            text += f" to {time.until.astimezone(zone):%H:%M:%S}"
        if sample.stream:
            text += f" from {sample.stream.name}"
        options = {Changed.CORRECTION.value: "A correction: replace that time and belt"}
        if is_known or self._is_typed:
            options[Changed.NEW.value] = Changed.NEW.label
        text += ". Check the time and the belt, or say what this is."
        return NeedsAnswer(text, Question(f"changed:{sample.code}", text, options))


def _time_for_a_belt(sample: Sample) -> SamplingTime | None:
    """Give the time that goes with a belt that was typed without one."""
    time = details_of(sample).time
    if time is None and not sample.has_own_frames:
        raise BadInput("A belt needs the time of sampling. Give that too, or choose no belt.")
    return time


def _says_again(said: Statement, earlier: Statement, reading: Reading) -> bool:
    if said.time is None or earlier.time is None:
        return False
    if reading.stream and said.belt_id != earlier.belt_id:
        return False
    return _agree(said.time, earlier.time, SAME_MOMENT_WITHIN_S)


def _agree(time: SamplingTime, on_record: SamplingTime, within_s: float) -> bool:
    apart = abs(time.at - on_record.at)
    if time.until:
        if on_record.until is None:
            return False
        apart = max(apart, abs(time.until - on_record.until))
    return apart.total_seconds() < within_s


def _in_agreement(said: Statement, time: SamplingTime, on_record: SamplingTime) -> Statement:
    """Let the statement prevail if it confirms the time on record, or is more exact."""
    if on_record.until and not time.until:
        return said
    if _agree(time, on_record, SAME_MOMENT_WITHIN_S) and time.within_s <= on_record.within_s:
        # The record's exactness stays: an export writes seconds also where none were known.
        return replace(said, time=on_record, prevails=True)
    return replace(said, prevails=time.within_s < on_record.within_s)
