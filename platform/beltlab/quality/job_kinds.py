from functools import partial

from beltlab.accounts.models import Plant
from beltlab.jobs.kinds import KINDS, Commit, Kind
from beltlab.lab.matching import match_frames
from beltlab.lab.models import Sample
from beltlab.quality.comparing import compare


def compare_samples(sample_ids: list[int]) -> Commit:
    return partial(compare, Sample.objects.filter(pk__in=sample_ids))


def compare_frames(frame_ids: list[int]) -> Commit:
    def commit() -> None:
        for plant in Plant.objects.filter(streams__frames__in=frame_ids).distinct().order_by("pk"):
            match_frames(plant, frame_ids)
        compare(Sample.objects.filter(links__frame__in=frame_ids))

    return commit


KINDS["compare"] = Kind(compare_samples, priority=3, batch=200)
# Each batch of late frames asks for this, so it waits until the backlog has gone.
KINDS["compare window"] = Kind(compare_samples, priority=7, batch=200)
KINDS["compare frame"] = Kind(compare_frames, priority=3, batch=200)
