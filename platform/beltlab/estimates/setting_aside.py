"""Taking a wrong frame out of every figure, bringing it back, and giving it its true time.

`Frame.objects` hides a frame that is set aside, so no job and no sample finds it again. What was
made from it before is withdrawn here: its estimates of record, its lump and its link to a sample.
Its features stay, so it comes back as a new frame would, with or without its image.
"""

from datetime import datetime

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from beltlab.accounts.audit import audit
from beltlab.estimates.lumps import withdraw_lump
from beltlab.estimates.rollups import mark_stale
from beltlab.events import FramesArrived, Urgency, announce
from beltlab.frames.capture import is_possible
from beltlab.frames.models import CameraLink, Frame
from beltlab.jobs.kinds import Commit
from beltlab.lab.losing_frames import take_from_samples
from beltlab.streams.thinned import check_not_closed
from estimators.errors import BadInput

_SET_ASIDE_FIELDS = ["set_aside_at", "set_aside_by", "set_aside_reason"]


@transaction.atomic
def set_aside(frame: Frame, by: str, reason: str) -> None:
    """Set the frame aside. If it is already, the first reason stays."""
    reason = reason.strip()
    if not reason:
        raise BadInput("Give the reason.")
    _lock_and_refresh(frame)
    if frame.set_aside_at:
        return
    check_not_closed(frame.stream, frame.captured_at)
    frame.set_aside_at = timezone.now()
    frame.set_aside_by = by
    frame.set_aside_reason = reason
    frame.save(update_fields=_SET_ASIDE_FIELDS)
    _withdraw_as_set_aside(frame)
    audit(by, f"Set aside frame {frame.pk} of {frame.stream}: {reason}", frame.stream.plant_id)


@transaction.atomic
def bring_back(frame: Frame, by: str) -> None:
    """Let the frame count again. A worker gives it its estimates, and its sample."""
    _lock_and_refresh(frame)
    if not frame.set_aside_at:
        return
    stream = frame.stream
    check_not_closed(stream, frame.captured_at)
    was_dated_ahead = not is_possible(frame.captured_at, now=frame.received_at)
    if was_dated_ahead and not stream.frames.filter(captured_at__gt=frame.captured_at).exists():
        raise BadInput(
            "This frame is dated later than it arrived, and would pass for the newest. "
            "Give it its true time first."
        )
    frame.set_aside_at = None
    frame.set_aside_by = ""
    frame.set_aside_reason = ""
    frame.save(update_fields=_SET_ASIDE_FIELDS)
    announce(FramesArrived(stream.pk, [frame.pk], Urgency.LATE, needs_outlining=False))
    audit(by, f"Brought back frame {frame.pk} of {stream}.", stream.plant_id)


@transaction.atomic
def redate(frame: Frame, captured_at: datetime, by: str) -> None:
    """Move the frame to another time, where it counts as a new frame would.

    Its stated time stays, so that its sender's repeat is still known for one.
    """
    if not is_possible(captured_at, now=frame.received_at):
        raise BadInput(_("A photo cannot have been taken after it arrived here."))
    _lock_and_refresh(frame)
    frame.refresh_from_db(fields=["captured_at"])
    if captured_at == frame.captured_at:
        return
    stream = frame.stream
    check_not_closed(stream, min(frame.captured_at, captured_at))
    times = f"from {frame.captured_at.isoformat()} to {captured_at.isoformat()}"
    _withdraw(frame, by, f"Frame {frame.pk} was moved {times}.")
    frame.captured_at = captured_at
    frame.time_source = Frame.TimeSource.MENDED
    frame.save(update_fields=["captured_at", "time_source"])
    frame.estimates.update(captured_at=captured_at)
    announce(FramesArrived(stream.pk, [frame.pk], Urgency.LATE, needs_outlining=False))
    audit(by, f"Moved frame {frame.pk} of {stream} {times}.", stream.plant_id)


def withdraw_frames(frame_ids: list[int]) -> Commit:
    """Withdraw what was made from frames that a migration has set aside."""

    def commit() -> None:
        for frame in Frame.including_set_aside.filter(pk__in=frame_ids):
            _lock_and_refresh(frame)
            if frame.set_aside_at:
                _withdraw_as_set_aside(frame)

    return commit


def _lock_and_refresh(frame: Frame) -> None:
    frame.stream.plant.lock()
    frame.stream.lock()
    frame.refresh_from_db(fields=_SET_ASIDE_FIELDS)


def _withdraw_as_set_aside(frame: Frame) -> None:
    reason = f"Frame {frame.pk} was set aside: {frame.set_aside_reason}"
    _withdraw(frame, frame.set_aside_by, reason)


def _withdraw(frame: Frame, by: str, reason: str) -> None:
    frame.estimates.filter(of_record=True).update(of_record=False)
    mark_stale(frame.stream, [frame.captured_at])
    withdraw_lump(frame)
    take_from_samples(frame.stream, [frame], by, reason)
    CameraLink.objects.filter(picture_of=frame).update(picture=b"", picture_of=None)
