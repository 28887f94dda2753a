"""Deciding, before anything is written, which sample each reading is of and what it changes.

The difficulty is that labs use their codes again, send growing files, and repeat or correct tests
without saying so. Whatever is in doubt becomes a problem, with a question where one would help.
"""

from collections import defaultdict
from collections.abc import Mapping
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from django.utils import timezone

from beltlab.accounts.models import Plant
from beltlab.lab.matching import samples_by_code
from beltlab.lab.models import LabResult, Sample
from beltlab.lab.overlaps import overlapping_weighings
from beltlab.lab.plans import Changed, NeedsAnswer, Plan, Step, StepOutcome
from beltlab.lab.result_values import has_same_values
from beltlab.lab.sampling_times import SamplingTime, SamplingTimes
from beltlab.lab.stored_results import StoredResults
from beltlab.lab_reader.asking import rows_to_leave_out
from beltlab.lab_reader.results import Problem, Question, Reading, Unclear
from estimators.errors import BadInput

LONGEST_TURNAROUND = timedelta(days=45)
"""A sample that has waited longer for its result may have lost its code to a new one."""
LONGEST_PROBLEM = 300
LONGEST_QUESTION = 600
"""In characters. A curve in words can be very long."""


def plan_for(
    plant: Plant, readings: list[Reading], answers: Mapping[str, str], is_typed: bool = False
) -> Plan:
    """Plan a step for each reading, or note its problem. The caller holds the plant's lock.

    A file often lists old results again. A result that `is_typed` is meant to be new, so as a
    repeat test it may have the very value that its sample has already.
    """
    times = SamplingTimes(plant, answers)
    planner = _Planner(plant, readings, answers, times, is_typed)
    left_out = rows_to_leave_out(answers)
    plan = Plan()
    for reading in readings:
        try:
            plan.steps.append(planner.step_for(reading))
        except Unclear:
            raise  # It concerns the whole file.
        except BadInput as error:
            problem = Problem(reading.row, "sample", str(error))
            question = error.question if isinstance(error, NeedsAnswer) else None
            # "all" does not pass over what an answer would settle.
            if str(reading.row) in left_out or ("all" in left_out and question is None):
                plan.left_out.append(problem)
                continue
            plan.problems.append(problem)
            if question:
                plan.questions.append(question)
    plan.problems += overlapping_weighings(times.belts, plan.changes)
    return plan


class _KnownResult(NamedTuple):
    sample: Sample
    result: LabResult


class _Planner:
    """Plans one file's readings in turn, and remembers what the earlier ones have claimed."""

    def __init__(
        self,
        plant: Plant,
        readings: list[Reading],
        answers: Mapping[str, str],
        times: SamplingTimes,
        is_typed: bool,
    ) -> None:
        self._plant = plant
        self._answers = answers
        self._times = times
        self._is_typed = is_typed
        self._now = timezone.now()
        self._samples_by_code = samples_by_code(plant, {reading.sample for reading in readings})
        sample_ids: list[int] = []
        for namesakes in self._samples_by_code.values():
            sample_ids += [sample.pk for sample in namesakes]
        self._stored = StoredResults(sample_ids)
        # The stored results that a reading has repeated or replaced.
        self._claimed_result_ids: set[int] = set()
        self._planned_tests: dict[tuple[int, str], set[str]] = defaultdict(set)

    def step_for(self, reading: Reading) -> Step:
        """Plan the next reading. Raises `BadInput` if it has a problem."""
        changed = self._answers.get(f"changed:{reading.sample}")
        if not changed:
            changed = self._answers.get("changed:*", "")
        taken = self._times.read(reading)
        candidates = self._candidates(reading, taken)
        untested = [sample for sample in candidates if self._is_untested(sample, reading.kind)]

        known = self._known_result(reading, candidates, changed)
        if known:
            # A sample that still waits may by chance have the same value as an older namesake.
            if untested and known.sample not in untested and changed != Changed.NEW:
                raise _ambiguous_code(reading)
            self._claimed_result_ids.add(known.result.pk)
            step = Step(reading, known.sample, StepOutcome.KNOWN)
        else:
            step = self._step_for_new_value(reading, taken, candidates, untested, changed)
            self._describe(step.sample, reading, taken, changed)
        self._tests_in_file(step.sample, reading.kind).add(reading.test)
        return step

    def _step_for_new_value(
        self,
        reading: Reading,
        taken: SamplingTime | None,
        candidates: list[Sample],
        untested: list[Sample],
        changed: str,
    ) -> Step:
        """Plan a value that is not on record. `changed` is one of `Changed`, or empty."""
        likeliest = untested or candidates
        sample = likeliest[0]
        current = self._stored.current(sample, reading.kind)
        earlier = [result for result in current if result.pk not in self._claimed_result_ids]
        tests_in_file = self._tests_in_file(sample, reading.kind)
        has_other_value = bool(earlier) or reading.test in tests_in_file
        is_dated = bool(reading.sampled_on or taken)
        is_forgotten = not is_dated and self._now - sample.created_at > LONGEST_TURNAROUND

        if changed == Changed.NEW and (has_other_value or is_forgotten):
            return Step(reading, self._new_sample(reading, taken), StepOutcome.NEW)
        if len(likeliest) > 1 and (untested or changed):
            raise _ambiguous_code(reading)
        if is_forgotten and untested:
            raise _forgotten_code(sample)
        if has_other_value and not changed:
            raise _changed_value(reading, earlier)
        if earlier and changed == Changed.CORRECTION:
            if len(earlier) > 1:
                raise BadInput(
                    f"'{reading.sample}' has several tests. Correct the right one on its page."
                )
            self._claimed_result_ids.add(earlier[0].pk)
            return Step(reading, sample, StepOutcome.CORRECTION, replaces=earlier[0])
        if earlier or tests_in_file:
            return Step(reading, sample, StepOutcome.REPEAT)
        return Step(reading, sample, StepOutcome.FIRST)

    def _tests_in_file(self, sample: Sample, kind: str) -> set[str]:
        """Give the `Reading.test` of each step so far for that sample, as a set to add to."""
        return self._planned_tests[id(sample), kind]  # By identity, since it may be unsaved.

    def _is_untested(self, sample: Sample, kind: str) -> bool:
        return not self._stored.current(sample, kind) and not self._tests_in_file(sample, kind)

    def _known_result(
        self, reading: Reading, candidates: list[Sample], changed: str
    ) -> _KnownResult | None:
        """Find the stored result that the reading only says again."""
        if self._is_typed and changed:
            return None
        for sample in candidates:
            results = self._stored.current(sample, reading.kind)
            if changed != Changed.CORRECTION and not self._is_typed:
                # A log that still lists a value that was since corrected does not bring it back.
                results += self._stored.imported(sample, reading.kind)
            for result in results:
                # Two numbered tests with one value are two results.
                is_other_test = reading.test and result.pk in self._claimed_result_ids
                if not is_other_test and has_same_values(result, reading):
                    return _KnownResult(sample, result)
        return None

    def _candidates(self, reading: Reading, taken: SamplingTime | None) -> list[Sample]:
        """List the samples that the reading may be about; a new one, if there is none."""
        namesakes = self._samples_by_code[reading.sample]
        day = self._day_of(reading, taken)
        if day is None:
            return list(namesakes) or [self._new_sample(reading, taken)]

        of_that_day = [sample for sample in namesakes if sample.sampled_on == day]
        if taken:
            of_that_time = [sample for sample in of_that_day if taken.is_that_of(sample)]
            if of_that_time:
                return of_that_time
        if of_that_day:
            return of_that_day

        saved = [sample for sample in namesakes if sample.pk]
        overnight = [sample for sample in saved if self._ran_into(sample, day)]
        if overnight:
            return overnight
        undated = [sample for sample in saved if sample.sampled_on is None]
        return undated or [self._new_sample(reading, taken)]

    def _ran_into(self, sample: Sample, day: date) -> bool:
        """Tell whether the sample ran over midnight into that day. It bears its first date."""
        if sample.sampled_on != day - timedelta(days=1):
            return False
        midnight = datetime.combine(day, time(), self._plant.zone)
        return sample.links.filter(frame__captured_at__gte=midnight).exists()

    def _day_of(self, reading: Reading, taken: SamplingTime | None) -> date | None:
        if taken:
            return taken.at.astimezone(self._plant.zone).date()
        return reading.sampled_on

    def _new_sample(self, reading: Reading, taken: SamplingTime | None) -> Sample:
        """Make an unsaved sample, which later readings of the file can find."""
        sample = Sample(
            plant=self._plant,
            code=reading.sample,
            sampled_on=self._day_of(reading, taken),
            created_at=self._now,
        )
        self._samples_by_code[reading.sample].append(sample)
        return sample

    def _describe(
        self, sample: Sample, reading: Reading, taken: SamplingTime | None, changed: str
    ) -> None:
        """Give the sample, in memory, what the reading says about it."""
        if sample.sampled_on is None:
            sample.sampled_on = reading.sampled_on
        if reading.check_standard:
            sample.purpose = Sample.Purpose.CHECK_STANDARD
        if taken is None or sample.by_hand:
            return
        # A time that came only with an import that was undone no longer counts.
        has_time = sample.sampled_at and not self._stored.are_all_withdrawn(sample)
        if has_time and changed != Changed.CORRECTION:
            self._times.check(sample, taken)
            if sample.time_within_s <= taken.within_s:
                return  # The time on record is at least as exact.
        self._times.apply(sample, reading, taken)


def _ambiguous_code(reading: Reading) -> BadInput:
    return BadInput(
        f"The code '{reading.sample}' was used on several days. Add a column sampled_on."
    )


def _forgotten_code(sample: Sample) -> NeedsAnswer:
    day = sample.sampled_on or sample.created_at.date()
    text = f"The code '{sample.code}' was last used on {day}."
    question = Question(f"changed:{sample.code}", text, {Changed.NEW.value: Changed.NEW.label})
    message = f"{text} Add a column sampled_on, or say that it is a new sample."
    return NeedsAnswer(message, question)


def _changed_value(reading: Reading, earlier: list[LabResult]) -> NeedsAnswer:
    other_value = str(earlier[-1]) if earlier else "a result in this file"
    text = f"'{reading.sample}' already has {other_value}."[:LONGEST_PROBLEM]
    asked = f"{text} What is {reading}?"[:LONGEST_QUESTION]
    question = Question(f"changed:{reading.sample}", asked, dict(Changed.choices))
    message = f"{text} Say whether this is a new sample, a repeat test or a correction."
    return NeedsAnswer(message, question)
