"""A frame's features: looked up, or computed from its image and kept."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from django.utils import timezone

from beltlab.estimates.models import FrameFeatures
from beltlab.frames.models import CameraLink, Frame
from beltlab.streams.models import SetupVersion
from estimators.camera import Setup
from estimators.errors import BadInput
from estimators.images import decode
from estimators.mass.features import MassFeatures
from estimators.measuring import Measurement, measure_frame
from estimators.pipeline import side_by_side
from estimators.quantities import QUANTITIES

Measured = dict[tuple[int, str], FrameFeatures]
"""By frame and quantity."""


def stored_features(frames: Sequence[Frame]) -> Measured:
    """Those of today's extractors that hold for the set-up that was valid at capture.

    They do if only something like the travel time has been corrected since. A frame without
    its image keeps whatever it has, since it cannot be measured again.
    """
    by_id, found = {frame.pk: frame for frame in frames}, Measured()
    ids = list(by_id)
    for start in range(0, len(ids), 5000):
        for row in FrameFeatures.objects.filter(frame__in=ids[start : start + 5000]).order_by("pk"):
            frame = by_id[row.frame_id]
            if row.extractor == QUANTITIES[row.quantity].extractor and (
                holds(row, frame) or not frame.image
            ):
                found[row.frame_id, row.quantity] = row
    return found


def holds(row: FrameFeatures, frame: Frame) -> bool:
    then = frame.stream.setup_at(frame.captured_at)
    return (
        row.setup_id == then.pk or frame.stream.setup_numbered(row.setup_id).optics == then.optics
    )


def measure(frames: Sequence[Frame], pretrained: Callable[[Frame], bool]) -> Measured:
    """The features of all the frames' quantities. Two workers that race write the same rows.

    Pretrained features are slow, so they are added only to the frames that `pretrained` names.
    """
    known, tasks = stored_features(frames), []
    for frame in frames:
        setup = frame.stream.setup_at(frame.captured_at)
        camera = replace(setup.camera, pretrained=pretrained(frame))
        lacking = [
            name
            for name in frame.stream.quantities
            if (row := known.get((frame.pk, name))) is None
            or (name == "mass" and camera.pretrained and can_gain_appearance(row, frame))
        ]
        tasks += [(frame, setup, camera, lacking)] if lacking else []
    shown = _to_be_shown([task[0] for task in tasks])
    done = side_by_side(lambda task: _measure(task[0], task[2], task[3], task[0] == shown), tasks)
    new = []
    for (frame, setup, *_), result in zip(tasks, done, strict=True):
        new += keep(frame, setup, measurement := result.result())
        if measurement.trouble != frame.trouble:
            Frame.objects.filter(pk=frame.pk).update(trouble=measurement.trouble)
        if measurement.picture:
            CameraLink.objects.filter(stream=frame.stream).update(
                picture=measurement.picture, picture_of=frame
            )
    save_features(new)
    return known | {(row.frame_id, row.quantity): row for row in new}


def keep(frame: Frame, setup: SetupVersion, measurement: Measurement) -> list[FrameFeatures]:
    return [
        FrameFeatures(
            frame=frame,
            setup=setup,
            quantity=name,
            extractor=QUANTITIES[name].extractor,
            data=measurement.features.get(name, b""),
            refusal=measurement.refusals.get(name, ""),
        )
        for name in (*measurement.features, *measurement.refusals)
    ]


def save_features(rows: list[FrameFeatures]) -> None:
    key = ["frame", "quantity", "setup", "extractor"]
    FrameFeatures.objects.bulk_create(
        rows, update_conflicts=True, unique_fields=key, update_fields=["data", "refusal"]
    )


def can_gain_appearance(row: FrameFeatures, frame: Frame) -> bool:
    if row.quantity != "mass" or row.refusal or not frame.image:
        return False
    return row.load_as(MassFeatures).appearance is None


def _to_be_shown(frames: list[Frame]) -> Frame | None:
    """The newest, if someone is watching its stream. Here its outlines cost next to nothing."""
    newest = max(frames, key=lambda frame: frame.captured_at, default=None)
    if newest is None:
        return None
    watched = CameraLink.objects.filter(stream=newest.stream, watched_until__gt=timezone.now())
    return (
        newest if watched.exclude(picture_of__captured_at__gt=newest.captured_at).exists() else None
    )


def _measure(frame: Frame, camera: Setup, quantities: Collection[str], shown: bool) -> Measurement:
    """Runs on another thread, and so must not use the database."""
    try:
        if not frame.image:
            raise BadInput("the image is no longer stored")
        return measure_frame(decode(frame.read()), camera, quantities, shown)
    except BadInput as reason:
        return Measurement({}, dict.fromkeys(quantities, str(reason)))
