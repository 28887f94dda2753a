"""A frame's outlines, computed on demand: a row for each particle would be billions a year."""

import threading
from typing import TYPE_CHECKING

from django.core.cache import cache
from django.http import Http404

from beltlab.estimates.answering import Answering
from beltlab.estimates.measuring import Needs
from beltlab.estimates.stored_features import StoredFeatures, outliner_behind
from beltlab.frames.models import Frame
from beltlab.streams.models import SetupVersion
from beltlab.streams.outliners import Outliner
from estimators.errors import BadInput
from estimators.psd.quantity import PSD

if TYPE_CHECKING:
    from estimators.psd.polygons import Outlines

CACHED_FOR_S = 3600

# One frame takes all the cores and up to a gigabyte, so requests take turns.
one_at_a_time = threading.Lock()


def outlines_of(frame: Frame) -> "Outlines":
    """Outline the frame again, or take that from the cache. Raises `Http404` if it cannot be."""
    if not frame.image or not frame.stream.has_outlines:
        raise Http404("This frame has no outlines.")
    setup = frame.stream.setup_at(frame.captured_at)
    outliner = _outliner_on_record(frame)

    key = f"outlines:{frame.sha256}:{setup.pk}:{outliner.key}"
    # The cache is asked inside the lock, since the request before may have been for this frame.
    with one_at_a_time:
        outlines: Outlines | None = cache.get(key)
        if outlines is None:
            outlines = _trace(frame, setup, outliner)
            cache.set(key, outlines, CACHED_FOR_S)
    return outlines


def _trace(frame: Frame, setup: SetupVersion, outliner: Outliner) -> "Outlines":
    from estimators.psd.polygons import Outlines

    try:
        return Outlines.trace(frame.pixels(), Needs([PSD.name], outliner).camera(setup))
    except BadInput as error:
        raise Http404(str(error)) from None


def _outliner_on_record(frame: Frame) -> Outliner:
    """Find the outliner of the frame's estimate, so that the page shows what was counted."""
    stored = StoredFeatures([frame])
    estimate = frame.estimates.filter(quantity=PSD.name, of_record=True).first()
    if estimate and estimate.version_id:
        row = stored.behind(estimate)
        if row:
            return outliner_behind(row, frame)
    outliner = Answering(frame.stream).needs(frame, stored).outliner
    assert outliner
    return outliner
