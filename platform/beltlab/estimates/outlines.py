"""A frame's outlines, computed on demand: a row for each particle would be billions a year."""

import threading
from typing import TYPE_CHECKING

from django.core.cache import cache
from django.http import Http404

from beltlab.frames.models import Frame
from beltlab.streams.models import QuantityName
from estimators.errors import BadInput
from estimators.images import decode
from estimators.quantities import QUANTITIES

if TYPE_CHECKING:
    from estimators.psd.polygons import Outlines

# One frame takes all the cores and up to a gigabyte, so requests take turns.
one_at_a_time = threading.Lock()


def outlines_of(frame: Frame) -> "Outlines":
    if not frame.image or QuantityName.PSD not in frame.stream.quantities:
        raise Http404("This frame has no outlines.")
    setup = frame.stream.setup_at(frame.captured_at)

    def compute() -> "Outlines":
        from estimators.psd.polygons import Outlines

        return Outlines.trace(decode(frame.read()), setup.camera)

    key = f"outlines:{frame.sha256}:{setup.pk}:{QUANTITIES['psd'].extractor}"
    try:
        with one_at_a_time:
            found: Outlines = cache.get_or_set(key, compute, 3600)  # type: ignore[assignment]
    except BadInput as error:
        raise Http404(str(error)) from None
    return found
