"""Computing the features that frames lack from their images, and keeping them."""

import logging
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

from django.utils import timezone

from beltlab.estimates.models import FrameFeatures
from beltlab.estimates.stored_features import StoredFeatures
from beltlab.frames.image_sizes import pixels_of, save_sizes, sized_setup
from beltlab.frames.models import CameraLink, Frame
from beltlab.streams.models import SetupVersion
from beltlab.streams.outliners import Outliner, stored_with_weights, with_weights
from estimators.compute.threads import in_threads, pixel_budget
from estimators.imaging.camera import Setup
from estimators.imaging.measuring import Measurement
from estimators.imaging.measuring_files import MeasuredFile, measure_file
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
        """Give the set-up as the estimators take it, with these needs added."""
        camera = replace(with_weights(setup, self.outliner).camera, pretrained=self.pretrained)
        if self.outliner:
            return replace(camera, network=self.outliner.network)
        return camera

    def extractor(self, quantity: str) -> int:
        """Give the number under which that quantity's features are stored."""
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
    """One frame to measure, with all that needs the database already looked up."""

    frame: Frame
    needs: Needs
    setup: SetupVersion
    camera: Setup
    quantities: list[str]
    pixels: int


def measure(
    frames: Sequence[Frame],
    needs_of: Callable[[Frame], Needs],
    stored: StoredFeatures,
    may_be_shown: bool = False,
) -> None:
    """Measure what the frames lack, and add it to `stored`.

    Two workers that race write the same rows. With `may_be_shown`, one frame's picture is also
    drawn, if someone is watching its stream.
    """
    tasks = _tasks_for(frames, needs_of, stored)
    shown = None
    if may_be_shown:
        shown = _frame_to_show([task.frame for task in tasks])

    def run(task: _Task) -> MeasuredFile:
        """Measure the image. This runs on another thread, and must not use the database."""
        with_picture = task.frame == shown
        with pixel_budget.room_for(task.pixels):
            return measure_file(task.frame.read(), task.camera, task.quantities, with_picture)

    new_rows = []
    sizes = []
    for task, future in zip(tasks, in_threads(run, tasks), strict=True):
        is_missing = isinstance(future.exception(), FileNotFoundError)
        if is_missing and _is_only_outlined_again(task, stored):
            log.warning("The image of frame %d is missing from the storage", task.frame.pk)
            stored.note_lost_image(task.frame)
            continue
        measurement, size = future.result()
        sizes.append((task.frame, size))
        new_rows += feature_rows(task.frame, task.setup, task.needs, measurement)
        _save_trouble_and_picture(task.frame, measurement)
    save_sizes(sizes)
    save_features(new_rows)
    stored.add(new_rows)


def _tasks_for(
    frames: Sequence[Frame], needs_of: Callable[[Frame], Needs], stored: StoredFeatures
) -> list[_Task]:
    tasks = []
    for frame in frames:
        needs = needs_of(frame)
        lacking = needs.lacking(frame, stored)
        if lacking:
            setup = sized_setup(frame)
            tasks.append(_Task(frame, needs, setup, needs.camera(setup), lacking, pixels_of(frame)))
    return tasks


def _frame_to_show(frames: list[Frame]) -> Frame | None:
    """Pick the newest, if someone is watching its stream. Here its outlines cost almost nothing."""
    if not frames:
        return None
    newest = max(frames, key=lambda frame: frame.captured_at)
    watched = CameraLink.objects.filter(stream=newest.stream, watched_until__gt=timezone.now())
    showing_no_newer = watched.exclude(picture_of__captured_at__gt=newest.captured_at)
    return newest if showing_no_newer.exists() else None


def _is_only_outlined_again(task: _Task, stored: StoredFeatures) -> bool:
    """Tell whether the frame has outlines, and is read only for new ones. It can do without."""
    return task.quantities == [PSD.name] and bool(stored.outliners([task.frame]))


def _save_trouble_and_picture(frame: Frame, measurement: Measurement) -> None:
    if measurement.trouble != frame.trouble:
        Frame.objects.filter(pk=frame.pk).update(trouble=measurement.trouble)
    if measurement.picture:
        link = CameraLink.objects.filter(stream=frame.stream)
        link.update(picture=measurement.picture, picture_of=frame)


def feature_rows(
    frame: Frame, setup: SetupVersion, needs: Needs, measurement: Measurement
) -> list[FrameFeatures]:
    """Make an unsaved row for each quantity that was measured or refused."""
    rows = []
    for quantity in (*measurement.features, *measurement.refusals):
        measured_under = setup
        if QUANTITIES[quantity].is_curve:
            measured_under = stored_with_weights(setup, needs.outliner)
        row = FrameFeatures(
            frame=frame,
            setup=measured_under,
            quantity=quantity,
            extractor=needs.extractor(quantity),
            data=measurement.features.get(quantity, b""),
            refusal=measurement.refusals.get(quantity, ""),
        )
        rows.append(row)
    return rows


def save_features(rows: list[FrameFeatures]) -> None:
    """Store the rows, in place of any that were measured in the same way."""
    FrameFeatures.objects.bulk_create(
        rows,
        update_conflicts=True,
        unique_fields=["frame", "quantity", "setup", "extractor"],
        update_fields=["data", "refusal"],
    )


def can_gain_appearance(row: FrameFeatures, frame: Frame) -> bool:
    """Tell whether a row of mass lacks the pretrained features, and the frame can give them."""
    if row.quantity != MASS.name or row.refusal or not frame.image:
        return False
    return row.load_as(MassFeatures).appearance is None
