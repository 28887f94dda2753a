"""Deciding, before anything is written, which sample each reading is of and what it changes.

The difficulty is that labs use their codes again, send growing files, and repeat or correct tests
without saying so. Whatever is in doubt becomes a problem, with a question where one would help.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from django.utils import timezone

from beltlab.lab.describing import Describer
from beltlab.lab.models import LabResult, Sample
from beltlab.lab.overlaps import overlapping_weighings
from beltlab.lab.plans import Changed, NeedsAnswer, Plan, Step, StepOutcome
from beltlab.lab.records import Records
from beltlab.lab.result_values import has_same_values
from beltlab.lab.sample_details import change_in_words, details_of, set_details
from beltlab.lab.sampling_times import SamplingTimes, is_time_of
from beltlab.lab.statements import SamplingTime
from beltlab.lab_reader.answers import rows_to_leave_out
from beltlab.lab_reader.results import Problem, Question, Reading, Unclear
from estimators.errors import BadInput

LONGEST_TURNAROUND = timedelta(days=45)
"""A sample that has waited longer for its result may have lost its code to a new one."""
LONGEST_PROBLEM = 300
LONGEST_QUESTION = 600
"""In characters. A curve in words can be very long."""


def plan_for(
    records: Records, readings: list[Reading], answers: Mapping[str, str], is_typed: bool = False
) -> Plan:
    """Plan a step for each reading, or note its problem.

    A file often lists old results again. A result that `is_typed` is meant to be new, so it is
    asked about even if its sample has that very value already.
    """
    times = SamplingTimes(records, answers)
    left_out = rows_to_leave_out(dict(answers))
    overlaps_left_out: list[Problem] = []
    # Overlaps show only in the whole plan, which is then made again without those left out.
    while True:
        planner = _Planner(records, readings, answers, times, is_typed)
        plan = _plan_each(planner, readings, left_out)
        overlaps = overlapping_weighings(records, plan.news)
        passed_over = [each for each in overlaps if left_out & {"all", str(each.row)}]
        if not passed_over:
            plan.problems += overlaps
            plan.left_out += overlaps_left_out
            return plan
        overlaps_left_out += passed_over
        rows = {problem.row for problem in passed_over}
        readings = [reading for reading in readings if reading.row not in rows]


def which_sample_key(code: str) -> str:
    """Name the answer that tells namesakes apart: a sample's id, or `Changed.NEW`."""
    return f"which:{code}"


def _plan_each(planner: "_Planner", readings: list[Reading], left_out: set[str]) -> Plan:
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
    return plan


class _KnownResult(NamedTuple):
    sample: Sample
    result: LabResult


class _Planner:
    """Plans one file's readings in turn, and remembers what the earlier ones have claimed."""

    def __init__(
        self,
        records: Records,
        readings: list[Reading],
        answers: Mapping[str, str],
        times: SamplingTimes,
        is_typed: bool,
    ) -> None:
        self._records = records
        self._plant = records.plant
        self._answers = answers
        self._times = times
        self._is_typed = is_typed
        self._now = timezone.now()
        self._samples_by_code = records.samples_by_code({reading.sample for reading in readings})
        sample_ids: list[int] = []
        for namesakes in self._samples_by_code.values():
            sample_ids += [sample.pk for sample in namesakes]
        self._stored = records.results_of(sample_ids)
        self._describer = Describer(records, times, sample_ids, is_typed)
        self._emptied_by_code = self._set_aside_emptied_samples()
        # The stored results that a reading has repeated or replaced.
        self._claimed_result_ids: set[int] = set()
        self._planned_tests: dict[tuple[int, str], set[str]] = defaultdict(set)

    def _set_aside_emptied_samples(self) -> dict[str, list[Sample]]:
        """Take out those of which an undo has left nothing. They serve as new samples."""
        emptied_by_code = defaultdict(list)
        for code, namesakes in self._samples_by_code.items():
            if which_sample_key(code) in self._answers:
                continue  # The sender may have picked one of them.
            for sample in list(namesakes):
                is_blank = not (sample.is_placed or sample.sampled_on)
                if is_blank and self._stored.are_all_undone(sample):
                    namesakes.remove(sample)
                    emptied_by_code[code].append(sample)
        return emptied_by_code

    def step_for(self, reading: Reading) -> Step:
        """Plan the next reading. Raises `BadInput` if it has a problem."""
        changed = self._answers.get(f"changed:{reading.sample}")
        if not changed:
            changed = self._answers.get("changed:*", "")
        taken = self._times.read(reading)
        step = self._step_for_value(reading, taken, changed)
        try:
            step = self._with_statement(step, taken, changed)
        except NeedsAnswer:
            if changed != Changed.NEW:
                raise
            new = Step(reading, self._new_sample(reading, taken), StepOutcome.NEW)
            step = self._with_statement(new, taken, changed)

        claimed = step.known or step.replaces
        if claimed:
            self._claimed_result_ids.add(claimed.pk)
        self._tests_in_file(step.sample, reading.kind).add(reading.test)
        return step

    def _step_for_value(self, reading: Reading, taken: SamplingTime | None, changed: str) -> Step:
        if self._answers.get(which_sample_key(reading.sample)) == Changed.NEW:
            return Step(reading, self._new_sample(reading, taken), StepOutcome.NEW)
        candidates = self._chosen(reading) or self._candidates(reading, taken)
        untested = [sample for sample in candidates if self._is_untested(sample, reading.kind)]
        known = self._known_result(reading, candidates, changed)
        if known is None:
            return self._step_for_new_value(reading, taken, candidates, untested, changed)

        # A sample that still waits may by chance have the same value as one of another day.
        is_of_that_day = known.sample.sampled_on == self._day_of(reading, taken)
        another_waits = bool(untested) and known.sample not in untested
        if another_waits and not is_of_that_day and changed != Changed.NEW:
            raise _ambiguous_code(reading)
        return Step(reading, known.sample, StepOutcome.KNOWN, known=known.result)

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
        is_dated = bool(reading.sampled_on or taken or self._chosen(reading))
        is_forgotten = not is_dated and self._now - sample.created_at > LONGEST_TURNAROUND

        if changed == Changed.NEW and (has_other_value or is_forgotten):
            return Step(reading, self._new_sample(reading, taken), StepOutcome.NEW)
        is_ambiguous = len(likeliest) > 1 and bool(untested or changed or self._is_typed)
        if self._is_typed and (is_ambiguous or (is_forgotten and untested)):
            raise self._which_sample(reading, candidates)
        if is_ambiguous:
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
        if self._is_typed:
            return None
        # An export leaves the day empty only for a sample that has none.
        undated_first = sorted(candidates, key=lambda sample: sample.sampled_on is not None)
        for sample in undated_first:
            results = self._stored.current(sample, reading.kind)
            if changed != Changed.CORRECTION:
                # A log that still lists a value that was since corrected does not bring it back.
                results += self._stored.imported(sample, reading.kind)
            for result in results:
                # Two numbered tests with one value are two results.
                is_other_test = reading.test and result.pk in self._claimed_result_ids
                if not is_other_test and has_same_values(result, reading):
                    return _KnownResult(sample, result)
        return None

    def _chosen(self, reading: Reading) -> list[Sample]:
        """List the sample that the sender has picked among the namesakes, if any."""
        answer = self._answers.get(which_sample_key(reading.sample))
        if not answer:
            return []
        namesakes = self._samples_by_code[reading.sample]
        return [sample for sample in namesakes if str(sample.pk) == answer]

    def _candidates(self, reading: Reading, taken: SamplingTime | None) -> list[Sample]:
        """List the samples that the reading may be about; a new one, if there is none."""
        namesakes = self._samples_by_code[reading.sample]
        day = self._day_of(reading, taken)
        if day is None:
            return list(namesakes) or [self._new_sample(reading, taken)]

        of_that_day = [sample for sample in namesakes if sample.sampled_on == day]
        if taken:
            of_that_time = [sample for sample in of_that_day if is_time_of(sample, taken)]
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
        return self._records.has_frame_since(sample, midnight)

    def _day_of(self, reading: Reading, taken: SamplingTime | None) -> date | None:
        if taken:
            return taken.at.astimezone(self._plant.zone).date()
        return reading.sampled_on

    def _new_sample(self, reading: Reading, taken: SamplingTime | None) -> Sample:
        """Start a sample, which later readings of the file can find."""
        emptied = self._emptied_by_code.get(reading.sample)
        if emptied:
            sample = emptied.pop()
            sample.created_at = self._now  # Its code is given out anew.
        else:
            sample = Sample(
                plant=self._plant,
                code=reading.sample,
                sampled_on=self._day_of(reading, taken),
                created_at=self._now,
            )
        self._samples_by_code[reading.sample].append(sample)
        return sample

    def _with_statement(self, step: Step, taken: SamplingTime | None, changed: str) -> Step:
        """Add what the reading says about its sample, and give that to the sample in memory."""
        reading = step.reading
        if not (taken or reading.sampled_on or reading.stream or reading.check_standard):
            return step
        sample = step.sample
        is_known = step.known is not None
        statement, corrects = self._describer.describe(sample, reading, taken, is_known, changed)

        streams = self._records.streams
        before = details_of(sample)
        set_details(sample, before.after(statement), streams)
        what = ""
        if sample.pk:
            what = change_in_words(before, details_of(sample), streams, self._plant.zone)
        if corrects and is_known:
            step = Step(reading, sample, StepOutcome.CORRECTION, replaces=step.known)
        return replace(step, statement=statement, sample_change=what, corrects_sample=corrects)

    def _which_sample(self, reading: Reading, namesakes: list[Sample]) -> NeedsAnswer:
        options = {}
        for sample in namesakes:
            seen_at = (sample.starts_at or sample.created_at).astimezone(self._plant.zone)
            day = sample.sampled_on or seen_at.date()
            results = self._stored.current(sample, reading.kind)
            has = str(results[-1])[:LONGEST_PROBLEM] if results else "no result yet"
            options[str(sample.pk)] = f"That of {day}, with {has}"
        options[Changed.NEW.value] = Changed.NEW.label
        text = f"The code '{reading.sample}' has been used before. Which sample is this?"
        return NeedsAnswer(text, Question(which_sample_key(reading.sample), text, options))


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
    other_value = _with_validity(earlier[-1]) if earlier else "a result in this file"
    text = f"'{reading.sample}' already has {other_value}."[:LONGEST_PROBLEM]
    asked = f"{text} What is {_with_validity(reading)}?"[:LONGEST_QUESTION]
    if any(has_same_values(result, reading) for result in earlier):
        asked = f"'{reading.sample}' already has this very result. What is it this time?"
    question = Question(f"changed:{reading.sample}", asked, dict(Changed.choices))
    message = f"{text} Say whether this is a new sample, a repeat test or a correction."
    return NeedsAnswer(message, question)


def _with_validity(test: LabResult | Reading) -> str:
    return f"{test} (invalid)" if test.invalid else str(test)
