"""Removing old images and frames, erasing an organisation, and writing long lists of jobs."""

from datetime import timedelta
from functools import partial

from beltlab import events
from beltlab.backups import deleting
from beltlab.estimates import retention
from beltlab.events import on
from beltlab.jobs.kinds import NO_WAIT, JobKind, define
from beltlab.jobs.models import Queue
from beltlab.jobs.names import JobName
from beltlab.jobs.queueing import enqueue, unpack
from beltlab.thinning import thin_job

define(JobName.RETAIN, JobKind(retention.remove_old_images, priority=4, gathers_for=NO_WAIT))
_measure_and_retain = partial(retention.remove_old_images, may_measure=True)
define(
    JobName.MEASURE_AND_RETAIN,
    JobKind(_measure_and_retain, Queue.TRAIN, priority=9, gathers_for=NO_WAIT),
)


@on(events.RetentionDue)
def remove_old_images(event: events.RetentionDue) -> None:
    enqueue(JobName.RETAIN, [event.stream_id])


@on(events.OldImagesUnmeasured)
def measure_old_images(event: events.OldImagesUnmeasured) -> None:
    enqueue(JobName.MEASURE_AND_RETAIN, [event.stream_id])


# Off the queue of live frames, and with a pause between its steps in which others can write.
define(
    JobName.THIN,
    JobKind(thin_job.thin, Queue.TRAIN, priority=9, gathers_for=timedelta(seconds=0.1)),
)


@on(events.ThinningDue)
def thin_old_frames(event: events.ThinningDue) -> None:
    enqueue(JobName.THIN, [event.stream_id])


# Very many jobs are written a list at a time, and a large organisation is deleted in steps.

define(JobName.UNPACK, JobKind(unpack, priority=7))
define(JobName.ERASE, JobKind(deleting.erase_further, Queue.TRAIN, priority=9))


@on(events.ErasingAdvanced)
def erase_further(event: events.ErasingAdvanced) -> None:
    enqueue(JobName.ERASE, [event.organisation_id])
