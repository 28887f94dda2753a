"""Naming a stream's reference piece, and taking in its photos."""

import hashlib
from datetime import datetime

from django.core.files import File
from django.db import transaction
from django.utils import timezone

from beltlab.accounts.audit import audit
from beltlab.estimates.cabinet import update_alert
from beltlab.estimates.checked_features import measure_check
from beltlab.events import CabinetChecked, EstimatesOutdated, announce
from beltlab.frames.capture import check_capture_time, stated_in_utc
from beltlab.streams import attachments
from beltlab.streams.models import CabinetCheck, ReferencePiece, Stream
from beltlab.streams.thinned import check_not_closed, thinned_until
from estimators.errors import BadInput
from estimators.files import images
from estimators.files.disk import check_size
from estimators.quantity import Quantity


def checkable_content(stream: Stream) -> Quantity | None:
    """Give the stream's content, if a reference piece can check its cabinet."""
    content = stream.content
    if content is None or content.estimator.reference is None:
        return None
    return content


def piece_in_use(stream: Stream) -> ReferencePiece | None:
    return stream.reference_pieces.order_by("pk").last()


@transaction.atomic
def name_piece(stream: Stream, name: str, content_pct: float, who: str) -> ReferencePiece:
    """Put a new piece in use or, under the name of the one in use, correct its content."""
    content = checkable_content(stream)
    if content is None:
        raise BadInput(f"{stream} measures nothing that a reference piece could check.")
    if not 0 < content_pct <= content.at_most:
        raise BadInput(f"The content must be above 0, and at most {content.at_most:g} %.")
    stream.lock()
    piece = piece_in_use(stream)
    described = f"the reference piece of {stream}, '{name}', with {content_pct:g} {content.unit}"
    if piece is None or piece.name != name:
        piece = stream.reference_pieces.create(
            name=name, quantity=content.name, content_pct=content_pct
        )
        audit(who, f"Named {described}.", stream.plant_id)
        _follow_change(stream, since=None)
    elif piece.content_pct != content_pct:
        audit(who, f"Corrected {described} for {piece.content_pct:g}.", stream.plant_id)
        piece.content_pct = content_pct
        piece.save(update_fields=["content_pct"])
        # Without their check they count as outdated, and are made again.
        outdated = stream.estimates.filter(cabinet_check__piece=piece)
        if until := thinned_until(stream.pk):
            outdated = outdated.filter(captured_at__gte=until)
        outdated.update(cabinet_check=None)
        first_check = piece.checks.order_by("taken_at").first()
        _follow_change(stream, since=first_check.taken_at if first_check else None)
    return piece


def check_cabinet(
    stream: Stream, upload: File[bytes], who: str, taken_at: datetime | None = None
) -> tuple[CabinetCheck, bool]:
    """Take in a photo of the piece. Returns its check, and whether that is new.

    The same photo again is the same check, with its old time: it shows nothing of today.
    """
    stream.check_not_retired()
    piece = piece_in_use(stream)
    if piece is None:
        raise BadInput(f"{stream} has no reference piece yet. A manager must name it first.")
    check_size(upload.size, images.MAX_BYTES)
    data = upload.read()
    suffix = images.verify(data)
    sha256 = hashlib.sha256(data).hexdigest()
    check = CabinetCheck(
        stream=stream, piece=piece, taken_at=_time_of(stream, taken_at), taken_by=who, sha256=sha256
    )
    check_not_closed(stream, check.taken_at)
    measure_check(check, data)
    check.image = attachments.store(data, "checks", suffix)

    with transaction.atomic():
        stream.lock()
        known = stream.checks.filter(sha256=sha256).first()
        if known:
            return known, False
        check.save()
        _follow_change(stream, since=check.taken_at)
    return check, True


def _time_of(stream: Stream, stated_at: datetime | None) -> datetime:
    now = timezone.now()
    if stated_at is None:
        return now
    taken_at = stated_in_utc(stated_at, stream.plant.zone)
    check_capture_time(taken_at, now)
    return min(taken_at, now)


def _follow_change(stream: Stream, since: datetime | None) -> None:
    """Have the frames from that time on estimated again, and the stream's trust assessed."""
    frame_ids = []
    if since:
        frame_ids = list(stream.frames.filter(captured_at__gte=since).values_list("pk", flat=True))
    announce(EstimatesOutdated(stream.pk, frame_ids, stream.has_outlines))
    announce(CabinetChecked(stream.pk, concerns_frames=bool(frame_ids)))
    update_alert(stream)
