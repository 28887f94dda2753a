"""Computing the features that frames lack from their images, and keeping them."""

import logging
from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from typing import Self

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
from estimators.learning.models import Model
from estimators.mass.features import QuickFeatures
from estimators.mass.model import reads_only_sketch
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
    sketch_only: bool = False
    """For mass. Whatever needs the features in detail later measures them from the image."""

    @classmethod
    def of_model(cls, model: Model, quantity: str, outliner: Outliner | None) -> Self:
        """Say what the model needs to estimate. To learn, it needs more than a sketch."""
        return cls([quantity], outliner, model.method.setup.pretrained, reads_only_sketch(model))

    def camera(self, setup: SetupVersion) -> Setup:
        """Give the set-up as the estimators take it, with these needs added."""
        camera = with_weights(setup, self.outliner).camera
        camera = replace(camera, pretrained=self.pretrained, sketch_only=self.sketch_only)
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
            if row is None or (stored.has_image(frame) and not self._is_met_by(row)):
                lacking.append(quantity)
        return lacking

    def _is_met_by(self, row: FrameFeatures) -> bool:
        """Mass is measured to three depths, each with all before it: sketch, detail, appearance."""
        if row.quantity != MASS.name or row.refusal or self.sketch_only:
            return True
        if row.is_only_sketch:
            return False
        return not self.pretrained or row.load_as(QuickFeatures).appearance is not None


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
        trouble = _why_unreadable(future)
        # Such a frame keeps its features: a refusal would replace them.
        if trouble and _is_only_measured_again(task, stored):
            log.warning("Frame %d cannot be measured again: %s", task.frame.pk, trouble)
            stored.note_lost_image(task.frame)
            continue
        measurement, size = future.result()
        sizes.append((task.frame, size))
        new_rows += feature_rows(task.frame, task.setup, task.needs, measurement)
        _save_trouble_and_picture(task.frame, measurement)
    save_sizes(sizes)
    save_features(new_rows)
    stored.add(new_rows)


def lacking_detail(frames: Iterable[Frame], stored: StoredFeatures) -> list[Frame]:
    """List the frames that have only a sketch of their mass, and an image that gives the rest."""
    lacking = []
    for frame in filter(stored.has_image, frames):
        row = stored.find(frame, MASS.name, outliner=None)
        if row and row.is_only_sketch:
            lacking.append(frame)
    return lacking


def measure_detail(frames: Iterable[Frame], stored: StoredFeatures) -> None:
    """Measure in detail those of the frames that have only a sketch."""
    in_detail = Needs([MASS.name], outliner=None)
    measure(lacking_detail(frames, stored), lambda frame: in_detail, stored)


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


def _why_unreadable(measured: Future[MeasuredFile]) -> str:
    """Say that the image's file is missing, or why it gave no mass. Otherwise give ""."""
    if isinstance(measured.exception(), FileNotFoundError):
        return "its image is missing from the storage"
    measurement, _size = measured.result()
    return measurement.refusals.get(MASS.name, "")


def _is_only_measured_again(task: _Task, stored: StoredFeatures) -> bool:
    """Tell whether the frame has features, and is read only for more. It can do without."""
    if task.quantities == [MASS.name]:
        return stored.find(task.frame, MASS.name, outliner=None) is not None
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
    """Store the rows, in place of any that were measured in the same way, but no sketch.

    Another worker may meanwhile have stored that frame's features in detail.
    """
    _insert([row for row in rows if not row.is_only_sketch], on_conflict_set=["data", "refusal"])
    # This changes nothing, but unlike `ignore_conflicts` it gives each row its id.
    _insert([row for row in rows if row.is_only_sketch], on_conflict_set=["extractor"])


def _insert(rows: list[FrameFeatures], on_conflict_set: list[str]) -> None:
    FrameFeatures.objects.bulk_create(
        rows,
        update_conflicts=True,
        unique_fields=["frame", "quantity", "setup", "extractor"],
        update_fields=on_conflict_set,
    )
