"""Frames that an agent has measured in the plant, and sends without their images."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from django.db import transaction
from django.utils import timezone

from beltlab.agent_messages import FrameReceipt, MeasuringKey
from beltlab.estimates.answering import Answering
from beltlab.estimates.measuring import Needs, feature_rows, save_features
from beltlab.events import FramesArrived, Urgency, announce
from beltlab.frames.capture import check_capture_time
from beltlab.frames.image_sizes import sized_setup
from beltlab.frames.intake import check_backlog, count_waiting, urgency_of
from beltlab.frames.models import Frame
from beltlab.streams.models import SetupVersion, Stream
from beltlab.streams.outliners import stored_with_weights
from beltlab.streams.thinned import check_not_closed
from estimators.errors import BadInput, Refusal
from estimators.imaging.measuring import Measurement, check_features
from estimators.imaging.measuring_files import all_refused
from estimators.psd.features import SurfaceFeatures
from estimators.quantities import QUANTITIES


@dataclass(frozen=True)
class FrameFromAgent:
    frame: Frame
    """The row to save, if the frame is new and measured in the right way."""
    measuring_key: str
    """By which the agent has measured it."""
    measurement: Measurement

    def fits(self, measuring_key: str, quantities: Sequence[str]) -> bool:
        """Say whether it was measured by this key, with one result for each quantity."""
        measured = [*self.measurement.features, *self.measurement.refusals]
        return self.measuring_key == measuring_key and sorted(measured) == sorted(quantities)


def measuring_key_at(stream: Stream, time: datetime) -> str:
    """Name the way in which a frame of that time must be measured."""
    return _measuring_key(stream.setup_at(time), Answering(stream).needs_at(time))


def _measuring_key(setup: SetupVersion, needs: Needs) -> str:
    key = MeasuringKey(
        setup_id=stored_with_weights(setup, needs.outliner).pk,
        extractors={name: needs.extractor(name) for name in needs.quantities},
        pretrained=needs.pretrained,
    )
    return str(key)


@transaction.atomic
def receive_features(stream: Stream, sent: Sequence[FrameFromAgent]) -> list[FrameReceipt]:
    """Store the frames that are new and measured in the right way. Give a receipt for each."""
    check_backlog(count_waiting(stream), max(item.frame.captured_at for item in sent))
    stream.lock()
    stream.check_not_retired()
    # An agent sends its newest frame first, and a set-up takes the size of its earliest.
    sized_setup(min((item.frame for item in sent), key=lambda frame: frame.captured_at))
    answering = Answering(stream)
    known_ids = _ids_of_stored_frames(stream, [item.frame.stated_at for item in sent])
    receipts = []
    features = []
    new_ids: dict[Urgency, list[int]] = {Urgency.LIVE: [], Urgency.LATE: []}
    for item in sent:
        frame = item.frame
        identity = (frame.stated_at, frame.sha256)
        setup = stream.setup_at(frame.captured_at)
        needs = answering.needs_at(frame.captured_at)
        wanted_key = _measuring_key(setup, needs)
        if identity in known_ids:
            receipts.append(FrameReceipt(frame_id=known_ids[identity]))
            continue
        check_capture_time(frame.captured_at, timezone.now())
        check_not_closed(stream, frame.captured_at)
        if not item.fits(wanted_key, stream.quantities):
            receipts.append(FrameReceipt(measuring_key=wanted_key))
            continue
        _check_measurement(item.measurement, needs)
        measurement = _refused_if_of_other_size(item)
        frame.trouble = measurement.trouble
        frame.save()
        known_ids[identity] = frame.pk
        features += feature_rows(frame, setup, needs, measurement)
        new_ids[urgency_of(frame.captured_at)].append(frame.pk)
        receipts.append(FrameReceipt(frame_id=frame.pk))
    save_features(features)
    for urgency, frame_ids in new_ids.items():
        announce(FramesArrived(stream.pk, frame_ids, urgency, needs_outlining=False))
    return receipts


def _refused_if_of_other_size(item: FrameFromAgent) -> Measurement:
    """Check the size here, since an agent keeps a set-up as it was before its first frame."""
    frame = item.frame
    if frame.image_size:
        try:
            sized_setup(frame).camera_without_files.check_size(frame.image_size)
        except Refusal as reason:
            return all_refused(frame.stream.quantities, reason)
    return item.measurement


def _ids_of_stored_frames(stream: Stream, times: list[datetime]) -> dict[tuple[datetime, str], int]:
    """Look up the frames of these stated times, by that time and their hash."""
    frames = Frame.including_set_aside.filter(stream=stream, stated_at__in=times)
    rows = frames.values_list("stated_at", "sha256", "pk")
    return {(stated_at, sha256): pk for stated_at, sha256, pk in rows}


def _check_measurement(measurement: Measurement, needs: Needs) -> None:
    for name, data in measurement.features.items():
        check_features(name, data)
        features = QUANTITIES[name].unpack(data)
        if isinstance(features, SurfaceFeatures) and features.network != needs.extractor(name):
            raise BadInput("These features are of another network than their recipe names.")
