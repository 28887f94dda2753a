"""Computing the features that frames lack from their images, and keeping them."""

import logging
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

from django.utils import timezone

from beltlab.estimates.models import FrameFeatures
from beltlab.estimates.stored_features import StoredFeatures
from beltlab.frames.models import CameraLink, Frame
from beltlab.streams.models import SetupVersion
from beltlab.streams.outliners import Outliner, stored_with_weights, with_weights
from estimators.compute.threads import in_threads
from estimators.errors import BadInput
from estimators.files.images import decode
from estimators.imaging.camera import Setup
from estimators.imaging.measuring import Measurement, measure_frame
from estimators.mass.features import MassFeatures
from estimators.mass.quantity import MASS
from estimators.psd.quantity import PSD
from estimators.quantities import QUANTITIES

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Needs:
    """What models need of a frame, beyond what its set-up decides."""

    quantities: Collection[str]
    outliner: Outliner | None
    """For particle size."""
    pretrained: bool = False
    """For mass. Pretrained features are slow, so only the frames that need them get them."""

    def camera(self, setup: SetupVersion) -> Setup:
        camera = replace(with_weights(setup, self.outliner).camera, pretrained=self.pretrained)
        if self.outliner:
            return replace(camera, network=self.outliner.network)
        return camera

    def extractor(self, quantity: str) -> int:
        if QUANTITIES[quantity].is_curve and self.outliner:
            return self.outliner.network
        return QUANTITIES[quantity].extractor

    def lacking(self, frame: Frame, stored: StoredFeatures) -> list[str]:
        """List the quantities that must still be measured."""
        lacking = []
        for quantity in self.quantities:
            row = stored.find(frame, quantity, self.outliner)
            if row is None or (self.pretrained and can_gain_appearance(row, frame)):
                lacking.append(quantity)
        return lacking


@dataclass(frozen=True)
class _Task:
    frame: Frame
    needs: Needs
    setup: SetupVersion
    camera: Setup
    quantities: list[str]


def measure(
    frames: Sequence[Frame],
    needs_of: Callable[[Frame], Needs],
    stored: StoredFeatures,
    may_be_shown: bool = False,
) -> None:
    """Measure what the frames lack, and add it to `stored`.

    Two workers that race write the same rows.
    """
    tasks = []
    for frame in frames:
        needs = needs_of(frame)
        if lacking := needs.lacking(frame, stored):
            setup = frame.stream.setup_at(frame.captured_at)
            tasks.append(_Task(frame, needs, setup, needs.camera(setup), lacking))
    shown = _to_be_shown([task.frame for task in tasks]) if may_be_shown else None
    done = in_threads(lambda task: _measure(task, task.frame == shown), tasks)
    new = []
    for task, result in zip(tasks, done, strict=True):
        frame = task.frame
        if isinstance(result.exception(), FileNotFoundError) and _outlines_again(task, stored):
            log.warning("The image of frame %d is missing from the storage", frame.pk)
            stored.note_lost_image(frame)
            continue
        measurement = result.result()
        new += keep(frame, task.setup, task.needs, measurement)
        if measurement.trouble != frame.trouble:
            Frame.objects.filter(pk=frame.pk).update(trouble=measurement.trouble)
        if measurement.picture:
            CameraLink.objects.filter(stream=frame.stream).update(
                picture=measurement.picture, picture_of=frame
            )
    save_features(new)
    stored.add(new)


def _outlines_again(task: _Task, stored: StoredFeatures) -> bool:
    """Whether the frame has outlines, and is read only for new ones. It can do without those."""
    return task.quantities == [PSD.name] and bool(stored.outliners([task.frame]))


def keep(
    frame: Frame, setup: SetupVersion, needs: Needs, measurement: Measurement
) -> list[FrameFeatures]:
    """Make a measurement's rows, which are not yet saved."""
    return [
        FrameFeatures(
            frame=frame,
            setup=stored_with_weights(setup, needs.outliner)
            if QUANTITIES[name].is_curve
            else setup,
            quantity=name,
            extractor=needs.extractor(name),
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
    if row.quantity != MASS.name or row.refusal or not frame.image:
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


def _measure(task: _Task, shown: bool) -> Measurement:
    """Runs on another thread, and so must not use the database."""
    try:
        return measure_frame(decode(task.frame.read()), task.camera, task.quantities, shown)
    except BadInput as reason:
        return Measurement({}, dict.fromkeys(task.quantities, str(reason)))
