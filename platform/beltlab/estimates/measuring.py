"""A frame's features: looked up, or computed from its image and kept."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from beltlab.estimates.models import FrameFeatures
from beltlab.frames.models import Frame
from beltlab.streams.models import SetupVersion
from estimators.camera import Setup
from estimators.errors import BadInput, Refusal
from estimators.features import pack
from estimators.images import decode
from estimators.pipeline import side_by_side
from estimators.quantities import QUANTITIES

Measured = dict[tuple[int, str], FrameFeatures]
"""By frame and quantity."""


def stored_features(frames: Sequence[Frame]) -> Measured:
    """Those that exist for today's extractors and the set-up that was valid at capture."""
    setups = {frame.pk: frame.stream.setup_at(frame.captured_at).pk for frame in frames}
    ids = list(setups)
    return {
        (row.frame_id, row.quantity): row
        for start in range(0, len(ids), 5000)
        for row in FrameFeatures.objects.filter(frame__in=ids[start : start + 5000])
        if (row.setup_id, row.extractor)
        == (setups[row.frame_id], QUANTITIES[row.quantity].extractor)
    }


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
    new = [row for done in side_by_side(lambda t: _measure(*t), tasks) for row in done.result()]
    FrameFeatures.objects.bulk_create(
        new,
        update_conflicts=True,
        unique_fields=["frame", "quantity", "setup", "extractor"],
        update_fields=["data", "refusal"],
    )
    return known | {(row.frame_id, row.quantity): row for row in new}


def can_gain_appearance(row: FrameFeatures, frame: Frame) -> bool:
    return bool(frame.image) and not row.refusal and "appearance" not in row.load()


def _measure(
    frame: Frame, setup: SetupVersion, camera: Setup, quantities: Collection[str]
) -> list[FrameFeatures]:
    """Runs on another thread, and so must not use the database."""
    rows, image = [], None
    for name in quantities:
        quantity = QUANTITIES[name]
        row = FrameFeatures(frame=frame, setup=setup, quantity=name, extractor=quantity.extractor)
        try:
            if not frame.image:
                raise Refusal("the image is no longer stored")
            image = decode(frame.read()) if image is None else image
            row.data = pack(quantity.estimator.measure(image, camera))
        except (Refusal, BadInput) as reason:
            row.refusal = str(reason)
        rows.append(row)
    return rows
