"""A frame under a set-up that is still being typed."""

from copy import copy
from dataclasses import replace
from typing import Any

from django.utils import timezone

from beltlab.estimates.local import needs_pretrained
from beltlab.estimates.measuring import keep
from beltlab.estimates.models import as_shown
from beltlab.estimates.outlines import one_at_a_time
from beltlab.estimates.recording import answer_from
from beltlab.frames.models import Frame
from beltlab.registry.deployments import History
from estimators.answers import Answer
from estimators.images import decode
from estimators.measuring import measure_frame

TRIED = ("mm_per_px", "mm_per_px_along", "roi", "card", "sieves_mm")


def try_setup(frame: Frame, typed: dict[str, Any]) -> tuple[bytes, dict[str, Answer]]:
    """Its picture, and what each quantity's live model would answer."""
    stream, now = frame.stream, timezone.now()
    setup = copy(stream.current_setup)
    vars(setup).update({name: typed[name] for name in TRIED})
    pretrained = needs_pretrained(History(stream, "mass"), Frame(captured_at=now))
    with one_at_a_time:
        found = measure_frame(
            decode(frame.read()),
            replace(setup.camera, pretrained=pretrained),
            stream.quantities,
            with_picture=True,
        )
    answers = {
        row.quantity: answer_from(row, History(stream, row.quantity).version_at(now), setup)
        for row in keep(frame, setup, found)
    }
    return found.picture, {name: as_shown(answer, stream.plant) for name, answer in answers.items()}
