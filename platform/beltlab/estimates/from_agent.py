"""Frames that an agent has measured in the plant, and sends without their images."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db import transaction

from beltlab.estimates.answering import Answering
from beltlab.estimates.measuring import Needs, keep, save_features
from beltlab.events import FramesArrived, Urgency, announce
from beltlab.frames.intake import check_backlog, urgency_of
from beltlab.frames.models import Frame
from beltlab.streams.models import SetupVersion, Stream
from beltlab.streams.outliners import stored_with_weights
from estimators.errors import BadInput
from estimators.imaging.measuring import Measurement, check_features
from estimators.psd.features import SurfaceFeatures
from estimators.quantities import QUANTITIES


@dataclass(frozen=True)
class Measured:
    frame: Frame
    """Not yet saved."""
    measuring_key: str
    measurement: Measurement


def measuring_key(setup: SetupVersion, needs: Needs) -> str:
    """Name all that decides what is measured, so that both sides can tell when it changes."""
    parts = [str(stored_with_weights(setup, needs.outliner).pk)]
    parts += [f"{name}{needs.extractor(name)}" for name in sorted(needs.quantities)]
    if needs.pretrained:
        parts.append("pretrained")
    return "-".join(parts)


@transaction.atomic
def receive_features(stream: Stream, sent: Sequence[Measured]) -> list[dict[str, Any]]:
    """For each, its `id`, or the `recipe` by which it must be measured again."""
    check_backlog(stream, max(item.frame.captured_at for item in sent))
    stream.lock()
    answering = Answering(stream)
    stored = stream.frames.filter(stated_at__in=[item.frame.stated_at for item in sent])
    known = {
        (time, sha256): pk for time, sha256, pk in stored.values_list("stated_at", "sha256", "pk")
    }
    answers: list[dict[str, Any]] = []
    features = []
    new: dict[Urgency, list[int]] = {Urgency.LIVE: [], Urgency.LATE: []}
    for item in sent:
        frame, key = item.frame, (item.frame.stated_at, item.frame.sha256)
        setup = stream.setup_at(frame.captured_at)
        needs = answering.needs_at(frame.captured_at)
        wanted = measuring_key(setup, needs)
        if key not in known and item.measuring_key == wanted:
            _check(item.measurement, needs)
            frame.trouble = item.measurement.trouble
            frame.save()
            known[key] = frame.pk
            features += keep(frame, setup, needs, item.measurement)
            new[urgency_of(frame.captured_at)].append(frame.pk)
        answers.append({"id": known[key]} if key in known else {"recipe": wanted})
    save_features(features)
    for urgency, frame_ids in new.items():
        announce(FramesArrived(stream.pk, frame_ids, urgency, needs_outlining=False))
    return answers


def _check(measurement: Measurement, needs: Needs) -> None:
    for name, data in measurement.features.items():
        check_features(name, data)
        features = QUANTITIES[name].unpack(data)
        if isinstance(features, SurfaceFeatures) and features.network != needs.extractor(name):
            raise BadInput("These features are of another network than their recipe names.")
