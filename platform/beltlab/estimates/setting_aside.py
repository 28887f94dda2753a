"""Taking a wrong frame out of every figure, and bringing it back.

`Frame.objects` hides a frame that is set aside, so no job and no sample finds it again. What was
made from it before is withdrawn here: its estimates of record, its lump and its link to a sample.
Its features stay, so it comes back as a new frame would, with or without its image.
"""

from django.db import transaction
from django.utils import timezone

from beltlab.accounts.audit import audit
from beltlab.estimates.lumps import withdraw_lump
from beltlab.estimates.rollups import mark_stale
from beltlab.events import FramesArrived, Urgency, announce
from beltlab.frames.capture import is_possible
from beltlab.frames.models import CameraLink, Frame
from beltlab.jobs.kinds import Commit
from beltlab.lab.losing_frames import take_from_samples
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
    frame.set_aside_at = timezone.now()
    frame.set_aside_by = by
    frame.set_aside_reason = reason
    frame.save(update_fields=_SET_ASIDE_FIELDS)
    _withdraw(frame)
    audit(by, f"Set aside frame {frame.pk} of {frame.stream}: {reason}", frame.stream.plant_id)


@transaction.atomic
def bring_back(frame: Frame, by: str) -> None:
    """Let the frame count again. A worker gives it its estimates, and its sample."""
    _lock_and_refresh(frame)
    if not frame.set_aside_at:
        return
    stream = frame.stream
    was_dated_ahead = not is_possible(frame.captured_at, now=frame.received_at)
    if was_dated_ahead and not stream.frames.filter(captured_at__gt=frame.captured_at).exists():
        raise BadInput(
            "This frame is dated later than it arrived, and would pass for the newest. "
            "Send its image again, with the true time."
        )
    frame.set_aside_at = None
    frame.set_aside_by = ""
    frame.set_aside_reason = ""
    frame.save(update_fields=_SET_ASIDE_FIELDS)
    announce(FramesArrived(stream.pk, [frame.pk], Urgency.LATE, needs_outlining=False))
    audit(by, f"Brought back frame {frame.pk} of {stream}.", stream.plant_id)


def withdraw_frames(frame_ids: list[int]) -> Commit:
    """Withdraw what was made from frames that a migration has set aside."""

    def commit() -> None:
        for frame in Frame.including_set_aside.filter(pk__in=frame_ids):
            _lock_and_refresh(frame)
            if frame.set_aside_at:
                _withdraw(frame)

    return commit


def _lock_and_refresh(frame: Frame) -> None:
    frame.stream.plant.lock()
    frame.stream.lock()
    frame.refresh_from_db(fields=_SET_ASIDE_FIELDS)


def _withdraw(frame: Frame) -> None:
    frame.estimates.filter(of_record=True).update(of_record=False)
    mark_stale(frame.stream, [frame.captured_at])
    withdraw_lump(frame)
    reason = f"Frame {frame.pk} was set aside: {frame.set_aside_reason}"
    take_from_samples(frame.stream, [frame], frame.set_aside_by, reason)
    CameraLink.objects.filter(picture_of=frame).update(picture=b"", picture_of=None)
