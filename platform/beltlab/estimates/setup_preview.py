"""A frame under a set-up that is still being typed."""

from typing import Any

from django.utils import timezone

from beltlab.estimates.answering import Answering
from beltlab.estimates.measuring import keep
from beltlab.estimates.models import as_shown
from beltlab.estimates.outlines import one_at_a_time
from beltlab.estimates.recording import answer_from
from beltlab.frames.models import Frame
from beltlab.streams.outliners import with_weights
from estimators.files.images import decode
from estimators.imaging.measuring import measure_frame
from estimators.values.answers import Answer

TRIED = ("mm_per_px", "mm_per_px_along", "roi", "card", "sieves_mm")


def try_setup(frame: Frame, typed: dict[str, Any]) -> tuple[bytes, dict[str, Answer]]:
    """Its picture, and what each quantity's live model would answer."""
    stream, now = frame.stream, timezone.now()
    answering = Answering(stream)
    needs = answering.needs_at(now)
    setup = with_weights(stream.current_setup, needs.outliner)
    vars(setup).update({name: typed[name] for name in TRIED})
    with one_at_a_time:
        found = measure_frame(
            decode(frame.read()),
            needs.camera(setup),
            stream.quantities,
            with_picture=True,
        )
    answers = {
        row.quantity: answer_from(row, answering.history(row.quantity).version_at(now), setup)
        for row in keep(frame, setup, needs, found)
    }
    return found.picture, {name: as_shown(answer, stream.plant) for name, answer in answers.items()}
