"""A frame under a set-up that is still being typed."""

from dataclasses import replace
from typing import Any, NamedTuple

from django.utils import timezone

from beltlab.estimates.answering import Answering
from beltlab.estimates.measuring import feature_rows
from beltlab.estimates.models import as_shown
from beltlab.estimates.outlines import one_at_a_time
from beltlab.estimates.recording import answer_from
from beltlab.frames.models import Frame
from beltlab.streams.outliners import with_weights
from estimators.imaging.camera import MARKS
from estimators.imaging.measuring_files import measure_file
from estimators.psd.quantity import PSD
from estimators.values.answers import Answer

PREVIEWED_FIELDS = ("mm_per_px", "mm_per_px_along", "roi", "card", "sieves_mm", "bit_depth", *MARKS)
PREVIEWED_FILES = ("dark", "flat", "particle_model")


class SetupPreview(NamedTuple):
    picture: bytes
    """A JPEG of the frame, with what was measured drawn in."""
    answers: dict[str, Answer]
    """What each quantity's live model would answer."""


def try_setup(frame: Frame, typed: dict[str, Any]) -> SetupPreview:
    """Estimate the frame under the current set-up with the fields and files that are given."""
    stream = frame.stream
    now = timezone.now()
    answering = Answering(stream)
    needs = answering.needs_at(now)
    setup = with_weights(stream.current_setup, needs.outliner)  # A copy, which is never saved.
    for name in PREVIEWED_FIELDS:
        if name in typed:
            setattr(setup, name, typed[name])
    setup.image_size = None  # What is typed is for this frame.
    files: dict[str, Any] = {name: typed[name] or None for name in PREVIEWED_FILES if name in typed}
    # A trained version keeps the outline weights that it learnt with.
    if "outline_weights" in typed and not answering.history(PSD.name).trained_version_at(now):
        files["outline_weights"] = typed["outline_weights"] or None
    camera = replace(needs.camera(setup), **files)

    with one_at_a_time:
        measurement, _size = measure_file(
            frame.read(), camera, stream.quantities, with_picture=True
        )
    answers = {}
    for row in feature_rows(frame, setup, needs, measurement):
        version = answering.history(row.quantity).version_at(now)
        answers[row.quantity] = as_shown(answer_from(row, version, setup), stream.plant)
    return SetupPreview(measurement.picture, answers)
