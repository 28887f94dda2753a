"""A frame's features: looked up, or computed from its image and kept."""

from collections.abc import Collection, Iterable, Sequence

from beltlab.estimates.models import FrameFeatures
from beltlab.frames.models import Frame
from estimators.errors import BadInput, Refusal
from estimators.features import pack
from estimators.images import decode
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


def measure(frames: Sequence[Frame]) -> Measured:
    """The features of all the frames' quantities. Two workers that race write the same rows."""
    known = stored_features(frames)
    new = [
        row
        for frame in frames
        for row in _measure(
            frame, [q for q in frame.stream.quantities if (frame.pk, q) not in known]
        )
    ]
    FrameFeatures.objects.bulk_create(new, ignore_conflicts=True)
    return known | {(row.frame_id, row.quantity): row for row in new}


def _measure(frame: Frame, quantities: Collection[str]) -> Iterable[FrameFeatures]:
    setup, image = frame.stream.setup_at(frame.captured_at), None
    for name in quantities:
        quantity = QUANTITIES[name]
        row = FrameFeatures(frame=frame, setup=setup, quantity=name, extractor=quantity.extractor)
        try:
            if not frame.image:
                raise Refusal("the image is no longer stored")
            image = decode(frame.read()) if image is None else image
            row.data = pack(quantity.estimator.measure(image, setup.camera))
        except (Refusal, BadInput) as reason:
            row.refusal = str(reason)
        yield row
