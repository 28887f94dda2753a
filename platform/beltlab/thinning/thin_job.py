"""The job that thins a stream. It takes one short step, and asks for the next job.

1. `sealing.py` moves the stream's `thinned_until` on by a day, and notes what must stay.
2. `sweeping.py` deletes the other frames behind that line, a few hundred at a time.
3. Their images go after that commit. Their names were stored in it, so a crash leaves none behind.
"""

from django.core.files.storage import default_storage

from beltlab.events import ThinningDue, announce
from beltlab.jobs.kinds import Commit, TryAgain, nothing_to_commit
from beltlab.streams.models import Thinning
from beltlab.thinning.sealing import seal_next_day
from beltlab.thinning.sweeping import sweep_next_frames


def thin(stream_ids: list[int]) -> Commit:
    (stream_id,) = stream_ids
    thinning = Thinning.objects.select_related("stream__plant").filter(stream=stream_id).first()
    if thinning is None:
        return nothing_to_commit
    for name in thinning.spare_images:
        default_storage.delete(name)
    step = None
    if thinning.after_days:
        step = sweep_next_frames(thinning) or seal_next_day(thinning)
    if step is None and not thinning.spare_images:
        return nothing_to_commit

    def commit() -> None:
        thinning.stream.plant.lock()  # No sample claims a frame meanwhile.
        thinning.stream.lock()
        if _state_of(Thinning.objects.get(pk=thinning.pk)) != _state_of(thinning):
            raise TryAgain("The rule has changed, or another job has taken this step.")
        Thinning.objects.filter(pk=thinning.pk).update(spare_images=[])
        if step:
            step()
            announce(ThinningDue(stream_id))

    return commit


def _state_of(thinning: Thinning) -> tuple[object, ...]:
    return thinning.after_days, thinning.thinned_until, thinning.swept_until, thinning.spare_images
