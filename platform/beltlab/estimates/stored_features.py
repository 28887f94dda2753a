"""Looking up frames' stored features. A frame can have those of several outliners."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from django.utils.translation import gettext_noop

from beltlab.estimates.models import Estimate, FrameFeatures
from beltlab.estimates.rescaling import carried_over
from beltlab.frames.models import Frame
from beltlab.streams.models import SetupVersion
from beltlab.streams.outliners import Outliner, outliner_in
from estimators.errors import Refusal
from estimators.psd.networks import FIRST_NETWORK
from estimators.psd.quantity import PSD
from estimators.quantities import QUANTITIES

IMAGE_GONE = gettext_noop("the image is no longer stored")
OTHER_OPTICS = gettext_noop(
    "measured under a set-up that has since been corrected, and the image is not stored"
)
FOR_WANT_OF_IMAGE = (IMAGE_GONE, OTHER_OPTICS)
"""These refusals end if the image arrives."""
FRAMES_A_QUERY = 5000


class StoredFeatures:
    """The features of some frames. Wherever an outliner is given, it counts only for size."""

    def __init__(self, frames: Iterable[Frame]) -> None:
        self._rows: dict[tuple[int, str], list[FrameFeatures]] = defaultdict(list)
        self._lost_frame_ids: set[int] = set()
        ids = [frame.pk for frame in frames]
        for start in range(0, len(ids), FRAMES_A_QUERY):
            rows = FrameFeatures.objects.filter(frame__in=ids[start : start + FRAMES_A_QUERY])
            self.add(rows.order_by("pk"))

    def add(self, rows: Iterable[FrameFeatures]) -> None:
        for row in rows:
            self._rows[row.frame_id, row.quantity].append(row)

    def note_lost_image(self, frame: Frame) -> None:
        """Go on as if the image were gone. That is not stored, since its file may come back."""
        self._lost_frame_ids.add(frame.pk)

    def has_image(self, frame: Frame) -> bool:
        return bool(frame.image) and frame.pk not in self._lost_frame_ids

    def find(self, frame: Frame, quantity: str, outliner: Outliner | None) -> FrameFeatures | None:
        """Find the features under the set-up of the frame's time. None if they must be measured.

        A frame without its image cannot be measured again. It gives those of another set-up,
        rescaled, or else a refusal that is not stored, since an agent may yet send the image.
        """
        rows = self._made_by(frame, quantity, outliner)
        for row in reversed(rows):
            if has_current_optics(row, frame):
                return row
        if self.has_image(frame):
            return None
        setup = frame.setup
        for row in reversed(rows):
            carried = _as_under(setup, row, frame)
            if carried:
                return carried
        reason = OTHER_OPTICS if rows else IMAGE_GONE
        return FrameFeatures(frame=frame, setup=setup, quantity=quantity, refusal=reason)

    def of_all(
        self, frames: Sequence[Frame], quantity: str, outliner: Outliner | None
    ) -> list[FrameFeatures] | None:
        """Find each frame's features, in order. None if any must still be measured."""
        rows = []
        for frame in frames:
            row = self.find(frame, quantity, outliner)
            if row is None:
                return None
            rows.append(row)
        return rows

    def behind(self, estimate: Estimate) -> FrameFeatures | None:
        """Find the features from which an estimate was made."""
        frame = estimate.frame
        setup = frame.stream.setup_numbered(estimate.setup_id)
        if estimate.features_id is None:
            # Beltlab 0.1 did not note them, and had only the first network.
            return self.find(frame, estimate.quantity, outliner_in(setup, FIRST_NETWORK))
        for row in self._rows[frame.pk, estimate.quantity]:
            if row.pk == estimate.features_id:
                return _as_under(setup, row, frame)
        return None

    def outliners(self, frames: Sequence[Frame]) -> list[Outliner]:
        """List those that have measured any of the frames, in the order in which they did."""
        outliners = []
        for frame in frames:
            for row in self._rows[frame.pk, PSD.name]:
                outliner = outliner_behind(row, frame)
                if outliner not in outliners:
                    outliners.append(outliner)
        return outliners

    def can_give(self, frames: Sequence[Frame], outliner: Outliner | None) -> bool:
        """Tell whether at least half of the frames have that outliner's features, or an image."""
        if outliner is None:
            return True
        able = [
            frame
            for frame in frames
            if self.has_image(frame) or self._made_by(frame, PSD.name, outliner)
        ]
        return 2 * len(able) >= len(frames)

    def _made_by(
        self, frame: Frame, quantity: str, outliner: Outliner | None
    ) -> list[FrameFeatures]:
        """List the frame's rows of that outliner, or of today's extractor, the oldest first."""
        rows = self._rows[frame.pk, quantity]
        measured = QUANTITIES[quantity]
        if measured.is_curve:
            return [row for row in rows if outliner_behind(row, frame) == outliner]
        return [row for row in rows if row.extractor == measured.extractor]


def outliner_behind(row: FrameFeatures, frame: Frame) -> Outliner:
    """Give the outliner that measured a row of particle size."""
    weights = frame.stream.setup_numbered(row.setup_id).outline_weights.name
    return Outliner(row.extractor, weights or "")


def is_rescaled(estimate: Estimate) -> bool:
    """Tell whether an estimate was made from features that were measured at another scale."""
    if estimate.refused or QUANTITIES[estimate.quantity].is_content:
        return False
    row = FrameFeatures.objects.filter(pk=estimate.features_id or 0).first()
    return row is not None and row.setup.view["scale"] != estimate.setup.view["scale"]


def _as_under(setup: SetupVersion, row: FrameFeatures, frame: Frame) -> FrameFeatures | None:
    if row.setup_id == setup.pk:
        return row
    if _is_of_other_size(frame, setup):
        return None
    return carried_over(row, frame.stream.setup_numbered(row.setup_id).optics, setup.optics)


def _is_of_other_size(frame: Frame, setup: SetupVersion) -> bool:
    if frame.image_size is None:
        return False
    try:
        setup.camera_without_files.check_size(frame.image_size)
    except Refusal:
        return True
    return False


def has_current_optics(row: FrameFeatures, frame: Frame) -> bool:
    """Tell whether the optics on record for the frame's time are those that measured the row."""
    on_record = frame.setup
    if row.setup_id == on_record.pk:
        return True
    return frame.stream.setup_numbered(row.setup_id).optics == on_record.optics
