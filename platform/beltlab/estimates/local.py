"""Frames that an agent has measured in the plant, and sends without their images."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db import transaction

from beltlab.estimates.measuring import keep, save_features
from beltlab.frames.intake import check_backlog, urgency
from beltlab.frames.models import Frame
from beltlab.jobs.kinds import enqueue
from beltlab.registry.deployments import History
from beltlab.registry.versions import load
from beltlab.streams.models import QuantityName, SetupVersion, Stream
from estimators.measuring import Measurement, check_features
from estimators.quantities import QUANTITIES


@dataclass(frozen=True)
class Measured:
    frame: Frame
    """Not yet saved."""
    recipe: str
    measurement: Measurement


def needs_pretrained(history: History, frame: Frame) -> bool:
    version = history.trained_at(frame.captured_at)
    return bool(version and load(version).method.setup.pretrained)


def recipe(stream: Stream, setup: SetupVersion, pretrained: bool) -> str:
    """Names all that decides what is measured, so that both sides can tell when it changes."""
    extractors = [f"{name}{QUANTITIES[name].extractor}" for name in sorted(stream.quantities)]
    return "-".join([str(setup.pk), *extractors, *["pretrained"] * pretrained])


@transaction.atomic
def receive_features(stream: Stream, sent: Sequence[Measured]) -> list[dict[str, Any]]:
    """For each, its `id`, or the `recipe` by which it must be measured again."""
    check_backlog(stream, max(item.frame.captured_at for item in sent))
    stream.lock()
    history = History(stream, QuantityName.MASS)
    stored = stream.frames.filter(stated_at__in=[item.frame.stated_at for item in sent])
    known = {
        (time, sha256): pk for time, sha256, pk in stored.values_list("stated_at", "sha256", "pk")
    }
    answers: list[dict[str, Any]] = []
    features, new = [], {"": list[int](), "late": list[int]()}
    for item in sent:
        frame, key = item.frame, (item.frame.stated_at, item.frame.sha256)
        setup = stream.setup_at(frame.captured_at)
        wanted = recipe(stream, setup, needs_pretrained(history, frame))
        if key not in known and item.recipe == wanted:
            for name, data in item.measurement.features.items():
                check_features(name, data)
            frame.trouble = item.measurement.trouble
            frame.save()
            known[key] = frame.pk
            features += keep(frame, setup, item.measurement)
            new[urgency(frame.captured_at)].append(frame.pk)
        answers.append({"id": known[key]} if key in known else {"recipe": wanted})
    save_features(features)
    for how, ids in new.items():
        enqueue(f"estimate {how}".strip(), ids, lane=stream.pk)
    return answers
