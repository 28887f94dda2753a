"""What a lab's readings would change, worked out before anything is written."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, time, timedelta
from functools import cached_property
from typing import Any

from django.db import models
from django.utils import timezone

from beltlab.accounts.models import Plant
from beltlab.frames.capture import ClocksChanged, in_utc
from beltlab.lab.matching import samples_by_code
from beltlab.lab.models import LabResult, Sample
from beltlab.lab.windows import place
from beltlab.lab_reader.asking import rows_to_leave_out
from beltlab.lab_reader.results import Problem, Question, Reading, Unclear
from beltlab.streams.models import Stream
from estimators.errors import BadInput
from estimators.quantity import LabTest

LONGEST_TURNAROUND = timedelta(days=45)
"""A sample that has waited longer for its result may have lost its code to a new one."""
SAME_TIME_WITHIN = timedelta(minutes=10)
ROUNDS = {"first": "The first time round, in summer time", "second": "The second time round"}


class Changed(models.TextChoices):
    """What it means if a code already has another value."""

    NEW = "new", "A new sample with an old code"
    REPEAT = "repeat", "A repeat test: keep both"
    CORRECTION = "correction", "A correction: replace the earlier value"


@dataclass(frozen=True)
class Step:
    reading: Reading
    sample: Sample
    outcome: str
    """'first', 'known', or one of `Changed`."""
    replaces: LabResult | None = None


@dataclass
class Plan:
    steps: list[Step] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    left_out: list[Problem] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)
    """Each belongs to one of the problems, and its answer settles that."""

    @property
    def changes(self) -> list[Step]:
        return [step for step in self.steps if step.outcome != "known"]


class _Conflict(BadInput):
    def __init__(self, message: str, question: Question) -> None:
        super().__init__(message)
        self.question = question


def values_of(reading: Reading) -> dict[str, Any]:
    """As a `LabResult` stores them."""
    copied = ("kind", "mass_g", "basis", "moisture_pct", "elements_pct", "below_pct", "workings")
    return {name: getattr(reading, name) for name in copied} | {
        "sieves_mm": reading.curve and list(reading.curve.sieves_mm),
        "passing_pct": reading.curve and list(reading.curve.passing_pct),
        "invalid": reading.invalid,
        "status": LabResult.Status.INVALID if reading.invalid else LabResult.Status.VALID,
    }


def is_same(result: LabResult, reading: Reading) -> bool:
    def figures(test: LabResult | Reading) -> list[float | None]:
        if curve := test.curve:
            return [*curve.sieves_mm, *curve.passing_pct]
        return [
            test.mass_g,
            test.moisture_pct,
            test.elements_pct.get("Cu"),
            test.below_pct.get("Cu"),
        ]

    ours, theirs = figures(result), figures(reading)
    return (len(ours), result.basis or reading.basis) == (
        len(theirs),
        reading.basis or result.basis,
    ) and all(
        a == b
        or (a is not None and b is not None and math.isclose(a, b, rel_tol=1e-9, abs_tol=1e-11))
        for a, b in zip(ours, theirs, strict=True)
    )


def plan_for(
    plant: Plant, readings: list[Reading], answers: Mapping[str, str], again: bool = False
) -> Plan:
    """With `again`, a repeat test may give the very value that its sample has already."""
    planner, plan = _Planner(plant, readings, answers, again), Plan()
    left_out = rows_to_leave_out(answers)
    for reading in readings:
        try:
            plan.steps.append(planner.step(reading))
        except Unclear:
            raise
        except BadInput as error:
            problem = Problem(reading.row, "sample", str(error))
            if str(reading.row) in left_out or (
                "all" in left_out and not isinstance(error, _Conflict)
            ):
                plan.left_out.append(problem)
                continue
            plan.problems.append(problem)
            plan.questions += [error.question] if isinstance(error, _Conflict) else []
    plan.problems += planner.overlaps(plan.changes)
    return plan


class _Planner:
    def __init__(
        self, plant: Plant, readings: list[Reading], answers: Mapping[str, str], again: bool
    ) -> None:
        self._plant, self._answers, self._again, self._now = plant, answers, again, timezone.now()
        self._namesakes = samples_by_code(plant, {reading.sample for reading in readings})
        self._revisions: dict[tuple[int, str], list[LabResult]] = defaultdict(list)
        ids = [sample.pk for samples in self._namesakes.values() for sample in samples]
        for start in range(0, len(ids), 5000):
            results = LabResult.objects.filter(sample__in=ids[start : start + 5000]).order_by("pk")
            for result in results.annotate(undone=models.F("source__undone_at")):
                self._revisions[result.sample_id, result.kind].append(result)
        self._replaced = {r.replaces_id for results in self._revisions.values() for r in results}
        self._accounted_for: set[int] = set()
        self._tests: dict[tuple[int, str], set[str]] = defaultdict(set)

    def step(self, reading: Reading) -> Step:
        code, kind = reading.sample, reading.kind
        said = self._answers.get(f"changed:{code}") or self._answers.get("changed:*", "")
        times = self._times(reading)
        candidates = self._candidates(reading, times)
        untested = [
            s for s in candidates if not self._standing(s, kind) and not self._tests[id(s), kind]
        ]
        if known := self._known(reading, candidates, said):
            if untested and known[0] not in untested and said != Changed.NEW:
                raise BadInput(
                    f"The code '{code}' was used on several days. Add a column sampled_on."
                )
            self._accounted_for.add(known[1].pk)
            self._tests[id(known[0]), kind].add(reading.test)
            return Step(reading, known[0], "known")
        sample, *others = untested or candidates
        earlier = [r for r in self._standing(sample, kind) if r.pk not in self._accounted_for]
        in_this_file = self._tests[id(sample), kind]
        stale = self._now - sample.created_at > LONGEST_TURNAROUND and not (
            reading.sampled_on or times
        )
        replaces, outcome = None, Changed.REPEAT.value if in_this_file else "first"
        if said == Changed.NEW and (earlier or stale or reading.test in in_this_file):
            sample, outcome = self._new(reading, times), said
        elif others and (untested or said):
            raise BadInput(f"The code '{code}' was used on several days. Add a column sampled_on.")
        elif stale and untested:
            day = sample.sampled_on or sample.created_at.date()
            text = f"The code '{code}' was last used on {day}."
            question = Question(f"changed:{code}", text, {Changed.NEW.value: Changed.NEW.label})
            raise _Conflict(
                f"{text} Add a column sampled_on, or say that it is a new sample.", question
            )
        elif (earlier or reading.test in in_this_file) and not said:
            text = f"'{code}' already has {earlier[-1] if earlier else 'a result in this file'}."[
                :300
            ]
            question = Question(
                f"changed:{code}", f"{text} What is {reading}?"[:600], dict(Changed.choices)
            )
            raise _Conflict(
                f"{text} Say whether this is a new sample, a repeat test or a correction.", question
            )
        elif earlier and said == Changed.CORRECTION:
            if len(earlier) > 1:
                raise BadInput(f"'{code}' has several tests. Correct the right one on its page.")
            replaces, outcome = earlier[0], said
            self._accounted_for.add(replaces.pk)
        elif earlier:
            outcome = said
        self._describe(sample, reading, times, said)
        self._tests[id(sample), kind].add(reading.test)
        return Step(reading, sample, outcome, replaces)

    def _standing(self, sample: Sample, kind: str) -> list[LabResult]:
        revisions = self._revisions.get((sample.pk, kind), ()) if sample.pk else ()
        return [
            r
            for r in revisions
            if r.pk not in self._replaced and r.status != LabResult.Status.RETRACTED
        ]

    def _known(
        self, reading: Reading, candidates: list[Sample], said: str
    ) -> tuple[Sample, LabResult] | None:
        """A log that still lists a value that was since corrected does not bring it back."""
        for sample in () if self._again and said else candidates:
            revisions = self._standing(sample, reading.kind)
            if said != Changed.CORRECTION and not self._again and sample.pk:
                past = self._revisions.get((sample.pk, reading.kind), ())
                revisions += [r for r in past if r.source_id and not vars(r)["undone"]]
            for result in revisions:
                if is_same(result, reading) and not (
                    reading.test and result.pk in self._accounted_for
                ):
                    return sample, result
        return None

    def _times(self, reading: Reading) -> tuple[datetime, datetime | None] | None:
        if (taken := reading.taken) is None:
            return None
        key = f"clock:{reading.sample}"
        fold = list(ROUNDS).index(self._answers[key]) if self._answers.get(key) in ROUNDS else None
        try:
            start = in_utc(taken.at, self._plant.zone, fold)
            end = taken.until and in_utc(taken.until, self._plant.zone, fold)
        except ClocksChanged as error:
            text = f"The clocks went back, so the time of '{reading.sample}' came twice."
            raise _Conflict(str(error), Question(key, text, ROUNDS)) from None
        if end and end <= start:
            raise BadInput("The weighing must end after it starts.")
        return start, end

    def _candidates(
        self, reading: Reading, times: tuple[datetime, datetime | None] | None
    ) -> list[Sample]:
        """The samples that the reading may be about; a new one, if there is none."""
        namesakes, zone = self._namesakes[reading.sample], self._plant.zone
        day = times[0].astimezone(zone).date() if times else reading.sampled_on
        fitting = [s for s in namesakes if day in (None, s.sampled_on)]
        if times and (
            timed := [
                s
                for s in fitting
                if s.sampled_at and abs(s.sampled_at - times[0]) <= SAME_TIME_WITHIN
            ]
        ):
            return timed
        if day and not fitting:
            # A sample that ran over midnight bears its first day's date.
            midnight = datetime.combine(day, time(), zone)
            night = [s for s in namesakes if s.sampled_on == day - timedelta(days=1) and s.pk]
            fitting = [
                s for s in night if s.links.filter(frame__captured_at__gte=midnight).exists()
            ]
            fitting = fitting or [s for s in namesakes if s.sampled_on is None and s.pk]
        return fitting or [self._new(reading, times)]

    def _new(self, reading: Reading, times: tuple[datetime, datetime | None] | None) -> Sample:
        day = times[0].astimezone(self._plant.zone).date() if times else reading.sampled_on
        sample = Sample(
            plant=self._plant, code=reading.sample, sampled_on=day, created_at=self._now
        )
        self._namesakes[reading.sample].append(sample)
        return sample

    def _describe(
        self,
        sample: Sample,
        reading: Reading,
        times: tuple[datetime, datetime | None] | None,
        said: str,
    ) -> None:
        """Give the sample, in memory, what the reading says about it."""
        sample.sampled_on = sample.sampled_on or reading.sampled_on
        if reading.check_standard:
            sample.purpose = Sample.Purpose.CHECK_STANDARD
        if not (times and reading.taken) or sample.by_hand:
            return
        if sample.sampled_at and said != Changed.CORRECTION and self._revisions_or_button(sample):
            if abs(sample.sampled_at - times[0]) > SAME_TIME_WITHIN:
                taken = sample.sampled_at.astimezone(self._plant.zone)
                raise BadInput(
                    f"'{sample}' is on record as taken at {taken:%H:%M}. Check the time."
                )
            if sample.time_within_s <= reading.taken.within_s:
                return
        stream = self._belt(reading)
        if times[1] and stream is None:
            raise BadInput(
                "A scale's total needs a belt that measures mass, and this plant has none."
            )
        (sample.sampled_at, sample.sampled_until), sample.time_within_s = (
            times,
            reading.taken.within_s,
        )
        sample.sampled_on = sample.sampled_on or times[0].astimezone(self._plant.zone).date()
        if stream and (times[1] or sample.ends_at or not sample.starts_at):
            place(sample, stream)

    def _revisions_or_button(self, sample: Sample) -> bool:
        """Whether its time still counts: not if it came only with an import that was undone."""
        results = [r for kind in LabTest for r in self._revisions.get((sample.pk, kind), ())]
        return not results or any(self._standing(sample, kind) for kind in LabTest)

    def _belt(self, reading: Reading) -> Stream | None:
        belts = [s for s in self._belts if s.is_tested_by(reading.kind)]
        if name := reading.stream or (self._answers.get("stream") if len(belts) > 1 else ""):
            if not (named := [s for s in self._belts if s.name.casefold() == name.casefold()]):
                choices = ", ".join(map(str, belts)) or "none"
                raise BadInput(f"This plant has no belt '{name}'. It has {choices}.")
            return named[0]
        if len(belts) > 1:
            options = {belt.name: belt.name for belt in belts}
            raise Unclear(
                Question("stream", "The file does not say which belt was sampled.", options)
            )
        return next(iter(belts), None)

    @cached_property
    def _belts(self) -> list[Stream]:
        return [stream for stream in self._plant.streams.all() if stream.adds_up]

    def overlaps(self, steps: list[Step]) -> list[Problem]:
        """What one weighing counted, no other can have."""
        rows = {id(step.sample): step.reading.row for step in steps}
        problems = []
        for belt in self._belts:
            new = list(
                {
                    id(s.sample): s.sample
                    for s in steps
                    if s.sample.sampled_until and s.sample.stream == belt
                }.values()
            )
            if not new:
                continue
            spans = [(s.starts_at, s.ends_at, s) for s in new if s.starts_at and s.ends_at]
            stored = Sample.objects.filter(
                stream=belt,
                starts_at__lt=max(s[1] for s in spans),
                ends_at__gt=min(s[0] for s in spans),
            ).filter(results__status=LabResult.Status.VALID, results__replaced_by=None)
            ours = {sample.pk for sample in new}
            spans += [
                (s.starts_at, s.ends_at, s)
                for s in stored.exclude(sampled_until=None).distinct()
                if s.pk not in ours and s.starts_at and s.ends_at
            ]
            latest = None
            for span in sorted(spans, key=lambda span: span[:2]):
                if (
                    latest
                    and span[0] < latest[1]
                    and (row := rows.get(id(span[2]), rows.get(id(latest[2]), 0))) != 0
                ):
                    problems.append(
                        Problem(
                            row,
                            "sample",
                            f"The weighing of '{span[2]}' overlaps that of '{latest[2]}'.",
                        )
                    )
                latest = span if latest is None or span[1] > latest[1] else latest
        return problems
