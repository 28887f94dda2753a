"""A frame's outlines, computed on demand: a row for each particle would be billions a year."""

import threading
from typing import TYPE_CHECKING

from django.core.cache import cache
from django.http import Http404

from beltlab.estimates.answering import Answering
from beltlab.estimates.measuring import Needs
from beltlab.estimates.stored_features import StoredFeatures, outliner_behind
from beltlab.frames.models import Frame
from beltlab.streams.outliners import Outliner
from estimators.errors import BadInput
from estimators.files.images import decode
from estimators.psd.quantity import PSD

if TYPE_CHECKING:
    from estimators.psd.polygons import Outlines

# One frame takes all the cores and up to a gigabyte, so requests take turns.
one_at_a_time = threading.Lock()


def outlines_of(frame: Frame) -> "Outlines":
    if not frame.image or not frame.stream.has_outlines:
        raise Http404("This frame has no outlines.")
    setup = frame.stream.setup_at(frame.captured_at)
    outliner = _outliner_on_record(frame)

    def compute() -> "Outlines":
        from estimators.psd.polygons import Outlines

        return Outlines.trace(decode(frame.read()), Needs([PSD.name], outliner).camera(setup))

    key = f"outlines:{frame.sha256}:{setup.pk}:{outliner.key}"
    try:
        with one_at_a_time:
            found: Outlines = cache.get_or_set(key, compute, 3600)  # type: ignore[assignment]
    except BadInput as error:
        raise Http404(str(error)) from None
    return found


def _outliner_on_record(frame: Frame) -> Outliner:
    """Find the outliner of the frame's estimate, so that the page shows what was counted."""
    stored = StoredFeatures([frame])
    estimate = frame.estimates.filter(quantity=PSD.name, of_record=True).first()
    if estimate and estimate.version_id and (row := stored.behind(estimate)):
        return outliner_behind(row, frame)
    outliner = Answering(frame.stream).needs(frame, stored).outliner
    assert outliner
    return outliner
