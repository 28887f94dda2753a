"""The frames that a stream may teach itself from, and those of other days that it is checked on.

They are all the stream's own. No other stream's images, and so no other tenant's, take part.
"""

from collections import Counter
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from beltlab.estimates.answering import Answering
from beltlab.estimates.corrections import latest_corrections
from beltlab.estimates.models import Correction
from beltlab.frames.image_sizes import sized_setup
from beltlab.frames.models import Frame
from beltlab.streams.models import Stream
from beltlab.training.models import Teaching, TrainingRun
from estimators.compute.pretrained import is_installed
from estimators.errors import BadInput
from estimators.imaging.camera import NEWEST_NETWORK
from estimators.psd.outlining.learning.choosing import (
    LEARNT_FRAMES,
    evenly_spread,
    groups_to_hold_back,
)

MOST_DAYS = 14
MOST_FRAMES_A_DAY = 80
MOST_CORRECTIONS = 20
LEAST_LEARNT = 8
LEAST_CHECKED = 3


@dataclass(frozen=True)
class DatedFrame:
    frame: Frame
    day: date
    """In the plant's time zone."""
    correction: Correction | None


@dataclass(frozen=True)
class TeachingFrames:
    """Both are in the order of time, and they share no day."""

    learnable: list[DatedFrame]
    held_back: list[DatedFrame]


def frames_for(run: TrainingRun) -> TeachingFrames:
    """Part the stream's latest frames by day. Raises `BadInput` if it cannot teach itself."""
    if not is_installed():
        message = _(
            "The teacher, SAM, is not installed on this server. Ask whoever runs it to add the "
            "extra 'pretrained': pip install '.[pretrained]'."
        )
        raise BadInput(message)
    check_takes_weights(run.stream)
    frames = _latest_frames(run)
    days = [frame.day for frame in frames]
    least_left = max(LEAST_LEARNT, min(LEARNT_FRAMES, len(frames) // 2))
    checked_days = groups_to_hold_back(days, _days_to_check_first(run.stream, frames), least_left)
    held_back = [frame for frame in frames if frame.day in checked_days]
    if len(held_back) < LEAST_CHECKED:
        message = _(
            "Teaching needs {to_learn} sound frames with images to learn from, and {to_check} "
            "from another day that its outlines have never learnt from. "
            "Frames here: {frames}; days: {days}. Let the camera run for longer."
        )
        raise BadInput(
            message.format(
                to_learn=LEAST_LEARNT,
                to_check=LEAST_CHECKED,
                frames=len(frames),
                days=len(set(days)),
            )
        )
    learnable = [frame for frame in frames if frame.day not in checked_days]
    return TeachingFrames(learnable, held_back)


def check_takes_weights(stream: Stream) -> None:
    """Raise `BadInput` if the stream could not measure with fine-tuned weights."""
    if stream.current_setup.sam:
        raise BadInput(
            _("This stream outlines with SAM itself. Turn that off in its set-up first.")
        )
    if Answering(stream).usable_network < NEWEST_NETWORK:
        raise BadInput(_("The agent that measures in the plant is too old for this. Upgrade it."))


def _latest_frames(run: TrainingRun) -> list[DatedFrame]:
    """List some frames of each of the latest days, and the latest corrected ones of any day."""
    stream = run.stream
    with_images = stream.frames.exclude(image="")
    if run.since and run.since > date.min:
        with_images = with_images.filter(captured_at__gte=_start_of(run.since, stream))
    if run.until and run.until < date.max:
        end = _start_of(run.until + timedelta(days=1), stream)
        with_images = with_images.filter(captured_at__lt=end)

    corrections = {}
    newest_first = latest_corrections(stream).filter(frame__in=with_images).reverse()
    for correction in newest_first[:MOST_CORRECTIONS]:
        # One that was drawn on another region no longer fits its frame.
        if correction.setup.optics == sized_setup(correction.frame).optics:
            corrections[correction.frame_id] = correction
    frame_ids = [*corrections, *_ids_over_latest_days(with_images.filter(trouble=""), stream)]
    frames = with_images.filter(pk__in=frame_ids).order_by("captured_at", "pk")
    return [
        DatedFrame(frame, _day_of(frame.captured_at, stream), corrections.get(frame.pk))
        for frame in frames
    ]


def _ids_over_latest_days(frames: QuerySet[Frame], stream: Stream) -> list[int]:
    frame_ids: list[int] = []
    earlier = frames.order_by("captured_at")
    for _step in range(MOST_DAYS):
        last = earlier.last()
        if last is None:
            break
        start = _start_of(_day_of(last.captured_at, stream), stream)
        of_the_day = earlier.filter(captured_at__gte=start).values_list("pk", flat=True)
        frame_ids += evenly_spread(list(of_the_day), MOST_FRAMES_A_DAY)
        earlier = frames.filter(captured_at__lt=start).order_by("captured_at")
    return frame_ids


def _days_to_check_first(stream: Stream, frames: list[DatedFrame]) -> list[date]:
    """Order the days that today's weights have not learnt from.

    Days with corrections come last, since those should teach. Otherwise the newest day leads, and
    then every fourth, so that recent days are learnt from too.
    """
    corrections = Counter(frame.day for frame in frames if frame.correction)
    unseen_days = {frame.day for frame in frames} - _days_learnt_before(stream)
    ages = {day: age for age, day in enumerate(sorted(unseen_days, reverse=True))}
    return sorted(ages, key=lambda day: (corrections[day], ages[day] % 4, ages[day]))


def _days_learnt_before(stream: Stream) -> set[date]:
    """Collect the days of the teachings that led to the set-up's weights."""
    days: set[date] = set()
    weights = stream.current_setup.outline_weights.name
    for teaching in Teaching.objects.filter(run__stream=stream).order_by("-pk"):
        if weights and teaching.weights.name == weights:
            days.update(map(date.fromisoformat, teaching.learnt_days))
            weights = teaching.earlier_weights.name
    return days


def _day_of(moment: datetime, stream: Stream) -> date:
    return moment.astimezone(stream.plant.zone).date()


def _start_of(day: date, stream: Stream) -> datetime:
    return datetime.combine(day, time.min, stream.plant.zone)
