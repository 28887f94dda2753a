"""A frame's features together with the check of the cabinet that came before it.

Estimates, comparisons and training all load them here, so they see a frame in the same way.
"""

from collections.abc import Sequence
from datetime import datetime
from functools import partial

from beltlab.estimates.models import FrameFeatures
from beltlab.lab.pairs import Pair
from beltlab.streams.models import CabinetCheck, Stream
from estimators.errors import BadInput, Refusal
from estimators.imaging.measuring_files import all_refused, measure_file
from estimators.learning.reference import ReferenceMethod, out_of_order
from estimators.learning.samples import Pending
from estimators.quantities import QUANTITIES
from estimators.values.features import Features


def check_for(stream: Stream, quantity: str, time: datetime) -> CabinetCheck | None:
    """Find the check that corrects a frame of that time: the last before it, overdue or not."""
    if not QUANTITIES[quantity].is_content:
        return None
    check = stream.last_check_at(time)
    if check is None or check.piece.quantity != quantity or not has_optics_of(check, time):
        return None
    return check


def has_optics_of(check: CabinetCheck, time: datetime) -> bool:
    """Tell whether the camera was still set up as for the check."""
    return check.stream.setup_at(check.taken_at).optics == check.stream.setup_at(time).optics


def load_checked(row: FrameFeatures, check: CabinetCheck | None) -> Features:
    """Load a frame's features so that models correct them by the check. May raise `Refusal`."""
    features = row.load()
    if check is None:
        return features
    return method_of(check).attach(features, piece_features(check), check.piece.content_pct)


def loaders_of(pair: Pair, rows: Sequence[FrameFeatures]) -> list[Pending]:
    """Give `load_checked` for each of these rows, which belong to frames of the sample."""
    times = {frame.pk: frame.captured_at for frame in pair.frames}
    loaders: list[Pending] = []
    for row in rows:
        check = check_for(pair.stream, pair.quantity, times[row.frame_id])
        loaders.append(partial(load_checked, row, check))
    return loaders


def method_of(check: CabinetCheck) -> ReferenceMethod:
    method = QUANTITIES[check.piece.quantity].estimator.reference
    assert method  # Only such a quantity gets a piece.
    return method


def piece_features(check: CabinetCheck) -> Features:
    """Give the features of the piece's photo, or raise the `Refusal` of the frames after it."""
    stream = check.stream
    on_record = stream.setup_at(check.taken_at)
    if check.setup_id is None or stream.setup_numbered(check.setup_id).optics != on_record.optics:
        # The set-up has been corrected for the past.
        with check.image.open("rb") as file:
            measure_check(check, file.read())
        check.save(update_fields=["setup", "data", "refusal"])
    if check.refusal:
        raise out_of_order(Refusal(check.refusal))
    return QUANTITIES[check.piece.quantity].unpack(bytes(check.data))


def measure_check(check: CabinetCheck, image_file: bytes) -> None:
    """Fill in the check's features or its refusal, as a frame of its time would get them."""
    quantity = check.piece.quantity
    check.setup = check.stream.setup_at(check.taken_at)
    try:
        measurement, _size = measure_file(image_file, check.setup.camera, [quantity])
    except BadInput as reason:
        measurement = all_refused([quantity], reason)
    check.data = measurement.features.get(quantity, b"")
    check.refusal = measurement.refusals.get(quantity, "")
