"""The image size to which a stream's scale, region and card belong, and changes of that size."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from typing import Any

from django.db.models import F

from beltlab.frames.models import Frame
from beltlab.streams.models import SetupVersion, Stream
from beltlab.streams.setups import counts_pixels_anew, stored_values
from estimators.errors import BadInput
from estimators.files.geometry import ImageSize
from estimators.files.images import size_of

FRAMES_TRIED = 20
"""To find one whose size is known, or whose image can be read."""


def sized_setup(frame: Frame) -> SetupVersion:
    """Give the set-up of the frame's time, and first fill in its image size if it lacks one.

    Set-ups that measure alike get the same size, so that none of their frames is measured again.
    """
    stream = frame.stream
    setup = frame.setup
    if setup.image_size or not setup.camera_without_files.counts_pixels:
        return setup
    alike = stream.setups_like(setup)
    sizes = (_size_of(each) for each in _frames_to_go_by(frame, alike))
    size = next(filter(None, sizes), None)
    if size is None:
        return setup
    rows = SetupVersion.objects.filter(pk__in=[each.pk for each in alike])
    rows.filter(image_size__isnull=True).update(image_size=list(size))
    for each in alike:
        each.refresh_from_db(fields=["image_size"])  # Another worker may have been first.
    return setup


def _frames_to_go_by(frame: Frame, setups: list[SetupVersion]) -> Iterator[Frame]:
    """List the set-ups' frames: the last that were measured, or else the earliest."""
    frames = frame.stream.frames.exclude(image="", width_px=None)
    starts = [setup.valid_from for setup in setups if setup.valid_from]
    if len(starts) == len(setups):
        frames = frames.filter(captured_at__gte=min(starts))
    ends = [setup.valid_until for setup in setups if setup.valid_until]
    if len(ends) == len(setups):
        frames = frames.filter(captured_at__lt=max(ends))
    measured = frames.filter(estimates__of_record=True).order_by("-captured_at")
    earliest = frames.order_by("captured_at")
    for candidate in (*measured[:FRAMES_TRIED], *earliest[:FRAMES_TRIED], frame):
        if frame.stream.setup_at(candidate.captured_at) in setups:
            yield candidate


def _size_of(frame: Frame) -> ImageSize | None:
    if frame.image_size or not frame.image:
        return frame.image_size
    try:
        return size_of(frame.read(), frame.setup.decoding)
    except (BadInput, FileNotFoundError):
        return None


def pixels_of(frame: Frame) -> int:
    """Count the pixels of a frame's image. One that cannot be read has none."""
    size = _size_of(frame)
    return size.width * size.height if size else 0


def stored_pixels(frame_ids: list[int]) -> dict[int, int]:
    """Count the pixels of those frames whose images are here, and whose sizes are known."""
    frames = Frame.objects.filter(pk__in=frame_ids, width_px__isnull=False).exclude(image="")
    return dict(frames.values_list("pk", F("width_px") * F("height_px")))


def save_sizes(sizes: Iterable[tuple[Frame, ImageSize | None]]) -> None:
    """Note the frames' sizes as they were decoded, with one query for each size."""
    ids_by_size = defaultdict(list)
    for frame, size in sizes:
        if size and size != frame.image_size:
            ids_by_size[size].append(frame.pk)
    for size, ids in ids_by_size.items():
        Frame.objects.filter(pk__in=ids).update(width_px=size.width, height_px=size.height)


def latest_size(stream: Stream) -> ImageSize | None:
    """Find the size of the images that the camera makes now."""
    sizes = map(_size_of, stream.frames.order_by("-captured_at")[:FRAMES_TRIED])
    return next(filter(None, sizes), None)


def tied_to_latest_size(
    stream: Stream, changes: dict[str, Any], confirms_size: bool = False
) -> tuple[dict[str, Any], datetime | None]:
    """Make a scale that is changed or confirmed one for the images that the camera makes now.

    Also give since when those have had another size than the set-up's, if they have.
    """
    size = latest_size(stream)
    is_anew = counts_pixels_anew(stored_values(stream.current_setup), changes)
    if size and (confirms_size or is_anew):
        return changes | {"image_size": size}, other_size_since(stream, size)
    return changes, None


def other_size_since(stream: Stream, size: ImageSize) -> datetime | None:
    """Find since when all frames have had that size, if the current set-up is for another."""
    setup = stream.current_setup
    camera = setup.camera_without_files
    if camera.fits(size):
        return None
    resized = replace(camera, image_size=size)
    frames = stream.frames.exclude(width_px=None).only(
        "captured_at", "width_px", "height_px", "stream"
    )
    if setup.valid_from:
        frames = frames.filter(captured_at__gte=setup.valid_from)
    since = None
    for frame in frames.order_by("-captured_at").iterator():
        assert frame.image_size
        if not resized.fits(frame.image_size):
            break
        since = frame.captured_at
    return since
