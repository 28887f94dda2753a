"""What follows a sample's frames or its lab result: the comparison, and then the stream's trust."""

from dataclasses import replace
from datetime import timedelta
from functools import partial

from beltlab import events
from beltlab.events import on
from beltlab.jobs.kinds import NO_WAIT, JobKind, define
from beltlab.jobs.models import Queue
from beltlab.jobs.names import JobName
from beltlab.jobs.queueing import enqueue
from beltlab.lab import abandoned_postings
from beltlab.lab.pairs import samples_on
from beltlab.pipeline.frames import judge_batches
from beltlab.products import stored_verdicts
from beltlab.quality import comparing, trust
from beltlab.streams.models import Stream

# 1. A sample's frames are compared with the lab, whichever of the two arrives last.

_COMPARE = JobKind(comparing.compare_samples, priority=3, batch_size=200)
define(JobName.COMPARE, _COMPARE)
define(JobName.COMPARE_WINDOW, replace(_COMPARE, priority=4, gathers_for=timedelta(seconds=2)))
define(JobName.COMPARE_FRAME, replace(_COMPARE, work=comparing.compare_coded_frames))
_measure_and_compare = partial(comparing.compare_samples, may_measure=True)
define(
    JobName.MEASURE_SAMPLE,
    JobKind(_measure_and_compare, Queue.TRAIN, priority=6, gathers_for=NO_WAIT),
)


@on(events.EstimatesRecorded)
def compare_samples_of_frames(event: events.EstimatesRecorded) -> None:
    enqueue(JobName.COMPARE_WINDOW, event.window_sample_ids)
    enqueue(JobName.COMPARE_FRAME, event.coded_frame_ids)


@on(events.ReadingsArrived)
def compare_samples_of_readings(event: events.ReadingsArrived) -> None:
    enqueue(JobName.COMPARE_WINDOW, event.window_sample_ids)


@on(events.SamplesChanged)
def compare_changed_samples(event: events.SamplesChanged) -> None:
    """A lab file ends here (`lab/importing.py`), and so do corrections."""
    enqueue(JobName.COMPARE, event.sample_ids)


# A large import or undo (`lab/posting.py`) has its samples compared after live frames.
# What a killed one has left is cleared away.
define(JobName.COMPARE_LATER, replace(_COMPARE, priority=7, batch_size=100))
define(JobName.CLEAR_POSTING, JobKind(abandoned_postings.clear_abandoned, priority=8))


@on(events.ManySamplesChanged)
def compare_samples_later(event: events.ManySamplesChanged) -> None:
    enqueue(JobName.COMPARE_LATER, event.sample_ids)


@on(events.PostingAbandoned)
def go_on_clearing(event: events.PostingAbandoned) -> None:
    enqueue(JobName.CLEAR_POSTING, [event.posting_id])


# 2. New comparisons decide the stream's trust, and are news for training.

_assess_news = partial(trust.assess_trust, is_news=True)
define(JobName.ASSESS, JobKind(trust.assess_trust, priority=4, gathers_for=NO_WAIT))
define(JobName.ASSESS_NEWS, JobKind(_assess_news, priority=4, gathers_for=timedelta(seconds=1)))


@on(events.SamplesCompared)
def assess_after_comparisons(event: events.SamplesCompared) -> None:
    enqueue(JobName.MEASURE_SAMPLE, event.unmeasured_sample_ids)
    enqueue(JobName.ASSESS_NEWS, event.stream_ids)
    for stream_id, batch_ids in stored_verdicts.batches_resting_on(event.sample_ids).items():
        enqueue(JobName.WATCH, [stream_id])
        judge_batches(stream_id, batch_ids)


@on(events.TrustAssessed)
def watch_after_assessing(event: events.TrustAssessed) -> None:
    enqueue(JobName.WATCH, [event.stream_id])
    judge_batches(event.stream_id, stored_verdicts.due_after_assessing(event.stream_id))


def compare_all_samples(stream_id: int) -> None:
    samples = samples_on(Stream(pk=stream_id))
    enqueue(JobName.COMPARE, samples.values_list("pk", flat=True))
