"""A plant's records as they would be after further frames and lab files, with nothing written."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from copy import copy
from datetime import datetime
from itertools import count

from beltlab.accounts.models import Plant
from beltlab.frames.models import Frame
from beltlab.lab.matching import place_frames
from beltlab.lab.models import LabResult, Sample
from beltlab.lab.plans import Plan, distinct_samples
from beltlab.lab.records import Records
from beltlab.lab.result_values import ResultValues
from beltlab.lab.statements import SILENCE, Statement
from beltlab.lab.stored_results import StoredResults
from beltlab.streams.models import Stream


class Rehearsal(Records):
    """Keeps in memory what `match_frames` and `save_plan` would save.

    New samples and results get ids below zero, which no row has.
    """

    def __init__(self, plant: Plant, streams: dict[int, Stream]) -> None:
        super().__init__(plant)
        self.streams = streams
        self._new_ids = count(-1, -1)
        # All by the sample's id.
        self._samples: dict[int, Sample] = {}
        self._results: dict[int, list[LabResult]] = defaultdict(list)
        self._statements: dict[int, list[Statement]] = defaultdict(list)
        self._last_frame_at: dict[int, datetime] = {}

    def take_frames(self, frames: Sequence[Frame]) -> list[Sample]:
        """Returns each frame's sample. Frames name a code, and come in order of capture."""
        by_code = self.samples_by_code({frame.sample_code for frame in frames})
        samples, changed = place_frames(self.plant, frames, by_code)
        self._keep(changed)
        for frame, sample in zip(frames, samples, strict=True):
            self._last_frame_at[sample.pk] = frame.captured_at
        return samples

    def take_plan(self, plan: Plan) -> None:
        self._keep(distinct_samples(plan.news))
        for step in plan.changes:
            result = LabResult(
                pk=next(self._new_ids),
                sample_id=step.sample.pk,
                replaces_id=step.replaces.pk if step.replaces else None,
                **ResultValues.of_reading(step.reading).as_fields(),
            )
            self._results[step.sample.pk].append(result)
        for step in plan.steps:
            if step.statement != SILENCE:
                self._statements[step.sample.pk].append(step.statement)

    def _keep(self, samples: Iterable[Sample]) -> None:
        for sample in samples:
            if sample.pk is None:
                sample.pk = next(self._new_ids)
            self._samples[sample.pk] = sample

    def all_samples(self) -> list[Sample]:
        return list((self.plant.samples.in_bulk() | self._samples).values())

    def samples_by_code(self, codes: Collection[str]) -> defaultdict[str, list[Sample]]:
        by_id = {}
        for namesakes in super().samples_by_code(codes).values():
            by_id.update({sample.pk: sample for sample in namesakes})
        for sample in self._samples.values():
            if sample.code in codes:
                by_id[sample.pk] = copy(sample)

        by_code = defaultdict(list)
        for sample in by_id.values():
            by_code[sample.code].append(sample)
        return by_code

    def results_of(self, sample_ids: Sequence[int]) -> StoredResults:
        results = super().results_of(sample_ids)
        for sample_id in sample_ids:
            for result in self._results.get(sample_id, []):
                results.add(result, is_imported=True)
        return results

    def statements_about(self, sample_ids: Collection[int]) -> dict[int, list[Statement]]:
        statements = super().statements_about(sample_ids)
        for sample_id in self._statements.keys() & sample_ids:
            statements.setdefault(sample_id, []).extend(self._statements[sample_id])
        return statements

    def has_frame_since(self, sample: Sample, time: datetime) -> bool:
        if sample.pk in self._last_frame_at and self._last_frame_at[sample.pk] >= time:
            return True
        return super().has_frame_since(sample, time)

    def weighings(self, belt: Stream, start: datetime, end: datetime) -> list[Sample]:
        stored = super().weighings(belt, start, end)
        unchanged = [sample for sample in stored if sample.pk not in self._samples]
        changed = [each for each in self._samples.values() if _is_weighed(each, belt, start, end)]
        results = self.results_of([sample.pk for sample in changed])
        return unchanged + [sample for sample in changed if results.count_valid(sample)]


def _is_weighed(sample: Sample, belt: Stream, start: datetime, end: datetime) -> bool:
    """Tell whether it is a weighing of the belt that reaches into that time."""
    if not (sample.sampled_until and sample.starts_at and sample.ends_at):
        return False
    return sample.stream_id == belt.pk and sample.starts_at < end and sample.ends_at > start
