"""A hand-held photo's own scale: the balls or rulers on it, and the part of it that counts.

They are stored as a set-up that holds at no time, and for that frame alone. Features, estimates
and corrections name their set-up, so they are outdated by a new one as by any other.
"""

from typing import Any

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.utils import timezone

from beltlab.accounts.audit import audit
from beltlab.databases.steps import in_chunks, short_step
from beltlab.events import EstimatesOutdated, announce
from beltlab.frames.models import Frame
from beltlab.streams.models import SetupVersion, Stream
from beltlab.streams.setups import as_stored, check_and_save, stored_values
from beltlab.streams.thinned import check_not_closed
from estimators.errors import BadInput
from estimators.files.images import size_of
from estimators.imaging.camera import IN_PIXELS
from estimators.imaging.marked import KnownObject, Polygon, objects_text

OWN_FIELDS = (*IN_PIXELS, "mm_per_px_along", "image_size", "objects_in_view")
"""All others are as the stream has them."""
PHOTOS_AT_A_TIME = 10


def may_have_own_scale(frame: Frame) -> bool:
    """Tell whether it has an image that is only sized, and its camera gives it no scale."""
    # A model of mass has learnt the stream's own region.
    if not frame.image or not frame.stream.is_only_sized:
        return False
    return bool(frame.own_setup_id) or frame.setup.camera_without_files.pixel_mm is None


def set_own_scale(
    frame: Frame,
    objects: tuple[KnownObject, ...],
    polygon: Polygon | None,
    by: str,
    may_change: bool = True,
) -> None:
    """Set or mend it, and have the frame estimated again. A repeat changes nothing.

    Without `may_change`, another scale than the one that it has raises `PermissionDenied`.
    """
    if not may_have_own_scale(frame):
        raise BadInput(
            "Only a stored photo on a stream of particle size alone, and without a scale, "
            "can have its own. "
            "Send hand-held photos to a stream of the kind 'stockpile'."
        )
    if not objects:
        raise BadInput("Mark a ball or a ruler, and give its size.")
    own = dict.fromkeys(OWN_FIELDS) | {
        "known_objects": objects,
        "polygon": polygon,
        "image_size": size_of(frame.read(), frame.setup.decoding),
        "objects_in_view": True,
    }
    with transaction.atomic():
        frame.stream.plant.lock()  # No rule removes its image meanwhile.
        frame.stream.lock()
        check_not_closed(frame.stream, frame.captured_at)
        frame.refresh_from_db(fields=["own_setup"])
        had_scale = frame.own_setup_id is not None
        is_changed = _store(frame, as_stored(own), by)
        if is_changed and had_scale and not may_change:
            # This undoes the transaction.
            raise PermissionDenied("This photo has a scale already. Only a person can change it.")
        if is_changed:
            action = f"Set the scale of {frame.name} on {frame.stream}: {objects_text(objects)}."
            audit(by, action, frame.stream.plant_id)


def follow_stream(stream_id: int) -> None:
    """Carry a correction of the stream's set-up, such as other sieves, into its photos' own."""
    frames = Frame.including_set_aside.filter(stream=stream_id).exclude(own_setup=None)
    with short_step():
        Stream(pk=stream_id).lock()  # Waits for one that is getting its scale by the old set-up.
    for frame_ids in in_chunks(frames.values_list("pk", flat=True), PHOTOS_AT_A_TIME):
        with short_step():
            Stream(pk=stream_id).lock()
            stream = Stream.objects.get(pk=stream_id)
            for frame in frames.filter(pk__in=frame_ids):
                frame.stream = stream
                values = stored_values(frame.setup)
                _store(frame, {name: values[name] for name in OWN_FIELDS}, frame.setup.made_by)


def _store(frame: Frame, own: dict[str, Any], by: str) -> bool:
    """Give the frame its stream's set-up with these parts. Say whether that was a change."""
    stream = frame.stream
    values = stored_values(stream.setup_at(frame.captured_at)) | own
    if frame.own_setup_id and values == stored_values(frame.setup):
        return False
    now = timezone.now()
    setup = SetupVersion(stream=stream, valid_from=now, valid_until=now, made_by=by, **values)
    check_and_save(setup)
    frame.own_setup = setup
    frame.pinned = True  # Its scale can be mended only as long as it has its image.
    frame.save(update_fields=["own_setup", "pinned"])
    announce(EstimatesOutdated(stream.pk, [frame.pk], needs_outlining=True))
    return True
